"""PPTX: each slide's title, its text and tables, and then the speaker's notes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.graphfrm import GraphicFrame
from pptx.shapes.group import GroupShape

from qglight.documents import passage
from qglight.documents.blocks import Block, Blocks
from qglight.documents.formulas import from_office
from qglight.documents.marks import Mark, font_mark, marked, opens_a_note, ticked, with_notes
from qglight.documents.office import COMPATIBILITY, bold_terms, opened
from qglight.documents.prose import split_at_breaks
from qglight.documents.slide_columns import Box, in_columns
from qglight.documents.tables import one_line, table_blocks

_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE, PP_PLACEHOLDER.VERTICAL_TITLE)
_FURNITURE = (PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.HEADER, PP_PLACEHOLDER.DATE, PP_PLACEHOLDER.SLIDE_NUMBER)
_BULLETED = (PP_PLACEHOLDER.BODY, PP_PLACEHOLDER.OBJECT)


def read(path: Path) -> Blocks:
    deck = pptx.Presentation(opened(path))
    yield Block("title", deck.core_properties.title)
    for number, slide in enumerate(deck.slides, 1):
        for block in with_notes(_slide(slide)):
            yield replace(block, page=number) if isinstance(block, Block) else block


def _slide(slide: Any) -> Blocks:
    if slide.element.get("show") in ("0", "false"):
        yield passage.HIDDEN
        return
    _choose_alternatives(slide.element)
    shapes = [(shape, None if _is_hidden(shape) else _role(shape)) for shape in _in_order(slide.shapes)]
    titles = [shape for shape, role in shapes if role in _TITLES and shape.has_text_frame]
    title = " ".join(block.text for shape in titles for block in _text(shape.text_frame, False))
    # A slide without a title still ends the section of the one before.
    yield Block(
        "heading", title, level=1 if any(role == PP_PLACEHOLDER.CENTER_TITLE for _, role in shapes) else 2
    )
    boxes = [(shape, list(_shape(shape, role))) for shape, role in shapes if shape not in titles]
    boxes = [(shape, blocks) for shape, blocks in boxes if blocks]
    if sum(shape.has_text_frame for shape, _ in boxes) > 1:
        yield from in_columns(
            [Box(s.left or 0, s.top or 0, s.width or 0, s.height or 0, blocks) for s, blocks in boxes]
        )
    else:
        yield from (block for _, blocks in boxes for block in blocks)
    if slide.has_notes_slide:
        _choose_alternatives(slide.notes_slide.element)
        if (notes := slide.notes_slide.notes_text_frame) is not None:
            yield from _text(notes, False)


def _choose_alternatives(slide: Any) -> None:
    """A box with an equation is stored twice: as it is, and as a picture for older programs."""
    for both in list(slide.iter(f"{COMPATIBILITY}AlternateContent")):
        chosen = next(
            (choice for choice in both if choice.find(f".//{_A}p") is not None), both[0] if len(both) else ()
        )
        for part in list(chosen):
            both.addprevious(part)
        both.getparent().remove(both)


def _shape(shape: Any, role: Any) -> Blocks:
    if _is_hidden(shape):
        yield passage.HIDDEN
    elif role in _FURNITURE:
        blocks = list(_text(shape.text_frame, False)) if shape.has_text_frame else []
        yield from blocks if blocks and opens_a_note(blocks[0].text) else [passage.FURNITURE]
    elif shape.has_text_frame:
        yield from _text(shape.text_frame, role in _BULLETED)
    elif isinstance(shape, GraphicFrame) and shape.has_table:
        yield from table_blocks(_grid(shape.table), presumed=shape.table.first_row)
    elif isinstance(shape, GraphicFrame):
        yield passage.CHARTS


def _grid(table: Any) -> list[list[str]]:
    rows = [list(row.cells) for row in table.rows]
    grid = [[one_line(_text(cell.text_frame, False)) for cell in row] for row in rows]
    for top, row in enumerate(rows):
        for left, cell in enumerate(row):
            for line in grid[top : top + cell.span_height] if cell.is_merge_origin else ():
                line[left : left + cell.span_width] = [grid[top][left]] * min(cell.span_width, len(row))
    return grid


def _role(shape: Any) -> Any:
    return shape.placeholder_format.type if shape.is_placeholder else None


def _is_hidden(shape: Any) -> bool:
    properties = shape.element.find("*/{*}cNvPr")
    return properties is not None and properties.get("hidden") in ("1", "true")


def _in_order(shapes: Iterable[Any]) -> Iterator[Any]:
    """The layout's own boxes in its order, and then the others from the top left."""
    for shape in sorted(
        shapes, key=lambda s: (0, 0, 0) if s.is_placeholder else (1, s.top or 0, s.left or 0)
    ):
        yield from (
            _in_order(shape.shapes) if isinstance(shape, GroupShape) and not _is_hidden(shape) else [shape]
        )


def _text(frame: Any, bulleted: bool) -> Iterator[Block]:
    for paragraph in frame._txBody.iterfind(f"{_A}p"):
        runs = list(map(_run, paragraph))
        text, terms = "".join(text for text, _ in runs), bold_terms(runs)
        settings = paragraph.find(f"{_A}pPr")
        bullets = (
            {} if settings is None else {part.tag.removeprefix(_A): part.get("char", "") for part in settings}
        )
        if not text.strip():
            continue
        if bullets.keys() & {"buChar", "buAutoNum"} or (bulleted and "buNone" not in bullets):
            box = "☐ " if ticked(bullets.get("buChar", "")) is False else ""
            level = 1 if settings is None else int(settings.get("lvl", 0)) + 1
            yield Block("item", box + text, level=level, terms=terms)
        else:
            yield from (Block("paragraph", part, terms=terms) for part in split_at_breaks(text))


def _run(run: Any) -> tuple[str, bool]:
    """The marked text of a part of a paragraph, and whether it is bold."""
    if run.tag.endswith("}m"):
        return marked(from_office(run), Mark.FORMULA), False
    text, settings = run.findtext(f"{_A}t") or "", run.find(f"{_A}rPr")
    if settings is None or not text:
        return "\u2028" if run.tag == f"{_A}br" else text, False
    fonts = {part.tag.removeprefix(_A): font_mark(part.get("typeface", "")) for part in settings}
    if fonts.get("sym"):  # the font of private characters alone
        text = re.sub("[\uf020-\uf0ff]+", lambda codes: marked(codes[0], fonts["sym"]), text)
    marks = fonts.get("latin", Mark.NONE)
    if settings.get("strike", "noStrike") != "noStrike":
        marks |= Mark.STRUCK
    if rise := float(settings.get("baseline", "0").rstrip("%")):
        marks |= Mark.RAISED if rise > 0 else Mark.LOWERED
    return marked(text, marks), settings.get("b") in ("1", "true")
