"""From an upload to a stored quiz, in the background."""

import logging
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import PurePath

from qglight.documents import Passage, Problem, read_file
from qglight.errors import InputError, require
from qglight.serve.engine import Engine
from qglight.serve.entries import Entry
from qglight.serve.store import NoSuchQuiz, Quiz, Store, disk_fault
from qglight.text.answers import locate

log = logging.getLogger(__name__)

_MAX_CHARACTERS = 1_000_000
_HARVEST = 0.9  # its share of the time


class Drafter:
    def __init__(self, engine: Engine, store: Store) -> None:
        self.engine, self.store = engine, store
        self.progress: dict[str, float] = {}

    def start(self, quiz: Quiz) -> None:
        self.engine.long.submit(self._work, quiz)

    def ask(self, name: str, number: int, words: tuple[int, int] | str) -> Entry:
        """A new spare entry, on words of a passage that were selected or typed."""
        quiz = self.store.read(name)
        passages = quiz.passages
        require(0 <= number < len(passages), "there is no such passage")
        span = _typed(passages[number].text, words) if isinstance(words, str) else words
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
        except NoSuchQuiz:  # it was cancelled
            self.store.forget_uploads(quiz.id)
        except Exception as error:
            if not isinstance(error, InputError | OSError):
                log.exception("Making a quiz failed")
            self.store.fail(quiz, disk_fault(error) if isinstance(error, OSError) else str(error))
        else:
            self.store.forget_uploads(quiz.id)
        self.progress.pop(quiz.id, None)
        self.store.forget_work(quiz.id)

    def _draft(self, quiz: Quiz) -> None:
        self._stop_if_deleted(quiz)
        self.progress[quiz.id] = 0
        passages, notes = self._read(quiz)

        def step(share: float) -> None:
            self._stop_if_deleted(quiz)
            self.progress[quiz.id] = _HARVEST * share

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

    def _stop_if_deleted(self, quiz: Quiz) -> None:
        if not self.store.has(quiz.id):
            raise NoSuchQuiz("the quiz was deleted")

    def _read(self, quiz: Quiz) -> tuple[list[Passage], list[str]]:
        """Its passages and problems, under the uploads' names and never the server's paths."""
        passages, notes, size = [], [], 0
        what = "the documents together are" if quiz.more else f"{quiz.name} is"
        for name, path in self.store.uploads(quiz):
            for item in read_file(path, self.engine.harvester.author.language):
                self._stop_if_deleted(quiz)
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


def _typed(text: str, words: str) -> tuple[int, int]:
    """Where the whole words stand. A keyboard has one dash for all."""
    dashes = str.maketrans("‐‑‒–—−", "------")
    if not (found := locate(text.translate(dashes), words.translate(dashes))):
        raise InputError(
            f"the passage does not have the whole {'words' if ' ' in words else 'word'} “{words}”"
        )
    return found.start, found.end
