"""CSV and TSV as people save them: finding the header, and telling stray quotation marks from real ones."""

import codecs
import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from qglight.errors import InputError, require
from qglight.io.files import from_cell, reading
from qglight.io.formats import Unreadable
from qglight.text.rows import Columns

LINES_ABOVE_HEADER = 20


class Doubtful(dict[str, str]):
    """A record with cells whose leading apostrophe may be text or an escape. `other` is the less likely reading."""

    other: dict[str, str]


class _StrayQuote(InputError):
    def __init__(self, path: Path, line: int, cause: object) -> None:
        super().__init__(
            f"{path}, line {line}: unbalanced quotation marks ({cause}). "
            "Quote the whole cell and double each mark inside it, or save the rows as .jsonl."
        )


def table_records(path: Path, columns: Columns) -> Iterator[Any]:
    """The header is the first line that names the columns, and it settles the delimiter."""
    csv.field_size_limit(2**31 - 1)
    table = _find_table(path, columns)
    # Tab-separated files are often written without quoting, so a quotation mark may be plain text.
    rows = table.rows(quoted=table.delimiter != "\t" or table.is_well_quoted())
    header = next(rows)
    names = column_names(list(map(from_cell, header)) if table.ours else header, columns, path)
    for cells in rows:
        if any(cell.strip() for cell in cells[len(header) :]):
            yield Unreadable(f"more cells than the header: quote cells that hold {table.delimiter!r}")
        elif any(cell.strip() for cell in cells) and cells != header:
            record = dict(zip(names, cells + [""] * len(header), strict=False))
            unescaped = {name: from_cell(cell) for name, cell in record.items()}
            if unescaped != record:
                likely, other = (unescaped, record) if table.ours else (record, unescaped)
                record = doubtful = Doubtful(likely)
                doubtful.other = other
            yield record


def column_names(header: Sequence[str], columns: Columns, path: Path) -> list[str]:
    """The header with its repeats numbered, so that no column is lost. A field may have only one."""
    fields = [field for column in header if (field := columns.field(column))]
    if repeated := {field for field in fields if fields.count(field) > 1}:
        raise InputError(f"{path} has more than one column for {min(repeated)!r}")
    names: dict[str, None] = {}
    for number, column in enumerate(header, 1):
        names[f"{column} ({number})" if column in names else column] = None
    return list(names)


def known_columns(cells: Sequence[str], columns: Columns) -> int:
    return len({columns.field(cell) for cell in cells} - {None})


@dataclass(frozen=True)
class _Table:
    """`skip` lines stand above the header. `ours` says that the file opens as `write_csv` opens one."""

    path: Path
    skip: int
    delimiter: str
    ours: bool

    def rows(self, quoted: bool) -> Iterator[list[str]]:
        """The cells of the header, and then of each record."""
        lines: list[str] = []  # those of the record at hand

        def remembered(line: str) -> str:
            lines.append(line)
            return line

        with reading(self.path, newline="") as stream:
            reader = csv.reader(
                map(remembered, islice(stream, self.skip, None)),
                delimiter=self.delimiter,
                quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
                skipinitialspace=self.delimiter != "\t",
                strict=True,
            )
            header, width = "", 0
            try:
                for cells in reader:
                    header, width = header or lines[0], width or len(cells)
                    if len(lines) > 1 and not self.ours and self._merged(lines, cells, header, width):
                        raise csv.Error(
                            f"one cell takes in the rows up to line {self.skip + reader.line_num}"
                        )
                    lines.clear()
                    yield cells
            except csv.Error as error:
                raise _StrayQuote(self.path, self.skip + reader.line_num - len(lines) + 1, error) from error

    def is_well_quoted(self) -> bool:
        try:
            for _ in self.rows(quoted=True):
                pass
        except _StrayQuote:
            return False
        return True

    def _merged(self, lines: list[str], cells: list[str], header: str, width: int) -> bool:
        """Whether two stray marks have made one record of several rows.

        The lines of a real cell seldom have a row's number of delimiters each, and in prose a comma is
        followed by a space, or stands within a number.
        """
        if any(cell.strip() for cell in cells[width:]):
            return True
        counts = [line.count(self.delimiter) + 1 for line in lines if line.strip()]
        if 2 * sum(count in (width, len(cells)) for count in counts) <= len(counts):
            return False
        mark = re.escape(self.delimiter)
        spaced = self.delimiter == "\t" or f"{self.delimiter} " in header
        divider = mark if spaced else rf"(?<!\d){mark}(?!\s)|{mark}(?![\s\d])"
        return any(re.search(divider, cell) for cell in cells if "\n" in cell or "\r" in cell)


def _find_table(path: Path, columns: Columns) -> _Table:
    """The line and delimiter that name the most known columns; failing any, those with the most cells."""
    with reading(path) as stream:
        lines = list(islice(stream, LINES_ABOVE_HEADER + 1))
    require(any(line.strip() for line in lines), f"{path} is empty")

    def merit(candidate: tuple[int, str]) -> tuple[int, int, int]:
        cells = next(csv.reader([lines[candidate[0]]], delimiter=candidate[1], skipinitialspace=True))
        return known_columns(cells, columns), min(len(cells), 2), -candidate[0]

    skip, delimiter = max(((number, mark) for number in range(len(lines)) for mark in ",;\t|"), key=merit)
    with path.open("rb") as raw:
        marked = raw.read(3) == codecs.BOM_UTF8
    all_quoted = re.fullmatch(r'("[^"]*")+(,("[^"]*")+)*\n', lines[0])
    return _Table(path, skip, delimiter, ours=bool(marked and all_quoted and not skip))
