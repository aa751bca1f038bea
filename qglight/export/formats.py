"""Which formats there are, and saving in one."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from qglight.errors import require
from qglight.export import anki, markup, qti, rows, squad
from qglight.export.quiz import Quiz, quiz_of
from qglight.harvesting.item import Item

ENDINGS = {"moodle": ".xml", "qti": ".zip", "anki": ".apkg", "html": ".html"}
ENDINGS |= {"jsonl": ".jsonl", "csv": ".csv", "squad": ".json", "beir": "/"}

# These take items as they come, and hold no more than a passage's in memory.
PAIRS: dict[str, Callable[[Path, Iterable[Item]], None]] = {
    "jsonl": lambda path, items: rows.jsonl(path, items, rows.PAIR),
    "csv": lambda path, items: rows.csv(path, items, rows.PAIR),
    "squad": squad.write,
}
QUIZZES: dict[str, Callable[[Path, Quiz], None]] = {
    "moodle": partial(markup.write, "moodle.xml"),
    "qti": qti.write,
    "anki": anki.write,
    "html": partial(markup.write, "sheet.html"),
    "jsonl": lambda path, quiz: rows.jsonl(path, quiz.items, rows.QUIZ),
    "csv": lambda path, quiz: rows.csv(path, quiz.items, rows.QUIZ),
}


def format_of(path: Path, name: str | None, quiz: bool) -> str:
    """The format that is named, or else that of the file's ending, if `path` can take it."""
    ending = path.suffix.lower()
    name = name or next((known for known in ENDINGS if ENDINGS[known] == ending), "")
    if quiz:
        require(
            name in QUIZZES, f"a quiz can be saved as {', '.join(f'{n} ({ENDINGS[n]})' for n in QUIZZES)}"
        )
    require(
        name,
        "--output must end in .jsonl, .json or .csv, or for a quiz in .xml, .zip, .apkg or .html; "
        "for a BEIR folder, add --format beir",
    )
    require(
        name not in ("qti", "anki") or ending == ENDINGS[name],
        f"a file for {name} must end in {ENDINGS[name]}",
    )
    require(not (path.is_file() if name == "beir" else path.is_dir()), f"{path} is in the way: name another")
    return name


def save_quiz(
    items: Sequence[Item], path: str | Path, format: str | None = None, title: str | None = None
) -> None:
    """`format` is moodle, qti, anki, html, jsonl or csv, and by default goes by the file's ending.

    The `title` is by default that of the document which most items are on.
    """
    path = Path(path).expanduser()
    QUIZZES[format_of(path, format, quiz=True)](path, quiz_of(items, title))
