"""A BEIR folder. Its corpus is all of the documents, since the chunks that no query asks about are the distractors."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from qglight.documents import sentence_spans
from qglight.documents.chunks import Chunk, Held, own_ids, read_chunks
from qglight.documents.records import MADE_BY
from qglight.errors import require
from qglight.harvesting.item import Item
from qglight.io.files import atomic, json_line

FILES = ("corpus.jsonl", "queries.jsonl", "qrels/test.tsv")
_TELLING = 8  # words in a sentence that says the same wherever it stands


@dataclass
class _Query:
    """Passages are known by their hashes, so that the corpus need not fit in memory."""

    record: dict[str, Any]
    passage: int
    context: int
    start: int  # of the answer in its passage
    home: str | None = None  # the chunk that it was made from
    others: dict[str, None] = field(default_factory=dict)  # that repeat it


class Corpus:
    """Made before a harvest, so that ids which clash are refused before any work is done."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._files, self._taken = files, own_ids(files)

    def write(self, folder: Path, items: Iterable[Item], language: str) -> None:
        queries, by_sentence = list[_Query](), defaultdict[int, list[_Query]](list)
        for number, item in enumerate(items, 1):
            metadata = {name: getattr(item, name) for name in ("answer", "answer_start", "score", "quality")}
            record = {"_id": f"q{number}", "text": item.question, "metadata": metadata}
            start = max(item.span[0], item.passage.lead)
            queries.append(_Query(record, hash(item.passage), hash(item.context), start))
            spans = sentence_spans(item.context)
            sentence = next((span for span in spans if start < span[1]), spans[-1])
            by_sentence[hash(item.context[slice(*sentence)])].append(queries[-1])
        with atomic(folder) as draft:
            (draft / "qrels").mkdir(parents=True)
            _write(draft / FILES[0], self._records(language, by_sentence))
            require(
                all(q.home for q in queries), "a document changed during the harvest: run the command again"
            )
            _write(draft / FILES[1], (query.record for query in queries))
            with (draft / FILES[2]).open("w", encoding="utf-8", newline="") as stream:
                rows = csv.writer(stream, delimiter="\t", lineterminator="\n")
                rows.writerow(["query-id", "corpus-id", "score"])
                for query in queries:
                    rows.writerows(
                        [query.record["_id"], name, 1] for name in {query.home: None} | query.others
                    )

    def _records(self, language: str, by_sentence: dict[int, list[_Query]]) -> Iterator[dict[str, Any]]:
        free = (name for number in count(1) if (name := f"p{number}") not in self._taken)
        for chunk in read_chunks(self._files, language):
            name = next(free) if chunk.id is None else chunk.id
            for held in chunk.held:
                for start, end in sentence_spans(held.passage.text):
                    sentence = held.passage.text[start:end]
                    for query in by_sentence.get(hash(sentence), ()):
                        _judge(query, name, chunk, held, sentence, start)
            metadata = {"source": chunk.source} | MADE_BY
            yield {"_id": name, "title": chunk.title, "text": chunk.text, "metadata": metadata}


def _write(path: Path, records: Iterable[dict[str, Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines(map(json_line, records))


def _judge(query: _Query, name: str, chunk: Chunk, held: Held, sentence: str, start: int) -> None:
    """A chunk is relevant if it has the query's passage or, as overlapping chunks do, its sentence."""
    same_words = hash(held.passage.text) == query.context
    at = query.start if same_words else start + len(sentence) - 1
    if not held.start <= at < held.end:
        return
    if query.home is None and hash(held.passage) == query.passage:
        query.home, metadata = name, query.record["metadata"]
        if metadata["answer_start"] is not None:
            metadata["answer_start"] = _place(metadata["answer"], metadata["answer_start"], chunk, held)
    elif len(sentence.split()) >= _TELLING and (same_words or held.offset is None):
        query.others[name] = None


def _place(answer: str, start: int, chunk: Chunk, held: Held) -> int | None:
    """Where a chunk has the answer. The user's own may spell it otherwise, as across two lines."""
    if held.offset is not None and chunk.text.startswith(answer, at := held.offset + start - held.start):
        return at
    for reach in (80, 20, 0):
        before = held.passage.text[max(start - reach, 0) : start]
        if (at := chunk.text.find(before + answer)) >= 0:
            return at + len(before)
    return None
