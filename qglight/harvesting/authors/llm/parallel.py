"""Several requests at a time, none of which is thrown away once it has been sent."""

import logging
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from queue import SimpleQueue
from typing import TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")


def as_done(work: Callable[[T], R], tasks: Iterable[T], width: int, stop: list[BaseException]) -> Iterator[R]:
    """The results, as they come. `tasks` is read in the calling thread, and never ahead of a free place.

    A fault, Ctrl+C, or an error that the caller adds to `stop`, is raised once the work in hand has been yielded.
    The threads are daemons, unlike an executor's, so that a second Ctrl+C need not wait for them.
    """
    done, tasks, running = SimpleQueue[list[R]](), iter(tasks), 0

    def run(task: T) -> None:
        try:
            done.put([work(task)])
        except BaseException as error:
            stop.append(error)
            done.put([])

    with _interrupt_into(stop):
        while True:
            try:
                for task in islice(tasks, 0 if stop else width - running):
                    threading.Thread(target=run, args=[task], daemon=True).start()
                    running += 1
            except Exception as error:
                stop.append(error)
            if not running:
                break
            yield from done.get()
            running -= 1
    if stop:
        raise stop[0]


@contextmanager
def _interrupt_into(stop: list[BaseException]) -> Iterator[None]:
    """Puts off the first Ctrl+C, unless the program has a handler of its own."""
    usual = signal.default_int_handler
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not usual
    ):
        yield
        return

    def put_off(*_: object) -> None:
        signal.signal(signal.SIGINT, usual)
        stop.append(KeyboardInterrupt())
        log.warning("Waiting for the replies on their way, to keep them. Ctrl+C again stops at once.")

    signal.signal(signal.SIGINT, put_off)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
