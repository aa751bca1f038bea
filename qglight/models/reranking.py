"""Writers that choose among another writer's questions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from qglight.models.folder import SavedModel
from qglight.models.int8 import Int8Model
from qglight.models.judge import Asked, Judge
from qglight.models.judging import require_english, shipped_judge
from qglight.models.writer import Writer
from qglight.text.annotate import Window
from qglight.text.example import Example, Question
from qglight.text.words import contains_answer

_SPARE = 7


@dataclass(frozen=True)
class Discreet:
    """Passes over a question that gives its answer away, whenever a wider search has another."""

    writer: Writer

    @property
    def source(self) -> Window:
        return self.writer.source

    def write(self, examples: Sequence[Example], count: int, batch_size: int) -> list[list[Question]]:
        written = self.writer.write(examples, count, batch_size)
        leaky = [row for row, found in enumerate(written) if any(_leaks(q, examples[row]) for q in found)]
        wider = self.writer.write([examples[row] for row in leaky], count + _SPARE, batch_size)
        for row, found in zip(leaky, wider, strict=True):
            written[row] = sorted(found, key=lambda question: _leaks(question, examples[row]))[:count]
        return written


@dataclass(frozen=True)
class Reranked:
    """Takes the best of a beam's worth of questions, by their search scores and the judge."""

    writer: Writer
    judge: Judge
    beam: int

    @property
    def source(self) -> Window:
        return self.writer.source

    def write(self, examples: Sequence[Example], count: int, batch_size: int) -> list[list[Question]]:
        written = self.writer.write(examples, max(count, self.beam), batch_size)
        return [questions[:count] for questions in _rerank(self.judge, examples, written)]


def reranked(model: SavedModel | Int8Model) -> Reranked:
    require_english(model.source, "the judge")
    return Reranked(model, shipped_judge(str(model.device)), model.decoding.beam)


def _rerank(
    judge: Judge, examples: Sequence[Example], written: Sequence[list[Question]]
) -> list[list[Question]]:
    """Each example's questions, best first, with the logarithm of their quality added to their scores."""
    asked = [
        Asked(q.text, e.text, (e.answer_start, e.answer_end), e.title)
        for e, questions in zip(examples, written, strict=True)
        for q in questions
    ]
    verdicts = iter(judge.verdicts(asked))
    return [
        sorted(
            [Question(q.text, q.score + math.log(max(next(verdicts).quality, 1e-9))) for q in questions],
            key=lambda question: (_leaks(question, example), -question.score),
        )
        for example, questions in zip(examples, written, strict=True)
    ]


def _leaks(question: Question, example: Example) -> bool:
    return contains_answer(question.text, example.answer)
