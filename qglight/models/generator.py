"""Contexts and answers in, questions out."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from qglight.errors import InputError, require
from qglight.io.reader import rows_from
from qglight.models.reranking import Reranker, open_reranker
from qglight.models.runtimes import Runtime, open_writer
from qglight.models.writer import Writer
from qglight.text.annotate import Annotator
from qglight.text.example import Question
from qglight.text.rows import Rejected, Row
from qglight.text.words import contains_answer

__all__ = ["Question", "QuestionGenerator", "Result", "load"]

_BATCHES_A_CHUNK = 16
_CHARACTERS_A_CHUNK = 5_000_000
_MAX_COUNT = 100
_SPARE = 7  # further questions in a wider search


@dataclass(frozen=True)
class Result:
    """What became of one row: its questions, best first, or else an `error`."""

    id: str
    answer: str
    answer_start: int | None = None
    questions: tuple[Question, ...] = ()
    error: str | None = None


class QuestionGenerator:
    """Writes questions with a trained model. Get one from `qglight.load`. Threads may share it."""

    def __init__(self, model: Writer, batch_size: int = 64, reranker: Reranker | None = None) -> None:
        require(batch_size >= 1, "the batch size must be at least 1")
        self._model, self._batch_size, self._reranker = model, batch_size, reranker
        self._annotator = Annotator(model.source)

    def ask(self, context: str, answer: str, answer_start: int | None = None, *, title: str = "") -> str:
        """The best question. `answer_start`, in characters, says which occurrence of the answer is meant.

        `title` says what the text is about, for a model that reads it, as qglight:t5 does.
        """
        return self.questions(context, answer, answer_start, count=1, title=title)[0].text

    def questions(
        self, context: str, answer: str, answer_start: int | None = None, *, count: int = 3, title: str = ""
    ) -> list[Question]:
        """The `count` best distinct questions, with their scores."""
        [row] = rows_from(
            [{"context": context, "answer": answer, "answer_start": answer_start, "title": title}]
        )
        if isinstance(row, Rejected):
            raise InputError(row.reason)
        if row.note:
            warnings.warn(f"{row.note} (character {row.answer_start})", stacklevel=2)
        return list(next(self._results([row], count)).questions)

    def generate(self, rows: Iterable[Mapping[str, Any]], *, count: int = 1) -> Iterator[Result]:
        """One result a row, in order. A row has "context", "answer" and maybe "answer_start", "title" and "id".

        Rows are read as they are needed, so there may be any number. A bad row gets a result with an error.
        """
        return self._results(rows_from(rows), count)

    def _results(self, rows: Iterable[Row | Rejected], count: int) -> Iterator[Result]:
        require(1 <= count <= _MAX_COUNT, f"count must be between 1 and {_MAX_COUNT}")
        for chunk in _chunks(rows, self._batch_size * _BATCHES_A_CHUNK):
            written = iter(self._discreetly([row for row in chunk if isinstance(row, Row)], count))
            for row in chunk:
                if isinstance(row, Row):
                    yield Result(row.id, row.answer, row.answer_start, tuple(next(written)))
                else:
                    yield Result(row.id, row.answer, error=row.reason)

    def _discreetly(self, rows: Sequence[Row], count: int) -> list[list[Question]]:
        """Pass over a question that gives its answer away, whenever a wider search has another."""
        examples = list(self._annotator.examples(rows))

        def write(places: Sequence[int], count: int) -> list[list[Question]]:
            chosen = [examples[at] for at in places]
            if self._reranker:
                return self._reranker.write([rows[at] for at in places], chosen, count, self._batch_size)
            return self._model.write(chosen, count, self._batch_size)

        def leaks(at: int, question: Question) -> bool:
            return contains_answer(question.text, rows[at].answer)

        written = write(range(len(rows)), count)
        leaky = [at for at, found in enumerate(written) if any(leaks(at, question) for question in found)]
        for at, found in zip(leaky, write(leaky, count + _SPARE), strict=True):
            written[at] = sorted(found, key=partial(leaks, at))[:count]
        return written


def load(
    model: str | Path | None = None,
    *,
    beam: int | None = None,
    length_penalty: float | None = None,
    bf16: bool | None = None,
    rerank: bool = False,
    judge: str | Path | None = None,
    batch_size: int = 64,
    device: str | None = None,
    runtime: Runtime | None = None,
) -> QuestionGenerator:
    """Open a model folder, a run folder, "qglight:author" or "qglight:t5"; by default, "qglight:squad".

    `beam`, `length_penalty` and `bf16` default to the model's own, and `device` to a GPU if there is one.
    With `rerank`, the judge chooses among the beam; `judge`, the folder of one's own, implies it.
    `runtime` is "torch" or, on a CPU, "int8".
    """
    opened = open_writer(model, device, runtime, beam=beam, length_penalty=length_penalty, bf16=bf16)
    return QuestionGenerator(opened, batch_size, open_reranker(opened, judge) if rerank or judge else None)


def _chunks(rows: Iterable[Row | Rejected], size: int) -> Iterator[list[Row | Rejected]]:
    """Up to `size` rows at a time, and fewer if they are long, so that memory stays flat."""
    chunk: list[Row | Rejected] = []
    characters = 0
    for row in rows:
        chunk.append(row)
        characters += len(row.context) if isinstance(row, Row) else 0
        if len(chunk) == size or characters >= _CHARACTERS_A_CHUNK:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
