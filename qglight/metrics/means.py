"""Means over batches that do not depend on how the rows were cut into batches."""

import math
from collections.abc import Iterable, Mapping
from typing import Self

from torch import Tensor


class Mean(float):
    """The mean of `count` values. That of none is NaN."""

    count: int

    def __new__(cls, value: float, count: int = 1) -> Self:
        mean = super().__new__(cls, value if count else math.nan)
        mean.count = count
        return mean

    @classmethod
    def of(cls, values: Tensor | float, rows: int) -> "Mean":
        """A tensor counts its elements, and a single number stands for all `rows` of its batch."""
        if isinstance(values, Mean):
            return values
        if isinstance(values, Tensor):
            return cls(values.detach().float().mean().item(), values.numel() if values.ndim else rows)
        return cls(values, rows)


def pooled(batches: Iterable[Mapping[str, Mean]]) -> dict[str, Mean]:
    """For each name, the mean of all the values behind the batches' means."""
    totals: dict[str, tuple[float, int]] = {}
    for batch in batches:
        for name, mean in batch.items():
            total, count = totals.get(name, (0.0, 0))
            totals[name] = total + (mean * mean.count if mean.count else 0), count + mean.count
    return {name: Mean(total / max(count, 1), count) for name, (total, count) in totals.items()}
