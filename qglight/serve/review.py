"""What the page asks for: quizzes to make, change and export."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from qglight.documents import is_document
from qglight.errors import require
from qglight.export.formats import ENDINGS, save_quiz
from qglight.harvesting.wanted import QUIZ_CHOICES, QUIZ_COUNT, Wanted
from qglight.io.files import atomic, json_line
from qglight.serve.api import Strict
from qglight.serve.drafting import Drafter
from qglight.serve.labels import labelled_rows, row_of
from qglight.serve.store import Edit, Entry, Plan, Quiz

_BYTES = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


class Listed(BaseModel):
    id: str
    name: str
    made: float
    state: str


class Edits(Strict):
    revision: int
    entries: list[Edit]


class Saved(BaseModel):
    revision: int


class Selection(Strict):
    """Characters of the `passage`th passage."""

    passage: int
    start: int
    end: int


def review_routes(drafter: Drafter) -> APIRouter:
    routes, store = APIRouter(prefix="/api/quizzes", tags=["review"]), drafter.store

    @routes.post("", status_code=202, openapi_extra={"requestBody": _BYTES})
    async def upload(
        request: Request,
        name: Annotated[str, Query(max_length=255)],
        count: Annotated[int, Query(ge=1, le=100)] = QUIZ_COUNT,
        choices: int = QUIZ_CHOICES,
        blanks: bool = True,
    ) -> Quiz:
        """The body is the document, and the ending of `name` says of which kind. With 0 `choices` there are none."""
        suffix = "." + name.rpartition(".")[2].lower()
        readable = suffix[1:].isalnum() and is_document(Path(f"upload{suffix}"))
        require(
            readable, f"{name} is not PDF, DOCX, PPTX, HTML, EPUB, Markdown or text. Save it as one of those."
        )
        wanted = Wanted(count, choices=choices or None, blanks=blanks)
        quiz = Quiz(name=name, suffix=suffix, plan=Plan.model_validate(wanted, from_attributes=True))
        with atomic(store.upload(quiz)) as draft, draft.open("wb") as stream:
            async for chunk in request.stream():
                stream.write(chunk)
        try:
            store.write(quiz)
        except OSError:
            store.upload(quiz).unlink()
            raise
        drafter.start(quiz)
        return quiz

    @routes.get("")
    def quizzes() -> list[Listed]:
        return [Listed.model_validate(quiz, from_attributes=True) for quiz in store.all()]

    @routes.get("/destination")
    def destination() -> str | None:
        """The LLM that documents are sent to, if any. Only the command that starts the server sets it."""
        return drafter.engine.harvester.author.destination

    @routes.get("/{name}")
    def read(name: str) -> Quiz:
        quiz = store.shown(name)
        if quiz.state == "working":
            quiz.progress, quiz.passages = drafter.progress.get(name, 0), []
        return quiz

    @routes.delete("/{name}", status_code=204)
    def delete(name: str) -> None:
        store.delete(name)

    @routes.put("/{name}/entries")
    def edit(name: str, edits: Edits) -> Saved:
        with store.changing(name) as quiz:
            quiz.edit(edits.revision, edits.entries)
        return Saved(revision=quiz.revision)

    @routes.post("/{name}/entries")
    def ask(name: str, selection: Selection) -> Entry:
        """A spare entry whose answer is the selected words."""
        require(store.read(name).state == "ready", "the quiz is not ready")
        return drafter.ask(name, selection.passage, (selection.start, selection.end))

    @routes.get("/{name}/export", response_class=Response, responses={200: _BYTES})
    def export(
        name: str, format: Literal["moodle", "qti", "anki", "html", "jsonl", "csv", "rows", "labels"]
    ) -> Response:
        """All that is not rejected. `rows`, for `fit`, has only the questions that were kept.

        `labels`, for `fit-judge`, has those that were kept or rejected.
        """
        entries = store.read(name).entries
        if format == "rows":
            kept = [row for entry in entries if entry.status == "kept" and (row := row_of(entry.item))]
            return _file(_lines(kept, "keep"), "rows.jsonl")
        if format == "labels":
            return _file(_lines(list(labelled_rows(entries)), "keep or reject"), "labels.jsonl")
        with TemporaryDirectory() as scratch:
            path = Path(scratch, f"quiz{ENDINGS[format]}")
            save_quiz(
                [entry.item.item() for entry in entries if entry.status in ("open", "kept")], path, format
            )
            return _file(path.read_bytes(), path.name)

    return routes


def _lines(rows: list[dict[str, Any]], remedy: str) -> bytes:
    require(
        rows, f"{remedy} some questions first. Blanks, and answers that are not in the passage, make no rows."
    )
    return "".join(map(json_line, rows)).encode()


def _file(content: bytes, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")
