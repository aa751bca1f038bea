"""Fit the weights of `harvesting/authors/rules/signs.py` to a writer, and see what each threshold then keeps.

python -m benchmarks.signs draw WORK [MODEL]
python -m benchmarks.signs fit WORK

The candidates are on the corpus's held-out passages. Labels go in WORK/labels.txt, as for `benchmarks.soundness`.
"""

import sys
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from benchmarks.soundness import Item, read_labelled, write_sheet
from qglight.harvesting.authors.rules.answers import choose_answers
from qglight.harvesting.authors.rules.questions import write_questions
from qglight.harvesting.authors.rules.signs import SMALL, Signs, Weights
from qglight.harvesting.stages import asked
from qglight.models.judge import Judge
from qglight.models.runtimes import open_writer
from qglight.models.selector import Selector
from qglight.studies.tables import markdown
from qglight.training.bundled.corpus import read_corpus

_HOPELESS = 0.03  # no sign lifts a candidate from below this quality, so it needs no label
_THRESHOLDS = (0.4, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8)


def draw(work: Path, model: str | None = None) -> None:
    passages = [entry.passage for entry in read_corpus(Path("corpus")) if entry.held_out]
    groups = write_questions(open_writer(model), choose_answers(Selector.load(), passages))
    found = [(number, c) for number, group in enumerate(groups) for c in group if not c.dropped]
    verdicts = Judge.load().verdicts([asked(c) for _, c in found])
    items = [
        {"context": c.passage.text, "question": c.wording, "answer": c.answer}
        | {"group": number, "signs": list(map(c.scores.get, Signs._fields)), "quality": verdict.quality}
        for (number, c), verdict in zip(found, verdicts, strict=True)
        if verdict.quality >= _HOPELESS
    ]
    write_sheet(work, items, Random(0))


def fit(work: Path) -> None:
    labels, items = zip(*read_labelled(work), strict=True)
    sound = torch.tensor([float("S" in label) for label in labels])
    judged = torch.tensor([item["quality"] for item in items]).logit()

    def logits(values: Any) -> Tensor:
        weights = Weights(*values)
        return judged + torch.stack([weights.evidence(Signs(*item["signs"])) for item in items])  # type: ignore[misc]

    def loss() -> Tensor:
        optimizer.zero_grad()
        (value := F.binary_cross_entropy_with_logits(logits(fitted), sound)).backward()
        return value

    scores = [score for item in items if (score := Signs(*item["signs"]).score) is not None]
    print(f"The writer's usual score: {median(scores):.2f}")
    fitted = torch.tensor(SMALL, requires_grad=True)
    optimizer = torch.optim.LBFGS([fitted], max_iter=50, line_search_fn="strong_wolfe")
    optimizer.step(loss)
    for values in (torch.tensor(SMALL), fitted.detach()):
        found, weights = logits(values), Weights(*(round(value, 2) for value in values.tolist()))
        print(f"{weights}: log loss {F.binary_cross_entropy_with_logits(found, sound):.3f} on {len(items):,}")
        print(_kept(items, found.sigmoid(), sound))


def _kept(items: tuple[Item, ...], chances: Tensor, sound: Tensor) -> str:
    """Only an answer's best candidate can be kept."""
    best = list({items[index]["group"]: index for index in chances.argsort().tolist()}.values())
    kept = [sound[best][chances[best] >= threshold] for threshold in _THRESHOLDS]
    rows = [[str(t), str(len(k)), f"{k.mean():.0%}"] for t, k in zip(_THRESHOLDS, kept, strict=True)]
    return markdown(["Threshold", "Pairs", "Sound"], rows)


if __name__ == "__main__":
    {"draw": draw, "fit": fit}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
