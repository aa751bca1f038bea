"""Gathering what a validation or a test found, from every rank and before any callback asks for it."""

from dataclasses import dataclass, field
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer

from qglight.metrics.means import Mean, pooled
from qglight.text.example import Example, Question

Written = list[tuple[Example, Question]]


@dataclass
class Findings:
    """One rank's, keyed by row, so that a batch which two ranks were given counts once.

    Attributes:
        written: Each row's example and question.
        measured: Each batch's losses and heads' metrics, under its first row.
        scored: Each row's scores by the metric plugins.
    """

    written: dict[int, tuple[Example, Question]] = field(default_factory=dict)
    measured: dict[int, dict[str, Mean]] = field(default_factory=dict)
    scored: dict[int, dict[str, Mean]] = field(default_factory=dict)

    def gather(self, ranks: int) -> tuple[Written, dict[str, Mean]]:
        """All ranks' questions in the rows' order, and the means over all rows. Every rank has to call it."""
        shares = [self] * ranks
        if ranks > 1:
            torch.distributed.all_gather_object(shares, self)
        written = {row: found for share in shares for row, found in share.written.items()}
        measured = {row: found for share in shares for row, found in share.measured.items()}
        scored = {row: found for share in shares for row, found in share.scored.items()}
        means = pooled(found[row] for found in (measured, scored) for row in sorted(found))
        return [written[row] for row in sorted(written)], means


class ScoreFirst(Callback):
    """Lightning calls a callback's `on_*_epoch_end` before the module's, when the scores would be the last ones."""

    @classmethod
    def put_first(cls, trainer: Any) -> None:
        trainer.callbacks = [cls(), *(other for other in trainer.callbacks if not isinstance(other, cls))]

    def on_validation_epoch_end(self, trainer: Trainer, module: Any) -> None:
        module.conclude("val")

    def on_test_epoch_end(self, trainer: Trainer, module: Any) -> None:
        module.conclude("test")
