"""The formulas in HTML: MathML, what KaTeX and MathJax draw, pictures of TeX, and TeX itself."""

import re
from itertools import islice

from qglight.documents.formulas import from_mathml, from_tex
from qglight.documents.html_marks import Element
from qglight.documents.marks import Mark, marked

_DRAWN = set(
    "math katex katex-display mjx-container mathjax mathjax_preview mathjax_svg mathjax_chtml mathjax_display "
    "mwe-math-element arithmatex latex tex".split()
)
_TEX = re.compile(r"\\\(((?:(?!\\\().){1,300}?)\\\)|\\\[((?:(?!\\\[).){1,2000}?)\\\]", re.DOTALL)


def formula(element: Element, names: set[str]) -> str | None:
    """The marked text of an element that is a formula. It is empty if the next element gives the same one."""
    if element.tag == "script":
        return _tex(element.text or "") if element.get("type", "").startswith("math/tex") else None
    if element.tag.endswith(":math") or element.tag == "math":
        return marked(from_mathml(element), Mark.FORMULA)
    if not names & _DRAWN or element.tag not in ("span", "img", "mjx-container"):
        return None
    if element.tag == "img":
        return _tex(element.get("alt", ""))
    following = (other.get("type", "") for other in islice(element.itersiblings("*"), 2))
    if any(name.startswith("mathjax") for name in names) and any(
        kind.startswith("math/tex") for kind in following
    ):
        return ""
    if (math := element.find(".//math")) is not None:
        return marked(from_mathml(math), Mark.FORMULA)
    if (script := element.find("script")) is not None:
        return _tex(script.text or "")
    if names & {"math", "latex", "tex", "arithmatex"}:  # TeX, or else ordinary markup
        return None if len(element) else _tex(element.text or "")
    return marked("", Mark.FORMULA)


def with_formulas(text: str) -> str:
    """A text with the TeX in it that a script would have drawn."""
    return _TEX.sub(lambda tex: _tex(tex[1] or tex[2]), text) if "\\" in text else text


def _tex(tex: str) -> str:
    return marked(from_tex(re.sub(r"^\s*(?:\$+|\\[(\[])|(?:(?<!\\)\$+|\\[)\]])\s*$", "", tex)), Mark.FORMULA)
