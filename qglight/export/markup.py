"""The formats that are only a template, Moodle XML and a sheet to print, and what all templates share."""

import re
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from qglight.export.quiz import Quiz
from qglight.export.typed import accepted, marking
from qglight.harvesting.item import Item
from qglight.io.files import write_text

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_BOX = 25  # characters
_TEMPLATES = Environment(
    loader=PackageLoader("qglight.export"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def write(template: str, path: Path, quiz: Quiz) -> None:
    write_text(path, render(template, **quiz._asdict()))


def render(template: str, **values: Any) -> str:
    values |= {"letters": ascii_uppercase, "accepted": accepted, "marking": marking}
    values |= {"feedback": _feedback, "with_room": _with_room}
    return NOT_IN_XML.sub(" ", _TEMPLATES.get_template(f"{template}.jinja").render(values))


def _with_room(item: Item) -> str:
    """Moodle makes a blank into a box as wide as its underscores. Few need more than `_BOX`, so it is no hint."""
    return re.sub("_{3,}", "_" * max(_BOX, len(item.answer) + 5), item.question, count=1)


def _feedback(item: Item, with_answer: bool = False) -> str:
    said = [f"{item.answer.rstrip('.')}."] * with_answer
    said += [item.explanation] * (item.explanation not in ("", item.sentence))
    return " ".join([*said, f"“{item.sentence}”"]) if said else item.sentence
