"""A table's row as a passage's text: "Mill: Brisk; Built: 1902"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from qglight.documents.marks import HOLE, ticked, whole
from qglight.documents.passage import BROKEN, MAX_CHARACTERS, TABLE_ROWS, UNTICKED, Cell, LeftOut
from qglight.documents.sentences import pieces

_MAX_LABEL = MAX_CHARACTERS // 4  # the keys of a row together, or the heads of a cell


def true_cells(cells: Sequence[Cell]) -> tuple[list[Cell], list[LeftOut]]:
    """The cells that can be read as they were meant. There are none if the row's key cannot be."""
    boxes = {ticked(cell.text) for cell in cells}
    if False in boxes and True not in boxes:
        return [], [UNTICKED]
    kept, left_out = list[Cell](), list[LeftOut]()
    for cell in cells:
        box = ticked(cell.text)
        text, lost = ("✓" if box else "", []) if box is not None else whole(cell.text)
        if any(HOLE in head for head in cell.heads):
            text, lost = "", [BROKEN]
        if cell.is_key and (lost or not cell.text):
            return [], lost
        left_out += lost
        if re.search(r"[^\s.·–—-]", text):
            heads = tuple(filter(None, (head.rstrip(": ") for head in cell.heads)))
            kept.append(replace(cell, text=text.rstrip(": ") if cell.is_key else text, heads=heads))
    lettered = any(character.isalpha() for cell in kept for character in "".join([*cell.heads, cell.text]))
    said = any(not cell.is_key for cell in kept) and (len(kept) > 1 or bool(kept[0].heads))
    return (kept, left_out) if lettered and said else ([], left_out or [TABLE_ROWS])


def row_texts(cells: Sequence[Cell]) -> Iterator[tuple[str, tuple[Cell, ...]]]:
    """The row's text, and its cells with their places in it. A long row comes in parts, each with the keys."""
    keys = [cell for cell in cells if cell.is_key]
    if len(_laid_out(keys)[0]) > _MAX_LABEL:
        keys, cells = [], [replace(cell, is_key=False) for cell in cells]
    part = list(keys)
    for cell in cells[len(keys) :]:
        heads = cell.heads if len(", ".join(cell.heads)) < _MAX_LABEL - 4 else ()
        for piece in pieces(cell.text, MAX_CHARACTERS // 2):
            if _length(part) + _length([new := Cell(piece, heads)]) > MAX_CHARACTERS:
                yield _laid_out(part)
                part = list(keys)
            part.append(new)
    yield _laid_out(part)


def _length(cells: Sequence[Cell]) -> int:
    return sum(len(text) + 2 for cell in cells for text in (*cell.heads, cell.text))


def _laid_out(cells: Sequence[Cell]) -> tuple[str, tuple[Cell, ...]]:
    text, placed = "", list[Cell]()
    for cell in cells:
        if placed:
            names_it = placed[-1].is_key and not (cell.is_key or cell.heads or placed[-1].heads)
            text += ": " if names_it else "; "
        text += f"{', '.join(cell.heads)}: " if cell.heads else ""
        placed.append(replace(cell, start=len(text)))
        text += cell.text
    return text, tuple(placed)
