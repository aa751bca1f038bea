"""Distillation, of whole questions or of each token's distribution (Kim and Rush 2016)."""

import math
from collections.abc import Sequence
from typing import Literal

from qglight.cores.base import Batch, Record
from qglight.errors import require
from qglight.heads.base import Head, HeadOutput
from qglight.heads.frozen import Frozen
from qglight.heads.teacher import Teacher
from qglight.text.rows import Row


class Distillation(Head):
    """Learn from a teacher: its own question for each row, or its distribution at each token.

    Args:
        weight: The factor on this head's loss.
        teacher: A model folder, a run folder, "qglight:t5", "qglight:author" or "qglight:squad".
        level: With "sequence", the loss is the core's own, on the question that the teacher writes. Any writer
            can teach so. With "token" it is T² · KL(teacher ‖ student), summed over the tokens of the row's
            question, for which the two need one vocabulary.
        temperature: T, which softens both distributions at the level of tokens.
    """

    def __init__(
        self,
        weight: float = 1.0,
        teacher: str = "qglight:t5",
        level: Literal["sequence", "token"] = "sequence",
        temperature: float = 1.0,
    ) -> None:
        super().__init__(weight)
        require(teacher, "Distillation needs a teacher")
        require(level in ("sequence", "token"), f"Distillation's level is sequence or token, not {level!r}")
        require(0 < temperature < math.inf, "Distillation needs a positive temperature")
        require(level == "token" or temperature == 1, "Distillation has a temperature only with level=token")
        self.teacher = Teacher(teacher) if level == "sequence" else Frozen(teacher)
        self.temperature = temperature

    def preview_rows(self, train: Sequence[Row], val: Sequence[Row]) -> None:
        if isinstance(self.teacher, Teacher):
            self.teacher.questions([*train, *val])
            self.teacher.close()

    def forward(self, record: Record, batch: Batch) -> HeadOutput:
        if isinstance(self.teacher, Teacher):
            questions = self.teacher.questions(batch.rows)
            return HeadOutput(record.rerun(map(batch.asking, range(len(batch)), questions)).loss)
        ours, theirs = record.log_probs, self.teacher.rerun(record).log_probs
        require(
            ours.shape == theirs.shape,
            f"{self.teacher.name} has an output layer of another size than the model in training: use level=sequence",
        )
        ours, theirs = ((part / self.temperature).log_softmax(dim=2) for part in (ours, theirs))
        divergence = self.temperature**2 * (theirs.exp() * (theirs - ours)).sum(dim=2)
        agreement = (ours.argmax(dim=2) == theirs.argmax(dim=2))[record.question_mask]
        return HeadOutput((divergence * record.question_mask).sum(dim=1), {"agreement": agreement})
