"""The last stages of a quiz: items on key terms join the harvest, get options, and are chosen for coverage."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from qglight.documents import Passage
from qglight.english.mentions import key_of
from qglight.harvesting.choosing import Offer, spread
from qglight.harvesting.inventory import Inventory
from qglight.harvesting.item import Item
from qglight.harvesting.options.base import Options, with_choices
from qglight.harvesting.terms import blanks, meanings
from qglight.harvesting.wanted import Wanted

_TRIED, _SPARE = 4, 12  # options are sought for so many items for each that is wanted, and so many more
_ASKS_A_MEANING = re.compile(r"\b[Ww]hat (?:is|are) (?:[\w-]+ ){0,2}[\w-]+\?")
_WHO = ("person", "group", "")
_OFF_TERMS, _BESIDE_A_TERM, _UNFAIR, _NO_OPTIONS = 0.35, 0.55, 0.45, 0.2


class QuizMaker:
    """Makes quizzes on one set of passages. An item's score "value" is what it is worth to a quiz."""

    def __init__(self, passages: Sequence[Passage], inventory: Inventory, options: Options) -> None:
        self._inventory, self._options = inventory, options
        self._numbers = {passage: number for number, passage in reversed(list(enumerate(passages)))}

    def compose(self, harvest: Sequence[Item], wanted: Wanted) -> tuple[list[Item], list[Item]]:
        """The quiz in the text's order, and spare items, the best first."""
        count, foreign = wanted.count, {item.source for item in harvest if item.language != "en"}
        on_terms = [*meanings(self._inventory), *(blanks(self._inventory) if wanted.blanks else ())]
        items = [*self._valued(harvest), *(item for item in on_terms if item.source not in foreign)]
        items = _best_first(items)[: count and _TRIED * count + _SPARE]
        items = list(self._each_fact_once(_best_first(self.with_options(item, wanted) for item in items)))
        in_order = sorted(items, key=lambda item: self._place(self._taught(item)))
        chosen = spread(list(map(self._offer, in_order)), count) if count else range(len(items))
        quiz = [in_order[at] for at in chosen]
        return quiz, [item for item in items if count and item not in quiz]

    def with_options(self, item: Item, wanted: Wanted) -> Item:
        if not wanted.choices:
            return replace(item, choices=())
        item = with_choices(item, self._options, wanted.choices, wanted.seed)
        share = _UNFAIR + (1 - _UNFAIR) * item.scores["fairness"] ** 2 if item.choices else _NO_OPTIONS
        return item.scored(value=item.scores.get("value", 0) * share)

    def _valued(self, harvest: Iterable[Item]) -> Iterator[Item]:
        inventory, terms = self._inventory, self._inventory.terms
        defining = {(term.key, term.number, term.sentence) for term in inventory.definitions}
        for item in harvest:
            weight = 1.0
            # An item that was written for a quiz, with options or an explanation, needs no term to be worth asking.
            if not (item.choices or item.explanation) and (answer := inventory.answer(item)):
                asked, on_a_term = f" {' '.join(key_of(item.question))} ", answer.key in terms
                named = any(f" {' '.join(term)} " in asked for term in terms)
                # Blanks and meanings ask these with the whole definition. Part of one may fit other terms too.
                defines = (answer.key, answer.number, answer.sentence) in defining
                if defines or (named and _ASKS_A_MEANING.search(item.question)):
                    continue
                if on_a_term and item.question.startswith("Who ") and inventory.kind(answer) not in _WHO:
                    continue
                weight = 1 if on_a_term else _BESIDE_A_TERM if named else _OFF_TERMS
            yield item.scored(value=weight * item.score**0.3 * (1 if item.quality is None else item.quality))

    def _each_fact_once(self, items: Iterable[Item]) -> Iterator[Item]:
        """Two items on one term or one sentence would give each other away."""
        seen = set[Hashable]()
        for item in items:
            if seen.isdisjoint(facts := {self._place(item), self._term(item)} - {None}):
                seen.update(facts)
                yield item

    def _term(self, item: Item) -> tuple[str, ...] | None:
        """The key term that the answer is, or defines."""
        answer = self._inventory.answer(item)
        term = answer and (self._inventory.defined_by(answer) or answer)
        return term.key if term and term.key in self._inventory.terms else None

    def _taught(self, item: Item) -> Item:
        """The item where it belongs in the text: for a glossary's entry, where its term is brought in."""
        if item.passage.kind != "definition" or not (term := self._term(item)):
            return item
        first = max(self._inventory.mentions[term], key=lambda mention: mention.is_marked)
        return Item(first.passage, item.question, first.text, first.span[0])

    def _place(self, item: Item) -> tuple[int, int]:
        return self._numbers[item.passage], item.support[0]

    def _offer(self, item: Item) -> Offer:
        """The value is squared, since a poor item costs a quiz more than two on one section do."""
        at, answer = self._taught(item), self._inventory.answer(item)
        words = " ".join(answer.key if answer else key_of(item.answer))
        return Offer(item.scores["value"] ** 2, "", f"{at.source} {at.section}", at.passage, words)


def _best_first(items: Iterable[Item]) -> list[Item]:
    return sorted(items, key=lambda item: -item.scores["value"])
