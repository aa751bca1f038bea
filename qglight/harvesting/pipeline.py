"""The one way from passages to items: author → ground → judge → deduplicate → choose → options."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from operator import length_hint
from pathlib import Path
from typing import NamedTuple

from qglight import __version__
from qglight.documents import LeftOut, Passage, Problem
from qglight.errors import require
from qglight.harvesting.authors.base import Author
from qglight.harvesting.choosing import choose
from qglight.harvesting.item import Item
from qglight.harvesting.journal import Journal
from qglight.harvesting.quizzes import QuizMaker
from qglight.harvesting.repeats import deduplicate
from qglight.harvesting.rounds import enough, rounds
from qglight.harvesting.stages import doubt, ground, judge, rank, verify
from qglight.harvesting.summary import Summary
from qglight.harvesting.wanted import Wanted
from qglight.io.files import stamps
from qglight.models.judging import Judging
from qglight.models.verifier import Verifier
from qglight.progress import Bar


class Parts(NamedTuple):
    """What does the work. `settings` tells one judge and verifier from another, for the journal."""

    author: Author
    judge: Judging
    verifier: Verifier | None
    quiz_maker: Callable[[tuple[Passage, ...]], QuizMaker]
    settings: object


class Harvest(NamedTuple):
    """`items` and `passages` come in the text's order, from the open journal.

    `summary` is whole once the items are read. `spares` are a quiz's next best items, the best first.
    """

    items: Iterator[Item]
    passages: Iterator[Passage]
    summary: Summary
    spares: list[Item]


def run(
    parts: Parts,
    read: Iterable[Passage | Problem | LeftOut],
    wanted: Wanted,
    journal: Journal,
    step: Callable[[float], object],
    arrive: Callable[[Item], object],
) -> Harvest:
    """The stages that need only one passage run as the author yields. The others run on what was stored.

    `step` is told the share that is done before each passage is begun, and may raise to stop the harvest.
    """
    summary, journal.settings = Summary(wanted), _settings(parts, wanted)
    passages, needed = _listed(summary.reading(read), journal, summary), None
    with Bar(desc="Harvest", unit="passage") as bar:
        writing = _Writing(parts, journal, summary, step, bar.update, length_hint(read))
        if wanted.count:
            listed, needed = list(passages), set[Passage]()
            for some in rounds(parts.author, listed, wanted, journal, writing.report):
                writing.write(some)
                needed.update(some)
            summary.spared.update(passage.source for passage in listed if passage not in needed)
        else:
            writing.write(passages)

    items = summary.kept(deduplicate(journal.items(needed), wanted.per_passage))
    if wanted.quiz:
        chosen, spares = parts.quiz_maker(tuple(journal.passages())).compose(list(items), wanted)
        for item in chosen:
            arrive(item)
        return Harvest(iter(chosen), journal.passages(), summary, spares)
    items = iter(choose(list(items), wanted.count)) if wanted.count else items
    return Harvest(items, journal.passages(), summary, [])


def check(parts: Parts, items: Iterable[Item], min_quality: float) -> list[Item]:
    items = ground(items)
    if parts.author.judged:
        items = doubt(judge(items, parts.judge, min_quality), min_quality)
    if parts.verifier:
        items = verify(items, parts.verifier)
    return rank(items)


@dataclass
class _Writing:
    """Has the author write on what the journal lacks. `total` is how many passages there are, or 0 if unknown."""

    parts: Parts
    journal: Journal
    summary: Summary
    step: Callable[[float], object]
    advance: Callable[[int], object]
    total: int
    begun: int = 0
    kept: int = 0

    def write(self, passages: Iterable[Passage]) -> None:
        wanted = self.summary.wanted
        for written in self.parts.author.write(self._unfinished(passages), wanted, self.summary.counts):
            finished = {passage: list[Item]() for passage in written}
            for item in check(self.parts, chain(*written.values()), wanted.min_quality):
                require(item.passage in finished, "an author must yield each item under its own passage")
                finished[item.passage].append(item)
                self.kept += not item.dropped
            self.journal.store(finished)
            self.advance(len(finished))

    def report(self) -> None:
        """It is done once the passages run out, or there are enough items."""
        shares = (self.begun, self.total), (self.kept, enough(self.summary.wanted))
        self.step(max((min(part / whole, 1) for part, whole in shares if whole), default=0))

    def _unfinished(self, passages: Iterable[Passage]) -> Iterator[Passage]:
        for passage in passages:
            self.report()
            self.begun += 1
            if self.journal.has(passage):
                self.summary.resumed += 1
            else:
                yield passage


def _listed(passages: Iterable[Passage], journal: Journal, summary: Summary) -> Iterator[Passage]:
    """Each once."""
    for passage in passages:
        summary.passages += 1
        if not journal.enter(passage):
            yield passage


def _settings(parts: Parts, wanted: Wanted) -> str:
    """All that a passage's finished items depend on. An author whose file was edited starts afresh."""
    cls, code = type(parts.author), []
    with suppress(TypeError, OSError):  # a class that was typed at a prompt has no file
        code = stamps([Path(inspect.getfile(cls))])
    author = cls.__qualname__, code, parts.author.judged, parts.author.settings()
    return ascii([__version__, author, parts.settings, wanted.min_quality, wanted.quiz, wanted.choices])
