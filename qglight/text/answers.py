"""Finding an answer in its context."""

import re
import unicodedata
from dataclasses import dataclass

_ALIKE = {char: f"[{kind}]" for kind in ("'’‘", '"“”') for char in kind}
_LETTER = r"(?:[^\W\d_\u0e00-\u0eff\u2e80-\U0010ffff]|[\u0300-\u036f])"  # of scripts that space their words


@dataclass(frozen=True)
class Place:
    """The span `context[start:end]`, and how many places the answer could have meant."""

    start: int
    end: int
    candidates: int = 1


def locate(context: str, answer: str, offset: int | None = None) -> Place | None:
    """Return where `answer` stands in `context`, or None.

    An offset that points at the answer is honoured, and any other picks the nearest match. Without one,
    the first match is taken, preferring the same case. A match is whole words, and forgives differences
    in white space, quotation marks and Unicode composition.
    """
    if offset is not None and context.startswith(answer, offset):
        return Place(offset + len(answer) - len(answer.lstrip()), offset + len(answer.rstrip()))
    answer = answer.strip()
    body = "|".join(_loosely(unicodedata.normalize(form, answer)) for form in ("NFC", "NFD"))
    body = f"(?:{_loosely(answer)}|{body})"
    whole = _edge(answer[0], "(?<!{})") + body + _edge(answer[-1], "(?!{})")

    if offset is not None:
        spans = [match.span(1) for match in re.finditer(f"(?=({body}))", context, re.IGNORECASE)]
        words = {match.span() for match in re.finditer(whole, context, re.IGNORECASE)}
        # Annotators do mark parts of words, but only a near offset is evidence of that.
        spans = [span for span in spans if span in words or abs(span[0] - offset) <= 3]
        return Place(*min(spans, key=lambda span: abs(span[0] - offset))) if spans else None
    for flags in (re.NOFLAG, re.IGNORECASE):
        if spans := [match.span() for match in re.finditer(whole, context, flags)]:
            return Place(*spans[0], candidates=len(spans))
    return None


def _loosely(answer: str) -> str:
    return r"\s+".join("".join(_ALIKE.get(char, re.escape(char)) for char in word) for word in answer.split())


def _edge(char: str, lookaround: str) -> str:
    """A pattern that forbids a letter next to a letter, or a digit next to a digit."""
    for kind in (_LETTER, r"\d"):
        if re.match(kind, char):
            return lookaround.format(kind)
    return ""
