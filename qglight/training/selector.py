"""Training the span selector: `python -m qglight.training.selector SQUAD_TRAIN OUTPUT`."""

import random
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import torch
from torch.nn import functional as F

from qglight.harvesting.answers import sentences_of
from qglight.models.folder import SHIPPED, load_model
from qglight.models.selector import MAX_WIDTH, Sentence, SpanSelector
from qglight.progress import progress
from qglight.text.annotate import Annotator, Window
from qglight.text.example import overlapping
from qglight.text.rows import Row
from qglight.training.data.splits import SplitPlan
from qglight.training.schedule import Optimization

Labelled = tuple[Sentence, list[tuple[int, int]]]

_BATCH = 64


def label(rows: Iterable[Row]) -> list[Labelled]:
    """Every sentence of the rows' contexts, with the first token and extra width of each answer in it."""
    answers: dict[str, set[tuple[int, int]]] = defaultdict(set)
    for row in rows:
        answers[row.context].add((row.answer_start, row.answer_start + len(row.answer)))
    annotator, labelled = Annotator(Window()), []
    for context, spans in answers.items():
        document = annotator.document(context)
        chosen = [overlapping(document.starts, document.ends, *span) for span in spans]
        for first, sentence in sentences_of(context, document):
            inside = [
                span for span in chosen if first <= span.start and span.stop <= first + len(sentence.words)
            ]
            labelled.append(
                (sentence, [(s.start - first, len(s) - 1) for s in inside if len(s) <= MAX_WIDTH])
            )
    return labelled


def train(selector: SpanSelector, labelled: list[Labelled], epochs: int = 3) -> None:
    rng, optimizer = random.Random(0), torch.optim.Adam(selector.train().parameters(), fused=True)
    batches: list[list[Labelled]] = []
    for _ in range(epochs):
        ordered = sorted(labelled, key=lambda item: len(item[0].words) + 3 * rng.random())
        epoch = [ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH)]
        batches += rng.sample(epoch, len(epoch))
    for step, batch in enumerate(progress(batches, "Selector", len(batches), "batch")):
        logits = selector([sentence for sentence, _ in batch])
        wanted = torch.zeros_like(logits)
        for row, (_, spans) in enumerate(batch):
            for first, extra in spans:
                wanted[row, first, extra] = 1
        optimizer.param_groups[0]["lr"] = Optimization(0.005, "linear", warmup=0.05).rate(
            step, len(batches), []
        )
        optimizer.zero_grad()
        (F.binary_cross_entropy_with_logits(logits, wanted, reduction="sum") / _BATCH).backward()
        optimizer.step()
    selector.eval()


def main(source: str, output: str) -> None:
    """It leaves out the articles that `fit` holds out, on which the ranking of pairs is tuned."""
    torch.manual_seed(0)
    selector = SpanSelector(load_model(SHIPPED).core)  # type: ignore[arg-type]
    train(selector, label(SplitPlan({"train": source}, {}, {}, held_out=2000, seed=0).rows()["train"]))
    selector.save(Path(output))


if __name__ == "__main__":
    main(*sys.argv[1:])
