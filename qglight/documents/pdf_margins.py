"""What stands around a PDF's text: running headers, page numbers, a browser's stamps, and line numbers."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from qglight.documents.furniture import is_page_label, pattern_of
from qglight.documents.pdf_runs import Band, Run, Word, bands, text_of
from qglight.documents.pdf_text import Page
from qglight.documents.prose import FINISHED, runs_on

_EDGE_BANDS = 3
_MARGIN = 0.13  # of the page's height
_PAGE_NUMBER = re.compile(r"[-–— ]*(?:\d{1,5}|[ivxl]{1,6})[-–— ]*|\d+ ?/ ?\d+")
_DATE = r"(?:\d{1,4}[/.-]\d\d?[/.-]\d{1,4}|\d\d? [A-Z]\w{2,8},? \d{4}|[A-Z]\w{2,8} \d\d?, \d{4})"
_MOMENT = rf"{_DATE}(?:,| at)? \d\d?[:.]\d\d(?::\d\d)?(?: ?(?i:[ap]\.?m\.?))?"
_STAMP = re.compile(rf"^{_MOMENT}(?: |$)| {_MOMENT}$|^(?:(?:https?|file)://\S+|about:blank)(?: \d+/\d+)?$")


class Edges:
    """The first and last few lines of a page, among which are its header and footer."""

    def __init__(self, page: Page) -> None:
        self.page, self.bands = page, bands(page.runs)
        self.outer = [*self.bands[:_EDGE_BANDS], *self.bands[-_EDGE_BANDS:]]

    def body(self, neighbours: Sequence["Edges"], body_size: float) -> list[Band]:
        """The page without what the pages around it repeat."""
        kept = self.bands
        for _ in ("from the top", "from the bottom"):
            count = 0
            for at, band in enumerate(kept[:_EDGE_BANDS]):
                gaps = [
                    abs(b[0].y - a[0].y) / max(a[0].size, 8) for a, b in pairwise(kept[at : _EDGE_BANDS + 1])
                ]
                apart = not gaps or max(gaps) > 1.7
                if at == count and self._is_furniture(band, neighbours, apart, body_size):
                    count += 1
                elif self._in_margin(band) and is_page_label(text_of(band)) and (not gaps or gaps[0] > 1.7):
                    count = at + 1 if not any(FINISHED.search(text_of(b)) for b in kept[count:at]) else count
            kept = kept[count:][::-1]
        return kept

    def _in_margin(self, band: Band) -> bool:
        place = (band[0].y - self.page.top) / (self.page.bottom - self.page.top or 1)
        return not _MARGIN < place < 1 - _MARGIN

    def _is_furniture(self, band: Band, neighbours: Sequence["Edges"], apart: bool, body_size: float) -> bool:
        text = text_of(band)
        if (apart and _PAGE_NUMBER.fullmatch(text)) or any(is_page_label(run.text) for run in band):
            return True
        if apart and self._in_margin(band) and _is_stamp(band, body_size):
            return True
        level = [
            (other.page.number, text_of(line))
            for other in neighbours
            for line in other.outer
            if abs(line[0].y - band[0].y) < 3 and abs(line[0].size - band[0].size) < 1
        ]
        large, sentence = (
            min(run.size for run in band) > 1.15 * body_size,
            FINISHED.search(text) and text[-1] != ":",
        )
        same = sum(other == text for _, other in level)
        if same and large:  # or a title that two slides share
            return same >= min(3, len(neighbours)) and self._in_margin(band) and self.page.number > 1
        if same and (apart or (len(band) == 1 and not sentence)):
            return (self._in_margin(band) and (apart or same > 1 or len(neighbours) == 1)) or (
                same > 1 and not sentence
            )
        if not apart or (large and len(band) == 1) or (sentence and band[0].size >= body_size):
            return False
        # A header that names the section still holds the page's number.
        offsets = _offsets(text, self.page.number)
        counted = any(offsets & _offsets(other, number) for number, other in level)
        alike = any(pattern_of(other) == pattern_of(text) for _, other in level)
        heading = all(word.bold for run in band for word in run.words) and len(band) == 1
        return (counted or alike) and not heading and (self._in_margin(band) or (counted and len(band) > 1))


def _is_stamp(band: Band, body_size: float) -> bool:
    """What a browser prints around even a single page: the time, the address, and the title beside them."""
    if band[0].size > 1.05 * max(body_size, 10) or (len(band) == 1 and FINISHED.search(band[0].text)):
        return False
    dated = (
        len(band) > 1
        and band[0].size < max(body_size, 10)
        and any(re.fullmatch(_DATE, run.text) for run in band)
    )
    return dated or any(_STAMP.search(run.text) for run in band)


def _offsets(text: str, page: int) -> set[int]:
    return {int(number) - page for number in re.findall(r"^\d{1,5}(?= )|(?<= )\d{1,5}$", text)}


class LineNumbers:
    """Takes the numbers from beside a document's lines, and remembers where they stood."""

    def __init__(self) -> None:
        self._known: list[tuple[float, float]] = []  # a page with a line or two has too few to tell by

    def without(self, runs: list[Run]) -> list[Run]:
        numbers = [word for run in runs for word in _numbers(run)]
        unwanted, channels = set[Word](), []
        for stack in _stacks(numbers):
            left, right = min(word.left for word in stack), max(word.right for word in stack)
            known = any(a < right and left < b for a, b in self._known)
            for series in [stack] if known else _series(stack):
                top, bottom = series[0].y - series[0].size, series[-1].y + series[-1].size
                beside, own = [run for run in runs if top < run.y < bottom], set(series)
                words = (word for run in (runs if known else beside) for word in run.words)
                clear = not any(w.left < right and left < w.right and w not in own for w in words)
                if clear and (known or _counts_lines(series, beside)):
                    unwanted |= own
                    channels.append((left, right))
        unwanted.update(_typed(runs))
        self._known = channels or self._known
        kept = ((run, [word for word in run.words if word not in unwanted]) for run in runs)
        return [Run(words, run.order) for run, words in kept if words] if unwanted else runs


def _numbers(run: Run) -> Iterator[Word]:
    """Those at its ends that more than a space sets apart."""
    first, last = run.words[0], run.words[-1]
    if first.text.isdecimal() and (first is last or _are_apart(*run.words[:2])):
        yield first
    if last.text.isdecimal() and first is not last and _are_apart(*run.words[-2:]):
        yield last


def _typed(runs: list[Run]) -> Iterator[Word]:
    """Numbers that only a space parts from their lines. It takes more of them to be sure."""
    for stack in _stacks([run.words[0] for run in runs if run.words[0].text.isdecimal() and run.words[1:]]):
        for series in _series(stack):
            beside = [run for run in runs if series[0].y - 1 < run.y < series[-1].y + 1]
            every_line = int(series[-1].text) - int(series[0].text) < len(series)
            yield from series if len(series) > 4 and every_line and _counts_lines(series, beside) else ()


def _are_apart(one: Word, other: Word) -> bool:
    space = 0.65 if one.mono else 0.45 if one.size == other.size else 0.2
    return other.left - one.right > space * max(one.size, other.size)


def _stacks(numbers: list[Word]) -> Iterator[list[Word]]:
    """Those that stand above one another, from the top down."""
    stack: list[Word] = []
    for word in sorted(numbers, key=lambda word: word.left):
        if stack and word.left > min(other.right for other in (stack[0], stack[-1])) + word.size:
            yield sorted(stack, key=lambda word: word.y)
            stack = []
        stack.append(word)
    if stack:
        yield sorted(stack, key=lambda word: word.y)


def _series(stack: list[Word]) -> Iterator[list[Word]]:
    """The stretches that count up by ones, fives or tens."""
    for step in (1, 5, 10):
        series: list[Word] = []
        for word in (word for word in stack if len(word.text) < 6):
            if series and int(word.text) != int(series[-1].text) + step:
                yield from [series] if len(series) > 1 else []
                series = []
            series.append(word)
        yield from [series] if len(series) > 1 else []


def _counts_lines(series: list[Word], beside: list[Run]) -> bool:
    """Whether numbers count the lines of prose, and not a table's rows, a list's items or years."""
    first, last = int(series[0].text), int(series[-1].text)
    texts = [re.sub(r"^\d+ ?| \d+$", "", run.text) for run in beside]
    lines = [text for text in texts if text]
    if not lines or median(len(text.split()) for text in lines) < 4:
        return False
    if any(re.search(r"(?:\. ?){4}$", text) for text in lines):  # they are pages, in a table of contents
        return False
    rows, counted = len(bands(beside)), last - first + 1
    steps = [below.y - above.y for above, below in pairwise(series)]
    grid = len(series) > 14 and max(steps) < 1.1 * min(
        steps
    )  # a court's paper is ruled so, whatever is on it
    if len(series) < counted:
        return first % (int(series[1].text) - first) == 0 and 0.6 * counted <= rows <= 1.3 * counted
    flows = sum(runs_on(line, after) for line, after in pairwise(lines)) > (len(lines) - 1) / 4
    stops = any(re.search(r"[.!?](?: |$)", text) for text in lines)
    years = 1000 < first < 2100
    return (grid and not years and flows) or (
        rows <= 1.2 * counted and stops and (flows or (len(series) > 7 and not years))
    )
