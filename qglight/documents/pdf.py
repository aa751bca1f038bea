"""PDF: a few pages at a time, from words (`pdf_text.py`) to lines (`pdf_lines.py`) to paragraphs."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path

from qglight.documents import passage
from qglight.documents.blocks import Block, Blocks, confirmed
from qglight.documents.passage import LeftOut, Problem
from qglight.documents.pdf_lines import PageReader, note_labels
from qglight.documents.pdf_margins import Edges, LineNumbers
from qglight.documents.pdf_paragraphs import Line, paragraphs
from qglight.documents.pdf_runs import text_of
from qglight.documents.pdf_text import Pdf

_REACH = 4  # how many pages on each side are compared with a page


def read(path: Path) -> Blocks:
    with closing(Pdf(path)) as pdf:
        yield Block("title", pdf.title)
        yield from confirmed(paragraphs(_lines(pdf, path)))


def _lines(pdf: Pdf, path: Path) -> Iterator[Line | Block | LeftOut | Problem]:
    window: deque[Edges] = deque(maxlen=2 * _REACH + 1)
    type_in_use = Counter[tuple[float, bool]]()  # letters by size, and by whether they are monospaced
    unread: dict[str, list[int]] = {"damaged": [], "pictures": [], "garbled": []}
    line_numbers = LineNumbers()
    for ahead in range(1, pdf.length + _REACH + 1):
        if ahead <= pdf.length and (page := pdf.page(ahead)):
            window.append(Edges(replace(page, runs=line_numbers.without(page.runs))))
            for word in chain.from_iterable(run.words for run in page.runs):
                type_in_use[word.size, word.mono] += len(word.text) * (1 if word.mono else 4)
        elif ahead <= pdf.length:
            unread["damaged"].append(ahead)
        for edges in [edges for edges in window if edges.page.number == ahead - _REACH]:
            size, mono = max(type_in_use, key=type_in_use.__getitem__, default=(10, False))
            page, body = edges.page, edges.body([other for other in window if other is not edges], size)
            text = " ".join(map(text_of, body))
            if dropped := len(edges.bands) - len(body) + page.turned:
                yield replace(passage.FURNITURE, count=dropped)
            if page.cropped:
                yield passage.HIDDEN
            if len(re.findall("[\ufffd\ue000-\uefff]", text)) > len(text) / 4:
                unread["garbled"].append(page.number)
            elif page.pictures and not text:
                unread["pictures"].append(page.number)
            else:
                later = (other.page for other in window if other.page.number > page.number)
                yield from PageReader(page, note_labels(body, later), size, mono).read(body)
    yield from _problems(path, unread, pdf.length)


def _problems(path: Path, unread: dict[str, list[int]], length: int) -> Iterator[Problem]:
    causes = {
        "damaged": "it is damaged",
        "pictures": "it is scanned, or has only images and no text. Run it through OCR first.",
        "garbled": "its fonts do not say which letters they draw. Run it through OCR first.",
    }
    for cause, pages in unread.items():
        if len(pages) == length:
            yield Problem(f"cannot read {path}: {causes[cause]}")
        elif pages:
            listed = ", ".join(map(str, pages[:5])) + (f" and {len(pages) - 5:,} more" if pages[5:] else "")
            lost = cause != "pictures" or len(pages) > length / 2  # a book may well have a cover and plates
            yield Problem(
                f"cannot read page{'s' * (len(pages) > 1)} {listed} of {path}: {causes[cause]}", lost
            )
