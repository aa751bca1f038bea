"""The stage that takes the most important items, from all over the documents."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from qglight.harvesting.item import Item
from qglight.text.words import plain_words

_SAME_SECTION = 0.9
_UBIQUITOUS = 0.6  # an answer to many questions, such as the product's name, is easily guessed


class Offer(NamedTuple):
    """What choosing reads of an item. `answer` is in plain words."""

    score: float
    source: str
    section: str
    passage: Hashable
    answer: str


def choose(items: Sequence[Item], count: int) -> list[Item]:
    offers = [Offer(i.score, i.source, i.section, i.passage, " ".join(plain_words(i.answer))) for i in items]
    return [items[at] for at in spread(offers, count)]


def spread(offers: Sequence[Offer], count: int) -> list[int]:
    """The places of `count` of the offers, which are in the text's order.

    Every source gives one before any gives two. Beyond that, an offer is worth less for each one already
    taken with its answer, from its passage or section, or from its stretch of all the text.
    """
    taken, answers = Counter[Hashable](), Counter(offer.answer for offer in offers)

    def groups(at: int) -> dict[Hashable, float]:
        offer = offers[at]
        return {
            ("answer", offer.answer): 0.2,
            ("passage", offer.passage): 0.85,
            ("stretch", at * count // len(offers)): 0.7,
        }

    def rank(at: int) -> tuple[float, int]:
        """Within its section."""
        value = offers[at].score * (_UBIQUITOUS if answers[offers[at].answer] > 3 else 1)
        for group, discount in groups(at).items():
            value *= discount ** taken[group]
        return -value, at

    def best(section: tuple[str, str]) -> tuple[bool, float, int]:
        """Ranks only worsen, so one that still holds at the top of a queue is the best."""
        queue = sections[section]
        while (top := rank(queue[0][1])) != queue[0]:
            heapq.heapreplace(queue, top)
        return section[0] in sources, top[0] * _SAME_SECTION ** turns[section], top[1]

    # Each section has a queue of its own, or every offer taken would have all its section ranked again.
    sections = defaultdict[tuple[str, str], list[tuple[float, int]]](list)
    for at, offer in enumerate(offers):
        heapq.heappush(sections[offer.source, offer.section], rank(at))
    sources, turns = set[str](), Counter[tuple[str, str]]()
    tops, chosen = sorted(map(best, sections)), list[int]()
    while tops and len(chosen) < count:
        *_, at = stale = heapq.heappop(tops)
        if best(section := (offers[at].source, offers[at].section)) == stale:
            chosen.append(heapq.heappop(sections[section])[1])
            taken.update(groups(at).keys())
            sources.add(section[0])
            turns[section] += 1
        if sections[section]:
            heapq.heappush(tops, best(section))
    return sorted(chosen)
