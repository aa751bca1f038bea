"""A harvest's work so far, in SQLite. It gives resuming, and finding repeats in flat memory."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from qglight.documents import Passage
from qglight.errors import InputError
from qglight.harvesting.candidates import Candidate
from qglight.harvesting.choosing import Offer, choose, importance
from qglight.harvesting.facts import Fact
from qglight.harvesting.topics import placed
from qglight.text.words import plain_words

_TABLES = {
    "job": "fingerprint TEXT",
    "passages": "id INTEGER PRIMARY KEY, source TEXT, line INTEGER, page INTEGER, title TEXT, section TEXT, "
    "context TEXT",
    "pairs": "id INTEGER PRIMARY KEY, passage INTEGER, answer TEXT, start INTEGER, question TEXT, score REAL, "
    "quality REAL, words TEXT UNIQUE, anchor TEXT, bare TEXT",
    "dropped": "reason TEXT PRIMARY KEY, count INTEGER",
}
_PAIRS = """SELECT passage, source, line, context, answer, start, question, score, quality, page, title, section
    FROM pairs JOIN passages ON passage = passages.id"""
_RIVALS = "SELECT bare, answer FROM pairs WHERE anchor = ? ORDER BY id DESC LIMIT 50"


@dataclass(frozen=True)
class Pair:
    """A question and its answer. `context[answer_start:]` begins with `answer`.

    Attributes:
        source: The file, with "#" and the record's id or number if it is JSON lines.
        line: The line on which the context starts, in the formats that have lines. `page` is alike.
        score: From 0 to 1: how much the pair is worth, relative to others. It is no probability.
        quality: The chance that the question is sound.
        section: The headings above the context, joined by " > ".
    """

    source: str
    line: int | None
    context: str
    answer: str
    answer_start: int
    question: str
    score: float
    quality: float
    page: int | None
    title: str
    section: str


@contextmanager
def open_journal(path: Path | None = None, fingerprint: str = "") -> Iterator["Journal"]:
    """Without a `path` it is a temporary file. One that another job left, or an older input, starts afresh."""
    try:
        with closing(sqlite3.connect(path or "", timeout=0, check_same_thread=False)) as database:
            yield Journal(database, fingerprint)
    except sqlite3.DatabaseError as error:  # a full disk, a damaged file, or another harvest's lock
        raise InputError(f"cannot keep the work in {path or 'a temporary file'}: {error}") from error


class Journal:
    def __init__(self, database: sqlite3.Connection, fingerprint: str) -> None:
        self._db = database
        database.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; CREATE TABLE IF NOT EXISTS job (fingerprint TEXT)"
        )
        with database:
            database.execute("BEGIN EXCLUSIVE")
            if database.execute("SELECT fingerprint FROM job").fetchone() != (fingerprint,):
                for table, columns in _TABLES.items():
                    database.execute(f"DROP TABLE IF EXISTS {table}")
                    database.execute(f"CREATE TABLE {table} ({columns})")
                database.execute("CREATE INDEX anchors ON pairs (anchor)")
                database.execute("INSERT INTO job VALUES (?)", [fingerprint])

    @property
    def passage_count(self) -> int:
        return self._db.execute("SELECT count(*) FROM passages").fetchone()[0]

    @property
    def pair_count(self) -> int:
        return self._db.execute("SELECT count(*) FROM pairs").fetchone()[0]

    @property
    def dropped(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT reason, count FROM dropped ORDER BY count DESC, reason"))

    @property
    def barren(self) -> list[str]:
        """The sources that had passages, and gave no pair."""
        joined = "SELECT source FROM passages LEFT JOIN pairs ON passage = passages.id"
        return [name for (name,) in self._db.execute(f"{joined} GROUP BY source HAVING count(passage) = 0")]

    def add(self, done: Iterable[tuple[Passage, Sequence[Candidate]]], most: int | None) -> None:
        """Record passages with up to `most` of their best pairs each: all of them or, if interrupted, none."""
        dropped = Counter[str]()
        with self._db:
            for passage, candidates in done:
                names = map(_encodable, (passage.source, passage.title, " > ".join(passage.headings)))
                number = self._db.execute(
                    "INSERT INTO passages (source, title, section, line, page, context) VALUES (?, ?, ?, ?, ?, ?)",
                    (*names, passage.line, passage.page, passage.text),
                ).lastrowid
                dropped.update(candidate.dropped for candidate in candidates if candidate.dropped)
                kept = 0
                passed = [candidate for candidate in candidates if not candidate.dropped]
                for candidate in sorted(passed, key=importance, reverse=True):
                    if kept == most:
                        dropped["the passage has better pairs"] += 1
                    elif self._add_if_new(number, candidate):
                        kept += 1
                    else:
                        dropped["the same fact was already asked"] += 1
            totals = dropped + Counter(self.dropped)
            self._db.executemany("REPLACE INTO dropped VALUES (?, ?)", totals.items())

    def _add_if_new(self, passage: int | None, candidate: Candidate) -> bool:
        question, answer = placed(candidate), candidate.answer
        fact = Fact.of(candidate.question, answer)
        rivals = (rival for word in fact.words for rival in self._db.execute(_RIVALS, [word]))
        if any(fact.repeats(Fact.of(*rival)) for rival in rivals):
            return False
        scores = round(importance(candidate), 4), round(candidate.scores["quality"], 4)
        words = " ".join(plain_words(question))
        values = passage, answer, candidate.span[0], question, *scores, words, fact.anchor, candidate.question
        insert = "INSERT OR IGNORE INTO pairs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        return self._db.execute(insert, values).rowcount > 0

    def passages(self) -> Iterator[tuple[int, str, str, str]]:
        """Each passage's number, source, title and text."""
        return self._db.execute("SELECT id, source, title, context FROM passages ORDER BY id")

    def pairs(self, count: int | None = None) -> Iterator[tuple[int, Pair]]:
        """All the pairs or the `count` most important, in the text's order, with their passages' numbers."""

        def stored() -> Iterator[tuple[int, Pair]]:
            rows = self._db.execute(f"{_PAIRS} ORDER BY passage, start")
            return ((number, Pair(*fields)) for number, *fields in rows)

        if count is None:
            return stored()
        offers = [
            Offer(p.score, p.source, p.section, n, " ".join(plain_words(p.answer))) for n, p in stored()
        ]
        chosen = set(choose(offers, count))
        return (item for at, item in enumerate(stored()) if at in chosen)


def _encodable(name: str) -> str:
    """A file's name need not be UTF-8."""
    return name.encode(errors="replace").decode()
