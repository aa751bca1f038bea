"""The passages and the model-labelled questions under `corpus/`, whose README gives the formats."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from qglight.documents import Passage
from qglight.errors import require
from qglight.harvesting.item import Item
from qglight.io.files import read_json, read_lines
from qglight.models.judge import Asked
from tools.pointers import digest, fetch, follow

CORPUS = Path(__file__).parents[1] / "corpus"
MODEL = "model"  # the writer of the model-written questions

Split = Literal["train", "val", "test"]

_VAL = 0.08
_CHANGED = "is not as it is at its commit in sources.json"


class Labelled(NamedTuple):
    """A label is `blind` if its reader did not know who wrote the question. Else it is the writer's own."""

    asked: Asked
    label: str
    writer: str
    blind: bool


class Entry(NamedTuple):
    """A passage, whose `source` is its id, and its questions. If it is `covered`, the model-written ones that are
    sound ask all that is worth asking."""

    passage: Passage
    labelled: list[Labelled]
    split: Split
    real: bool
    covered: bool

    @property
    def written(self) -> list[Asked]:
        """The sound questions that a model wrote for it."""
        return [row.asked for row in self.labelled if (row.writer, row.label) == (MODEL, "sound")]


class Choices(NamedTuple):
    """A question with its wrong options and, for some, the `statement` that it makes with its answer."""

    question: str
    answer: str
    evidence: str
    wrong: list[str]
    statement: str
    split: Split


def read_corpus(prose: Path | None, folder: Path = CORPUS) -> list[Entry]:
    """`prose` is the folder for the public repositories. Without it, only the invented passages are read."""
    entries = dict(_invented(folder)) | dict(_real(folder / "prose", prose) if prose else {})
    for row in (*records(folder / "candidates"), *(records(folder / "prose" / "questions") if prose else ())):
        entry = entries[row["passage"]]
        end = row.get("answer_end") or row["answer_start"] + len(row["answer"])
        asked = _asked(row["question"], entry.passage, row["answer_start"], end)
        entry.labelled.append(
            Labelled(asked, row["label"], row.get("writer", "early"), row.get("blind", True))
        )
    return list(entries.values())


def read_choices(prose: Path, folder: Path = CORPUS / "prose") -> Iterator[Choices]:
    """The model-written options, and those of the textbooks' own review questions."""
    entries = dict(_real(folder, prose))
    for row in records(folder / "options"):
        entry, start = entries[row["passage"]], row["answer_start"]
        item = Item(entry.passage, row["question"], entry.passage.text[start : row["answer_end"]], start)
        yield Choices(
            item.question, item.answer, item.sentence, row["wrong"], row.get("statement", ""), entry.split
        )
    for row in records(folder / "reviews"):
        file = prose / row["source"] / row["file"]
        texts = [follow(pointer, file) for pointer in (row["question"], row["answer"], row["evidence"])]
        wrong = [follow(pointer, file) for pointer in row["wrong"]]
        require(digest("".join(texts + wrong)) == row["sha256"], f"{file} {_CHANGED}")
        question, answer, evidence = texts
        yield Choices(question, answer, evidence, wrong, "", split_of(f"{row['source']}/{row['file']}"))


def sources(prose: Path, folder: Path = CORPUS / "prose") -> list[dict[str, Any]]:
    listed: Any = read_json(folder / "sources.json")
    for source in listed:
        fetch(source, prose)
    return listed


def split_of(document: str) -> Split:
    """Whole documents are held out, since their passages are alike."""
    return "val" if hashlib.sha256(document.encode()).digest()[0] < 256 * _VAL else "train"


def records(folder: Path) -> Iterator[Any]:
    for path in sorted(folder.glob("*.jsonl")):
        yield from map(json.loads, read_lines(path))


def _invented(folder: Path) -> Iterator[tuple[str, Entry]]:
    for row in records(folder / "passages"):
        headings, terms = tuple(row["headings"]), tuple(row["terms"])
        passage = Passage(row["context"], row["id"], title=row["title"], headings=headings, terms=terms)
        spans = [(q["question"], q["answer_start"], q["answer_start"] + len(q["answer"])) for q in row["qas"]]
        written = [Labelled(_asked(text, passage, *span), "sound", MODEL, False) for text, *span in spans]
        yield row["id"], Entry(passage, written, split_of(row["title"] or row["id"]), False, True)


def _real(folder: Path, prose: Path) -> Iterator[tuple[str, Entry]]:
    aside = {source["folder"] for source in sources(prose, folder) if source["set_aside"]}
    for row in records(folder / "passages"):
        file = prose / row["source"] / row["file"]
        text = follow(row["text"], file)
        require(digest(text) == row["sha256"], f"{file} {_CHANGED}")
        terms = tuple(text[start:end] for start, end in row["terms"])
        passage = Passage(text, row["id"], headings=(follow(row["heading"], file),), terms=terms)
        split = "test" if row["source"] in aside else split_of(f"{row['source']}/{row['file']}")
        yield row["id"], Entry(passage, [], split, True, row["covered"])


def _asked(question: str, passage: Passage, start: int, end: int) -> Asked:
    return Asked(question, passage.text, (start, end), passage.heading)
