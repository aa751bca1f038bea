"""The `predictions.jsonl` of `qglight test`, read as rows whose questions are the predictions."""

from collections.abc import Iterator, Mapping
from itertools import chain, count
from pathlib import Path
from typing import Any

from qglight.io import formats
from qglight.io.reader import raw_records, read_records, row_of
from qglight.text.rows import Columns, Rejected, Row

_COLUMNS = {"paragraph", "source", "reference", "prediction"}


def is_tested(record: Any) -> bool:
    """Whether `test` wrote it. If so, its `source` is the answer's sentence."""
    return isinstance(record, Mapping) and record.keys() >= _COLUMNS


def read_questions(source: str, names: Mapping[str, str]) -> Iterator[tuple[Any, Row | Rejected]]:
    """As `read_records`, for any file that has questions to judge."""
    if formats.suffix(Path(source)) == ".jsonl":
        records = raw_records(source, Columns(names))
        if is_tested(first := next(records, None)):
            numbered = zip(chain([first], records), count(1))
            return ((record, question_row(record, number, names)) for record, number in numbered)
    return read_records(source, names, questions=True)


def question_row(record: Any, number: int, names: Mapping[str, str]) -> Row | Rejected:
    """Stored runs may have no `context`, so the sentence stands in. `answer_start` does not count from there."""
    if is_tested(record):
        stand_ins = {"context": "source", "question": "prediction"}
        names = {field: column for field, column in stand_ins.items() if field not in record} | dict(names)
        if names.get("context") == "source":
            start, sentence = record.get("answer_start"), str(record["source"])
            fits = isinstance(start, int) and sentence.startswith(str(record.get("answer")), start)
            record = {**record, "answer_start": start if fits else None}
    return row_of(record, number, Columns(names), questions=True)
