"""Answers that are figures: which are alike, and others like them where the text has too few."""

import re
from decimal import Decimal
from random import Random

from qglight.english.words import stem
from qglight.text.words import plain_words

_SPELT = "one two three four five six seven eight nine ten eleven twelve".split()
_NUMBER = re.compile(
    rf"(?<![\w.,-])(?:\d+(?:,\d{{3}})*(?:\.\d+)?|{'|'.join(_SPELT[1:])})(?![\w-]|[.,]\d)", re.I
)
_YEAR = re.compile(r"1\d{3}|20\d\d")
MONTHS = "January February March April May June July August September October November December".split()


def pattern_of(text: str) -> tuple[str, ...]:
    """What figures of one kind and unit share, or nothing if the text has no figure."""

    def kind(found: re.Match[str]) -> str:
        return "year" if _YEAR.fullmatch(found[0]) else "spelt" if found[0].isalpha() else "number"

    plain, count = _NUMBER.subn(kind, text)
    words = ["month" if word.title() in MONTHS else stem(word) for word in plain_words(plain)]
    return (*words, *re.findall(r"[%$€£°]", text)) if count else ()


def are_near(one: str, other: str) -> bool:
    """Whether their first figures are within a factor of five, as the amounts of one thing tend to be."""
    found = [re.search(r"\d+(?:\.\d+)?", text.replace(",", "")) for text in (one, other)]
    values = [float(figure[0]) for figure in found if figure]
    return max(values, default=0) <= 5 * min(values, default=0)


def others_like(text: str, rng: Random) -> list[str]:
    """The text with other figures, in an order that leaves its own at no fixed rank among the first few."""
    numbers = list(_NUMBER.finditer(text))
    years = [found for found in numbers if _YEAR.fullmatch(found[0])]
    if not numbers or (len(numbers) > 1 and len(years) != 1):
        return []
    found = (years or numbers)[0]
    others = _near(found[0], bool(years), bool(re.search(r"%|per ?cent", text)))
    rest = text[found.end() :]
    if found[0] == "1":
        rest = re.sub(r"^ [a-z]{3,}(?<!percent)\b", r"\g<0>s", rest)
    if any(month in text for month in MONTHS) and not years:
        others = [other for other in others if other.isdigit() and int(other) <= 28]
    return [text[: found.start()] + other + rest for other in rng.sample(others, len(others))]


def _near(number: str, year: bool, percentage: bool) -> list[str]:
    if number.isalpha():
        at = _SPELT.index(number.lower())
        near = [word for n, word in enumerate(_SPELT) if n and 0 < abs(n - at) <= 4]
        return [word.title() if number.istitle() else word for word in near]
    if year:
        return [str(int(number) + years) for years in (-19, -12, -7, -3, 2, 5, 11, 16)]
    value = Decimal(number.replace(",", ""))
    if not value:
        return []
    # Others are as round as it is.
    unit = Decimal(1).scaleb(int((value if "." in number else value.normalize()).as_tuple().exponent))
    step = unit * max(round(value / unit / 6), 1)
    values = [value + steps * step for steps in (-4, -3, -2, -1, 1, 2, 3, 4)]
    kept = [
        other for other in values if other > 0 and other != 1 and not (percentage and value <= 100 < other)
    ]
    return [format(other, ",f" if "," in number else "f") for other in kept]
