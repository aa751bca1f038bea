"""Giving a sentence the subject that it leaves to an earlier sentence or to its heading."""

import re
from collections.abc import Iterable, Iterator

from qglight.english.phrases import (
    FINITE,
    GAP,
    NOUNS,
    Phrase,
    Token,
    find,
    has_gap,
    lowered,
    subject_of,
    text_of,
)
from qglight.english.words import stem

_POINTERS = ("this", "these", "that", "those", "such")
_MAX_SUBJECT = 8
_EMPTY_IT = re.compile(
    r"\b[Ii]t(?: is|['’]s| was) (?:(?:\w+ )?(?<!used )(?<!ed )(?:to|that)|the \w+ of .* to)\b"
)


class Subjects:
    """Follows one passage's sentences. Where it cannot tell what one means, it leaves the sentence alone.

    Args:
        headings: The passage's headings and title, nearest first.
    """

    def __init__(self, headings: Iterable[Phrase]) -> None:
        self.headings = [heading for heading in headings if _is_name(heading)]
        self.names = [name for heading in reversed(self.headings) for name in _names(heading)]
        self.subjects: list[Phrase] = []

    def meant(self, sentence: Phrase) -> tuple[range, Phrase]:
        """Read the next sentence. Return its words that stand for something else, and that something."""
        subject = subject_of(sentence)
        full = self._full(subject) if subject and not _EMPTY_IT.search(text_of(sentence)) else []
        if full and subject[0].word in ("it", "they") and _has_own_antecedent(sentence, subject[0]):
            full = []
        self.subjects.append(full or subject)
        self.names += _names(sentence)
        if not full:
            return range(0), []
        start = next(at for at, token in enumerate(sentence) if token is subject[0])
        return range(start, start + len(subject)), full

    def _full(self, subject: Phrase) -> Phrase:
        words = [token.word for token in subject]
        if words in (["he"], ["she"]):
            people = [s for s in self.subjects or self.headings[:1] if s and all(t.tag == "NNP" for t in s)]
            return people[-1] if len({person[-1].text for person in people}) == 1 else []
        if words in (["it"], ["they"]):
            earlier = self.subjects[-1] if self.subjects else next(iter(self.headings), [])
            return earlier if _is_name(earlier) and _is_plural(earlier) == (words == ["they"]) else []
        if len(words) == 2 and words[0] in ("the", *_POINTERS) and subject[1].tag in ("NN", "NNS"):
            alike = [name for name in self.names if stem(name[-1].word) == stem(words[1])]
            if len({" ".join(token.word for token in name) for name in alike}) == 1:
                noun = alike[0][-1] if alike[0][-1].word == words[1] else subject[1]
                return [Token("the", "DT"), *alike[0][:-1], noun]
        return []


def with_subject(sentence: Phrase, answer: range, vague: range, full: Phrase) -> Phrase:
    """The sentence with the `full` subject in the place of the `vague` one, and the `answer` as its gap."""
    words = sentence[answer.start : answer.stop]
    gap = Token("".join(" " * token.spaced + token.text for token in words).strip(), GAP, words[0].spaced)
    places: list[Phrase] = [[token] for token in sentence]
    for span, phrase in ((vague, lowered(full)), (answer, [gap])):
        if phrase and (has_gap(phrase) or not set(vague) & set(answer)):
            places[span.start : span.stop] = [phrase] + [[]] * (len(span) - 1)
    return [token for place in places for token in place]


def _has_own_antecedent(sentence: Phrase, pronoun: Token) -> bool:
    """As in "Before a tenant leaves, they must…", where an opening clause may have the pronoun's noun."""
    before = sentence[: find(sentence, lambda token: token is pronoun)]
    return any(token.tag in FINITE for token in before)


def _is_name(phrase: Phrase) -> bool:
    """Whether it is a short noun phrase that stands by itself."""
    return (
        0 < len(phrase) <= _MAX_SUBJECT
        and phrase[-1].tag in NOUNS
        and phrase[0].word not in (*_POINTERS, "its", "their", "his", "her", "some", "other", "another", "no")
        and all(token.tag in (*NOUNS, "DT", "JJ", "CD", "IN", "VBN", "CC", "PRP$") for token in phrase)
    )


def _is_plural(phrase: Phrase) -> bool:
    head = phrase[: find(phrase, lambda token: token.tag == "IN", 1)]
    return head[-1].tag == "NNS" or any(token.word == "and" for token in head)


def _names(phrase: Phrase) -> Iterator[Phrase]:
    """The runs of two or more nouns, such as "Brisk Mill" and "fuel pump"."""
    run: Phrase = []
    for token in [*phrase, Token("", "X")]:
        if token.tag in NOUNS:
            run.append(token)
        else:
            yield from [lowered(run)] * (len(run) > 1)
            run = []
