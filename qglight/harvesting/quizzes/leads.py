"""What a quiz's author writes on next: the most promising answers or passages, from all over the text."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from qglight.documents import Passage
from qglight.harvesting.item import Item
from qglight.harvesting.quizzes.coverage import Coverage, Queue, Rank
from qglight.harvesting.quizzes.outline import Outline, Standing

_ANSWERS_AN_ITEM = 4  # about half of them give a sound question
_FIRST_RUNS = 4  # an LLM takes several at once
_PATIENCE = 3
_GLOSSARY = 0.2  # its entries are asked as they stand


class Lead(NamedTuple):
    """A run of passages for the author or, if it names its answers, one `answer`. `promise` is from 0 to 1."""

    run: Sequence[Passage]
    promise: float
    answer: Item | None = None


class Leads:
    """`write` gives the sound items on some leads. `covered` is what the quiz of `count` items has so far."""

    def __init__(
        self,
        leads: Sequence[Lead],
        write: Callable[[Sequence[Lead]], list[Item]],
        outline: Outline,
        covered: Coverage,
        count: int | None,
    ) -> None:
        self._write, self._covered, self._tried = write, covered, Coverage(count)
        self._pace = _ANSWERS_AN_ITEM if any(lead.answer for lead in leads) else 1
        self._count, self._written_for = count, 0
        self._planned, self._followed = min(self._pace * count, len(leads)) if count else len(leads), 0
        self._leads, self._queue = leads, Queue(self._rank)
        for number, lead in enumerate(leads):
            standings = [outline.of_item(lead.answer)] if lead.answer else map(outline.of_passage, lead.run)
            self._queue.push((number, max(standings, key=lambda one: (not one.off_focus, one.worth))))
        self._has_focus = self.left(on_focus=True)

    def _rank(self, entry: tuple[int, Standing]) -> Rank | None:
        lead, standing = self._leads[entry[0]], entry[1]
        room = self._tried.room(standing) * self._covered.room(standing) ** 0.5
        room *= _GLOSSARY if lead.run[0].kind == "definition" else 1
        if not standing.worth or (standing.off_focus and not self._count):
            return None
        return standing.off_focus, -standing.worth * lead.promise**0.5 * room

    @property
    def share(self) -> float:
        """How much of the planned writing is done."""
        return min(self._followed / self._planned, 1) if self._planned else 1

    @property
    def overdue(self) -> bool:
        """Whether several times as much was written as was planned."""
        return self._followed >= _PATIENCE * self._planned

    def left(self, on_focus: bool = False) -> bool:
        top = self._queue.top()
        return top is not None and not (on_focus and top[0])

    def due(self, chosen: int) -> list[Item]:
        """What is to be written once so many items are chosen: little at first, and then as much again."""
        if not self._count:
            return self.follow(len(self._leads)) if self.left(on_focus=True) else []
        if 2 * chosen < self._written_for or chosen >= self._count:
            return []
        if self._written_for and self._has_focus and not self.left(on_focus=True):
            return []
        first = _FIRST_RUNS if self._pace == 1 else 1
        more = min(max(self._written_for, 3) if self._written_for else first, self._count - self._written_for)
        self._written_for += more
        return self.follow(more) if more else []

    def follow(self, items: int) -> list[Item]:
        """Write enough for so many items. Past the plan it adds a quarter at least, which keeps the rounds few."""
        taken, on_focus = list[int](), self.left(on_focus=True)
        size = max(items * self._pace, self._followed // 4 * (self._followed >= self._planned))
        while len(taken) < size and self.left(on_focus) and (entry := self._queue.pop()):
            taken.append(entry[0])
            self._tried.take(entry[1], 1 / self._pace)
        self._followed += len(taken)
        return self._write([self._leads[number] for number in sorted(taken)])
