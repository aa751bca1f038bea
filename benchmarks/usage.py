"""Start-up, memory and scaling with the shipped model: `python -m benchmarks.usage dev-v1.1.json`."""

import random
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.common import machine, measure
from qglight.io.files import read_lines
from qglight.io.output import write_jsonl
from qglight.io.reader import read_rows
from qglight.studies.tables import markdown
from qglight.text.rows import Row

_ONE = ("generate", "--context=The canal opened in 1869.", "--answer=1869")
_STARTS = {
    "qglight --help": ("-m", "qglight", "--help"),
    "import torch, spacy": ("-c", "import torch, spacy"),
    "One question": ("-m", "qglight", *_ONE),
}


def main(squad: str) -> None:
    table = []
    rounds = [[measure(*command) for command in _STARTS.values()] for _ in range(5)]
    for label, runs in zip(_STARTS, zip(*rounds, strict=True), strict=True):
        peak = f"{runs[0].gigabytes:.2f}" if label == "One question" else ""  # the others are below our own
        table.append([label, f"{median(run.seconds for run in runs):.2f}", "", peak])
    start_up = median(runs[-1].seconds for runs in rounds)

    by_context: dict[str, list[Row]] = {}
    for row in read_rows(squad, questions=False):
        if isinstance(row, Row):
            by_context.setdefault(row.context, []).append(row)
    contexts = random.Random(0).sample(list(by_context), 2000)
    with tempfile.TemporaryDirectory() as folder:
        given, output = Path(folder, "in.jsonl"), Path(folder, "out.jsonl")
        for chosen in (contexts[:200], contexts):
            rows = [row for context in chosen for row in by_context[context]]
            write_jsonl(
                given,
                ({"context": r.context, "answer": r.answer, "answer_start": r.answer_start} for r in rows),
            )
            run = measure("-m", "qglight", "generate", f"--input={given}", f"--output={output}")
            written = len(read_lines(output))
            rate = written / (run.seconds - start_up)
            table.append(
                [f"generate, {written:,} rows", f"{run.seconds:.1f}", f"{rate:.0f}", f"{run.gigabytes:.2f}"]
            )
    print(
        machine(),
        markdown(["", "Seconds", "Questions a second after start-up", "Peak GB"], table),
        sep="\n\n",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
