"""The one reader behind every command that takes rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from qglight.errors import InputError
from qglight.io import corpora, formats, sheets, tables
from qglight.io.files import ASSETS
from qglight.io.hub import HubSet
from qglight.text.rows import MOVED, REJECTED, Columns, Rejected, Row, make_row, plain_name

SAMPLE = "qglight:sample"

_FILES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".parquet", ".xlsx")


def hub_set(source: str) -> HubSet | None:
    """The hub set that `source` names, or None if it names a file."""
    path = Path(source).expanduser()
    if source == SAMPLE or path.is_file() or formats.suffix(path) in _FILES:
        return None
    return HubSet.parse(source)


def read_rows(
    source: str, names: Mapping[str, str] | None = None, *, questions: bool, extra: Sequence[str] = ()
) -> Iterator[Row | Rejected]:
    """Yield one item for every record of a file or hub set. With `questions`, a row must have one.

    `names` maps fields to the file's columns. The columns named in `extra` are kept in `Row.extra`.
    Of those, only `rejected` may be missing.
    """
    return (row for _, row in read_records(source, names, questions=questions, extra=extra))


def read_records(
    source: str, names: Mapping[str, str] | None = None, *, questions: bool, extra: Sequence[str] = ()
) -> Iterator[tuple[dict[str, Any], Row | Rejected]]:
    """As `read_rows`, but each row comes after its whole record. A line that cannot be parsed has `{}`."""
    columns = Columns(names)
    records = _checked(raw_records(source, columns), source, columns, questions, extra)
    for number, record in enumerate(records, 1):
        row = row_of(record, number, columns, questions)
        if isinstance(record, tables.Doubtful):  # the reading in which the answer stands where it should
            other = row_of(record.other, number, columns, questions)
            if _trouble(other) < _trouble(row):
                record, row = record.other, other
        if extra and isinstance(row, Row):
            values = {plain_name(column): value for column, value in record.items()}
            row = replace(row, extra={name: values.get(columns.holding(name)) for name in extra})
        yield (dict(record) if isinstance(record, Mapping) else {}), row


def rows_from(
    records: Iterable[Any], names: Mapping[str, str] | None = None, *, questions: bool = False
) -> Iterator[Row | Rejected]:
    """Rows from records already in memory."""
    columns = Columns(names)
    return (row_of(record, number, columns, questions) for number, record in enumerate(records, 1))


def raw_records(source: str, columns: Columns) -> Iterator[Any]:
    """The records of a file or hub set, unchecked. `columns` helps to find a table's header."""
    if hub := hub_set(source):
        return hub.records(lambda path: _file_records(path, columns))
    return _file_records(ASSETS / "sample.jsonl" if source == SAMPLE else Path(source).expanduser(), columns)


def _file_records(path: Path, columns: Columns) -> Iterator[Any]:
    if not path.is_file():
        raise InputError(f"no such file: {path}")
    if path.name.endswith(corpora.NQG_SUFFIX):
        return map(corpora.Checked, corpora.nqg_rows(path))
    match formats.suffix(path):
        case ".json":
            return formats.json_records(path, columns)
        case ".jsonl" | ".ndjson":
            return formats.jsonl_records(path, columns)
        case ".csv" | ".tsv" | ".txt":
            return tables.table_records(path, columns)
        case ".xlsx" | ".xlsm":
            return sheets.sheet_records(path, columns)
        case ".parquet":
            return formats.parquet_records(path)
    raise InputError(f"cannot read {path}: save it as .csv, .tsv, .xlsx, .json, .jsonl or .parquet")


def _checked(
    records: Iterator[Any], source: str, columns: Columns, questions: bool, extra: Sequence[str]
) -> Iterator[Any]:
    """Pass records on, unless there are none or a needed column is in none of the first hundred."""
    opening = list(islice(records, 100))
    if not opening:
        raise InputError(f"{source} has no rows")
    found = {str(key): None for record in opening if isinstance(record, Mapping) for key in record}
    listing = ", ".join(map(repr, found))[:300]
    if found and not corpora.is_marco(found) and (missing := columns.missing(found, questions=questions)):
        flag = "--data.columns" if questions else "--columns"
        raise InputError(
            f"{source} has no column for {', '.join(missing)}; it has {listing}.\n"
            f"Rename the column, or map it: {flag} '{{{missing[0]}: COLUMN}}'"
        )
    for name in extra if found else ():
        matches = [column for column in found if plain_name(column) == columns.holding(name)]
        if not matches and name != REJECTED:
            raise InputError(f"{source} has no column {name!r}; it has {listing}")
        if len(matches) > 1:
            raise InputError(f"{source} has more than one column for {name!r}: {listing}")
    yield from opening
    yield from records


def row_of(record: Any, number: int, columns: Columns, questions: bool) -> Row | Rejected:
    if isinstance(record, corpora.Checked):
        return record.row
    if isinstance(record, formats.Unreadable):
        return Rejected(str(number), str(record))
    if not isinstance(record, Mapping):
        return Rejected(str(number), "the record is not an object with named fields")
    fields = columns.rename(record)
    if corpora.is_marco(record) and not {"context", "answer"} <= fields.keys():
        return corpora.marco_row(record, number, questions=questions)
    if record.get("is_impossible") is True:
        fields["answer"] = []
    return make_row(fields, number, questions=questions)


def _trouble(row: Row | Rejected) -> int:
    return 2 if isinstance(row, Rejected) else row.note == MOVED
