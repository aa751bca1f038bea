"""From an upload to a stored quiz, in the background. Each item is stored, and can be reviewed, as it arrives."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath

from qglight.documents import Passage, Problem, read_file
from qglight.errors import InputError, require
from qglight.harvesting.item import Item
from qglight.serve.engine import Engine
from qglight.serve.entries import Entry
from qglight.serve.store import NoSuchQuiz, Quiz, Store, disk_fault

log = logging.getLogger(__name__)

_MAX_CHARACTERS = 1_000_000


class _Stopped(Exception):
    pass


class Drafter:
    def __init__(self, engine: Engine, store: Store) -> None:
        self.engine, self.store = engine, store
        self.progress: dict[str, float] = {}
        self._stopped: set[str] = set()

    def start(self, quiz: Quiz) -> None:
        self.engine.long.submit(self._work, quiz)

    def stop(self, name: str) -> None:
        """The quiz is what has arrived."""
        with self.store.changing(name) as quiz:
            if quiz.state != "working":
                return
            quiz.cut_short("You stopped this quiz before it was finished.")
        self._stopped.add(name)
        self.store.forget_uploads(name)

    def _work(self, quiz: Quiz) -> None:
        try:
            self._draft(quiz)
        except CancelledError:  # the next server goes on with it
            return
        except (NoSuchQuiz, _Stopped):
            self.store.forget_uploads(quiz.id)
        except Exception as error:
            if not isinstance(error, InputError | OSError):
                log.exception("Making a quiz failed")
            self.store.fail(quiz, disk_fault(error) if isinstance(error, OSError) else str(error))
        else:
            self.store.forget_uploads(quiz.id)
        self.progress.pop(quiz.id, None)
        self._stopped.discard(quiz.id)
        self.store.forget_work(quiz.id)

    def _draft(self, quiz: Quiz) -> None:
        self._go_on(quiz)
        self.progress[quiz.id] = 0
        if not (passages := quiz.passages):  # or else an earlier server read them, and entries point to them
            passages, notes = self._read(quiz)
            with self._changing(quiz) as stored:
                stored.passages, stored.notes = passages, notes

        def step(share: float) -> None:
            self._go_on(quiz)
            self.progress[quiz.id] = share

        def arrive(item: Item) -> None:
            with self._changing(quiz) as stored:
                _entry_of(item, stored)

        journal = self.store.journal(quiz.id) if self.engine.harvester.author.destination else None
        with self.engine.harvesting(passages, quiz.plan.wanted, step, journal, arrive) as found:
            items = list(found.items)
        with self._changing(quiz) as stored:
            stored.order([_entry_of(item, stored) for item in items])
            stored.state, stored.progress = "ready", 1
            stored.notes += found.summary.notes
            if len(items) < (quiz.plan.count or 0):
                stored.notes.append(
                    f"The text gave {len(items)} of the {quiz.plan.count}. Select words in it to ask more."
                )
            for item in found.spares:
                stored.add(item, "spare")

    def _go_on(self, quiz: Quiz) -> None:
        if quiz.id in self._stopped or not self.store.has(quiz.id):
            raise _Stopped

    @contextmanager
    def _changing(self, quiz: Quiz) -> Iterator[Quiz]:
        with self.store.changing(quiz.id) as stored:
            if stored.state != "working":
                raise _Stopped
            yield stored

    def _read(self, quiz: Quiz) -> tuple[list[Passage], list[str]]:
        """Its passages and problems, under the uploads' names and never the server's paths."""
        passages, notes, size = [], [], 0
        what = "the documents together are" if quiz.more else f"{quiz.name} is"
        for name, path in self.store.uploads(quiz):
            for item in read_file(path, self.engine.harvester.author.language):
                self._go_on(quiz)
                if isinstance(item, Problem):
                    notes.append(item.message.replace(str(path), name))
                elif isinstance(item, Passage):
                    size += len(item.text)
                    require(
                        size <= _MAX_CHARACTERS, f"{what} over the limit of {_MAX_CHARACTERS:,} characters"
                    )
                    title = PurePath(name).stem if quiz.id in item.title else item.title
                    passages.append(replace(item, source=item.source.replace(str(path), name), title=title))
        require(passages, " ".join(notes) or f"there is no prose in {quiz.label}")
        return passages, notes


def _entry_of(item: Item, quiz: Quiz) -> Entry:
    """It is added unless it is there, as it may be from an earlier server, and edited since."""
    for entry in quiz.entries:
        written = entry.original or entry.item
        if (written.context, written.question, written.answer) == (item.context, item.question, item.answer):
            return entry
    return quiz.add(item, "open")
