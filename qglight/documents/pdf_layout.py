"""The columns of a PDF's page, in reading order."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from qglight.documents.pdf_runs import Band, Run, bands, gap_between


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
                    at
                    for at in range(stop - 1, on_right[-1], -1)
                    if gap_between(lines[at - 1], lines[at]) > 1.8
                )
                stop = next((at for at in gaps if stop - at <= 2), stop)
            on_left = sum(band[0].left < x for band in lines[start:stop])
            if on_right and on_left > 1:
                found.append((min(on_left, len(on_right)), start, stop, x))
    return [(start, stop, x) for _, start, stop, x in sorted(found, key=lambda item: -item[0])[:30]]


def _strip_end(lines: list[Band], start: int, stop: int, x: float) -> int | None:
    """A gap across both columns that the drawing order does not flow over, as below a masthead or above a table."""
    for at in sorted(range(start + 1, stop), key=lambda at: -gap_between(lines[at - 1], lines[at]))[:5]:
        above, below = ([run for band in part for run in band] for part in (lines[start:at], lines[at:stop]))
        orders = [
            [run.order for run in runs if (run.left < x) == side]
            for side in (True, False)
            for runs in (above, below)
        ]
        middles = [median(order) for order in orders if order]
        if gap_between(lines[at - 1], lines[at]) > 1.6 and middles != sorted(middles):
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
