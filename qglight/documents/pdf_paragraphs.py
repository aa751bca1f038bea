"""From a PDF's lines to its headings, paragraphs, items and definitions, by how the lines fall."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise

from qglight.documents import passage
from qglight.documents.blocks import Block, Blocks
from qglight.documents.boilerplate import CAPTION, GLOSSARY, names_a_section, section_name
from qglight.documents.marks import opens_a_note
from qglight.documents.passage import LeftOut, Problem
from qglight.documents.pdf_runs import POINT
from qglight.documents.prose import (
    BULLETS,
    FINISHED,
    HANGING,
    MARKER,
    is_sentence,
    is_title_case,
    reads_as_heading,
    runs_on,
)

_SECTION = re.compile(r"\d+(?:\.\d+)+\.? ")
_MARKER = re.compile(rf"{MARKER.pattern}|(?=\()(?:{POINT.pattern}) +(?=\S)|(?=[☐☑☒] )")
_UNNAMED = 10_000  # the level of a heading that only its name marks


@dataclass(frozen=True)
class Line:
    """Lengths are in points. `gap` is from the line above, in lines; a column's first line has none.

    `text` is for judging it. `written` and `terms` have the marks.
    """

    text: str
    written: str
    terms: tuple[str, ...]
    italics: str  # those that it opens with
    page: int
    size: float
    large: bool  # beside the body text
    bold: bool
    mono: bool
    noted: bool  # it starts with a footnote's label
    pointed_to: bool  # and that label is raised in the text
    indent: float
    first_word: float
    room: float  # left free at its end
    width: float  # of its column
    gap: float | None


def paragraphs(items: Iterator[Line | Block | LeftOut | Problem]) -> Blocks:
    held: list[Line] = []
    indents: list[float] = []  # of the open lists
    glossary = 0  # the level of its heading, within one
    for item in chain(items, [Block("paragraph")]):
        breaks = _ends_entry if glossary else _breaks
        if held and (isinstance(item, Block) or (isinstance(item, Line) and breaks(held, item))):
            block = _block(held, indents)
            if isinstance(block, Block):
                if _is_glossary(held[0]) and len(held) == 1:
                    glossary = block.level if block.kind == "heading" else _UNNAMED
                elif block.kind == "heading":
                    glossary *= block.level > glossary
                elif glossary and block.kind == "paragraph":
                    block = _entry(block, held)
            yield block
            held = []
        if isinstance(item, Line):
            held.append(item)
        else:
            yield item


def _is_glossary(line: Line) -> bool:
    return len(line.text) < 60 and bool(GLOSSARY.fullmatch(section_name(line.text)))


def _opens_with_term(line: Line) -> bool:
    return bool(line.terms) and line.written.startswith(line.terms[0])


def _headword(lines: list[Line]) -> str:
    """The term that opens an entry: in bold, in italics, or on a line of its own above an indent."""
    first = lines[0]
    if _opens_with_term(first):
        return _terms(lines)[0]
    alone = len(lines) > 1 and lines[1].indent > first.indent + first.size / 2 and len(first.text.split()) < 4
    return first.written if alone else first.italics * (first.italics != first.written)


def _ends_entry(held: list[Line], line: Line) -> bool:
    """A glossary's entries need have no stop, and may begin with a small letter."""
    first, last = held[0], held[-1]
    if len(held) == 1 and _headword([first, line]) == first.written and not (first.large or line.bold):
        small = first.text[0].islower() or line.text[0].islower()
        if (small or not first.bold) and not (_is_glossary(first) or FINISHED.search(first.text)):
            return (line.gap or 0) > 2  # a term, with its meaning below it
    hangs = line.indent > first.indent + line.size / 2
    if hangs or HANGING.search(last.text) or (last.bold and line.terms):
        return _breaks(held, line)
    if _headword([first]):
        return bool(_headword([line])) or _breaks(held, line)
    outdented = last.indent > line.indent + line.size / 2 and len(held) > 1
    fits = last.room > line.first_word + last.size and first.text[0].islower()
    return outdented or fits or _breaks(held, line)


def _entry(block: Block, lines: list[Line]) -> Block:
    """In a glossary, its type or its place alone may set a term apart from its meaning."""
    if not (term := _headword(lines)):
        unfinished = block.text[0].islower() and not FINISHED.search(block.text) and not block.terms
        return replace(block, kind="item") if unfinished and ":" not in block.text else block
    meaning = block.text.removeprefix(term)
    if term.endswith((":", "-", "–", "—")) or not re.match(r"\s+[\w(]", meaning):
        return block
    if FINISHED.search(meaning) and not re.match(r"\s+(?:[A-Z]|(?:an?|the|any|one) )", meaning):
        return block  # the term is the subject of a sentence
    return replace(block, kind="definition", text=meaning.strip(), terms=(term.rstrip("."), *block.terms))


def _is_short(last: Line, line: Line) -> bool:
    """Whether the next line's first word would have fitted on this one."""
    return last.room > max(line.first_word + 1.5 * last.size, 0.12 * last.width)


def _breaks(held: list[Line], line: Line) -> bool:
    last, in_item = held[-1], bool(_MARKER.match(held[0].text))
    finished, flows = bool(FINISHED.search(last.text)), runs_on(last.text, line.text)
    short = _is_short(last, line)
    change = abs(line.size - last.size) / last.size
    if change > 0.08 and (change > 0.3 or finished or short or last.large or line.large or not line.gap):
        return True
    if (
        (line.gap or 0) > (1.5 if line.large and last.large else 1.25)
        or line.text[0] in BULLETS
        or (line.text[0] in "☐☑☒" and (finished or held[0].text[0] in "☐☑☒"))
        or len(held) > 300
    ):
        return True
    if (
        (line.gap is None and CAPTION.match(line.text))
        or (finished and _is_named(line))
        or (len(held) == 1 and _is_named(last) and not flows)
    ):
        return True
    if line.mono or last.mono:
        return line.mono != last.mono and (finished or short)
    if (
        line.text[0] not in "☐☑☒"
        and _MARKER.match(line.text)
        and (finished or short or in_item or last.text.endswith((";", "; and", "; or", "—", "–")))
    ):
        return not HANGING.search(last.text) or in_item or short
    if (
        (last.bold and line.bold) or (last.large and line.large and len(held) == 1)
    ) and line.gap:  # a heading of two lines
        return finished or (short and not flows and last.room > last.width / 2 and last.indent < last.size)
    if last.bold != line.bold and (
        finished or (last.bold and len(held) == 1 and not flows and not line.terms)
    ):
        return True
    if _is_labelled(line) and (finished or _is_labelled(held[0]) or short):
        return True
    if _opens_with_term(line) and _opens_with_term(held[0]) and not (last.bold or line.bold):
        entries = short or (held[0].text[0].islower() and held[0].gap and line.indent < held[0].indent + 1)
        if entries and not HANGING.search(last.text):  # a glossary that no heading names
            return True
    if flows:
        return False
    if line.gap is None and len(held) == 1 and is_title_case(last.text):
        return True
    shift = (line.indent - last.indent) / line.size
    hanging = len(held) == 1 and shift > 0
    if finished and (line.gap is None or (shift > 0.5 and not (hanging and in_item))):
        return True
    return short or (finished and shift < -0.5 and len(held) > 1)


def _is_named(line: Line) -> bool:
    return reads_as_heading(line.text) and names_a_section(line.text)


def _is_labelled(line: Line) -> bool:
    return bool(line.terms) and line.written.startswith(line.terms[0].rstrip(":") + ":")


def _block(lines: list[Line], indents: list[float]) -> Block | LeftOut:
    first, text = lines[0], "\n".join(line.text for line in lines)
    if all(line.mono for line in lines):
        left = min(line.indent for line in lines)  # a monospaced letter is about 0.6 of its size wide
        code = (" " * round((line.indent - left) / (0.6 * line.size)) + line.text for line in lines)
        return replace(passage.CODE, text="\n".join(code))
    if first.pointed_to and opens_a_note(first.written):
        return passage.FOOTNOTES
    block = Block("paragraph", "\n".join(line.written for line in lines), page=first.page, guessed=True)
    marker, bold = _MARKER.match(block.text), all(line.bold for line in lines)
    titular = len(lines) <= 3 and len(text.split()) <= 20 and not re.search(r"[a-z)][.:;,]$", text)
    plain = (text.isupper() and len(text) > 5 and len(lines) == 1) or _SECTION.match(text)
    marked = (
        first.large
        or (bold and not text[0].islower())
        or (plain and reads_as_heading(text.lstrip("0123456789. ")))
    )
    said = is_sentence(" ".join(text.split())) and (not first.large or text.endswith("."))
    if titular and marked and not said and text[0] not in BULLETS + "☐☑☒":
        return replace(block, kind="heading", level=1000 - 2 * round(first.size) - bold)
    block = replace(block, terms=_terms(lines))
    if not marker:
        indents.clear()
        return block
    indents[:] = [*(indent for indent in indents if indent < first.indent - 3), first.indent]
    return replace(block, kind="item", text=block.text[marker.end() :], level=len(indents))


def _terms(lines: list[Line]) -> tuple[str, ...]:
    """A term in bold may run from one line into the next."""
    terms = list(lines[0].terms)
    for above, line in pairwise(lines):
        carried = (
            above.terms
            and line.terms
            and above.written.endswith(above.terms[-1])
            and line.written.startswith(line.terms[0])
        )
        terms += [f"{terms.pop()}\n{line.terms[0]}", *line.terms[1:]] if carried else line.terms
    return tuple(terms)
