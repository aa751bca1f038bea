"""A harvest as JSON lines, SQuAD JSON, CSV or a BEIR folder. None holds more than a passage in memory."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, fields
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from qglight.errors import require
from qglight.harvesting.journal import Journal, Pair
from qglight.io.files import atomic, json_line
from qglight.io.output import write_csv, write_jsonl

_BY_SUFFIX = {".jsonl": "jsonl", ".json": "squad", ".csv": "csv"}
_BEIR = ("corpus.jsonl", "queries.jsonl", "qrels/test.tsv")
# How the JSON lines, the corpus, the queries, the judgements and a quiz's sheet begin.
_OPENING = re.compile(
    rb'<!doctype html>\s+<html lang="en">\s+<meta charset="utf-8">\s+<meta name="generator" content="qglight">'
    rb'|{"id": "q1", "(?:source|question": .*, "kind)": '
    rb'|{"_id": "p1", .*"metadata": {"source": |{"_id": "q1", .*"metadata": {"answer": '
    rb"|query-id\tcorpus-id\tscore\r?\nq1\tp\d+\t1\b"
)


def output_format(output: Path, kind: str | None) -> str:
    kind = kind or _BY_SUFFIX.get(output.suffix.lower(), "")
    require(
        kind,
        "--output must end in .jsonl, .json or .csv, or for a quiz in .xml, .zip, .apkg or .html; "
        "for a BEIR folder, add --format beir",
    )
    require(
        not output.is_file() if kind == "beir" else not output.is_dir(),
        f"{output} is in the way: name another",
    )
    return kind


def output_files(output: Path, kind: str) -> list[Path]:
    return [output / name for name in _BEIR] if kind == "beir" else [output]


def is_harvest(path: Path) -> bool:
    """Whether a harvest wrote the file, or it holds nothing to lose."""
    with path.open("rb") as stream:
        opening = stream.read(100_000)
    return not opening or bool(_OPENING.match(opening))


def _records(journal: Journal, count: int | None) -> Iterator[dict[str, Any]]:
    return ({"id": f"q{n}", **asdict(pair)} for n, (_, pair) in enumerate(journal.pairs(count), 1))


def _jsonl(path: Path, journal: Journal, count: int | None) -> None:
    write_jsonl(path, _records(journal, count))


def _csv(path: Path, journal: Journal, count: int | None) -> None:
    write_csv(path, ["id", *(field.name for field in fields(Pair))], _records(journal, count))


def _squad(path: Path, journal: Journal, count: int | None) -> None:
    """Each passage is an article of one paragraph, with its document's title."""
    passages = groupby(_records(journal, count), key=itemgetter("source", "title", "context"))
    with atomic(path) as draft, draft.open("w", encoding="utf-8") as stream:
        stream.write('{"version": "1.1", "data": [')
        for number, ((source, title, context), records) in enumerate(passages):
            questions = [
                {key: record[key] for key in ("id", "question", "score", "quality")}
                | {"answers": [{"text": record["answer"], "answer_start": record["answer_start"]}]}
                for record in records
            ]
            article = {
                "title": title,
                "source": source,
                "paragraphs": [{"context": context, "qas": questions}],
            }
            stream.write(("," if number else "") + "\n" + json.dumps(article, ensure_ascii=False))
        stream.write("\n]}\n")


def _beir(folder: Path, journal: Journal, count: int | None) -> None:
    """The corpus has every passage, since those that no query asks about are the distractors."""
    with atomic(folder) as draft:
        corpus = (
            {"_id": f"p{n}", "title": title, "text": text, "metadata": {"source": source}}
            for n, source, title, text in journal.passages()
        )
        write_jsonl(draft / "corpus.jsonl", corpus)
        (draft / "qrels").mkdir()
        with (
            (draft / "queries.jsonl").open("w", encoding="utf-8") as queries,
            (draft / "qrels/test.tsv").open("w", encoding="utf-8") as relevant,
        ):
            relevant.write("query-id\tcorpus-id\tscore\n")
            for number, (passage, pair) in enumerate(journal.pairs(count), 1):
                metadata = {
                    name: getattr(pair, name) for name in ("answer", "answer_start", "score", "quality")
                }
                queries.write(json_line({"_id": f"q{number}", "text": pair.question, "metadata": metadata}))
                relevant.write(f"q{number}\tp{passage}\t1\n")


WRITERS: dict[str, Callable[[Path, Journal, int | None], None]] = {
    "jsonl": _jsonl,
    "squad": _squad,
    "csv": _csv,
    "beir": _beir,
}
