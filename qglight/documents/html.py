"""HTML, and the formats that are read by way of it: Markdown and EPUB."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from lxml import etree

from qglight.documents import passage
from qglight.documents.blocks import Block, Blocks
from qglight.documents.boilerplate import names_exercises
from qglight.documents.html_tables import table_rows
from qglight.documents.limits import MAX_HTML, MAX_NESTING, check_nesting, check_size
from qglight.documents.passage import LeftOut
from qglight.documents.prose import FINISHED, SUPERSCRIPTS, split_at_breaks
from qglight.documents.tables import one_line
from qglight.errors import require

Element = Any  # lxml has no type annotations

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = {
    *_HEADINGS,
    *"address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure footer "
    "form header hgroup hr legend li main menu nav ol p pre section summary "
    "table tbody td tfoot th thead tr ul".split(),
}
_UNSEEN = set(
    "head title script style template noscript svg iframe object canvas audio video button label select textarea rt rp "
    "annotation annotation-xml".split()
)
# Tags, ARIA roles, EPUB types and customary class names, by what they mark.
_MARKS = {
    name: kind
    for kind, names in {
        passage.CODE: "pre",
        passage.NAVIGATION: "nav navigation navbar navbox breadcrumb breadcrumbs toc doc-toc doc-index landmarks "
        "page-list banner contentinfo search menubar pagination hatnote catlinks skip-link sphinxsidebar "
        "cookie-banner cookie-notice cookie-consent site-header site-footer "
        "menu dropdown dialog noprint printfooter",
        passage.CAPTIONS: "figcaption caption thumbcaption wp-caption-text gallery credit credits doc-credits",
        passage.REFERENCES: "references reflist bibliography doc-bibliography",
        passage.FOOTNOTES: "footnote footnotes endnotes rearnotes doc-footnote doc-endnotes",
        passage.EXERCISES: "exercise exercises assessment",
        passage.COPYRIGHT: "copyright-page colophon imprint",
        passage.FORMULAS: "equation",
    }.items()
    for name in names.split()
}
_SILENT = {"headerlink", "mw-editsection", "noteref", "doc-noteref", "footnote-ref", "footnote-reference",
           "pagebreak", "doc-pagebreak", "pagenum", "sr-only", "visually-hidden", "admonition-title"}  # fmt: skip
_INVISIBLE = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")
_EMPTY_REFERENCE = "\ufdd0"  # a noncharacter, which no document holds
_REFERENCE = rf"{_EMPTY_REFERENCE}[a-z ]+{_EMPTY_REFERENCE}[a-h]{{0,3}}"
_ASIDE = re.compile(
    rf"(?:(?<=[.!?])\s*\({_REFERENCE}\)\.|\s*\((?:[Ss]ee )?(?:also )?{_REFERENCE}(?:(?:,| and) {_REFERENCE})*\))"
)


def read(path: Path) -> Blocks:
    check_size(path.stat().st_size, MAX_HTML)
    root = parse(path.read_bytes())
    title, first = " ".join((root.findtext("head/title") or "").split()), root.find(".//h1")
    heading = "" if first is None else " ".join(text_of(first).split())
    yield Block(
        "title", heading if heading and heading in title else title
    )  # <title> often adds the site's name
    yield from Walker(lines="sourceline", page=True).blocks(root)


def parse(markup: str | bytes) -> Element:
    """The HTML parser has no entities of a document's own, and fetches nothing."""
    if isinstance(markup, bytes):
        from bs4 import UnicodeDammit

        markup = UnicodeDammit(markup, user_encodings=["utf-8"], is_html=True).unicode_markup or ""
    require("\0" not in markup, "it is not text")
    # Browsers show what follows these end tags, and libxml2 would drop it.
    markup = re.sub(r"(?i)</(?:body|html)\s*>", "", markup)
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, huge_tree=True, remove_pis=True)
    root = etree.fromstring(markup.encode(), parser) if markup.strip() else None
    if root is None:
        return etree.Element("html")
    depth = 0
    for event, _ in etree.iterwalk(root, ("start", "end")):
        depth += 1 if event == "start" else -1
        if depth > MAX_NESTING:
            check_nesting(depth)
    return root


def _names(element: Element) -> set[str]:
    values = (element.get(name, "") for name in ("class", "role", "epub:type", "data-type"))
    return {element.tag, *" ".join(values).lower().split()}


def _is_hidden(element: Element) -> bool:
    return (
        not isinstance(element.tag, str)
        or element.get("hidden") not in (None, "until-found")
        or bool(_INVISIBLE.search(element.get("style", "")))
    )


def _is_silent(element: Element) -> bool:
    """Not text of the document at all: scripts, controls, permalinks and the marks of notes."""
    if element.tag in _UNSEEN or _names(element) & _SILENT:
        return True
    if element.tag not in ("sup", "a"):
        return False
    text = "".join(element.itertext()).strip()
    if element.tag == "sup":
        return element.find(".//a") is not None or text.startswith(("[", ":"))
    return element.get("href", "").startswith("#") and bool(
        re.fullmatch(r"[¶#§↑↩🔗]|\[\d+\]", text) or (element.find("sup") is not None and len(text) < 4)
    )


def _bulk(root: Element) -> set[Element]:
    """The elements that hold most of a page's prose, and so are its content whatever their class."""
    lengths = Counter[Element]()
    for paragraph in root.iter("p"):
        if (length := len("".join(paragraph.itertext()))) > 200:
            lengths.update(dict.fromkeys(paragraph.iterancestors("div", "html"), length))
    return {element for element, length in lengths.items() if length > max(lengths[root] / 2, 1000)}


def _is_furniture(element: Element) -> bool:
    if element.tag == "header":
        return element.getparent().tag == "body" and element.find(".//h1") is None
    boxed = element.tag == "table" and "sidebar" in _names(element)
    return (
        boxed or element.tag == "footer" or element.get("id") in ("footer", "sidebar", "nav", "menu", "toc")
    )


def _is_introduced(link: Element) -> bool:
    """Whether a link is an item of a list that a sentence leads into, which no menu is."""
    lead_in = "".join(
        link.xpath("ancestor::*[self::ul or self::ol][1]/preceding-sibling::*[1][self::p]//text()")
    )
    return lead_in.strip().endswith(":") and len(lead_in.split()) > 3 and not link.get("href").startswith("#")


def _is_only_code(element: Element) -> bool:
    if (
        element.tag != "p"
        or len(element) != 1
        or element[0].tag != "code"
        or element.getparent().tag in ("li", "dd", "td", "th")
    ):
        return False
    return not f"{element.text or ''}{element[0].tail or ''}".strip()


def text_of(element: Element) -> str:
    """All that an element shows, on one line."""
    return one_line(Walker(cell=True).children(element))


class Walker:
    """Gathers text until an element that browsers set on a line of its own begins or ends.

    Args:
        lines: Where line numbers come from: "sourceline", an attribute's name, or nowhere.
        page: This is a web page, with a site's furniture around its content.
        cell: This is a cell or a heading, where a link alone is text like any other.
    """

    def __init__(self, lines: str = "", page: bool = False, cell: bool = False) -> None:
        self._lines, self._page, self._cell = lines, page, cell
        self._text: list[str] = []
        self._terms: list[str] = []
        self._linked = 0  # characters of the text that are in links
        self._line: int | None = None
        self._shape = Block("paragraph")
        self._depth = 0  # of lists
        self._content: set[Element] = set()  # the page's main content, and all that holds it
        self._bulk: set[Element] = set()

    def blocks(self, root: Element) -> Blocks:
        if self._page:
            self._bulk = _bulk(root)
            mains = [
                main for main in root.xpath("//main|//*[@role='main']") if "".join(main.itertext()).strip()
            ]
            self._content = {element for main in mains for element in (main, *main.iterancestors())}
        yield from self.children(root)

    def children(self, element: Element) -> Blocks:
        yield from self._inside(element)
        yield from self._flush()

    def _inside(self, element: Element) -> Blocks:
        self._text.append(element.text or "")
        for child in element:
            yield from self._element(child)
            self._text.append(child.tail or "")

    def _element(self, element: Element) -> Blocks:
        if _is_hidden(element):
            yield from [passage.HIDDEN] if (element.text or "").strip() or len(element) else []
        elif _is_silent(element):
            return
        elif kind := self._left_out(element):
            yield from self._flush() if element.tag in _BLOCKS else []
            yield (
                replace(kind, count=len(element.findall(".//li")) or 1)
                if kind == passage.REFERENCES
                else kind
            )
        elif element.tag in _BLOCKS:
            yield from self._flush()
            yield from self._block(element)
        else:
            yield from self._inline(element)

    def _left_out(self, element: Element) -> LeftOut | None:
        if element in self._content or element in self._bulk or element.tag == "body":
            return None
        parent = element.getparent()
        if self._page and element.tag in _BLOCKS:
            beside = parent in self._content and parent.tag != "main" and parent.get("role") != "main"
            if beside and not any(len("".join(p.itertext())) > 200 for p in element.iter("p")):
                return passage.NAVIGATION if element.tag != "h1" and element.find(".//h1") is None else None
            if _is_furniture(element):
                return passage.NAVIGATION
        if _is_only_code(element):
            return passage.CODE
        if element.tag == "math" and element.get("display") == "block":
            return passage.FORMULAS
        label = element[0] if element.tag in ("div", "aside") and len(element) else None
        if (
            label is not None
            and not _is_hidden(label)
            and _names(label) & {"title", "admonition-title"}
            and names_exercises(text_of(label))
        ):
            return passage.EXERCISES
        if element.tag not in _BLOCKS and "footnote" not in _names(element):
            return None
        return next((_MARKS[name] for name in sorted(_names(element)) if name in _MARKS), None)

    def _block(self, element: Element) -> Blocks:
        tag, outer = element.tag, self._shape
        line = element.sourceline if self._lines == "sourceline" else element.get(self._lines or "-")
        self._line = int(line) if line and self._lines and str(line).isdigit() else self._line
        if tag == "table" and (rows := table_rows(element, text_of, _is_hidden)):
            for row, cells in rows:
                line = row.sourceline if self._lines == "sourceline" else row.get(self._lines or "-")
                yield Block("row", line=int(line) if line else self._line, cells=cells)
        elif tag in _HEADINGS:
            yield Block("heading", text_of(element), self._line, level=int(tag[1]))
        elif "title" in _names(element) and not self._cell and len(text := text_of(element)) < 80:
            yield Block("label", text, self._line)
        elif tag == "dt" and element.xpath("following-sibling::*[1][self::dd or self::dt]"):
            return  # it is read with its definition
        else:
            if tag == "li":
                self._shape = Block("item", level=max(self._depth, 1))
            elif tag == "dd" and (terms := element.xpath("preceding-sibling::dt[1]")):
                term = text_of(terms[0])
                self._shape = Block("definition", terms=(term,)) if term else outer
            self._depth += tag in ("ul", "ol")
            yield from self.children(element)
            self._depth -= tag in ("ul", "ol")
            if tag in ("li", "dd"):
                self._shape = outer

    def _inline(self, element: Element) -> Blocks:
        tag, start = element.tag, len(self._text)
        if tag == "br":
            self._text.append("\u2028")
            return
        yield from self._inside(element)
        text = "".join(self._text[start:])
        names = _names(element)
        if tag == "a" and (target := element.get("href")) is not None:
            if text.strip() == "[link]" or (not text and not len(element) and re.match("#.", target)):
                what = (
                    "table" if "tab" in target.lower() else "figure" if "fig" in target.lower() else "section"
                )
                self._text[start:] = [f"{_EMPTY_REFERENCE}the {what}{_EMPTY_REFERENCE}"] * bool(text)
            self._linked += 0 if _is_introduced(element) else len("".join(text.split()))
        elif tag == "img" and element.get("title"):
            yield passage.CAPTIONS
        elif tag == "sup" and re.fullmatch(r"[\d+−–-]+", text):
            self._text[start:] = [text.translate(SUPERSCRIPTS)]
        elif tag == "span" and element.get("data-type") == "title":  # a box's own title, run into its text
            self._text[start:] = [text, " " if FINISHED.search(text) else ". "]
        elif names & {"b", "strong", "dfn", "term", "glossterm"}:
            self._terms.append(text)

    def _flush(self) -> Blocks:
        text, terms, linked = "".join(self._text), tuple(self._terms), self._linked
        self._text, self._terms, self._linked = [], [], 0
        if _EMPTY_REFERENCE in text:
            text = re.sub(_REFERENCE, lambda found: found[0].split(_EMPTY_REFERENCE)[1], _ASIDE.sub("", text))
            text = re.sub(r"(^\s*|[.!?] )the (?=figure|table|section)", r"\1The ", text)
        if not text.replace("\u200b", "").strip():
            return
        letters = len(re.sub(r"[\s|·•»«›>/,]", "", text))
        if not self._cell and linked >= letters and not re.search(r"\w \w+ \w+ \w+[.!]$", text.strip()):
            yield passage.NAVIGATION
            return
        for part in split_at_breaks(text):
            yield replace(self._shape, text=part, line=self._line, terms=self._shape.terms + terms)
            if self._shape.kind == "definition":  # its further paragraphs are ordinary ones
                self._shape = Block("paragraph")
