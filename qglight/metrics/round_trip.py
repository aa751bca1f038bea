"""The round trip as a metric."""

from collections.abc import Sequence

import torch

from qglight.io.model_hub import identify
from qglight.metrics.base import Attempt, RowMetric
from qglight.models.verifier import DEFAULT_VERIFIER, Verifier


class RoundTrip(RowMetric):
    """100 if an extractive QA model gets the answer back from the question, with a token F1 of 0.8, or else 0.

    Args:
        model: The QA model: a hub id or a folder.
    """

    def __init__(self, model: str = DEFAULT_VERIFIER) -> None:
        super().__init__()
        self.name = model

    def build(self, device: torch.device) -> None:
        self.verifier = Verifier(self.name, device)
        self.identity = identify(self.name)

    def score(self, attempts: Sequence[Attempt]) -> list[float]:
        passed = self.verifier.passes([(one.row, one.prediction) for one in attempts])
        return [
            100.0 * (ok and bool(one.prediction.strip())) for ok, one in zip(passed, attempts, strict=True)
        ]

    def signature(self) -> str:
        return f"model:{self.prepare().identity}|f1:0.8|v:1"
