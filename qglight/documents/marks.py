"""What a run of type means. Readers only say how a run is set, and it is settled here for every format.

A reader passes each run through `marked`, and puts the result in a block's text, terms or cells as it would
any other string:

    "The pond holds 10" + marked("6", Mark.RAISED) + " litres."

* Mark every raised run, whether it is a power, an isotope or the mark of a footnote. Runs that touch may be
  marked one by one, and flags combine: `Mark.RAISED | Mark.SYMBOL`.
* If the labels of the page's footnotes are known, pass the text through `noted(text, {"1", "2"})`. A reader
  that holds a whole page's blocks, with its notes among them, calls `with_notes` instead.
* A marked text holds characters of this module's own. `shown(text)` is the text as it will be read, for a
  reader that judges a line by its wording. `prose.FINISHED` looks past marks by itself.
* Put `HOLE` where something is shown that has no text. Its sentence is left out whole, and counted.
* Characters such as U+F06D (Symbol's µ) and the boxes ☐ and ☒ need no mark: leave them in the text.

`assembly.py` calls `settled` and `whole`. No reader does.
"""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from enum import Flag, auto

from qglight.documents import passage, scripts
from qglight.documents.blocks import Block, Blocks
from qglight.documents.passage import LeftOut
from qglight.documents.sentences import sentence_spans
from qglight.documents.symbols import SYMBOL, WINGDINGS


class Mark(Flag):
    NONE = 0
    STRUCK = auto()
    HIDDEN = auto()
    RAISED = auto()
    LOWERED = auto()
    FORMULA = auto()  # its text is the formula on one line, or "" if it cannot be written so
    SYMBOL = auto()  # its text is codes in the Symbol font, such as "m" for µ
    DINGBATS = auto()  # likewise for Wingdings


# Noncharacters, which Unicode sets aside for a program's own use.
_GONE, _RAISED, _NOTED, _LOWERED, _FORMULA, _END, HOLE = map(chr, range(0xFDE0, 0xFDE7))
PICTURE = "\ufffc"
_PICTURED = re.compile(rf"(?:(?<=[a-z,]\s){PICTURE}(?=\s+[a-z]|[.,;])|(?<=\d){PICTURE}|{PICTURE}(?=\d))")
_FONTS = dict.fromkeys(["symbol", "symbolmt", "symbol mt"], Mark.SYMBOL) | {"wingdings": Mark.DINGBATS}
_OPENERS = {Mark.FORMULA: _FORMULA, Mark.RAISED: _RAISED, Mark.LOWERED: _LOWERED}
_ANY = re.compile(f"[{_GONE}-{_END}\ue000-\uf8ff\ufffd⁰¹²³⁴-⁹Â-ÅÎÏâ]")
_SPAN = re.compile(f"([{_RAISED}-{_FORMULA}])([^{_RAISED}-{_END}]*){_END}")
_TOUCHING = re.compile(f"([{_RAISED}{_LOWERED}])[^{_END}]*(?:{_END}\\1[^{_END}]*)+")
_TYPED = re.compile("(?<=[^\\s⁰¹²³⁴-⁹⁻])[⁰¹²³⁴-⁹]+")
_LINE = re.compile(r"\S(?:[^\n\u2028]*\S)?")
_REMOVED = re.compile(rf"(?<![ {_GONE}])[ {_GONE}]*{_GONE}(?=[.,;:!?)](?:\s|$))|{_GONE}")
_NOTE = re.compile(
    rf"\s*(?:[{_RAISED}{_NOTED}](\d{{1,3}}|[a-z*†‡])[.)]?{_END}|([⁰¹²³⁴-⁹]{{1,3}}))(?=\s*[^\W\d]|\s+\S)"
)
_FORMULAS_ALONE = re.compile(rf"(?:[\s.,;]*+(?:{_FORMULA}[^{_END}]*{_END}))+[\s.,;]*(?:\([\d.]+\))?\s*")
# Wingdings' bullets, which would be λ, ν, ♣ and so on in Symbol.
_BULLET = re.compile("(?m)^\\s*(?:[\uf0a7\uf0d8\uf0fc\uf0e0]|[\uf06c\uf06e\uf075\uf076](?=\\s+[A-Z]))")
_PRIVATE = {code: glyph for code, glyph in SYMBOL.items() if code > 0xF000} | {
    code: WINGDINGS[code] for code in (0xF04A, 0xF0A7, 0xF0A8, 0xF0D8, 0xF0E0, 0xF0E8, *range(0xF0FB, 0xF0FF))
}
# A character that could not be decoded, in a word or by a figure. Elsewhere it is an icon or a stray byte.
_LOST = re.compile("(?:(?<=\\w)|(?<=\\d )){0}|{0}(?=\\w| \\d)".format("[\ue000-\uf8ff\ufffd]"))
# UTF-8 that was taken for Windows-1252, as in "cafÃ©".
_MISREAD = re.compile("(?:[ÂÃ]|[Ä-ÅÎÏ](?![’”»…–—])|â(?={0}{0})){0}".format("[\x80-¿ŒœŠšŸŽžƒˆ˜–-›€™]"))
_BOX = re.compile(r"([☐□◻⬜]|\[ \])|(?:[☑☒🗹🗷]|^✅)\ufe0f?|\[[xX✓]\]")


def marked(text: str, marks: Mark) -> str:
    """A run's text with its marks."""
    if not marks:
        return text
    if marks & (Mark.STRUCK | Mark.HIDDEN):
        return _LINE.sub(_GONE, text)
    if marks & (Mark.SYMBOL | Mark.DINGBATS):
        text = text.translate(SYMBOL if Mark.SYMBOL in marks else WINGDINGS)
    if Mark.FORMULA in marks:
        text = " ".join(text.split()) or HOLE
    opener = next((opener for mark, opener in _OPENERS.items() if mark in marks), None)
    return _LINE.sub(lambda line: opener + _inner(line[0]) + _END, text) if opener else text


def font_mark(family: str) -> Mark:
    """Whether a font draws something else in the place of letters."""
    return _FONTS.get(family.lower(), Mark.NONE)


def without_pictures(text: str) -> str:
    """A picture leaves a hole if it stands for a word, as in "Press ▣ to save"."""
    return _PICTURED.sub(HOLE, text).replace(PICTURE, "") if PICTURE in text else text


def _inner(text: str) -> str:
    """Marks do not nest, so those inside another are settled first."""
    return shown(text) if _SPAN.search(text) else text.replace(_GONE, "").translate(_PRIVATE)


def noted(text: str, labels: Collection[str]) -> str:
    """The text, knowing that there are footnotes with these labels."""

    def span(match: re.Match[str]) -> str:
        known = match[1] == _RAISED and all(label in labels for label in re.split(r"[,–] ?", match[2]))
        return _NOTED + match[0][1:] if known else match[0]

    def typed(match: re.Match[str]) -> str:
        label = scripts.unraised(match[0])
        return _NOTED + label + _END if label in labels else match[0]

    if not labels:
        return text
    return _SPAN.sub(span, _merged(text)) if _RAISED in text or _FORMULA in text else _TYPED.sub(typed, text)


def with_notes(blocks: Iterable[Block | LeftOut | passage.Problem]) -> Blocks:
    """Finds footnotes that are typed as paragraphs: those that open with a label which is raised earlier.

    Notes that the reader has left out already may give their labels as their `text`.
    """
    found, raised, labels = list(blocks), set[str](), set[str]()
    for at, block in enumerate(found):
        if not isinstance(block, Block):
            labels.update(
                block.text.split() if isinstance(block, LeftOut) and block == passage.FOOTNOTES else ()
            )
            continue
        if raised and block.kind != "heading" and (label := _label(block.text)) in raised:
            labels.add(label)
            if _NOTE.match(block.text):  # "2. The deeds…" may as well be a numbered paragraph
                found[at] = passage.FOOTNOTES
        for text in _texts(block):
            spans = _SPAN.findall(_merged(text)[1:]) if _RAISED in text else []
            raised.update(part.strip() for mark, run in spans if mark == _RAISED for part in run.split(","))
            raised.update(map(scripts.unraised, _TYPED.findall(text)))
    for block in found:
        yield _each(block, lambda text: noted(text, labels)) if labels and isinstance(block, Block) else block


def opens_a_note(text: str) -> bool:
    """Whether a text starts with a raised label."""
    return bool(_NOTE.match(text) and _label(text))


def _label(text: str) -> str:
    if note := _NOTE.match(text):
        return "" if scripts.ISOTOPE.match(text, note.end()) else note[1] or scripts.unraised(note[2])
    typed = re.match(r"\s*(?:Note )?[\[(]?(\d{1,2})[\]).:]?\s+[A-Z“\"]", text)
    return typed[1] if typed else ""


def _merged(text: str) -> str:
    return _TOUCHING.sub(lambda runs: runs[0].replace(_END + runs[1], ""), text)


def shown(text: str) -> str:
    """A text as it is read. It keeps its holes."""
    if not _ANY.search(text):
        return text
    text = _merged(_REMOVED.sub("", _BULLET.sub("", text).translate(_PRIVATE)))
    read, at = list[str](), 0
    before = ""  # the end of what is read so far
    for span in _SPAN.finditer(text):
        (mark, run), plain, after = span.groups(), text[at : span.start()], text[span.end() : span.end() + 20]
        plain = scripts.without_typed_note_marks(plain)
        before, at = (before + plain)[-60:], span.end()
        if mark == _LOWERED:
            run = scripts.lowered(run)
        elif mark == _FORMULA:  # 2¾ must not become 23/4
            run = " " * (before[-1:].isdecimal() and run[:1].isdecimal()) + run
            run += " " * (run[-1:].isdecimal() and after[:1].isdecimal())
        else:
            is_note = scripts.is_note_mark(before, run, after.replace(_LOWERED, ""), mark == _NOTED)
            run = HOLE if is_note is None else _GONE if is_note else scripts.raised(before, run)
        read += [plain, run]
        before += run
    text = _REMOVED.sub("", "".join([*read, scripts.without_typed_note_marks(text[at:])]))
    return re.sub(f"[{_GONE}-{_END}]", "", _MISREAD.sub(HOLE, _LOST.sub(HOLE, text)))


def settled(blocks: Blocks) -> Blocks:
    """Blocks without marks, and a count of what was struck out or hidden."""
    for block in blocks:
        if not isinstance(block, Block):
            yield block
            continue
        text = "".join(_texts(block))
        if not _ANY.search("".join([text, *block.terms])):
            yield block
            continue
        if _GONE in text:
            yield passage.HIDDEN
        if block.kind == "paragraph" and _FORMULAS_ALONE.fullmatch(text):
            yield replace(passage.FORMULAS, text=shown(text).strip())
            continue
        block = _each(block, shown)
        if block.text.strip() or block.kind in ("heading", "row"):
            yield block


def _texts(block: Block) -> list[str]:
    return [block.text, *(text for cell in block.cells for text in (*cell.heads, cell.text))]


def _each(block: Block, change: Callable[[str], str]) -> Block:
    return replace(
        block,
        text=change(block.text),
        terms=tuple(map(change, block.terms)),
        cells=tuple(replace(c, text=change(c.text), heads=tuple(map(change, c.heads))) for c in block.cells),
    )


def ticked(text: str) -> bool | None:
    """Whether a text that is only a box is ticked. None for any other text."""
    box = _BOX.fullmatch(text.strip())
    return not box[1] if box else None


def whole(text: str) -> tuple[str, list[LeftOut]]:
    """A clean text without the sentences that have a hole in them, or that a box leaves unticked."""
    boxes = list(_BOX.finditer(text))
    typed = {box[0].lower() for box in boxes if box[0][0] == "[" and box.start()}
    if len(typed) == 1 and all(box[0].lower() in typed and box.start() for box in boxes):
        boxes = []  # "the list [x]" is no box
    if HOLE not in text and not boxes:
        return text, []
    kept, left_out = [], []
    unticked = False  # what a box says goes on until the next box
    for start, end in sentence_spans(text):
        own = [box for box in boxes if start <= box.start() < end]
        carried = unticked and not (own and own[0].start() == start)
        if carried or any(box[1] for box in own):
            left_out.append(passage.UNTICKED)
        elif HOLE in text[start:end]:
            left_out.append(passage.BROKEN)
        else:
            kept.append(" ".join(_BOX.sub(" ", text[start:end]).split()) if own else text[start:end])
        unticked = bool(own[-1][1]) and (len(own) == 1 and own[0].start() == start) if own else unticked
    return " ".join(kept), left_out
