"""Any system's questions, as a rater is shown them."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from string import ascii_lowercase
from typing import Any, NamedTuple

from qglight.errors import InputError, require
from qglight.io.formats import Unreadable
from qglight.io.predictions import join_by_id, read_predictions
from qglight.io.reader import raw_records, read_rows, row_of
from qglight.io.tested import is_tested
from qglight.models.judging import heading_of
from qglight.studies.entries import read_entries
from qglight.studies.results import SWEEP_RECORD
from qglight.studies.systems import one_for_each_seed, systems_of
from qglight.text.rows import Columns, Rejected, Row, plain_name

log = logging.getLogger(__name__)

# With no vowel, no spreadsheet takes a tag for a date or a number.
_LETTERS = sorted(set(ascii_lowercase) - set("aeiouy"))


class Shown(NamedTuple):
    """`quiz` is the same for all rows of a file that has options, and says nothing else of that file."""

    heading: str
    passage: str
    question: str
    answer: str
    options: tuple[str, ...] = ()
    quiz: str = ""


Files = list[list[Shown]]  # a system's questions, file by file


def read_systems(given: Sequence[str], rows: str | None, names: Mapping[str, str]) -> dict[str, Files]:
    """Each of `given` is a path, or NAME=PATH. Those with one NAME are one system. A sweep's folder gives its arms.

    With `rows`, the files hold only predictions, and those rows have the passages and answers.
    """
    systems: dict[str, Files] = {}
    for name, path in _named(given):
        path = path / "predictions.jsonl" if path.is_dir() else path
        shown = list(_joined(path, rows, names) if rows else _read(path, names))
        quiz = tag_of(shown) if any(one.options for one in shown) else ""
        systems.setdefault(name, []).append([one._replace(quiz=quiz) for one in shown])
    return systems


def tag_of(shown: Sequence[Shown]) -> str:
    return "".join(Random(ascii(shown)).choices(_LETTERS, k=4))


def _named(given: Sequence[str]) -> Iterator[tuple[str, Path]]:
    unnamed: dict[str, Path] = {}
    for argument in given:
        name, _, file = argument.partition("=")
        named = bool(name and file) and not Path(argument).expanduser().exists()
        path = Path(file if named else argument).expanduser()
        if named:
            yield name, path
            continue
        for name, paths in _systems_in(path).items():
            require(
                name not in unnamed,
                f"{unnamed.get(name)} and {path} would both be called {name!r}: give each as NAME=FILE",
            )
            unnamed[name] = path
            yield from ((name, each) for each in paths)


def _systems_in(path: Path) -> dict[str, list[Path]]:
    """A sweep's trials are grouped as `compare` groups them."""
    if (path / SWEEP_RECORD).is_file():
        arms = systems_of(read_entries([path], None, None, False, {}))
        return {name: [run.path for run in one_for_each_seed(runs)] for name, runs in arms.items()}
    return {path.resolve().name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem: [path]}


def _read(path: Path, names: Mapping[str, str]) -> Iterator[Shown]:
    """A row with no question, or with an answer in other words, is rated like any other."""
    number = 0
    for number, record in enumerate(raw_records(str(path), Columns(names)), 1):
        place = f"{path}, row {number}"
        require(
            isinstance(record, Mapping), f"{place}: {record if isinstance(record, Unreadable) else 'no row'}"
        )
        own = {plain_name(column): value for column, value in record.items()}
        stand_ins = {"question": "prediction"} if "prediction" in own else {}
        stand_ins |= {"context": "source"} if is_tested(record) and "context" not in own else {}
        columns = Columns(stand_ins | dict(names))
        if missing := columns.missing(record, questions=True):
            raise InputError(
                f"{place} has no {missing[0]}. Map its column, as in --columns '{{{missing[0]}: COLUMN}}', "
                "or give the rows that these are predictions for: --rows FILE"
            )
        fields, row = columns.rename(record), row_of(record, number, columns, questions=False)
        if isinstance(row, Rejected):
            require(row.answer.strip() and _text(fields["context"]), f"{place}: {row.reason}")
        choices = own.get("choices") or ()
        yield Shown(
            heading_of(_text(fields.get("title")), _text(fields.get("section"))),
            _text(fields["context"]),
            _text(fields["question"]),
            row.answer.strip(),
            tuple(map(_text, choices.splitlines() if isinstance(choices, str) else choices)),
        )
    require(number, f"{path} has no rows")


def _joined(path: Path, source: str, names: Mapping[str, str]) -> Iterator[Shown]:
    about = {field: column for field, column in names.items() if field != "prediction"}
    rows = list(read_rows(source, about, questions=False))
    written = read_predictions(path, names={field: names[field] for field in names.keys() - about.keys()})
    order = join_by_id(
        [p.id for p in written], [row.id for row in rows], f"rows of {path}", f"rows of {source}"
    )
    for prediction, row in zip(written, (rows[index] for index in order), strict=True):
        if isinstance(row, Row):
            heading = heading_of(row.title, row.section)
            yield Shown(heading, _text(row.context), _text(prediction.prediction), row.answer)
    unusable = sum(isinstance(row, Rejected) for row in rows)
    require(unusable < len(rows), f"{source} has no usable rows")
    if unusable:
        log.warning(f"{path}: left out {unusable:,} rows that cannot be used in {source}")


def _text(value: Any) -> str:
    """With one kind of line end, which would otherwise tell one system's file from another's."""
    return "" if value is None else "\n".join(str(value).strip().splitlines())
