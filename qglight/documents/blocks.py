"""What a reader makes of its format, before any cleaning."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from qglight.documents.passage import LeftOut, Problem


@dataclass(frozen=True)
class Block:
    """A stretch of text without markup. It keeps its line breaks, which may fall inside a word.

    Args:
        kind: A `title` comes from metadata. A `definition` defines its first term.
        level: Of a heading or a list item, from 1 for the outermost.
        terms: Whatever is in bold or marked as a term.
        cells: Of a row, each cell's column name (or "") and text.
        guessed: The format does not mark its structure, so `kind` and the block's end come from its looks.
    """

    kind: Literal["title", "heading", "paragraph", "item", "row", "definition"]
    text: str = ""
    line: int | None = None
    page: int | None = None
    level: int = 1
    terms: tuple[str, ...] = ()
    cells: tuple[tuple[str, str], ...] = ()
    guessed: bool = False


Blocks = Iterator[Block | LeftOut | Problem]
