"""Any writer's questions for training rows. Each is written once, and kept for later epochs and runs."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from qglight.cores.base import Core
from qglight.errors import InputError, require
from qglight.hardware import choose_device
from qglight.heads.frozen import Consulted
from qglight.io.places import cache_folder
from qglight.models.generator import QuestionGenerator, load
from qglight.progress import Bar
from qglight.text.rows import Row

_VERSION = 1  # raise it when the same model would write other questions
_CHUNK = 64  # rows, and so the most that a kill can lose


class Teacher(Consulted):
    """Writes as `qglight generate` does: with its own window and search and, if pretrained, in int8 on a CPU."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._known: dict[str, str] = {}
        self._checked = False

    def open(self, core: Core | None = None) -> None:
        if not self._checked:
            self.check_folder()
            self._checked = True

    def expect(self, digest: str, folders: Sequence[Path]) -> None:
        if digest != self.digest:
            self.digest, self._known, self._checked = digest, {}, False
            self.close()

    def questions(self, rows: Sequence[Row]) -> list[str]:
        """One for each row. The model is loaded only if the cache lacks some."""
        self.open()
        keys = [_key(row) for row in rows]
        waiting = {key: row for key, row in zip(keys, rows, strict=True) if key not in self._known}
        if waiting:
            self._fetch(waiting)
        return [self._known[key] for key in keys]

    def close(self) -> None:
        """Free the model's memory."""
        vars(self).pop("_writer", None)

    @cached_property
    def _writer(self) -> QuestionGenerator:
        with torch.inference_mode(False), torch.random.fork_rng(devices=[]):
            writer = load(self.name)
        self.check_folder()
        return writer

    def _fetch(self, rows: dict[str, Row]) -> None:
        path = cache_folder() / "teachers" / f"{self.digest}-{choose_device().type}-{_VERSION}.sqlite"
        with _store(path) as store:
            missing = self._recall(store, list(rows))
            with Bar(None, f"Questions by {self.name}", len(missing), unit="row") as bar:
                for start in range(0, len(missing), _CHUNK):
                    chunk = missing[start : start + _CHUNK]
                    with FileLock(path.with_suffix(".lock")), store:  # runs side by side share the work
                        written = self._write({key: rows[key] for key in self._recall(store, chunk)})
                        store.executemany("INSERT OR REPLACE INTO questions VALUES (?, ?)", written.items())
                    self._known |= written
                    bar.update(len(chunk))

    def _recall(self, store: sqlite3.Connection, keys: list[str]) -> list[str]:
        """Learn what the store has for these keys, and return the others."""
        for key in keys:
            self._known.update(store.execute("SELECT * FROM questions WHERE key = ?", (key,)))
        return [key for key in keys if key not in self._known]

    def _write(self, rows: dict[str, Row]) -> dict[str, str]:
        written = {}
        with torch.autocast(choose_device().type, enabled=False):  # whatever precision training has
            results = self._writer.generate(map(_read, rows.values())) if rows else ()
            for (key, row), result in zip(rows.items(), results, strict=True):
                require(result.questions, f"{self.name} writes nothing for row {row.id}: {result.error}")
                written[key] = result.questions[0].text
        return written


def _read(row: Row) -> dict[str, Any]:
    """All that a writer reads of a row."""
    return {name: getattr(row, name) for name in ("context", "answer", "answer_start", "title")}


def _key(row: Row) -> str:
    return hashlib.sha256(json.dumps(_read(row)).encode()).hexdigest()[:32]


@contextmanager
def _store(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS questions (key TEXT PRIMARY KEY, question TEXT)")
            yield store
    except (sqlite3.Error, OSError) as error:
        raise InputError(
            f"cannot keep the teacher's questions in {path} ({error}). "
            "Delete that file if it is damaged, or set QGLIGHT_CACHE to another folder."
        ) from error
