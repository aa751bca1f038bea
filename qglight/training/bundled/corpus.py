"""The model-written passages and model-labelled candidates under `corpus/`."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from qglight.documents import Passage, sentence_spans
from qglight.errors import require
from qglight.io.files import read_lines
from qglight.models.judge import Asked

_HELD_OUT = 0.15


class Labelled(NamedTuple):
    asked: Asked
    label: str


class Entry(NamedTuple):
    """A passage, the questions written for it, and the labelled candidates. Its `source` is its id."""

    passage: Passage
    written: list[Asked]
    labelled: list[Labelled]

    @property
    def held_out(self) -> bool:
        """Whole documents are held out, since their passages are alike."""
        return hashlib.sha256(self.passage.title.encode()).digest()[0] < 256 * _HELD_OUT


def read_corpus(folder: Path) -> list[Entry]:
    entries = {}
    for record in _records(folder / "passages"):
        headings, terms = tuple(record["headings"]), tuple(record["terms"])
        passage = Passage(
            record["context"], record["id"], title=record["title"], headings=headings, terms=terms
        )
        entries[record["id"]] = Entry(passage, [_asked(row, passage) for row in record["qas"]], [])
    require(entries, f"{folder} has no passages: run this in a clone of qglight")
    for row in _records(folder / "candidates"):
        entry = entries[row["passage"]]
        entry.labelled.append(Labelled(_asked(row, entry.passage), row["label"]))
    return list(entries.values())


def _records(folder: Path) -> Iterator[Any]:
    for path in sorted(folder.glob("*.jsonl")):
        yield from map(json.loads, read_lines(path))


def _asked(row: dict[str, Any], passage: Passage) -> Asked:
    start, end = row["answer_start"], row["answer_start"] + len(row["answer"])
    around = [span for span in sentence_spans(passage.text) if span[0] < end and start < span[1]]
    topic = " ".join([passage.title, *passage.headings])
    return Asked(row["question"], passage.text, (start, end), (around[0][0], around[-1][1]), topic)
