"""What a judge learns from: questions, and what is known of each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from qglight.models.judge import LABELS, Asked, Judge, Readings, reading
from qglight.training.judge.tuning import batches_of

# Which of the judge's labels each word of a `label` column leaves open.
MEANINGS = {label: (label,) for label in LABELS} | {
    "kept": ("sound",),
    "rejected": LABELS[1:],
    "junk": LABELS[1:],
    "matched": LABELS[:-1],
}

_UNTITLED = 0.12  # so that it judges as well where there is no heading


class Lesson(NamedTuple):
    """`chances` has one for each of `LABELS`. If they add up to more than 1, they say only which are possible."""

    asked: Asked
    chances: tuple[float, ...]
    weight: float = 1

    @classmethod
    def of(cls, asked: Asked, label: str, weight: float = 1) -> "Lesson":
        return cls(asked, tuple(float(name in MEANINGS[label]) for name in LABELS), weight)

    @property
    def sound(self) -> bool | None:
        """None if the label leaves that open."""
        return None if self.chances[0] and any(self.chances[1:]) else bool(self.chances[0])


class Lessons(NamedTuple):
    readings: Readings
    chances: Tensor
    weights: Tensor


def lesson_batches(
    judge: Judge, lessons: Sequence[Lesson], size: int, unmatched: float, workers: int = 0
) -> DataLoader:
    return batches_of(
        lessons, lambda lesson: len(lesson.asked.context), partial(collate, judge, unmatched), size, workers
    )


def collate(judge: Judge, unmatched: float, lessons: Sequence[Lesson]) -> Lessons:
    """A batch, in which a share of the questions change places with others and so become `unmatched` pairs."""
    rng, varied = Random(int(torch.randint(2**31, ()))), []
    for lesson in lessons:
        asked, other = lesson.asked, rng.choice(lessons).asked
        if rng.random() < unmatched and other.context != asked.context and other.question != asked.question:
            lesson = Lesson.of(replace(asked, question=other.question), "wrong")
        elif rng.random() < _UNTITLED:
            lesson = lesson._replace(asked=replace(asked, heading=""))
        varied.append(lesson)
    asked_all, chances, weights = zip(*varied, strict=True)
    return Lessons(judge.batch(list(map(reading, asked_all))), torch.tensor(chances), torch.tensor(weights))
