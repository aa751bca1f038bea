"""Answers that are figures: which others could be believed, and which would be right too."""

import math
import re
from decimal import Decimal
from random import Random
from typing import NamedTuple

_SPELT = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_VALUES = {word: n for n, word in enumerate(_SPELT)} | {
    f"{tens}{f'-{_SPELT[n]}' * bool(n)}": 20 + 10 * at + n for at, tens in enumerate(_TENS) for n in range(10)
}
_SCALES = {"dozen": 12, "hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_NUMBER = re.compile(
    rf"(?<![\w.,-])(-?\d+(?:,\d{{3}})*(?:\.\d+)?|{'|'.join(sorted(_VALUES, reverse=True))})"
    r"(?![\w-]|[.,]\d)(?<!\bno one)(?<!\bthe one)(?!(?<=one)(?:['’]s| another| of| who))"
    rf"(?: ({'|'.join(_SCALES)}))?",
    re.I,
)
_YEAR = re.compile(r"1\d{3}|20\d\d")
_AT_LEAST = re.compile(
    r"\b(?:(?<!no )(?<!not )(?:more|greater|higher|longer|older|later) than|(?:no|not) (?:less|fewer|earlier) than"
    r"|over|above|at least|exceed\w*|in excess of|upwards? of|minimum of|after|beyond) \W?\w*\d*|\d\+"
    r"|\b(?:or|and) (?:more|over|above|older|higher|longer|later|up)\b",
    re.I,
)
_AT_MOST = re.compile(
    r"\b(?:(?:less|fewer|lower|shorter|younger|earlier) than|(?:no|not) (?:more|later|longer) than"
    r"|under|below|at most|up to|within|maximum of|before) "
    r"|\b(?:or|and) (?:less|fewer|under|below|younger|lower|earlier)\b",
    re.I,
)
_ROUGHLY = re.compile(r"\b(?:about|around|roughly|approximately|nearly|almost|some|close to)\b|~", re.I)
_MONTHS = "January February March April May June July August September October November December".split()
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_IN_A = r"\b(?:an?|each|every|per|the)(?: \w+)? "
# The most that a figure can be, where the question and then the answer have these words.
_LIMITS = {
    r"\bpH\b": 14,
    r"%$|\bper ?cent$|\b[Ww]hat percent": 100,
    rf"\bdays\b.*{_IN_A}(?:work)?week\b|{_IN_A}week\b.* days$": 7,
    rf"\bhours\b.*{_IN_A}(?:day|night)\b|{_IN_A}(?:day|night)\b.* hours$": 24,
    rf"\bmonths\b.*{_IN_A}year\b": 12,
    r"\blatitude\b": 90,
    rf"\b(?:{'|'.join(_MONTHS)})(?: \d+)?$|\bday of {_IN_A}month\b": 28,
}
_A_RULE = re.compile(r"\b(?:within|must|may|should|allow\w*|requir\w+|minimum|maximum|limit|deadline)\b")
_ASKS_A_YEAR = re.compile(r"\b(?:[Ww]hen|years?|date)\b|\b(?:[Ii]n|until|since|by) (?:_+|\d{4}$)")
_SHORT = 7  # words: in a longer answer, a figure is a detail


class Figure(NamedTuple):
    """An answer's one figure, or its two that make a range. It is true of all from `low` to `high`."""

    value: float
    low: float
    high: float
    is_year: bool
    unit: str


def figure_in(text: str) -> Figure | None:
    numbers = list(_NUMBER.finditer(text.replace("–", " to ")))
    ranged = len(numbers) == 2 and re.search(r"\S(?: to |–)\S|\bbetween\b", text)
    if len(text.split()) > _SHORT or not (len(numbers) == 1 or ranged):
        return None
    low, high = _value(numbers[0]), _value(numbers[-1])
    value, year = high, bool(_YEAR.fullmatch(numbers[-1][0]))
    before, after = text[: numbers[0].start()], numbers[-1].string[numbers[-1].end() :]
    if _AT_LEAST.search(text) and not ranged:
        high = math.inf
    elif _AT_MOST.search(text) and not ranged:
        low = -math.inf
    elif _ROUGHLY.search(before) and not year:
        low, high = low - abs(low) / 12, high + abs(high) / 12
    unit = re.match(r" ?(%|°? ?[^\W\d]*)", re.sub("^ per ?cent", "%", after))
    return Figure(value, low, high, year, unit[1].removesuffix("s") if unit else "")


def is_true_too(option: str, answer: str, question: str) -> bool:
    """Whether its figure may hold where the answer's does, as "over 30" and "45" do for "over 40".

    A tighter bound does not count, since "over 40" is not said of what is over 80. Nor does a looser one
    in a rule, whose bound is the very thing that is asked.
    """
    ours, theirs = figure_in(answer), figure_in(option)
    if not (ours and theirs) or (ours.unit != theirs.unit and ours.unit and theirs.unit):
        return False
    if ours.high == theirs.high == math.inf or ours.low == theirs.low == -math.inf:
        looser = theirs.low < ours.low or theirs.high > ours.high
        return ours.value == theirs.value or (looser and not _A_RULE.search(f"{question} {answer}"))
    if ours.value == theirs.value:
        exact = ours.low == ours.high and theirs.low == theirs.high
        return False if exact and _words(option) != _words(answer) else ours.low < theirs.high or exact
    return (
        max(ours.low, theirs.low) < min(ours.high, theirs.high)
        or _within(ours, theirs)
        or _within(theirs, ours)
    )


def is_possible(option: str, answer: str, question: str) -> bool:
    """Whether it is a figure, a year, a weekday or a month if the answer is, and one that such a thing can have."""
    for names in (_WEEKDAYS, _MONTHS):
        if answer.split()[-1].removesuffix("s") in names and not any(name in option for name in names):
            return False
    ours, theirs = figure_in(answer), figure_in(option)
    if not ours:
        return True
    if not theirs:
        return not re.fullmatch(r"\W?[\d.,]+\W?", answer) or any(map(str.isdigit, option))
    told = f"{question} {answer}"
    if ours.is_year and not ours.unit and _ASKS_A_YEAR.search(told):
        return theirs.is_year
    limits = (most for words, most in _LIMITS.items() if re.search(words, told))
    return all(0 <= theirs.value <= most for most in limits if 0 <= ours.value <= most * 1.1)


def others_like(text: str, rng: Random) -> list[str]:
    """The text with other figures, or other days or months, so that its own has no fixed rank among the first three."""
    numbers = list(_NUMBER.finditer(text))
    for names in (_WEEKDAYS, _MONTHS):
        if not numbers and (last := text.split()[-1]) in names and len(text.split()) <= 2:
            return [text.replace(last, name) for name in rng.sample(names, len(names)) if name != last]
    years = [found for found in numbers if _YEAR.fullmatch(found[0])]
    if not numbers or (len(numbers) > 1 and len(years) != 1) or len(text.split()) > _SHORT:
        return []
    found = (years or numbers)[0]
    rest = text[found.end(1) :]
    if found[0].lower() in ("1", "one"):
        rest = re.sub(r"^ [a-z]{3,}(?<!percent)\b", r"\g<0>s", rest)
    below, above = _near(found[1], bool(years))
    below = [other for other in below if other.lower() not in ("1", "one") or not rest]  # "one days"
    lower = rng.randrange(4)
    others = [*below[:lower], *above[: 3 - lower], *below[lower:], *above[3 - lower :]]
    return [text[: found.start()] + other + rest for other in others]


def _near(number: str, year: bool) -> tuple[list[str], list[str]]:
    """Lower and higher figures, the nearest first, which are as round as it is."""
    if number.lower() in _VALUES:
        spelt = {str(n): word.capitalize() if number[0].isupper() else word for word, n in _VALUES.items()}
        below, above = (
            [spelt[n] for n in side if n in spelt] for side in _near(str(_VALUES[number.lower()]), False)
        )
        return below, above
    if year:
        return [str(int(number) - n) for n in (4, 9, 17, 22)], [str(int(number) + n) for n in (3, 8, 15, 21)]
    value = Decimal(number.replace(",", ""))
    unit = Decimal(1).scaleb(int((value if "." in number else value.normalize()).as_tuple().exponent))
    step = unit / 2 if unit >= 10 and abs(value) < 4 * unit else unit * max(round(abs(value) / unit / 5), 1)
    below, above = (
        [
            format(other, ",f" if "," in number else "f")
            for other in (value + sign * steps * step for steps in range(1, 7))
            if other * value > 0
        ]
        for sign in (-1, 1)
    )
    return below, above


def _value(number: re.Match[str]) -> float:
    written = number[1].lower()
    plain = _VALUES[written] if written in _VALUES else float(written.replace(",", ""))
    return plain * _SCALES.get((number[2] or "").lower(), 1)


def _within(one: Figure, other: Figure) -> bool:
    return one.low == one.high and other.low <= one.value <= other.high


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d]+|%", re.sub("per ?cent", "%", _NUMBER.sub("", text).lower()))
