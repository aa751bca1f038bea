"""One page of a PDF: from its columns to lines and table rows, without its footnotes."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, takewhile

from qglight.documents import passage
from qglight.documents.blocks import Block
from qglight.documents.marks import HOLE, Mark, noted
from qglight.documents.passage import LeftOut
from qglight.documents.pdf_grids import Grid, with_grids
from qglight.documents.pdf_layout import columns
from qglight.documents.pdf_paragraphs import Line
from qglight.documents.pdf_runs import Band, Word, text_of, with_points, words_of, written
from qglight.documents.pdf_tables import table_at
from qglight.documents.pdf_text import Page
from qglight.documents.prose import FINISHED
from qglight.documents.scripts import unraised
from qglight.documents.symbols import UNKNOWN
from qglight.documents.tables import table_blocks

# A glyph that has no character, or the block that is drawn for a character that has no glyph.
_MISSING = re.compile(f"(?<= ){UNKNOWN}(?= )|(?<=\\w)■|(?<=[\\w,] )■(?=\\w)")
_LETTER = re.compile(r"\w")
_LEADER = re.compile(r"(?:\. ?){4} ?\w+$")
_TYPED_LABEL = re.compile(r"(?:Note )?[\[(]?(\d{1,3})[\]).:]? [A-Z“\"]|([⁰¹²³⁴-⁹]{1,3}) ?[A-Z“\"][a-z ]")


@dataclass
class PageReader:
    """`body` is the size of the document's main type, and `labels` are those of the notes in reach."""

    page: Page
    labels: set[str]
    body: float
    body_is_mono: bool

    def read(self, bands: list[Band]) -> Iterator[Line | Block | LeftOut]:
        bands = with_grids(bands, self.page.drawing.rules, self.page.drawing.uprights)
        for column in columns([with_points(band) for band in bands]):
            yield from self._column([part for band in column for part in _grids_apart(band)])

    def _column(self, bands: list[Band]) -> Iterator[Line | Block | LeftOut]:
        lines = self._lines(bands)
        end = _footnotes_start(lines, self.body)
        apart = [
            isinstance(band[0], Grid) or line.size >= 1.25 * self.body or bool(_LEADER.search(line.text))
            for band, line in zip(bands, lines, strict=True)
        ]
        at = 0
        while at < end:
            line, first, stop, rows = lines[at], bands[at][0], at, list[list[str]]()
            if len(bands[at]) > 1 and not (
                apart[at] or _throughout(words_of(bands[at]), lambda word: word.mono)
            ):
                limit = next((n for n in range(at, end) if apart[n]), end)
                stop, rows = table_at(bands[:limit], at, self.page.drawing.rules)
            if isinstance(first, Grid):
                yield from self._table(first.rows, first.bold)
            elif rows:
                yield from self._table(rows, line.bold and not lines[stop - 1].bold)
            elif _LEADER.search(line.text):
                yield passage.NAVIGATION
            else:
                yield line
            at = max(stop, at + 1)
        if end < len(lines):
            yield replace(passage.FOOTNOTES, count=sum(line.noted for line in lines[end:]))

    def _table(self, rows: list[list[str]], header: int) -> Iterator[Block | LeftOut]:
        for block in table_blocks([[noted(cell, self.labels) for cell in row] for row in rows], header):
            yield replace(block, page=self.page.number) if isinstance(block, Block) else block

    def _lines(self, bands: list[Band]) -> list[Line]:
        ends = sorted(
            [band[-1].right for band in bands if not band[-1].words[-1].mono]
            or [band[-1].right for band in bands]
        )
        left, right = min(band[0].left for band in bands), ends[-1 - len(ends) // 12]  # a few may stick out
        steps = [(below[0].y - above[0].y) / below[0].size for above, below in pairwise(bands)]
        within = Counter(
            round(step, 1)
            for step, band in zip(steps, bands, strict=False)
            if not FINISHED.search(band[-1].text)
        )
        usual = (step for step in within if 0.9 < step < 2.5 and within[step] > within.total() / 5)
        pitch = min(usual, default=1.2)
        gaps = [None, *(step / pitch for step in steps)]
        return [self._line(band, left, right, gap) for band, gap in zip(bands, gaps, strict=True)]

    def _line(self, band: Band, left: float, right: float, gap: float | None) -> Line:
        size, words, text = max(band, key=lambda run: len(run.text)).size, words_of(band), text_of(band)
        if len(words) > 1 and words[0].text == "o" and words[0].mono:  # Word's second level of bullet
            words[0], text = words[0]._replace(text="•"), f"•{text[1:]}"
        bold = (list(same) for bold, same in groupby(words, lambda word: word.bold) if bold)
        pointed_to = bool(self.labels) and _label(band) in self.labels
        return Line(
            text=text,
            written=_MISSING.sub(HOLE, noted(written(words), self.labels)),
            terms=tuple(noted(written(term), self.labels) for term in bold),
            italics=noted(written(list(takewhile(lambda word: word.italic, words))), self.labels),
            page=self.page.number,
            size=size,
            large=size > 1.12 * self.body,
            bold=_throughout(words, lambda word: word.bold),
            mono=not self.body_is_mono and _throughout(words, lambda word: word.mono),
            noted=band[0].opens_a_note or pointed_to,
            pointed_to=pointed_to,
            indent=band[0].left - left,
            first_word=words[0].right - words[0].left,
            room=right - band[-1].right,
            width=right - left,
            gap=gap,
        )


def _throughout(words: list[Word], is_so: Callable[[Word], bool]) -> bool:
    """Whether a line is set so, but for its punctuation and what is raised."""
    lettered = (is_so(word) for word in words if _LETTER.search(word.text) and Mark.RAISED not in word.marks)
    return next(lettered, all(map(is_so, words))) and all(lettered)


def _grids_apart(band: Band) -> list[Band]:
    if len(band) == 1:
        return [band]
    rest = [run for run in band if not isinstance(run, Grid)]
    return [rest] * bool(rest) + [[run] for run in band if isinstance(run, Grid)]


def _footnotes_start(lines: Sequence[Line], body: float) -> int:
    """Small print that ends a column, with a note's mark in it. It may begin with the end of an earlier note."""
    start = len(lines)
    while start and lines[start - 1].size < 0.93 * body:
        start -= 1
    first = next((at for at in range(start, len(lines)) if lines[at].noted), len(lines))
    carried = first < len(lines) and start > 0 and lines[start].size == lines[first].size
    return start if carried and lines[start].text[:1].islower() else first


def note_labels(lines: list[Band], later: Iterable[Page]) -> set[str]:
    """Those that are raised within a line, and found again at the start of a later one or on a later page."""
    raised, labels = set[str](), set[str]()
    for band in lines:
        for run in band:
            if raised and (label := _label(band if run is band[0] else [run])) in raised:
                labels.add(label)
            raised |= run.pointers
    for page in later if raised else ():  # endnotes, which nothing on their own page points to
        if notes := {run.label for run in page.runs if run.words[0].marks and run.opens_a_note}:
            labels |= notes.difference(*(run.pointers for run in page.runs))
    return labels


def _label(band: Band) -> str:
    """What a line begins with, if that may be the label of a note."""
    first = band[0]
    if first.label:
        initial = first.words[1].text[1:2] == "."  # "I. Voss" is no isotope of iodine
        return first.label if first.opens_a_note or first.label.isalpha() or initial else ""
    typed = _TYPED_LABEL.match(text_of(band))
    return unraised(typed[1] or typed[2]) if typed else ""
