"""A BEIR folder. Its corpus has every passage, since those that no query asks about are the distractors."""

from collections.abc import Iterable
from pathlib import Path

from qglight.documents import Passage
from qglight.harvesting.item import Item
from qglight.io.files import atomic, json_line

FILES = ("corpus.jsonl", "queries.jsonl", "qrels/test.tsv")


def write(folder: Path, items: Iterable[Item], passages: Iterable[Passage]) -> None:
    ids = dict[int, str]()  # by hash, so that the corpus need not fit in memory
    with atomic(folder) as draft:
        (draft / "qrels").mkdir(parents=True)
        with (
            (draft / FILES[0]).open("w", encoding="utf-8", newline="") as corpus,
            (draft / FILES[1]).open("w", encoding="utf-8", newline="") as queries,
            (draft / FILES[2]).open("w", encoding="utf-8", newline="") as relevant,
        ):
            for number, passage in enumerate(passages, 1):
                record = {"_id": f"p{number}", "title": passage.title, "text": passage.text}
                corpus.write(json_line(record | {"metadata": {"source": passage.source}}))
                ids.setdefault(hash(passage), record["_id"])
            relevant.write("query-id\tcorpus-id\tscore\n")
            for number, item in enumerate(items, 1):
                metadata = {
                    name: getattr(item, name) for name in ("answer", "answer_start", "score", "quality")
                }
                queries.write(json_line({"_id": f"q{number}", "text": item.question, "metadata": metadata}))
                relevant.write(f"q{number}\t{ids[hash(item.passage)]}\t1\n")
