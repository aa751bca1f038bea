"""The learning rate, as a function of the step and the validation scores so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from qglight.errors import require


@dataclass(frozen=True)
class Optimization:
    """Adam and its schedule.

    Args:
        lr: The highest learning rate.
        schedule: "plateau" halves the rate whenever val/bleu4 fails to improve; "linear" lowers it to zero
            at the last step or at trainer.max_time, whichever comes first.
        warmup: The share of all steps over which the rate rises from zero.
        weight_decay: Decoupled from the gradient, as in AdamW.
    """

    lr: float = 0.001
    schedule: Literal["plateau", "linear"] = "plateau"
    warmup: float = 0.0
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        require(self.lr > 0 and self.weight_decay >= 0, "lr must be positive, and weight_decay not negative")
        require(0 <= self.warmup < 1, "warmup is a share of all steps, from 0 up to 1")

    def rate(self, step: int, steps: float, scores: Sequence[float]) -> float:
        """It holds no state, so a resumed run cannot miss a halving, as Lightning's plateau scheduler can."""
        rising = min((step + 1) / (self.warmup * steps), 1) if self.warmup else 1
        if self.schedule == "linear":
            return self.lr * min(rising, max(1 - step / steps, 0) / (1 - self.warmup))
        # While BLEU-4 is still 0, as it can be for long on a small set, it says nothing about progress.
        stalls = sum(max(scores[:index]) >= max(scores[index], 1e-9) for index in range(1, len(scores)))
        return self.lr * rising * 0.5**stalls
