"""An HTML table as a grid of texts."""

from collections.abc import Callable

from qglight.documents.blocks import Blocks
from qglight.documents.html_marks import Element
from qglight.documents.tables import is_across, is_list, table_blocks

_MAX_SPAN = 100


class Table:
    def __init__(self, table: Element, is_absent: Callable[[Element], bool]) -> None:
        self._table = table
        self.rows = [row for row in table.xpath("tr|*/tr") if not is_absent(row) and row.xpath("td|th")]
        self.cells = [[cell for cell in row.xpath("td|th") if not is_absent(cell)] for row in self.rows]

    @property
    def holds_points(self) -> bool:
        """Laws are published so, with a table for each point and tables within it for its own points."""
        points = [[*map(_text, row[:-1]), "text"] for row in self.cells]
        return min(map(len, points), default=0) > 1 and is_list(points) and self.is_layout

    @property
    def is_layout(self) -> bool:
        """Whether it only lays out a page."""
        table = self._table
        if table.get("role") == "presentation" or len(self.rows) < 2 or max(map(len, self.cells)) < 2:
            return True
        return bool(table.xpath(".//table|.//h1|.//h2|.//h3|.//pre|.//td[count(p) > 2]")) and not table.xpath(
            "tr/th|*/tr/th"
        )

    def blocks(self, text_of: Callable[[Element], str], lines: list[int | None]) -> Blocks:
        """A header further down starts a table of its own."""
        grid = _grid(self.cells, text_of)
        presumed = "data-presumed" in self._table.attrib
        rows = [at for at, texts in enumerate(grid) if not is_across(texts) and any(texts)]
        if presumed or not any(_is_header(self.cells[at]) for at in rows):
            bold = [_is_bold(self.cells[at]) for at in rows[:2]] == [True, False]
            yield from table_blocks(grid, bold, presumed, lines)
            return
        start, marked, in_body = 0, 0, False
        for at in rows:
            if not _is_header(self.cells[at]):
                in_body = True
                continue
            if in_body and at != rows[-1]:
                yield from table_blocks(grid[start:at], marked, lines=lines[start:at])
                start, marked, in_body = at, 0, False
            marked += not in_body
        yield from table_blocks(grid[start:], marked, lines=lines[start:])


def _text(element: Element) -> str:
    return "".join(element.itertext()).strip()


def _is_header(cells: list[Element]) -> bool:
    in_head = bool(cells) and cells[0].getparent().getparent().tag == "thead"
    named = sum(cell.tag == "th" for cell in cells) > 1 or (len(cells) == 2 and cells[1].tag == "th")
    return in_head or (named and all(cell.tag == "th" or not _text(cell) for cell in cells))


def _is_bold(cells: list[Element]) -> bool:
    return all("".join(map(_text, cell.xpath(".//b|.//strong"))) == _text(cell) for cell in cells)


def _grid(rows: list[list[Element]], text_of: Callable[[Element], str]) -> list[list[str]]:
    """A cell that spans rows or columns stands in each of them."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    for number, cells in enumerate(rows):
        column = 0
        for cell in cells:
            while column in grid[number]:
                column += 1
            text, width = text_of(cell), _span(cell, "colspan")
            for line in grid[number : number + _span(cell, "rowspan")]:
                line.update(dict.fromkeys(range(column, column + width), text))
            column += width
    return [[line.get(column, "") for column in range(max(line, default=-1) + 1)] for line in grid]


def _span(cell: Element, name: str) -> int:
    value = cell.get(name, "").strip()
    return min(max(int(value), 1), _MAX_SPAN) if value.isdecimal() and len(value) < 9 else 1
