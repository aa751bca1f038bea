"""The text on a PDF's pages, as PDFium finds it: words, each with its place and its type."""

import ctypes
import math
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from qglight.documents.marks import Mark
from qglight.documents.pdf_drawing import Drawing, Placing, Shape, backgrounds
from qglight.documents.pdf_runs import Run, Word, runs
from qglight.documents.symbols import SYMBOL, UNKNOWN, WINGDINGS
from qglight.errors import require

_LOCK = threading.RLock()  # PDFium is not thread-safe, even across documents
_BOLD = re.compile(r"(?i)bold|black|heavy|demi|-medi\b|-mediital|cmbx|sfbx|cmb10")
_ITALIC = re.compile(r"(?i)ital|oblique|-it$|cmti|sfti")
_MONO = re.compile(r"(?i)courier|mono(?!type)|nimbusmon|cm(?:sl|i)?tt|sftt|consol|menlo|typewriter")
_WORD = re.compile("[^\\s\x02\ufffe]+[\x02\ufffe]?|[\x02\ufffe]")
_UNMAPPED = re.compile("[\0\x01\x03-\x08\x0b\x0c\x0e-\x1f]")  # a glyph's number, for want of its letter
# PDFium's hyphen at the end of a line, and the boxes of Zapf Dingbats.
_CHARACTERS = str.maketrans("\x02\ufffe❏❐❑❒", "--☐☐☐☐")
# A PDF may give a symbol's true character or only its code. One that the font cannot draw is a code.
_SYMBOLS = {
    re.compile(rf"(?i)(?:\w{{6}}\+)?{name}(?:[-,]\w+)?"): _CHARACTERS
    | {code: glyph for code, glyph in font.items() if chr(code) not in font.values()}
    for name, font in {
        "(?:Symbol(?:MT)?|StandardSym\\w+)": SYMBOL,
        "Wingdings": WINGDINGS,
        r"CMSY\d+": {0x30: "′"},
    }.items()
}


@dataclass
class Page:
    number: int
    runs: list[Run]
    drawing: Drawing
    top: float
    bottom: float
    turned: int  # runs at an angle to the rest, such as a watermark
    cropped: bool  # some of its text lies outside what is shown
    pictures: bool


class Pdf:
    def __init__(self, path: Path) -> None:
        with _LOCK:
            try:
                self._document = pypdfium2.PdfDocument(path)
            except pypdfium2.PdfiumError as error:
                locked = error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY)
                require(not locked, "it is encrypted. Save a copy without the password.")
                raise
            self.title, self.length = self._document.get_metadata_value("Title"), len(self._document)

    def close(self) -> None:
        with _LOCK:
            self._document.close()

    def page(self, number: int) -> Page | None:
        """None if the page is damaged."""
        with _LOCK:
            try:
                page = self._document[number - 1]
            except pypdfium2.PdfiumError:
                return None
            try:
                return _page(page, number)
            finally:
                page.close()


def _page(page: Any, number: int) -> Page:
    text_page = page.get_textpage()
    text = _Text(text_page.raw, text_page.count_chars())
    parts = list(text.parts())
    angles = Counter(style.angle for _, style, _ in parts)
    angle = angles.most_common(1)[0][0] if parts else 0
    parts, upright = [part for part in parts if part[1].angle == angle], _turning(angle)
    drawing = Drawing(page.raw, upright)
    words = [text.word(*part) for part in parts]
    faint = [at for at, (_, style, _) in enumerate(parts) if style.faint]
    if 0 < len(faint) < len(words):  # a scan's text is all invisible
        grounds = list(backgrounds(page.raw, upright))
        for at in faint:
            if not any(
                ground.holds((words[at].left + words[at].right) / 2, words[at].y) for ground in grounds
            ):
                words[at] = words[at]._replace(marks=Mark.HIDDEN)
    for at, strokes in sorted(drawing.strokes(words).items(), reverse=True):
        words[at : at + 1] = text.struck(*parts[at], strokes)
    found = runs(drawing.with_boxes(drawing.with_formulas(words)))

    x0, y0, x1, y1 = page.get_bbox()
    (left, right), (top, bottom) = map(sorted, zip(upright(x0, y0), upright(x1, y1), strict=True))
    shown = [r for r in found if left < r.right and r.left < right and top < r.y < bottom + r.size / 2]
    pictures = len(words) < 100 and drawing.pictures
    return Page(
        number, shown, drawing, top, bottom, max(len(angles) - 1, 0), len(shown) < len(found), pictures
    )


@cache
def _turning(angle: int) -> Placing:
    """Gives the place on a page that is turned until text at this angle is upright."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return lambda x, y: (x * cos + y * sin, x * sin - y * cos)


class _Style(NamedTuple):
    angle: int
    baseline: float
    size: float
    bold: bool
    mono: bool
    italic: bool
    characters: dict[int, Any]
    faint: bool  # white, or not drawn at all


@cache
def _font(name: str) -> tuple[bool, bool, bool, dict[int, Any]]:
    characters = next((table for font, table in _SYMBOLS.items() if font.fullmatch(name)), _CHARACTERS)
    return bool(_BOLD.search(name)), bool(_MONO.search(name)), bool(_ITALIC.search(name)), characters


class _Text:
    """A page's characters. Each call into PDFium is slow, so most words are looked at only by their ends."""

    def __init__(self, page: Any, length: int) -> None:
        self._page, self._styles = page, dict[bytes, _Style]()
        codes = map(pdfium.FPDFText_GetUnicode, [page] * length, range(length))
        self._text = _UNMAPPED.sub(
            UNKNOWN, "".join([chr(code) if code < 0x110000 else UNKNOWN for code in codes])
        )
        self._matrix, self._box = pdfium.FS_MATRIX(), pdfium.FS_RECTF()
        self._name = ctypes.create_string_buffer(256)
        self._colour = [ctypes.c_uint() for _ in "rgba"]
        self._x, self._y = ctypes.c_double(), ctypes.c_double()

    def _style(self, index: int) -> _Style:
        item = pdfium.FPDFText_GetTextObject(self._page, index)
        drawn = bytes(item)  # its address
        if drawn not in self._styles:
            matrix = self._matrix
            pdfium.FPDFText_GetMatrix(self._page, index, matrix)
            pdfium.FPDFText_GetFontInfo(self._page, index, self._name, len(self._name), None)
            angle = round(math.degrees(math.atan2(matrix.b, matrix.a)) / 15) * 15 % 360
            size = abs(pdfium.FPDFText_GetFontSize(self._page, index)) * math.hypot(matrix.a, matrix.b)
            baseline = round(self._origin(index, angle)[1], 1)
            self._styles[drawn] = _Style(
                angle,
                baseline,
                round(size, 1) or 1,
                *_font(self._name.value.decode("latin-1")),
                self._is_faint(item),
            )
        return self._styles[drawn]

    def _is_faint(self, item: Any) -> bool:
        mode = pdfium.FPDFTextObj_GetTextRenderMode(item)
        if mode != pdfium.FPDF_TEXTRENDERMODE_FILL or not pdfium.FPDFPageObj_GetFillColor(
            item, *self._colour
        ):
            return bool(mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE)
        red, green, blue, opacity = self._colour
        return min(red.value, green.value, blue.value) > 250 or not opacity.value

    def _origin(self, index: int, angle: int) -> tuple[float, float]:
        pdfium.FPDFText_GetCharOrigin(self._page, index, self._x, self._y)
        return _turning(angle)(self._x.value, self._y.value)

    def _right(self, index: int, angle: int) -> float:
        box, upright = self._box, _turning(angle)
        pdfium.FPDFText_GetLooseCharBox(self._page, index, box)
        return max(upright(box.left, box.top)[0], upright(box.right, box.bottom)[0]) if angle else box.right

    def parts(self) -> Iterator[tuple[range, _Style, bool]]:
        """Each word, or each part of it that is in one type, and whether a space comes before it."""
        for match in _WORD.finditer(self._text):
            whole, spaced = range(*match.span()), self._text[match.start() - 1] == " "
            first, last = self._style(whole[0]), self._style(whole[-1])
            # One text object has one type. Several in a word of small letters only space them.
            if first is last or (
                first == last and match[0].isalpha() and match[0][1:].islower() and len(whole) > 3
            ):
                yield whole, first, spaced
            else:
                for part, style in _stretches(whole, self._style):
                    yield part, style, spaced and part[0] == whole[0]

    def word(self, part: range, style: _Style, spaced: bool) -> Word:
        left, y = self._origin(part[0], style.angle)
        letters = self._text[part.start : part.stop]
        if not letters.isascii() or style.characters is not _CHARACTERS or letters[-1] == "\x02":
            letters = (
                letters.translate(style.characters)
                .encode("utf-16", "surrogatepass")
                .decode("utf-16", "replace")
            )
        right = max(left, self._right(part[-1], style.angle))
        return Word(letters, left, right, y, style.size, style.bold, style.mono, spaced, style.italic)

    def struck(self, whole: range, style: _Style, spaced: bool, strokes: Sequence[Shape]) -> Iterator[Word]:
        """A word cut into what is struck out and what is not."""

        def is_struck(index: int) -> bool:
            middle = (self._origin(index, style.angle)[0] + self._right(index, style.angle)) / 2
            return any(stroke.left < middle < stroke.right for stroke in strokes)

        for part, struck in _stretches(whole, is_struck):
            word = self.word(part, style, spaced and part[0] == whole[0])
            yield word._replace(marks=Mark.STRUCK) if struck else word


def _stretches(indices: range, key: Callable[[int], Any]) -> Iterator[tuple[range, Any]]:
    for value, group in groupby(indices, key):
        same = list(group)
        yield range(same[0], same[-1] + 1), value
