"""What a chapter is about: which of its facts are worth asking, and which of its parts each would cover."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from qglight.documents import Passage, sentence_spans
from qglight.english.textbooks import illustrates, is_aside, is_objective, is_summary, topics_in
from qglight.english.words import content_words, stems
from qglight.harvesting.item import Item
from qglight.harvesting.quizzes.topics import Topics
from qglight.models.encoder import WordEncoder
from qglight.text.words import plain_words

# A fact's worth is the sum of these, as far as each holds, times those of the discounts that apply.
_ANY, _REPEATED, _ON_A_TERM, _ON_AN_AIM, _CENTRAL = 0.1, 0.35, 0.2, 0.15, 0.2
_ASIDE, _INSTANCE, _FIGURE, _PASSING_NAME, _EVERYWHERE = 0.3, 0.5, 0.5, 0.5, 0.5
_BESIDE_THE_AIMS = 0.1  # the share of a quiz for facts on none of the stated objectives
_MET = 0.5  # so much of a topic's words must be in one passage, or the text is not on it
_NEAR_THE_BEST = 0.65  # a fact is on a topic if it has so much of what the best passage has


class Standing(NamedTuple):
    """`worth` is from 0 to 1. `parts` are what it would cover, each with its fair share of a quiz."""

    worth: float
    parts: Mapping[Hashable, float]
    off_focus: bool


class Outline:
    """What a summary, a glossary or an objective repeats is taken for a main point.

    Attributes:
        aims: The objectives that the text states, whether the reader left them out or they are `stated` passages.
        missing: The topics of the focus that the text is not on.
    """

    def __init__(
        self, passages: Sequence[Passage], objectives: Sequence[str], focus: str, encoder: WordEncoder
    ) -> None:
        self.stated = dict.fromkeys(_objectives_among(passages))
        self._stems = {p: stems(p.text) for p in passages if p not in self.stated}
        self._spread = Counter(stem for found in self._stems.values() for stem in found)
        self._terms = {found for passage in passages for term in passage.terms if (found := stems(term))}
        self._terms_by_stem = _by_stem([(None, term) for term in sorted(self._terms, key=sorted)])
        self._points = _by_stem([(p, point) for p in self._stems for point in _main_points(p)])

        words = sorted({word for p in self._stems for word in content_words(plain_words(p.text))})
        aims = list(dict.fromkeys([*objectives, *(p.text[p.lead :] for p in self.stated)]))
        self.aims, self.focus = (Topics(t, words, self._rarity, encoder) for t in (aims, topics_in(focus)))
        self._best = {topics: Counter[int]() for topics in (self.aims, self.focus)}
        for topics, best in self._best.items():
            for passage in self._stems if topics.names else ():
                best |= topics.met(self._headed(passage))
        self.missing = [name for at, name in enumerate(self.focus.names) if self._best[self.focus][at] < _MET]

        lengths = [len(passage.text) for passage in passages]
        total, self._sizes = sum(lengths), defaultdict[Hashable, float](float)
        self._places = {p: end / total for p, end in zip(passages, accumulate(lengths), strict=True)}
        for passage in passages:
            for section in _sections(passage):
                self._sizes[section] += len(passage.text) / total

    def of_passage(self, passage: Passage) -> Standing:
        words = self._stems.get(passage, frozenset())
        told = [illustrates(passage.text[start:end]) for start, end in sentence_spans(passage.text)]
        share = _INSTANCE ** (sum(told) / max(len(told), 1))
        return self._standing(passage, words, words, 1 if passage.terms else 0.3, share)

    def of_item(self, item: Item) -> Standing:
        """An item that has no question yet stands by its sentence."""
        answer, sentence = stems(item.answer), item.sentence
        words = stems(item.question or sentence) | answer
        named = any(term <= words for stem in words for _, term in self._terms_by_stem.get(stem, ()))
        summed_up = any(answer <= point for _, point in self._points.get(min(answer, default=""), ()))
        passages = min((self._spread[stem] for stem in answer), default=0)
        is_name = item.answer.split()[-1].istitle() and not sentence.startswith(item.answer.split()[-1])
        discounts = {
            "instance": _INSTANCE if illustrates(sentence) else 1,
            "figure": _FIGURE if any(word.isdigit() for word in plain_words(item.answer)) else 1,
            "name": _PASSING_NAME if is_name and passages < 2 and not summed_up else 1,
            "subject": _EVERYWHERE if len(answer) < 3 and passages > max(len(self._stems) / 6, 5) else 1,
        }
        on_a_term = 1 if answer in self._terms else 0.6 * named
        return self._standing(
            item.passage, words, words | stems(sentence), on_a_term, math.prod(discounts.values())
        )

    def _standing(
        self, passage: Passage, words: frozenset[str], said: frozenset[str], on_a_term: float, share: float
    ) -> Standing:
        aim, on_aim = self._topic(self.aims, passage, said)
        topic, on_topic = self._topic(self.focus, passage, said)
        central = sum(min(self._spread[stem] - 1, 3) / 3 for stem in sorted(words)) / max(len(words), 1)
        worth = _ANY + _REPEATED * self._repeated(passage, words) + _ON_A_TERM * on_a_term
        worth += _ON_AN_AIM * on_aim + _CENTRAL * max(central, 0)
        worth *= share * (_ASIDE if is_aside(passage) else 1) * (passage not in self.stated)

        parts: dict[Hashable, float] = {section: self._sizes[section] for section in _sections(passage)}
        parts["fifth", math.ceil(5 * self._places.get(passage, 0))] = 1 / 5
        parts["passage", passage] = 0
        aimed: dict[Hashable, float] = (
            {("aim", aim): 1 / len(self.aims.names)} if on_aim >= _NEAR_THE_BEST else {}
        )
        parts |= aimed or ({("aim", None): _BESIDE_THE_AIMS} if self.aims.names else {})
        if not (found := len(self.focus.names) - len(self.missing)):
            return Standing(worth, parts, False)
        if on_topic >= _NEAR_THE_BEST:  # the teacher's topics take the place of the sections
            parts = {("passage", passage): 0, **aimed, ("focus", topic): 1 / (3 * found)}
        return Standing(worth * (0.1 + on_topic) ** 2, parts, on_topic < _NEAR_THE_BEST)

    def _topic(self, topics: Topics, passage: Passage, said: frozenset[str]) -> tuple[int, float]:
        """The nearest, and how near against the best passage. The words around a fact count as much as its own."""
        best, met = self._best[topics], topics.met(said) + topics.met(self._headed(passage))
        shares = ((at, min(share / 2 / best[at], 1)) for at, share in met.items() if best[at] >= _MET)
        return max(shares, key=lambda found: found[1], default=(0, 0))

    def _repeated(self, passage: Passage, words: frozenset[str]) -> float:
        """From 0 to 1, how much it has in common with the nearest main point of another passage."""
        if is_summary(passage):
            return 0.8
        shared = defaultdict[frozenset[str], set[str]](set)
        for stem in words:
            for other, point in self._points.get(stem, ())[:50]:
                if other is not passage:
                    shared[point].add(stem)
        size = self._weight(words)
        cosines = (self._weight(both) / (size * self._weight(point)) ** 0.5 for point, both in shared.items())
        return min(max(cosines, default=0) / 0.6, 1)

    def _headed(self, passage: Passage) -> frozenset[str]:
        return self._stems.get(passage, frozenset()) | stems(" ".join(passage.titles[-1:]))

    def _weight(self, words: frozenset[str] | set[str]) -> float:
        return math.fsum(map(self._rarity, words))

    def _rarity(self, stem: str) -> float:
        return math.log(1 + (len(self._stems) + 1) / max(self._spread[stem], 1))


def _objectives_among(passages: Sequence[Passage]) -> Iterator[Passage]:
    """A document of nothing but tasks is a checklist, and has none."""
    for _, group in groupby(passages, lambda passage: passage.source):
        own = list(group)
        opening = next((at for at, passage in enumerate(own) if passage.kind != "item"), 0)
        yield from (passage for at, passage in enumerate(own) if is_objective(passage, at < opening))


def _main_points(passage: Passage) -> list[frozenset[str]]:
    if passage.kind != "definition" and not is_summary(passage):
        return []
    return [stems(passage.text[start:end]) for start, end in sentence_spans(passage.text)]


def _by_stem(
    found: Sequence[tuple[Passage | None, frozenset[str]]],
) -> dict[str, list[tuple[Passage | None, frozenset[str]]]]:
    index = defaultdict(list)
    for one in found:
        for stem in one[1]:
            index[stem].append(one)
    return index


def _sections(passage: Passage) -> list[Hashable]:
    """Its document, and the headings that it is under, the outermost first."""
    depths = range(min(len(passage.headings), 2) + 1)
    return [("section", passage.source, *passage.headings[:depth]) for depth in depths]
