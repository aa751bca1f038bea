"""Matching through the decoder, against writing one question for different answers."""

from torch.nn import functional as F

from qglight.cores.base import Batch, Record
from qglight.errors import require
from qglight.heads.base import Head, HeadOutput


class AnswerContrast(Head):
    """Make a question likelier under its own answer than under another row's in the same sentence.

    The core runs again on the rows that have such a neighbour. Their share is logged as "paired", and
    the accuracy is theirs alone.

    Args:
        weight: The factor on this head's loss.
        margin: The lead in log-likelihood over which the loss fades.
    """

    keeps_sentences_together = True

    def __init__(self, weight: float = 1.0, margin: float = 4.0) -> None:
        super().__init__(weight)
        require(margin > 0, "AnswerContrast needs a positive margin")
        self.margin = margin

    def forward(self, record: Record, batch: Batch) -> HeadOutput:
        examples, drawn = batch.examples, batch.pairs.same_sentence[:, 0].tolist() if batch.pairs else []
        crossed = {
            row: examples[other].with_question(examples[row])
            for row, other in enumerate(drawn)
            if other >= 0 and examples[other].sentence == examples[row].sentence
        }
        if not crossed:
            return HeadOutput(
                record.loss.new_zeros(()), {"accuracy": record.loss[:0], "chance": 0.5, "paired": 0.0}
            )
        lead = record.rerun(crossed.values()).loss - record.loss[list(crossed)]
        loss = F.softplus(-lead, beta=1 / self.margin).sum() / len(batch)
        return HeadOutput(loss, {"accuracy": lead > 0, "chance": 0.5, "paired": len(crossed) / len(batch)})
