"""A PDF's words, gathered into runs and lines. Their size and height say which are raised or lowered."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from qglight.documents.marks import Mark, marked
from qglight.documents.prose import BULLETS, MARKER
from qglight.documents.scripts import ISOTOPE, unraised

_NOTE_MARK = re.compile(r"\d{1,3}(?:[,–]\d{1,3})*|[*†‡§]+")
_LONG = re.compile(r"[(“]?[^\W\d_]{3,}[\w.,;:!?)”’-]*")
POINT = re.compile(rf"\((?:([a-z])\1?|[ivxl]{{2,6}}|\d{{1,3}}[A-Za-z]?)\)|[a-z][.)]|[{BULLETS}]")


class Word(NamedTuple):
    """A word, or the part of one that is in one type. `y` is its baseline, and grows down the page."""

    text: str
    left: float
    right: float
    y: float
    size: float
    bold: bool
    mono: bool
    spaced: bool  # from the word before
    italic: bool = False
    marks: Mark = Mark.NONE


@dataclass
class Run:
    """Words that follow one another on a line, with no wide gap. `order` is that of drawing.

    `text` is for judging the layout. It has no marks, and none of what may be the label of a note.
    """

    words: list[Word]
    order: int

    def __post_init__(self) -> None:
        first = self.words[0]
        self.y, self.size = first.y, first.size
        self.left, self.right = first.left, max(word.right for word in self.words)
        plain = self.words
        if any(word.y != first.y or word.size != first.size for word in self.words):
            self.y, self.size = _main_type(self.words)
            self.words = list(self._with_scripts())
            plain = [w for w in self.words if not (Mark.RAISED in w.marks and _NOTE_MARK.fullmatch(w.text))]
        self.text = spelt(plain)

    @property
    def label(self) -> str:
        """What is raised at its start, as a footnote's label is."""
        first = self.words[0]
        return first.text.rstrip(".)") if Mark.RAISED in first.marks else ""

    @cached_property
    def pointers(self) -> set[str]:
        """What is raised at the end of a word, as the mark of a note is."""
        raised = [w.text for w in self.words[1:] if w.marks is Mark.RAISED and not w.spaced]
        typed = [] if self.text.isascii() else map(unraised, re.findall(r"(?<=\S)[⁰¹²³⁴-⁹]+", self.text))
        return {part for text in (*raised, *typed) for part in re.split("[,–]", text) if part}

    @property
    def opens_a_note(self) -> bool:
        return bool(_NOTE_MARK.fullmatch(self.label)) and not ISOTOPE.match(spelt(self.words[1:]))

    def _with_scripts(self) -> Iterator[Word]:
        for before, word, after in zip(
            [None, *self.words], self.words, [*self.words[1:], None], strict=False
        ):
            mark = self._script(before, word, after)
            yield word._replace(marks=word.marks | mark) if mark else word

    def _script(self, before: Word | None, word: Word, after: Word | None) -> Mark | None:
        """The words of a scanned page differ a little in size and height, but stand apart from one another."""
        rise, small = (self.y - word.y) / self.size, word.size < 0.9 * self.size
        if abs(rise) < 0.07 or word.size > 1.05 * self.size:
            return None
        follows = before is not None and not word.spaced
        attached = follows or (after is not None and not after.spaced)
        if before and before.size == self.size and word.left < before.right - 0.2 * self.size:
            return None  # an accent, or a logo's letter
        if not before and not attached and MARKER.match(f"{word.text} x") and len(word.text) == 1:
            return None
        if rise < 0:
            return Mark.LOWERED if attached and (small or rise < -0.24) else None
        if small:
            return Mark.RAISED if rise > 0.15 and (attached or not _LONG.fullmatch(word.text)) else None
        return Mark.RAISED if follows and rise > 0.2 else None


def _main_type(words: list[Word]) -> tuple[float, float]:
    """The baseline and size of most of the ink. Smaller type counts for less, and so does code."""
    ink = defaultdict[tuple[int, float], float](float)
    for word in words:
        ink[round(word.y), word.size] += len(word.text) * word.size**3 / (4 if word.mono else 1)
    most = max(ink, key=ink.__getitem__)
    return next((word.y, word.size) for word in words if (round(word.y), word.size) == most)


def spelt(words: Iterable[Word]) -> str:
    return "".join([" " + word.text if word.spaced else word.text for word in words]).strip()


def written(words: list[Word]) -> str:
    """As `spelt`, with the marks."""
    if all(word.marks is Mark.NONE for word in words):
        return spelt(words)
    stretches = [list(same) for _, same in groupby(words, lambda word: word.marks)]
    return "".join(" " * same[0].spaced + marked(spelt(same), same[0].marks) for same in stretches).strip()


def runs(words: list[Word]) -> list[Run]:
    """From words in the order of drawing. A power may be drawn long after its base, and is put back by it."""
    found = list(_runs(words))
    hosts = sorted(found, key=lambda run: run.y)
    heights, placed = [run.y for run in hosts], set[int]()
    for stray in (run for run in found if len(run.words) == 1 and len(run.text) < 7):
        [word] = stray.words
        for host in hosts[bisect(heights, word.y - word.size) : bisect(heights, word.y + word.size)]:
            if word.size < 0.9 * host.size and 0.07 < abs(word.y - host.y) / host.size < 0.6:
                touching = (
                    min(abs(word.left - w.right), abs(w.left - word.right)) < 0.2 * host.size
                    for w in host.words
                )
                if any(touching):
                    _put(word, host)
                    placed.add(id(stray))
                    break
    return [run for run in found if id(run) not in placed]


def _put(word: Word, host: Run) -> None:
    at = sum(other.left < word.left for other in host.words)
    words = [*host.words[:at], word, *host.words[at:]]
    for index in range(max(at, 1), min(at + 2, len(words))):
        words[index] = words[index]._replace(
            spaced=words[index].left - words[index - 1].right > 0.15 * host.size
        )
    host.words = words
    host.__post_init__()


def _runs(words: list[Word]) -> Iterator[Run]:
    held: list[Word] = []
    for order, word in enumerate(words):
        if held:
            last, size = held[-1], max(held[-1].size, word.size)
            gap = (word.left - last.right) / size
            after_marker = len(held) == 1 and MARKER.match(f"{last.text} x")
            if abs(word.y - last.y) > 0.6 * size or not -0.6 < gap < (4 if after_marker else 1):
                if not _are_stacked(last, word, held[0]):
                    yield Run(held, order)
                    held = []
            elif gap > 0.2 and not word.spaced:
                word = word._replace(spaced=True)
        held.append(word)
    if held:
        yield Run(held, len(words))


def _are_stacked(one: Word, other: Word, first: Word) -> bool:
    """Whether one word is raised on the line and the other lowered, as in SO₄²⁻."""
    return (
        max(one.size, other.size) < 0.9 * first.size
        and (one.y - first.y) * (other.y - first.y) < 0
        and max(abs(one.y - first.y), abs(other.y - first.y)) < 0.6 * first.size
        and one.left - first.size < other.left < one.right + 0.3 * first.size
    )


Band = list[Run]  # the runs on one baseline, from left to right


def bands(found: Iterable[Run]) -> list[Band]:
    lines: list[Band] = []
    for run in sorted(found, key=lambda run: run.y):
        if lines and run.y - lines[-1][0].y < 0.5 * max(run.size, lines[-1][0].size):
            lines[-1].append(run)
        else:
            lines.append([run])
    return [sorted(band, key=lambda run: run.left) for band in lines]


def words_of(band: Band) -> list[Word]:
    return [word for run in band for word in (run.words[0]._replace(spaced=True), *run.words[1:])]


def text_of(band: Band) -> str:
    return " ".join(run.text for run in band)


def gap_between(above: Band, below: Band) -> float:
    """From baseline to baseline, in ems."""
    return (below[0].y - above[0].y) / min(above[0].size, below[0].size)


def with_points(band: Band) -> Band:
    """A point such as "(a)" is one run with its text, however far that is indented."""
    joined: Band = []
    for run in band:
        point = joined and POINT.fullmatch(joined[-1].text) and run.left - joined[-1].right < 12 * run.size
        if point and not POINT.fullmatch(run.text) and (len(band) == 2 or len(run.words) > 3):
            run = Run(words_of([joined.pop(), run]), run.order)
        joined.append(run)
    return joined
