"""Excel workbooks, with each cell as the text that Excel shows."""

import re
import warnings
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from pathlib import Path
from typing import Any

from qglight.errors import InputError, require
from qglight.io.tables import LINES_ABOVE_HEADER, column_names, known_columns
from qglight.text.rows import Columns

MAX_CELLS = 5_000_000

_LITERAL = r'"[^"]*"|\\.|[_*].|\[[^\]]*\]'
_NUMBER_PARTS = re.compile(rf"{_LITERAL}|(?P<digits>[#0][#0,]*(?:\.[#0]*)?|\.[#0]+)|.")
_DATE_PARTS = re.compile(rf"{_LITERAL}|am/pm|y+|m+|d+|h+|s+|.", re.IGNORECASE)
_SHORT_DATE = "mm-dd-yy"  # stands for the short date of the reader's country, which the file does not record


def sheet_records(path: Path, columns: Columns) -> Iterator[dict[str, str]]:
    """The rows of the one visible sheet that names the most known columns."""
    tables = []
    for sheet in _workbook(path).worksheets:
        if sheet.sheet_state == "visible" and (rows := _rows(sheet, path)):
            counts = [known_columns(cells, columns) for cells in rows[: LINES_ABOVE_HEADER + 1]]
            header, *body = rows[counts.index(max(counts)) :]
            tables.append((min(max(counts), 2) if body else -1, sheet.title, header, body))
    require(tables, f"{path} is empty")
    best = max(merit for merit, *_ in tables)
    (_, title, header, body), *others = (table for table in tables if table[0] == best)
    if others and best > 0:
        raise InputError(f"{path} has rows on the sheets {title!r} and {others[0][1]!r}: hide all but one")
    names = column_names(header, columns, path)
    yield from (dict(zip(names, cells, strict=True)) for cells in body if cells != header)


def _workbook(path: Path) -> Any:
    import openpyxl

    with path.open("rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions that it would lose in saving
        try:
            return openpyxl.load_workbook(stream, data_only=True)
        except Exception as error:  # its zip and XML parsers raise many unrelated types
            raise InputError(f"{path} is not a whole Excel workbook, or it has a password") from error


def _rows(sheet: Any, path: Path) -> list[list[str]]:
    """The rows that have any text. A cell merged over several rows belongs to each of them."""
    require(
        sheet.max_row * sheet.max_column <= MAX_CELLS,
        f"{path}: the sheet {sheet.title!r} spans more than {MAX_CELLS:,} cells. Save it as .csv.",
    )
    rows = [[shown(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows()]
    filled = [any(map(str.strip, cells)) for cells in rows]
    for merged in sheet.merged_cells.ranges:
        for cells in rows[merged.min_row : merged.max_row]:
            cells[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return [cells for cells, keep in zip(rows, filled, strict=True) if keep]


def shown(value: Any, number_format: str) -> str:
    """A value under its format code, with English names and separators."""
    from openpyxl.utils.escape import unescape

    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(Decimal(f"{value:.15g}" if isinstance(value, float) else value), number_format)
    if isinstance(value, date | time):
        return _date(value, "yyyy-mm-dd" if number_format == _SHORT_DATE else number_format.split(";")[0])
    return "" if value is None else unescape(str(value))


def _number(value: Decimal, number_format: str) -> str:
    """Fixed places, zeros in front, thousands, per cent and units. Any other format gives the plain number."""
    code, *others = number_format.split(";")
    sign = "-" if value < 0 and not others else ""
    parts = list(_NUMBER_PARTS.finditer(others[0] if value < 0 and others else code))
    patterns = [part["digits"] for part in parts if part["digits"]]
    if len(patterns) != 1 or patterns[0].endswith(",") or any(part[0] in "/?" for part in parts):
        return f"{value:f}"
    before, _, after = patterns[0].partition(".")
    size = abs(value) * 100 ** sum(part[0] == "%" for part in parts)
    size = size.quantize(Decimal(10) ** -len(after), context=Context(prec=999, rounding=ROUND_HALF_UP))
    whole, _, fraction = f"{size:{',' if ',' in before else ''}f}".partition(".")
    whole, fraction = (
        whole.lstrip("0").zfill(before.count("0")),
        fraction.rstrip("0").ljust(after.count("0"), "0"),
    )
    digits = f"{whole}.{fraction}".rstrip(".")
    return sign + "".join(digits if part["digits"] else _literal(part[0]) for part in parts).strip()


def _date(value: Any, code: str) -> str:
    when = datetime.combine(date.min, value) if isinstance(value, time) else value
    parts = _DATE_PARTS.findall(code)
    fields = {"yy": "%y", "yyyy": "%Y", "mm": "%m", "mmm": "%b", "mmmm": "%B", "dd": "%d", "ddd": "%a"}
    fields |= {"dddd": "%A", "hh": "%I" if "am/pm" in code.lower() else "%H", "ss": "%S", "am/pm": "%p"}
    texts = []
    for index, part in enumerate(parts):
        name = part.lower() * (2 if len(part) == 1 else 1)
        minutes = name == "mm" and ":" in parts[max(index - 1, 0) : index + 2]
        text = when.strftime("%M" if minutes else fields[name]) if name in fields else _literal(part)
        texts.append(text.removeprefix("0") if name in fields and len(part) == 1 else text)
    return "".join(texts)


def _literal(part: str) -> str:
    """Of `"km"`, `\\k`, `[$€-407]`, `[Red]` and the padding `_)`, what is displayed."""
    if part.startswith("[$"):
        return part[2:-1].partition("-")[0]
    return "" if part[0] in "[_*" else part.removeprefix("\\").strip('"')
