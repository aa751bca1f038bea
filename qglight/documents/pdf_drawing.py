"""What is drawn among a PDF's words and changes their meaning: strokes through them, and boxes to tick."""

import ctypes
import math
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from qglight.documents.marks import HOLE, Mark
from qglight.documents.pdf_runs import Word

Point = tuple[float, float]
Placing = Callable[[float, float], Point]

_THIN, _SMALL = 3, 20  # points: the thickest rule, and the largest box
_MAX_POINTS = 20  # in a path that is read whatever its shape
_MAX_DEPTH = 8  # of forms within forms


class Shape(NamedTuple):
    """The bounds of something drawn, on the upright page."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    def flipped(self) -> "Shape":
        return Shape(self.top, self.left, self.bottom, self.right)

    def holds(self, x: float, y: float) -> bool:
        return self.left < x < self.right and self.top < y < self.bottom


def _bounds(points: Sequence[Point]) -> Shape:
    xs, ys = zip(*points, strict=True)
    return Shape(min(xs), min(ys), max(xs), max(ys))


class Drawing:
    """`upright` turns a place on the page to where it is with the text upright."""

    def __init__(self, page: Any, upright: Placing) -> None:
        self.rules: list[Shape] = []  # level lines, from the top down
        self.uprights: list[Shape] = []
        self.pictures = False  # whether there is anything but text
        self._squares: list[Shape] = []
        self._ticks: list[Shape] = []
        self._fields: dict[Shape, bool] = {}  # a form's boxes, and whether they are ticked
        count = pdfium.FPDFPage_CountObjects(page)
        self._add((pdfium.FPDFPage_GetObject(page, at) for at in range(count)), upright, 0)
        for at in range(pdfium.FPDFPage_GetAnnotCount(page)):
            annotation = pdfium.FPDFPage_GetAnnot(page, at)
            self._annotate(annotation, upright)
            pdfium.FPDFPage_CloseAnnot(annotation)
        self.rules = _unbroken(self.rules)
        self.uprights = [rule.flipped() for rule in _unbroken([rule.flipped() for rule in self.uprights])]

    def _add(self, objects: Iterator[Any], placed: Placing, depth: int) -> None:
        for item in objects:
            kind = pdfium.FPDFPageObj_GetType(item)
            self.pictures = self.pictures or kind != pdfium.FPDF_PAGEOBJ_TEXT
            if kind == pdfium.FPDF_PAGEOBJ_PATH:
                self._path(item, placed)
            elif kind == pdfium.FPDF_PAGEOBJ_FORM and depth < _MAX_DEPTH:
                count = pdfium.FPDFFormObj_CountObjects(item)
                inner = (pdfium.FPDFFormObj_GetObject(item, at) for at in range(count))
                self._add(inner, _within(item, placed), depth + 1)

    def _path(self, path: Any, placed: Placing) -> None:
        for points in _strokes(path, placed):
            shape = _bounds(points)
            width, height = shape.right - shape.left, shape.bottom - shape.top
            if height < _THIN and width > 2 * height + 1:
                self.rules.append(shape)
            elif width < _THIN and height > 2 * width + 1:
                self.uprights.append(shape)
            elif max(width, height) < _SMALL:
                closed = len(points) > 4 and math.dist(points[0], points[-1]) < width / 2
                if _is_inked(path) or not (closed and abs(width - height) < 1):
                    self._ticks.append(shape)
                elif _is_stroked(path):
                    self._squares.append(shape)
            elif len(points) == 5 and len({round(y) for _, y in points}) == 2 and _is_stroked(path):
                left, top, right, bottom = shape  # a cell's four borders at once
                self.rules += [Shape(left, y, right, y) for y in (top, bottom)]
                self.uprights += [Shape(x, top, x, bottom) for x in (left, right)]

    def _annotate(self, annotation: Any, placed: Placing) -> None:
        kind = pdfium.FPDFAnnot_GetSubtype(annotation)
        if kind == pdfium.FPDF_ANNOT_STRIKEOUT:
            quad = pdfium.FS_QUADPOINTSF()
            for at in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
                pdfium.FPDFAnnot_GetAttachmentPoints(annotation, at, quad)
                box = _bounds([placed(quad.x1, quad.y1), placed(quad.x2, quad.y2), placed(quad.x3, quad.y3)])
                self.rules.append(box._replace(top=box.y, bottom=box.y))
        elif kind == pdfium.FPDF_ANNOT_WIDGET and pdfium.FPDFAnnot_HasKey(annotation, b"AS"):
            rect, state = pdfium.FS_RECTF(), (ctypes.c_ushort * 4)()
            pdfium.FPDFAnnot_GetRect(annotation, rect)
            pdfium.FPDFAnnot_GetStringValue(annotation, b"AS", state, ctypes.sizeof(state))
            box = _bounds([placed(rect.left, rect.top), placed(rect.right, rect.bottom)])
            self._fields[box] = "".join(map(chr, state)) != "Off\0"

    def strokes(self, words: Sequence[Word]) -> dict[int, list[Shape]]:
        """The rules that strike out each word, or a part of it.

        An underline is too low. A table's rule, should it cross a text, runs on past both its ends.
        """
        heights, crossed = [rule.y for rule in self.rules], dict[Shape, list[int]]()
        for at, word in enumerate(words) if self.rules else ():
            high, low = word.y - 0.52 * word.size, word.y - 0.13 * word.size
            for rule in self.rules[bisect(heights, high) : bisect(heights, low)]:
                if min(rule.right, word.right) - max(rule.left, word.left) > 0.15 * word.size:
                    crossed.setdefault(rule, []).append(at)
        found: dict[int, list[Shape]] = {}
        for rule, indices in crossed.items():
            size = max(words[at].size for at in indices)
            ahead = min(words[at].left for at in indices) - rule.left
            beyond = rule.right - max(words[at].right for at in indices)
            if min(ahead, beyond) < 0.4 * size or max(ahead, beyond) < size:
                for at in indices:
                    found.setdefault(at, []).append(rule)
        return found

    def with_formulas(self, words: list[Word]) -> list[Word]:
        """Small type above and below a bar is a fraction. What a root's bar covers has no other brackets."""
        if not self.rules:
            return words
        heights, found = [rule.y for rule in self.rules], list[Word]()
        for word in words:
            last = found[-1] if found else word
            stacked = 0.6 < (word.y - last.y) / word.size < 1.8 and word.left < last.right
            if stacked and last.size == word.size and len(found) > 1 and word.size < 0.9 * found[-2].size:
                left, right = min(last.left, word.left), max(last.right, word.right)
                bars = self.rules[bisect(heights, last.y) : bisect(heights, word.y - 0.55 * word.size)]
                if any(max(abs(bar.left - left), abs(bar.right - right)) < word.size for bar in bars):
                    simple = last.text.isalnum() and word.text.isalnum()
                    text = f"{last.text}/{word.text}" if simple else ""
                    line = found[-2]
                    found[-1] = last._replace(
                        text=text or HOLE,
                        left=left,
                        right=right,
                        y=line.y,
                        size=line.size,
                        marks=Mark.FORMULA,
                    )
                    continue
            if last is not word and last.text.endswith("√"):
                bars = self.rules[bisect(heights, word.y - 1.3 * word.size) : bisect(heights, word.y)]
                longer = (
                    bar.right > word.right + word.size / 2 for bar in bars if abs(bar.left - word.left) < 3
                )
                word = word._replace(text=HOLE + word.text) if any(longer) else word
            found.append(word)
        return found

    def with_boxes(self, words: list[Word]) -> list[Word]:
        """A square just before a word becomes ☐, or ☒ if anything is drawn or typed in it."""
        if not (self._squares or self._fields) or len(self._squares) > 300:  # so many are a chart's
            return words
        boxes = dict.fromkeys(self._squares, False) | self._fields
        before, typed = dict[int, Word](), set[int]()
        for box, ticked in boxes.items():
            line = [(at, w) for at, w in enumerate(words) if box.top < w.y - 0.3 * w.size < box.bottom]
            inside = {at for at, w in line if box.holds((w.left + w.right) / 2, box.y)}
            after = [(at, w) for at, w in line if -1 < w.left - box.right < 2.5 * w.size]
            if not after or any(words[at].text not in "xX×✓✔✗✘✕✖" for at in inside):
                continue
            at, word = min(after, key=lambda pair: pair[1].left)
            if box.bottom - box.top > 0.55 * word.size:  # else it is a bullet
                drawn = any(box.holds(tick.x, tick.y) for tick in self._ticks)
                text = "☒" if ticked or inside or drawn else "☐"
                before[at] = word._replace(
                    text=text, left=box.left, right=word.left, spaced=True, marks=Mark.NONE
                )
                typed |= inside
        return [
            part
            for at, word in enumerate(words)
            if at not in typed
            for part in ([before[at], word._replace(spaced=True)] if at in before else [word])
        ]


def backgrounds(page: Any, upright: Placing) -> Iterator[Shape]:
    """The bounds of whatever white type might show against."""
    for at in range(pdfium.FPDFPage_CountObjects(page)):
        item = pdfium.FPDFPage_GetObject(page, at)
        kind = pdfium.FPDFPageObj_GetType(item)
        blank = kind == pdfium.FPDF_PAGEOBJ_PATH and not (_is_stroked(item) or _is_inked(item, 250))
        if kind != pdfium.FPDF_PAGEOBJ_TEXT and not blank:
            yield _bounds(_corners(item, upright))


def _corners(item: Any, placed: Placing) -> list[Point]:
    edges = [ctypes.c_float() for _ in range(4)]
    pdfium.FPDFPageObj_GetBounds(item, *edges)
    left, bottom, right, top = (edge.value for edge in edges)
    return [placed(left, top), placed(right, top), placed(right, bottom), placed(left, bottom)]


def _unbroken(rules: list[Shape]) -> list[Shape]:
    """A table's rule is often drawn a cell at a time."""
    found: list[Shape] = []
    for rule in sorted(rules, key=lambda rule: (round(rule.y, 1), rule.left)):
        if found and abs(found[-1].y - rule.y) < 0.1 and found[-1].left <= rule.left < found[-1].right + 1:
            found[-1] = found[-1]._replace(right=max(found[-1].right, rule.right))
        else:
            found.append(rule)
    return sorted(found, key=lambda rule: rule.y)


def _within(item: Any, placed: Placing) -> Placing:
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(item, matrix)
    a, b, c, d, e, f = matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f
    return lambda x, y: placed(a * x + c * y + e, b * x + d * y + f)


def _is_stroked(path: Any) -> bool:
    stroke = ctypes.c_int()
    pdfium.FPDFPath_GetDrawMode(path, ctypes.c_int(), stroke)
    return bool(stroke.value)


def _is_inked(path: Any, tint: int = 200) -> bool:
    """Whether it is filled with more than a tint, as a tick is, or a patch in a chart's legend."""
    fill, colour = ctypes.c_int(), [ctypes.c_uint() for _ in "rgba"]
    pdfium.FPDFPath_GetDrawMode(path, fill, ctypes.c_int())
    plain = pdfium.FPDFPageObj_GetFillColor(path, *colour)
    return bool(fill.value) and (not plain or min(part.value for part in colour[:3]) < tint)


def _strokes(path: Any, placed: Placing) -> Iterator[list[Point]]:
    """The points of each part of a path, until a part proves the path a picture."""
    points: list[Point] = []
    x, y = ctypes.c_float(), ctypes.c_float()
    count = pdfium.FPDFPath_CountSegments(path)
    if count > _MAX_POINTS:
        corners = _corners(path, placed)
        if math.dist(corners[0], corners[2]) < _SMALL:
            yield [*corners, corners[0]]  # such as a box with round corners
            return
    placed = _within(path, placed)
    for at in range(count):
        segment = pdfium.FPDFPath_GetPathSegment(path, at)
        kind = pdfium.FPDFPathSegment_GetType(segment)
        if kind == pdfium.FPDF_SEGMENT_MOVETO and points:
            yield points
            points = []
        if count > _MAX_POINTS and (kind == pdfium.FPDF_SEGMENT_BEZIERTO or len(points) > 5):
            return
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        points.append(placed(x.value, y.value))
    if points:
        yield points
