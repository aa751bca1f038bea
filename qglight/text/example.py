"""The example, a row made ready for any core, and the question that is written for it."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from typing import Self

from qglight.errors import require
from qglight.text.pipelines import tagger


@dataclass(frozen=True, slots=True)
class Example:
    """The source text around an answer, its tokens and tags, and the reference question if there is one.

    Attributes:
        text: The source: the answer's sentence, with neighbours if they were asked for.
        offset: Where `text` starts in the row's context.
        starts: Each token's first character in `text`.
        ends: The character after each token.
        pos: Each token's part of speech; empty strings without a tagger.
        entities: Each token's entity type; empty strings outside entities.
        answer_start: The answer's first character in `text`.
        answer_end: The character after the answer.
        sentence_start: The first character of the answer's sentence in `text`.
        sentence_end: The character after that sentence.
        paragraph_id: The same for examples from the same context.
        title: The row's title or heading, if the model reads it.
    """

    id: str
    text: str
    offset: int
    starts: list[int]
    ends: list[int]
    pos: list[str]
    entities: list[str]
    answer_start: int
    answer_end: int
    sentence_start: int
    sentence_end: int
    paragraph_id: str
    question: str
    question_words: list[str]
    title: str = ""

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in zip(self.starts, self.ends, strict=True)]

    @property
    def answer(self) -> str:
        return self.text[self.answer_start : self.answer_end]

    @property
    def sentence(self) -> str:
        return self.text[self.sentence_start : self.sentence_end]

    @property
    def answer_tokens(self) -> range:
        return overlapping(self.starts, self.ends, self.answer_start, self.answer_end)

    @property
    def sentence_tokens(self) -> range:
        return overlapping(self.starts, self.ends, self.sentence_start, self.sentence_end)

    def with_answer(self, answer: str | range, start: int | None = None) -> Self:
        """The same source and question, with another answer.

        Args:
            answer: A range of `words`, or the text of whole tokens.
            start: The character of `text` at which that text is meant. By default, where it first stands.
        """
        tokens = self._find(answer.strip(), start) if isinstance(answer, str) else answer
        require(0 <= tokens.start < tokens.stop <= len(self.starts), f"{answer!r} is not in {self.text!r}")
        # Only the old answer's sentence is known, so all that stands before or after it counts as one.
        bounds = (0, self.sentence_tokens.start, self.sentence_tokens.stop, len(self.starts))
        return replace(
            self,
            answer_start=self.starts[tokens.start],
            answer_end=self.ends[tokens.stop - 1],
            sentence_start=self.starts[max(bound for bound in bounds if bound <= tokens.start)],
            sentence_end=self.ends[min(bound for bound in bounds if bound >= tokens.stop) - 1],
        )

    def with_question(self, question: "str | Example", pipeline: str = "blank:en") -> Self:
        """The same source and answer, with another example's question, or with text that `pipeline` splits."""
        if isinstance(question, Example):
            return replace(self, question=question.question, question_words=question.question_words)
        return replace(self, question=question, question_words=tagger(pipeline).words(question))

    def _find(self, answer: str, start: int | None) -> range:
        for at in self.starts:
            if start in (None, at) and self.text.startswith(answer, at) and at + len(answer) in self.ends:
                return overlapping(self.starts, self.ends, at, at + len(answer))
        return range(0)


@dataclass(frozen=True)
class Question:
    """A question and its score: its log-probability after the length penalty, so higher is better."""

    text: str
    score: float

    def __str__(self) -> str:
        return self.text


def overlapping(starts: list[int], ends: list[int], start: int, end: int) -> range:
    """The tokens that share a character with the span from `start` to `end`."""
    return range(bisect_right(ends, start), bisect_left(starts, end))
