"""Coverage of the attention (See et al. 2017), against saying a thing twice."""

import torch

from qglight.cores.base import Batch, Record
from qglight.heads.base import Head, HeadOutput


class Coverage(Head):
    """Penalise attention to source tokens that earlier steps have attended to."""

    def forward(self, record: Record, batch: Batch) -> HeadOutput:
        covered = record.attention.cumsum(dim=1) - record.attention
        repeated = torch.minimum(record.attention, covered).sum(dim=2)
        return HeadOutput((repeated * record.question_mask).sum(dim=1))
