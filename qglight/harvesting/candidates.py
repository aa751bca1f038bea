"""What flows through a harvest's stages."""

from dataclasses import dataclass, field, replace
from typing import Self

from qglight.documents import Passage
from qglight.harvesting.phrases import Phrase
from qglight.harvesting.signs import Signs
from qglight.models.judge import Asked


@dataclass(frozen=True)
class Candidate:
    """An answer in a passage and, once written, a question for it.

    Attributes:
        span: The answer's start and end in the passage. `sentence` is alike.
        statement: The sentence with its subject named, and the answer as its gap.
        words: The answer's words.
        topic: What its nearest telling heading says that it is about.
        scores: "worth" from the selector, "evidence" from its `signs`, and "quality" from that and the judge.
        dropped: Why it is not kept.
    """

    passage: Passage
    span: tuple[int, int]
    sentence: tuple[int, int]
    statement: Phrase
    words: Phrase
    topic: str = ""
    question: str = ""
    signs: Signs = field(default_factory=Signs)
    scores: dict[str, float] = field(default_factory=dict)
    dropped: str | None = None

    @property
    def answer(self) -> str:
        return self.passage.text[slice(*self.span)]

    @property
    def asked(self) -> Asked:
        topic = " ".join([self.passage.title, *self.passage.headings])
        return Asked(self.question, self.passage.text, self.span, self.sentence, topic)

    def scored(self, **scores: float) -> Self:
        return replace(self, scores=self.scores | scores)

    def drop(self, reason: str | None) -> Self:
        """The first reason stands."""
        return replace(self, dropped=self.dropped or reason)
