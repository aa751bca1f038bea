"""DOCX, as it reads with its tracked changes accepted."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import docx

from qglight.documents import passage
from qglight.documents.blocks import Block, Blocks
from qglight.documents.formulas import OFFICE, from_office
from qglight.documents.marks import (
    HOLE,
    PICTURE,
    Mark,
    font_mark,
    marked,
    shown,
    ticked,
    with_notes,
    without_pictures,
)
from qglight.documents.office import COMPATIBILITY, bold_terms, opened
from qglight.documents.prose import split_at_breaks
from qglight.documents.tables import as_items, is_across, is_list, one_line, table_blocks

Properties = dict[str, str]

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_UNSHOWN = {f"{_W}del", f"{_W}moveFrom", f"{_W}pPr", f"{_W}rPr", f"{COMPATIBILITY}Fallback"}
_CHARACTERS = {
    _W + name: text
    for name, text in {
        "tab": "\t",
        "ptab": " ",
        "br": "\u2028",
        "cr": "\u2028",
        "noBreakHyphen": "-",
        "ruby": HOLE,
        "object": HOLE,  # as a rule, a formula of the older kind
    }.items()
}
_STYLES = {
    passage.NAVIGATION: r"toc.*|table of figures|index \d",
    passage.CAPTIONS: r"(?:image |table )?caption",
    passage.REFERENCES: r"(?:endnote )?bibliography",
    passage.CODE: r"(?:source )?code(?: ?block)?|html preformatted|preformatted text|macro(?: text)?",
}
_ON = ("on", "1", "true")
_PARAGRAPH_PARTS = {f"{_W}r", f"{_W}sdt", f"{OFFICE}oMath"}


def read(path: Path) -> Blocks:
    document = docx.Document(opened(path))
    yield Block("title", document.core_properties.title)
    for is_code, blocks in groupby(
        with_notes(_Reader(document).blocks(document.element.body)), lambda block: block == passage.CODE
    ):
        if is_code:  # each of its lines is a paragraph
            lines = [block.text for block in blocks if isinstance(block, passage.LeftOut)]
            yield replace(passage.CODE, text="\n".join(lines))
        else:
            yield from blocks


def _within(element: Any, tags: set[str]) -> Iterator[Any]:
    """The nearest descendants with these tags, through links, content controls and insertions."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in _UNSHOWN and len(child):
            yield from _within(child, tags)


def _properties(element: Any, name: str) -> Properties:
    """What an element's `rPr`, `pPr` or the like sets. One that is present without a value is "on"."""
    found = {}
    for child in element.iterfind(f"{_W}{name}/*"):
        for part in child if child.tag == f"{_W}numPr" else [child]:
            key = part.tag.removeprefix(_W)
            value = part.get(_W + {"rFonts": "ascii", "shd": "fill"}.get(key, "val"))
            if value is not None or key != "rFonts" or f"{_W}asciiTheme" in part.attrib:
                found[key] = value or "on"
    return found


class _Reader:
    def __init__(self, document: Any) -> None:
        self._styles = {
            style.get(f"{_W}styleId"): style for style in document.styles.element.iter(f"{_W}style")
        }
        self._inherited: dict[tuple[str | None, str], Properties] = {}
        self._boxes = _boxed_lists(document)
        self._term = ""

    def blocks(self, container: Any) -> Blocks:
        for element in _within(container, {f"{_W}p", f"{_W}tbl"}):
            yield from self._table(element) if element.tag == f"{_W}tbl" else self._paragraph(element)

    def _style(self, identifier: str | None, name: str) -> Properties:
        """A style's properties, with those of the styles that it is based on, and its name."""
        if (identifier, name) not in self._inherited:
            self._inherited[identifier, name] = {}  # a style may be based on itself
            if (style := self._styles.get(identifier)) is not None:
                base = self._style(_value(style, "basedOn"), name)
                own = _properties(style, name) | {"name": (_value(style, "name") or "").lower()}
                self._inherited[identifier, name] = base | own
        return self._inherited[identifier, name]

    def _runs(self, element: Any, inherited: Properties) -> Iterator[tuple[str, bool]]:
        """Each run's marked text, and whether it is bold."""
        for run in _within(element, _PARAGRAPH_PARTS):
            if run.tag == f"{OFFICE}oMath":
                yield marked(from_office(run), Mark.FORMULA), False
            elif run.tag == f"{_W}sdt":
                yield from [(HOLE, False)] if _is_placeholder(run) else self._runs(run, inherited)
            else:
                own = _properties(run, "rPr")
                own = self._style(own.get("rStyle"), "rPr") | own
                yield _run_text(run, inherited | own), own.get("b") in _ON

    def _paragraph(self, paragraph: Any) -> Blocks:
        own = _properties(paragraph, "pPr")
        settings = self._style(own.get("pStyle"), "pPr") | own
        style, outline, numbering = (
            settings.get("name", ""),
            settings.get("outlineLvl"),
            settings.get("numId"),
        )
        runs = list(self._runs(paragraph, self._style(own.get("pStyle"), "rPr")))
        text, terms = without_pictures("".join(text for text, _ in runs)), bold_terms(runs)
        if text and any(map(_is_placeholder, paragraph.iterancestors(f"{_W}sdt"))):
            text = HOLE

        if kind := next((kind for kind, names in _STYLES.items() if re.fullmatch(names, style)), None):
            yield from [replace(kind, text=shown(text).replace("\u2028", "\n"))] if text.strip() else []
        elif style == "title":
            yield Block("heading", text, level=0)
        elif style == "definition term":
            self._term = text
        elif style == "definition" and self._term.strip():
            yield Block("definition", text, terms=(self._term, *terms))
        elif (heading := re.fullmatch(r"heading (\d)", style)) or outline not in (None, "9"):
            yield Block("heading", text, level=int(heading[1]) if heading else int(outline or 0) + 1)
        elif numbering not in (None, "0"):
            depth = settings.get("ilvl", "0")
            level = int(depth) + (int(style[-1]) if style[-1:].isdigit() else 1)
            box = "☐ " if (numbering, depth) in self._boxes and text.strip() else ""
            yield Block("item", box + text, level=level, terms=terms)
        else:
            yield from (Block("paragraph", part, terms=terms) for part in split_at_breaks(text))
        for part in _within(
            paragraph, {f"{_W}footnoteReference", f"{_W}endnoteReference", f"{_W}txbxContent"}
        ):
            yield from self.blocks(part) if part.tag == f"{_W}txbxContent" else [passage.FOOTNOTES]

    def _table(self, table: Any) -> Blocks:
        rows = [row for row in _within(table, {f"{_W}tr"}) if "del" not in _properties(row, "trPr")]
        cells = [list(_within(row, {f"{_W}tc"})) for row in rows]
        if len(rows) < 2 or max(map(len, cells)) < 2:  # a box around prose, or one point of a list
            for row in cells:
                point = len(row) == 2 and is_list([[one_line(self.blocks(row[0])), "text"]])
                for cell in row[point:]:
                    yield from as_items(self.blocks(cell)) if point else self.blocks(cell)
            return
        grid: list[list[str]] = []
        for row, own in zip(rows, cells, strict=True):
            grid.append([""] * min(int(_properties(row, "trPr").get("gridBefore", 0)), 100))
            for cell in own:
                settings = _properties(cell, "tcPr")
                if len(grid) > 1 and settings.get("vMerge") in ("on", "continue"):
                    text = "".join(grid[-2][len(grid[-1]) :][:1])
                elif grid[-1] and settings.get("hMerge") in ("on", "continue"):
                    text = grid[-1][-1]
                else:
                    text = one_line(self.blocks(cell))
                grid[-1] += [text] * min(int(settings.get("gridSpan", 1)), 100)
        named = [at for at, texts in enumerate(grid) if not is_across(texts)]
        repeated = sum(_properties(rows[at], "trPr").get("tblHeader") in _ON for at in named[:4])
        looks = [self._look(cells[at]) for at in named[:3]]
        stands_out = len(looks) > 1 and looks[0][0] and not looks[1][0]
        shaded = len(looks) > 1 and looks[0][1] not in ("", *(fill for _, fill in looks[1:]))
        yield from table_blocks(grid, repeated or stands_out, shaded or self._styles_its_header(table))

    def _look(self, cells: list[Any]) -> tuple[bool, str]:
        """Whether a row is all in bold, and the shade of its last cell."""
        runs = [run for cell in cells for run in self._runs(cell, {}) if run[0].strip()]
        fill = _properties(cells[-1], "tcPr").get("shd", "") if cells else ""
        return all(bold for _, bold in runs), "" if fill.lower() in ("auto", "ffffff") else fill

    def _styles_its_header(self, table: Any) -> bool:
        style = self._styles.get(_properties(table, "tblPr").get("tblStyle"))
        look = table.find(f"{_W}tblPr/{_W}tblLook")
        wanted = look is None or look.get(f"{_W}firstRow", "1") in _ON
        return (
            wanted and style is not None and style.find(f"{_W}tblStylePr[@{_W}type='firstRow']") is not None
        )


def _run_text(run: Any, settings: Properties) -> str:
    if (
        settings.get("name") in ("footnote reference", "endnote reference")
        or run.find(f"{_W}footnoteReference") is not None
    ):
        return ""  # a mark of the author's choosing, or a second reference to a note
    font, text = font_mark(settings.get("rFonts", "")), ""
    for part in run:
        text += marked(part.text or "", font) if part.tag == f"{_W}t" else _drawn(part)
    if text and settings.get("name") == "placeholder text":
        return HOLE
    marks = Mark.NONE
    if any(settings.get(name) in _ON for name in ("strike", "dstrike", "vanish")):
        marks = Mark.STRUCK
    elif (align := settings.get("vertAlign", "baseline")) != "baseline":
        marks = Mark.RAISED if align == "superscript" else Mark.LOWERED
    elif re.match(r"-?(?:[3-9]|\d\d)", rise := settings.get("position", "")) and len(text.strip()) < 5:
        marks = Mark.LOWERED if rise[0] == "-" else Mark.RAISED  # by so many half points
    return marked(text, marks)


def _drawn(part: Any) -> str:
    """What a part of a run shows that is not plain text."""
    if part.tag == f"{_W}sym":
        code, font = int(part.get(f"{_W}char", "FFFD"), 16), font_mark(part.get(f"{_W}font", ""))
        return marked(chr(code), font) if font or code < 0xE000 else "\ufffd"
    if part.tag == f"{_W}fldChar" and (box := part.find(f"{_W}ffData/{_W}checkBox")) is not None:
        return "☒" if (_value(box, "checked") or _value(box, "default")) in _ON else "☐"
    if part.tag == f"{_W}instrText":
        return HOLE if re.match(r"(?i)\s*(?:EQ|SYMBOL|MACROBUTTON|FORMDROPDOWN)\b", part.text or "") else ""
    if part.tag == f"{_W}drawing":
        return PICTURE if part.find("{*}inline") is not None else ""
    return _CHARACTERS.get(part.tag, "")


def _is_placeholder(control: Any) -> bool:
    """A content control that nobody has filled in shows words such as "Click or tap here to enter text."."""
    return _properties(control, "sdtPr").get("showingPlcHdr") in _ON


def _boxed_lists(document: Any) -> set[tuple[str, str]]:
    """The lists, and the levels of them, whose bullet is an empty box."""
    parts = [link.target_part for link in document.part.rels.values() if link.reltype.endswith("/numbering")]
    if not parts:
        return set()
    boxed = [
        (level.getparent().get(f"{_W}abstractNumId"), level.get(f"{_W}ilvl"))
        for level in parts[0].element.iterfind(f"{_W}abstractNum/{_W}lvl")
        if (bullet := _value(level, "lvlText") or "") in ("\uf06f", "\uf0a8") or ticked(bullet) is False
        if _properties(level, "rPr").get("rFonts") != "Symbol"
    ]
    lists = parts[0].element.findall(f"{_W}num")
    return {
        (one.get(f"{_W}numId"), level)
        for name, level in boxed
        for one in lists
        if _value(one, "abstractNumId") == name
    }


def _value(element: Any, name: str) -> str | None:
    found = element.find(_W + name)
    return None if found is None else str(found.get(f"{_W}val", "on"))
