"""Quizzes under review, a JSON file each, which outlive the server."""

import errno
import re
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from threading import RLock
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from qglight.documents import Passage
from qglight.errors import InputError, require
from qglight.harvesting.item import Item
from qglight.harvesting.wanted import Wanted
from qglight.io.files import write_text
from qglight.serve.api import Card
from qglight.serve.entries import Edit, Entry, Status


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


def suffix_of(name: str) -> str:
    return "." + name.rpartition(".")[2].lower()


class Plan(BaseModel):
    count: int | None = None
    choices: int | None = None
    blanks: bool = True
    seed: int = 0
    kinds: tuple[str, ...] = ()
    focus: str = ""

    @property
    def wanted(self) -> Wanted:
        return Wanted(quiz=True, **self.model_dump())


class Quiz(BaseModel):
    """A quiz, from its upload on. No name in it is ever a path.

    Attributes:
        format: 2 adds fields and the true-false kind to 1, so that 1 is read as it is.
        name: The first document's. Its file ends in `suffix`.
        more: The names of further documents.
        opening: The first words of pasted text. They may hold an answer, so they head no export.
        title: What the reviewer called it.
        revision: Counts the reviewer's edits. Items that arrive, and their ordering, conflict with none.
        notes: What could not be read or made.
    """

    format: Literal[1, 2] = 2
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    made: float = Field(default_factory=time.time)
    name: str
    suffix: str
    more: list[str] = []
    opening: str = ""
    title: str = ""
    plan: Plan
    state: Literal["working", "ready", "failed"] = "working"
    progress: float = 0
    revision: int = 0
    notes: list[str] = []
    passages: list[Passage] = []
    entries: list[Entry] = []

    @property
    def label(self) -> str:
        return self.title or self.opening or self.name + f" and {len(self.more)} more" * bool(self.more)

    @property
    def heading(self) -> str:
        """The title of its exports, or nothing if its documents' own will do."""
        untitled = self.opening and all(
            passage.title == PurePath(self.name).stem for passage in self.passages
        )
        return self.title or (
            time.strftime("Quiz of %Y-%m-%d %H:%M", time.localtime(self.made)) if untitled else ""
        )

    def add(self, item: Item, status: Status) -> Entry:
        number = next(n for n, passage in enumerate(self.passages) if passage.text == item.context)
        entry = Entry(
            id=len(self.entries), status=status, passage=number, item=Card.of(item), doubt=item.dropped
        )
        self.entries.append(entry)
        return entry

    def entry(self, number: int) -> Entry:
        if not (found := [entry for entry in self.entries if entry.id == number]):
            raise InputError(f"entry {number} is unknown")
        return found[0]

    def edit(self, revision: int, edits: Sequence[Edit]) -> None:
        """No entry is ever deleted, so that all can be undone."""
        if revision != self.revision:
            raise Stale("the quiz was changed elsewhere meanwhile")
        require(len({edit.id for edit in edits}) == len(edits), "an entry is given twice")
        for edit in edits:
            old = self.entry(edit.id)
            self.entries[self.entries.index(old)] = entry = old.edited(edit)
            if edit.after is not None:
                self.move(entry, self.entry(edit.after))
        self.revision += 1

    def move(self, entry: Entry, after: Entry) -> None:
        if entry is not after:
            self.entries.remove(entry)
            self.entries.insert(self.entries.index(after) + 1, entry)

    def order(self, ordered: Sequence[Entry]) -> None:
        """Any other entry stays behind the one that it follows."""
        ranks, rank = {entry.id: at for at, entry in enumerate(ordered)}, -1
        for entry in self.entries:
            rank = ranks.setdefault(entry.id, rank)
        self.entries.sort(key=lambda entry: ranks[entry.id])

    def cut_short(self, cause: str) -> None:
        """What has arrived is the quiz, with its edits. With nothing, it has failed."""
        self.state, self.notes = "ready" if self.entries else "failed", [*self.notes, cause]
        self.entries.sort(key=lambda entry: (entry.passage, entry.item.item().span))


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
        if name in self._failures and quiz.state == "working":
            quiz.cut_short(self._failures[name])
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
                if stored.state == "working":
                    stored.cut_short(cause)
            self.forget_uploads(quiz.id)
        except (InputError, OSError):
            self._failures[quiz.id] = cause

    def write(self, quiz: Quiz) -> None:
        quiz.format = 2
        write_text(self._path(quiz.id), quiz.model_dump_json())

    @contextmanager
    def changing(self, name: str) -> Iterator[Quiz]:
        with self._changing:
            yield (quiz := self.read(name))
            self.write(quiz)

    def delete(self, name: str) -> None:
        with self._changing:
            if not self.has(name):
                raise NoSuchQuiz("there is no such quiz")
            self._path(name).unlink()
            self.forget_uploads(name)
            self.forget_work(name)

    def has(self, name: str) -> bool:
        return self._path(name).exists()

    def uploads(self, quiz: Quiz) -> list[tuple[str, Path]]:
        """Each document's name and file. They are kept until the quiz is made."""
        endings = [quiz.suffix, *(f"-{n}{suffix_of(name)}" for n, name in enumerate(quiz.more, 2))]
        paths = (self.folder / f"{quiz.id}.upload{ending}" for ending in endings)
        return list(zip([quiz.name, *quiz.more], paths, strict=True))

    def forget_uploads(self, name: str) -> None:
        for path in self.folder.glob(f"{name}.upload*"):
            with suppress(OSError):  # as in `forget_work`
                path.unlink()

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
