"""A formula as one line of text, from MathML, Office's markup or TeX: 3/4, √2, (a+b)/c, mc².

What one line cannot say truly, such as a matrix or a sum with its limits, gives "".
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from lxml import etree

from qglight.documents import scripts

OFFICE = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_MAX_TEX = 300
_ITALIC = re.compile("[\U0001d400-\U0001d7ffℎ]")
_RELATION = re.compile(" ?([=<>≤≥≈≠≡∝→×]+) ?")
_TERM = re.compile(r"√?(?:\d+(?:[.,]\d+)*|[Δd∂]?[^\W\d_]|[a-z]{3,})[⁰¹²³⁴-⁹⁻₀-₉′]*|\([^()]*\)[⁰¹²³⁴-⁹⁻]*")
_FUNCTION = re.compile(r"(?:arc)?(?:sin|cos|tan)h?|log|ln|exp|lim|max|min|mod|det")
_ACCENTS = dict.fromkeys("¯‾―\u0304\u0305", "\u0304") | dict.fromkeys("^ˆ\u0302", "\u0302")
_ACCENTS |= dict.fromkeys("→\u20d7", "\u20d7") | dict.fromkeys("˙\u0307", "\u0307")


class _Unwritable(Exception):
    pass


class _Open(str):
    """A fraction or a root, which would seem to take in whatever follows it."""


def from_mathml(math: Any) -> str:
    return _line(_mathml, math)


def from_office(math: Any) -> str:
    return _line(_office, math)


@lru_cache(maxsize=4096)
def from_tex(tex: str) -> str:
    from latex2mathml.converter import convert

    try:
        math = etree.HTML(convert(tex)).find(".//math") if len(tex) <= _MAX_TEX else None
    except Exception:  # it has a class of error for each way that TeX can be wrong, and no common one
        return ""
    line = "" if math is None else from_mathml(math)
    return "" if "\\" in line else line  # a macro of the author's own


def _line(read: Callable[[Any], str], math: Any) -> str:
    try:
        text = re.sub("[\u2062-\u2064\u200b]", "", read(math)).replace("\u2061", " ")
    except _Unwritable:
        return ""
    text = _ITALIC.sub(lambda letter: unicodedata.normalize("NFKC", letter[0]), text)
    return " ".join(re.sub(r",(?=\D)", ", ", _RELATION.sub(r" \1 ", text)).split())


def _mathml(element: Any) -> str:
    name = element.tag.rpartition(":")[2]
    if name in ("mi", "mn", "mo", "mtext", "ms"):
        text = "".join(element.itertext()) if name == "mtext" else "".join(element.itertext()).strip()
        return f" {text} " if _FUNCTION.fullmatch(text) else text
    if name in ("annotation", "annotation-xml", "mphantom"):
        return ""
    parts = [_mathml(child) for child in element if isinstance(child.tag, str)]
    match name, parts:
        case "math" | "mrow" | "mstyle" | "mpadded" | "semantics", _:
            return _row([(element.text or "").strip(), *parts])
        case "mspace", _:  # HTML's parser may take what follows for its content
            return _row([" ", *parts])
        case "mfrac", [top, bottom] if not re.fullmatch(r"0[.0]*[a-z]*", element.get("linethickness", "")):
            return _fraction(top, bottom)
        case "msqrt", _:
            return _root(_row(parts), "")
        case "mroot", [base, degree]:
            return _root(base, degree)
        case "msup", [base, upper]:
            return _scripted(base, "", upper)
        case "msub", [base, *lower] if len(lower) < 2:
            return _scripted(base, "".join(lower), "")
        case "msubsup", [base, lower, upper]:
            return _scripted(base, lower, upper)
        case "mover", [base, accent]:
            return _accented(base, accent)
        case "mfenced", _:
            between = element.get("separators", ",")[:1]
            return element.get("open", "(") + between.join(parts) + element.get("close", ")")
    raise _Unwritable


def _office(element: Any) -> str:
    name = element.tag.rpartition("}")[2]

    def part(tag: str) -> str:
        return _row(map(_office, element.iterfind(OFFICE + tag)))

    def option(tag: str, default: str) -> str:
        found = element.find(f"{OFFICE}{name}Pr/{OFFICE}{tag}")
        return default if found is None else str(found.get(f"{OFFICE}val", ""))

    if name.endswith(("Pr", "Start", "End")) or name in ("del", "proofErr"):
        return ""
    match name:
        case "r" if not _is_struck(element):
            return "".join(text.text or "" for text in element.iterfind("{*}t"))
        case "m" if not element.tag.startswith(OFFICE):  # a slide's wrapper, and not a matrix
            return _row(map(_office, element))
        case "oMath" | "oMathPara" | "e" | "num" | "den" | "sub" | "sup" | "deg" | "fName" | "box" | "ins":
            return _row(map(_office, element))
        case "f" if option("type", "bar") != "noBar":
            return _fraction(part("num"), part("den"))
        case "rad":
            return _root(part("e"), part("deg"))
        case "sSup" | "sSub" | "sSubSup":
            return _scripted(part("e"), part("sub"), part("sup"))
        case "sPre":
            return _scripted("", part("sub"), part("sup")) + part("e")
        case "func":
            return f" {part('fName')} {part('e')}"
        case "acc":
            return _accented(part("e"), option("chr", "^"))
        case "d":
            inner = option("sepChr", "|").join(map(_office, element.iterfind(f"{OFFICE}e")))
            return option("begChr", "(") + inner + option("endChr", ")")
    raise _Unwritable


def _is_struck(run: Any) -> bool:
    properties = run.findall("{*}rPr")
    struck = any(found.get("strike", "noStrike") != "noStrike" for found in properties)
    return struck or any(
        run.find(f"{{*}}rPr/{{*}}{name}") is not None for name in ("strike", "dstrike", "vanish")
    )


def _row(parts: Iterable[str]) -> str:
    parts = [part for part in parts if part.strip("\u2062\u2064")]
    if len(parts) == 1:
        return parts[0]
    line = ""
    for part, after in zip(parts, [*parts[1:], ""], strict=False):
        if isinstance(part, _Open) and (re.match(r"[\w(√/!]", after) or line.endswith(("/", "÷"))):
            part = f"({part})"
        apart = (line[-1:].isdecimal() and isinstance(part, _Open) and "/" in part and part[0] != "(") or (
            re.search(r"[_^]\w+$", line[-20:]) and part[0].isalnum()
        )
        line += " " * bool(apart) + part
    return _Open(line) if parts and isinstance(parts[-1], _Open) else line


def _grouped(text: str) -> str:
    text = text.strip()
    return text if _TERM.fullmatch(text) else f"({text})"


def _fraction(top: str, bottom: str) -> str:
    return _Open(f"{_grouped(top)}/{_grouped(bottom)}")


def _root(base: str, degree: str) -> str:
    if (sign := {"": "√", "2": "√", "3": "∛", "4": "∜"}.get(degree.strip())) is None:
        raise _Unwritable
    return _Open(sign + (base if re.fullmatch(r"[\d.]+|\w", base) else f"({base})"))


def _scripted(base: str, lower: str, upper: str) -> str:
    if re.search("[∑∏∫∮]|lim", base) or (re.search("[⁰¹²³⁴-⁹^]", upper) and not upper.isalnum()):
        raise _Unwritable
    text = base.rstrip()
    if isinstance(base, _Open) or (re.search(r"\w ?[-−+/] ?\w", text) and not text.endswith((")", "]"))):
        text = f"({text})"
    lower, upper = lower.strip(), upper.strip().replace("∘", "°")
    text += scripts.lowered(lower) if lower else ""
    return text + (scripts.raised("", upper) if upper else "") + " " * base.endswith(" ")


def _accented(base: str, accent: str) -> str:
    if len(base) != 1 or not base.isalpha() or accent not in _ACCENTS:
        raise _Unwritable
    return base + _ACCENTS[accent]
