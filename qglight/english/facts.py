"""Telling when two pairs ask for the same fact."""

from itertools import takewhile
from typing import NamedTuple, Self

from spacy.lang.en.lex_attrs import like_num

from qglight.english.words import stem, stems
from qglight.text.words import plain_words, word_spans

_SAME_WORDS, _SAME_ANSWER, _NEARLY_ALIKE = 0.75, 0.5, 2
# Far fewer than spaCy's stop words, which have "before", "not" and "least".
_IDLE = frozenset("a an the of s what which do does did can could will would".split())
_BEFORE_A_NOUN = frozenset("a an the each of for in on at to from with by during per is are was were".split())
_BEFORE_A_CLAUSE = frozenset("do does did can may must should will".split())
_OPPOSITES = [  # those that are stop words
    set(words.split("/"))
    for words in "before/after/during over/under above/below with/without first/last most/least more/less "
    "front/back/side top/bottom up/down full/empty".split()
]


class Fact(NamedTuple):
    """The stems of a pair's content words: all of them, the answer's, and those of its names and numbers.

    `cases` are those that say whom or what the question is about, and `wording` is the question's plain words.
    """

    words: frozenset[str]
    answer: frozenset[str]
    names: frozenset[str]
    cases: frozenset[str]
    wording: tuple[str, ...]

    @classmethod
    def of(cls, question: str, answer: str) -> Self:
        words = [question[start:end] for start, end in word_spans(question)[1:]]
        names = [word for word in words if not word.islower() and word[0].isalnum()]
        figures = [word for word in plain_words(answer) if not word.isalpha()]
        answered, wording = stems(answer) or frozenset(plain_words(answer)), tuple(plain_words(question))
        named = frozenset(map(stem, names + figures))
        return cls(stems(question) | answered, answered, named, _cases(wording), wording)

    @property
    def anchor(self) -> str:
        """One of the answer's words. Any pair on the same fact is likely to have it, unless it has the same `gist`."""
        return max(sorted(self.answer), key=len, default="")

    @property
    def gist(self) -> str:
        """What is left of the question without its grammar and its order."""
        return " ".join(sorted(self._telling))

    @property
    def _telling(self) -> list[str]:
        return [stem(word) for word in self.wording if word not in _IDLE]

    def repeats(self, other: Self) -> bool:
        """Pairs that swap question and answer repeat each other, and pairs on two different mills do not."""
        if self._rewords(other):
            return True
        if self.names - other.words - other.names and other.names - self.words - self.names:
            return False
        shared = len(self.words & other.words)
        if self.answer == other.answer:
            asked = min(len(self.words), len(other.words)) - len(self.answer)
            return shared - len(self.answer) >= _SAME_ANSWER * max(asked, 1) and not self._contrasts(other)
        both = self.answer | other.answer <= self.words & other.words
        return both and shared >= _SAME_WORDS * min(len(self.words), len(other.words))

    def _rewords(self, other: Self) -> bool:
        """One question, whatever its answers. Order counts ("What eats bees?"), unless an "of" accounts for it."""
        turned = self.wording.count("of") != other.wording.count("of")
        return self.gist == other.gist and (turned or self._telling == other._telling)

    def _contrasts(self, other: Self) -> bool:
        """Two cases that happen to have one answer, as a dose for adults and a dose for children may.

        Long questions that differ much are likelier two wordings, unless the answer is only a figure.
        """
        mine, theirs = set(self.wording), set(other.wording)
        if any(words & (mine - theirs) and words & (theirs - mine) for words in _OPPOSITES):
            return True
        alike = max(len(self.words - other.words), len(other.words - self.words)) <= _NEARLY_ALIKE
        apart = self.cases - other.words and other.cases - self.words
        return bool(apart) and (alike or any(map(like_num, self.answer)))


def _cases(words: tuple[str, ...]) -> frozenset[str]:
    """The content words after an article, a preposition or an auxiliary. Verbs are left out: they have synonyms."""
    found = list[str]()
    for at, word in enumerate(words):
        if word in _BEFORE_A_NOUN | _BEFORE_A_CLAUSE:
            row = list(takewhile(stems, words[at + 1 :]))
            subject = not _BEFORE_A_CLAUSE.isdisjoint(words[max(at - 1, 0) : at + 1])
            found += row[:-1] if subject and len(row) > 1 else row
    return frozenset(stem(word) for word in found if not word.endswith("ed"))
