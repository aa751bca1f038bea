"""A QTI 1.2 package, for Canvas."""

from collections.abc import Sequence
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from qglight.export.markup import digest, render
from qglight.harvesting.item import Item
from qglight.io.files import atomic


def write(path: Path, items: Sequence[Item], title: str) -> None:
    name = f"quiz{digest(title, [(item.question, item.answer, item.choices) for item in items])}"
    with atomic(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED) as archive:
        archive.writestr("imsmanifest.xml", render("manifest.xml", name=name))
        archive.writestr(f"{name}/{name}.xml", render("qti.xml", items=items, title=title, name=name))
