"""Telling when one item of a quiz would answer another."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from qglight.english.words import stems
from qglight.harvesting.item import BLANK, Item
from qglight.text.words import plain_words

_MOST = 0.7  # of an answer's words


class Clues(NamedTuple):
    """The stems of an item's question and of its answer.

    Attributes:
        facts: What no two items may share, such as their sentence or their term.
        is_named: The answer is a key term or a name, which a student would know again anywhere.
    """

    asked: frozenset[str]
    answer: frozenset[str]
    facts: frozenset[Hashable]
    is_named: bool

    def are_told_by(self, other: "Clues") -> bool:
        """Whether the other shows this answer, and it is named or stands beside the words that ask for it."""
        shown = other.asked | other.answer
        if len(self.answer & shown) < _MOST * len(self.answer):
            return False
        alike = len(self.asked & shown) >= max(len(self.asked) / 2, 1)
        return self.is_named or (alike and self.answer != other.answer)


def clues_of(item: Item, term: tuple[str, ...] | None) -> Clues:
    """`term` is the key term that the answer is, or defines."""
    facts = frozenset({(item.passage, item.support[0]), term} - {None})
    answer, words = stems(item.answer), item.answer.split()
    capitals = [word for word in words if word.isalpha() and not word.islower() and stems(word)]
    is_name = len(answer) <= 3 and any(not item.sentence.startswith(word) for word in capitals)
    is_term = term is not None and answer <= set(term)
    return Clues(stems(item.question.replace(BLANK, "")), answer, facts, is_name or is_term)


def hints_at_itself(item: Item) -> bool:
    """Whether its question has the word that tells a short answer from its kind, as "check" in "check reflex"."""
    words = [found for word in plain_words(item.answer) if (found := stems(word))]
    return 1 < len(words) <= 4 and words[0] <= stems(item.question)


class Shown:
    """The items of a quiz. They are found by their words, so that a check does not read them all."""

    def __init__(self) -> None:
        self._facts = set[Hashable]()
        self._by_word, self._by_answer = (defaultdict[str, list[Clues]](list) for _ in range(2))

    def add(self, clues: Clues) -> None:
        self._facts |= clues.facts
        for word in clues.asked | clues.answer:
            self._by_word[word].append(clues)
        for word in clues.answer:
            self._by_answer[word].append(clues)

    def clash(self, clues: Clues) -> bool:
        """Whether it would answer one of them, or one of them would answer it."""
        telling = (other for word in clues.answer for other in self._by_word.get(word, ()))
        told = (other for word in clues.asked | clues.answer for other in self._by_answer.get(word, ()))
        return (
            not self._facts.isdisjoint(clues.facts)
            or any(map(clues.are_told_by, telling))
            or any(other.are_told_by(clues) for other in told)
        )
