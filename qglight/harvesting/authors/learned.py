"""The default author: a selector chooses the answers, and a writer asks about each."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from qglight.documents import Passage
from qglight.english.checks import drops_a_denial, drops_a_scale, fault_of, invented
from qglight.english.spans import end_of_limit, is_whole
from qglight.errors import require
from qglight.harvesting.authors.base import Author
from qglight.harvesting.item import Item
from qglight.harvesting.wanted import Wanted
from qglight.io.files import stamps
from qglight.models.folder import AUTHOR, describe_model
from qglight.models.judging import require_english
from qglight.models.selector import Selection, Selector
from qglight.models.writer import Writer
from qglight.text.annotate import Annotator
from qglight.text.example import Question, overlapping
from qglight.text.rows import Row
from qglight.text.words import word_spans

_MIN_WORTH, _QUESTIONS_AN_ANSWER, _BATCH = 0.15, 4, 64
_WORTH, _SURE = 3, 6  # powers of the mean likelihood of a question's tokens
_USUALLY_SURE = 0.375  # with which a question needs a quality of 0.8


class LearnedAuthor(Author):
    """`folder` holds the writer's weights."""

    def __init__(self, selector: Selector, writer: Writer, folder: Path) -> None:
        require_english(writer.source, "harvest")
        self.selector, self.writer, self._weights = selector, writer, stamps(folder.iterdir())
        self._is_shipped = folder == describe_model(AUTHOR)[0]

    def write(
        self, passages: Iterator[Passage], wanted: Wanted, counts: Counter[str]
    ) -> Iterator[dict[Passage, list[Item]]]:
        while batch := {passage: list[Item]() for passage in islice(passages, wanted.batch)}:
            for item in self.questions(self.answers(list(batch))):
                batch[item.passage].append(item)
            yield batch

    def promise(self, passages: Sequence[Passage]) -> list[float]:
        return [max((a.scores["worth"] for a in found), default=0) for found in self._answers(passages)]

    def ask(self, passage: Passage, span: tuple[int, int], wanted: Wanted) -> list[Item]:
        """About the whole words that `span` touches."""
        spans = word_spans(passage.text)
        words = overlapping([start for start, _ in spans], [end for _, end in spans], *span)
        while words and passage.text[slice(*spans[words[-1]])] in ".,;:":
            words = words[:-1]
        require(words, "choose some words of the passage")
        start, end = spans[words[0]][0], spans[words[-1]][1]
        answer = Item(passage, "", passage.text[start:end], start, scores={"worth": 1})
        require(end <= answer.support[1], "choose words within one sentence")
        require(
            answer.answer != answer.sentence.rstrip(".!?"), "choose some words of the sentence, and not all"
        )
        return list(self.questions([answer]))

    def settings(self) -> object:
        return self._weights

    def answers(self, passages: Sequence[Passage]) -> list[Item]:
        return [answer for found in self._answers(passages) for answer in found]

    def _answers(self, passages: Sequence[Passage]) -> list[list[Item]]:
        """For each passage, items that have no question yet."""
        return [
            [answer for selection in selections for answer in _answers_in(passage, selection)]
            for passage, selections in zip(passages, self.selector.select(passages), strict=True)
        ]

    def questions(self, answers: Sequence[Item]) -> Iterator[Item]:
        """For each answer, the writer's likeliest question that has no plain fault.

        The judge gets no choice: picking its favourite of several finds its blind spots, and keeps worse pairs.
        """
        rows = (Row("", a.context, a.answer, a.span[0], title=a.passage.heading) for a in answers)
        examples = list(Annotator(self.writer.source).examples(rows))
        beams = self.writer.write(examples, _QUESTIONS_AN_ANSWER, _BATCH)
        for answer, beam in zip(answers, beams, strict=True):
            items = [self._with_question(answer, question) for question in beam]
            yield next((item for item in items if not _fault(item)), items[0].drop(_fault(items[0])))

    def _with_question(self, answer: Item, question: Question) -> Item:
        """How unsure the writer was tells what the judge misses. Only the shipped one's scores have a known scale."""
        likelihood = math.exp(question.score)
        return replace(answer, question=question.text).scored(
            worth=answer.scores["worth"] * likelihood**_WORTH,
            sure=likelihood**_SURE if self._is_shipped else _USUALLY_SURE,
            writer=question.score,
        )


def _answers_in(passage: Passage, selection: Selection) -> Iterator[Item]:
    (_, starts, ends), _, spans = selection
    for words, worth in spans:
        start, end = starts[words[0]], end_of_limit(passage.text, ends[words[-1]])
        if worth >= _MIN_WORTH and start >= passage.lead and is_whole(passage.text, start, end):
            yield Item(passage, "", passage.text[start:end], start, scores={"worth": worth})


def _fault(item: Item) -> str | None:
    """What can be told without the judge, which costs far more."""
    if not item.question.endswith("?"):
        return "the question is broken"
    if invented(item.question, f"{item.passage.heading} {item.context}"):
        return "the question has a name or a figure that the passage has not"
    if drops_a_denial(item.question, item.context[item.support[0] : item.span[1]]):
        return "the question takes a denied claim for a fact"
    if drops_a_scale(item.question, item.context[: item.span[0]]):
        return "the question leaves out the scale of its figure"
    return fault_of(item.question, item.answer)
