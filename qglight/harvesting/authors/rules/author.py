"""The selector, the writer and the rules, as one author."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from qglight.documents import Passage
from qglight.harvesting.authors.base import Author
from qglight.harvesting.authors.rules.answers import choose_answers, given_answer
from qglight.harvesting.authors.rules.questions import write_questions
from qglight.harvesting.authors.rules.rows import row_items
from qglight.harvesting.item import Item
from qglight.harvesting.journal import stamps
from qglight.harvesting.wanted import Wanted
from qglight.models.judging import require_english
from qglight.models.selector import Selector
from qglight.models.writer import Writer


class RuleAuthor(Author):
    """`folder` holds the writer's weights."""

    def __init__(self, selector: Selector, writer: Writer, folder: Path) -> None:
        require_english(writer.source, "harvest")
        self.selector, self.writer, self._weights = selector, writer, stamps(folder.iterdir())

    def write(
        self, passages: Iterator[Passage], wanted: Wanted, counts: Counter[str]
    ) -> Iterator[dict[Passage, list[Item]]]:
        while batch := {passage: list(row_items(passage)) for passage in islice(passages, wanted.batch)}:
            for item in chain(*write_questions(self.writer, choose_answers(self.selector, list(batch)))):
                batch[item.passage].append(item)
            yield batch

    def ask(self, passage: Passage, span: tuple[int, int], wanted: Wanted) -> list[Item]:
        cells = [item for item in row_items(passage) if item.span[0] <= span[0] < span[1] <= item.span[1]]
        return cells or write_questions(self.writer, [given_answer(self.selector, passage, span)])[0]

    def settings(self) -> object:
        return self._weights
