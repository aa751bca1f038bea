"""EPUB: a zip file of HTML chapters, and a list that gives their order."""

import posixpath
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from qglight.documents import passage
from qglight.documents.blocks import Block, Blocks
from qglight.documents.html import Walker, parse, styles_of
from qglight.documents.limits import MAX_HTML, check_archive, check_size
from qglight.documents.marks import with_notes
from qglight.documents.passage import Problem
from qglight.errors import require

_MATTER = {
    "toc": passage.NAVIGATION,
    "index": passage.NAVIGATION,
    "copyright-page": passage.COPYRIGHT,
    "bibliography": passage.REFERENCES,
}


def read(path: Path) -> Blocks:
    check_archive(path)
    with ZipFile(path) as archive:
        name = _xml(archive, "META-INF/container.xml").find(".//{*}rootfile").get("full-path")
        package, names = _xml(archive, name), set(archive.namelist())

        def located(element: Any, holder: str = name) -> str:
            return posixpath.normpath(
                posixpath.join(posixpath.dirname(holder), unquote(element.get("href", "")))
            )

        items = {item.get("id"): item for item in package.iterfind("{*}manifest/{*}item")}
        spine = [items[entry.get("idref")] for entry in package.iterfind("{*}spine/{*}itemref")]
        matter = {located(entry): entry.get("type") for entry in package.iterfind("{*}guide/{*}reference")}
        if "META-INF/encryption.xml" in names:  # often only its fonts are
            locked = _xml(archive, "META-INF/encryption.xml").iterfind(".//{*}CipherReference")
            chapters = {unquote(entry.get("URI", "")) for entry in locked} & set(map(located, spine))
            require(not chapters, "it is encrypted (DRM)")

        yield Block("title", package.findtext("{*}metadata//{*}title") or "")
        for chapter in map(located, spine):
            if chapter not in names:
                yield Problem(f"{path} is damaged: it lacks its chapter {chapter}")
            elif matter.get(chapter) in _MATTER and len(spine) > 1:
                yield _MATTER[matter[chapter]]
            else:
                check_size(archive.getinfo(chapter).file_size, MAX_HTML, f"its chapter {chapter}")
                root = parse(archive.read(chapter))
                links = (located(link, chapter) for link in root.iter("link"))
                sheets = [archive.read(link) for link in links if link in names and link.endswith(".css")]
                styles = styles_of(root, *(sheet.decode(errors="replace") for sheet in sheets))
                yield from with_notes(Walker(styles).children(root))


def _xml(archive: ZipFile, name: str) -> Any:
    return etree.fromstring(archive.read(name), etree.XMLParser(resolve_entities=False, no_network=True))
