"""Consistency between two passes with different dropout: R-Drop (Liang et al. 2021)."""

from qglight.cores.base import Batch, Record
from qglight.heads.base import Head, HeadOutput


class Consistency(Head):
    """Make two passes with different dropout agree, by the mean of their two KL divergences.

    It runs the core twice, and does nothing for a core without dropout.
    """

    def forward(self, record: Record, batch: Batch) -> HeadOutput:
        if not self.training:  # without dropout the passes are the same
            return HeadOutput(record.loss.new_zeros(()))
        one, other = record.log_probs, record.rerun().log_probs
        divergence = ((one.softmax(dim=2) - other.softmax(dim=2)) * (one - other)).sum(dim=2) / 2
        return HeadOutput((divergence * record.question_mask).sum(dim=1))
