"""Whether a harvest's time and memory stay in step with its text: `python -m benchmarks.scaling FOLDER [WORDS]`.

It harvests one sentence, for the cost of starting, then WORDS of the folder's paragraphs, and ten times as many.
"""

import sys
import tempfile
from bisect import bisect
from itertools import accumulate
from pathlib import Path
from random import Random

from benchmarks.common import machine, measure
from qglight.documents import read_documents
from qglight.io.files import read_lines
from qglight.studies.tables import markdown


def main(folder: str, words: str = "1500") -> None:
    texts = [passage.text for passage in read_documents(folder) if passage.kind == "paragraph"]
    Random(0).shuffle(texts)
    sums, table = list(accumulate(len(text.split()) for text in texts)), []
    drawn = [texts[: bisect(sums, times * int(words))] for times in (1, 10)]
    with tempfile.TemporaryDirectory() as work:
        document, output = Path(work, "text.txt"), Path(work, "pairs.jsonl")
        for some in (["The Suez Canal opened in 1869."], *drawn):
            document.write_text(text := "\n\n".join(some), encoding="utf-8")
            run = measure("-m", "qglight", "harvest", document, "--device=cpu", f"--output={output}")
            pairs = sum(1 for _ in read_lines(output))
            table.append(
                [f"{len(text.split()):,}", str(pairs), f"{run.cpu_seconds:.1f}", f"{run.gigabytes:.2f}"]
            )
    print(machine(), markdown(["Words", "Pairs", "CPU seconds", "Peak GB"], table), sep="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
