"""From typeset or typed text to clean prose: whole words, plain characters and single spaces."""

import re
import unicodedata
from collections.abc import Container, Iterator
from functools import cache
from itertools import pairwise

# A stop, and what may follow it: quotes, brackets, a citation, and a run that `marks.py` has raised or removed.
FINISHED = re.compile(
    r"""[.!?:…。！？]["'”’)\]»]*(?:\[\d+\]|[\ufde1\ufde2][^\ufde5]{0,20}\ufde5| ?\ufde0)*$"""
)
# A line that ends so cannot end a sentence or a heading.
HANGING = re.compile(
    r"(?:\w[-‐\xad]|,|(?<![\w-])(?:a|an|and|are|as|at|between|by|for|from|has|in|into|is|its|of|on|or|than|that"
    r"|the|their|to|was|were|which|with))$"
)
BULLETS = "•◦▪▫‣⁃●○■◆◇►▶➢➤✓✔\uf0b7\uf0a7\uf0d8"
MARKER = re.compile(
    rf"\s*(?:[{BULLETS}]\s*|(?:[-–*+·]|\(?(?:\d{{1,2}}|[a-h]|[ivx]{{1,4}})[.)]|[A-H]\))\s+)(?=\S)"
)


_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_CHARACTERS = _LIGATURES | {0x2010: "-", 0x2011: "-"}
_INVISIBLE = re.compile(
    "\xad\\s*\n\\s*|\x1b\\[[\\d;]*m|"  # soft hyphens, terminals' colours
    "[\0-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u2060\ufeff\ufffc\ufffd\ue000-\uf8ff]"
)
_BROKEN = re.compile(r"(?<!\w)(\w+)-[^\S\n]*\n\s*(?=(\w+)(-?))")
_NO_HEADING = re.compile(
    r"[•©;=]|: \w*\d|\.{4}|\b(?:is|are|was|were|has|have|had|can|will|must|[a-z]{3,}ed)\b"
)
_NUMBER = re.compile(r"^(?:(?:Chapter|Part|Section|Step|Article) )?[\dIVX.]+[.:)]? ")
_VERB = re.compile(
    r" (?:is|are|was|were|has|have|had|can|cannot|may|will|must|shall|should|[a-z]{3,}ed in \d+)\b"
)
_SMALL = re.compile(r"[(“\"](?![a-z]\) )[a-z]|[,;.](?:\s|$)")
_DASH = re.compile(r"(?<=[\w/][—–/@])[^\S\n]*\n\s*|\n(?=[,;.](?:\s|$))")
_ADDRESS = re.compile(r"((?:https?://|www\.)\S{1,200}(?:[=_?&%]|\.(?=\s*[a-z0-9]+[./])))[^\S\n]*\n\s*")
_COMPOUND = re.compile(r"(?<!\w)(?=(\w+-\w+))")
_NOTE_MARK = re.compile(
    r"(?:(?<=[.,;:!?”\")])|(?<=[^\W\d]) (?=\[[^]]*\][.,;]))"
    r"(?:\[(?:\d{1,3}(?:[,–-] ?\d{1,3}){0,5}|citation needed|note \d+)\])+"
)
_NEEDS_BRACKETS = re.compile(
    r"(?i)(?:\b(?:is|are|was|were|be|as|in|to|of|on|at|by|and|or|from|with|within|over|than|into|see|the|an?|like"
    r"|outside|inside|(?:return|give|yield|become|equal|print|get|take|accept|contain|hold|read|use|pass)e?s?)"
    r"|\w\(\w*\)|:)$|\b(?:range|interval|list|array|vector|tuple|shape|bound|coordinate|ind(?:ex|ice)|value|input"
    r"|output|default|point|pair)s?\b(?: \w+){0,2}$"
)


class Cleaner:
    """Cleans the blocks of one document, whose own spelling settles a hyphen at the end of a line."""

    def __init__(self, language: str) -> None:
        self.language = language
        self._compounds: set[str] = set()
        self._cites = False  # whether it has had a citation such as [3]

    def __call__(self, text: str) -> str:
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text.translate(_CHARACTERS)))
        if "-" in text:
            if len(self._compounds) < 20_000:
                self._compounds.update(_COMPOUND.findall(text.lower()))
            text = _BROKEN.sub(self._mend, text)
        text = _ADDRESS.sub(r"\1", _DASH.sub("", text)).replace("‘‘", "“").replace("’’", "”")
        text = " ".join(text.split())
        return _NOTE_MARK.sub(self._citation, text) if "[" in text else text

    def _citation(self, mark: re.Match[str]) -> str:
        """Citation marks go, but not an interval or a list that the sentence needs."""
        before = mark.string[max(mark.start() - 80, 0) : mark.start()]
        numbers = [int(number) for number in re.findall(r"\d+", mark[0])]
        if numbers and (mark[0][0] == " " or re.search(r"[:,]$|\w\(\w*\)$", before)):
            unlike = 0 in numbers or any(not 0 < after - number < 40 for number, after in pairwise(numbers))
            if unlike or _NEEDS_BRACKETS.search(before) or ("," in mark[0] and not self._cites):
                return mark[0]
        self._cites = True
        return ""

    def _mend(self, match: re.Match[str]) -> str:
        """ "obser-vatory" is one word, "well-known" keeps its hyphen, and "pre- and post-war" its space too."""
        left, right = match[1], match[2]
        if not (left[-1].isalpha() and right[0].isalpha()) or (right[0].isupper() and not left.isupper()):
            return left + ("- " if right in ("and", "or", "to") else "-")
        if f"{left}-{right}".lower() in self._compounds:
            return f"{left}-"
        words = dictionary(self.language)
        if (left + right).lower() in words:
            return left
        if right in ("and", "or", "to") and not match[3]:
            return f"{left}- "
        known = right.lower() in words and len(right) > 1 and (left.lower() in words or left.isupper())
        name = left.istitle() and min(len(left), len(right)) < 4
        return f"{left}-" if known and not name else left


@cache
def dictionary(language: str) -> Container[str]:
    from spellchecker import SpellChecker

    known = language in SpellChecker.languages()
    return SpellChecker(language).word_frequency.dictionary if known else ()


def is_title_case(text: str) -> bool:
    words = re.findall(r"[^\W\d_][\w’']*", text)
    return bool(words) and words[0][0].isupper() and all(w[0].isupper() for w in words if len(w) > 4)


def reads_as_heading(text: str) -> bool:
    """Short, with a capital, and no sentence or part of one."""
    if len(text) > 80 or not text[:1].isupper() or FINISHED.search(text) or HANGING.search(text):
        return False
    return not _NO_HEADING.search(text) and len(text.split()) <= (10 if is_title_case(text) else 5)


def is_sentence(text: str) -> bool:
    """Whether a heading, or the like, says something. A slide's title may do so without a stop."""
    words = _NUMBER.sub("", text).split()
    if len(words) < 3 or text.endswith("?"):
        return False
    if is_title_case(text) and not (text.endswith((".", "!", ":")) and _VERB.search(text.lower())):
        return text.isupper() and len(words) > 4 and text.endswith((".", "!"))
    if re.search(r"[.!;]['\"”’)]*$", text):
        return True
    asks = re.match(r"(?i)(?:how|what|when|where|wh[oy]|which|if)$", words[0])
    return not asks and bool(_VERB.search(text) or len(words) > 12 or (text.endswith(":") and len(words) > 3))


def runs_on(before: str, after: str) -> bool:
    """Whether a sentence goes on from one stretch of text into the next."""
    before, after = before[-40:].rstrip(), after.lstrip()
    return not FINISHED.search(before) and bool(
        _SMALL.match(after) or after[:1].islower() or HANGING.search(before)
    )


def split_at_breaks(text: str) -> Iterator[str]:
    """A forced line break, given as U+2028, ends a block if it is doubled or follows no part of a sentence."""
    held = ""
    for line in re.sub(r"\u2028\s*\u2028", "\u2028\u2028", text).split("\u2028"):
        if held.strip() and not (
            line.strip() and (runs_on(held, line) or FINISHED.search(held[-40:].rstrip()))
        ):
            yield held.strip()
            held = ""
        held += f"\n{line}"
    if held.strip():
        yield held.strip()
