"""Finding an answer in its context, in time linear in their lengths."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

_NEAR = 3  # characters
_STRAIGHT = str.maketrans("’‘“”", "''\"\"")
_MORE_SPACE = re.compile(r"\s(\s+)")
_LETTER = r"(?:[^\W\d_\u0e00-\u0eff\u2e80-\U0010ffff]|[\u0300-\u036f])"  # of scripts that space their words
_ALNUM = rf"(?:{_LETTER}|\d)"


def _between(*pairs: tuple[str, str]) -> re.Pattern[str]:
    return re.compile("|".join(f"(?<={before})(?={after})" for before, after in pairs))


# No match starts or ends inside "party", "3.5" or "4,300", and none starts inside "B52".
_INSIDE = ((_LETTER, _LETTER), (r"\d", r"\d"), (r"\d[.,]", r"\d"), (r"\d", r"[.,]\d"))
_BAD_START, _BAD_END = _between(*_INSIDE, (_LETTER, r"\d")), _between(*_INSIDE)
# A part of "Vega-2", "10:30", "5km", "O'Neill", "4 300" or "-5" is a match only for want of a better.
_JOINT = r"[-‐‑_./:&'’]"
_POOR_START = _between(
    (_ALNUM, _ALNUM), (_ALNUM + _JOINT, _ALNUM), (r"\d\s", r"\d{3}(?!\d)"), ("[-−.]", r"\d")
)
_POOR_END = _between((_ALNUM, _ALNUM), (_ALNUM, rf"(?!['’]s\b){_JOINT}{_ALNUM}"), (r"\d", r"\s\d{3}(?!\d)"))


@dataclass(frozen=True)
class Place:
    """The span `context[start:end]`, and how many places the answer could have meant."""

    start: int
    end: int
    candidates: int = 1


def locate(context: str, answer: str, offset: int | None = None) -> Place | None:
    """Return where `answer` stands in `context`, or None.

    An offset that points at the answer is honoured, and any other picks the nearest match. Without one,
    the first match is taken, preferring the same case and then one that stands alone. A match is whole words
    and numbers, and forgives differences in white space, quotation marks and Unicode composition.
    """
    if not answer.strip():
        return None
    if offset is not None and context.startswith(answer, offset):
        return Place(offset + len(answer) - len(answer.lstrip()), offset + len(answer.rstrip()))

    def whole(span: tuple[int, int]) -> bool:
        return not (_BAD_START.match(context, span[0]) or _BAD_END.match(context, span[1]))

    def alone(span: tuple[int, int]) -> bool:
        return not (_POOR_START.match(context, span[0]) or _POOR_END.match(context, span[1]))

    if offset is not None:
        # Annotators do mark parts of words, but only a near offset is evidence of that.
        matches = _matches(context, answer, any_case=True)
        spans = [span for span in matches if abs(span[0] - offset) <= _NEAR or whole(span)]
        return Place(*min(spans, key=lambda span: abs(span[0] - offset))) if spans else None
    for any_case in (False, True):
        if spans := list(filter(whole, _matches(context, answer, any_case))):
            return Place(*next(filter(alone, spans), spans[0]), candidates=len(spans))
    return None


def _matches(context: str, answer: str, any_case: bool) -> Iterator[tuple[int, int]]:
    """The spans of `context` that fold to the same text as `answer`."""
    pieces, wanted = _folded(context, any_case), "".join(_folded(answer.strip(), any_case))
    ends = list(accumulate(map(len, pieces)))
    for found in _occurrences("".join(pieces), wanted):
        first, last = bisect_left(ends, found + 1), bisect_left(ends, found + len(wanted))
        if ends[first] - len(pieces[first]) == found and ends[last] == found + len(wanted):
            yield first, last + 1


def _folded(text: str, any_case: bool) -> list[str]:
    """What each character is compared as. A run of white space is one space, followed by empty strings."""

    def fold(char: str) -> str:
        char = " " if char.isspace() else char.translate(_STRAIGHT)
        return unicodedata.normalize("NFD", char.replace("İ", "I").casefold() if any_case else char)

    pieces = list(map({char: fold(char) for char in set(text)}.__getitem__, text))
    for run in _MORE_SPACE.finditer(text):
        pieces[run.start(1) : run.end(1)] = [""] * len(run[1])
    return pieces


def _occurrences(text: str, wanted: str) -> Iterator[int]:
    """Every start, overlapping ones too. Where they recur at a steady step, only the new part is compared."""
    start, tail = text.find(wanted), ""
    while start >= 0:
        yield start
        if tail and text.startswith(tail, start + len(wanted)):
            start += len(tail)
        else:
            start, previous = text.find(wanted, start + 1), start
            tail = wanted[previous - start :] if start - previous < len(wanted) else ""
