"""From an upload to a stored quiz, in the background."""

import logging
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import PurePath

from qglight.documents import Passage, Problem, read_file
from qglight.errors import InputError, require
from qglight.serve.engine import Engine
from qglight.serve.store import Entry, Quiz, Store, disk_fault

log = logging.getLogger(__name__)

_MAX_CHARACTERS = 1_000_000
_HARVEST = 0.7  # its share of the time


class Drafter:
    def __init__(self, engine: Engine, store: Store) -> None:
        self.engine, self.store = engine, store
        self.progress: dict[str, float] = {}

    def start(self, quiz: Quiz) -> None:
        self.engine.long.submit(self._work, quiz)

    def ask(self, name: str, number: int, span: tuple[int, int]) -> Entry:
        """A new spare entry, on words of a passage."""
        quiz = self.store.read(name)
        passages = quiz.passages
        require(0 <= number < len(passages), "there is no such passage")
        require(0 <= span[0] < span[1] <= len(passages[number].text), "those words are not in the passage")
        item = self.engine.short.submit(
            self.engine.harvester.ask, passages, number, span, quiz.plan.wanted
        ).result()
        with self.store.changing(name) as quiz:
            return quiz.add(item, "spare")

    def _work(self, quiz: Quiz) -> None:
        try:
            self._draft(quiz)
        except CancelledError:  # the next server starts it again
            return
        except Exception as error:
            if not isinstance(error, InputError | OSError):
                log.exception("Making a quiz failed")
            self.store.fail(quiz, disk_fault(error) if isinstance(error, OSError) else str(error))
        else:
            self.store.upload(quiz).unlink(missing_ok=True)
        self.progress.pop(quiz.id, None)
        self.store.forget_work(quiz.id)

    def _draft(self, quiz: Quiz) -> None:
        passages, notes = self._read(quiz)

        def step(share: float) -> None:
            self.progress[quiz.id] = _HARVEST * share
            require(self.store.upload(quiz).exists(), "the quiz was deleted")

        journal = self.store.journal(quiz.id) if self.engine.harvester.author.destination else None
        with self.engine.harvesting(passages, quiz.plan.wanted, step, journal) as found:
            items, passages = list(found.items), list(found.passages)
        if len(items) < (quiz.plan.count or 0):
            notes.append(
                f"The text gave {len(items)} of the {quiz.plan.count}. Select words in it to ask more."
            )
        with self.store.changing(quiz.id) as stored:
            stored.state, stored.progress, stored.notes, stored.passages = "ready", 1, notes, passages
            for item in (*items, *found.spares):
                stored.add(item, "open" if item in items else "spare")

    def _read(self, quiz: Quiz) -> tuple[list[Passage], list[str]]:
        """Its passages and problems, under the upload's name and never the server's path."""
        path, passages, notes, size = self.store.upload(quiz), [], [], 0
        for item in read_file(path, self.engine.harvester.author.language):
            if isinstance(item, Problem):
                notes.append(item.message.replace(str(path), quiz.name))
            elif isinstance(item, Passage):
                size += len(item.text)
                require(
                    size <= _MAX_CHARACTERS,
                    f"{quiz.name} is over the limit of {_MAX_CHARACTERS:,} characters",
                )
                title = PurePath(quiz.name).stem if quiz.id in item.title else item.title
                passages.append(replace(item, source=item.source.replace(str(path), quiz.name), title=title))
        require(passages, " ".join(notes) or f"{quiz.name} has no prose")
        return passages, notes
