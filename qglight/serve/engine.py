"""The models, loaded once, and the threads that run them."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

from qglight.documents import Passage
from qglight.harvesting.harvester import Harvester, Wanted
from qglight.harvesting.journal import Journal
from qglight.models.generator import QuestionGenerator
from qglight.models.reranking import Discreet

T = TypeVar("T")

_PASSAGES_A_STEP = 8


class Engine:
    """Long work has a queue of its own, so that it holds up no short request."""

    def __init__(self, harvester: Harvester) -> None:
        self.harvester, self.generator = harvester, QuestionGenerator(Discreet(harvester.writer))
        self.short, self.long = ThreadPoolExecutor(2, "short"), ThreadPoolExecutor(1, "long")
        self._closed = False

    async def run(self, work: Callable[[], T], long: bool = False) -> T:
        return await asyncio.wrap_future((self.long if long else self.short).submit(work))

    def harvesting(self, journal: Journal, passages: Sequence[Passage], wanted: Wanted) -> Iterator[int]:
        """Harvest in steps, between which the server can stop, and say how many passages are done."""
        for start in range(0, len(passages), _PASSAGES_A_STEP):
            if self._closed:
                raise CancelledError
            self.harvester.add(journal, passages[start : start + _PASSAGES_A_STEP], wanted)
            yield min(start + _PASSAGES_A_STEP, len(passages))

    def close(self) -> None:
        self._closed = True
        for pool in (self.short, self.long):
            pool.shutdown(wait=False, cancel_futures=True)
