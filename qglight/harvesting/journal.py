"""A harvest's work so far, in SQLite. It gives resuming, and finding duplicates in flat memory."""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from qglight.errors import require
from qglight.harvesting.passages import Passage
from qglight.text.questions import plain_words

_SCHEMA = """
CREATE TABLE IF NOT EXISTS job (fingerprint TEXT);
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, source TEXT, line INTEGER, context TEXT);
CREATE TABLE IF NOT EXISTS pairs (
    id INTEGER PRIMARY KEY, passage INTEGER, answer TEXT, start INTEGER, question TEXT, score REAL, words BLOB UNIQUE
);
CREATE TABLE IF NOT EXISTS dropped (reason TEXT PRIMARY KEY, count INTEGER);
"""

Found = tuple[str, int, str, float]  # an answer, its start, a question and a score


@dataclass(frozen=True)
class Pair:
    """A question and its answer. `context[answer_start:]` begins with `answer`.

    Attributes:
        source: The file, with "#" and the record's id or number if it is JSON lines.
        line: The line of that file or record on which the context starts.
        score: From 0 to 1: how far the pair can be trusted, relative to others. It is no probability.
    """

    source: str
    line: int
    context: str
    answer: str
    answer_start: int
    question: str
    score: float


class Journal:
    """Without a `path` it is a temporary file. One that another job left, or an older input, starts afresh."""

    def __init__(self, path: Path | None, fingerprint: str) -> None:
        self._db = sqlite3.connect(path or "", timeout=0)
        self._db.executescript("PRAGMA locking_mode = EXCLUSIVE;" + _SCHEMA)
        with self._db:
            if self._db.execute("SELECT fingerprint FROM job").fetchone() != (fingerprint,):
                for table in ("job", "passages", "pairs", "dropped"):
                    self._db.execute(f"DELETE FROM {table}")
            self._db.execute("REPLACE INTO job (rowid, fingerprint) VALUES (1, ?)", [fingerprint])

    def close(self) -> None:
        self._db.close()

    @property
    def passage_count(self) -> int:
        return self._db.execute("SELECT count(*) FROM passages").fetchone()[0]

    @property
    def pair_count(self) -> int:
        return self._db.execute("SELECT count(*) FROM pairs").fetchone()[0]

    @property
    def dropped(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT reason, count FROM dropped WHERE count ORDER BY count DESC"))

    def add(
        self, done: Iterable[tuple[Passage, list[Found]]], dropped: Counter[str], most: int | None
    ) -> None:
        """Record passages with up to `most` of their best pairs each: all of them or, if interrupted, none."""
        with self._db:
            for passage, found in done:
                values = (passage.source.encode(errors="replace").decode(), passage.line, passage.text)
                number = self._db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?)", values).lastrowid
                kept: dict[bytes, Found] = {}
                for pair in sorted(found, key=lambda pair: -pair[3]):
                    words = hashlib.blake2b(" ".join(plain_words(pair[2])).encode(), digest_size=12).digest()
                    if (
                        words in kept
                        or self._db.execute("SELECT 1 FROM pairs WHERE words = ?", [words]).fetchone()
                    ):
                        dropped["the same question was already asked"] += 1
                    elif len(kept) == most:
                        dropped["the passage has better pairs"] += 1
                    else:
                        kept[words] = pair
                rows = [
                    (number, *pair, words)
                    for words, pair in sorted(kept.items(), key=lambda item: item[1][1])
                ]
                self._db.executemany("INSERT INTO pairs VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)
            add = "INSERT INTO dropped VALUES (?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count"
            self._db.executemany(add, dropped.items())

    def passages(self) -> Iterator[tuple[int, str, str]]:
        """Each passage's number, source and text."""
        return self._db.execute("SELECT id, source, context FROM passages ORDER BY id")

    def pairs(self, count: int | None = None) -> Iterator[tuple[int, Pair]]:
        """Pairs in the text's order, with their passages' numbers.

        For `count` of them, the pairs are cut into that many equal stretches, and each gives its best.
        """
        require(count is None or count >= 1, "count must be at least 1")
        total = self.pair_count
        wanted = min(count or total, total)
        best = """SELECT passage, source, line, context, answer, start, question, max(score)
            FROM pairs JOIN passages ON passage = passages.id WHERE pairs.id > ? AND pairs.id <= ?"""
        for stretch in range(wanted):
            bounds = (stretch * total // wanted, (stretch + 1) * total // wanted)
            number, *fields = self._db.execute(best, bounds).fetchone()
            yield number, Pair(*fields)
