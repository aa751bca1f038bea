"""Each passage's finished items, in SQLite, so that an interrupted harvest does no work twice."""

import hashlib
import json
import sqlite3
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import fields, replace
from pathlib import Path

from pydantic import TypeAdapter

from qglight.documents import Passage
from qglight.errors import InputError
from qglight.harvesting.item import Item

Span = tuple[int, int] | None

_PASSAGE = TypeAdapter(Passage)
_STORED = [field.name for field in fields(Item) if field.init and field.name != "passage"]
_CURES = {
    "SQLITE_BUSY": "Another harvest has the same output: wait for it, or choose another",
    "SQLITE_NOTADB": "It is damaged: delete it, and the harvest starts afresh",
    "SQLITE_CORRUPT": "It is damaged: delete it, and the harvest starts afresh",
}


@contextmanager
def open_journal(path: Path | None = None) -> Iterator["Journal"]:
    """Without a `path` it is a temporary file."""
    try:
        with closing(sqlite3.connect(path or "", timeout=0, check_same_thread=False)) as database:
            yield Journal(database)
    except sqlite3.DatabaseError as error:
        cure = _CURES.get(getattr(error, "sqlite_errorname", "SQLITE_CORRUPT"))
        cure = cure or "See that its folder has room and can be written to, and run the command again"
        raise InputError(f"cannot keep the work in {path or 'a temporary file'}: {error}. {cure}.") from error


class Journal:
    """Items are stored under their passage and `settings`, which is all else that they depend on.

    Those on one answer alone, which a quiz may ask for, are stored under its `span` too.
    The list of passages is that of one harvest, and is not kept.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self._db, self.settings = database, ""
        database.executescript(
            """PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;
            CREATE TABLE IF NOT EXISTS finished (key BLOB PRIMARY KEY, items TEXT);
            CREATE TEMP TABLE listed (key BLOB, passage BLOB); CREATE INDEX temp.keys ON listed (key); COMMIT"""
        )

    def enter(self, passage: Passage) -> bool:
        """Put it on the list, and say whether the same words were there already."""
        key = self._key(passage)
        repeated = self._db.execute("SELECT 1 FROM listed WHERE key = ?", [key]).fetchone()
        self._db.execute("INSERT INTO listed VALUES (?, ?)", (key, _PASSAGE.dump_json(passage)))
        return bool(repeated)

    def has(self, passage: Passage, span: Span = None) -> bool:
        return self._stored(passage, span) is not None

    def get(self, passage: Passage, span: Span = None) -> list[Item]:
        return _items(passage, self._stored(passage, span) or "[]")

    def store(self, finished: Mapping[Passage, Iterable[Item]], span: Span = None) -> None:
        """All of them or, if interrupted, none."""
        with self._db:
            for passage, items in finished.items():
                rows = json.dumps([{name: getattr(item, name) for name in _STORED} for item in items])
                self._db.execute("REPLACE INTO finished VALUES (?, ?)", (self._key(passage, span), rows))

    def passages(self) -> Iterator[Passage]:
        for (stored,) in self._db.execute("SELECT passage FROM listed ORDER BY rowid"):
            yield _PASSAGE.validate_json(stored)

    def items(self, only: Container[Passage] | None = None) -> Iterator[Item]:
        """Those of the listed passages, or of `only` some of them, in their order."""
        joined = "SELECT passage, items FROM listed CROSS JOIN finished USING (key) ORDER BY listed.rowid"
        for stored, rows in self._db.execute(joined):
            passage = _PASSAGE.validate_json(stored)
            if only is None or passage in only:
                yield from _items(passage, rows)

    def _stored(self, passage: Passage, span: Span) -> str | None:
        row = self._db.execute(
            "SELECT items FROM finished WHERE key = ?", [self._key(passage, span)]
        ).fetchone()
        return row[0] if row else None

    def _key(self, passage: Passage, span: Span = None) -> bytes:
        """A passage that an edit elsewhere has moved is still the same."""
        return hashlib.sha256(
            ascii((self.settings, replace(passage, line=None, page=None), span)).encode()
        ).digest()


def _items(passage: Passage, rows: str) -> list[Item]:
    try:
        return [Item(passage, **row) for row in json.loads(rows)]
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError("a record cannot be read") from error
