"""Matching through the decoder, against writing one question for different answers."""

import torch
from torch.nn import functional as F

from qglight.cores.base import Batch, Record
from qglight.errors import require
from qglight.heads.base import Head, HeadOutput


class AnswerContrast(Head):
    """Make a question likelier under its own answer than under another in the same sentence.

    The other answer is another row's, so it needs `data.keep_sentences_together`. The core runs again on the rows
    that have one.

    Args:
        weight: The factor on this head's loss.
        margin: The lead in log-likelihood at which the loss begins to fade.
    """

    def __init__(self, weight: float = 1.0, margin: float = 4.0) -> None:
        super().__init__(weight)
        require(margin > 0, "AnswerContrast needs a positive margin")
        self.margin = margin

    def forward(self, record: Record, batch: Batch) -> HeadOutput:
        examples, others = batch.examples, batch.pairs.same_sentence[:, 0].tolist() if batch.pairs else []
        pairs = [
            (a, b) for a, b in enumerate(others) if b >= 0 and examples[a].sentence == examples[b].sentence
        ]
        if not pairs:
            return HeadOutput(record.loss.new_zeros(()), {"paired": 0.0})
        crossed = record.rerun(examples[other].with_question(examples[row]) for row, other in pairs)
        lead = crossed.loss - record.loss[torch.tensor([row for row, _ in pairs], device=record.loss.device)]
        loss = F.softplus(-lead, beta=1 / self.margin).sum() / len(batch)
        return HeadOutput(loss, {"accuracy": lead > 0, "chance": 0.5, "paired": len(pairs) / len(batch)})
