"""The learning rate and the heads' weights, as functions of how far training has come."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Timer
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from qglight.errors import require

LEAST_LOG_VARIANCE = -math.log(10)  # a learnt factor would grow without end on a loss of 0 or less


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


def expected_steps(trainer: Trainer) -> float:
    """The run's steps, or as many as the pace so far will fit into `trainer.max_time`."""
    steps = trainer.estimated_stepping_batches
    steps = math.inf if steps < 0 else max(steps, 1)
    callbacks = trainer.callbacks  # type: ignore[attr-defined]
    timers = [timer for timer in callbacks if isinstance(timer, Timer) and timer.time_remaining() is not None]
    require(timers or steps < math.inf, "a schedule needs an end: set max_epochs, max_steps or max_time")
    for timer in timers if trainer.global_step else ():
        paced = trainer.global_step * (1 + (timer.time_remaining() or 0) / max(timer.time_elapsed(), 1e-9))
        steps = min(steps, trainer.strategy.broadcast(max(paced, 1)))  # every rank needs the same rate
    return steps


class Scheduler(LRScheduler):
    """Asks `rate` for the rate after each step. Parameter groups keep their ratio to `peak`.

    It stores nothing, so it has only to `refresh` after a resume, or after a validation has changed the rate.
    """

    def __init__(self, optimizer: Optimizer, rate: Callable[[], float], peak: float) -> None:
        self.rate, self.ratios = rate, [group["lr"] / peak for group in optimizer.param_groups]
        super().__init__(optimizer)

    def get_lr(self) -> list[Any]:
        rate = self.rate()
        return [ratio * rate for ratio in self.ratios]

    def refresh(self) -> None:
        for group, rate in zip(self.optimizer.param_groups, self.get_lr(), strict=True):
            group["lr"] = rate

    def get_last_lr(self) -> list[Any]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """A checkpoint may hold another scheduler's state."""


@dataclass(frozen=True)
class Weighting:
    """How a head's weight changes in training. Both parts are factors on the head's own `weight`.

    Args:
        schedule: Points [share of training, factor], joined by straight lines and level beyond their ends.
            [[0, 0], [0.3, 1]] rises from 0 over the first 30% of the steps.
        learnt: Train a log-variance s, which makes the head's term exp(-s) · loss + s. The factor stops at 10.
    """

    schedule: tuple[tuple[float, float], ...] = ((0.0, 1.0),)
    learnt: bool = False

    def __post_init__(self) -> None:
        points = self.schedule
        require(
            points
            and all(len(point) == 2 and 0 <= point[0] <= 1 and 0 <= point[1] < math.inf for point in points)
            and all(one[0] < other[0] for one, other in pairwise(points)),
            "write a schedule as [[0, 0], [0.3, 1]]: rising shares of training from 0 to 1, each with a factor",
        )

    def factor(self, progress: float) -> float:
        shares, factors = zip(*self.schedule, strict=True)
        return float(np.interp(progress, shares, factors))
