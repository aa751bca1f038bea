"""A QTI 1.2 package, for Canvas."""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from qglight.export.markup import render
from qglight.export.quiz import Quiz
from qglight.io.files import atomic


def write(path: Path, quiz: Quiz) -> None:
    name = f"quiz{quiz.id}"
    with atomic(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED) as archive:
        archive.writestr("imsmanifest.xml", render("manifest.xml", name=name))
        archive.writestr(f"{name}/{name}.xml", render("qti.xml", **quiz._asdict(), name=name))
