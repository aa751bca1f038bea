"""What Word's and PowerPoint's files have in common."""

import io
import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from qglight.documents.limits import check_archive

COMPATIBILITY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
_STRICT = re.compile(rb"(?<=[\"'])http://purl\.oclc\.org/ooxml/(\w+)/")


def opened(path: Path) -> str | IO[bytes]:
    """The file as python-docx and python-pptx can read it. A Strict one differs only in its namespaces."""
    check_archive(path)
    with ZipFile(path) as archive:
        if "_rels/.rels" not in archive.namelist() or not _STRICT.search(archive.read("_rels/.rels")):
            return str(path)
        with ZipFile(copy := io.BytesIO(), "w") as usual:
            for name in archive.namelist():
                markup = archive.read(name) if name.endswith((".xml", ".rels")) else b""
                usual.writestr(name, _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", markup))
    return copy


def bold_terms(runs: Iterable[tuple[str, bool]]) -> tuple[str, ...]:
    """The stretches in bold, from each run's text and whether it is bold."""
    stretches = groupby((run for run in runs if run[0]), lambda run: run[1])
    return tuple("".join(text for text, _ in same) for bold, same in stretches if bold)
