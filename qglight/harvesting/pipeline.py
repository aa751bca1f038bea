"""The one way from passages to items: author → ground → judge → deduplicate → choose → options."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from qglight import __version__
from qglight.documents import LeftOut, Passage, Problem
from qglight.errors import require
from qglight.harvesting.authors.base import Author
from qglight.harvesting.choosing import choose
from qglight.harvesting.item import Item
from qglight.harvesting.journal import Journal, stamps
from qglight.harvesting.quizzes import QuizMaker
from qglight.harvesting.repeats import deduplicate
from qglight.harvesting.stages import Judge, ground, judge, rank, verify
from qglight.harvesting.summary import Summary
from qglight.harvesting.wanted import Wanted
from qglight.models.verifier import Verifier
from qglight.progress import progress


class Parts(NamedTuple):
    """What does the work. `settings` tells one judge and verifier from another, for the journal."""

    author: Author
    judge: Judge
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
    parts: Parts, read: Iterable[Passage | Problem | LeftOut], wanted: Wanted, journal: Journal
) -> Harvest:
    """The stages that need only one passage run as the author yields. The others run on what was stored."""
    summary, journal.settings = Summary(wanted), _settings(parts, wanted)
    passages = progress(parts.author.join(summary.reading(read)), "Harvest", unit="passage")
    unfinished = _unfinished(passages, journal, summary)
    for written in parts.author.write(unfinished, wanted, summary.counts):
        finished = {passage: list[Item]() for passage in written}
        for item in check(parts, [item for items in written.values() for item in items], wanted.min_quality):
            require(item.passage in finished, "an author must yield each item under its own passage")
            finished[item.passage].append(item)
        journal.store(finished)

    items = summary.kept(deduplicate(journal.items(), wanted.per_passage))
    if wanted.quiz:
        chosen, spares = parts.quiz_maker(tuple(journal.passages())).compose(list(items), wanted)
        return Harvest(iter(chosen), journal.passages(), summary, spares)
    items = iter(choose(list(items), wanted.count)) if wanted.count else items
    return Harvest(items, journal.passages(), summary, [])


def check(parts: Parts, items: Iterable[Item], min_quality: float) -> list[Item]:
    items = ground(items)
    if parts.author.judged:
        items = judge(items, parts.judge, min_quality)
    if parts.verifier:
        items = verify(items, parts.verifier)
    return rank(items)


def _unfinished(passages: Iterable[Passage], journal: Journal, summary: Summary) -> Iterator[Passage]:
    for passage in passages:
        summary.passages += 1
        repeated, done = journal.enter(passage), journal.has(passage)
        summary.resumed += done and not repeated
        if not (done or repeated):
            yield passage


def _settings(parts: Parts, wanted: Wanted) -> str:
    """All that a passage's finished items depend on. An author whose file was edited starts afresh."""
    cls, code = type(parts.author), []
    with suppress(TypeError, OSError):  # a class that was typed at a prompt has no file
        code = stamps([Path(inspect.getfile(cls))])
    author = cls.__qualname__, code, parts.author.judged, parts.author.settings()
    return ascii([__version__, author, parts.settings, wanted.min_quality, wanted.quiz, wanted.choices])
