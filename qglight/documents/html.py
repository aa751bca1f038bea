"""HTML, and the formats that are read by way of it: Markdown and EPUB."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from lxml import etree

from qglight.documents import passage
from qglight.documents.blocks import Block, Blocks
from qglight.documents.decoding import NOT_TEXT, decoded
from qglight.documents.formulas import from_mathml
from qglight.documents.html_formulas import formula, with_formulas
from qglight.documents.html_marks import (
    BLOCKS,
    HEADINGS,
    Element,
    WebPage,
    is_box,
    is_introduced,
    is_silent,
    is_unseen_prose,
    left_out,
    names_of,
)
from qglight.documents.html_styles import Styles
from qglight.documents.html_tables import Table
from qglight.documents.limits import MAX_HTML, check_nesting, check_size
from qglight.documents.marks import PICTURE, Mark, marked, shown, ticked, with_notes, without_pictures
from qglight.documents.passage import LeftOut
from qglight.documents.prose import FINISHED, split_at_breaks
from qglight.documents.tables import as_items, one_line
from qglight.errors import require

_GONE = Mark.STRUCK | Mark.HIDDEN
_LITERAL = ("code", "kbd", "samp", "tt")
_LAST_LINE = 65_535  # libxml2 counts no further
_EMPTY_REFERENCE = "\ufdd0"  # a noncharacter, which no document holds
_REFERENCE = rf"{_EMPTY_REFERENCE}[a-z ]+{_EMPTY_REFERENCE}[a-h]{{0,3}}"
_ASIDE = re.compile(
    rf"(?:(?<=[.!?])\s*\({_REFERENCE}\)\.|\s*\((?:[Ss]ee )?(?:also )?{_REFERENCE}(?:(?:,| and) {_REFERENCE})*\))"
)


def read(path: Path) -> Blocks:
    check_size(path.stat().st_size, MAX_HTML)
    root = parse(path.read_bytes())
    title, first = " ".join((root.findtext("head/title") or "").split()), root.find(".//h1")
    styles = styles_of(root)
    heading = "" if first is None else " ".join(shown(Walker(styles).line(first)).split())
    yield Block("title", heading if heading and heading in title else title)  # without the site's name
    yield from with_notes(Walker(styles, "sourceline", WebPage(root).left_out).children(root))


def styles_of(root: Element, *linked: str) -> Styles:
    sheets = (sheet.text or "" for sheet in root.iter("style") if sheet.get("media") != "print")
    return Styles([*linked, *sheets])


def parse(markup: str | bytes) -> Element:
    """The HTML parser has no entities of a document's own, and fetches nothing."""
    if isinstance(markup, bytes):
        markup = decoded(markup)
    require("\0" not in markup, NOT_TEXT)
    # Browsers show what follows these end tags, and libxml2 would drop it.
    markup = re.sub(r"(?i)</(?:body|html)\s*>", "", markup)
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, huge_tree=True, remove_pis=True)
    root = etree.fromstring(markup.encode(), parser) if markup.strip() else None
    if root is None:
        return etree.Element("html")
    depth = 0
    for event, _ in etree.iterwalk(root, ("start", "end")):
        depth += 1 if event == "start" else -1
        check_nesting(depth)
    return root


class Walker:
    """Gathers text until an element that browsers set on a line of its own begins or ends.

    Args:
        lines: Where line numbers come from: "sourceline", an attribute's name, or nowhere.
        left_out: What kind of boilerplate an element is, if any.
        cell: This is a cell or a heading, where a link alone is text like any other.
    """

    def __init__(
        self,
        styles: Styles,
        lines: str = "",
        left_out: Callable[[Element], LeftOut | None] = left_out,
        cell: bool = False,
    ) -> None:
        self._lines, self._left_out, self._cell = lines, left_out, cell
        self._styles, self._font = styles, Mark.NONE
        self._text: list[str] = []
        self._terms: list[str] = []
        self._linked = 0  # characters of the text that are in links
        self._line: int | None = None
        self._shape = Block("paragraph")
        self._depth = 0  # of lists

    def children(self, element: Element) -> Blocks:
        yield from self._inside(element)
        yield from self._flush()

    def line(self, element: Element) -> str:
        """All that a cell or a heading shows, on one line."""
        walker = Walker(self._styles, cell=True)
        if any(
            Mark.STRUCK in self._styles.marks(outer)
            for outer in (element, *islice(element.iterancestors(), 2))
        ):
            return marked(one_line(walker.children(element)), Mark.STRUCK)
        return one_line(walker.children(element))

    def _inside(self, element: Element) -> Blocks:
        outer, self._font = self._font, self._styles.font(element, self._font)
        self._add(element.text, element)
        for child in element:
            yield from self._element(child)
            self._add(child.tail, element)
        self._font = outer

    def _add(self, text: str | None, parent: Element) -> None:
        if text:
            self._text.append(marked(text if parent.tag in _LITERAL else with_formulas(text), self._font))

    def _element(self, element: Element) -> Blocks:
        if not isinstance(element.tag, str):  # a comment
            yield from [passage.HIDDEN] if (element.text or "").strip() else []
            return
        names, marks = names_of(element), self._styles.marks(element)
        if marks & _GONE and element.tag not in BLOCKS:
            self._text.append(marked("".join(element.itertext()), marks))
        elif marks & _GONE or is_unseen_prose(element):
            yield from self._flush() if Mark.STRUCK in marks else []
            yield from [passage.HIDDEN] if (element.text or "").strip() or len(element) else []
        elif (text := formula(element, names)) is not None:
            self._text.append(text)
        elif is_silent(element, names):
            self._text.append(PICTURE if element.tag in ("svg", "select", "object", "canvas") else "")
        elif kind := self._left_out(element):
            yield from self._flush() if element.tag in BLOCKS else []
            maths = element.findall(".//math") if kind == passage.FORMULAS else []
            yield replace(kind, text=from_mathml(maths[0])) if len(maths) == 1 else kind
        elif element.tag in BLOCKS:
            yield from self._flush()
            yield from self._block(element, names)
        else:
            yield from self._inline(element, names, marks)

    def _is_absent(self, element: Element) -> bool:
        return Mark.HIDDEN in self._styles.marks(element)

    def _line_of(self, element: Element) -> int | None:
        if self._lines == "sourceline":
            return element.sourceline if (element.sourceline or 0) < _LAST_LINE else None
        line = element.get(self._lines, "") if self._lines else ""
        return int(line) if line.isdecimal() else self._line

    def _block(self, element: Element, names: set[str]) -> Blocks:
        tag, outer = element.tag, self._shape
        self._line = self._line_of(element)
        table = Table(element, self._is_absent) if tag == "table" else None
        if table and table.holds_points:
            for row in table.cells:
                yield from as_items(self.children(row[-1]))
        elif table and not table.is_layout:
            yield from table.blocks(self.line, list(map(self._line_of, table.rows)))
        elif tag in HEADINGS:
            yield Block("heading", self.line(element), self._line, level=int(tag[1]))
        elif "title" in names and not self._cell and len(text := self.line(element)) < 80:
            yield Block("label", text, self._line)
        elif tag == "dt" and element.xpath("following-sibling::*[1][self::dd or self::dt]"):
            return  # it is read with its definition
        else:
            if tag == "li":
                self._shape = Block("item", level=max(self._depth, 1))
            elif tag == "dd" and (terms := element.xpath("preceding-sibling::dt[1]")):
                term = self.line(terms[0])
                self._shape = Block("definition", terms=(term,)) if term else outer
            self._depth += tag in ("ul", "ol")
            yield from self.children(element)
            self._depth -= tag in ("ul", "ol")
            if tag in ("li", "dd"):
                self._shape, self._text = outer, []

    def _inline(self, element: Element, names: set[str], marks: Mark) -> Blocks:
        tag, start = element.tag, len(self._text)
        if tag == "br":
            self._text.append("\u2028")
            return
        yield from self._inside(element)
        text = "".join(self._text[start:])
        if names & {"num", "den"} and "frac" in element.getparent().get("class", ""):
            marks |= Mark.RAISED if "num" in names else Mark.LOWERED
        if marks:
            self._text[start:] = [marked(text.replace("\n", " "), marks)]
        if is_box(element):
            self._text.append(" ☒ " if "checked" in element.attrib else " ☐ ")
        elif tag == "input" and element.get("type") not in ("hidden", "checkbox"):
            self._text.append(element.get("value") or PICTURE)
        elif tag == "a" and (target := element.get("href")) is not None:
            if text.strip() == "[link]" or (not text and not len(element) and re.match("#.", target)):
                what = next((name for name in ("figure", "table") if name[:3] in target.lower()), "section")
                self._text[start:] = [f"{_EMPTY_REFERENCE}the {what}{_EMPTY_REFERENCE}"] * bool(text)
            self._linked += 0 if is_introduced(element) else len(re.sub(r"[\W_]", "", text))
        elif tag == "img":
            is_character = len(alt := element.get("alt", "")) == 1 or "emoji" in names
            floats = re.search("float|align", " ".join([*element.attrib, *names, element.get("style", "")]))
            self._text.append(alt if is_character else "" if floats or element.get("alt") == "" else PICTURE)
            yield from [passage.CAPTIONS] if element.get("title") else []
        elif tag == "span" and element.get("data-type") == "title":  # a box's own title, run into its text
            self._text[start:] = [text, " " if FINISHED.search(text) else ". "]
        elif names & {"b", "strong", "dfn", "term", "glossterm"}:
            self._terms.append(text)

    def _flush(self) -> Blocks:
        text, terms, linked = without_pictures("".join(self._text)), tuple(self._terms), self._linked
        if self._shape.kind == "item" and ticked(text) is not None:
            return  # the box is that of the paragraph which follows
        self._text, self._terms, self._linked = [], [], 0
        if _EMPTY_REFERENCE in text:
            text = re.sub(_REFERENCE, lambda found: found[0].split(_EMPTY_REFERENCE)[1], _ASIDE.sub("", text))
            text = re.sub(r"(^\s*|[.!?] )the (?=figure|table|section)", r"\1The ", text)
        if not text.replace("\u200b", "").strip():
            return
        letters = len(re.sub(r"[\W_]", "", text))
        if (
            not self._cell
            and linked >= max(letters, 1)
            and not re.search(r"\w \w+ \w+ \w+[.!]$", text.strip())
        ):
            yield passage.NAVIGATION
            return
        for part in split_at_breaks(text):
            yield replace(self._shape, text=part, line=self._line, terms=self._shape.terms + terms)
            if self._shape.kind == "definition":  # its further paragraphs are ordinary ones
                self._shape = Block("paragraph")
