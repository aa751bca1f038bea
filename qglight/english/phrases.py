"""Tagged words, and the little grammar that a quiz's terms and options need."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from qglight.text.words import key

FINITE = ("MD", "VBD", "VBP", "VBZ")
NOUNS = ("NN", "NNS", "NNP")

_RELATIVES = ("that", "which", "who", "whose", "whom", "where")


class Token(NamedTuple):
    """A word with its part of speech, and whether a space comes before it."""

    text: str
    tag: str
    spaced: bool = True

    @property
    def word(self) -> str:
        return key(self.text)


Phrase = list[Token]


def text_of(phrase: Sequence[Token]) -> str:
    return "".join(" " * token.spaced + token.text for token in phrase).strip()


def find(phrase: Sequence[Token], wanted: Callable[[Token], object], start: int = 0) -> int:
    """The place of the first wanted token, or the phrase's length."""
    return next((at for at in range(start, len(phrase)) if wanted(phrase[at])), len(phrase))


def main_verb(clause: Phrase) -> int:
    """The place of the first finite verb that no relative clause claims, or the clause's length."""
    claims = 0
    for at, token in enumerate(clause):
        if at and token.word in _RELATIVES:
            claims += 1
        elif token.tag in FINITE:
            if not claims:
                return at
            claims -= 1
    return len(clause)
