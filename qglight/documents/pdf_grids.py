"""A PDF's tables that have a border round every cell, which shows the cells that are merged."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from qglight.documents.pdf_drawing import Shape
from qglight.documents.pdf_runs import Band, Run, Word, bands, spelt, written

_NEAR = 4  # points: lines nearer than this are one border
_MAX_RULES = 500  # more are a chart's or a map's
_MAX_LINES = 15  # in a cell. More is a column of the page, in a frame


@dataclass
class Grid(Run):
    """Stands for its table among a page's runs. A merged cell's text is in every place that it covers."""

    rows: list[list[str]]
    bold: int  # how many of its first rows


def with_grids(lines: list[Band], rules: Sequence[Shape], uprights: Sequence[Shape]) -> list[Band]:
    if len(uprights) < 3 or max(len(rules), len(uprights)) > _MAX_RULES:
        return lines
    runs = list(chain.from_iterable(lines))
    for posts in _groups(uprights):
        top, bottom = min(post.top for post in posts), max(post.bottom for post in posts)
        beams = [rule for rule in rules if any(_meet(rule, post) for post in posts)]
        for frame in _frames(beams):
            own = [post for post in posts if frame.left - _NEAR < post.x < frame.right + _NEAR]
            frame = frame._replace(top=top, bottom=bottom)
            inside = [run for run in runs if frame.holds((run.left + run.right) / 2, run.y)]
            levels = [beam for beam in beams if frame.left < beam.x < frame.right]
            if inside and (grid := _grid(frame, inside, levels, own)):
                taken = set(map(id, inside))
                runs = [*(run for run in runs if id(run) not in taken), grid]
    return bands(runs)


def _meet(beam: Shape, post: Shape) -> bool:
    return beam.left - _NEAR < post.x < beam.right + _NEAR and post.top - _NEAR < beam.y < post.bottom + _NEAR


def _groups(uprights: Iterable[Shape]) -> Iterator[list[Shape]]:
    """Those that share a stretch of the page's height."""
    group, bottom = list[Shape](), 0.0
    for post in sorted(uprights, key=lambda post: post.top):
        if group and post.top > bottom + _NEAR:
            yield group
            group = []
        bottom = max(bottom, post.bottom) if group else post.bottom
        group.append(post)
    yield group


def _frames(beams: Iterable[Shape]) -> list[Shape]:
    """The stretches of the page's width that level lines cover."""
    frames: list[Shape] = []
    for beam in sorted(beams):
        if frames and beam.left < frames[-1].right + _NEAR:
            frames[-1] = frames[-1]._replace(right=max(frames[-1].right, beam.right))
        else:
            frames.append(beam)
    return frames


def _borders(places: Iterable[float]) -> list[float]:
    ordered = sorted(places)
    return [ordered[0], *(place for before, place in pairwise(ordered) if place - before > _NEAR)]


def _grid(frame: Shape, runs: list[Run], beams: list[Shape], posts: list[Shape]) -> Grid | None:
    xs = _borders([frame.left, frame.right, *(post.x for post in posts)])
    ys = _borders([frame.top, frame.bottom, *(beam.y for beam in beams)])
    if len(xs) < 3 or len(ys) < 3:
        return None

    def covered(borders: list[float], place: float, walls: Iterable[float]) -> range:
        """The columns, or the rows, between the nearest walls."""
        stops = sorted({0, len(borders) - 1, *(bisect(borders, wall) - 1 for wall in walls)})
        after = min(max(bisect(stops, bisect(borders, place) - 1), 1), len(stops) - 1)
        return range(stops[after - 1], stops[after])

    cells = defaultdict[tuple[range, range], list[list[Word]]](list)  # each one's lines
    for band in bands(runs):
        y, line = band[0].y - band[0].size / 3, defaultdict[tuple[range, range], list[Word]](list)
        walls = [post.x for post in posts if post.top < y < post.bottom]
        for run in band:
            for word in run.words:
                x = (word.left + word.right) / 2
                down = covered(ys, y, (beam.y for beam in beams if beam.left < x < beam.right))
                spaced = word.spaced or word is run.words[0]
                line[down, covered(xs, x, walls)].append(word._replace(spaced=spaced))
        for place, words in line.items():
            cells[place].append(words)
    if len(cells) < 4 or not _are_cells(cells):
        return None

    rows, plain = [[""] * (len(xs) - 1) for _ in ys[1:]], set[int]()
    for (down, across), lines in cells.items():
        plain.update(down if not all(word.bold for words in lines for word in words) else ())
        for row in down:
            for column in across:
                rows[row][column] = "\n".join([rows[row][column], *map(written, lines)]).strip()
    first = min(runs, key=lambda run: run.y)
    stand_in = Word("Table", frame.left, frame.right, first.y, first.size, False, False, False)
    bold = sum(len({*row}) > 1 for row in rows[: min(plain, default=0)])
    return Grid([stand_in], first.order, rows, bold)


def _are_cells(cells: dict[tuple[range, range], list[list[Word]]]) -> bool:
    """Not if several rows lie between two borders, so that each of their cells is a list."""
    listed = defaultdict[range, list[bool]](list)
    for (down, _), lines in cells.items():
        fresh = len(lines) > 1 and not any(spelt(words)[0].islower() for words in lines[1:])
        listed[down].append(fresh and down.start > 0)
    crowded = any(len(lines) > _MAX_LINES for lines in cells.values())
    return not crowded and not any(len(row) > 1 and all(row) for row in listed.values())
