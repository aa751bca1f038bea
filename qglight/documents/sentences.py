"""Where a passage's sentences begin and end."""

import re
from collections.abc import Iterator

from qglight.documents.passage import MAX_CHARACTERS

_END = re.compile(r"""(?<![.!?…。！？])([.!?…。！？]+)["'”’)\]»]*(?:\s+|(?<=[。！？]))(?=(\S+))""")
_WORD = re.compile(r"[\w.]*$")
# These never end a sentence.
_OPEN = set(
    "e.g i.e eg ie cf viz vs approx ca incl excl esp resp mr mrs ms mx dr prof rev hon messrs mme mlle capt "
    "lt sgt gen col maj adm gov sen rep pres st mt ft".split()
)
# These go on when a number follows.
_NUMBERED = set(
    "fig figs eq eqs no nos nr p pp vol vols ch chap sec sect art para tab ref refs ver v c b d fl est max min "
    "tel ext op pt app ex ed rule stat pub doc jan feb mar apr jun jul aug sep sept oct nov dec".split()
)
# These, like initials and "U.S.", end a sentence only before a word that usually opens one.
_EITHER = set(
    "etc al inc ltd co corp bros jr sr dept univ assn ave blvd rd spp sp var v pub fed reg st ft".split()
)
_OPENERS = set(
    "a after all also although an and as at because before both but by do during each for from he her here his "
    "how however i if in it its many most no on once one our see she since so some such that the their then "
    "there these they this those thus to use we what when where which while who why with you your".split()
)
_CUTS = (r"\n", r"\s")


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence. Abbreviations, initials and stops inside brackets end none."""
    spans, start = [], len(text) - len(text.lstrip())
    for match in _END.finditer(text):
        if _ends(text, start, match):
            spans.append((start, match.start() + len(match[0].rstrip())))
            start = match.end()
    return [*spans, (start, len(text.rstrip()))] if text[start:].strip() else spans


def _ends(text: str, start: int, match: re.Match[str]) -> bool:
    following = match[2].lstrip("\"'“‘([«")
    before = text[max(start, match.start() - 200) : match.start() + len(match[0].rstrip())]
    if before.rfind("(") > before.rfind(")") and re.match(
        r"[^(]{0,200}\)", text[match.end() : match.end() + 201]
    ):
        return False
    if match[1] != "." or match[0].rstrip() != ".":
        return not following[:1].islower()
    written = _WORD.search(before[-31:-1])[0]  # type: ignore[index]
    word = written.lower()
    if word in _EITHER and (word not in _OPEN or following.lower() in _OPENERS):
        return following.istitle() and following.lower().rstrip(",") in _OPENERS
    if word in _OPEN and (written != "ms" and not written.isupper()):
        return False
    if (
        word in _NUMBERED
        and re.match(r"[§$€£]?\d|[A-Z]{1,4}\b(?![’'])", following)
        and following not in ("A", "I")
    ):
        return False
    if word.isdigit() and before[:-1] == word:  # a step's number
        return False
    if re.fullmatch(r"[A-Z]|(?:[A-Za-z]{1,2}\.)+[A-Za-z]", written) and not before.endswith(f"°{written}."):
        return following[:1].isupper() and following.lower().rstrip(",") in _OPENERS
    # A name such as "pH" or "httpx.get" can open a sentence, but a plain word follows only an abbreviation.
    return not (re.fullmatch(r"[a-z]+,?", following) and len(word) <= 5)


def pieces(text: str, limit: int = MAX_CHARACTERS) -> Iterator[str]:
    """Cut a text to at most `limit` characters a piece: between sentences, or failing that between words."""
    start = 0
    while len(text) - start > limit:
        cut = first_cut(text[start : start + limit + 40], limit)
        yield text[start : start + cut].strip()
        start += cut
    if text[start:].strip():
        yield text[start:].strip()


def first_cut(text: str, limit: int) -> int:
    ends = [start for start, _ in sentence_spans(text[: limit + 40])[1:] if start <= limit]
    for pattern in _CUTS:
        ends = ends or [match.end() for match in re.compile(pattern).finditer(text, limit // 2, limit)]
    return ends[-1] if ends else limit
