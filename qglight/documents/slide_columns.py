"""Boxes that stand side by side on a slide, each read under its own head."""

from dataclasses import dataclass, replace

from qglight.documents.blocks import Block, Blocks
from qglight.documents.marks import shown
from qglight.documents.passage import LeftOut, Problem
from qglight.documents.prose import FINISHED
from qglight.documents.tables import as_items

_MAX_BOXES = 40  # more than this are a diagram
_END = Block("label")  # of a list


@dataclass(frozen=True, eq=False)
class Box:
    left: int
    top: int
    width: int
    height: int
    blocks: list[Block | LeftOut | Problem]

    @property
    def texts(self) -> list[Block]:
        return [block for block in self.blocks if isinstance(block, Block) and block.text]

    def shares_a_column(self, other: "Box") -> bool:
        overlap = min(self.left + self.width, other.left + other.width) - max(self.left, other.left)
        return overlap > min(self.width, other.width) / 2

    def is_beside(self, other: "Box") -> bool:
        level = abs(self.top - other.top) <= max(self.height, other.height) / 2
        return level and self is not other and not self.shares_a_column(other)


def in_columns(boxes: list[Box]) -> Blocks:
    """The blocks of all the boxes. A column's head is the lead-in of all that stands under it."""
    texts = [box for box in boxes if box.texts] if len(boxes) <= _MAX_BOXES else []
    heads = [box for box in texts if len(box.texts) == 1 and _is_head(box.texts[0])]
    bodies: dict[Box, Box] = {}
    for head in sorted(heads, key=lambda box: box.top):
        below = [box for box in texts if box.top > head.top and box.shares_a_column(head)]
        body = min(below, key=lambda box: box.top, default=None)
        if body and head not in bodies.values() and body not in bodies.values():
            bodies[head] = body
    bodies = {
        head: body
        for head, body in bodies.items()
        if any(head.is_beside(other) and body.is_beside(bodies[other]) for other in bodies)
    }
    for box in boxes:
        if box in bodies:
            yield from _headed(box.texts[0], bodies[box].blocks)
        elif box in bodies.values():
            continue
        elif box not in texts or not any(box.is_beside(other) for other in texts):
            yield from box.blocks
        elif _opens_with_its_head(box.texts):
            yield from _headed(box.texts[0], [block for block in box.blocks if block is not box.texts[0]])
        else:
            yield from box.blocks
            yield from [_END] if len(box.texts) > 1 and box.texts[0].kind == "paragraph" else []


def _is_head(block: Block) -> bool:
    text = shown(block.text).strip()
    return len(text.split()) <= 6 and (text.endswith((":", "?")) or not FINISHED.search(text))


def _opens_with_its_head(blocks: list[Block]) -> bool:
    bold = [block.terms == (block.text,) for block in blocks]
    return len(blocks) > 1 and _is_head(blocks[0]) and bold[0] and not any(bold[1:])


def _headed(head: Block, blocks: list[Block | LeftOut | Problem]) -> Blocks:
    yield replace(head, kind="paragraph", text=head.text.rstrip(": ") + ":", terms=())
    yield from as_items(iter(blocks))
    yield _END
