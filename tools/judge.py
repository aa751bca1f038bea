"""Training the judge: the paper's two tasks on SQuAD, and then the labels and the teacher's verdicts."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from qglight.models.judge import Asked, Judge
from qglight.text.words import plain_words
from qglight.training.judge.lessons import Lesson
from qglight.training.judge.module import calibrate, tune
from tools.corpus import MODEL, Entry, Labelled, Split
from tools.minilm import WORKERS, pretrained, trainer
from tools.pool import Sample

_HEAVIEST, _BANDS, _POLISH = 3, 5, 3000


def grounded(squad: Sequence[Asked]) -> Judge:
    """A model that answers questions, and tells whether one is about its passage."""
    judge, lessons = pretrained(Judge, layers=12, pieces=20_000), [Lesson.of(a, "matched") for a in squad]
    tune(judge, lessons, trainer(2), lr=2e-4, batch_size=128, unmatched=0.1, workers=WORKERS)
    return judge


def distil(judge: Judge, corpus: Sequence[Entry], scored: Sequence[Sample]) -> None:
    lessons = balanced(labelled(corpus, "train")) + [Lesson(asked, chances) for asked, _, chances in scored]
    tune(judge, lessons, trainer(2), lr=2e-4, batch_size=256, unmatched=0.02, workers=WORKERS)


def polish(judge: Judge, corpus: Sequence[Entry], rng: Random) -> None:
    """The pool is mostly the author's, which leaves the judge partial to that style. A last, short pass of the upper
    layers over the labels alone evens that out."""
    rows = labelled([entry for entry in corpus if entry.real], "train")
    sides = ([row for row in rows if (row.writer == MODEL) == side] for side in (True, False))
    lessons = balanced([row for side in sides for row in rng.sample(side, _POLISH)])
    judge.encoder.requires_grad_(False).layers[judge.unmarked_layers :].requires_grad_()
    tune(judge, lessons, trainer(1), lr=8e-5, batch_size=16, unmatched=0, workers=WORKERS)


def calibrated(judge: Judge, corpus: Sequence[Entry]) -> Judge:
    rows = labelled([entry for entry in corpus if entry.real], "val")
    calibrate(judge, [Lesson.of(row.asked, row.label) for row in rows])
    return judge


def labelled(corpus: Sequence[Entry], split: Split) -> list[Labelled]:
    return [row for entry in corpus if entry.split == split for row in entry.labelled]


def balanced(rows: Sequence[Labelled]) -> list[Lesson]:
    """Weighted so that in each style half of the questions are sound, or a judge would learn to know the writer."""
    kinds = [(style(row), row.label == "sound") for row in rows]
    counts = Counter(kinds)
    weights = {
        (kind, sound): min((count + counts[kind, not sound]) / (2 * count), _HEAVIEST)
        for (kind, sound), count in counts.items()
    }
    return [Lesson.of(row.asked, row.label, weights[kind]) for row, kind in zip(rows, kinds, strict=True)]


def style(row: Labelled) -> tuple[str, int]:
    """Who wrote the question, and in which band the share of its words lies that are the passage's."""
    return row.writer, round(copied(row.asked) * _BANDS)


def copied(asked: Asked) -> float:
    words, known = plain_words(asked.question), set(plain_words(asked.context))
    return sum(word in known for word in words) / max(len(words), 1)
