"""Telling when two pairs ask for the same fact."""

from typing import NamedTuple, Self

from qglight.english.words import stem, stems
from qglight.text.words import plain_words, word_spans

_SAME_WORDS, _SAME_ANSWER = 0.75, 0.5


class Fact(NamedTuple):
    """The stems of a pair's content words: all of them, the answer's, and those of its names and numbers."""

    words: frozenset[str]
    answer: frozenset[str]
    names: frozenset[str]

    @classmethod
    def of(cls, question: str, answer: str) -> Self:
        words = [question[start:end] for start, end in word_spans(question)[1:]]
        names = [word for word in words if not word.islower() and word[0].isalnum()]
        figures = [word for word in plain_words(answer) if not word.isalpha()]
        answered = stems(answer) or frozenset(plain_words(answer))
        return cls(stems(question) | answered, answered, frozenset(map(stem, names + figures)))

    @property
    def anchor(self) -> str:
        """One of the answer's words. Any pair on the same fact is likely to have it."""
        return max(sorted(self.answer), key=len, default="")

    def repeats(self, other: Self) -> bool:
        """Pairs that swap question and answer repeat each other, and pairs on two different mills do not."""
        if self.names - other.words - other.names and other.names - self.words - self.names:
            return False
        shared = len(self.words & other.words)
        if self.answer == other.answer:
            asked = min(len(self.words), len(other.words)) - len(self.answer)
            return shared - len(self.answer) >= _SAME_ANSWER * max(asked, 1)
        both = self.answer | other.answer <= self.words & other.words
        return both and shared >= _SAME_WORDS * min(len(self.words), len(other.words))
