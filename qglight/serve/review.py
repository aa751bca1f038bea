"""What the page asks for: quizzes to make, change and export."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from qglight.documents import is_document
from qglight.errors import require
from qglight.export.formats import ENDINGS, QUIZZES
from qglight.export.quiz import digest, quiz_of
from qglight.harvesting.wanted import KINDS, QUIZ_CHOICES, QUIZ_COUNT, Wanted
from qglight.io.files import atomic, json_line
from qglight.serve.api import Answer, Strict
from qglight.serve.drafting import Drafter
from qglight.serve.entries import IN_THE_QUIZ, Edit, Entry
from qglight.serve.labels import labelled_rows, training_rows, why_left_out
from qglight.serve.spares import Spares
from qglight.serve.store import Plan, Quiz, Store, suffix_of

Name = Annotated[str, Field(max_length=255)]

_MAX_DOCUMENTS = 100
_BYTES = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


class Listed(BaseModel):
    id: str
    name: str
    made: float
    state: str
    questions: int
    kept: int

    @classmethod
    def of(cls, quiz: Quiz) -> Self:
        statuses = [entry.status for entry in quiz.entries if entry.status in IN_THE_QUIZ]
        counts = {"questions": len(statuses), "kept": statuses.count("kept")}
        return cls(id=quiz.id, name=quiz.label, made=quiz.made, state=quiz.state, **counts)


class Shown(Quiz):
    """It is `waiting` while others are made first."""

    waiting: bool = False


class Title(Strict):
    title: Name


class Edits(Strict):
    revision: int
    entries: list[Edit]


class Saved(BaseModel):
    revision: int
    entries: list[Entry]


class Typed(Strict):
    """Words of the `passage`th passage."""

    passage: int
    words: Answer


class Selection(Strict):
    """Characters of the `passage`th passage."""

    passage: int
    start: int
    end: int


class Instead(Strict):
    """The id of an entry that is to be replaced."""

    instead_of: int


def review_routes(drafter: Drafter) -> APIRouter:
    routes, store = APIRouter(prefix="/api/quizzes", tags=["review"]), drafter.store
    spares = Spares(drafter.engine, store)

    @routes.post("", status_code=202, openapi_extra={"requestBody": _BYTES})
    async def upload(
        request: Request,
        name: Annotated[list[Name], Query()],
        size: Annotated[Sequence[int], Query()] = (),
        opening: Annotated[Name, Query()] = "",
        count: Annotated[int, Query(ge=1, le=100)] = QUIZ_COUNT,
        choices: int = QUIZ_CHOICES,
        blanks: bool = True,
        kind: Annotated[Sequence[str], Query(description=f"Each is one of: {', '.join(KINDS)}")] = (),
        focus: str = "",
    ) -> Quiz:
        """The body is the documents, end to end. Each has a `name`, whose ending says of which kind it is.

        All but the last have a `size` in bytes too. With 0 `choices` there are none. Pasted text is listed
        by its `opening`.
        """
        require(len(name) <= _MAX_DOCUMENTS, f"a quiz can be on {_MAX_DOCUMENTS} documents at most")
        require(
            len(size) == len(name) - 1 and min(size, default=0) >= 0,
            "give the size of each document but the last",
        )
        for one in name:
            require(
                suffix_of(one)[1:].isalnum() and is_document(Path(f"upload{suffix_of(one)}")),
                f"{one} is not PDF, DOCX, PPTX, HTML, EPUB, Markdown or text. Save it as one of those.",
            )
        wanted = Wanted(count, choices=choices or None, blanks=blanks, kinds=tuple(kind), focus=focus.strip())
        plan = Plan.model_validate(wanted, from_attributes=True)
        quiz = Quiz(name=name[0], suffix=suffix_of(name[0]), more=name[1:], opening=opening, plan=plan)
        await _receive(request.stream(), size, quiz, store)
        drafter.start(quiz)
        return quiz

    @routes.get("")
    def quizzes() -> list[Listed]:
        return list(map(Listed.of, store.all()))

    @routes.get("/destination")
    def destination() -> str | None:
        """The LLM that documents are sent to, if any. Only the command that starts the server sets it."""
        return drafter.engine.harvester.author.destination

    @routes.get("/{name}")
    def read(name: str) -> Shown:
        """While it is being made, it has the entries that have arrived."""
        quiz = Shown.model_construct(**vars(store.shown(name)))
        if quiz.state == "working":
            quiz.progress, quiz.waiting = drafter.progress.get(name, 0), name not in drafter.progress
        return quiz

    @routes.patch("/{name}", status_code=204)
    def rename(name: str, given: Title) -> None:
        """The title heads its exports too. With an empty one, it goes by its documents again."""
        with store.changing(name) as quiz:
            quiz.title = " ".join(given.title.split())

    @routes.delete("/{name}", status_code=204)
    def delete(name: str) -> None:
        """If it is being made, that stops."""
        store.delete(name)

    @routes.post("/{name}/stop", status_code=204)
    def stop(name: str) -> None:
        """If it is being made, that stops, and it keeps what has arrived."""
        drafter.stop(name)

    @routes.put("/{name}/entries")
    def edit(name: str, edits: Edits) -> Saved:
        with store.changing(name) as quiz:
            quiz.edit(edits.revision, edits.entries)
        return Saved(revision=quiz.revision, entries=quiz.entries)

    @routes.post("/{name}/entries")
    async def ask(name: str, asked: Selection | Typed | Instead) -> Entry:
        """A spare entry whose answer is the selected words, or the best one to replace another."""
        if isinstance(asked, Instead):
            return await drafter.engine.run(lambda: spares.instead_of(name, asked.instead_of))
        words = asked.words.strip() if isinstance(asked, Typed) else (asked.start, asked.end)
        return await drafter.engine.run(lambda: spares.on_words(name, asked.passage, words))

    @routes.get("/{name}/left-out")
    def left_out(name: str, format: Literal["rows", "labels"]) -> dict[int, str]:
        """The entries that give no row in that export, and why."""
        reasons = {entry.id: why_left_out(entry, format == "labels") for entry in store.read(name).entries}
        return {number: why for number, why in reasons.items() if why}

    @routes.get("/{name}/export", response_class=Response, responses={200: _BYTES})
    def export(
        name: str, format: Literal["moodle", "qti", "anki", "html", "jsonl", "csv", "rows", "labels"]
    ) -> Response:
        """All that is not rejected. `rows`, for `fit`, has only the questions that were kept, each with
        any that was `rejected` in its favour.

        `labels`, for `fit-judge`, has those that were kept or rejected.
        """
        quiz = store.read(name)
        if format == "rows":
            return _file(_lines(list(training_rows(quiz.entries)), "keep"), "rows.jsonl")
        if format == "labels":
            return _file(_lines(list(labelled_rows(quiz.entries)), "keep or reject"), "labels.jsonl")
        entries = [entry for entry in quiz.entries if entry.status in IN_THE_QUIZ]
        exported = quiz_of([entry.item.item() for entry in entries], quiz.heading)
        exported = exported._replace(id=quiz.id, item_ids=[digest(quiz.id, entry.id) for entry in entries])
        with TemporaryDirectory() as scratch:
            QUIZZES[format](path := Path(scratch, f"quiz{ENDINGS[format]}"), exported)
            return _file(path.read_bytes(), path.name)

    return routes


async def _receive(body: AsyncIterator[bytes], sizes: Sequence[int], quiz: Quiz, store: Store) -> None:
    """Store the quiz with all its documents, or nothing."""
    with TemporaryFile(dir=store.folder) as whole:
        async for chunk in body:
            whole.write(chunk)
        require(sum(sizes) <= whole.tell(), "the body is shorter than the sizes say")
        whole.seek(0)
        try:
            for (_, path), size in zip(store.uploads(quiz), [*sizes, -1], strict=True):
                with atomic(path) as draft:
                    draft.write_bytes(whole.read(size))
            store.write(quiz)
        except OSError:
            store.forget_uploads(quiz.id)
            raise


def _lines(rows: list[dict[str, Any]], remedy: str) -> bytes:
    require(
        rows,
        f"{remedy} some questions first. "
        "Blanks, true/false items and answers that are not in the passage make no rows.",
    )
    return "".join(map(json_line, rows)).encode()


def _file(content: bytes, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")
