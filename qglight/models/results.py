"""Questions or verdicts for a whole file, written as JSON lines or as a spreadsheet."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from qglight.errors import require
from qglight.io.files import json_line
from qglight.io.output import write_csv, write_jsonl
from qglight.io.reader import read_records
from qglight.io.tested import read_questions
from qglight.models.generator import QuestionGenerator, Result
from qglight.models.judging import judge_records, open_judge
from qglight.progress import progress
from qglight.text.rows import Rejected, Row, Tally

_FIELDS = ("id", "answer", "answer_start", "prediction", "score", "alternatives", "error")


def generate_file(
    generator: QuestionGenerator, source: str, output: Path | None, columns: Mapping[str, str], count: int
) -> Tally:
    """Write one row for each row of `source`, to standard output if there is no `output`."""
    output, tally = _checked(output, source, (".jsonl", ".csv")), Tally()
    rows = (row for _, row in _counted(read_records(source, columns, questions=False), tally))
    records = map(_record, progress(generator._results(rows, count), "Questions"))
    if output is None:
        sys.stdout.writelines(map(json_line, records))
    elif output.suffix.lower() == ".csv":
        write_csv(output, _FIELDS, (row | {"alternatives": _lines(row)} for row in records))
    else:
        write_jsonl(output, records)
    return tally


def judge_file(
    source: str, output: Path | None, columns: Mapping[str, str], judge: str | None, device: str | None
) -> Tally:
    """Write each row of `source` again with its quality and fault, to standard output if there is no `output`."""
    output, tally = _checked(output, source, (".jsonl",)), Tally()
    rows = _counted(read_questions(source, columns), tally)
    records = progress(judge_records(rows, open_judge(judge, device)), "Judged")
    if output is None:
        sys.stdout.writelines(map(json_line, records))
    else:
        write_jsonl(output, records)
    return tally


def _checked(output: Path | None, source: str, suffixes: tuple[str, ...]) -> Path | None:
    if output is None:
        return None
    output, given = output.expanduser(), Path(source).expanduser()
    require(
        output.suffix.lower() in suffixes, f"--output must end in {' or '.join(suffixes)}, not {output.name}"
    )
    require(
        not (output.exists() and given.exists() and output.samefile(given)),
        "--output would overwrite --input",
    )
    return output


def _counted(
    records: Iterable[tuple[Any, Row | Rejected]], tally: Tally
) -> Iterator[tuple[Any, Row | Rejected]]:
    for record, row in records:
        tally.add(row)
        yield record, row


def _record(result: Result) -> dict[str, Any]:
    record: dict[str, Any] = {"id": result.id, "answer": result.answer, "answer_start": result.answer_start}
    if result.error:
        return record | {"prediction": None, "score": None, "error": result.error}
    best, *others = ({"prediction": q.text, "score": round(q.score, 4)} for q in result.questions)
    return record | best | ({"alternatives": others} if others else {})


def _lines(record: Mapping[str, Any]) -> str:
    return "\n".join(other["prediction"] for other in record.get("alternatives", ()))
