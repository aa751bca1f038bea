"""Questions for a whole file, written as JSON lines or as a spreadsheet."""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from qglight.errors import require
from qglight.io.files import json_line
from qglight.io.reader import read_rows
from qglight.io.writers import write_csv, write_jsonl
from qglight.models.generator import QuestionGenerator, Result
from qglight.progress import progress
from qglight.text.rows import Rejected, Row, Tally

_FIELDS = ("id", "answer", "answer_start", "prediction", "score", "alternatives", "error")


def generate_file(
    generator: QuestionGenerator, source: str, output: Path | None, columns: Mapping[str, str], count: int
) -> Tally:
    """Write one row for each row of `source`, to standard output if there is no `output`."""
    if output:
        output = output.expanduser()
        require(
            output.suffix.lower() in (".jsonl", ".csv"),
            f"--output must end in .jsonl or .csv, not {output.name}",
        )
        given = Path(source).expanduser()
        require(
            not (output.exists() and given.exists() and output.samefile(given)),
            "--output would overwrite --input",
        )
    tally = Tally()

    def counted() -> Iterator[Row | Rejected]:
        for row in read_rows(source, columns, questions=False):
            tally.add(row)
            yield row

    records = map(_record, progress(generator._results(counted(), count), "Questions"))
    if output is None:
        sys.stdout.writelines(map(json_line, records))
    elif output.suffix.lower() == ".csv":
        write_csv(output, _FIELDS, (row | {"alternatives": _lines(row)} for row in records))
    else:
        write_jsonl(output, records)
    return tally


def _record(result: Result) -> dict[str, Any]:
    record: dict[str, Any] = {"id": result.id, "answer": result.answer, "answer_start": result.answer_start}
    if result.error:
        return record | {"prediction": None, "score": None, "error": result.error}
    best, *others = ({"prediction": q.text, "score": round(q.score, 4)} for q in result.questions)
    return record | best | ({"alternatives": others} if others else {})


def _lines(record: Mapping[str, Any]) -> str:
    return "\n".join(other["prediction"] for other in record.get("alternatives", ()))
