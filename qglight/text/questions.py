"""What can be told about an English question from its words."""

import re
from collections.abc import Iterable

from spacy.lang.en.lex_attrs import like_num
from spacy.lang.en.stop_words import STOP_WORDS

from qglight.text.words import key, stem

QUESTION_WORDS = ("what", "which", "who", "when", "where", "why", "how many", "how", "other")

_ASKING = re.compile(r"\b(how (?:many|much)|what|which|who|whom|whose|when|where|why|how)\b")
_SAME = {"whom": "who", "whose": "who", "how much": "how many"}


def question_word(question: str) -> str:
    """The question's first interrogative, as one of `QUESTION_WORDS`."""
    match = _ASKING.search(" ".join(question.lower().split()))
    return _SAME.get(match[1], match[1]) if match else "other"


def asks_alike(prediction: str, reference: str) -> bool | None:
    """Whether they have the same question word. None if the reference has none, as in another language."""
    wanted = question_word(reference)
    return None if wanted == "other" else question_word(prediction) == wanted


def content_words(words: Iterable[str]) -> set[str]:
    return {word for word in map(key, words) if word not in STOP_WORDS and any(map(str.isalnum, word))}


def plain_words(text: str) -> list[str]:
    return re.findall(r"\w+", key(text))


def contains_answer(question: str, answer: str) -> bool:
    words = " ".join(plain_words(answer))
    return bool(words) and f" {words} " in f" {' '.join(plain_words(question))} "


def stems(text: str) -> frozenset[str]:
    """The stems of its content words and its numbers, many of which spaCy counts as stop words."""
    words = plain_words(text)
    return frozenset(map(stem, content_words(words).union(filter(like_num, words))))
