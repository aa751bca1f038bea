"""Time and memory to read a generated PDF, against the first tenth of its pages. Each is read in its own process.

python -m benchmarks.reading [PAGES]
"""

import json
import random
import sys
import tempfile
import textwrap
import time
from pathlib import Path

from benchmarks.common import machine, measure

_LINES = 58  # in each of a page's two columns
_REPEATS = 3


def write(path: str, pages: str) -> None:
    """The sample's paragraphs in a seeded order, in two columns under a running header."""
    from reportlab.pdfgen.canvas import Canvas

    from qglight.io.files import ASSETS, read_lines

    paragraphs = [json.loads(line)["context"] for line in read_lines(ASSETS / "sample.jsonl")]
    canvas, choose, waiting = Canvas(path), random.Random(0).choice, list[str]()
    for page in range(1, int(pages) + 1):
        canvas.setFont("Times-Roman", 10)
        canvas.drawString(60, 805, "A Book of Samples")
        canvas.drawString(290, 30, str(page))
        for x in (60, 310):
            while len(waiting) < _LINES:
                waiting += [*textwrap.wrap(choose(paragraphs), 52), ""]
            for number in range(_LINES):
                canvas.drawString(x, 770 - 12 * number, waiting.pop(0))
        canvas.showPage()
    canvas.save()


def read(path: str, warm_up: str) -> None:
    """The time leaves out imports and word lists, which are loaded once for any number of files."""
    from qglight.documents import read_documents

    list(read_documents(warm_up))
    start = time.perf_counter()
    words = sum(len(passage.text.split()) for passage in read_documents(path))
    print(json.dumps({"seconds": time.perf_counter() - start, "words": words}))


def main(pages: str = "500") -> None:
    print(
        machine(),
        "",
        "| Pages | Words | Seconds | Pages a second | Peak MB |",
        "|---|---|---|---|---|",
        sep="\n",
    )
    with tempfile.TemporaryDirectory() as folder:
        paths = {count: Path(folder, f"{count}.pdf") for count in (5, int(pages) // 10, int(pages))}
        for count, path in paths.items():
            measure("-m", "benchmarks.reading", "write", path, count)
        for count in (int(pages) // 10, int(pages)):
            runs = [
                measure("-m", "benchmarks.reading", "read", paths[count], paths[5]) for _ in range(_REPEATS)
            ]
            best = min((json.loads(run.output) for run in runs), key=lambda figures: figures["seconds"])
            seconds, peak = best["seconds"], 1000 * max(run.gigabytes for run in runs)
            print(f"| {count} | {best['words']:,} | {seconds:.2f} | {count / seconds:.0f} | {peak:.0f} |")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", *arguments]:
            write(*arguments)
        case ["read", *arguments]:
            read(*arguments)
        case arguments:
            main(*arguments)
