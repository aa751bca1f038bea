"""Making a quiz, item by item: write a little, take the best that there is, give it options, and go on."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import IntFlag
from typing import NamedTuple

from qglight.documents import Passage
from qglight.english.textbooks import asks_a_name
from qglight.harvesting.item import Item
from qglight.harvesting.quizzes.coverage import Coverage, Queue, Rank
from qglight.harvesting.quizzes.giveaways import Clues, Shown, clues_of, hints_at_itself
from qglight.harvesting.quizzes.leads import Lead, Leads
from qglight.harvesting.quizzes.mix import TRUTHS, Mix
from qglight.harvesting.quizzes.outline import Outline, Standing
from qglight.harvesting.quizzes.stock import Stock
from qglight.harvesting.wanted import Wanted

_HINTED = 0.5
_LATER_ROLE = 0.9  # so that the lot decides between the roles that an item could have
_TRIES, _MOST_TRIES = 2, 5  # for each item: in search of better options, and of any


class Lack(IntFlag):
    """What is amiss with an item, the least grave first. It is taken only if no better is to be had."""

    KIND = 1  # the quiz has enough of its kind
    OPTIONS = 2
    FOCUS = 4


class Candidate(NamedTuple):
    """`role` is as in `Mix`. `place` is the item or, for a glossary's entry, where the text teaches its term."""

    item: Item
    role: str
    value: float
    standing: Standing
    clues: Clues
    place: Item
    lacks_options: bool = False


class Composer:
    """Makes one quiz. `write` gives the sound items on some leads.

    An item gets the score "value", which is what it is worth to a quiz before its options are known.
    """

    def __init__(
        self,
        stock: Stock,
        outline: Outline,
        leads: Sequence[Lead],
        write: Callable[[Sequence[Lead]], list[Item]],
        wanted: Wanted,
    ) -> None:
        self._stock, self._outline, self._wanted, self._mix = stock, outline, wanted, Mix(wanted)
        self._covered, self._shown, self._by_passage = Coverage(wanted.count), Shown(), Counter[Passage]()
        hopes = (stock.hope(lead.answer, wanted) if lead.answer else 1 for lead in leads)
        leads = [
            lead._replace(promise=lead.promise * hope**2) for lead, hope in zip(leads, hopes, strict=True)
        ]
        self._leads = Leads(
            leads if self._mix.needs_questions else (), write, outline, self._covered, wanted.count
        )
        self._untried, self._tried = Queue(self._rank), Queue(self._rank)
        self._chosen, self._tries, self._foreign = list[Candidate](), 0, set[str]()

    @property
    def share(self) -> float:
        """How much of the work is done."""
        chosen = len(self._chosen) / (self._wanted.count or len(self._chosen) + len(self._untried) + 1)
        return (self._leads.share + chosen) / 2

    def compose(self, pause: Callable[[], object]) -> Iterator[Item]:
        """Each item as soon as it is final. `pause` is called before options are sought for one."""
        self._offer(self._leads.due(0))
        self._offer(item for item in self._stock.on_terms() if item.source not in self._foreign)
        while len(self._chosen) < (self._wanted.count or math.inf):
            if self._wants_more():
                self._offer(self._leads.follow(1))
            elif not (best := (queue := self._best_queue()).pop()):
                return
            elif queue is self._untried:
                pause()
                self._try(best)
            else:
                yield self._take(best)
                self._offer(self._leads.due(len(self._chosen)))

    def quiz(self) -> list[Item]:
        """What was chosen, in the text's order."""
        return [one.item for one in sorted(self._chosen, key=lambda one: self._stock.order(one.place))]

    def spares(self) -> Iterator[Item]:
        """The next best that were written, which could all join the quiz. Most have no options yet."""
        while best := self._best_queue().pop():
            if best.role not in TRUTHS or best.item.kind == "true-false":
                self._shown.add(best.clues)
                yield best.item

    def notes(self) -> list[str]:
        """Where the quiz is not what was asked for."""
        notes, outline, parts = list[str](), self._outline, self._parts()
        for at, topic in enumerate(outline.focus.names):
            if topic in outline.missing:
                notes.append(f"The text has little or nothing on “{topic}”, in those words or like ones.")
            elif ("focus", at) not in parts:
                notes.append(f"No item is on “{topic}” in particular.")
        if off := sum(one.standing.off_focus for one in self._chosen):
            notes.append(
                f"The focus gave {len(self._chosen) - off} of the items. The rest are on other parts."
            )
        if bare := sum(one.lacks_options for one in self._chosen):
            notes.append(
                f"For {bare} of the items, too few good options were found: the answer is to be written."
            )
        return notes + self._mix.notes()

    def aims_covered(self) -> tuple[int, int]:
        """How many of the text's objectives the quiz is on, and how many there are."""
        aims, parts = len(self._outline.aims.names), self._parts()
        return sum(("aim", aim) in parts for aim in range(aims)), aims

    def _parts(self) -> set[Hashable]:
        return {part for one in self._chosen for part in one.standing.parts}

    def _offer(self, items: Iterable[Item]) -> None:
        for item in items:
            if item.language != "en":
                self._foreign.add(item.source)
            term, place = self._stock.term(item), self._stock.taught(item)
            standing = self._outline.of_item(item)
            if place is not item:
                standing = standing._replace(parts=self._outline.of_item(place).parts)
            if asks_a_name(item.question):  # a few of these are good, and a quiz of them tests only words
                standing = standing._replace(parts={**standing.parts, "naming": 0})
            wanted = standing.worth and (self._wanted.count or not standing.off_focus)
            value, clues = _value(item, standing), clues_of(item, term)
            for at, role in enumerate(self._mix.roles(item) if wanted else ()):
                hoped = value * self._stock.hope(item, self._wanted) * _LATER_ROLE**at
                self._untried.push(Candidate(item.scored(value=value), role, hoped, standing, clues, place))

    def _try(self, one: Candidate) -> None:
        """Its value becomes what its options make of it, and it waits its turn again."""
        self._tries += 1
        if one.role in TRUTHS and one.item.kind != "true-false":
            item = self._stock.statement(one.item, TRUTHS[one.role])
        else:
            item = self._stock.finish(one.item, self._wanted)
        if item:
            value = one.value / self._stock.hope(one.item, self._wanted) * item.scores.get("fairness", 1)
            lacks = bool(self._wanted.choices and not item.choices)
            self._tried.push(one._replace(item=item, value=value, lacks_options=lacks))

    def _take(self, one: Candidate) -> Item:
        self._chosen.append(one)
        self._mix.take(one.role)
        self._covered.take(one.standing)
        self._shown.add(one.clues)
        self._by_passage[one.item.passage] += 1
        return one.item

    def _rank(self, one: Candidate) -> Rank | None:
        if self._shown.clash(one.clues) or self._by_passage[one.item.passage] == self._wanted.per_passage:
            return None
        lack = Lack.KIND * self._mix.is_full(one.role) + Lack.OPTIONS * one.lacks_options
        return lack + Lack.FOCUS * one.standing.off_focus, -one.value * self._covered.room(one.standing)

    def _best_queue(self) -> Queue[Candidate]:
        """The one with the best candidate, unless it is time to settle for one that has been tried."""
        tried, untried = self._tried.top(), self._untried.top()
        if tried is None or untried is None:
            return self._untried if tried is None else self._tried
        if tried[0] == untried[0]:
            settles = self._tries >= _TRIES * (len(self._chosen) + 1)
        else:
            settles = tried[0] < Lack.FOCUS and self._tries >= _MOST_TRIES * (self._wanted.count or math.inf)
        return self._tried if settles or tried <= untried else self._untried

    def _wants_more(self) -> bool:
        """Whether nothing is left to choose from, or more writing may well mend what the best lacks."""
        if not (ranks := [rank for queue in (self._tried, self._untried) if (rank := queue.top())]):
            return self._leads.left()
        lack = Lack(int(min(ranks)[0]))
        if not self._mix.has_room_for_questions:
            lack &= ~Lack.KIND
        may_mend = self._leads.left(on_focus=lack <= Lack.FOCUS)
        return bool(lack) and may_mend and not self._leads.overdue


def _value(item: Item, standing: Standing) -> float:
    """How sound it is, times how much it is worth asking. An author that wrote it for a quiz has seen to that."""
    sound = item.score * math.exp(item.scores.get("writer", 0)) * (_HINTED if hints_at_itself(item) else 1)
    return sound * (0.7 + 0.3 * standing.worth if item.choices or item.explanation else standing.worth)
