"""Rejoining a sentence that a page's end, a figure or a stray blank line has split."""

import re
from dataclasses import replace

from qglight.documents.blocks import Block, Blocks
from qglight.documents.boilerplate import CAPTION
from qglight.documents.marks import HOLE
from qglight.documents.passage import CODE, FORMULAS, MAX_CHARACTERS, LeftOut
from qglight.documents.prose import FINISHED, HANGING, runs_on

_MAX_FLOATS = 80
_LABELLED = re.compile(r"[^.:,]{2,30}: ")


def joined(blocks: Blocks) -> Blocks:
    held: list[Block] = []  # a block, then the figures and tables that may be interrupting it
    try:
        for block in blocks:
            if (
                isinstance(block, LeftOut)
                and block == FORMULAS
                and len(held) == 1
                and _awaits_formula(held[0])
            ):
                held[0] = replace(held[0], text=f"{held[0].text} {block.text or HOLE}")
            elif not isinstance(block, Block):
                if block in (CODE, FORMULAS):
                    yield from held
                    held = []
                yield block
            elif held and _continues(held[0], block) and (len(held) == 1 or _resumes(block)):
                first = held[0]
                held[0] = replace(first, text=f"{first.text}\n{block.text}", terms=first.terms + block.terms)
            elif 0 < len(held) < _MAX_FLOATS and _is_open(held[0]) and _floats(block, len(held) > 1):
                held.append(block)
            else:
                yield from held
                held = [block]
    except Exception:  # what was read before the damage still counts
        yield from held
        raise
    yield from held


def _continues(first: Block, second: Block) -> bool:
    return (
        second.kind == "paragraph"
        and (first.kind == "paragraph" or (first.kind == "item" and first.guessed))
        and len(first.text) < MAX_CHARACTERS * 3 // 4
        and runs_on(first.text, second.text)
        and (first.guessed or len(first.text.split()) > 2)
        and not (CAPTION.match(first.text) or CAPTION.match(second.text))
        and not any(term.strip() == first.text.strip() for term in first.terms)
        and not (second.terms and second.text.startswith(second.terms[0]))
        and not (_LABELLED.match(first.text) and _LABELLED.match(second.text))  # a glossary's entries
    )


def _awaits_formula(block: Block) -> bool:
    """Whether a formula on a line of its own is a part of this block's last sentence."""
    unfinished = not FINISHED.search(block.text.rstrip()[-20:])
    return (
        block.kind == "paragraph"
        and unfinished
        and (len(block.text.split()) > 5 or bool(HANGING.search(block.text)))
    )


def _is_open(block: Block) -> bool:
    return (
        block.guessed
        and block.kind == "paragraph"
        and len(block.text) > 40
        and not FINISHED.search(block.text[-20:])
    )


def _floats(block: Block, among_floats: bool) -> bool:
    label = block.kind == "paragraph" and len(block.text.split()) < 6 and not FINISHED.search(block.text)
    return (
        block.kind == "row"
        or bool(CAPTION.match(block.text))
        or (label and (among_floats or bool(block.page)))
    )


def _resumes(block: Block) -> bool:
    return not _floats(block, True) and (block.text[0].islower() or bool(block.page))
