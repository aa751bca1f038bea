"""The rows that a bundled writer learns from, for `qglight fit`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

from qglight.harvesting.options import proposer
from qglight.io.output import write_jsonl
from qglight.models.judge import Asked
from qglight.text.rows import Row
from tools.corpus import Choices, Entry
from tools.pool import Sample

_VAL, _FEW = 500, 32
_UNTITLED = 0.15  # so that the writer does as well where there is no title
_UNWRITABLE = re.compile(r"[<{}\\^~`]|[^ -ÿ’‘“”–—]")  # T5 has no pieces for these
_RARE = re.compile(r"^[\w ]+: |\b(?:except|unless|only|myth|before|later than|thought|wrongly)\b")
_SURE = 0.7  # the teacher's chance that a question is sound, from which the author learns it


def for_t5(folder: Path, squad: Sequence[Row], corpus: Sequence[Entry], sample: int, rng: Random) -> None:
    """A `sample` of SQuAD and the corpus's written questions, and other articles of SQuAD to validate on."""
    titles = sorted({row.title for row in squad})
    held = set(rng.sample(titles, len(titles) // 10))
    val, rest = ([row for row in squad if (row.title in held) == side] for side in (True, False))
    written = _rows(asked for entry in corpus for asked in entry.written)
    train = [*rng.sample(rest, min(sample, len(rest))), *written]
    _write(folder, train, rng.sample(val, min(_VAL, len(val))), rng)


def for_squad(folder: Path, squad: Sequence[Row], val: Sequence[Row], corpus: Sequence[Entry]) -> None:
    """All of SQuAD but the articles of `val`, and every sound question of the corpus."""
    held = {row.title for row in val}
    sound = (row.asked for entry in corpus for row in entry.labelled if row.label == "sound")
    _write(folder, [*(row for row in squad if row.title not in held), *_rows(dict.fromkeys(sound))], val)


def for_author(folder: Path, corpus: Sequence[Entry], scored: Sequence[Sample], rng: Random) -> None:
    """The written questions and, once the teacher has scored a pool, the best on each of its answers."""
    train, val = ([a for e in corpus if e.split == split for a in e.written] for split in ("train", "val"))
    ranked = sorted(
        (s for s in scored if s.writer != "spoilt" and s.chances[0] >= _SURE), key=lambda s: s.chances
    )
    best = {(asked.context, asked.answer): asked for asked, _, _ in ranked}
    train = [asked for asked in (*train, *best.values()) if not _UNWRITABLE.search(asked.question)]
    _write(folder, _rows(train), _rows(rng.sample(val, min(_VAL, len(val)))), rng)


def for_options(folder: Path, written: Sequence[Choices], rng: Random) -> None:
    """A row for each question's wrong options, and one for each statement."""
    splits = {"train": list[Row](), "val": list[Row]()}
    for n, choices in enumerate(written, 1):
        question, answer, evidence, wrong, statement, split = choices
        for task, row, target in (
            ("options", proposer.for_options(question, answer, evidence), proposer.SEPARATOR.join(wrong)),
            ("statement", proposer.for_statement(question, answer), statement),
        ):
            if target and not _UNWRITABLE.search(target):
                splits[split].append(replace(row, id=f"{task}-{n}", question=target))
    _write(folder, splits["train"], rng.sample(splits["val"], min(_FEW, len(splits["val"]))))


def for_drill(folder: Path, corpus: Sequence[Entry], rng: Random) -> None:
    """Short cases that prose seldom has, such as exceptions and tables, among the author's own sound questions."""
    train = [entry for entry in corpus if entry.split == "train"]
    cases = [asked for entry in train if entry.passage.source.startswith("cases") for asked in entry.written]
    rare = [asked for asked in cases if _RARE.search(asked.context)]
    own = [r.asked for entry in train for r in entry.labelled if (r.writer, r.label) == ("draft", "sound")]
    chosen = [*rare, *rng.sample([asked for asked in cases if asked not in rare], 200), *rng.sample(own, 600)]
    val = [asked for entry in corpus if entry.split == "val" for asked in entry.written]
    _write(
        folder,
        _rows(a for a in chosen if not _UNWRITABLE.search(a.question)),
        _rows(rng.sample(val, _FEW)),
        rng,
    )


def _rows(questions: Iterable[Asked]) -> list[Row]:
    return [
        Row(f"corpus-{n}", a.context, a.context[slice(*a.answer)], a.answer[0], a.question, a.heading)
        for n, a in enumerate(questions, 1)
    ]


def _write(folder: Path, train: Sequence[Row], val: Sequence[Row], rng: Random | None = None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_jsonl(folder / "train.jsonl", (_record(row, not rng or rng.random() >= _UNTITLED) for row in train))
    write_jsonl(folder / "val.jsonl", map(_record, val))


def _record(row: Row, titled: bool = True) -> dict[str, Any]:
    fields = ("id", "context", "question", "answer", "answer_start")
    return {name: getattr(row, name) for name in fields} | {"title": row.title if titled else ""}
