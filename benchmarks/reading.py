"""CPU time and memory to read a generated book in each format, and its first tenth, each in its own process.

python -m benchmarks.reading [--pages 500] [--against CHECKOUT] [--formats pdf docx ...]
"""

import argparse
import json
import random
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import machine, measure

_FORMATS = ("pdf", "docx", "pptx", "html", "md", "txt")
_LINES = 58  # in each of a page's two columns
_PARAGRAPHS = 8  # to a page, in the formats that have none
_REPEATS = 3
_HERE = Path(__file__).resolve().parent.parent


class Figures(NamedTuple):
    seconds: float
    words: int
    megabytes: float


def _paragraphs() -> Iterator[str]:
    """The sample's, in a seeded order."""
    from qglight.io.files import ASSETS, read_lines

    paragraphs = [json.loads(line)["context"] for line in read_lines(ASSETS / "sample.jsonl")]
    choose = random.Random(0).choice
    while True:
        yield choose(paragraphs)


def _write_pdf(path: str, pages: int) -> None:
    """Two columns under a running header and its rule."""
    from reportlab.pdfgen.canvas import Canvas

    canvas, paragraphs, waiting = Canvas(path), _paragraphs(), list[str]()
    for page in range(1, pages + 1):
        canvas.setFont("Times-Roman", 10)
        canvas.drawString(60, 805, "A Book of Samples")
        canvas.line(60, 800, 535, 800)
        canvas.drawString(290, 30, str(page))
        for x in (60, 310):
            while len(waiting) < _LINES:
                waiting += [*textwrap.wrap(next(paragraphs), 52), ""]
            for number in range(_LINES):
                canvas.drawString(x, 770 - 12 * number, waiting.pop(0))
        canvas.showPage()
    canvas.save()


def write(path: str, pages: str) -> None:
    import docx
    import pptx

    paragraphs = _paragraphs()
    sections = {f"Part {page}": [next(paragraphs) for _ in range(_PARAGRAPHS)] for page in range(int(pages))}
    match Path(path).suffix:
        case ".pdf":
            _write_pdf(path, int(pages))
        case ".docx":
            document = docx.Document()
            for heading, texts in sections.items():
                document.add_heading(heading)
                for text in texts:
                    document.add_paragraph(text)
            document.save(path)
        case ".pptx":
            deck = pptx.Presentation()
            for heading, texts in sections.items():
                title, body = deck.slides.add_slide(deck.slide_layouts[1]).placeholders
                title.text, body.text = heading, "\n".join(texts)
            deck.save(path)
        case suffix:
            opens, closes = {".html": ("<h2>", "</h2>"), ".md": ("## ", "")}.get(suffix, ("", ""))
            with Path(path).open("w", encoding="utf-8") as file:
                for heading, texts in sections.items():
                    body = (f"<p>{escape(text)}</p>" if suffix == ".html" else text for text in texts)
                    print(opens + heading + closes, *body, sep="\n\n", end="\n\n", file=file)


def read(path: str, warm_up: str, checkout: str) -> None:
    """The time leaves out imports and word lists, which are loaded once for any number of files."""
    sys.path.insert(0, checkout)
    from qglight import documents

    assert Path(documents.__file__).is_relative_to(checkout), f"{checkout} holds no qglight"
    list(documents.read_documents(warm_up))
    start = time.process_time()
    words = sum(len(passage.text.split()) for passage in documents.read_documents(path))
    print(json.dumps([time.process_time() - start, words]))


def _best(path: Path, warm_up: Path, checkouts: list[Path]) -> list[Figures]:
    """The checkouts take turns, so that a busy spell slows them alike."""

    def once(checkout: Path) -> Figures:
        run = measure("-m", "benchmarks.reading", "read", path, warm_up, checkout)
        seconds, words = json.loads(run.output)
        return Figures(seconds, words, 1000 * run.gigabytes)

    turns = [[once(checkout) for checkout in checkouts] for _ in range(_REPEATS)]
    return [min(runs) for runs in zip(*turns, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=500)
    parser.add_argument("--against", type=Path, help="another checkout, whose readers are timed too")
    parser.add_argument("--formats", nargs="+", choices=_FORMATS, default=_FORMATS)
    options = parser.parse_args()
    checkouts = [_HERE, *([options.against.resolve()] if options.against else [])]
    heads = ["Format", "Pages", "Words", "CPU seconds", "Pages a second", "Peak MB"]
    heads += ["Other's words", "Other's seconds", "Ratio"] if options.against else []
    print(machine(), "", f"| {' | '.join(heads)} |", "|---" * len(heads) + "|", sep="\n")
    with tempfile.TemporaryDirectory() as folder:
        for suffix in options.formats:
            counts = (5, options.pages // 10, options.pages)
            paths = {count: Path(folder, f"{count}.{suffix}") for count in counts}
            for count, path in paths.items():
                measure("-m", "benchmarks.reading", "write", path, count)
            for count in counts[1:]:
                (seconds, words, peak), *others = _best(paths[count], paths[5], checkouts)
                row = (
                    f"| {suffix} | {count} | {words:,} | {seconds:.2f} | {count / seconds:.0f} | {peak:.0f} |"
                )
                for other in others:
                    row += f" {other.words:,} | {other.seconds:.2f} | {seconds / other.seconds:.2f} |"
                print(row, flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", *arguments]:
            write(*arguments)
        case ["read", *arguments]:
            read(*arguments)
        case _:
            main()
