"""The formats that are only a template, Moodle XML and a sheet to print, and what all templates share."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from qglight.harvesting.item import Item
from qglight.io.files import write_text

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TEMPLATES = Environment(
    loader=PackageLoader("qglight.export"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def write(template: str, path: Path, items: Sequence[Item], title: str) -> None:
    write_text(path, render(template, items=items, title=title))


def render(template: str, **values: Any) -> str:
    values |= {"letters": ascii_uppercase, "accepted": _accepted, "feedback": _feedback}
    return NOT_IN_XML.sub(" ", _TEMPLATES.get_template(f"{template}.jinja").render(values))


def digest(*values: object) -> str:
    """Importers replace what has an id that they know, so an id follows from the content."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:24]


def _accepted(item: Item) -> list[str]:
    """What counts as right when it is typed: the answer, with its English article or without."""
    bare = re.sub(r"(?i)^(?:an?|the) +(?=\S)", "", item.answer) if item.language == "en" else item.answer
    return list(dict.fromkeys([item.answer, bare]))


def _feedback(item: Item) -> str:
    return f"{item.explanation} “{item.sentence}”" if item.explanation else item.sentence
