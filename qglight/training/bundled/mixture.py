"""The rows that a bundled writer learns from: SQuAD's, and the model-written ones."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

from qglight.io.writers import write_jsonl
from qglight.text.rows import Row
from qglight.training.bundled.corpus import Entry

_VAL = 500
_UNTITLED = 0.15  # so that the writer does as well where there is no title


def write_mixture(
    folder: Path, squad: Sequence[Row], corpus: Sequence[Entry], sample: int, rng: Random
) -> None:
    """Write `train.jsonl`, with a `sample` of SQuAD, and `val.jsonl`, from other articles of it."""
    titles = sorted({row.title for row in squad})
    held = set(rng.sample(titles, len(titles) // 10))
    val, rest = ([row for row in squad if (row.title in held) == side] for side in (True, False))
    train = [*rng.sample(rest, min(sample, len(rest))), *_written(corpus)]
    folder.mkdir(parents=True, exist_ok=True)
    write_jsonl(folder / "train.jsonl", (_record(row, rng.random() >= _UNTITLED) for row in train))
    write_jsonl(folder / "val.jsonl", (_record(row, True) for row in rng.sample(val, min(_VAL, len(val)))))


def _written(corpus: Sequence[Entry]) -> Iterator[Row]:
    for passage, written, _ in corpus:
        for number, asked in enumerate(written, 1):
            start, end = asked.answer
            name = f"{passage.source}-{number}"
            yield Row(name, passage.text, passage.text[start:end], start, asked.question, passage.heading)


def _record(row: Row, titled: bool) -> dict[str, Any]:
    fields = ("id", "context", "question", "answer", "answer_start")
    return {name: getattr(row, name) for name in fields} | {"title": row.title if titled else ""}
