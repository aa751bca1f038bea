"""Files of predictions, references and sources, and the joining of their rows."""

import ast
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qglight.errors import InputError, require
from qglight.io import corpora, formats
from qglight.io.files import read_lines
from qglight.io.reader import SAMPLE, hub_set, raw_records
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
_NO_QUESTIONS = re.compile(r"answers?(_text)?|title|headings?|choices|distractors|version")
_ID = re.compile(r"(.*_|q|u|uu|gu)?id|idx|index|key")
_RECORDS = (".json", ".jsonl", ".ndjson", ".csv", ".parquet", ".xlsx")


@dataclass(frozen=True)
class Prediction:
    """A system's question for one row, with whatever its files say of that row.

    `id` is None if no file has ids. Rows with the same `paragraph` are about the same text.
    """

    id: str | None
    prediction: str
    references: tuple[str, ...] = ()
    source: str | None = None
    paragraph: str | None = None


def read_predictions(
    predictions: str | Path,
    references: str | Path | None = None,
    sources: str | Path | None = None,
    names: Mapping[str, str] | None = None,
) -> list[Prediction]:
    """The rows of a file of predictions, in its order.

    References and sources are joined from their own files, or else are those that the predictions came with.
    `names` maps fields, such as "prediction", to columns.
    """
    columns = Columns(names, _ALIASES)
    given = {"prediction": predictions, "reference": references, "source": sources}
    files = {role: _File(str(name), role, columns) for role, name in given.items() if name is not None}
    for field, column in (names or {}).items():
        require(any(file.has(field) for file in files.values()), f"no file has the column {column!r}")
    ours = files["prediction"]
    ours.check_that_the_prediction_is_plain()
    ours.drop_blank_end(keep=max((file.filled for file in files.values()), default=0))
    for role, file in files.items():
        if file is not ours:
            file.drop_blank_end(keep=0)
            file.follow(ours, role)

    theirs, about = files.get("reference", ours), files.get("source", ours)
    absent: list[Any] = [None] * len(ours.rows)
    written = ours.single("prediction")
    wanted = theirs.references() if theirs is not ours or ours.has("reference") else [()] * len(written)
    texts = about.single("source") if about is not ours or ours.has(*_ROLES["source"]) else absent
    ids = next((file.ids["id"] for file in files.values() if "id" in file.ids), absent)
    contexts = (file.column(name) for name in ("paragraph", "context") for file in files.values())
    paragraphs = next((list(map(str, column)) for column in contexts if all(column)), texts)
    return list(map(Prediction, ids, written, wanted, texts, paragraphs))


def join_by_id(
    ours: Sequence[str | None], theirs: Sequence[str | None], our_name: str, their_name: str
) -> list[int]:
    """For each of our rows, the index of theirs. Rows are paired in order only if one side has no ids."""
    counts = f"{len(ours)} {our_name}, but {len(theirs)} {their_name}"
    if None in ours or None in theirs or list(ours) == list(theirs):
        require(len(ours) == len(theirs), counts)
        return list(range(len(ours)))
    for ids, name, others, other_name in (
        (ours, our_name, theirs, their_name),
        (theirs, their_name, ours, our_name),
    ):
        known = set(others)
        if strays := [each for each in ids if each not in known]:
            raise InputError(
                (f"{counts}, and " if len(ours) != len(theirs) else "")
                + f"the ids differ: {len(strays)} in the {name} are not in the {other_name} (first: {strays[0]!r})"
            )
        [(commonest, times)] = Counter(ids).most_common(1) or [(None, 0)]
        require(times <= 1, f"cannot join rows by id: {commonest!r} occurs {times} times in the {name}")
    places = {each: index for index, each in enumerate(theirs)}
    return [places[each] for each in ours]


class _File:
    """The rows of one file, each with the fields of `_ALIASES` that it has."""

    def __init__(self, name: str, role: str, columns: Columns) -> None:
        self.name, self.columns = name, columns
        lines = _plain_lines(name, role, columns)
        self.plain = lines is not None
        records = list(raw_records(name, columns)) if lines is None else lines
        self.records = [self._record(record, number, role) for number, record in enumerate(records, 1)]
        self.rows = [record if record.keys() == {role} else columns.rename(record) for record in self.records]
        self.names = {str(column): None for record in self.records for column in record}
        self.filled = (
            max((n for n, line in enumerate(lines, 1) if line.strip()), default=0) if lines else len(records)
        )

        self.ids: dict[str, list[str]] = {}
        for column in self.names:
            if _ID.fullmatch(key := columns.field(column) or plain_name(column)):
                rows = self.rows if key == "id" else self.records
                cells = [_text(row.get("id" if key == "id" else column)).strip() for row in rows]
                if any(cells):  # a row without an id goes by its number, as in `generate`
                    self.ids[key] = [cell or str(number) for number, cell in enumerate(cells, 1)]

    def _record(self, record: Any, number: int, role: str) -> Mapping[str, Any]:
        if isinstance(record, formats.Unreadable):
            raise InputError(f"{self.name}, row {number}: {record}")
        if not isinstance(record, Mapping):
            return {role: record}
        if corpora.is_marco(record):
            return {"id": record.get("query_id"), "question": record["query"]}
        return record

    def has(self, *fields: str) -> bool:
        return any(field in row for row in self.rows for field in fields)

    def column(self, field: str) -> list[Any]:
        return [row.get(field) for row in self.rows]

    def check_that_the_prediction_is_plain(self) -> None:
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

    def follow(self, ours: "_File", role: str) -> None:
        """Put the rows in the order of `ours`."""
        shared = sorted(
            ours.ids.keys() & self.ids.keys(), key=lambda key: (key != "id", -len(set(self.ids[key])), key)
        )
        mine, theirs = (file.ids[shared[0]] if shared else [None] * len(file.rows) for file in (ours, self))
        order = join_by_id(mine, theirs, "predictions", f"{role}s")
        if not shared and not self.plain:
            numbers, ids = [str(index + 1) for index in order], ours.ids.get("id", [])
            require(
                ids == numbers or set(ids) != set(numbers),
                f"the ids in {ours.name} are row numbers out of order, and {self.name} has none: give it ids",
            )
        self.rows = [self.rows[index] for index in order]
        self.ids = {key: [ids[index] for index in order] for key, ids in self.ids.items()}

    def texts(self, role: str) -> list[tuple[str, ...]]:
        """Each row's texts. One column serves the whole file, so no row falls back to another."""
        field = next((field for field in _ROLES[role] if self.has(field)), None)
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
        return InputError(
            f"{self.name}, row {self.ids['id'][index] if 'id' in self.ids else index + 1}: {cause}"
        )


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
