"""How right a judge is on sources that trained nothing, and whether style gives the training labels away.

python -m benchmarks.judge PROSE [--judge FOLDER] [--rival CHECKOUT] [--split val] [--only style]

PROSE is where the repositories of corpus/prose/sources.json are, or are to be fetched to. Only blind labels count.
Each judge runs as `qglight judge` on the CPU. A rival is another checkout, with its own `.venv`.
"""

import argparse
import json
import sys
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from benchmarks.common import machine, measure
from qglight.io.output import write_jsonl
from qglight.models.judge import LABELS
from qglight.studies.tables import markdown
from tools.corpus import MODEL, Labelled, Split, read_corpus
from tools.judge import balanced, copied, labelled

_FOLDS, _PASS = 5, 0.6


class Scored(NamedTuple):
    """An earlier judge names no `faults`."""

    qualities: Tensor
    faults: list[str | None]
    seconds_a_pair: float
    gigabytes: float


def auc(scores: Tensor, sound: Tensor, weights: Tensor | None = None) -> float:
    """The weighted share of pairs of a sound and an unsound row that are in the right order. A tie counts half."""
    weights = torch.ones(len(scores)) if weights is None else weights
    ranks = scores.unique(return_inverse=True)[1]
    good, bad = (ranks.bincount(weights.double() * side) for side in (sound, ~sound))
    return float((good * (bad.cumsum(dim=0) - bad / 2)).sum() / (good.sum() * bad.sum()))


def score(rows: Sequence[Labelled], python: Path, *program: object, flags: Sequence[str] = ()) -> Scored:
    """The time of a run on one row is taken off, which leaves out the start."""
    records = [
        {
            "context": a.context,
            "answer": a.context[slice(*a.answer)],
            "answer_start": a.answer[0],
            "question": a.question,
            "title": a.heading,
        }
        for a, *_ in rows
    ]
    runs = []
    with TemporaryDirectory() as scratch:
        for some in (records[:1], records):
            write_jsonl(file := Path(scratch, "rows.jsonl"), some)
            runs.append(measure(*program, "judge", "--device=cpu", f"--input={file}", *flags, python=python))
    start, whole = runs
    judged = [json.loads(line) for line in whole.output.split("\n") if line]
    return Scored(
        torch.tensor([row["quality"] for row in judged]),
        [row.get("fault") for row in judged],
        (whole.cpu_seconds - start.cpu_seconds) / (len(rows) - 1),
        whole.gigabytes,
    )


def figures(rows: Sequence[Labelled], scored: Scored) -> Iterator[tuple[str, str]]:
    qualities, sound = scored.qualities, _sound(rows)
    yield (
        f"AUC, sound against the rest ({len(rows):,}, {sound.sum():,} sound)",
        f"{auc(qualities, sound):.3f}",
    )
    for writer in sorted({row.writer for row in rows}):
        own = torch.tensor([row.writer == writer for row in rows])
        name = f"AUC within {writer} ({own.sum():,}, {sound[own].sum():,} sound)"
        yield name, f"{auc(qualities[own], sound[own]):.3f}"

    written = qualities[sound & torch.tensor([row.writer == MODEL for row in rows])]
    passed = f"{(written >= _PASS).float().mean():.0%}" if len(written) else ""
    yield f"Sound model-written questions that reach {_PASS} ({len(written):,})", passed
    for number, fifth in enumerate(qualities.argsort(stable=True).tensor_split(5), 1):
        shares = f"{sound[fifth].float().mean():.0%} against {qualities[fifth].mean():.0%}"
        yield f"Sound in fifth {number} of the rows by quality, against its mean", shares

    faulty = [
        (row.label, fault) for row, fault in zip(rows, scored.faults, strict=True) if row.label in LABELS[1:]
    ]
    commonest = max(Counter(label for label, _ in faulty).values()) / len(faulty)
    right = sum(label == fault for label, fault in faulty) / len(faulty)
    name = f"Fault named rightly ({len(faulty):,}; always the commonest gets {commonest:.0%})"
    yield name, f"{right:.0%}" if any(scored.faults) else ""
    yield "CPU time a pair", f"{1000 * scored.seconds_a_pair:.1f} ms"
    yield "Peak memory", f"{scored.gigabytes:.2f} GB"


def style_auc(rows: Sequence[Labelled], weights: Tensor) -> float:
    """Cross-validated by passage: a logistic regression with a cubic in the copy rate for each writer.

    The `weights` count both in fitting it and in scoring it.
    """
    names = sorted({row.writer for row in rows})
    writers = F.one_hot(torch.tensor([names.index(row.writer) for row in rows]))
    powers = torch.tensor([2 * copied(row.asked) - 1 for row in rows])[:, None] ** torch.arange(4)
    features, sound = (writers[:, :, None] * powers[:, None]).flatten(1), _sound(rows)
    folds = torch.tensor([zlib.crc32(row.asked.context.encode()) % _FOLDS for row in rows])
    scores = torch.zeros(len(rows))
    for held in (folds == fold for fold in range(_FOLDS)):
        scores[held] = features[held] @ _regression(features[~held], sound[~held], weights[~held])
    return auc(scores, sound, weights)


def _regression(features: Tensor, sound: Tensor, weights: Tensor) -> Tensor:
    """Newton's method, with a slight pull towards zero."""
    line, pull = torch.zeros(features.size(1)), torch.eye(features.size(1))
    for _ in range(10):
        chances = (features @ line).sigmoid()
        slope = features.T @ (weights * (chances - sound.float())) + line
        line -= torch.linalg.solve(features.T * (weights * chances * (1 - chances)) @ features + pull, slope)
    return line


def _sound(rows: Sequence[Labelled]) -> Tensor:
    return torch.tensor([row.label == "sound" for row in rows])


def main(prose: Path, judge: str | None, rival: Path | None, split: Split, only: str | None) -> None:
    corpus = read_corpus(prose)
    if only != "style":
        rows = [row for row in labelled([entry for entry in corpus if entry.real], split) if row.blind]
        flags = [f"--judge={judge}"] if judge else []
        judges = {judge or "This judge": score(rows, Path(sys.executable), "-m", "qglight", flags=flags)}
        if rival:
            judges[rival.name] = score(rows, rival / ".venv/bin/python", rival / ".venv/bin/qglight")
        columns = [dict(figures(rows, scored)) for scored in judges.values()]
        table = [[name, *(column[name] for column in columns)] for name in columns[0]]
        print(f"{machine()}\n\n{markdown(['', *judges], table)}\n")
    if only != "judge":
        rows = labelled(corpus, "train")
        weights = torch.tensor([lesson.weight for lesson in balanced(rows)])
        plain, weighted = style_auc(rows, torch.ones(len(rows))), style_auc(rows, weights)
        print(
            f"AUC of writer and copy rate on {len(rows):,} training rows: {plain:.3f}, and {weighted:.3f} as weighted"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("prose", type=Path)
    parser.add_argument("--judge")
    parser.add_argument("--rival", type=Path)
    parser.add_argument("--split", choices=("test", "val"), default="test")
    parser.add_argument("--only", choices=("judge", "style"))
    main(**vars(parser.parse_args()))
