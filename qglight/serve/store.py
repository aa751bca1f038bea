"""Quizzes under review, a JSON file each, which outlive the server."""

import errno
import re
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from qglight.documents import Passage
from qglight.errors import InputError, require
from qglight.harvesting.item import MAX_CHOICES, Item, check_question
from qglight.harvesting.wanted import Wanted
from qglight.io.files import write_text
from qglight.serve.api import Answer, Card, Strict

Status = Literal["open", "kept", "rejected", "spare", "replaced"]


class NoSuchQuiz(InputError):
    pass


class Stale(InputError):
    """The quiz has changed since the client read it."""


class Damaged(InputError):
    """The quiz's file is not one that this qglight can read."""


def disk_fault(error: OSError) -> str:
    """The cause and the remedy, without the server's paths."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the server's disk is full, so that was not stored. Free some space, and try again."
    if not error.filename:  # such as an author's lost connection
        return str(error) or type(error).__name__
    cure = "Close any program that has the quiz's file open, or start the server with another --data"
    return f"the server cannot use a file ({error.strerror}). {cure}."


class Plan(BaseModel):
    count: int | None = None
    choices: int | None = None
    blanks: bool = True
    seed: int = 0

    @property
    def wanted(self) -> Wanted:
        return Wanted(quiz=True, **self.model_dump())


class Entry(BaseModel):
    """An item on the `passage`th passage, and what the reviewer made of it. Spares wait to replace others.

    `original` is the item as it was written, while its question or its answer is edited.
    """

    id: int
    status: Status
    passage: int
    item: Card
    original: Card | None = None

    def edited(self, edit: "Edit") -> "Entry":
        """What the judge said of the original does not hold for other words."""
        original = self.original or self.item
        item = replace(original, question=edit.question, answer=edit.answer, choices=edit.choices)
        explanation = self.item.explanation if edit.explanation is None else edit.explanation
        item = replace(item, explanation=explanation)
        if reworded := (edit.question, edit.answer) != (original.question, original.answer):
            item = replace(item, quality=None, fault=None)
        changes = {"status": edit.status, "item": item, "original": original if reworded else None}
        return self.model_copy(update=changes)


class Edit(Strict):
    id: int
    status: Status
    question: Answer
    answer: Answer
    choices: tuple[Answer, ...] = Field(max_length=MAX_CHOICES)
    explanation: Answer | None = None  # None leaves it as it is


class Quiz(BaseModel):
    """`name` is the upload's, and only ever shown. `notes` say what could not be read or made."""

    format: Literal[1] = 1
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    made: float = Field(default_factory=time.time)
    name: str
    suffix: str
    plan: Plan
    state: Literal["working", "ready", "failed"] = "working"
    progress: float = 0
    revision: int = 0
    notes: list[str] = []
    passages: list[Passage] = []
    entries: list[Entry] = []

    def add(self, item: Item, status: Status) -> Entry:
        number = next(n for n, passage in enumerate(self.passages) if passage.text == item.context)
        self.entries.append(Entry(id=len(self.entries), status=status, passage=number, item=Card.of(item)))
        return self.entries[-1]

    def edit(self, revision: int, edits: Sequence[Edit]) -> None:
        """The edited entries come first, in that order. None is ever deleted, so that all can be undone."""
        if revision != self.revision:
            raise Stale("the quiz was changed elsewhere meanwhile")
        others, edited = {entry.id: entry for entry in self.entries}, []
        for edit in edits:
            require(edit.id in others, f"entry {edit.id} is unknown, or given twice")
            check_question(edit.question, edit.answer, edit.choices)
            edited.append(others.pop(edit.id).edited(edit))
        self.entries, self.revision = [*edited, *others.values()], revision + 1


class Store:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self.folder, self._changing = folder, RLock()
        self._failures: dict[str, str] = {}  # those that the disk would not take

    @contextmanager
    def held(self) -> Iterator[None]:
        lock = FileLock(self.folder / ".lock", timeout=0)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(
                f"another server is using {self.folder}. Stop it, or pass another --data"
            ) from error
        try:
            yield
        finally:
            lock.release()

    def all(self) -> list[Quiz]:
        quizzes = []
        for path in self.folder.glob("*.json"):
            with suppress(NoSuchQuiz):
                quizzes.append(self.shown(path.stem))
        return sorted(quizzes, key=lambda quiz: -quiz.made)

    def shown(self, name: str) -> Quiz:
        """The quiz, or if its file cannot be read, a failed one that says why. That file stays as it is."""
        try:
            quiz = self.read(name)
        except (Damaged, OSError) as error:
            return self._remains(name, disk_fault(error) if isinstance(error, OSError) else str(error))
        if name in self._failures:
            quiz.state, quiz.notes = "failed", [self._failures[name]]
        return quiz

    def read(self, name: str) -> Quiz:
        try:
            with self._changing:  # Windows would not replace it while it is being read
                content = self._path(name).read_bytes()
            return Quiz.model_validate_json(content)
        except FileNotFoundError as error:
            raise NoSuchQuiz("there is no such quiz") from error
        except ValidationError as error:
            if any(fault["loc"] == ("format",) for fault in error.errors()):
                raise Damaged("that quiz is from a newer qglight. Upgrade qglight to open it.") from error
            raise Damaged(
                f"that quiz's file, {name}.json in the server's data folder, is damaged. "
                "Restore it from a backup, or delete the quiz and make it again."
            ) from error

    def _remains(self, name: str, cause: str) -> Quiz:
        """A file that was cut short may still begin with the quiz's name and time."""
        quiz = Quiz(
            id=name, name="A quiz that cannot be read", suffix="", plan=Plan(), state="failed", notes=[cause]
        )
        with suppress(OSError, ValueError, LookupError, TypeError):
            quiz.made = self._path(name).stat().st_mtime
            start = from_json(self._path(name).read_text("utf-8", errors="ignore"), allow_partial=True)
            quiz.made, quiz.name = float(start["made"]), str(start["name"])
        return quiz

    def fail(self, quiz: Quiz, cause: str) -> None:
        """If even that cannot be stored, the upload stays, and the next server makes the quiz."""
        try:
            with self.changing(quiz.id) as stored:
                stored.state, stored.notes = "failed", [cause]
            self.upload(quiz).unlink(missing_ok=True)
        except (InputError, OSError):
            self._failures[quiz.id] = cause

    def write(self, quiz: Quiz) -> None:
        write_text(self._path(quiz.id), quiz.model_dump_json())

    @contextmanager
    def changing(self, name: str) -> Iterator[Quiz]:
        with self._changing:
            yield (quiz := self.read(name))
            self.write(quiz)

    def delete(self, name: str) -> None:
        with self._changing:
            if not self._path(name).exists():
                raise NoSuchQuiz("there is no such quiz")
            for path in (self._path(name), *self.folder.glob(f"{name}.upload*")):
                path.unlink(missing_ok=True)
            self.forget_work(name)

    def upload(self, quiz: Quiz) -> Path:
        """It is kept until it has been read."""
        return self.folder / f"{quiz.id}.upload{quiz.suffix}"

    def journal(self, name: str) -> Path:
        """The work on a quiz that is not ready, so that the next server does none of it again."""
        return self._path(name).with_suffix(".partial")

    def forget_work(self, name: str) -> None:
        with suppress(OSError):  # Windows keeps a file that is open, until its drafter has done
            self.journal(name).unlink()

    def _path(self, name: str) -> Path:
        if not re.fullmatch("[0-9a-f]{32}", name):
            raise NoSuchQuiz("there is no such quiz")
        return self.folder / f"{name}.json"
