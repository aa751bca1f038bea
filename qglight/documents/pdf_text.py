"""The text on a PDF's pages, as PDFium finds it: runs of words, each with its place and its type."""

import ctypes
import math
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from qglight.documents.prose import MARKER, SUPERSCRIPTS
from qglight.errors import require

_LOCK = threading.RLock()  # PDFium is not thread-safe, even across documents
_BOLD = re.compile(r"(?i)bold|black|heavy|demi|-medi\b|-mediital|cmbx|sfbx|cmb10")
_MONO = re.compile(r"(?i)courier|mono(?!type)|nimbusmon|cm(?:sl|i)?tt|sftt|consol|menlo|typewriter")
_NOTE_MARK = re.compile(r"\d{1,3}(?:[,–]\d{1,3})*|[*†‡§]+")
_POWER = re.compile(r"(?:^|[(/×])(?:\d{1,3}|[a-z]|[kcmµ]m|ft)$")
_BROKEN = {"\x02": "-", "\ufffe": "-"}  # how PDFium gives a hyphen at the end of a line
_WORD = re.compile("[^\\s\x02\ufffe]+[\x02\ufffe]?|[\x02\ufffe]")


class Word(NamedTuple):
    """A word, or the part of one that is in one type. `y` is its baseline, and grows down the page."""

    text: str
    left: float
    right: float
    y: float
    size: float
    bold: bool
    mono: bool
    spaced: bool  # from the word before


@dataclass
class Run:
    """Words that follow one another on a line, with no wide gap. `order` is that of drawing."""

    words: list[Word]
    order: int

    def __post_init__(self) -> None:
        main = max(self.words, key=lambda word: len(word.text) * word.size**2)
        self.y, self.size = main.y, main.size
        self.left, self.right = self.words[0].left, max(word.right for word in self.words)
        self.noted = self._is_raised(self.words[0]) and bool(_NOTE_MARK.fullmatch(self.words[0].text))
        self.words = list(self._without_marks())
        self.text = spelt(self.words)

    def _is_raised(self, word: Word) -> bool:
        return word.size < 0.9 * self.size and word.y < self.y - 0.15 * self.size

    def _without_marks(self) -> Iterator[Word]:
        """A raised number is a power after a number or a unit, and otherwise the mark of a note."""
        for before, word in zip([None, *self.words], self.words, strict=False):
            if self._is_raised(word) and before and not word.spaced and _POWER.search(before.text):
                yield word._replace(text=word.text.translate(SUPERSCRIPTS))
            elif not (self._is_raised(word) and _NOTE_MARK.fullmatch(word.text)):
                yield word


def spelt(words: Iterable[Word]) -> str:
    return "".join(" " * word.spaced + word.text for word in words).strip()


@dataclass
class Page:
    number: int
    runs: list[Run]
    top: float
    bottom: float
    turned: int  # runs at an angle to the rest, such as a watermark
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
    text = page.get_textpage()
    words = list(_words(text.raw, text.count_chars()))
    angles = Counter(angle for angle, _ in words)
    upright = angles.most_common(1)[0][0] if words else 0
    runs = list(_runs([word for angle, word in words if angle == upright]))
    left, bottom, right, top = page.get_bbox()
    edges = sorted(_turned(x, y, upright)[1] for x, y in ((left, bottom), (right, top)))
    pictures = len(words) < 100 and any(item.type != pdfium.FPDF_PAGEOBJ_TEXT for item in page.get_objects())
    return Page(number, runs, edges[0], edges[1], len(angles) - 1 if words else 0, pictures)


def _turned(x: float, y: float, angle: int) -> tuple[float, float]:
    """The place on a page that is turned until text at this angle is upright."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return x * cos + y * sin, x * sin - y * cos


def _words(page: Any, length: int) -> Iterator[tuple[int, Word]]:
    """Each word with its angle. Only a word whose ends differ in type is looked at letter by letter."""
    codes = (pdfium.FPDFText_GetUnicode(page, index) for index in range(length))
    text = "".join(chr(code) if 0 < code < 0x110000 else "\ufffd" for code in codes)
    matrix, box, name = pdfium.FS_MATRIX(), pdfium.FS_RECTF(), ctypes.create_string_buffer(256)
    x, y = ctypes.c_double(), ctypes.c_double()
    styles: dict[int | None, tuple[int, float, bool, bool]] = {}

    def style(index: int) -> tuple[int, float, bool, bool]:
        drawn = ctypes.cast(pdfium.FPDFText_GetTextObject(page, index), ctypes.c_void_p).value
        if drawn not in styles:
            pdfium.FPDFText_GetMatrix(page, index, matrix)
            pdfium.FPDFText_GetFontInfo(page, index, name, len(name), None)
            font, angle = name.value.decode("latin-1"), math.degrees(math.atan2(matrix.b, matrix.a))
            size = abs(pdfium.FPDFText_GetFontSize(page, index)) * math.hypot(matrix.a, matrix.b)
            styles[drawn] = (
                round(angle / 15) * 15 % 360,
                round(size, 1) or 1,
                bool(_BOLD.search(font)),
                bool(_MONO.search(font)),
            )
        return styles[drawn]

    for match in _WORD.finditer(text):
        start, end = match.span()
        parts = [range(start, end)]
        if style(start) != style(end - 1) or (end - start > 2 and style(start) != style((start + end) // 2)):
            parts = [range(same[0], same[-1] + 1) for same in (list(g) for _, g in groupby(parts[0], style))]
        for part in parts:
            angle, size, bold, mono = style(part[0])
            pdfium.FPDFText_GetCharOrigin(page, part[0], x, y)
            pdfium.FPDFText_GetLooseCharBox(page, part[-1], box)
            left, baseline = _turned(x.value, y.value, angle)
            right = max(_turned(box.left, box.top, angle)[0], _turned(box.right, box.bottom, angle)[0])
            letters = "".join(_BROKEN.get(letter, letter) for letter in text[part.start : part.stop])
            letters = letters.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            spaced = part.start == start and text[start - 1] == " "
            yield angle, Word(letters, left, max(left, right), baseline, size, bold, mono, spaced)


def _runs(words: list[Word]) -> Iterator[Run]:
    held: list[Word] = []
    for order, word in enumerate(words):
        if held:
            last, size = held[-1], max(held[-1].size, word.size)
            gap = (word.left - last.right) / size
            after_marker = len(held) == 1 and MARKER.match(f"{last.text} x")
            if abs(word.y - last.y) > 0.6 * size or not -0.6 < gap < (4 if after_marker else 1):
                yield Run(held, order)
                held = []
            elif gap > 0.2:
                word = word._replace(spaced=True)
        held.append(word)
    if held:
        yield Run(held, len(words))
