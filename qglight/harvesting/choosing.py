"""The stage that takes the most important items, from all over the documents."""

import heapq
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from qglight.harvesting.item import Item
from qglight.text.words import plain_words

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
            ("source", offer.source): 1,
            ("answer", offer.answer): 0.2,
            ("passage", offer.passage): 0.85,
            ("section", offer.source, offer.section): 0.9,
            ("stretch", at * count // len(offers)): 0.7,
        }

    def rank(at: int) -> tuple[bool, float, int]:
        value = offers[at].score * (_UBIQUITOUS if answers[offers[at].answer] > 3 else 1)
        for group, discount in groups(at).items():
            value *= discount ** taken[group]
        return taken["source", offers[at].source] > 0, -value, at

    queue, chosen = sorted(map(rank, range(len(offers)))), list[int]()
    while queue and len(chosen) < count:  # ranks only worsen, so one that still holds at the top is the best
        *_, at = stale = heapq.heappop(queue)
        if rank(at) == stale:
            chosen.append(at)
            taken.update(groups(at).keys())
        else:
            heapq.heappush(queue, rank(at))
    return sorted(chosen)
