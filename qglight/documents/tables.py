"""An HTML table's rows, with each cell under its column's name."""

from collections.abc import Callable
from typing import Any

Cells = tuple[tuple[str, str], ...]
_MAX_COLUMNS = 100


def table_rows(
    table: Any, text_of: Callable[[Any], str], hidden: Callable[[Any], bool]
) -> list[tuple[Any, Cells]] | None:
    """Each row's element and cells, or None for a table that only lays out a page."""
    rows = [row for row in table.xpath("tr|*/tr") if not hidden(row)]
    cells = [[cell for cell in row.xpath("td|th") if not hidden(cell)] for row in rows]
    laid_out = table.xpath(".//table|.//h1|.//h2|.//h3|.//td[count(p) > 2]") and not table.xpath(
        "tr/th|*/tr/th"
    )
    if laid_out or table.get("role") == "presentation" or len(rows) < 2 or max(map(len, cells)) < 2:
        return None

    found, names = [], list[str]()
    marked = any(len(row) > 1 and _is_header(row) for row in cells)
    previous_was_header = False
    for row, own, texts in zip(rows, cells, _grid(cells, text_of), strict=True):
        if len(own) == 1 and len(set(texts)) == 1 and len(texts) > 1 and own[0].tag == "th":
            continue  # a title across the table
        if _is_header(own) if marked else not found and not names and _may_name_columns(own, texts, text_of):
            above = names if previous_was_header else []
            names = [
                " ".join(dict.fromkeys([*above[at : at + 1], text])).strip() for at, text in enumerate(texts)
            ]
            previous_was_header = True
            continue
        previous_was_header = False
        named = zip(names + [""] * len(texts), texts, strict=False)
        found.append((row, tuple(dict.fromkeys(named))))
    return found or None


def _is_header(cells: list[Any]) -> bool:
    in_head = bool(cells) and cells[0].getparent().getparent().tag == "thead"
    return in_head or (
        len(cells) > 1 and all(cell.tag == "th" or not "".join(cell.itertext()).strip() for cell in cells)
    )


def _may_name_columns(cells: list[Any], texts: list[str], text_of: Callable[[Any], str]) -> bool:
    """Word processors seldom mark a header row. Two plain columns are as likely to be names and values."""
    bold = all(cell.xpath(".//b|.//strong") or not text_of(cell) for cell in cells)
    return all(cell.tag == "td" for cell in cells) and (bold or are_column_names(texts))


def are_column_names(texts: list[str]) -> bool:
    words = [len(text.split()) for text in texts]
    values = len(texts) == 2 and (
        texts[0].endswith(":") or any(character.isdigit() for character in texts[1])
    )
    return not values and max(words) <= 5 and not any(text.endswith(".") and " " in text for text in texts)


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
    return min(max(int(value), 1), _MAX_COLUMNS) if value.isdecimal() and len(value) < 9 else 1
