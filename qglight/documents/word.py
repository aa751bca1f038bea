"""DOCX, as it reads with its tracked changes accepted."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import docx
from docx.oxml.ns import qn

from qglight.documents import passage
from qglight.documents.blocks import Block, Blocks
from qglight.documents.limits import check_archive
from qglight.documents.prose import SUPERSCRIPTS, split_at_breaks
from qglight.documents.tables import one_line, table_blocks

_UNSHOWN = {
    qn("w:del"),
    qn("w:moveFrom"),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_CHARACTERS = {qn("w:tab"): " ", qn("w:br"): "\u2028", qn("w:cr"): "\u2028", qn("w:noBreakHyphen"): "-"}
_STYLES = {
    passage.NAVIGATION: r"toc.*|table of figures|index \d",
    passage.CAPTIONS: r"(?:image |table )?caption",
    passage.REFERENCES: r"(?:endnote )?bibliography",
    passage.CODE: r"(?:source )?code(?: ?block)?|html preformatted|preformatted text|macro(?: text)?",
}


def read(path: Path) -> Blocks:
    check_archive(path)
    document = docx.Document(str(path))
    yield Block("title", document.core_properties.title)
    yield from _Reader(document).blocks(document.element.body)


def _within(element: Any, *tags: str) -> Iterator[Any]:
    """The nearest descendants with these tags, through links, content controls and insertions."""
    for child in element:
        if child.tag in map(qn, tags):
            yield child
        elif child.tag not in _UNSHOWN:
            yield from _within(child, *tags)


class _Reader:
    def __init__(self, document: Any) -> None:
        self._styles = {
            style.get(qn("w:styleId")): style for style in document.styles.element.iter(qn("w:style"))
        }
        self._term = ""

    def blocks(self, container: Any) -> Blocks:
        for element in _within(container, "w:p", "w:tbl"):
            yield from self._table(element) if element.tag == qn("w:tbl") else self._paragraph(element)

    def _lineage(self, element: Any, reference: str) -> list[Any]:
        """The element, its style, and the styles which that is based on."""
        found = [element]
        while len(found) < 10 and (style := self._styles.get(_value(found[-1:], reference))) is not None:
            found.append(style)
            reference = "w:basedOn"
        return found

    def _paragraph(self, paragraph: Any) -> Blocks:
        lineage = self._lineage(paragraph, "w:pPr/w:pStyle")
        style = (_value(lineage[1:], "w:name") or "").lower()
        runs = []
        for run in _within(paragraph, "w:r"):
            own = self._lineage(run, "w:rPr/w:rStyle")
            text = "".join(
                part.text or "" if part.tag == qn("w:t") else _CHARACTERS.get(part.tag, "") for part in run
            )
            if _is_on(own + lineage[1:], "w:rPr/w:vanish"):
                yield passage.HIDDEN
                continue
            if _value(own, "w:rPr/w:vertAlign") == "superscript":
                text = text.translate(SUPERSCRIPTS)
            runs += [(text, _is_on(own, "w:rPr/w:b"))] if text else []
        text = "".join(text for text, _ in runs)
        terms = tuple(
            "".join(text for text, _ in same) for bold, same in groupby(runs, lambda run: run[1]) if bold
        )
        outline, numbering = _value(lineage, "w:pPr/w:outlineLvl"), _value(lineage, "w:pPr/w:numPr/w:numId")

        if kind := next((kind for kind, names in _STYLES.items() if re.fullmatch(names, style)), None):
            yield from [kind] if text.strip() else []
        elif style == "title":
            yield Block("heading", text, level=0)
        elif style == "definition term":
            self._term = text
        elif style == "definition" and self._term.strip():
            yield Block("definition", text, terms=(self._term, *terms))
        elif (heading := re.fullmatch(r"heading (\d)", style)) or outline not in (None, "9"):
            yield Block("heading", text, level=int(heading[1]) if heading else int(outline or 0) + 1)
        elif numbering not in (None, "0"):
            level = int(_value(lineage, "w:pPr/w:numPr/w:ilvl") or 0) + (
                int(style[-1]) if style[-1:].isdigit() else 1
            )
            yield Block("item", text, level=level, terms=terms)
        else:
            yield from (Block("paragraph", part, terms=terms) for part in split_at_breaks(text))
        yield from (
            passage.FOOTNOTES for _ in _within(paragraph, "w:footnoteReference", "w:endnoteReference")
        )
        yield from (passage.FORMULAS for _ in _within(paragraph, "m:oMath"))
        for box in _within(paragraph, "w:txbxContent"):
            yield from self.blocks(box)

    def _table(self, table: Any) -> Blocks:
        rows = [list(_within(row, "w:tc")) for row in _within(table, "w:tr")]
        if len(rows) < 2 or max(map(len, rows)) < 2:  # a box around prose
            for row in rows:
                for cell in row:
                    yield from self.blocks(cell)
            return
        grid: list[list[str]] = []
        for row in rows:
            grid.append([])
            for cell in row:
                merged = len(grid) > 1 and _value([cell], "w:tcPr/w:vMerge") in ("on", "continue")
                text = "".join(grid[-2][len(grid[-1]) :][:1]) if merged else one_line(self.blocks(cell))
                grid[-1] += [text] * min(int(_value([cell], "w:tcPr/w:gridSpan") or 1), 100)
        marked = _is_on([table], "w:tr/w:trPr/w:tblHeader") or all(
            _is_on([cell], "w:p/w:r/w:rPr/w:b") for cell in rows[0]
        )
        yield from table_blocks(grid, marked)


def _value(lineage: list[Any], path: str) -> str | None:
    """A property of the first that has it. One that is present without a value is "on"."""
    for element in lineage:
        if (found := element.find("/".join(map(qn, path.split("/"))))) is not None:
            return str(found.get(qn("w:val"), "on"))
    return None


def _is_on(lineage: list[Any], path: str) -> bool:
    return _value(lineage, path) in ("on", "1", "true")
