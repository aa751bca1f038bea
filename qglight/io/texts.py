"""One file of predictions, references or sources: which of its columns to take, and its ids."""

import ast
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from qglight.errors import InputError
from qglight.io import corpora, formats
from qglight.io.files import read_lines, without_blank_end
from qglight.io.reader import SAMPLE, hub_set, raw_records
from qglight.io.tested import is_tested
from qglight.text.rows import Columns, Rivals, plain_name

_ALIASES = {
    "id": ("id",),
    "prediction": ("prediction", "predictions"),
    "reference": ("reference", "references"),
    "question": ("question", "questions"),
    "context": ("context",),
    "sentence": ("sentence",),
    "source": ("source",),
    "paragraph": ("paragraph",),
}
# A role takes the first of its fields that the file has. In a harvest, `source` is a file's name.
_ROLES = {
    "prediction": ("prediction", "question"),
    "reference": ("reference", "question"),
    "source": ("sentence", "context", "source"),
}
# Columns of text that cannot be the prediction.
_NO_QUESTIONS = re.compile(r"answers?(_text)?|title|section|headings?|choices|distractors|version")
_ID = re.compile(r"(.*_|q|u|uu|gu)?id|idx|index|key")
_RECORDS = (".json", ".jsonl", ".ndjson", ".csv", ".parquet", ".xlsx")


class Texts:
    """The rows of a file that was given for one of the `_ROLES`. `names` maps fields to its columns."""

    def __init__(self, name: str, role: str, names: Mapping[str, str]) -> None:
        columns = Columns(names, _ALIASES)
        lines = _plain_lines(name, role, columns)
        self.name, self.plain = name, lines is not None
        records = list(raw_records(name, columns)) if lines is None else lines
        self.records = [self._record(record, number, role) for number, record in enumerate(records, 1)]
        self.names = {str(column): None for record in self.records for column in record}
        # A column may be mapped for the sake of another file.
        present = set(map(plain_name, self.names))
        self.mapped = {field: column for field, column in names.items() if plain_name(column) in present}
        self.columns = columns = Columns(self.mapped, _ALIASES)
        self.rows = [columns.rename(record) for record in self.records]
        self.filled = len(self.rows if lines is None else without_blank_end(lines)[0])

        self.keys: dict[str, list[str]] = {}  # the columns that are named like ids
        for column in self.names:
            if _ID.fullmatch(key := columns.field(column) or plain_name(column)):
                rows = self.rows if key == "id" else self.records
                cells = [_text(row.get("id" if key == "id" else column)).strip() for row in rows]
                if any(cells):  # a row without an id goes by its number, as in `generate`
                    self.keys[key] = [cell or str(number) for number, cell in enumerate(cells, 1)]

    def _record(self, record: Any, number: int, role: str) -> Mapping[str, Any]:
        if isinstance(record, formats.Unreadable):
            raise InputError(f"{self.name}, row {number}: {record}")
        if not isinstance(record, Mapping):
            return {role: record}
        if corpora.is_marco(record):
            return {"id": record.get("query_id"), "question": record["query"], **record}
        return record

    def has(self, field: str) -> bool:
        return any(field in row for row in self.rows)

    def column(self, field: str) -> list[Any]:
        return [row.get(field) for row in self.rows]

    def check_prediction_column(self) -> None:
        """Beside another column of text, `question` may well be the reference."""
        if self.has("prediction") or not self.has("question"):
            return
        for column in self.names:
            name = plain_name(column)
            known = self.columns.field(column) or _ID.fullmatch(name) or _NO_QUESTIONS.fullmatch(name)
            if not known and any(_is_prose(record.get(column)) for record in self.records):
                raise InputError(
                    f"{self.name} has no column 'prediction', and it could be 'question' or {column!r}.\n"
                    "Rename the column, or map it: --columns '{prediction: COLUMN}'"
                )

    def drop_blank_end(self, keep: int) -> None:
        """Blank lines that end a file are no rows, unless they are among its first `keep`."""
        del self.rows[max(keep, self.filled) :]

    def reorder(self, order: Sequence[int]) -> None:
        self.rows = [self.rows[index] for index in order]
        self.keys = {name: [cells[index] for index in order] for name, cells in self.keys.items()}

    def identifying(self) -> list[str]:
        """The columns of `keys` that tell all rows apart, with mere row numbers last."""
        return sorted(
            (name for name, cells in self.keys.items() if len(set(cells)) == len(cells)), key=self.counts
        )

    def counts(self, key: str) -> bool:
        """Whether a column only numbers the rows, from 0 or from 1."""
        cells = self.keys[key]
        return any(cells == [str(first + index) for index in range(len(cells))] for first in (0, 1))

    @property
    def ids(self) -> list[str] | None:
        return self.keys.get("id") or next((self.keys[name] for name in self.identifying()), None)

    def texts(self, role: str) -> list[tuple[str, ...]]:
        """Each row's texts. One column serves the whole file, so no row falls back to another."""
        named = role in self.mapped or any(map(is_tested, self.records[:1]))
        fields = (role,) if named else _ROLES[role]
        field = next((field for field in fields if self.has(field)), None)
        if field is None and self.rows:
            raise InputError(
                f"{self.name} has no column for the {role}; it has {', '.join(map(repr, self.names))[:200]}.\n"
                f"Name the columns in a header, or map one: --columns '{{{role}: COLUMN}}'"
            )
        found = []
        for index, row in enumerate(self.rows):
            if field not in row:
                raise self._fault(index, f"there is no {field}")
            if isinstance(row[field], Rivals):
                raise self._fault(index, f"two columns disagree about the {field}")
            values = [row[field]] if role == "source" else _listed(row[field])
            if any(isinstance(value, list | Mapping | bytes | bool) for value in values):
                raise self._fault(index, f"the {field} is not text")
            found.append(tuple(text for value in values if (text := _text(value)).strip()))
        return found

    def single(self, role: str) -> list[str]:
        found = self.texts(role)
        for index, texts in enumerate(found):
            if len(texts) > 1:
                raise self._fault(index, f"there are {len(texts)} {role}s, and only one can be scored")
        return ["".join(texts) for texts in found]

    def references(self) -> list[tuple[str, ...]]:
        found = self.texts("reference")
        if () in found:
            raise self._fault(found.index(()), "the reference is empty")
        return found

    def _fault(self, index: int, cause: str) -> InputError:
        return InputError(f"{self.name}, row {self.ids[index] if self.ids else index + 1}: {cause}")


def _plain_lines(name: str, role: str, columns: Columns) -> list[str] | None:
    """The lines of a file that holds one text a line, or None if it holds records."""
    path = Path(name).expanduser()
    if name == SAMPLE or hub_set(name) or formats.suffix(path) in _RECORDS:
        return None
    if path.name.endswith(corpora.NQG_SUFFIX) and role != "source":
        return None
    lines = read_lines(path)
    filled = [line.strip() for line in lines if line.strip()]
    if filled and re.match(r'(\[\s*)?\{\s*("|$)|\[$', filled[0]):
        raise InputError(f"{name} holds JSON: name it .jsonl or .json")
    header = [columns.field(cell.strip('"')) for line in filled[:1] for cell in re.split("[,;\t|]", line)]
    if any(header) and (formats.suffix(path) == ".tsv" or sum(map(bool, header)) > 1):
        return None
    if 2 * sum("\t" in line for line in filled) > len(filled):
        if formats.suffix(path) == ".tsv" and any(map(columns.field, "\t".join(filled[:20]).split("\t"))):
            return None  # a title stands above the header
        raise InputError(f"{name} has columns, but no header: name them in a first line, as in id<TAB>{role}")
    return lines


def _listed(value: Any) -> list[Any]:
    """A table has no lists, so pandas writes one into a cell as Python would print it."""
    if isinstance(value, str) and re.fullmatch(r"""\[\s*(["'].*["']\s*)?\]""", value.strip(), re.DOTALL):
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            value = ast.literal_eval(
                re.sub(r"""(?<=["'])\s+(?=["'])""", ",", value.strip())
            )  # NumPy has no commas
    return value if isinstance(value, list) else [value]


def _text(value: Any) -> str:
    return "" if value is None or value != value else str(value)  # NaN is pandas' empty cell


def _is_prose(value: Any) -> bool:
    return any(isinstance(text, str) and re.search(r"[^\W\d_]{2}", text) for text in _listed(value))
