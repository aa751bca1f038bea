"""PPTX: each slide's title, its text and tables, and then the speaker's notes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.graphfrm import GraphicFrame
from pptx.shapes.group import GroupShape

from qglight.documents import passage
from qglight.documents.blocks import Block, Blocks
from qglight.documents.limits import check_archive
from qglight.documents.prose import split_at_breaks
from qglight.documents.tables import one_line, table_blocks

_TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE, PP_PLACEHOLDER.VERTICAL_TITLE)
_FURNITURE = (PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.HEADER, PP_PLACEHOLDER.DATE, PP_PLACEHOLDER.SLIDE_NUMBER)
_BULLETED = (PP_PLACEHOLDER.BODY, PP_PLACEHOLDER.OBJECT)


def read(path: Path) -> Blocks:
    check_archive(path)
    deck = pptx.Presentation(str(path))
    yield Block("title", deck.core_properties.title)
    for number, slide in enumerate(deck.slides, 1):
        for block in _slide(slide):
            yield replace(block, page=number) if isinstance(block, Block) else block


def _slide(slide: Any) -> Blocks:
    if slide.element.get("show") in ("0", "false"):
        yield passage.HIDDEN
        return
    shapes = list(_in_order(slide.shapes))
    titles = [shape for shape in shapes if _role(shape) in _TITLES and shape.has_text_frame]
    opens_part = any(_role(shape) == PP_PLACEHOLDER.CENTER_TITLE for shape in titles)
    # A slide without a title still ends the section of the one before.
    yield Block("heading", " ".join(shape.text_frame.text for shape in titles), level=1 if opens_part else 2)
    for shape in shapes:
        if shape in titles:
            continue
        if shape.element.xpath("*/p:cNvPr[@hidden='1' or @hidden='true']"):
            yield passage.HIDDEN
        elif _role(shape) in _FURNITURE:
            yield passage.FURNITURE
        elif shape.has_text_frame:
            yield from _text(shape.text_frame, _role(shape) in _BULLETED)
        elif isinstance(shape, GraphicFrame) and shape.has_table:
            grid = [
                [one_line(_text(cell.text_frame, False)) for cell in row.cells] for row in shape.table.rows
            ]
            for number, row in enumerate(shape.table.rows):
                for column, cell in enumerate(row.cells):
                    for below in grid[number : number + cell.span_height]:
                        below[column : column + cell.span_width] = [
                            below[column] or grid[number][column]
                        ] * cell.span_width
            yield from table_blocks(grid, presumed=shape.table.first_row)
        elif isinstance(shape, GraphicFrame):
            yield passage.CHARTS
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
        yield from _text(notes, False)


def _role(shape: Any) -> Any:
    return shape.placeholder_format.type if shape.is_placeholder else None


def _in_order(shapes: Iterable[Any]) -> Iterator[Any]:
    """The layout's own boxes in its order, and then the others from the top left."""
    for shape in sorted(
        shapes, key=lambda s: (0, 0, 0) if s.is_placeholder else (1, s.top or 0, s.left or 0)
    ):
        yield from _in_order(shape.shapes) if isinstance(shape, GroupShape) else [shape]


def _text(frame: Any, bulleted: bool) -> Blocks:
    for paragraph in frame.paragraphs:
        text, element = paragraph.text.replace("\v", "\u2028"), paragraph._p
        bold = groupby(paragraph.runs, lambda run: bool(run.font.bold))
        terms = tuple("".join(run.text for run in same) for is_bold, same in bold if is_bold)
        if element.xpath("a:pPr/a:buChar|a:pPr/a:buAutoNum") or (
            bulleted and not element.xpath("a:pPr/a:buNone")
        ):
            yield Block("item", text, level=paragraph.level + 1, terms=terms)
        else:
            yield from (Block("paragraph", part, terms=terms) for part in split_at_breaks(text))
