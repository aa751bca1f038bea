"""A PDF's tables, known by the gaps that run down through several lines."""

import re
from bisect import bisect
from collections.abc import Sequence
from functools import reduce
from itertools import groupby, pairwise

from qglight.documents.pdf_drawing import Shape
from qglight.documents.pdf_runs import Band, gap_between, words_of, written

Span = tuple[float, float]


def table_at(lines: Sequence[Band], start: int, rules: Sequence[Shape]) -> tuple[int, list[list[str]]]:
    """The end and the cells of the table that begins at a line: several lines with the same gaps in them."""
    spans, stop, size = _merged([], lines[start]), start + 1, lines[start][0].size
    for at in range(start + 1, len(lines)):
        wider = _merged(spans, lines[at])
        if len(wider) < max(len(spans), 2) or gap_between(lines[at - 1], lines[at]) > 3.2:
            break
        first, close = lines[at][0], gap_between(lines[at - 1], lines[at]) < 1.6
        if len(lines[at]) > 1 or (close and (first.left > wider[0][1] or first.text[0].islower())):
            spans, stop = wider, at + 1
        elif at > stop or not close:
            break
    full = sum(len(band) > 1 for band in lines[start:stop])
    widest = max((b[0] - a[1] for a, b in pairwise(spans)), default=0)
    ragged = len({round(band[-1].right / size) for band in lines[start:stop]}) > 1
    if full < 2 or (full == 2 and widest < 2 * size and not (ragged and len(spans) > 2)):
        return start, []  # justified prose has wide gaps too
    below = reduce(_merged, lines[start + 1 : stop], list[Span]())
    upper, lower = lines[start : start + 2]
    if stop - start > 2 and len(upper) < len(below) and len(lower) > 1 and lower[0].left > below[0][1]:
        rows = _rows(lines[start + 1 : stop], below, rules)
        return stop, [_upper_heads(upper, below, rows[0]), *rows]
    return stop, _rows(lines[start:stop], spans, rules)


def _upper_heads(line: Band, spans: Sequence[Span], lower: Sequence[str]) -> list[str]:
    """A head over several columns stands at the left of the first, or in the middle of them all."""
    heads, free = [""] * len(spans), list(line)
    for at, (left, right) in enumerate(spans):
        if not lower[at]:
            own = [run for run in free if left < run.right and run.left < right]
            heads[at], free = written(words_of(own)), [run for run in free if run not in own]
    flush = all(any(abs(run.left - left) < 2 for left, _ in spans) for run in free)
    for at, (left, right) in enumerate(spans):
        near = [run for run in free if run.left < right or not flush]
        if lower[at] and near:
            head = near[-1] if flush else min(near, key=lambda run: abs(run.left + run.right - left - right))
            heads[at] = written(head.words)
    return heads


def _rows(lines: Sequence[Band], spans: Sequence[Span], rules: Sequence[Shape]) -> list[list[str]]:
    """A line is a row, unless it only carries on the cells above. A merged first cell is given to each row."""
    first, last = (
        [
            rule.y
            for rule in rules
            if rule.left < (left + right) / 2 < rule.right and lines[0][0].y < rule.y < lines[-1][0].y
        ]
        for left, right in (spans[0], spans[-1])
    )
    ruled = len(last) > 1  # between its rows, and not only under its header
    rows: list[list[str]] = []
    heights: list[float] = []
    for above, line in zip([lines[0], *lines], lines, strict=False):
        parts = [[run for run in line if left <= run.left <= right] for left, right in spans]
        cells = [re.sub(r"(?: ?\.){3,}$| \.\.$", "", written(words_of(part))) for part in parts]
        parted = bisect(last, above[0].y) < bisect(last, line[0].y)
        if rows and _carries_on(rows, cells, gap_between(above, line), parted if ruled else None):
            rows[-1] = [f"{upper}\n{cell}".strip() for upper, cell in zip(rows[-1], cells, strict=True)]
        else:
            rows.append(cells)
            heights.append(line[0].y)
    if ruled:
        for _, same in groupby(zip(heights[1:], rows[1:], strict=True), lambda row: bisect(first, row[0])):
            group = [row for _, row in same]
            if len(names := [row[0] for row in group if row[0]]) == 1:
                for row in group:
                    row[0] = names[0]
    elif (
        len(rows) > 2 and all(rows[0]) and rows[1][0]
    ):  # else a name may stand amid its rows, or at their foot
        for upper, row in pairwise(rows[1:]):
            row[0] = row[0] or upper[0]
    return rows


def _carries_on(rows: list[list[str]], cells: list[str], gap: float, parted: bool | None) -> bool:
    """`parted` is whether a rule lies above the line, in a table that has rules between its rows."""
    if sum(map(bool, cells)) == 1:
        return not parted or bool(cells[0])
    if parted:
        return False
    if len(rows) == 1 and not rows[0][0] and gap < 1.1:
        return True
    if cells[0]:
        return cells[0][0].islower() and rows[-1][0][:1].isupper() and len(rows) > 1
    fresh = len(cells) > 2 and not any(cell[:1].islower() or cell[:1] == "(" for cell in cells)
    return parted is False or not (fresh and all(cells[1:]) and gap > 1.1)


def _merged(spans: Sequence[Span], band: Band) -> list[Span]:
    merged: list[Span] = []
    for left, right in sorted([*spans, *((run.left, run.right) for run in band)]):
        if merged and left < merged[-1][1] + 0.5 * band[0].size:
            merged[-1] = (merged[-1][0], max(merged[-1][1], right))
        else:
            merged.append((left, right))
    return merged
