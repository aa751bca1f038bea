"""A table's cells under their columns' names."""

from collections.abc import Iterable, Iterator

from qglight.documents.blocks import Block
from qglight.documents.prose import FINISHED

Cells = tuple[tuple[str, str], ...]


def one_line(blocks: Iterable[object]) -> str:
    """The blocks in a cell or a heading, run together."""
    parts = [
        (block.text or ": ".join(text for _, text in block.cells)).strip()
        for block in blocks
        if isinstance(block, Block)
    ]
    line = ""
    for part in filter(None, parts):
        bare = not line or FINISHED.search(line[-9:]) or line[-1] in ",;" or part[0] in ",;("
        line += f"{'' if bare else ','}{'' if part[0] in ',;' else ' '}{part}"
    return line.strip()


def named_rows(grid: list[list[str]], has_header: bool) -> Iterator[Cells]:
    """The rows of a table whose header, if it has one, is its first row of several cells."""
    while len(grid) > 1 and len({*grid[0]} - {""}) < 2 and len(grid[0]) > 2:  # a title across the table
        yield cells_of([], grid[0])
        grid = grid[1:]
    headed = len(grid) > 1 and (has_header or are_column_names(grid[0]))
    for row in grid[headed:]:
        yield cells_of(grid[0] if headed else [], row)


def cells_of(names: list[str], row: list[str]) -> Cells:
    """A cell that spans columns is given once."""
    cells = list(zip(names + [""] * len(row), row, strict=False))
    return (("", row[0]),) if len({*row}) == 1 and len(row) > 1 else tuple(dict.fromkeys(cells))


def are_column_names(texts: list[str]) -> bool:
    """Word processors seldom mark a header row. Two plain columns may as well be names and their values."""
    values = len(texts) == 2 and (
        texts[0].endswith(":") or any(character.isdigit() for character in texts[1])
    )
    return not values and all(
        len(text.split()) <= 5 and not (text.endswith(".") and " " in text) for text in texts
    )
