"""More entries for a quiz: on words that the reviewer chose, or to take another's place."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from qglight.errors import InputError, require
from qglight.harvesting.item import Item
from qglight.harvesting.quizzes.giveaways import Clues, Shown, clues_of
from qglight.serve.api import Card
from qglight.serve.engine import Engine
from qglight.serve.entries import IN_THE_QUIZ, Entry
from qglight.serve.store import Quiz, Store
from qglight.text.answers import locate

_TRIED = 3  # spares, for one that gets its options
_NEAR, _AT_A_TIME = 16, 2  # passages that are written on when the spares have run out


class Spares:
    """Each method gives a stored spare, which an edit then brings into the quiz. They run the models."""

    def __init__(self, engine: Engine, store: Store) -> None:
        self.engine, self.store = engine, store

    def on_words(self, name: str, number: int, words: tuple[int, int] | str) -> Entry:
        """Words of the `number`th passage, which were selected or typed."""
        quiz = self.store.read(name)
        passages = quiz.passages
        require(0 <= number < len(passages), "there is no such passage")
        span = _typed(passages[number].text, words) if isinstance(words, str) else words
        require(0 <= span[0] < span[1] <= len(passages[number].text), "those words are not in the passage")
        item = self.engine.harvester.ask(passages, number, span, quiz.plan.wanted)
        with self.store.changing(name) as quiz:
            return quiz.add(item, "spare")

    def instead_of(self, name: str, number: int) -> Entry:
        """The best of those that are like the entry of that id. A spare gets its options only now."""
        quiz = self.store.read(name)
        require(
            quiz.state != "working",
            "a question can be replaced once the quiz is made. Reject it for now, or stop the quiz here.",
        )
        tried = []
        for spare in islice(self._candidates(quiz, quiz.entry(number)), _TRIED):
            if spare.item.choices or not quiz.plan.choices:
                return spare
            item = replace(spare.item.item(), passage=quiz.passages[spare.passage])
            item = self.engine.harvester.finish(quiz.passages, item, quiz.plan.wanted)
            with self.store.changing(name) as stored:
                if (entry := stored.entry(spare.id)).status != "spare":  # another tab took it
                    continue
                if item.choices:
                    entry.item = Card.of(item)
                    return entry
                stored.move(entry, after=stored.entries[-1])
                tried.append(entry)
        require(tried, "the text has no other question nearby. Select words in it to ask about them.")
        return tried[0]

    def _candidates(self, quiz: Quiz, old: Entry) -> Iterator[Entry]:
        """A statement gives way to a statement and a question to a question, while the text has any."""
        spares = [entry for entry in quiz.entries if entry.status == "spare"]
        alike = [entry for entry in spares if entry.is_statement == old.is_statement]
        return chain(alike, self._written(quiz, old), (entry for entry in spares if entry not in alike))

    def _written(self, quiz: Quiz, old: Entry) -> Iterator[Entry]:
        """New spares, from the passages nearest to the old one's."""
        others = tuple(kind for kind in quiz.plan.kinds if kind != "true-false")
        kinds = ("true-false",) if old.is_statement else others
        wanted = replace(quiz.plan.wanted, count=None, choices=None, kinds=kinds, focus="")
        near = sorted(range(len(quiz.passages)), key=lambda number: abs(number - old.passage))[:_NEAR]
        for at in range(0, len(near), _AT_A_TIME):
            passages = [quiz.passages[number] for number in near[at : at + _AT_A_TIME]]
            with self.engine.harvesting(passages, wanted) as found:
                items = sorted(found.items, key=_worth, reverse=True)
            with self.store.changing(quiz.id) as stored:
                added = [stored.add(item, "spare") for item in _fitting(items, stored, old)]
            yield from added


def _fitting(items: list[Item], quiz: Quiz, old: Entry) -> list[Item]:
    """Those on a sentence that no entry is on, which neither answer an item that stays nor are answered by one."""
    asked, shown = {entry.item.item().sentence for entry in quiz.entries}, Shown()
    for entry in quiz.entries:
        if entry.status in IN_THE_QUIZ and entry.id != old.id:
            shown.add(_clues(entry.item.item()))
    return [item for item in items if item.sentence not in asked and not shown.clash(_clues(item))]


def _clues(item: Item) -> Clues:
    """No item gives away a statement by having the word "True"."""
    clues = clues_of(item, None)
    return clues._replace(answer=frozenset()) if item.kind == "true-false" else clues


def _worth(item: Item) -> float:
    return item.scores.get("value", item.score)


def _typed(text: str, words: str) -> tuple[int, int]:
    """Where the whole words stand. A keyboard has one dash for all."""
    dashes = str.maketrans("‐‑‒–—−", "------")
    if not (found := locate(text.translate(dashes), words.translate(dashes))):
        raise InputError(
            f"the passage does not have the whole {'words' if ' ' in words else 'word'} “{words}”"
        )
    return found.start, found.end
