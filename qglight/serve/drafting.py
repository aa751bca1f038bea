"""From an upload to a stored quiz, in the background."""

import logging
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePath

from qglight.documents import Passage, Problem, read_file
from qglight.errors import InputError, require
from qglight.harvesting.harvester import Wanted
from qglight.harvesting.journal import open_journal
from qglight.quizzes.maker import QuizMaker
from qglight.serve.engine import Engine
from qglight.serve.store import Entry, NoSuchQuiz, Quiz, Store

log = logging.getLogger(__name__)

_MAX_CHARACTERS = 1_000_000
_HARVEST = 0.7  # its share of the time


class Drafter:
    def __init__(self, engine: Engine, store: Store) -> None:
        self.engine, self.store = engine, store
        self.progress: dict[str, float] = {}
        self._maker = lru_cache(maxsize=2)(self._make_maker)

    def start(self, quiz: Quiz) -> None:
        self.engine.long.submit(self._work, quiz)

    def ask(self, name: str, number: int, span: tuple[int, int]) -> Entry:
        """A new spare entry, on words of a passage."""
        passages = self.store.read(name).passages
        require(0 <= number < len(passages), "there is no such passage")
        require(0 <= span[0] < span[1] <= len(passages[number].text), "those words are not in the passage")
        item = self._maker(name).ask(number, span)
        with self.store.changing(name) as quiz:
            return quiz.add(item, "spare")

    def _make_maker(self, name: str) -> QuizMaker:
        quiz = self.store.read(name)
        return QuizMaker(self.engine.harvester, quiz.passages, quiz.plan)

    def _work(self, quiz: Quiz) -> None:
        try:
            self._draft(quiz)
        except CancelledError:  # the next server starts it again
            return
        except Exception as error:
            if not isinstance(error, InputError):
                log.exception("Making a quiz failed")
            with suppress(NoSuchQuiz), self.store.changing(quiz.id) as stored:
                stored.state, stored.notes = "failed", [str(error)]
        self.progress.pop(quiz.id, None)
        self.store.upload(quiz).unlink(missing_ok=True)

    def _draft(self, quiz: Quiz) -> None:
        passages, notes = self._read(quiz)
        with self.store.changing(quiz.id) as stored:
            stored.passages = passages
        with open_journal() as journal:
            for done in self.engine.harvesting(journal, passages, Wanted()):
                self.progress[quiz.id] = _HARVEST * done / len(passages)
                require(self.store.upload(quiz).exists(), "the quiz was deleted")
            items, spares = self._maker(quiz.id).compose(journal)
        if len(items) < (quiz.plan.count or 0):
            notes.append(
                f"The text gave {len(items)} of the {quiz.plan.count}. Select words in it to ask more."
            )
        with self.store.changing(quiz.id) as stored:
            stored.state, stored.progress, stored.notes = "ready", 1, notes
            for item in (*items, *spares):
                stored.add(item, "open" if item in items else "spare")

    def _read(self, quiz: Quiz) -> tuple[list[Passage], list[str]]:
        """Its passages and problems, under the upload's name and never the server's path."""
        path, passages, notes, size = self.store.upload(quiz), [], [], 0
        for item in read_file(path):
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
