"""Answers that a student types. Moodle and Canvas compare them letter by letter, ignoring only case."""

import re
import unicodedata
from collections.abc import Callable
from typing import Literal

from qglight.english.answers import is_explanation, is_name, without_article
from qglight.harvesting.item import Item

_PHRASE, _TERM, _CHARACTERS = 3, 6, 60  # the most words, and characters, that students will type alike
_KEYS = str.maketrans("‘’ʼ′“”″‐‑‒–—−×⁄", "''''\"\"\"------x/", "\u00ad")
_LETTERS = str.maketrans({"ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "æ": "ae", "œ": "oe", "ß": "ss", "μ": "u"})
_RAISED = "[⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ]"


def marking(item: Item) -> Literal["true-false", "choice", "typed", "essay"]:
    """An essay is an answer that can be worded in many ways, so that a person must mark it."""
    if item.kind == "true-false":
        return "true-false"
    if item.choices:
        return "choice"
    english = item.language == "en"
    answer = without_article(item.answer) if english else item.answer
    fixed = item.kind == "blank" or (english and is_name(answer))
    long = len(answer.split()) > (_TERM if fixed else _PHRASE) or len(answer) > _CHARACTERS
    return "essay" if long or (english and is_explanation(item.question, answer)) else "typed"


def accepted(item: Item) -> list[str]:
    """The answer, and then its other spellings. In languages other than English, accents and commas count."""
    changes: list[Callable[[str], str]] = [_on_a_keyboard, _with_a_unit_flat, _with_a_phones_apostrophe]
    changes += [_with_a_tight_range, _without_marks]
    if item.language == "en":
        changes += [without_article, _without_accents, _without_degrees, _with_a_range_in_words]
        changes += [_without_commas, _with_commas]
    spellings = [item.answer]
    for change in changes:
        spellings = list(dict.fromkeys([*spellings, *map(change, spellings)]))
    return spellings


def _on_a_keyboard(text: str) -> str:
    """10⁶ is 10^6 and 2½ is 2 1/2, where Unicode's own plain forms would be other numbers."""
    text = re.sub(rf"(?<=\S)(?<!{_RAISED}){_RAISED}+", r"^\g<0>", text)
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text)
    return " ".join(unicodedata.normalize("NFKC", text.translate(_KEYS)).translate(_KEYS).split())


def _with_a_unit_flat(text: str) -> str:
    return re.sub(r"(?<=[A-Za-z])\^", "", text)


def _with_a_phones_apostrophe(text: str) -> str:
    return re.sub(r"(?<=\w)'", "’", text)


def _without_marks(text: str) -> str:
    return re.sub(r'^["“](.+)["”]$', r"\1", text).rstrip(".") or text


def _without_accents(text: str) -> str:
    bare = re.sub("(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", text.translate(_LETTERS)))
    return unicodedata.normalize("NFC", bare)


def _without_degrees(text: str) -> str:
    return re.sub(r" ?° ?(?=[CF]\b)", " ", text)


def _with_a_tight_range(text: str) -> str:
    return re.sub(r"(?<=\d) ?- ?(?=\d)", "-", text)


def _with_a_range_in_words(text: str) -> str:
    return re.sub(r"(?<=\d)–(?=\d)", " to ", text)


def _without_commas(text: str) -> str:
    return re.sub(r"(?<=\d)[, ](?=\d{3}(?!\d))", "", text)


def _with_commas(text: str) -> str:
    """But not in what may be a year."""
    return re.sub(r"(?<![\w.,])(?!(?:1\d|20)\d\d\b)[1-9]\d{3,}\b", lambda n: f"{int(n[0]):,}", text)
