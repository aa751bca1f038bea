"""Mending the ends of an answer that the selector chose."""

import re

from qglight.english.checks import is_balanced
from qglight.english.phrases import NOUNS, Phrase, text_of

_ITEM = r"d?j*n+"  # in the letters of `_shape`
_LIST_REST = re.compile(rf"(?:,{_ITEM})*,?&{_ITEM}(?=[,.]|$)")
_BOUNDS = ("up to", "at least", "at most", "more than", "less than", "fewer than")
_LIMIT = re.compile(r",? (?:except|unless|but only|but not)(?: [^\s,;:]*[^\s,.;:!]){1,10}(?=[.;!](?: |$)|$)")


def completed(phrase: Phrase, words: range) -> range:
    return _closed(phrase, _with_its_list(phrase, _with_its_bound(phrase, words)))


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether it is more than a lead-in, or a piece of an address, a formula or a name in code."""
    before, after = text[max(start - 2, 0) : start], text[end : end + 2]
    inside = re.fullmatch(r"\S[/=?&+:]", before) or re.fullmatch(r"[/=?&+(]\w", after)
    return is_balanced(text[start:end]) and text[end - 1] != ":" and not inside


def end_of_limit(text: str, end: int) -> int:
    """Past a short exception that follows an answer: "8 crowns" is not "8 crowns, except on Sundays"."""
    limit = _LIMIT.match(text, end)
    return limit.end() if limit else end


def _with_its_bound(phrase: Phrase, words: range) -> range:
    """ "Ten days" is not "up to ten days"."""
    before = " ".join(token.word for token in phrase[max(words.start - 2, 0) : words.start])
    bounded = before in _BOUNDS and phrase[words.start].tag == "CD"
    return range(words.start - 2 * bounded, words.stop)


def _shape(phrase: Phrase) -> str:
    """A letter for each word: a noun, an adjective, a determiner, "and" or "or", a comma, a stop, or another."""
    by_tag = dict.fromkeys((*NOUNS, "CD"), "n") | {"JJ": "j", "DT": "d", "PRP$": "d"}
    by_word = {"and": "&", "or": "&", ",": ","} | dict.fromkeys(".;:!", ".")
    return "".join(by_word.get(token.word) or by_tag.get(token.tag, "x") for token in phrase)


def _with_its_list(phrase: Phrase, words: range) -> range:
    """With the other items, if it opens a list. One item is no complete answer."""
    rest = phrase[words[-1]].tag in NOUNS and _LIST_REST.match(_shape(phrase[words.stop :]))
    return range(words.start, words.stop + rest.end()) if rest else words


def _closed(phrase: Phrase, words: range) -> range:
    """With the closing bracket or quotation mark that it stops just short of."""
    longer = range(words.start, min(words.stop + 1, len(phrase)))
    closed = (span for span in (words, longer) if is_balanced(text_of(phrase[span.start : span.stop])))
    return next(closed, words)
