"""The judge as a metric."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch

from qglight.io.files import ASSETS
from qglight.metrics.base import Attempt, RowMetric
from qglight.models.judging import asked_in, open_judge


class Judge(RowMetric):
    """How sound an English question seems, from 0 to 100: what `qglight judge` calls its quality.

    Args:
        model: A folder that `qglight fit-judge` wrote. By default, the judge that ships.
    """

    def __init__(self, model: str | None = None) -> None:
        super().__init__()
        self.folder = model

    def build(self, device: torch.device) -> None:
        self.verdicts = open_judge(self.folder, str(device)).verdicts
        weights = Path(self.folder or ASSETS / "judge").expanduser() / "weights.safetensors"
        self.digest = hashlib.sha256(weights.read_bytes()).hexdigest()[:8]

    def score(self, attempts: Sequence[Attempt]) -> list[float]:
        verdicts = iter(self.verdicts([asked_in(one.row) for one in attempts if one.prediction.strip()]))
        return [100 * next(verdicts).quality if one.prediction.strip() else 0 for one in attempts]

    def signature(self) -> str:
        return f"weights:{self.prepare().digest}|v:1"
