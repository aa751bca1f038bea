"""The layout of a PDF's page: its running header and footer, its columns in order, and its tables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median

from qglight.documents.furniture import is_page_label, pattern_of
from qglight.documents.pdf_text import Page, Run
from qglight.documents.prose import FINISHED

Band = list[Run]  # the runs on one baseline, from left to right
Span = tuple[float, float]

_EDGE_BANDS = 3
_MARGIN = 0.13  # of the page's height
_PAGE_NUMBER = re.compile(r"[-–— ]*(?:\d{1,5}|[ivxl]{1,6})[-–— ]*|\d+ ?/ ?\d+")


def bands(runs: Iterable[Run]) -> list[Band]:
    found: list[Band] = []
    for run in sorted(runs, key=lambda run: run.y):
        if found and run.y - found[-1][0].y < 0.5 * max(run.size, found[-1][0].size):
            found[-1].append(run)
        else:
            found.append([run])
    return [sorted(band, key=lambda run: run.left) for band in found]


def text_of(band: Band) -> str:
    return " ".join(run.text for run in band)


class Edges:
    """The first and last few lines of a page, among which are its header and footer."""

    def __init__(self, page: Page) -> None:
        self.page, self.bands = page, bands(page.runs)
        self.outer = [*self.bands[:_EDGE_BANDS], *self.bands[-_EDGE_BANDS:]]

    def body(self, neighbours: Sequence["Edges"], body_size: float) -> list[Band]:
        """The page without what the pages around it repeat."""
        kept = self.bands
        for _ in ("from the top", "from the bottom"):
            count = 0
            for at, band in enumerate(kept[:_EDGE_BANDS]):
                gaps = [
                    abs(b[0].y - a[0].y) / max(a[0].size, 8) for a, b in pairwise(kept[at : _EDGE_BANDS + 1])
                ]
                apart = not gaps or max(gaps) > 1.7
                if at == count and self._is_furniture(band, neighbours, apart, body_size):
                    count += 1
                elif self._in_margin(band) and is_page_label(text_of(band)) and (not gaps or gaps[0] > 1.7):
                    count = at + 1 if not any(FINISHED.search(text_of(b)) for b in kept[count:at]) else count
            kept = kept[count:][::-1]
        return kept

    def _in_margin(self, band: Band) -> bool:
        place = (band[0].y - self.page.top) / (self.page.bottom - self.page.top or 1)
        return not _MARGIN < place < 1 - _MARGIN

    def _is_furniture(self, band: Band, neighbours: Sequence["Edges"], apart: bool, body_size: float) -> bool:
        text = text_of(band)
        if (apart and _PAGE_NUMBER.fullmatch(text)) or any(is_page_label(run.text) for run in band):
            return True
        level = [
            (other.page.number, text_of(line))
            for other in neighbours
            for line in other.outer
            if abs(line[0].y - band[0].y) < 3 and abs(line[0].size - band[0].size) < 1
        ]
        large, sentence = (
            min(run.size for run in band) > 1.15 * body_size,
            FINISHED.search(text) and text[-1] != ":",
        )
        same = sum(other == text for _, other in level)
        if same and large:  # or a title that two slides share
            return same >= min(3, len(neighbours)) and self._in_margin(band) and self.page.number > 1
        if same and (apart or (len(band) == 1 and not sentence)):
            return (self._in_margin(band) and (apart or same > 1 or len(neighbours) == 1)) or (
                same > 1 and not sentence
            )
        if not apart or (large and len(band) == 1) or (sentence and band[0].size >= body_size):
            return False
        # A header that names the section still holds the page's number.
        offsets = _offsets(text, self.page.number)
        counted = any(offsets & _offsets(other, number) for number, other in level)
        alike = any(pattern_of(other) == pattern_of(text) for _, other in level)
        heading = all(word.bold for run in band for word in run.words) and len(band) == 1
        return (counted or alike) and not heading and (self._in_margin(band) or (counted and len(band) > 1))


def _offsets(text: str, page: int) -> set[int]:
    return {int(number) - page for number in re.findall(r"^\d{1,5}(?= )|(?<= )\d{1,5}$", text)}


def columns(lines: list[Band], depth: int = 0) -> Iterator[list[Band]]:
    """The parts of a page in reading order, cut again and again along the longest gutter."""
    for start, stop, x in _gutters(lines) if depth < 12 else ():
        left = [run for band in lines[start:stop] for run in band if run.left < x]
        right = [run for band in lines[start:stop] for run in band if run.left >= x]
        if _are_columns(left, right, x):
            cut = _strip_end(lines, start, stop, x) if _turns(left, right, x) < stop - start else None
            parts = (
                [lines[:cut], lines[cut:]]
                if cut
                else [lines[:start], bands(left), bands(right), lines[stop:]]
            )
            for part in parts:
                yield from columns(part, depth + 1)
            return
    if lines:
        yield lines


def _gutters(lines: list[Band]) -> list[tuple[int, int, float]]:
    """Each stretch of lines that leave a place `x` clear and have text on both sides of it, longest first."""
    places = {round(run.left - 0.4 * run.size) for band in lines for run in band[1:]}
    starts = [round(band[0].left - 0.4 * band[0].size) for band in lines]
    places |= {x for x in starts if x > min(starts) + 100 and starts.count(x) > 2}  # columns out of step
    found = []
    for x in sorted(places)[:: 1 + len(places) // 200]:
        crossing = [at for at, band in enumerate(lines) if any(run.left < x < run.right for run in band)]
        for before, stop in pairwise([-1, *crossing, len(lines)]):
            start = before + 1
            on_right = [at for at in range(start, stop) if lines[at][-1].left >= x]
            if on_right and stop < len(lines):  # a heading below the columns belongs to what follows it
                gaps = (
                    at for at in range(stop - 1, on_right[-1], -1) if _gap(lines[at - 1], lines[at]) > 1.8
                )
                stop = next((at for at in gaps if stop - at <= 2), stop)
            on_left = sum(band[0].left < x for band in lines[start:stop])
            if on_right and on_left > 1:
                found.append((min(on_left, len(on_right)), start, stop, x))
    return [(start, stop, x) for _, start, stop, x in sorted(found, key=lambda item: -item[0])[:30]]


def _gap(above: Band, below: Band) -> float:
    return (below[0].y - above[0].y) / min(above[0].size, below[0].size)


def _strip_end(lines: list[Band], start: int, stop: int, x: float) -> int | None:
    """A gap across both columns that the drawing order does not flow over, as below a masthead or above a table."""
    for at in sorted(range(start + 1, stop), key=lambda at: -_gap(lines[at - 1], lines[at]))[:5]:
        above, below = ([run for band in part for run in band] for part in (lines[start:at], lines[at:stop]))
        orders = [
            [run.order for run in runs if (run.left < x) == side]
            for side in (True, False)
            for runs in (above, below)
        ]
        middles = [median(order) for order in orders if order]
        if _gap(lines[at - 1], lines[at]) > 1.6 and middles != sorted(middles):
            return at
    return None


def _turns(left: list[Run], right: list[Run], x: float) -> int:
    """How often the drawing crosses the gutter."""
    sides = [run.left < x for run in sorted(left + right, key=lambda run: run.order)]
    return sum(a != b for a, b in pairwise(sides))


def _are_columns(left: list[Run], right: list[Run], x: float) -> bool:
    """A table is drawn a row at a time, and its cells are short. Columns are drawn in turn, or hold prose."""
    nearest = ([band[-1] for band in bands(left)], [band[0] for band in bands(right)])
    words = [median(len(run.text.split()) for run in side) for side in nearest]
    fewest, most = sorted(map(len, nearest))
    level = (
        nearest[1][0].y < nearest[0][0].y + nearest[0][0].size
    )  # else it is a wide space in justified prose
    if (
        _turns(left, right, x) <= 1 + fewest // 3
        and max(words) >= 3
        and (fewest > 2 or (min(words) >= 3 and level))
    ):
        return True
    wrapped = all(any(run.text[0].islower() for run in side) for side in nearest)
    return (
        min(words) >= 4
        and fewest > (1 if level else 2)
        and (wrapped or (min(words) >= 5 and fewest > min(0.7 * most, 8)))
    )


def table_at(lines: Sequence[Band], start: int) -> tuple[int, list[list[str]]]:
    """The end and the cells of the table that begins at a line: several lines with the same gaps in them."""
    spans, stop, size = _merged([], lines[start]), start + 1, lines[start][0].size
    for at in range(start + 1, len(lines)):
        wider = _merged(spans, lines[at])
        if len(wider) < max(len(spans), 2) or _gap(lines[at - 1], lines[at]) > 3.2:
            break
        first, close = lines[at][0], _gap(lines[at - 1], lines[at]) < 1.6
        if len(lines[at]) > 1 or (close and (first.left > wider[0][1] or first.text[0].islower())):
            spans, stop = wider, at + 1
        elif at > stop or not close:
            break
    full = sum(len(band) > 1 for band in lines[start:stop])
    widest = max((b[0] - a[1] for a, b in pairwise(spans)), default=0)
    ragged = len({round(band[-1].right / size) for band in lines[start:stop]}) > 1
    if full < 2 or (full == 2 and widest < 2 * size and not (ragged and len(spans) > 2)):
        return start, []  # justified prose has wide gaps too

    rows: list[list[str]] = []
    for at in range(start, stop):
        cells = [" ".join(run.text for run in lines[at] if a <= run.left <= b) for a, b in spans]
        cells = [re.sub(r"(?: ?\.){3,}$| \.\.$", "", cell) for cell in cells]
        carried = (
            not cells[0]
            or len(lines[at]) == 1
            or (cells[0][0].islower() and rows and rows[-1][0][:1].isupper() and len(rows) > 1)
        )
        if rows and (carried or (len(rows) == 1 and not rows[0][0] and _gap(lines[at - 1], lines[at]) < 1.1)):
            rows[-1] = [f"{above}\n{cell}".strip() for above, cell in zip(rows[-1], cells, strict=True)]
        else:
            rows.append(cells)
    return stop, rows


def _merged(spans: Sequence[Span], band: Band) -> list[Span]:
    merged: list[Span] = []
    for left, right in sorted([*spans, *((run.left, run.right) for run in band)]):
        if merged and left < merged[-1][1] + 0.5 * band[0].size:
            merged[-1] = (merged[-1][0], max(merged[-1][1], right))
        else:
            merged.append((left, right))
    return merged
