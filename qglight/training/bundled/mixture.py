"""The rows that a bundled writer learns from: SQuAD's, and the corpus's."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

from qglight.io.output import write_jsonl
from qglight.models.judge import Asked
from qglight.text.rows import Row
from qglight.training.bundled.corpus import Entry

_VAL = 500
_UNTITLED = 0.15  # so that the writer does as well where there is no title


def write_sample(
    folder: Path, squad: Sequence[Row], corpus: Sequence[Entry], sample: int, rng: Random
) -> None:
    """For the adapter: `train.jsonl`, with a `sample` of SQuAD, and `val.jsonl`, from other articles of it."""
    titles = sorted({row.title for row in squad})
    held = set(rng.sample(titles, len(titles) // 10))
    val, rest = ([row for row in squad if (row.title in held) == side] for side in (True, False))
    written = [row for entry in corpus for row in _rows(entry, entry.written)]
    train = [*rng.sample(rest, min(sample, len(rest))), *written]
    folder.mkdir(parents=True, exist_ok=True)
    write_jsonl(folder / "train.jsonl", (_record(row, rng.random() >= _UNTITLED) for row in train))
    write_jsonl(folder / "val.jsonl", map(_record, rng.sample(val, min(_VAL, len(val)))))


def write_whole(folder: Path, squad: Sequence[Row], val: Sequence[Row], corpus: Sequence[Entry]) -> None:
    """For the small writer: all of SQuAD but the articles of `val`, and every sound question of the corpus."""
    held = {row.title for row in val}
    train = [row for row in squad if row.title not in held]
    for entry in corpus:
        sound = [asked for asked, label in entry.labelled if label == "sound"]
        train += _rows(entry, dict.fromkeys([*entry.written, *sound]))
    folder.mkdir(parents=True, exist_ok=True)
    write_jsonl(folder / "train.jsonl", map(_record, train))
    write_jsonl(folder / "val.jsonl", map(_record, val))


def _rows(entry: Entry, questions: Iterable[Asked]) -> Iterator[Row]:
    passage = entry.passage
    for number, asked in enumerate(questions, 1):
        start, end = asked.answer
        name = f"{passage.source}-{number}"
        yield Row(name, passage.text, passage.text[start:end], start, asked.question, passage.heading)


def _record(row: Row, titled: bool = True) -> dict[str, Any]:
    fields = ("id", "context", "question", "answer", "answer_start")
    return {name: getattr(row, name) for name in fields} | {"title": row.title if titled else ""}
