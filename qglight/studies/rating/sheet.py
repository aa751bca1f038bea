"""Drawing a sheet for raters, and the key that they do not see."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader

from qglight.errors import require
from qglight.io.files import atomic, write_json, write_text
from qglight.io.output import write_csv, write_jsonl
from qglight.studies.rating.outputs import Files, Shown, tag_of
from qglight.studies.rating.tally import KEY_FORMAT, MARKS, OPTION_MARKS

_TEMPLATES = Environment(loader=PackageLoader("qglight.studies", "."), keep_trailing_newline=True)


class Writer(NamedTuple):
    """`run` numbers a system's files if they all ask about the same answers, as its seeds do. Else it is 0."""

    system: str
    run: int


def draw(systems: Mapping[str, Files], count: int, seed: int) -> dict[Shown, list[Writer]]:
    """`count` questions of each system, shuffled, with the systems that wrote each.

    The draw goes by passage and answer, so systems that were given the same answers are rated on the same ones.
    """
    require(count >= 1, "--count must be at least 1")
    writers: dict[Shown, list[Writer]] = {}
    for name, files in systems.items():
        seeded = len({frozenset(map(_place, file)) for file in files}) == 1
        written = [(shown, run if seeded else 0) for run, file in enumerate(files) for shown in file]
        for shown, run in sorted(written, key=lambda one: _digest(seed, *_place(one[0])))[:count]:
            writers.setdefault(shown, []).append(Writer(name, run))
    return {shown: writers[shown] for shown in sorted(writers, key=lambda one: _digest("order", seed, one))}


def write_sheet(
    drawn: Mapping[Shown, list[Writer]], systems: Mapping[str, Files], folder: Path, key: Path
) -> None:
    """`folder` is for the raters: the sheet as CSV and as JSON lines, the guide, and any quizzes whole."""
    folder, key = folder.expanduser(), key.expanduser()
    require(not key.resolve().is_relative_to(folder.resolve()), f"the key must lie outside {folder}")
    for taken in (key, *(folder.iterdir() if folder.is_dir() else [folder])):
        require(
            not taken.exists(),
            f"{taken} exists, and may belong to a rating. Choose another --output or --key",
        )

    # Ids begin alike within a draw, so that a sheet from another draw is told by them.
    tag = tag_of(list(drawn))
    items = {f"{tag}{number}": shown for number, shown in enumerate(drawn, 1)}
    options = any(shown.options for shown in drawn)
    marks = ["label", *(mark for mark in MARKS if options or mark not in OPTION_MARKS), "comment"]
    fields = ["id", *(name for name in Shown._fields if options or name not in ("options", "quiz")), *marks]
    rows: list[dict[str, Any]] = [
        {name: (shown._asdict() | {"id": id_}).get(name, "") for name in fields}
        for id_, shown in items.items()
    ]
    entries = {
        id_: {
            "systems": [writer.system for writer in drawn[shown]],
            "runs": [writer.run for writer in drawn[shown]],
            "place": _place(shown),
            **shown._asdict(),
        }
        for id_, shown in items.items()
    }
    with atomic(folder) as draft:
        write_jsonl(draft / "sheet.jsonl", rows)
        write_csv(draft / "sheet.csv", fields, map(_cells, rows))
        write_text(draft / "guide.md", _TEMPLATES.get_template("guide.md.jinja").render(options=options))
        if options:
            write_text(draft / "quizzes.txt", _whole_quizzes(systems))
        write_json(key, {"qglight_rating": KEY_FORMAT, "systems": list(systems), "items": entries})


def _whole_quizzes(systems: Mapping[str, Files]) -> str:
    """As a student meets them, with the items that were not drawn and without the answers."""
    quizzes: dict[str, list[str]] = {}
    for shown in dict.fromkeys(
        one for files in systems.values() for file in files for one in file if one.quiz
    ):
        quizzes.setdefault(shown.quiz, []).append("\n  • ".join([shown.question, *shown.options]))
    return "".join("\n\n".join([f"# Quiz {tag}", *quizzes[tag], ""]) for tag in sorted(quizzes))


def _cells(row: dict[str, Any]) -> dict[str, Any]:
    """Bare, an answer such as 1/2 or 007 would be shown as a date or a number."""
    return row | {
        "answer": f"“{row['answer']}”",
        "options": "\n".join(f"• {o}" for o in row.get("options", ())),
    }


def _place(shown: Shown) -> tuple[str, str]:
    """The same for the same passage, and for the same answer."""
    return _digest(shown.passage.split()), _digest(shown.answer.casefold().split())


def _digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]
