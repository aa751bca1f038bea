"""Letting the judge choose among a writer's questions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qglight.models.folder import SavedModel
from qglight.models.int8 import Int8Model
from qglight.models.judging import Judging, asked_in, open_judge, require_english
from qglight.models.writer import Writer
from qglight.text.example import Example, Question
from qglight.text.rows import Row
from qglight.text.words import contains_answer


@dataclass(frozen=True)
class Reranker:
    """Takes the best of a beam's worth of questions, by their search scores and the judge."""

    writer: Writer
    judge: Judging
    beam: int

    def write(
        self, rows: Sequence[Row], examples: Sequence[Example], count: int, batch_size: int
    ) -> list[list[Question]]:
        """Each row's questions, best first, with the logarithm of their quality added to their scores.

        The writer reads a row's example, which is a window. The judge reads the row, as `qglight judge` does.
        """
        written = list(zip(rows, self.writer.write(examples, max(count, self.beam), batch_size), strict=True))
        verdicts = iter(self.judge.verdicts([asked_in(row, q.text) for row, found in written for q in found]))
        return [
            sorted(
                [Question(q.text, q.score + math.log(max(next(verdicts).quality, 1e-9))) for q in found],
                key=lambda question: (contains_answer(question.text, row.answer), -question.score),
            )[:count]
            for row, found in written
        ]


def open_reranker(model: SavedModel | Int8Model, judge: str | Path | None = None) -> Reranker:
    require_english(model.source, "the judge")
    return Reranker(model, open_judge(judge, str(model.device)), model.decoding.beam)
