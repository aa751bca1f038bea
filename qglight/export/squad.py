"""SQuAD's JSON. Each passage is an article of one paragraph, with its document's title."""

import json
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from qglight.export.rows import PAIR, records
from qglight.harvesting.item import Item
from qglight.io.files import atomic


def write(path: Path, items: Iterable[Item]) -> None:
    passages = groupby(records(items, PAIR), key=itemgetter("source", "title", "context"))
    with atomic(path) as draft, draft.open("w", encoding="utf-8") as stream:
        stream.write('{"version": "1.1", "data": [')
        for number, ((source, title, context), rows) in enumerate(passages):
            questions = [
                {key: row[key] for key in ("id", "question", "score", "quality")}
                | {"answers": [{"text": row["answer"], "answer_start": row["answer_start"]}]}
                for row in rows
            ]
            paragraph = {"context": context, "qas": questions}
            article = {"title": title, "source": source, "paragraphs": [paragraph]}
            stream.write(("," if number else "") + "\n" + json.dumps(article, ensure_ascii=False))
        stream.write("\n]}\n")
