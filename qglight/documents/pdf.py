"""PDF: from lines of type to paragraphs, a few pages at a time."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, groupby, pairwise
from pathlib import Path

from qglight.documents import passage
from qglight.documents.blocks import Block, Blocks, confirmed
from qglight.documents.boilerplate import CAPTION, names_a_section
from qglight.documents.passage import LeftOut, Problem
from qglight.documents.pdf_layout import Band, Edges, columns, table_at, text_of
from qglight.documents.pdf_text import Pdf, spelt
from qglight.documents.prose import (
    BULLETS,
    FINISHED,
    HANGING,
    MARKER,
    is_title_case,
    reads_as_heading,
    runs_on,
)
from qglight.documents.tables import table_blocks

_REACH = 4  # how many pages on each side are compared with a page
_SECTION = re.compile(r"\d+(?:\.\d+)+\.? ")
_LEADER = re.compile(r"(?:\. ?){4} ?\w+$")


@dataclass(frozen=True)
class _Line:
    """Lengths are in points. `gap` is from the line above, in lines; a column's first line has none."""

    text: str
    terms: tuple[str, ...]
    page: int
    size: float
    large: bool  # beside the body text
    bold: bool
    mono: bool
    noted: bool  # it starts with a footnote's mark
    indent: float
    first_word: float
    room: float  # left free at its end
    width: float  # of its column
    gap: float | None


def read(path: Path) -> Blocks:
    with closing(Pdf(path)) as pdf:
        yield Block("title", pdf.title)
        yield from confirmed(_paragraphs(_lines(pdf, path)))


def _lines(pdf: Pdf, path: Path) -> Iterator[_Line | Block | LeftOut | Problem]:
    window: deque[Edges] = deque(maxlen=2 * _REACH + 1)
    type_in_use = Counter[tuple[float, bool]]()  # letters by size, and by whether they are monospaced
    unread: dict[str, list[int]] = {"damaged": [], "pictures": [], "garbled": []}
    for ahead in range(1, pdf.length + _REACH + 1):
        if ahead <= pdf.length and (page := pdf.page(ahead)):
            window.append(Edges(page))
            for word in chain.from_iterable(run.words for run in page.runs):
                type_in_use[word.size, word.mono] += len(word.text) * (1 if word.mono else 4)
        elif ahead <= pdf.length:
            unread["damaged"].append(ahead)
        for edges in [edges for edges in window if edges.page.number == ahead - _REACH]:
            size, mono = max(type_in_use, key=type_in_use.__getitem__, default=(10, False))
            page, body = edges.page, edges.body([other for other in window if other is not edges], size)
            text = " ".join(map(text_of, body))
            if dropped := len(edges.bands) - len(body) + page.turned:
                yield replace(passage.FURNITURE, count=dropped)
            if len(re.findall("[\0-\x1f\ufffd\ue000-\uefff]", text)) > len(text) / 4:
                unread["garbled"].append(page.number)
            elif page.pictures and not text:
                unread["pictures"].append(page.number)
            else:
                for column in columns(body):
                    yield from _column(column, page.number, size, mono)
    yield from _problems(path, unread, pdf.length)


def _problems(path: Path, unread: dict[str, list[int]], length: int) -> Iterator[Problem]:
    causes = {
        "damaged": "it is damaged",
        "pictures": "it is scanned, or has only images and no text. Run it through OCR first.",
        "garbled": "its fonts do not say which letters they draw. Run it through OCR first.",
    }
    for cause, pages in unread.items():
        if len(pages) == length:
            yield Problem(f"cannot read {path}: {causes[cause]}")
        elif pages:
            listed = ", ".join(map(str, pages[:5])) + (f" and {len(pages) - 5:,} more" if pages[5:] else "")
            lost = cause != "pictures" or len(pages) > length / 2  # a book may well have a cover and plates
            yield Problem(
                f"cannot read page{'s' * (len(pages) > 1)} {listed} of {path}: {causes[cause]}", lost
            )


def _column(
    bands: list[Band], page: int, body: float, body_is_mono: bool
) -> Iterator[_Line | Block | LeftOut]:
    ends = sorted(
        [band[-1].right for band in bands if not band[-1].words[-1].mono]
        or [band[-1].right for band in bands]
    )
    left, right = min(band[0].left for band in bands), ends[-1 - len(ends) // 12]  # a few lines may stick out
    steps = Counter(
        round((b[0].y - a[0].y) / b[0].size, 1) for a, b in pairwise(bands) if not FINISHED.search(a[-1].text)
    )
    pitch = min((step for step in steps if 0.9 < step < 2.5 and steps[step] > steps.total() / 5), default=1.2)
    lines = [
        _line(
            band, page, body, left, right, (band[0].y - above[0].y) / band[0].size / pitch if above else None
        )
        for above, band in zip([None, *bands], bands, strict=False)
    ]
    end = _footnotes_start(lines, body)
    at = 0
    while at < end:
        line, stop, rows = lines[at], at, list[list[str]]()
        if len(bands[at]) > 1 and line.size < 1.25 * body and not line.mono and not _LEADER.search(line.text):
            leaders = (
                n for n in range(at, end) if _LEADER.search(lines[n].text) or lines[n].size >= 1.25 * body
            )
            stop, rows = table_at(bands[: next(leaders, end)], at)
        if rows:
            yield from (
                replace(b, page=page) if isinstance(b, Block) else b for b in table_blocks(rows, line.bold)
            )
        elif _LEADER.search(line.text):
            yield passage.NAVIGATION
        else:
            yield replace(line, mono=line.mono and not body_is_mono)
        at = max(stop, at + 1)
    if end < len(lines):
        yield replace(passage.FOOTNOTES, count=sum(line.noted for line in lines[end:]))


def _footnotes_start(lines: Sequence[_Line], body: float) -> int:
    """Small print that ends a column, with a note's mark in it. It may begin with the end of an earlier note."""
    start = len(lines)
    while start and lines[start - 1].size < 0.93 * body:
        start -= 1
    first = next((at for at in range(start, len(lines)) if lines[at].noted), len(lines))
    carried = first < len(lines) and start > 0 and lines[start].size == lines[first].size
    return start if carried and lines[start].text[:1].islower() else first


def _line(band: Band, page: int, body: float, left: float, right: float, gap: float | None) -> _Line:
    main = max(band, key=lambda run: len(run.text))
    words = [word._replace(spaced=word.spaced or not at) for run in band for at, word in enumerate(run.words)]
    if len(words) > 1 and words[0].text == "o" and words[0].mono:  # Word's second level of bullet
        words[0] = words[0]._replace(text="•")
    lettered = [word for word in words if re.search(r"\w", word.text)] or words
    return _Line(
        text=spelt(words),
        terms=tuple(spelt(list(same)) for bold, same in groupby(words, lambda word: word.bold) if bold),
        page=page,
        size=main.size,
        large=main.size > 1.12 * body,
        bold=all(word.bold for word in lettered),
        mono=all(word.mono for word in lettered),
        noted=band[0].noted,
        indent=band[0].left - left,
        first_word=words[0].right - words[0].left,
        room=right - band[-1].right,
        width=right - left,
        gap=gap,
    )


def _paragraphs(items: Iterator[_Line | Block | LeftOut | Problem]) -> Blocks:
    held: list[_Line] = []
    indents: list[float] = []  # of the open lists
    for item in chain(items, [Block("paragraph")]):
        if held and (isinstance(item, Block) or (isinstance(item, _Line) and _breaks(held, item))):
            yield _block(held, indents)
            held = []
        if isinstance(item, _Line):
            held.append(item)
        else:
            yield item


def _breaks(held: list[_Line], line: _Line) -> bool:
    last, in_item = held[-1], bool(MARKER.match(held[0].text))
    finished, flows = bool(FINISHED.search(last.text)), runs_on(last.text, line.text)
    short = last.room > max(line.first_word + 1.5 * last.size, 0.12 * last.width)
    change = abs(line.size - last.size) / last.size
    if change > 0.08 and (change > 0.3 or finished or short or last.large or line.large or not line.gap):
        return True
    if (
        (line.gap or 0) > (1.5 if line.large and last.large else 1.25)
        or line.text[0] in BULLETS
        or len(held) > 300
    ):
        return True
    if (
        (line.gap is None and CAPTION.match(line.text))
        or (finished and _is_named(line))
        or (len(held) == 1 and _is_named(last) and not flows)
    ):
        return True
    if line.mono or last.mono:
        return line.mono != last.mono and (finished or short)
    if MARKER.match(line.text) and (
        finished or short or in_item or last.text.endswith((";", "; and", "; or"))
    ):
        return not HANGING.search(last.text) or in_item or short
    if (
        (last.bold and line.bold) or (last.large and line.large and len(held) == 1)
    ) and line.gap:  # a heading of two lines
        return finished or (short and not flows and last.room > last.width / 2 and last.indent < last.size)
    if last.bold != line.bold and (
        finished or (last.bold and len(held) == 1 and not flows and not line.terms)
    ):
        return True
    if _is_labelled(line) and (finished or _is_labelled(held[0]) or short):
        return True
    if flows:
        return False
    if line.gap is None and len(held) == 1 and is_title_case(last.text):
        return True
    shift = (line.indent - last.indent) / line.size
    hanging = len(held) == 1 and shift > 0
    if finished and (line.gap is None or (shift > 0.5 and not (hanging and in_item))):
        return True
    return short or (finished and shift < -0.5 and len(held) > 1)


def _is_named(line: _Line) -> bool:
    return reads_as_heading(line.text) and names_a_section(line.text)


def _is_labelled(line: _Line) -> bool:
    return bool(line.terms) and line.text.startswith(line.terms[0].rstrip(":") + ":")


def _block(lines: list[_Line], indents: list[float]) -> Block | LeftOut:
    first, text = lines[0], "\n".join(line.text for line in lines)
    if all(line.mono for line in lines):
        return passage.CODE
    block = Block("paragraph", text, page=first.page, guessed=True)
    marker, bold = MARKER.match(text), all(line.bold for line in lines)
    titular = len(lines) <= 3 and len(text.split()) <= 20 and not re.search(r"[a-z)][.:;,]$", text)
    plain = (text.isupper() and len(text) > 5 and len(lines) == 1) or _SECTION.match(text)
    marked = (
        first.large
        or (bold and not text[0].islower())
        or (plain and reads_as_heading(text.lstrip("0123456789. ")))
    )
    if titular and marked and text[0] not in BULLETS:
        return replace(block, kind="heading", level=1000 - 2 * round(first.size) - bold)
    block = replace(block, terms=_terms(lines))
    if not marker:
        indents.clear()
        return block
    indents[:] = [*(indent for indent in indents if indent < first.indent - 3), first.indent]
    return replace(block, kind="item", text=text[marker.end() :], level=len(indents))


def _terms(lines: list[_Line]) -> tuple[str, ...]:
    """A term in bold may run from one line into the next."""
    terms = list(lines[0].terms)
    for above, line in pairwise(lines):
        carried = (
            above.terms
            and line.terms
            and above.text.endswith(above.terms[-1])
            and line.text.startswith(line.terms[0])
        )
        terms += [f"{terms.pop()}\n{line.terms[0]}", *line.terms[1:]] if carried else line.terms
    return tuple(terms)
