"""Records to JSON lines or to a spreadsheet."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from qglight.io.files import as_cell, atomic, json_line


def write_jsonl(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines(map(json_line, records))


def write_csv(path: Path, fields: Sequence[str], records: Iterable[Mapping[str, Any]]) -> None:
    """No cell runs as a formula, and the reader gives every one back as it was.

    Excel needs the byte-order mark to read UTF-8. With the quoted header, it also tells the reader that the
    apostrophes of `as_cell` are escapes.
    """
    with atomic(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(as_cell, fields))
        writer.writerows([as_cell(record.get(name)) for name in fields] for record in records)
