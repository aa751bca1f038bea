"""Judging anyone's questions, with no reference."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

from qglight.errors import require
from qglight.hardware import choose_device
from qglight.io.reader import rows_from
from qglight.models.judge import Asked, Judge
from qglight.text.annotate import Annotator, Window
from qglight.text.pipelines import tagger
from qglight.text.rows import Rejected, Row

_ROWS_A_CHUNK = 256


def judge(rows: Iterable[Mapping[str, Any]], *, device: str | None = None) -> Iterator[dict[str, Any]]:
    """The same rows, in order, each with `quality`: the chance from 0 to 1 that its English question is sound.

    A row has "context", "answer" and "question", and may have "answer_start", and a "title" and "section" that
    say what the context is about. A bad row gets an `error` and no `quality`.
    """
    return judge_records(
        ((row, next(rows_from([row], questions=True))) for row in rows), shipped_judge(device)
    )


def judge_records(records: Iterable[tuple[Any, Row | Rejected]], model: Judge) -> Iterator[dict[str, Any]]:
    remaining = iter(records)
    while chunk := list(islice(remaining, _ROWS_A_CHUNK)):
        usable = [
            replace(row, title=f"{row.title} {(record or {}).get('section') or ''}")
            for record, row in chunk
            if isinstance(row, Row)
        ]
        verdicts = iter(model.verdicts(asked_in(usable)))
        for record, row in chunk:
            fields = dict(record) if isinstance(record, Mapping) else {}
            if isinstance(row, Row):
                yield fields | {"quality": round(next(verdicts).quality, 4)}
            else:
                yield fields | {"quality": None, "error": row.reason}


@cache
def shipped_judge(device: str | None) -> Judge:
    return Judge.load().to(choose_device(device))


def asked_in(rows: Sequence[Row]) -> list[Asked]:
    return [
        Asked(
            row.question,
            row.context,
            (row.answer_start, row.answer_start + len(row.answer)),
            (example.offset + example.sentence_start, example.offset + example.sentence_end),
            row.title.replace("_", " "),
        )
        for row, example in zip(rows, Annotator(Window()).examples(rows), strict=True)
    ]


def require_english(source: Window, work: str) -> None:
    with tagger(source.pipeline).borrow() as nlp:
        language = nlp.lang
    require(language == "en", f"{work} knows only English, and this model's language is {language!r}")
