"""The one way from passages to items: author → ground → judge → deduplicate → choose → options."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from operator import length_hint
from pathlib import Path
from typing import NamedTuple

from qglight import __version__
from qglight.documents import LeftOut, Passage, Problem
from qglight.harvesting.authors.base import Author
from qglight.harvesting.choosing import choose
from qglight.harvesting.item import Item
from qglight.harvesting.journal import Journal
from qglight.harvesting.quizzes.composer import Composer
from qglight.harvesting.quizzes.leads import Lead
from qglight.harvesting.quizzes.outline import Outline
from qglight.harvesting.quizzes.stock import Stock
from qglight.harvesting.repeats import Asked, deduplicate
from qglight.harvesting.rounds import enough, rounds
from qglight.harvesting.stages import doubt, ground, judge, rank, verify
from qglight.harvesting.summary import Summary
from qglight.harvesting.wanted import Wanted
from qglight.harvesting.writing import Writing
from qglight.io.files import stamps
from qglight.models.encoder import WordEncoder
from qglight.models.judging import Judging
from qglight.models.verifier import Verifier
from qglight.progress import Bar


class Parts(NamedTuple):
    """What does the work. `settings` tells one judge and verifier from another, for the journal."""

    author: Author
    judge: Judging
    verifier: Verifier | None
    stock: Callable[[tuple[Passage, ...]], Stock]
    encoder: Callable[[], WordEncoder]
    settings: object


class Harvest(NamedTuple):
    """`items` and `passages` come in the text's order, from the open journal.

    `summary` is whole once the items are read. `spares` are a quiz's next best items, the best first,
    which `Harvester.finish` gives their options.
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

    `step` and `arrive` are as in `Harvester.run`.
    """
    summary, journal.settings = Summary(wanted), _settings(parts, wanted)
    passages = _listed(summary.reading(read), journal, summary)
    writing = Writing(
        parts.author,
        partial(check, parts, min_quality=wanted.min_quality),
        journal,
        summary,
        partial(step, 0),
    )
    if wanted.quiz:
        return _quiz(parts, list(passages), writing, step, arrive)

    def report() -> None:
        """It is done once the passages run out, or there are enough items."""
        shares = (writing.begun, total), (writing.kept, enough(wanted))
        step(max((min(part / whole, 1) for part, whole in shares if whole), default=0))

    total, needed = length_hint(read), None
    with Bar(desc="Harvest", unit="passage") as bar:
        writing.pause, writing.advance = report, bar.update
        if wanted.count:
            listed, needed = list(passages), set[Passage]()
            for some in rounds(parts.author, listed, wanted, journal, report):
                writing.write(some)
                needed.update(some)
            summary.spared.update(passage.source for passage in listed if passage not in needed)
        else:
            writing.write(passages)
    items = summary.kept(deduplicate(journal.items(needed), wanted.per_passage))
    items = iter(choose(list(items), wanted.count)) if wanted.count else items
    return Harvest(items, journal.passages(), summary, [])


def _quiz(
    parts: Parts,
    passages: list[Passage],
    writing: Writing,
    step: Callable[[float], object],
    arrive: Callable[[Item], object],
) -> Harvest:
    journal, summary, wanted = writing.journal, writing.summary, writing.summary.wanted
    leads, asked, needed = writing.leads(passages), Asked(), set[Passage]()

    def write(some: Sequence[Lead]) -> list[Item]:
        needed.update(passage for lead in some for passage in lead.run)
        best_first = sorted(writing.follow(some), key=lambda item: -item.score)
        return list(summary.kept(map(asked.unless_repeated, best_first)))

    outline = Outline(passages, summary.objectives, wanted.focus, parts.encoder())
    composer = Composer(parts.stock(tuple(journal.passages())), outline, leads, write, wanted)
    writing.pause = lambda: step(composer.share)
    with Bar(desc="Quiz", unit="item", total=wanted.count) as bar:
        for item in composer.compose(writing.pause):
            bar.update()
            arrive(item)
    summary.spared.update(passage.source for passage in passages if passage not in needed)
    summary.notes, summary.covered = composer.notes(), composer.aims_covered()
    spares = list(islice(composer.spares(), wanted.count or 0))
    return Harvest(iter(composer.quiz()), journal.passages(), summary, spares)


def check(parts: Parts, items: Iterable[Item], min_quality: float) -> list[Item]:
    items = ground(items)
    if parts.author.judged:
        items = doubt(judge(items, parts.judge, min_quality), min_quality)
    if parts.verifier:
        items = verify(items, parts.verifier)
    return rank(items)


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
