import csv
import json
import random
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file

from qglight.io.reader import SAMPLE, read_rows
from qglight.metrics.overlap import Bleu
from qglight.text.annotate import Annotator, Window
from qglight.text.rows import make_row
from qglight.training.data.pairs import sample_pairs

ROOT = Path(__file__).parent.parent
QGLIGHT = [sys.executable, "-m", "qglight"]

TINY = [
    "--model.core.size=16",
    "--model.core.words.vectors=null",
    "--model.core.words.size=16",
    "--model.core.decoder.attention_size=8",
    "--model.decoding={beam: 2, max_length: 8}",
    "--data.source.pipeline=blank:en",
    "--data.batch_size=16",
    "--trainer.max_epochs=2",
    "--trainer.enable_progress_bar=false",
]


class Finished(NamedTuple):
    out: str
    err: str


def fit_flags(config="squad-fast.yaml", train=SAMPLE):
    heads = ["--config=studies/papers-heads.yaml"] if config == "squad-fast.yaml" else []
    return ["fit", f"--config={config}", *heads, f"--data.train={train}", *TINY]


def script_bleu(patch, scores):
    """Each validation gets the next of `scores` as its BLEU-4."""
    real, scores = Bleu.compute, iter(scores)
    patch.setattr(Bleu, "compute", lambda self: real(self) | {"bleu4": torch.tensor(float(next(scores)))})


def logged(run, name):
    return [float(row[name]) for row in read_csv(Path(run, "metrics.csv")) if row.get(name)]


def rewrite_json(path, **changes):
    Path(path).write_text(json.dumps(read_json(path) | changes))


def hold_open(patch, ending, times=10**9):
    """As Windows does while another program has such a file open, refuse so many times to replace it."""
    real, refusals = Path.replace, iter(range(times))

    def replace(draft, target):
        if str(target).endswith(ending) and next(refusals, None) is not None:
            raise PermissionError(13, "Access is denied", str(draft))
        return real(draft, target)

    patch.setattr(Path, "replace", replace)
    patch.setattr("qglight.io.files._WAITS", (0, 0, 0))


def shell(*command, status=0, **options):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return Finished(done.stdout, done.stderr)


@contextmanager
def served(*program, port=0, **options):
    """The match of the address that the server says it has, with the port as its group."""
    command = [*program, "serve", "--data=data", f"--port={port}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as server:
        try:
            yield next(filter(None, (re.search(r"http://\S+:(\d+)/", line) for line in server.stderr)))
        finally:
            server.terminate()


def example(context, answer, question="", start=None, **source):
    fields = {"context": context, "answer": answer, "question": question, "answer_start": start}
    return next(Annotator(Window(**source)).examples([make_row(fields, 1, questions=bool(question))]))


def sample_examples(count=120):
    return list(Annotator(Window()).examples(list(read_rows(SAMPLE, questions=True))[:count]))


def paired(core, examples):
    return replace(core.batch(examples), pairs=sample_pairs(examples, 0))


def invented(count, seed=0):
    """Rows whose names occur nowhere else, so that their questions can only be had by copying."""
    rng = random.Random(seed)

    def name():
        return "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(3)).title()

    rows = []
    for _ in range(count // 2):
        firm, ship, year = name(), name(), str(rng.randrange(1700, 2000))
        context = f"The {firm} yard built the ship {ship} in {year}."
        rows.append({"context": context, "answer": year, "question": f"When was {ship} built?"})
        rows.append({"context": context, "answer": ship, "question": f"Which ship did {firm} build?"})
    return rows


def write_jsonl(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(name)


def read_jsonl(name):
    with Path(name).open(encoding="utf-8") as stream:
        return [json.loads(line) for line in stream]


def read_csv(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def read_json(name):
    return json.loads(Path(name).read_text(encoding="utf-8"))


def last_weights(run):
    return torch.load(Path(run, "checkpoints/last.ckpt"), weights_only=True)["state_dict"]


def model_weights(run):
    return load_file(Path(run, "model/weights.safetensors"))


def same_weights(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[name], other[name]) for name in one)


CHAPTER = """# Rivers

## Water at work

**Erosion** is a process that wears away rock and carries off the pieces. It is fastest on steep slopes.

**Deposition** is a process that lays down sand and mud where a current slows.

**Evaporation** is a process that turns surface water into vapour in the air.

**Infiltration** is a process that lets rain soak into the soil.

## Landforms

A **meander** is a wide bend in the lower course of a river. A **delta** is a fan of sediment at the mouth of a stream.

A **levee** is a natural bank that floods build beside a channel.
A **gorge** is a narrow valley between walls of bare stone.

The Suez Canal opened in 1869. Its engineers wrote <script>alert(1)</script> nowhere, and used 74 dredgers.
"""
