"""A row of input: checking one, and accounting for all of them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from qglight.errors import InputError, require
from qglight.text.answers import locate

MAX_CONTEXT_CHARACTERS = 1_000_000
MAX_ANSWER_CHARACTERS = 5_000
MAX_QUESTION_CHARACTERS = 1_000

REJECTED = "rejected"  # the optional column with a worse question for the same answer

MOVED = "offset moved to the nearest match"
AMBIGUOUS = "answer occurs more than once and has no offset, so the first whole match was taken"

_ALIASES = {
    "id": ("id",),
    "title": ("title",),
    "section": ("section",),
    "context": ("context",),
    "question": ("question",),
    "answer": ("answer", "answers", "answer_text"),
    "answer_start": ("answer_start",),
}
_NOTHING = "#?n/?a|nan|none|null"  # what tools write into an empty cell
_UNPAIRED_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Tagged:
    """The tags that a file gives for each space-separated token of its context."""

    pos: list[str]
    entities: list[str]


@dataclass(frozen=True, slots=True)
class Row:
    """A usable row: `context[answer_start:]` begins with `answer`.

    `note` says what had to be assumed, and `extra` holds the further columns that were asked for.
    `section` has the headings above the context, joined by " > ". Only the judge reads it.
    """

    id: str
    context: str
    answer: str
    answer_start: int
    question: str = ""
    title: str = ""
    note: str = ""
    tagged: Tagged | None = None
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    section: str = ""


@dataclass(frozen=True)
class Rejected:
    """A row that cannot be used. `reason` is the same for all rows with the same fault."""

    id: str
    reason: str
    answer: str = ""


class Rivals(tuple[Any, ...]):
    """The different values that several columns of one record give for one field."""


class Columns:
    """Finds a record's fields by name, ignoring case and stray spaces.

    `names` maps a field to the user's column, and `aliases` gives the columns that each field has by default.
    """

    def __init__(
        self, names: Mapping[str, str] | None = None, aliases: Mapping[str, tuple[str, ...]] = _ALIASES
    ) -> None:
        names = dict(names or {})
        self._rejected = names.pop(REJECTED, REJECTED) if aliases is _ALIASES else REJECTED
        if unknown := names.keys() - aliases.keys():
            raise InputError(f"cannot map a column to {min(unknown)!r}: the fields are {', '.join(aliases)}")
        self._mapped = {plain_name(column): name for name, column in names.items()}
        require(len(self._mapped) == len(names), "one column cannot be mapped to two fields")
        self._fields = {
            alias: name for name, known in aliases.items() if name not in names for alias in known
        } | self._mapped

    def field(self, column: object) -> str | None:
        return self._fields.get(plain_name(column))

    def holding(self, extra: str) -> str:
        """The plain name of the column for a further value that was asked for."""
        return plain_name(self._rejected if extra == REJECTED else extra)

    def rename(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """The record's fields. Where columns disagree about one, its value is their `Rivals`."""
        fields: dict[str, Any] = {}
        for column, value in record.items():
            if name := self.field(column):
                earlier = fields.get(name)
                if earlier is None or earlier == "":
                    fields[name] = value
                elif value not in (None, "", earlier):
                    fields[name] = Rivals([*(earlier if isinstance(earlier, Rivals) else [earlier]), value])
        return fields

    def missing(self, columns: Iterable[object], *, questions: bool) -> list[str]:
        """The needed fields, and the mapped ones, that none of `columns` provides."""
        needed = ["context", "answer", *(["question"] if questions else []), *self._mapped.values()]
        found = {self.field(column) for column in columns}
        return [name for name in dict.fromkeys(needed) if name not in found]


def plain_name(column: object) -> str:
    """A column's name without what is ignored in matching it."""
    return "_".join(str(column).lower().replace("-", " ").split())


def make_row(fields: Mapping[str, Any], number: int, *, questions: bool) -> Row | Rejected:
    """Check the fields of the `number`th record and find its answer. With `questions`, it must have one."""
    identifier, answer = str(number), ""
    try:
        given = _text(fields.get("id"), "id")
        identifier = given if given.strip() else identifier
        answer, offset = _first_answer(fields)
        context = _text(fields.get("context"), "context", MAX_CONTEXT_CHARACTERS)
        question = _text(fields.get("question"), "question", MAX_QUESTION_CHARACTERS) if questions else ""
        title = _text(fields.get("title"), "title").strip()
    except InputError as error:
        return Rejected(identifier, str(error), answer)

    needed = {"context": context, "answer": answer} | ({"question": question} if questions else {})
    for name, value in needed.items():
        if not value.strip():
            return Rejected(identifier, f"the {name} is empty", answer)
    place = locate(context, answer, offset)
    if place is None:
        return Rejected(identifier, "the answer is not in the context", answer)
    moved = offset is not None and not context.startswith(answer, offset)
    note = MOVED if moved else AMBIGUOUS if place.candidates > 1 else ""
    found = context[place.start : place.end]
    section = headings if isinstance(headings := fields.get("section", ""), str) else ""
    return Row(identifier, context, found, place.start, question.strip(), title, note, section=section)


def rejected_question(value: Any, row: Row) -> str:
    """The row's `rejected` cell, checked. It is empty if the cell is, or if it repeats the row's question."""
    try:
        text = _text(value, "rejected question", MAX_QUESTION_CHARACTERS).strip()
    except InputError as error:
        raise InputError(f"row {row.id}: {error}") from error
    require(
        not re.fullmatch(r"true|false|yes|no|[\d.]+", text, re.IGNORECASE),
        f"row {row.id}: `rejected` should be the text of a worse question, or empty, not {text!r}",
    )
    absent = re.fullmatch(rf"{_NOTHING}|-", text, re.IGNORECASE) or text.split() == row.question.split()
    return "" if absent else text


def _first_answer(fields: Mapping[str, Any]) -> tuple[str, int | None]:
    """Read an answer given as text, as SQuAD's list of objects, or as the hub's object of lists."""
    answer: Any = fields.get("answer")
    offset = fields.get("answer_start")
    if isinstance(answer, Rivals):  # such as `answer` beside `answers`, of which only one has the offset
        found = [_first_answer({"answer": rival, "answer_start": offset}) for rival in answer]
        require(len({text for text, _ in found}) == 1, "two columns disagree about the answer")
        return max(found, key=lambda pair: pair[1] is not None)
    if isinstance(answer, Mapping):
        answer, offset = answer.get("text"), answer.get("answer_start", offset)
    if isinstance(answer, list):
        if not answer:
            raise InputError("the question is unanswerable")
        answer = answer[0]
    if isinstance(answer, Mapping):
        answer, offset = answer.get("text"), answer.get("answer_start", offset)
    if isinstance(offset, list):
        offset = offset[0] if offset else None
    return _text(answer, "answer", MAX_ANSWER_CHARACTERS), _offset(offset)


def _text(value: Any, name: str, limit: int = MAX_CONTEXT_CHARACTERS) -> str:
    if isinstance(value, Rivals):
        raise InputError(f"two columns disagree about the {name}")
    if isinstance(value, list | tuple | Mapping | bytes):
        raise InputError(f"the {name} is not text")
    text = "" if value is None or value != value else str(value)  # NaN is pandas' empty cell
    if len(text) > limit:
        raise InputError(f"the {name} is longer than the limit of {limit:,} characters")
    if _UNPAIRED_SURROGATE.search(text):
        raise InputError(f"the {name} is not valid Unicode")
    return text


def _offset(value: Any) -> int | None:
    """Spreadsheets write 12 as 12.0, and other tools write -1, NA or the like for an unknown offset."""
    text = _text(value, "answer_start").strip()
    if not text or re.fullmatch(rf"-1(\.0*)?|{_NOTHING}", text, re.IGNORECASE):
        return None
    if match := re.fullmatch(r"\+?(\d{1,12})(?:[.,]0{1,2})?", text):
        return int(match[1])
    raise InputError("answer_start is not a whole number of characters")


@dataclass
class Tally:
    """Counts rows by what happened to them, remembering the first id of each kind."""

    total: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    noted: Counter[str] = field(default_factory=Counter)
    first: dict[str, str] = field(default_factory=dict)

    def add(self, row: Row | Rejected) -> None:
        self.total += 1
        if isinstance(row, Rejected):
            self.skipped[row.reason] += 1
            self.first.setdefault(row.reason, f"row {row.id}")
        elif row.note:
            self.noted[row.note] += 1
            self.first.setdefault(row.note, f"row {row.id}, taken at character {row.answer_start}")

    @property
    def usable(self) -> int:
        return self.total - self.skipped.total()

    def describe(self) -> str:
        lines = [f"{self.total:,} rows, {self.usable:,} usable"]
        for verdict, counts in (("not used", self.skipped), ("used", self.noted)):
            for reason, count in counts.most_common():
                lines.append(f"  {count:,} {verdict}: {reason} (first: {self.first[reason]})")
        return "\n".join(lines)
