"""What one set of passages holds for any quiz on it: items on its key terms, and wrong options."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from qglight.documents import Passage
from qglight.harvesting.inventory import Inventory
from qglight.harvesting.item import Item
from qglight.harvesting.options.base import with_choices
from qglight.harvesting.options.maker import OptionMaker
from qglight.harvesting.quizzes.terms import blanks, meanings
from qglight.harvesting.wanted import Wanted

_WITHOUT_OPTIONS = 0.6  # less than is found, so that an item that was tried is taken


class Stock:
    def __init__(self, passages: Sequence[Passage], inventory: Inventory, options: OptionMaker) -> None:
        self._inventory, self._options = inventory, options
        self._numbers = {passage: number for number, passage in reversed(list(enumerate(passages)))}

    def on_terms(self) -> Iterator[Item]:
        yield from meanings(self._inventory)
        yield from blanks(self._inventory)

    def finish(self, item: Item, wanted: Wanted) -> Item:
        """With the options that are wanted, or with none if there are too few good ones."""
        if item.kind == "true-false":
            return item
        if not wanted.choices:
            return replace(item, choices=())
        return with_choices(item, self._options, wanted.choices, wanted.seed)

    def hope(self, item: Item, wanted: Wanted) -> float:
        """The fairness that is expected of options not yet sought."""
        return self._options.hope(item) if wanted.choices else _WITHOUT_OPTIONS

    def statement(self, item: Item, truth: bool) -> Item | None:
        """A true/false item on the same fact."""
        return self._options.true_false(item, truth)

    def term(self, item: Item) -> tuple[str, ...] | None:
        """The key term that the answer is, or defines."""
        answer = self._inventory.answer(item)
        term = answer and (self._inventory.defined_by(answer) or answer)
        return term.key if term and term.key in self._inventory.terms else None

    def taught(self, item: Item) -> Item:
        """The item where it belongs in the text: for a glossary's entry, where its term is brought in."""
        if item.passage.kind != "definition" or not (term := self.term(item)):
            return item
        first = max(self._inventory.mentions[term], key=lambda mention: mention.is_marked)
        return Item(first.passage, item.question, first.text, first.span[0])

    def order(self, item: Item) -> tuple[int, int]:
        return self._numbers[item.passage], item.support[0]
