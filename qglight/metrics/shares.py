"""Shares of rated questions: intervals, a paired test, and the raters' agreement.

Questions on one passage are not independent, so each value comes with its passage.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import NormalDist, fmean
from typing import Self

import numpy as np
from nltk.metrics.agreement import AnnotationTask

from qglight.metrics.significance import seed_luck

_Z = NormalDist().inv_cdf(0.975)
_MOST_EXACT, _FLIPS = 16, 20_000
_SEED_DRAWS = 100_000


@dataclass(frozen=True)
class Share:
    """A share from 0 to 1 with its 95% interval over questions. `errors` holds what each passage adds to its error.

    If several training seeds wrote the questions, `seeds` has the share of each.
    """

    value: float
    low: float
    high: float
    errors: dict[str, float]
    seeds: tuple[float, ...] = ()

    @classmethod
    def of(cls, values: Sequence[tuple[str, float]], seeds: Sequence[float] = ()) -> Self:
        """Wilson's interval, for as many independent questions as would vary as much as these do."""
        share, size = fmean(value for _, value in values), float(len(values))
        errors = _by_passage((passage, (value - share) / size) for passage, value in values)
        if variance := sum(error**2 for error in errors.values()):
            size = min(size, share * (1 - share) / variance)
        centre, scale = share + _Z**2 / (2 * size), 1 + _Z**2 / size
        margin = _Z * math.sqrt(share * (1 - share) / size + (_Z / (2 * size)) ** 2)
        low, high = max((centre - margin) / scale, 0), min((centre + margin) / scale, 1)
        return cls(share, low, high, errors, tuple(seeds))

    def as_percent(self) -> dict[str, float]:
        """The interval covers the seeds too."""
        luck = _seed_margin(self.seeds)
        low = max(self.value - math.hypot(self.value - self.low, luck), 0)
        high = min(self.value + math.hypot(self.high - self.value, luck), 1)
        return {"share": 100 * self.value, "low": 100 * low, "high": 100 * high}


def difference(one: Share, other: Share) -> dict[str, float]:
    """In points, with Newcombe's interval, widened by the seeds' luck. Shared passages correlate the two."""
    together = sum(error * other.errors.get(passage, 0) for passage, error in one.errors.items())
    norms = math.hypot(*one.errors.values()) * math.hypot(*other.errors.values())
    correlation = together / norms if norms > 1e-12 else 0
    # Estimated from a few passages it is often near 1, which would leave no interval at all.
    shared = len(one.errors.keys() & other.errors.keys())
    correlation *= max(1 - 2 / shared, 0) if correlation > 0 else 1
    luck = _seed_margin(one.seeds, other.seeds)

    def margin(ours: float, theirs: float) -> float:
        return math.sqrt(max(ours**2 + theirs**2 - 2 * correlation * ours * theirs, 0) + luck**2)

    gap = one.value - other.value
    low = gap - margin(one.value - one.low, other.high - other.value)
    high = gap + margin(one.high - one.value, other.value - other.low)
    return {"difference": 100 * gap, "low": 100 * low, "high": 100 * high}


def paired_p(changes: Sequence[tuple[str, float]]) -> float:
    """Two-sided: how often swapping the systems, passage by passage, gives a total change as large.

    With one rater and one answer a passage, this is McNemar's exact test. Past 16 passages, the swaps are sampled.
    """
    totals = np.array([total for total in _by_passage(changes).values() if abs(total) > 1e-9])
    if len(totals) <= _MOST_EXACT:
        signs = np.array(list(product((1, -1), repeat=len(totals))))
    else:
        signs = np.random.default_rng(0).choice(np.array([1, -1], np.int8), (_FLIPS, len(totals)))
        signs[0] = 1
    return float(np.mean(np.abs(signs @ totals) >= abs(totals.sum()) - 1e-9))


def agreement(raters: Sequence[Mapping[str, Hashable]]) -> float | None:
    """Krippendorff's α for nominal labels, by item. It is undefined if the items rated twice have one label."""
    labels = [
        (rater, item, label)
        for rater, given in enumerate(raters)
        for item, label in given.items()
        if sum(item in other for other in raters) > 1
    ]
    return AnnotationTask(labels).alpha() if len({label for *_, label in labels}) > 1 else None


def _seed_margin(ours: Sequence[float], theirs: Sequence[float] = ()) -> float:
    """Half the 95% interval that the seeds alone give a mean share, or the difference of two."""
    luck = seed_luck(
        np.array(ours)[:, None], np.array(theirs)[:, None], _SEED_DRAWS, np.random.default_rng(0)
    )
    return float(np.quantile(np.abs(luck), 0.95))


def _by_passage(values: Iterable[tuple[str, float]]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for passage, value in values:
        totals[passage] += value
    return dict(totals)
