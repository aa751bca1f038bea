"""The one way from passages to items: author → ground → judge → deduplicate → choose → options."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from qglight import __version__
from qglight.documents import LeftOut, Passage, Problem
from qglight.errors import require
from qglight.harvesting.authors.base import Author
from qglight.harvesting.choosing import Offer, choose, spread
from qglight.harvesting.item import Item
from qglight.harvesting.journal import Journal, stamps
from qglight.harvesting.quizzes import QuizMaker
from qglight.harvesting.repeats import deduplicate
from qglight.harvesting.stages import ground, judge, rank, verify
from qglight.harvesting.summary import Summary
from qglight.harvesting.wanted import Wanted
from qglight.models.judging import Judging
from qglight.models.verifier import Verifier
from qglight.progress import progress

_CHOSEN_FROM = {False: 3, True: 5}  # items for each that is wanted, by whether that is for a quiz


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
    parts: Parts, read: Iterable[Passage | Problem | LeftOut], wanted: Wanted, journal: Journal
) -> Harvest:
    """The stages that need only one passage run as the author yields. The others run on what was stored."""
    summary, journal.settings = Summary(wanted), _settings(parts, wanted)
    passages = _listed(parts.author.join(summary.reading(read)), journal, summary)
    for needed in _rounds(parts.author, list(passages), wanted, journal) if wanted.count else [passages]:
        unfinished = (p for p in progress(needed, "Harvest", unit="passage") if not journal.has(p))
        for written in parts.author.write(unfinished, wanted, summary.counts):
            finished = {passage: list[Item]() for passage in written}
            for item in check(parts, chain(*written.values()), wanted.min_quality):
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


def _listed(passages: Iterable[Passage], journal: Journal, summary: Summary) -> Iterator[Passage]:
    """Each once."""
    for passage in passages:
        summary.passages += 1
        if not journal.enter(passage):
            summary.resumed += journal.has(passage)
            yield passage


def _rounds(
    author: Author, passages: list[Passage], wanted: Wanted, journal: Journal
) -> Iterator[Iterable[Passage]]:
    """The most promising passages from all over the documents, and then more, until there are items to choose from."""
    enough, size = (wanted.count or 1) * _CHOSEN_FROM[wanted.quiz], 0
    offers = [
        Offer(promise, p.source, " > ".join(p.headings), p, p.text)
        for p, promise in zip(passages, author.promise(passages), strict=True)
    ]
    while size < len(passages):
        size += max(enough // 2, size // 2, 1)
        yield [passages[at] for at in spread(offers, size)]
        if sum(not item.dropped for item in deduplicate(journal.items(), wanted.per_passage)) >= enough:
            return


def _settings(parts: Parts, wanted: Wanted) -> str:
    """All that a passage's finished items depend on. An author whose file was edited starts afresh."""
    cls, code = type(parts.author), []
    with suppress(TypeError, OSError):  # a class that was typed at a prompt has no file
        code = stamps([Path(inspect.getfile(cls))])
    author = cls.__qualname__, code, parts.author.judged, parts.author.settings()
    return ascii([__version__, author, parts.settings, wanted.min_quality, wanted.quiz, wanted.choices])
