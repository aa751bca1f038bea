"""An HTML table's rows, with each cell under its column's name."""

from collections.abc import Callable
from typing import Any

from qglight.documents.tables import Cells, are_column_names, cells_of

_MAX_SPAN = 100


def table_rows(
    table: Any, text_of: Callable[[Any], str], hidden: Callable[[Any], bool]
) -> list[tuple[Any, Cells]]:
    """Each row's element and cells. A table that only lays out a page has none."""
    rows = [row for row in table.xpath("tr|*/tr") if not hidden(row) and row.xpath("td|th")]
    cells = [[cell for cell in row.xpath("td|th") if not hidden(cell)] for row in rows]
    laid_out = table.xpath(".//table|.//h1|.//h2|.//h3|.//pre|.//td[count(p) > 2]") and not table.xpath(
        "tr/th|*/tr/th"
    )
    if laid_out or table.get("role") == "presentation" or len(rows) < 2 or max(map(len, cells)) < 2:
        return []

    found, names = list[tuple[Any, Cells]](), list[str]()
    marked = any(len(row) > 1 and _is_header(row) for row in cells)
    previous_was_header = False
    for row, own, texts in zip(rows, cells, _grid(cells, text_of), strict=True):
        if len(own) == 1 and len(set(texts)) == 1 and own[0].tag == "th":
            continue  # a title across the table
        if _is_header(own) if marked else not found and not names and _may_name_columns(own, texts):
            above = names if previous_was_header else []
            names = [
                " ".join(dict.fromkeys([*above[at : at + 1], text])).strip() for at, text in enumerate(texts)
            ]
            previous_was_header = True
        else:
            found.append((row, cells_of(names, texts)))
            previous_was_header = False
    return found


def _is_blank(cell: Any) -> bool:
    return not "".join(cell.itertext()).strip()


def _is_header(cells: list[Any]) -> bool:
    in_head = bool(cells) and cells[0].getparent().getparent().tag == "thead"
    named = sum(cell.tag == "th" for cell in cells) > 1 or (len(cells) == 2 and cells[1].tag == "th")
    return in_head or (named and all(cell.tag == "th" or _is_blank(cell) for cell in cells))


def _may_name_columns(cells: list[Any], texts: list[str]) -> bool:
    bold = all(cell.xpath(".//b|.//strong") or _is_blank(cell) for cell in cells)
    return len(cells) > 1 and all(cell.tag == "td" for cell in cells) and (bold or are_column_names(texts))


def _grid(rows: list[list[Any]], text_of: Callable[[Any], str]) -> list[list[str]]:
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


def _span(cell: Any, name: str) -> int:
    value = cell.get(name, "").strip()
    return min(max(int(value), 1), _MAX_SPAN) if value.isdecimal() and len(value) < 9 else 1
