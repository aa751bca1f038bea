"""A quiz, and what is asked of one."""

import re
from dataclasses import dataclass
from typing import Literal

from qglight.documents import sentence_spans
from qglight.errors import require

BLANK = "_____"
MAX_CHOICES = 8


@dataclass(frozen=True)
class Item:
    """One question of a quiz. The fields that a `Pair` has too mean the same.

    Attributes:
        kind: A "blank" is a sentence of the text with `BLANK` for its answer.
        quality: None for a blank or a term's meaning, which are the text's own words and are not judged.
        choices: The answer among wrong options, or nothing if the answer is to be written.
    """

    question: str
    answer: str
    choices: tuple[str, ...]
    kind: Literal["question", "blank"]
    context: str
    answer_start: int
    source: str
    line: int | None
    page: int | None
    title: str
    section: str
    score: float
    quality: float | None

    def __post_init__(self) -> None:
        require(self.question.strip() and self.answer.strip(), "a question and its answer cannot be empty")
        options = {" ".join(choice.casefold().split()) for choice in self.choices} - {""}
        require(len(options) == len(self.choices), "a question's options must differ, and none may be empty")
        require(
            not self.choices or (self.answer in self.choices and 2 <= len(self.choices) <= MAX_CHOICES),
            f"a question has from 2 to {MAX_CHOICES} options with the answer among them, or none",
        )

    @property
    def accepted(self) -> list[str]:
        """What counts as right when it is typed: the answer, with its article or without."""
        return list(dict.fromkeys([self.answer, re.sub(r"(?i)^(?:an?|the) +(?=\S)", "", self.answer)]))

    @property
    def sentence(self) -> str:
        """The one in the context that gives the answer."""
        spans = (span for span in sentence_spans(self.context) if self.answer_start < span[1])
        return self.context[slice(*next(spans, (0, None)))]


@dataclass(frozen=True)
class Plan:
    """`count` items, or all; each with `choices` options, or none. `seed` orders the options."""

    count: int | None = None
    choices: int | None = None
    blanks: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        require(self.count is None or self.count >= 1, "count must be at least 1")
        require(
            self.choices is None or 2 <= self.choices <= MAX_CHOICES,
            f"choices counts the answer too, and must be from 2 to {MAX_CHOICES}",
        )
