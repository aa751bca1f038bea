"""The last stage: the most important pairs, from all over the documents."""

import heapq
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from qglight.english.words import stems
from qglight.harvesting.candidates import Candidate

_TOPICAL, _INCIDENTAL = 0.8, 0.65  # against 1 for a pair on a marked term or a quantity
_UBIQUITOUS = 0.6  # an answer to many questions, such as the product's name, is easily guessed


class Offer(NamedTuple):
    """A pair to choose or not. `passage` is its passage's number, and `answer` its answer's plain words."""

    score: float
    source: str
    section: str
    passage: int
    answer: str


def importance(candidate: Candidate) -> float:
    """From 0 to 1: the chance that a pair is sound, less as far as it is not what its passage is about."""
    passage, words = candidate.passage, stems(f"{candidate.question} {candidate.answer}")
    quantity = len(candidate.words) > 1 and any(token.tag == "CD" for token in candidate.words)
    if quantity or any(stems(term) and stems(term) <= words for term in passage.terms):
        weight = 1.0
    else:
        weight = _TOPICAL if words & stems(" ".join(passage.headings or [passage.title])) else _INCIDENTAL
    return candidate.scores["quality"] ** 1.5 * min(candidate.scores["worth"], 1) ** 0.25 * weight


def choose(offers: Sequence[Offer], count: int) -> list[int]:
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
