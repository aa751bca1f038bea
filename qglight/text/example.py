"""The example: a row made ready for any core."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass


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


def overlapping(starts: list[int], ends: list[int], start: int, end: int) -> range:
    """The tokens that share a character with the span from `start` to `end`."""
    return range(bisect_right(ends, start), bisect_left(starts, end))
