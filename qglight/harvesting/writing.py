"""Having the author write what the journal lacks, and storing what the stages make of it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from qglight.documents import Passage
from qglight.errors import require
from qglight.harvesting.authors.base import Author
from qglight.harvesting.item import Item
from qglight.harvesting.journal import Journal
from qglight.harvesting.quizzes.leads import Lead
from qglight.harvesting.summary import Summary


@dataclass
class Writing:
    """`check` is the stages. `pause` is called before each passage, and `advance` is told how many are done."""

    author: Author
    check: Callable[[Iterable[Item]], list[Item]]
    journal: Journal
    summary: Summary
    pause: Callable[[], object]
    advance: Callable[[int], object] = int
    begun: int = 0
    kept: int = 0

    def write(self, passages: Iterable[Passage]) -> None:
        for written in self.author.write(
            self._unfinished(passages), self.summary.wanted, self.summary.counts
        ):
            finished = {passage: list[Item]() for passage in written}
            for item in self.check(chain(*written.values())):
                require(item.passage in finished, "an author must yield each item under its own passage")
                finished[item.passage].append(item)
                self.kept += not item.dropped
            self.journal.store(finished)
            self.advance(len(finished))

    def leads(self, passages: Sequence[Passage]) -> list[Lead]:
        """All that a quiz could have written: the author's answers if it names them, or else its runs."""
        answers, promises, size = list[Item](), dict[Passage, float](), self.summary.wanted.batch
        for batch in (passages[at : at + size] for at in range(0, len(passages), size)):
            self.pause()
            if (found := self.author.answers(batch)) is None:
                promises.update(zip(batch, self.author.promise(batch), strict=True))
            answers += found or ()
        if not promises:
            return [Lead([answer.passage], answer.scores.get("worth", 1), answer) for answer in answers]
        return [Lead(run, min(sum(map(promises.__getitem__, run)), 1)) for run in self.author.runs(passages)]

    def follow(self, leads: Sequence[Lead]) -> list[Item]:
        """The finished items on them. The leads must be in the text's order, for an author to find its runs again."""
        answers = [lead.answer for lead in leads if lead.answer]
        if passages := [passage for lead in leads if not lead.answer for passage in lead.run]:
            self.write(passages)
        new, size = (
            [one for one in answers if not self.journal.has(one.passage, one.span)],
            self.summary.wanted.batch,
        )
        self.summary.resumed += len(answers) - len(new)
        for batch in (new[at : at + size] for at in range(0, len(new), size)):
            self.pause()
            items = self.check(self.author.questions(batch))
            for answer in batch:
                own = [item for item in items if (item.passage, item.span) == (answer.passage, answer.span)]
                self.journal.store({answer.passage: own}, answer.span)
        stored = [*map(self.journal.get, passages), *(self.journal.get(a.passage, a.span) for a in answers)]
        return list(chain(*stored))

    def _unfinished(self, passages: Iterable[Passage]) -> Iterator[Passage]:
        for passage in passages:
            self.pause()
            self.begun += 1
            if self.journal.has(passage):
                self.summary.resumed += 1
            else:
                yield passage
