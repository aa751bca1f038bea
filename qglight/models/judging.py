"""Judging anyone's questions, with no reference."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from qglight.errors import require
from qglight.hardware import choose_device
from qglight.io.tested import question_row
from qglight.models.judge import Asked, Judge, Verdict
from qglight.text.annotate import Window, readable
from qglight.text.pipelines import tagger
from qglight.text.rows import Rejected, Row

_ROWS_A_CHUNK = 256


class Judging(Protocol):
    """All that using a judge needs of it."""

    def verdicts(self, asked: Sequence[Asked]) -> Sequence[Verdict]:
        """For each question, how sound it seems, and its likeliest fault."""


def judge(
    rows: Iterable[Mapping[str, Any]], *, judge: str | Path | None = None, device: str | None = None
) -> Iterator[dict[str, Any]]:
    """The same rows, in order, each with `quality`, from 0 to 1, for how sound its English question seems, and
    `fault`, which says whether it is likelier "vague", "wrong" or "clumsy" if it is not.

    A row has "context", "answer" and "question", and may have "answer_start", and a "title" and "section" that
    say what the context is about. A bad row gets an `error` and no `quality`. `judge` is the folder of one's own.
    """
    records = ((row, question_row(row, number, {})) for number, row in enumerate(rows, 1))
    return judge_records(records, open_judge(judge, device))


def judge_records(records: Iterable[tuple[Any, Row | Rejected]], model: Judging) -> Iterator[dict[str, Any]]:
    remaining = iter(records)
    while chunk := list(islice(remaining, _ROWS_A_CHUNK)):
        verdicts = iter(model.verdicts([asked_in(row) for _, row in chunk if isinstance(row, Row)]))
        for record, row in chunk:
            fields = dict(record) if isinstance(record, Mapping) else {}
            if isinstance(row, Row):
                quality, fault = next(verdicts)
                yield fields | {"quality": round(quality, 4), "fault": fault}
            else:
                yield fields | {"quality": None, "fault": None, "error": row.reason}


def open_judge(folder: str | Path | None = None, device: str | None = None) -> Judge:
    """One's own, or else the one that ships, which is loaded only once."""
    return shipped_judge(device) if folder is None else Judge.load(folder).for_use(choose_device(device))


@cache
def shipped_judge(device: str | None) -> Judge:
    return Judge.load().for_use(choose_device(device))


def asked_in(row: Row, question: str | None = None) -> Asked:
    """What the judge is shown of a row, with its own question or with another."""
    answer = row.answer_start, row.answer_start + len(row.answer)
    asked = row.question if question is None else question
    return Asked(asked, row.context, answer, heading_of(row.title, row.section))


def heading_of(title: str, section: str) -> str:
    """The title and the two nearest of the headings in `section`, as one line."""
    titles = [part for part in map(str.strip, (readable(title.strip()), *section.split(" > "))) if part]
    return ": ".join(dict.fromkeys([*titles[:1], *titles[-2:]]))


def require_english(source: Window, work: str) -> None:
    with tagger(source.pipeline).borrow() as nlp:
        language = nlp.lang
    require(language == "en", f"{work} knows only English, and this model's language is {language!r}")
