"""qglight against OpenNMT-py 3.5.1, in turn and on the same rows: `make bench SQUAD=train-v1.1.json`.

Training is one pass over the rows, batching included. Decoding is beam 5 with untrained weights and questions of
one length, so that both sides take equally many steps. Everything runs on the CPU.
"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.common import machine, measure
from qglight.studies.tables import markdown

TRAIN_ROWS, DECODE_ROWS, QUESTION_TOKENS = 2560, 640, 12
WORDS, WORD_SIZE, SIZE, BATCH, DECODE_BATCH = 20_000, 300, 512, 32, 64

_JOBS = {
    "peer train": "Training, OpenNMT-py",
    "ours train": "Training, qglight at equal size",
    "ours fast": "Training, squad-fast.yaml",
    "peer decode": "Beam 5, OpenNMT-py",
    "ours decode": "Beam 5, qglight at equal size",
    "ours int8": "Beam 5, qglight at equal size, --runtime int8",
}


def main(squad: str) -> None:
    rows, peer = [], {"rate": 0}
    with tempfile.TemporaryDirectory() as folder:
        measure("-m", "benchmarks.ours", "prepare", folder, squad)
        for job, label in _JOBS.items():
            print(label, file=sys.stderr)
            side, task = job.split()
            path = {"PYTHONPATH": str(Path(".peer").absolute())} if side == "peer" else {}
            run = measure("-m", f"benchmarks.{side}", task, folder, environment=path)
            found = json.loads(run.output.splitlines()[-1])
            peer = found if side == "peer" else peer
            share = ""
            if side == "ours" and task in ("train", "fast"):
                share = measure("-m", "benchmarks.ours", "share", folder, task, found["rate"]).output
            sizes = [found["precision"], f"{found['parameters'] / 1e6:.1f} M", f"{run.gigabytes:.2f} GB"]
            rows.append(
                [label, f"{found['rate']:.0f}", f"{found['rate'] / peer['rate']:.1f}×", *sizes, share]
            )
            if "tokens" in found:
                print(f"  {found['tokens']:.1f} tokens a question", file=sys.stderr)
    header = [
        "",
        "Rows a second",
        "Ratio",
        "Precision",
        "Parameters",
        "Peak memory",
        "Share of matrix-product rate",
    ]
    print(machine(), markdown(header, rows), sep="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
