"""The models, loaded once, and the threads that run them."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from qglight.documents import Passage
from qglight.harvesting.harvester import Harvester
from qglight.harvesting.item import Item
from qglight.harvesting.pipeline import Harvest
from qglight.harvesting.wanted import Wanted
from qglight.models.generator import QuestionGenerator

T = TypeVar("T")

_PASSAGES_A_STEP = 8


class Engine:
    """Long work has a queue of its own, so that it holds up no short request.

    On Apple's GPU all work shares one thread, since torch ends the process if two use it at once.
    """

    def __init__(self, harvester: Harvester) -> None:
        self.harvester, self.generator = harvester, QuestionGenerator(harvester.writer)
        self.short, self.long = ThreadPoolExecutor(2, "short"), ThreadPoolExecutor(1, "long")
        if harvester.device.type == "mps":
            self.short = self.long
        self._closed = False

    async def run(self, work: Callable[[], T], long: bool = False) -> T:
        return await asyncio.wrap_future((self.long if long else self.short).submit(work))

    def harvesting(
        self,
        passages: Sequence[Passage],
        wanted: Wanted,
        step: Callable[[float], object] = float,
        journal: Path | None = None,
        arrive: Callable[[Item], object] = id,
    ) -> AbstractContextManager[Harvest]:
        """Harvest a few passages at a time, so that the server can stop. `step` is told the share that is done."""

        def watch(share: float) -> None:
            if self._closed:
                raise CancelledError
            step(share)

        return self.harvester.run(passages, replace(wanted, batch=_PASSAGES_A_STEP), journal, watch, arrive)

    def close(self) -> None:
        self._closed = True
        for pool in (self.short, self.long):
            pool.shutdown(wait=False, cancel_futures=True)
