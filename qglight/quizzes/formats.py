"""A quiz as a file: for Moodle, Canvas or Anki, to print, or as rows."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from jinja2 import Environment, PackageLoader, StrictUndefined

from qglight.errors import require
from qglight.io.files import atomic, write_text
from qglight.io.output import write_csv, write_jsonl
from qglight.quizzes.items import Item

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TEMPLATES = Environment(
    loader=PackageLoader("qglight.quizzes"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_NOTE_TYPE = 1_739_462_118  # Anki knows a note type by this number, so it must stay


def _render(template: str, **values: Any) -> str:
    return _NOT_IN_XML.sub(
        " ", _TEMPLATES.get_template(f"{template}.jinja").render(letters=ascii_uppercase, **values)
    )


def _digest(*values: object) -> str:
    """Importers replace what has an id that they know, so an id follows from the content."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:24]


def _moodle(path: Path, items: Sequence[Item], title: str) -> None:
    write_text(path, _render("moodle.xml", items=items, title=title))


def _html(path: Path, items: Sequence[Item], title: str) -> None:
    write_text(path, _render("sheet.html", items=items, title=title))


def _qti(path: Path, items: Sequence[Item], title: str) -> None:
    name = f"quiz{_digest(title, items)}"
    with atomic(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED) as archive:
        archive.writestr("imsmanifest.xml", _render("manifest.xml", name=name))
        archive.writestr(f"{name}/{name}.xml", _render("qti.xml", items=items, title=title, name=name))


def _anki(path: Path, items: Sequence[Item], title: str) -> None:
    import genanki

    card = {"name": "Card", "qfmt": "{{Question}}", "afmt": '{{FrontSide}}<hr id="answer">{{Answer}}'}
    style = ".card { font: 20px sans-serif; max-width: 40em; margin: 1em auto }"
    kind = genanki.Model(_NOTE_TYPE, "qglight", [{"name": "Question"}, {"name": "Answer"}], [card], style)
    deck = genanki.Deck(2**30 + int(_digest(title)[:7], 16), _NOT_IN_XML.sub(" ", title).replace("::", ": "))
    for item in items:
        # Anki reads "[sound:…]" and "[latex]" in a field as instructions.
        sides = [_render("card.html", item=item, back=back).replace("[", "&#91;") for back in (False, True)]
        deck.add_note(genanki.Note(kind, sides, guid=_digest(item.question, item.answer)))
    with atomic(path) as draft:
        genanki.Package(deck).write_to_file(draft)


def _records(items: Sequence[Item]) -> list[dict[str, Any]]:
    return [{"id": f"q{number}", **asdict(item)} for number, item in enumerate(items, 1)]


def _jsonl(path: Path, items: Sequence[Item], title: str) -> None:
    write_jsonl(path, _records(items))


def _csv(path: Path, items: Sequence[Item], title: str) -> None:
    rows = (record | {"choices": "\n".join(record["choices"])} for record in _records(items))
    write_csv(path, ["id", *(field.name for field in fields(Item))], rows)


class Format(NamedTuple):
    suffix: str
    write: Callable[[Path, Sequence[Item], str], None]


FORMATS = {
    "moodle": Format(".xml", _moodle),
    "qti": Format(".zip", _qti),
    "anki": Format(".apkg", _anki),
    "html": Format(".html", _html),
    "jsonl": Format(".jsonl", _jsonl),
    "csv": Format(".csv", _csv),
}


def quiz_format(path: Path, kind: str | None) -> str:
    kind = kind or next((name for name, known in FORMATS.items() if known.suffix == path.suffix.lower()), "")
    listed = ", ".join(f"{name} ({known.suffix})" for name, known in FORMATS.items())
    require(kind in FORMATS, f"a quiz can be saved as {listed}")
    ending = FORMATS[kind].suffix
    require(
        kind not in ("qti", "anki") or path.suffix.lower() == ending,
        f"a file for {kind} must end in {ending}",
    )
    require(not path.is_dir(), f"{path} is in the way: name another")
    return kind


def save_quiz(
    items: Sequence[Item], path: str | Path, format: str | None = None, title: str | None = None
) -> None:
    """`format` is moodle, qti, anki, html, jsonl or csv, and by default goes by the file's ending.

    The `title` is by default that of the document which most items are on.
    """
    path = Path(path).expanduser()
    require(items, "the quiz has no questions")
    titles = [item.title for item in items]
    FORMATS[quiz_format(path, format)].write(path, items, title or max(titles, key=titles.count) or "Quiz")
