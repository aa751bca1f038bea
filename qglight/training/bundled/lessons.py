"""What the judge learns from: questions with their labels, and sound ones made unsound."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from random import Random
from typing import NamedTuple

from qglight.models.judge import LABELS, Asked, Reading, reading
from qglight.text.words import word_spans
from qglight.training.bundled.faults import Material, spoil

UNKNOWN = -100  # what cross-entropy skips


class Lesson(NamedTuple):
    """A question to read.

    Attributes:
        answers: The first and last word of its own answer, and of another in the sentence.
        labels: For each of the two, an index into `LABELS`, or `UNKNOWN`.
        answerable: Whether its own answer is the one to find.
        flaws: The words at which it is broken, if that is known.
    """

    reading: Reading
    answers: tuple[tuple[int, int], tuple[int, int]]
    labels: tuple[int, int]
    answerable: bool
    flaws: Sequence[int] | None


def labelled(asked: Asked, label: str) -> Lesson:
    read = reading(asked)
    place = read.place(asked.answer)
    right = label in ("sound", "clumsy", "vague")
    index = LABELS.index(label if right else "wrong")
    return Lesson(read, (place, place), (index, UNKNOWN), right, () if label == "sound" else None)


def from_sound(questions: Iterable[Asked], spoilt: float, rng: Random) -> Iterator[Lesson]:
    """A lesson for each question. A share gets a fault, and the rest a wrong answer from their own sentence."""
    for _, group in groupby(questions, key=lambda asked: asked.context):
        together = list(group)
        for asked in together:
            if rng.random() < spoilt and (lesson := _spoilt(asked, rng)):
                yield lesson
                continue
            lesson = labelled(asked, "sound")
            if other := _other_answer(asked, lesson, [other.answer for other in together], rng):
                lesson = lesson._replace(
                    answers=(lesson.answers[0], other), labels=(0, LABELS.index("wrong"))
                )
            yield lesson


def _words(text: str) -> list[str]:
    return [text[start:end] for start, end in word_spans(text)]


def _spoilt(asked: Asked, rng: Random) -> Lesson | None:
    opening, closing = asked.sentence
    texts = (asked.question.rstrip("? "), asked.context[opening:closing], asked.context[:opening][-200:])
    if not (found := spoil(Material(*map(_words, texts)), rng)):
        return None
    words, label, flaws = found
    edges = {flaws[0] + 1, flaws[-1] + 1}  # the opening mark comes first
    return labelled(replace(asked, question=" ".join(words)), label)._replace(flaws=sorted(edges))


def _other_answer(
    asked: Asked, lesson: Lesson, answers: list[tuple[int, int]], rng: Random
) -> tuple[int, int] | None:
    """Another question's answer in the sentence, or else any few words of it."""
    read, (first, last) = lesson.reading, lesson.answers[0]
    opening, closing = read.place(asked.sentence)
    real = [read.place(span) for span in answers if asked.sentence[0] <= span[0] and span[1] <= read.ends[-1]]
    starts = [rng.randint(opening, closing) for _ in range(3)]
    for spans in (real, [(start, min(start + rng.randrange(4), closing)) for start in starts]):
        if apart := [span for span in spans if span[1] < first or span[0] > last]:
            return rng.choice(apart)
    return None
