"""How an element of HTML is set, by its tag, its own style and the document's style sheets.

Only rules that always hold are followed: none under `@media`, and none with a pseudo-class or an attribute.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from qglight.documents.html_marks import BLOCKS, Element, is_collapsed
from qglight.documents.marks import Mark, font_mark

_NAMED = {
    **dict.fromkeys(
        "s del strike .strike .strikethrough .line-through .text-decoration-line-through".split(), Mark.STRUCK
    ),
    **dict.fromkeys("sup .superscript .align-super".split(), Mark.RAISED),
    **dict.fromkeys("sub .subscript .align-sub".split(), Mark.LOWERED),
}
_DECLARATION = re.compile(
    r"(?<![\w-])(display|visibility|text-decoration|vertical-align|font-variant-position|font-family|font-size"
    r"|position|top|bottom)(?:-line)?\s*:\s*([^;!}]*)"
)
_UNREAD = re.compile(r"/\*.*?(?:\*/|\Z)|@(?:import|charset|namespace)[^;{}]*;|<!--|-->", re.DOTALL)
_COMPOUND = re.compile(r"(?:[a-z][\w-]*|\*)?(?:[.#][\w-]+)*")
_HIDING = re.compile(r"hid|invisible|d-none|secret|internal|private|draft")


class _Rule(NamedTuple):
    rank: tuple[int, ...]  # its specificity, then its place
    path: list[set[str]]  # the names that the element must have, and then those of its ancestors
    declarations: dict[str, str]


class Styles:
    def __init__(self, sheets: Iterable[str] = ()) -> None:
        self._rules = defaultdict[str, list[_Rule]](list)  # by one name that an element must have
        for place, (selectors, body) in enumerate(_rules("\n".join(dict.fromkeys(sheets)))):
            if not (declarations := dict(_DECLARATION.findall(body.lower()))):
                continue
            for selector in selectors.lower().split(","):
                steps = selector.replace(">", " ").split()[::-1]
                path = [set(re.findall(r"[.#]?[\w-]+", step)) for step in steps]
                if steps and path[0] and all(map(_COMPOUND.fullmatch, steps)):
                    rank = selector.count("#"), selector.count("."), len(steps), place
                    self._rules[min(path[0])].append(_Rule(rank, path, declarations))

    def marks(self, element: Element) -> Mark:
        """All but its font, which is inherited."""
        names = _names(element)
        marks = Mark.NONE
        for name in names & _NAMED.keys():
            marks |= _NAMED[name]
        style = self._style(element, names)
        if (style or "hidden" in element.attrib) and _is_hidden(element, style, names):
            return Mark.HIDDEN
        if "line-through" in style.get("text-decoration", ""):
            marks |= Mark.STRUCK
        return marks | _shift(element, style) if style and element.tag not in BLOCKS else marks

    def font(self, element: Element, inherited: Mark) -> Mark:
        style = self._style(element, _names(element)) if self._rules or "style" in element.attrib else {}
        family = style.get("font-family") or element.get("face")
        return font_mark(family.split(",")[0].strip("'\" ")) if family and family != "inherit" else inherited

    def _style(self, element: Element, names: set[str]) -> dict[str, str]:
        style: dict[str, str] = {}
        if self._rules:
            for rule in sorted(rule for name in names for rule in self._rules.get(name, ())):
                if rule.path[0] <= names and _is_within(element, rule.path[1:]):
                    style |= rule.declarations
        if own := element.get("style"):
            style |= _DECLARATION.findall(own.lower())
        return style


def _rules(sheet: str) -> Iterable[tuple[str, str]]:
    depth, selectors = 0, ""
    for text, brace in re.findall(r"([^{}]*)([{}]|\Z)", _UNREAD.sub("", sheet)):
        if depth == 0:
            selectors = text.strip()
        elif depth == 1 and brace == "}" and not selectors.startswith("@"):
            yield selectors, text
        depth = max(depth + (1 if brace == "{" else -1), 0)


def _names(element: Element) -> set[str]:
    names = {element.tag}
    if classes := element.get("class"):
        names.update(f".{name}" for name in classes.lower().split())
    return names | {f"#{element.get('id').lower()}"} if "id" in element.attrib else names


def _is_within(element: Element, path: list[set[str]]) -> bool:
    ancestors = map(_names, element.iterancestors())
    return all(any(step <= names for names in ancestors) for step in path)


def _is_hidden(element: Element, style: dict[str, str], names: set[str]) -> bool:
    """A style sheet often hides a block only until a script shows it, so there its name must say "hidden"."""
    if element.get("hidden") in (None, "until-found"):
        if style.get("display", "").strip() != "none" and style.get("visibility", "").strip() != "hidden":
            return False
        by_sheet = not re.search("(?i)display|visibility", element.get("style", ""))
        if by_sheet and element.tag in BLOCKS - {"p", "li"} and not _HIDING.search(" ".join(names)):
            return False
    return not is_collapsed(element)


def _shift(element: Element, style: dict[str, str]) -> Mark:
    """An icon or a badge may be nudged too, so a mere length counts only for small print or a few characters."""
    align = (style.get("font-variant-position") or style.get("vertical-align", "")).strip()
    if align in ("super", "sub"):
        return Mark.RAISED if align == "super" else Mark.LOWERED
    rise = 1.0 if align in ("top", "text-top") and "font-size" in style else _length(align)
    if "relative" in style.get("position", ""):
        rise = rise or _length(style.get("bottom", "")) or -_length(style.get("top", ""))
    if abs(rise) < 0.14 or len("".join(element.itertext()).strip()) > (8 if "font-size" in style else 3):
        return Mark.NONE
    return Mark.RAISED if rise > 0 else Mark.LOWERED


def _length(value: str) -> float:
    """In lines of ordinary type."""
    found = re.match(r"(-?\d*\.?\d+)(px|pt|%|ex|r?em)", value)
    return float(found[1]) / {"px": 16, "pt": 12, "%": 100, "ex": 2}.get(found[2], 1) if found else 0
