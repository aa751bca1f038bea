"""Taking the best first, while each one that is taken makes others like it worth less."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from itertools import count
from typing import Generic, TypeVar

from qglight.harvesting.quizzes.outline import Standing

T = TypeVar("T")
Rank = tuple[float, ...]

_FULL = 0.75  # what a fact is still worth, for each of its parts that has had its share of the quiz


class Coverage:
    """How much of a quiz of `size` items each part of the text has had. One of no set size has room for all."""

    def __init__(self, size: int | None) -> None:
        self._size, self._taken = size, defaultdict[Hashable, float](float)

    def take(self, standing: Standing, amount: float = 1) -> None:
        for part, share in standing.parts.items() if self._size else ():
            self._taken[part] += amount / max(share * (self._size or 0), 1)

    def room(self, standing: Standing) -> float:
        """From 0 to 1."""
        return math.pow(_FULL, sum(self._taken.get(part, 0) for part in standing.parts))


class Queue(Generic[T]):
    """The lowest `rank` comes first. A rank may rise as time goes on, and what is ranked None leaves for good."""

    def __init__(self, rank: Callable[[T], Rank | None]) -> None:
        self._rank, self._heap, self._numbers = rank, list[tuple[Rank, int, T]](), count()

    def __len__(self) -> int:
        return len(self._heap)

    def push(self, one: T) -> None:
        if (rank := self._rank(one)) is not None:
            heapq.heappush(self._heap, (rank, next(self._numbers), one))

    def top(self) -> Rank | None:
        """The best rank. Ranks never fall, so one that still holds at the top of the heap is the best."""
        while self._heap:
            stale, number, one = self._heap[0]
            if (rank := self._rank(one)) == stale:
                return rank
            heapq.heappop(self._heap)
            if rank is not None:
                heapq.heappush(self._heap, (rank, number, one))
        return None

    def pop(self) -> T | None:
        return None if self.top() is None else heapq.heappop(self._heap)[2]
