"""What a reader makes of its format, before any cleaning."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from qglight.documents.passage import CODE, FURNITURE, Cell, LeftOut, Problem


@dataclass(frozen=True)
class Block:
    """A stretch of text without markup. It keeps its line breaks, which may fall inside a word.

    Args:
        kind: A `title` comes from metadata. A `label` names a box. A `definition` defines its first term.
        level: Of a heading or a list item. The lowest is the outermost.
        terms: Whatever is in bold or marked as a term.
        cells: Of a row.
        guessed: The format does not mark its structure, so `kind` and the block's end come from its looks.
    """

    kind: Literal["title", "heading", "label", "paragraph", "item", "row", "definition"]
    text: str = ""
    line: int | None = None
    page: int | None = None
    level: int = 1
    terms: tuple[str, ...] = ()
    cells: tuple[Cell, ...] = ()
    guessed: bool = False


Blocks = Iterator[Block | LeftOut | Problem]


def confirmed(blocks: Blocks) -> Blocks:
    """A guessed heading that turns out to head nothing becomes a paragraph, so a wrong guess loses no text."""
    heading: Block | None = None
    skipped = False  # whether something under it was left out
    for block in blocks:
        if block == CODE and heading:
            yield heading
            heading = None
        if not isinstance(block, Block):
            yield block
            skipped = skipped or block != FURNITURE
            continue
        if heading:
            empty = not skipped and (
                block.level <= heading.level if block.kind == "heading" else not (block.text or block.cells)
            )
            yield replace(heading, kind="paragraph") if empty else heading
        heading, skipped = block if block.kind == "heading" and block.guessed else None, False
        if not heading:
            yield block
    if heading:
        yield heading if skipped else replace(heading, kind="paragraph")
