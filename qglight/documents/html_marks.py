"""Which elements of HTML are not the document's prose, known by their tags, roles and customary classes."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from qglight.documents import passage
from qglight.documents.boilerplate import names_exercises
from qglight.documents.passage import LeftOut

Element = Any  # lxml has no type annotations

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCKS = {
    *HEADINGS,
    *"address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure "
    "footer form header hgroup hr legend li main menu nav ol p pre section summary table tbody td tfoot th "
    "thead tr ul".split(),
}
# Browsers do not show what these hold as text.
UNSEEN = set(
    "head title script style template noscript svg iframe object canvas audio video select textarea rt rp "
    "annotation annotation-xml".split()
)
_SILENT = set(
    "headerlink mw-editsection noteref doc-noteref footnote-ref footnote-reference pagebreak doc-pagebreak "
    "pagenum sr-only visually-hidden admonition-title".split()
)
_MARKS = {
    name: kind
    for kind, names in {
        passage.CODE: "pre",
        passage.NAVIGATION: "nav navigation navbar navbox breadcrumb breadcrumbs toc doc-toc doc-index landmarks "
        "page-list banner contentinfo search menubar pagination hatnote catlinks skip-link sphinxsidebar menu "
        "dropdown dialog cookie-banner cookie-notice cookie-consent site-header site-footer noprint printfooter",
        passage.CAPTIONS: "figcaption caption thumbcaption wp-caption-text gallery credit credits doc-credits",
        passage.REFERENCES: "references reflist bibliography doc-bibliography",
        passage.FOOTNOTES: "footnote footnotes endnotes rearnotes doc-footnote doc-endnotes",
        passage.EXERCISES: "exercise exercises",
        passage.COPYRIGHT: "copyright-page colophon imprint",
        passage.FORMULAS: "equation",
    }.items()
    for name in names.split()
}
_FOLDING = re.compile(
    r"(?i)accordion|collaps|answer|faq|panel|tab-?(?:pane|content)|expand|toggle|disclosure"
)
_OPENER = (
    "self::button or self::summary or self::dt or @aria-expanded or @aria-controls or @onclick or .//button"
)
_PROSE = 200  # characters in a paragraph that no menu would have


def names_of(element: Element) -> set[str]:
    if not element.attrib:
        return {element.tag}
    values = (element.get(name, "") for name in ("class", "role", "epub:type", "data-type"))
    return {element.tag, *" ".join(values).lower().split()}


def _text(element: Element) -> str:
    return "".join(element.itertext()).strip()


def is_collapsed(element: Element) -> bool:
    """Whether a hidden element is one that a click shows, such as an answer under its question."""
    if element.tag not in BLOCKS:
        return False
    own = " ".join(element.get(name, "") for name in ("class", "id", "role"))
    if _FOLDING.search(own) or "aria-labelledby" in element.attrib:
        return True
    before = element.getprevious()
    if before is None or not isinstance(before.tag, str):
        return False
    return _text(before).endswith("?") or before.xpath(f"boolean({_OPENER} or .//*[@aria-expanded])")


def is_unseen_prose(element: Element) -> bool:
    return element.tag in UNSEEN - {"head", "script", "style"} and len(_text(element)) > _PROSE


def is_box(element: Element) -> bool:
    """A box to tick, and not one that only opens a menu."""
    ticks = element.tag == "input" and element.get("type", "").lower() in ("checkbox", "radio")
    return ticks and element.get("role") != "button"


def _is_amid_text(element: Element) -> bool:
    """As in "Press <button>Save</button> now", or beside a box to tick."""
    parent = element.getparent()
    near = (*element, element.getprevious(), element.getnext())
    boxed = any(other is not None and is_box(other) for other in near)
    return boxed or bool((parent.text or "").strip() or (element.tail or "").strip())


def is_silent(element: Element, names: set[str]) -> bool:
    """Not text of the document at all: scripts, controls, permalinks and the marks of notes."""
    if element.tag in UNSEEN or names & _SILENT:
        return not (names & {"sr-only"} and _text(element) in ("+", "/"))  # the parts of a fraction
    if element.tag in ("button", "label"):
        short = len(_text(element).split()) < 4 and not _text(element).endswith("?")
        return short and element.getparent().tag not in HEADINGS and not _is_amid_text(element)
    if element.tag == "sup":
        return any("#" in link.get("href", "#") for link in element.iter("a")) or _text(element).startswith(
            ("[", ":")
        )
    if element.tag == "a" and element.get("href", "").startswith("#"):
        raised = element.find("sup") is not None and len(_text(element)) < 4
        return raised or bool(re.fullmatch(r"[¶#§↑↩🔗]|\[\d+\]", _text(element)))
    return False


def is_introduced(link: Element) -> bool:
    """Whether a link is an item of a list that a sentence leads into, which no menu is."""
    before = link.xpath("ancestor::*[self::ul or self::ol][1]/preceding-sibling::*[1][self::p]")
    lead_in = _text(before[0]) if before else ""
    return lead_in.endswith(":") and len(lead_in.split()) > 3 and not link.get("href").startswith("#")


def left_out(element: Element) -> LeftOut | None:
    """What an element is marked as, in any document."""
    names, only_child = names_of(element), element[0] if len(element) == 1 else None
    if element.tag == "p" and only_child is not None and only_child.tag == "code":
        alone = _text(element) == _text(only_child) and element.getparent().tag not in (
            "li",
            "dd",
            "td",
            "th",
        )
        return replace(passage.CODE, text=_text(element)) if alone else None
    if element.tag in ("div", "aside") and (label := element.find("*")) is not None:
        is_label = names_of(label) & {"title", "admonition-title"}
        if is_label and names_exercises(_text(label)):
            return passage.EXERCISES
    if (element.tag not in BLOCKS and "footnote" not in names) or element.tag == "body":
        return None
    kind = next((_MARKS[name] for name in sorted(names) if name in _MARKS), None)
    if kind == passage.FOOTNOTES and not element.xpath(
        ".//a[contains(@href, '#')]"
    ):  # linked ones are silent
        listed = map(str, range(1, len(element.findall(".//li")) + 1))
        typed = (
            label for note in (element, *element.iter("p")) for label in re.findall(r"^\d+", _text(note))
        )
        return replace(kind, text=" ".join([*listed, *typed]))
    if kind == passage.CODE:
        return replace(kind, text="".join(element.itertext()).strip("\n"))
    if kind == passage.NAVIGATION and not names & _MARKS.keys() - {"dropdown"} and _holds_sentences(element):
        return None  # not a menu, but a box that unfolds
    return replace(kind, count=len(element.findall(".//li")) or 1) if kind == passage.REFERENCES else kind


def _holds_sentences(element: Element) -> bool:
    return any(re.search(r"\w \w+ \w+[.!]", text) for text in element.xpath(".//text()[not(ancestor::a)]"))


class WebPage:
    """A page has a site's furniture around its content."""

    def __init__(self, root: Element) -> None:
        self._mains = set(filter(_text, root.xpath("//main|//*[@role='main']")))
        self._around = {outer for main in self._mains for outer in main.iterancestors()}
        prose = Counter[Element]()
        for paragraph in root.iter("p"):
            if (length := len(_text(paragraph))) > _PROSE:
                prose.update(dict.fromkeys(paragraph.iterancestors(), length))
        self._with_prose = set(prose)
        # A box that holds most of the prose is the content, whatever its class.
        most = max(prose[root] / 2, 5 * _PROSE)
        self._content = self._mains | self._around | {e for e in prose if e.tag == "div" and prose[e] > most}

    def left_out(self, element: Element) -> LeftOut | None:
        if element in self._content:
            return None
        return (
            passage.NAVIGATION if element.tag in BLOCKS and self._is_furniture(element) else left_out(element)
        )

    def _is_furniture(self, element: Element) -> bool:
        if element.tag == "footer" or element.get("id") in ("footer", "sidebar", "nav", "menu", "toc"):
            return True
        if element.tag == "table":
            return "sidebar" in names_of(element)
        parent = element.getparent()
        outside = parent in self._around or (element.tag == "header" and parent.tag == "body")
        if (
            not outside
            or element in self._with_prose
            or (element.tag == "p" and len(_text(element)) > _PROSE)
        ):
            return False
        return next(element.iter("h1"), None) is None
