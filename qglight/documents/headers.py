"""Which rows of a table head its columns, and which columns say what each row is about."""

import re
from collections.abc import Sequence
from itertools import pairwise

Grid = Sequence[Sequence[str]]

_MAX_DEPTH = 4
_FIGURE = re.compile(r"[^\w(]{0,3}(?:(?:c\.|AD|[A-Z][a-z]{2,8}) (?=\d{4}$|\d\d?, ))?\d")
_YEAR = re.compile(r"(?:1\d|20)\d\d")
_DAY = re.compile(
    r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Jan(?:uary)?|Feb(?:ruary)?|March|April|May|Ju(?:ne|ly)"
)
# What columns are usually called.
_NAMES = set(
    "abbreviation action address age amount answer area attribute author benefit capital category cause "
    "characteristic city class code colour color command comment condition contact cost country date day "
    "deadline default definition department description detail dose duration effect element event example "
    "explanation feature fee field format formula founder frequency function height id item key kind language "
    "length level limit location manager material meaning method month name note number option organ owner "
    "parameter part period person place position price priority product property purpose quantity question "
    "rate reason region requirement responsibility result role rule setting severity size source species stage "
    "status step subject symbol symptom task team term time title topic total town treatment type unit use "
    "value version weight word year".split()
)
_CONTRASTS = re.compile(
    r"(?i)(?:advantage|pro|benefit|strength|do|before|for|old|allowed|permitted|good|right|correct|myth)s?\|"
    r"(?:disadvantage|con|drawback|cost|risk|weaknesse?|don['’]t|do not|after|against|new|not \w+|forbidden"
    r"|prohibited|bad|wrong|incorrect|fact|reality)s?"
)


def header_depth(rows: Grid, marked: int, presumed: bool) -> int:
    """How many rows head the columns. An unmarked row does only if it differs from those below."""
    if len(rows) < 2:
        return 0
    first, body = rows[0], rows[1:]
    depth = min(marked, len(body))
    if not depth and not _is_like(first, body):
        depth = int(presumed or _differs(first, body) or (_divides(first, body[0]) and len(body) > 1))
    while 0 < depth < min(_MAX_DEPTH, len(body)) and _divides(rows[depth - 1], rows[depth]):
        if _is_like(rows[depth], rows[depth + 1 :]):
            break
        depth += 1
    return depth


def _shape(text: str) -> str:
    """ "12 kg" and "3.5 kg" have one shape, and years another. Most words have none."""
    if not _FIGURE.match(text):
        return "day" if _DAY.fullmatch(text) else ""
    return (
        "year" if _YEAR.fullmatch(text) else re.sub(r"[A-Z][a-z]{2,}", "M", re.sub(r"\d[\d,.]*", "0", text))
    )


def _columns(first: Sequence[str], body: Grid) -> list[tuple[str, list[str]]]:
    return [(top, [row[at] for row in body[:50] if row[at]]) for at, top in enumerate(first)]


def _is_series(row: Sequence[str]) -> bool:
    """Years in even steps head columns, whatever stands below them."""
    years = [int(text) for text in row[1:] if _YEAR.fullmatch(text)]
    steps = {abs(after - year) for year, after in pairwise(years)}
    return not _shape(row[0]) and len(steps) == 1 and (len(years) > 2 or steps <= {1, 5, 10})


def _is_like(first: Sequence[str], body: Grid) -> bool:
    """Whether a row has a figure just like those below it."""
    return (
        bool(first[0])
        and not _is_series(first)
        and any(
            _shape(top)
            and below
            and (
                sum(_shape(text) == _shape(top) for text in below) > len(below) / 2
                or (not at and all(map(_shape, below)))
            )
            for at, (top, below) in enumerate(_columns(first, body))
        )
    )


def _is_name(text: str) -> bool:
    words = re.sub(r"\(.*|\b(?:of|per|in) .*", "", text.lower()).split() or [""]
    return len(words) < 4 and bool({words[-1], words[-1].removesuffix("s")} & _NAMES)


def _differs(first: Sequence[str], body: Grid) -> bool:
    if any(len(text.split()) > 6 or text.endswith(":") or re.search(r" \w{4,}\.$", text) for text in first):
        return False
    if _is_series(first) or (not first[0] and all(first[1:])) or _CONTRASTS.fullmatch("|".join(first)):
        return True
    if any(_shape(text) not in ("", "year", "day") for text in first):
        return False
    columns = [(top, below) for top, below in _columns(first, body) if top and below]
    properties = (_is_name(row[0]) or re.fullmatch(r"Built|Born|[A-Z][a-z]{3,}ed", row[0]) for row in body)
    if len(first) == 2 and not _is_name(first[1]) and any(properties):  # each with its value beside it
        return False
    terse = all(len(top.split()) < 3 for top, _ in columns)
    if terse and len(columns) > 1 and all(text.count(" ") > 1 for _, below in columns for text in below):
        return True
    return any(_stands_out(top, below, len(first)) for top, below in columns) or (
        all(text.isupper() for text in first) and not any("".join(row).isupper() for row in body)
    )


def _stands_out(top: str, below: list[str], width: int) -> bool:
    shapes = [shape for shape in map(_shape, below) if shape]
    if len(shapes) > len(below) / 2 and not _shape(top):
        return width > 2 or _is_name(top) or len({shape.replace("year", "0") for shape in shapes}) == 1
    if _is_name(top):
        return not any(map(_is_name, below))
    if all(re.fullmatch(r"(?i)yes|no|[✓✔✗✘☐☑☒x]", text) for text in below):
        return len(top) > 3
    small = top[0].isupper() and len(below) > 1 and all(text[0].islower() for text in below)
    return small or (len(top.split()) < 3 and len(below) > 1 and all(len(text.split()) > 5 for text in below))


def _divides(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Whether a row names the parts of a head that spans columns, as "Built" and "Rebuilt" do under "Year"."""
    spans = [
        at
        for at in range(1, len(upper))
        if upper[at - 1] and upper[at] in ("", upper[at - 1]) and "" != lower[at - 1] != lower[at] != ""
    ]
    if not spans:
        return False
    merged = any(upper[at] for at in spans)
    return lower[0] in ("", upper[0]) or _is_name(lower[0]) or (merged and (not upper[0] or 1 in spans))


def key_width(heads: Sequence[tuple[str, ...]], body: Grid) -> int:
    """How many of the first columns it takes to tell the rows apart. Columns that compare things have none."""
    if len(heads) == 2 and all(heads) and _compares(heads[0][-1], heads[1][-1], body):
        return 0
    width = 1
    while width < min(3, len(heads) - 1) and (
        len({tuple(row[:width]) for row in body}) < len(body) or not all(row[width - 1] for row in body)
    ):
        if all(_shape(row[width]) not in ("", "year", "day") for row in body):  # a measure names nothing
            break
        width += 1
    return width


def _compares(left: str, right: str, body: Grid) -> bool:
    """Two columns compare things if their heads are a pair, or their cells say the same kind of thing."""
    if _CONTRASTS.fullmatch(f"{left}|{right}"):
        return True
    if _is_name(left) or _is_name(right):
        return False
    if left.lower().split()[-1:] == right.lower().split()[-1:]:  # Plant cells, Animal cells
        return True
    words = [[set(re.findall(r"\w{3,}", text.lower())) - {"the", "and"} for text in row] for row in body]
    alike = sum(bool(one & other) for one, other in words)
    phrases = sum(bool(re.search(r"\S+ [a-z\d]", row[0])) and " " in row[1] for row in body)
    return alike * 2 >= len(body) or phrases * 3 >= 2 * len(body)
