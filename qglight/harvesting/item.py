"""The record that passes through every stage, and the row that a harvest makes of it."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Literal, Self

from qglight.documents import Passage, sentence_spans
from qglight.errors import require
from qglight.models.judging import heading_of

BLANK = "_____"
MAX_CHOICES = 8
TRUE_FALSE = ("True", "False")

Kind = Literal["question", "true-false", "blank"]


@dataclass(frozen=True)
class Pair:
    """A question and its answer. `context[answer_start:]` begins with `answer`.

    Attributes:
        source: The file, with "#" and the record's id or number if it is JSON lines.
        line: The line on which the context starts, in the formats that have lines. `page` is alike.
        score: From 0 to 1: how much the pair is worth, relative to others. It is no probability.
        quality: From 0 to 1: how sound the judge finds the question, or None if it was not judged.
        section: The headings above the context, joined by " > ".
    """

    source: str
    line: int | None
    context: str
    answer: str
    answer_start: int | None
    question: str
    score: float
    quality: float | None
    page: int | None
    title: str
    section: str


@dataclass(frozen=True)
class Item:
    """A question on a passage. It has all the fields of a `Pair`, and takes those of the place from `passage`.

    Attributes:
        answer_start: An author need not give it. It stays None if the passage has only the `evidence`.
        kind: A "blank" is a sentence of the text with `BLANK` for its answer. A "true-false" has a
            statement as its `question`, `TRUE_FALSE` as its `choices`, and the text's sentence as its `evidence`.
        choices: The answer among wrong options, or nothing if the answer is to be written.
        explanation: Why the answer is right, for the quiz's key.
        evidence: The passage's words that give the answer. An answer in other words needs them.
        language: The code of the question's language. Stages that know only English pass over the rest.
        fault: What the judge finds likeliest if it is not sound: "vague", "wrong" or "clumsy".
        scores: What an author or a stage knows of it, by name. "worth", from 0 to 1, counts towards `score`.
        dropped: Why it is not kept.
    """

    passage: Passage = field(repr=False)
    question: str
    answer: str
    answer_start: int | None = None
    _: KW_ONLY
    kind: Kind = "question"
    choices: tuple[str, ...] = ()
    explanation: str = ""
    evidence: str = ""
    language: str = "en"
    score: float = 0.0
    quality: float | None = None
    fault: str | None = None
    scores: Mapping[str, float] = field(default_factory=dict, hash=False)
    dropped: str | None = None

    context: str = field(init=False)
    source: str = field(init=False)
    line: int | None = field(init=False)
    page: int | None = field(init=False)
    title: str = field(init=False)
    section: str = field(init=False)

    def __post_init__(self) -> None:
        passage = self.passage
        vars(self).update({name: getattr(passage, name) for name in ("source", "line", "page", "title")})
        vars(self).update(
            context=passage.text, section=" > ".join(passage.headings), choices=(*self.choices,)
        )

    @property
    def pair(self) -> Pair:
        return Pair(*(getattr(self, column.name) for column in fields(Pair)))

    @property
    def heading(self) -> str:
        return heading_of(self.title, self.section)

    @property
    def span(self) -> tuple[int, int]:
        """Where the passage has the answer or, failing that, the evidence."""
        start = self.context.find(self.evidence) if self.answer_start is None else self.answer_start
        return start, start + len(self.evidence if self.answer_start is None else self.answer)

    @property
    def support(self) -> tuple[int, int]:
        """Where it has the evidence, if the answer is in that, or else the answer's sentence."""
        (start, end), length = self.span, len(self.evidence)
        if length and (found := self.context.find(self.evidence, max(end - length, 0), start + length)) >= 0:
            return found, found + length
        return next(
            (span for span in sentence_spans(self.context) if start < span[1]), (0, len(self.context))
        )

    @property
    def sentence(self) -> str:
        """The passage's words that give the answer."""
        return self.context[slice(*self.support)]

    def scored(self, **scores: float) -> Self:
        return replace(self, scores={**self.scores, **scores})

    def drop(self, reason: str | None) -> Self:
        """Dropped if there is a reason. The first reason stands."""
        return replace(self, dropped=reason) if reason and not self.dropped else self


def check_question(question: str, answer: str, choices: tuple[str, ...]) -> None:
    """Refuse a question that no quiz can hold, as one that was edited may be."""
    require(question.strip() and answer.strip(), "a question and its answer cannot be empty")
    options = [" ".join(choice.split()) for choice in choices]  # case counts: CO is not Co
    require(all(options), "a question's options cannot be empty")
    twice = next((option for at, option in enumerate(options) if option in options[:at]), None)
    require(not twice, f"a question's options must differ, and “{twice}” is there twice")
    require(
        not choices or (answer in choices and 2 <= len(choices) <= MAX_CHOICES),
        f"a question has from 2 to {MAX_CHOICES} options with the answer among them, or none. "
        f"This one has {len(choices)}.",
    )
