"""Training the judge: first on SQuAD's questions and spoilt copies, then on labelled candidates."""

from collections.abc import Sequence
from copy import deepcopy
from random import Random

import torch
from torch import Tensor
from torch.nn import functional as F

from qglight.cores.base import MASKED
from qglight.models.judge import Judge, odds
from qglight.models.judging import asked_in
from qglight.text.rows import Row
from qglight.training.bundled.common import Tuning, fit
from qglight.training.bundled.corpus import Entry, Labelled
from qglight.training.bundled.lessons import Lesson, from_sound, labelled

_SQUAD_ROWS, _EPOCHS, _TUNED = 40_000, 2, 0.85


class JudgeTuning(Tuning):
    """L = matching + answer position / 2 + flaws."""

    def training_step(self, lessons: list[Lesson]) -> Tensor:
        readings, *parts, flaws = zip(*lessons, strict=True)
        answers, labels, answerable = (torch.tensor(part, device=self.device) for part in parts)
        judged = self.model(readings, answers)
        position = -judged.position.gather(1, answers[:, :1]).mean(dim=(1, 2)) * answerable

        wanted, known = torch.zeros_like(judged.flaws), judged.flaws > MASKED
        for row, places in enumerate(flaws):
            known[row] &= places is not None
            wanted[row, list(places or ())] = 1
        flawed = F.binary_cross_entropy_with_logits(judged.flaws[known], wanted[known], reduction="sum")
        return self.log_losses(
            match=F.cross_entropy(judged.labels.flatten(0, 1), labels.flatten(), label_smoothing=0.02),
            position=position.mean() / 2,
            flaws=flawed / len(lessons) / 3,
        )


def ground(judge: Judge, squad: Sequence[Row], rng: Random) -> None:
    """Teach it to find answers and to see broken grammar. The rate is left high, for `tune` to bring down."""
    chosen = [squad[index] for index in sorted(rng.sample(range(len(squad)), min(_SQUAD_ROWS, len(squad))))]
    teach(judge, list(from_sound(asked_in(chosen), 0.5, rng)), 1.5e-4, rng, share=0.6)


def tune(judge: Judge, corpus: Sequence[Entry], rng: Random) -> None:
    """Teach it what is sound on documents, from the candidates' labels and the questions written for them.

    The corpus is small, so the weights then go part of the way back to where they were.
    """
    grounded = deepcopy(judge.state_dict())
    written = [asked for entry in corpus for asked in entry.written]
    candidates = [labelled(*candidate) for entry in corpus for candidate in entry.labelled]
    lessons = [lesson for _ in range(_EPOCHS) for lesson in (*candidates, *from_sound(written, 0.25, rng))]
    teach(judge, lessons, 1e-4, rng)
    judge.load_state_dict(
        {name: old.lerp(judge.state_dict()[name], _TUNED) for name, old in grounded.items()}
    )


def calibrate(judge: Judge, candidates: Sequence[Labelled]) -> None:
    """Platt scaling, on candidates that it was not trained on."""
    logits = odds(judge.logits([candidate.asked for candidate in candidates])).clone()
    sound = torch.tensor([float(candidate.label == "sound") for candidate in candidates])
    line = torch.tensor([1.0, 0.0], requires_grad=True)
    optimizer = torch.optim.LBFGS([line], line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        (value := F.binary_cross_entropy_with_logits(line[0] * logits + line[1], sound)).backward()
        return value

    optimizer.step(loss)
    judge.calibration.copy_(line.detach())


def teach(judge: Judge, lessons: list[Lesson], lr: float, rng: Random, share: float = 1) -> None:
    fit(JudgeTuning(judge, lr), lessons, lambda lesson: len(lesson.reading.words), rng, share)
