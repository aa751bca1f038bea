"""The stage that asks each fact once."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

from qglight.english.facts import Fact
from qglight.harvesting.item import Item
from qglight.text.words import plain_words

_RIVALS = 50  # an item is compared with so many of the latest for each of its words, which keeps time linear


def deduplicate(items: Iterable[Item], per_passage: int | None = None) -> Iterator[Item]:
    """Takes items by passage, each passage's best first, and gives them in the text's order."""
    asked = Asked()
    for _, group in groupby(items, attrgetter("passage")):
        done, kept = [], 0
        for item in group:
            item = item.drop("the passage has better pairs" if kept == per_passage else None)
            done.append(asked.unless_repeated(item))
            kept += not done[-1].dropped
        yield from sorted(done, key=attrgetter("span"))


class Asked:
    """The facts that have been asked."""

    def __init__(self) -> None:
        self._wordings = set[str]()
        self._by_key = defaultdict[str, deque[tuple[str, str]]](lambda: deque(maxlen=_RIVALS))
        self._fact = lru_cache(maxsize=4096)(Fact.of)

    def unless_repeated(self, item: Item) -> Item:
        return item if item.dropped or self._add(item) else item.drop("the same fact was already asked")

    def _add(self, item: Item) -> bool:
        """Whether it is new. In a language other than English, only the same words make a repeat."""
        if (wording := " ".join(plain_words(item.question))) in self._wordings:
            return False
        if item.language == "en":
            fact = self._fact(item.question, item.answer)
            rivals = (rival for key in (fact.gist, *fact.words) for rival in self._by_key.get(key, ()))
            if any(fact.repeats(self._fact(*rival)) for rival in rivals):
                return False
            for key in {fact.anchor, fact.gist}:
                self._by_key[key].append((item.question, item.answer))
        self._wordings.add(wording)
        return True
