"""Plain text, whose headings, lists and paragraphs show only in how its lines fall. It is streamed."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple, TextIO

from qglight.documents.blocks import Block, Blocks, confirmed
from qglight.documents.boilerplate import names_a_section
from qglight.documents.decoding import NOT_TEXT, open_text
from qglight.documents.furniture import Furniture
from qglight.documents.marks import with_notes
from qglight.documents.passage import CODE, FURNITURE, MAX_CHARACTERS, TABLE_ROWS, LeftOut
from qglight.documents.prose import FINISHED, HANGING, MARKER, dictionary, reads_as_heading, runs_on
from qglight.documents.sentences import first_cut
from qglight.documents.tables import is_list, table_blocks
from qglight.errors import require

_STRETCH = 32_000  # characters looked at together: several pages
_NOTE_REACH = 200  # blocks from a footnote's mark to the note
_RULE = re.compile(r"\s*([-=~*_^#+])(?: ?\1){2,}\s*")
_NUMBERED = re.compile(r"(\d+(?:\.\d+)*)\.?\s+(?=[A-Z])")
_CELL_GAP = re.compile(r" *\t[ \t]*| +[|│] +|(?<![.!?:,;\s])  +| {4,}")
_CODE = re.compile(r"[{};]$|^(?:\$|>>>|#include|def|import) |\w\(.*\)$|\w = \S")


class _Line(NamedTuple):
    number: int
    text: str


def read(path: Path) -> Blocks:
    with open_text(path) as stream:
        yield from blocks(stream)


def blocks(stream: TextIO) -> Blocks:
    return _with_notes(confirmed(_in_context(_blocks(stream))))


def _with_notes(blocks: Blocks) -> Blocks:
    """Blocks are held back only after a raised figure, until its note may have come."""
    for block in blocks:
        raised = isinstance(block, Block) and re.search("[⁰¹²³⁴-⁹]", block.text)
        yield from with_notes([block, *islice(blocks, _NOTE_REACH)]) if raised else [block]


def _in_context(blocks: Blocks) -> Blocks:
    """A line that looks like a heading may be a numbered step, or the start of a broken sentence."""
    held: Block | None = None
    listing = False
    for block in blocks:
        if not isinstance(block, Block) and (block == FURNITURE or not held):
            yield block
            continue
        if held and isinstance(block, Block) and _goes_on(held.text, block):
            held = replace(held, kind="paragraph")
        yield from [held] if held else []
        held = None
        if isinstance(block, Block) and block.kind == "heading" and block.guessed:
            if not (listing and (marker := MARKER.match(block.text))):
                held, listing = block, False
                continue
            block = replace(block, kind="item", text=block.text[marker.end() :], level=1)
        elif isinstance(block, Block):
            listing = block.text.endswith(":") or (
                listing and block.kind == "item" and not FINISHED.search(block.text[-9:])
            )
        yield block
    yield from [held] if held else []


def _goes_on(line: str, block: Block) -> bool:
    first = re.match(r"[a-z]+(?= )", block.text)
    plain = block.kind == "paragraph" and first and not names_a_section(line)
    return bool(plain and first and first[0] in dictionary("en"))


def _blocks(stream: TextIO) -> Blocks:
    furniture = Furniture()
    group: list[_Line] = []
    size = 0
    for stretch in _stretches(_lines(stream)):
        unwanted = furniture.find([line.text for line in stretch])
        for index, line in enumerate(stretch):
            if index in unwanted:
                yield FURNITURE
            elif line.text.strip():
                group.append(line._replace(text=line.text.replace("\f", "").rstrip()))
                size += len(line.text)
            if group and (
                not line.text.strip() or size > (1 if FINISHED.search(group[-1].text) else 4) * _STRETCH
            ):
                yield from _group(group)
                group, size = [], 0
    yield from _group(group)


def _lines(stream: TextIO) -> Iterator[_Line]:
    """A line may be any length, so a long one comes in parts, each cut between sentences."""
    number, text = 1, ""
    while part := stream.readline(MAX_CHARACTERS):
        require(not re.search("[\0\ud800-\udfff]", part), NOT_TEXT)
        text += part
        while len(text) > MAX_CHARACTERS + 40:
            cut = first_cut(text, MAX_CHARACTERS)
            yield _Line(number, text[:cut])
            yield _Line(number, "")
            text = text[cut:]
        if text.endswith("\n"):
            yield _Line(number, text)
            number, text = number + 1, ""
    yield _Line(number, text)


def _stretches(lines: Iterable[_Line]) -> Iterator[list[_Line]]:
    """Each ends after a long line, where it can, so that a header stays with its page number."""
    stretch, size = [], 0
    for line in lines:
        stretch.append(line)
        size += len(line.text)
        if size > (1 if len(line.text) > 60 else 2) * _STRETCH:
            yield stretch
            stretch, size = [], 0
    yield stretch


def _group(lines: list[_Line]) -> Blocks:
    """The blocks in lines that have no blank one between them."""
    if len(lines) > 1 and _RULE.fullmatch(lines[0].text):
        lines = lines[1:]
    worded = [at for at, line in enumerate(lines[:4]) if re.search(r"\w", line.text)]
    ruled = len(worded) > 1 and worded[1] > worded[0] + 1
    if ruled and (rows := _table(lines, ruled)):
        yield from rows
        return
    if len(lines) > 1 and (rule := _RULE.fullmatch(lines[1].text)) and len(lines[0].text) < 100:
        yield Block("heading", lines[0].text, lines[0].number, level={"-": 2, "~": 3, "^": 4}.get(rule[1], 1))
        lines = lines[2:]
    lines = [line for line in lines if not _RULE.fullmatch(line.text)]
    indented = all(line.text.startswith(("  ", "\t", ">>> ")) for line in lines)
    if indented and sum(bool(_CODE.search(line.text.strip())) for line in lines) * 2 > len(lines):
        yield replace(CODE, text=textwrap.dedent("\n".join(line.text for line in lines)))
        return
    if rows := _table(lines, False):
        yield from rows
        return
    units = _units(lines)
    texts = ["\n".join(line.text for line in unit) for unit in units]
    loose = [len(unit) == 1 and not FINISHED.search(unit[0].text) for unit in units]
    indents: list[int] = []
    for at, (unit, text) in enumerate(zip(units, texts, strict=True)):
        block = Block("paragraph", text.strip(), unit[0].number, guessed=True)
        listed = at > 0 and loose[at] and (loose[at - 1] or texts[at - 1].endswith(":"))
        opens_list = at + 1 < len(units) and (loose[at + 1] or bool(MARKER.match(texts[at + 1])))
        if hashes := re.match(r"(#{1,6}) (?=.*$)", text):
            yield Block("heading", text[hashes.end() :], block.line, level=len(hashes[1]))
        elif (
            loose[at]
            and not listed
            and (names_a_section(text) or (not opens_list and _is_heading(text, len(units))))
        ):
            number = _NUMBERED.match(block.text)
            yield replace(
                block,
                kind="heading",
                level=1 if block.line == 1 else 2 + (number[1].count(".") if number else 0),
            )
        elif marker := MARKER.match(text):
            indent = len(text) - len(text.lstrip())
            indents = [*(other for other in indents if other < indent), indent]
            yield replace(block, kind="item", text=text[marker.end() :], level=len(indents))
        elif listed:
            yield replace(block, kind="item")
        else:
            yield from _cut(block)


def _table(lines: list[_Line], ruled: bool) -> list[Block | LeftOut]:
    """Lines whose cells are set apart by tabs, bars or runs of spaces. `ruled`: a rule follows the first."""
    lines = [line for line in lines if re.search(r"\w", line.text)]
    if len(lines) < 2 or not _CELL_GAP.search(lines[-1].text):
        return []
    indent = min((len(line.text) - len(line.text.lstrip("\t")) for line in lines), default=0)
    grid = [_CELL_GAP.split(line.text.strip(" |│").removeprefix("\t" * indent)) for line in lines]
    widths = {len(cells) for cells in grid}
    if min(widths) < 2:
        return []
    flush = not any(line.text[0].isspace() for line in lines)  # otherwise a list's indents give its levels
    if any(MARKER.match(line.text) for line in lines) and not (flush and is_list(grid)):
        return []
    if len(widths) > 1:  # a table with cells missing, or justified prose
        terse = min(widths) > 2 and all(len(cell.split()) < 5 for cells in grid for cell in cells)
        return [replace(TABLE_ROWS, count=len(grid))] if terse else []
    return list(table_blocks(grid, presumed=ruled, lines=[line.number for line in lines]))


def _units(lines: list[_Line]) -> list[list[_Line]]:
    """Split the lines where the writer ended one, rather than the margin."""
    wrapped = [len(line.text) for line, after in pairwise(lines) if runs_on(line.text, after.text)]
    wrapped += [
        len(line.text) for line in lines[:-1] if 58 < len(line.text) < 100 and not _ends_unit(line.text)
    ]
    width = max(wrapped, default=0)
    units = [lines[:1]] if lines else []
    for line, after in pairwise(lines):
        if _breaks(line.text, after.text, width, bool(MARKER.match(units[-1][0].text))):
            units.append([])
        units[-1].append(after)
    return units


def _ends_unit(line: str) -> bool:
    return bool(FINISHED.search(line)) or line.endswith((";", "; and", "; or"))


def _breaks(line: str, after: str, width: int, in_item: bool) -> bool:
    if marker := MARKER.match(after):  # "under section ⏎ 12. Then" only looks like one
        in_sentence = HANGING.search(line) or re.search(
            r"(?i)\b(?:section|page|chapter|figure|table|step|rule)$", line
        )
        return not (
            in_sentence and marker[0].strip()[0].isdigit() and not line.endswith((",", " and", " or"))
        )
    if re.match(r"#{1,6} ", line):
        return True
    if runs_on(line, after):
        return False
    room = len(line) + len(after.split()[0]) < 0.8 * (width or 60)
    if FINISHED.search(line):
        heading = not FINISHED.search(after) and len(after) < 0.6 * (width or 60) and _is_heading(after, 1)
        unindented = in_item and not after[0].isspace() and not width
        return len(line) > 200 or (room and (width > 0 or line.endswith(":"))) or heading or unindented
    return room or len(line) > 200 or (in_item and not width and not after[0].isspace())


def _is_heading(text: str, among: int) -> bool:
    text = text.strip()
    if MARKER.match(text) and not (_NUMBERED.match(text) and among == 1):
        return False
    return reads_as_heading(_NUMBERED.sub("", text, 1) if _NUMBERED.match(text) else text)


def _cut(block: Block) -> Iterator[Block]:
    """A long paragraph is cut here, where each part's line is still known."""
    text, line = block.text, block.line or 1
    while len(text) > MAX_CHARACTERS:
        cut = first_cut(text, MAX_CHARACTERS)
        yield replace(block, text=text[:cut], line=line)
        text, line = text[cut:], line + text.count("\n", 0, cut)
    yield replace(block, text=text, line=line)
