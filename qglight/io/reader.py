"""The one reader behind `fit`, `test` and `generate`."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from qglight.errors import InputError, require
from qglight.io import corpora, formats
from qglight.io.files import ASSETS, read_lines
from qglight.io.hub import HubSet
from qglight.text.rows import Columns, Rejected, Row, make_row

SAMPLE = "qglight:sample"

_FILES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".parquet")


def hub_set(source: str) -> HubSet | None:
    """The hub set that `source` names, or None if it names a file."""
    path = Path(source).expanduser()
    if source == SAMPLE or path.is_file() or formats.suffix(path) in _FILES:
        return None
    return HubSet.parse(source)


def read_rows(
    source: str, names: Mapping[str, str] | None = None, *, questions: bool
) -> Iterator[Row | Rejected]:
    """Yield one item for every record of a file or hub set. With `questions`, a row must have one."""
    path = ASSETS / "sample.jsonl" if source == SAMPLE else Path(source).expanduser()
    columns = Columns(names)
    if path.name.endswith(corpora.NQG_SUFFIX):
        return corpora.nqg_rows(path)
    hub = hub_set(source)
    records = hub.records() if hub else _records(path, columns)
    return _rows(_checked(records, source, columns, questions), columns, questions)


def rows_from(records: Iterable[Any], names: Mapping[str, str] | None = None) -> Iterator[Row | Rejected]:
    """Rows to ask about, from records already in memory."""
    return _rows(records, Columns(names), questions=False)


def _records(path: Path, columns: Columns) -> Iterator[Any]:
    if not path.is_file():
        raise InputError(f"no such file: {path}")
    match formats.suffix(path):
        case ".json":
            return formats.json_records(path)
        case ".jsonl" | ".ndjson":
            return formats.jsonl_records(path)
        case ".csv" | ".tsv" | ".txt":
            return formats.table_records(path, columns)
        case ".parquet":
            return formats.parquet_records(path)
    raise InputError(f"cannot read {path}: save it as .csv, .tsv, .json, .jsonl or .parquet")


def _checked(records: Iterator[Any], source: str, columns: Columns, questions: bool) -> Iterator[Any]:
    """Pass records on, unless there are none or a needed column is in none of the first hundred."""
    opening = [record for _, record in zip(range(100), records, strict=False)]
    if not opening:
        raise InputError(f"{source} has no rows")
    found = {str(key): None for record in opening if isinstance(record, Mapping) for key in record}
    if found and not corpora.is_marco(found) and (missing := columns.missing(found, questions=questions)):
        flag = "--data.columns" if questions else "--columns"
        raise InputError(
            f"{source} has no column for {', '.join(missing)}; it has {', '.join(map(repr, found))[:300]}.\n"
            f"Rename the column, or map it: {flag} '{{{missing[0]}: COLUMN}}'"
        )
    yield from opening
    yield from records


def _rows(records: Iterable[Any], columns: Columns, questions: bool) -> Iterator[Row | Rejected]:
    for number, record in enumerate(records, 1):
        if isinstance(record, formats.Unreadable):
            yield Rejected(str(number), str(record))
        elif not isinstance(record, Mapping):
            yield Rejected(str(number), "the record is not an object with named fields")
        elif corpora.is_marco(record):
            yield corpora.marco_row(record, number, questions=questions)
        else:
            unanswerable: dict[str, Any] = {"answer": []} if record.get("is_impossible") is True else {}
            yield make_row(columns.rename(record) | unanswerable, number, questions=questions)


def read_texts(path: Path, *fields: str) -> list[str]:
    """One text a line. From JSON lines, the first of `fields` that each record has."""
    if formats.suffix(path) != ".jsonl":
        require(
            formats.suffix(path) not in (".json", ".csv", ".parquet"),
            f"{path}: give one text a line, or .jsonl",
        )
        return read_lines(path)
    texts = []
    for number, record in enumerate(formats.jsonl_records(path), 1):
        found = [record[name] for name in fields if isinstance(record, Mapping) and name in record]
        require(found, f"{path}, row {number}: not an object with a {' or '.join(map(repr, fields))} field")
        texts.append("" if found[0] is None else str(found[0]))
    return texts
