"""A table's cells under their heads, whatever format it came from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from qglight.documents import passage
from qglight.documents.blocks import Block, Blocks
from qglight.documents.headers import Grid, header_depth, key_width
from qglight.documents.marks import shown
from qglight.documents.passage import Cell, LeftOut
from qglight.documents.prose import BULLETS, FINISHED, is_sentence

_POINT = re.compile(
    rf"[{BULLETS}*·–—-]|\(?(?:[a-z]{{1,2}}|[ivx]{{1,5}}|\d{{1,3}})\)|(?:[a-z]|[ivx]+|\d{{1,3}})\."
)


def table_blocks(
    grid: Grid, marked: int = 0, presumed: bool = False, lines: Sequence[int | None] = ()
) -> Iterator[Block | LeftOut]:
    """A table's rows, or the items of a list that is laid out as one.

    Args:
        grid: Each row's texts. A merged cell stands in every place that it covers.
        marked: How many rows the author marked as the header, not counting a title across the table.
        presumed: The format makes the first row a header unless the author takes the trouble to stop it.
        lines: Where each row starts.
    """
    width = max(map(len, grid), default=0)
    rows = [
        (lines[at] if lines else None, [*map(str.strip, row), *[""] * (width - len(row))])
        for at, row in enumerate(grid)
        if any(map(str.strip, row))
    ]
    if is_list([row for _, row in rows]):
        yield from _items(rows)
        return
    while len(rows) > 1 and _is_title(rows[0][1]):
        line, row = rows.pop(0)
        title = max(row)
        yield Block("paragraph", title, line) if is_sentence(shown(title)) else passage.CAPTIONS
    seen = [[shown(text).strip() for text in row] for _, row in rows]
    depth = header_depth([row for row in seen if not is_across(row)], marked, presumed)
    depth = min(depth, next((at for at, row in enumerate(seen) if at and is_across(row)), depth))
    heads = _heads([row for _, row in rows[:depth]], width)
    keys = key_width(_heads(seen[:depth], width), [row for _, row in rows[depth:] if not is_across(row)])
    group: tuple[Cell, ...] = ()  # a row across the table, such as "Children", holds for those below it
    for at, (line, row) in enumerate(rows[depth:], depth + 1):
        if not is_across(row):
            yield Block("row", line=line, cells=group + _cells(row, heads, keys))
        elif at == len(rows) or is_sentence(shown(row[0])):
            yield Block("paragraph", row[0], line)
        else:
            group = (Cell(row[0], is_key=True),)


def is_across(row: Sequence[str]) -> bool:
    """Whether one cell takes the whole row."""
    return len(row) > 1 and len({*row}) == 1


def _is_title(row: Sequence[str]) -> bool:
    return is_across(row) or (len(row) > 2 and bool(row[0]) and not any(row[1:]))


def _heads(header: Grid, width: int) -> list[tuple[str, ...]]:
    """Where cells cannot be merged, an upper head is typed once and those beside it are left empty."""
    header = [list(row) for row in header]
    for row, below in pairwise(header):
        for column in range(1, width):
            row[column] = row[column] or (row[column - 1] if below[column] and below[column - 1] else "")
    return [tuple(dict.fromkeys(row[column] for row in header if row[column])) for column in range(width)]


def _cells(row: list[str], heads: list[tuple[str, ...]], keys: int) -> tuple[Cell, ...]:
    """A cell that spans columns with the same heads is given once."""
    cells = (Cell(text, heads[column], column < keys) for column, text in enumerate(row) if text)
    return tuple(next(same) for _, same in groupby(cells, lambda cell: (cell.text, cell.heads)))


def is_list(grid: Grid) -> bool:
    """Whether each row is a point such as "(a)" and its text. A lead-in may run across the table."""
    rows = [[text for text, _ in groupby(filter(None, map(str.strip, row)))] for row in grid]
    points = [row for row in rows if len(row) > 1]
    return bool(points) and all(len(row) == 2 and _POINT.fullmatch(shown(row[0])) for row in points)


def _items(rows: list[tuple[int | None, list[str]]]) -> Iterator[Block]:
    styles: list[str] = []  # of the open lists
    before = ""
    for line, row in rows:
        point, *rest = (text for text, _ in groupby(filter(None, row)))
        if not rest:
            yield Block("paragraph", point, line)
            continue
        roman = re.search("[ivx]", point) and not re.search("[hjuw]", before)  # (i) may follow (h)
        style, before = re.sub(r"\d+", "1", re.sub("[a-z]+", "i" if roman else "a", point)), point
        styles = styles[: styles.index(style) + 1] if style in styles else [*styles, style]
        yield Block("item", rest[0], line, level=len(styles))


def as_items(blocks: Blocks) -> Blocks:
    """Blocks that stand under a point or a head. Their own lists go a level deeper."""
    for block in blocks:
        if isinstance(block, Block) and block.kind in ("paragraph", "item"):
            block = replace(block, kind="item", level=1 if block.kind == "paragraph" else block.level + 1)
        yield block


def one_line(blocks: Iterable[object]) -> str:
    """The blocks in a cell or a heading, run together."""
    parts = [
        (block.text or ": ".join(cell.text for cell in block.cells)).strip()
        for block in blocks
        if isinstance(block, Block)
    ]
    line = ""
    for part in [part for part in parts if shown(part).strip()] or parts[:1]:
        bare = not line or FINISHED.search(line[-30:]) or line[-1] in ",;" or part[0] in ",;("
        line += f"{'' if bare else ','}{'' if part[:1] in ',;' else ' '}{part}"
    return line.strip()
