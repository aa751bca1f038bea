"""REINFORCE with a leave-one-out baseline (Kool et al. 2019)."""

import math
from collections.abc import Sequence

import torch

from qglight.cores.base import Batch, Record
from qglight.errors import require
from qglight.heads.base import Head, HeadOutput
from qglight.metrics.base import Attempt, RowMetric
from qglight.metrics.judge import Judge
from qglight.text.rows import Row


class Reward(Head):
    """Make the model's own questions likelier where a metric scores them above its others for the same row.

    A sample's advantage is its score less the mean of its row's other samples. Advantages are divided by their
    root mean square over the batch, so that a weight means the same for any metric. A row's loss is the mean
    of −advantage · log p(sample). Validation skips it: name the metric under `model.metrics` to see it there.

    Args:
        weight: The factor on this head's loss.
        metric: Any metric plugin. By default the judge.
        samples: Questions drawn for each row.
        temperature: Below 1, they keep closer to the likeliest question.
        max_length: Most tokens in a sample.
    """

    def __init__(
        self,
        weight: float = 1.0,
        metric: RowMetric | None = None,
        samples: int = 4,
        temperature: float = 1.0,
        max_length: int = 30,
    ) -> None:
        super().__init__(weight)
        require(isinstance(metric, RowMetric | None), "Reward's metric should be an instance of a RowMetric")
        require(samples >= 2, "Reward needs at least 2 samples, since each is set against the others")
        require(
            0 < temperature < math.inf and max_length > 0, "Reward needs a positive temperature and length"
        )
        self.metrics = (Judge() if metric is None else metric,)  # in a tuple, it is not saved or trained
        self.samples, self.temperature, self.max_length = samples, temperature, max_length

    def preview_rows(self, train: Sequence[Row], val: Sequence[Row]) -> None:
        self.metrics[0].prepare()  # so that one that cannot be had is refused at once

    def forward(self, record: Record, batch: Batch) -> HeadOutput:
        if not self.training:
            return HeadOutput(record.loss.new_zeros(()))
        drawn = record.sample(self.samples, self.temperature, self.max_length)
        metric = self.metrics[0].prepare(record.core.device)
        attempts = [
            Attempt.at(row, text) for row, own in zip(batch.rows, drawn.texts, strict=True) for text in own
        ]
        distinct = list(dict.fromkeys(attempts))
        scores = dict(zip(distinct, metric.measure(distinct), strict=True))
        rewards = torch.tensor([scores[one] for one in attempts], dtype=torch.float64).view(len(batch), -1)

        # As a mean of differences, it is exactly 0 where all of a row's samples score the same.
        advantages = (rewards[:, :, None] - rewards[:, None]).sum(dim=2) / (self.samples - 1)
        advantages /= (advantages.square().mean().sqrt() or 1) * (1 if metric.higher_is_better else -1)
        loss = -(advantages.to(drawn.log_probs) * drawn.log_probs).mean(dim=1)
        return HeadOutput(loss, {"reward": rewards.flatten(), "distinct": len(distinct) / len(attempts)})
