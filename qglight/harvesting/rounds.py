"""A harvest with a count writes only what it needs: a round of the most promising passages, and then another."""

from collections.abc import Callable, Iterator, Sequence

from qglight.documents import Passage
from qglight.harvesting.authors.base import Author
from qglight.harvesting.choosing import Offer, spread
from qglight.harvesting.journal import Journal
from qglight.harvesting.repeats import deduplicate
from qglight.harvesting.wanted import Wanted

_CHOSEN_FROM = 3  # items for each that is wanted
_HOPED = 3  # items from each run of passages, until a round has shown how many they give


def enough(wanted: Wanted) -> int:
    """How many items make a choice of `wanted.count`."""
    return (wanted.count or 0) * _CHOSEN_FROM


def rounds(
    author: Author, passages: Sequence[Passage], wanted: Wanted, journal: Journal, pause: Callable[[], object]
) -> Iterator[list[Passage]]:
    """Each round is from all over the documents, and must be in the journal before the next is asked for.

    It counts only the items of its own rounds, so a harvest that is resumed takes the same ones.
    Each adds at least a quarter, which keeps the rounds few. `pause` is called now and then.
    """
    runs, size = list(author.runs(passages)), enough(wanted) // _HOPED
    if len(runs) <= size:
        yield list(passages)
        return
    promises = dict[Passage, float]()
    for at in range(0, len(passages), wanted.batch):
        pause()
        batch = passages[at : at + wanted.batch]
        promises.update(zip(batch, author.promise(batch), strict=True))
    left = [(run, _offer(run, sum(promises[passage] for passage in run))) for run in runs]
    taken = set[Passage]()
    while left:
        chosen = set(spread([offer for _, offer in left], size))
        needed = [passage for at in sorted(chosen) for passage in left[at][0]]
        yield needed
        taken.update(needed)
        found = sum(not item.dropped for item in deduplicate(journal.items(taken), wanted.per_passage))
        if found >= enough(wanted):
            return
        left = [one for at, one in enumerate(left) if at not in chosen]
        done = len(runs) - len(left)
        size = max(min((enough(wanted) - found) * done // max(found, 1), done), done // 4, 1)


def _offer(run: Sequence[Passage], promise: float) -> Offer:
    first = run[0]
    return Offer(min(promise, 1), first.source, " > ".join(first.headings), first, first.text)
