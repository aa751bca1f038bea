"""An answer that has no question yet."""

from typing import NamedTuple

from qglight.documents import Passage
from qglight.english.phrases import Phrase


class Candidate(NamedTuple):
    """An answer at `span` of a passage, within `sentence`, and its `worth` to the selector.

    Attributes:
        statement: The sentence with its subject named, and the answer as its gap.
        words: The answer's words.
        topic: What its nearest telling heading says that it is about.
    """

    passage: Passage
    span: tuple[int, int]
    sentence: tuple[int, int]
    statement: Phrase
    words: Phrase
    worth: float
    topic: str = ""

    @property
    def answer(self) -> str:
        return self.passage.text[slice(*self.span)]
