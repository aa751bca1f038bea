"""A judge's losses and its calibration."""

from collections.abc import Sequence

import torch
from pytorch_lightning import Trainer
from torch import Tensor
from torch.nn import functional as F

from qglight.cores.base import MASKED
from qglight.models.judge import Judge, odds
from qglight.training.judge.lessons import Lesson, Lessons, lesson_batches
from qglight.training.judge.tuning import Tuning

_POSITION = 0.25  # that loss's weight
_PRIOR_ROWS = 20  # how many rows it takes to move a calibration about half way


class JudgeTuning(Tuning):
    """The loss on the labels, of which the paper's semantic matching is a part, and on the answer's position."""

    def training_step(self, lessons: Lessons) -> Tensor:
        judged = self.model(lessons.readings)
        labels = (label_loss(judged.labels, lessons.chances) * lessons.weights).mean()
        ends = judged.position.gather(1, lessons.readings.places[:, None, 2:])[:, 0]
        answered = 1 - lessons.chances[:, -1]  # a wrong question's answer is elsewhere, or nowhere
        position = -(ends.mean(dim=1) * answered).mean()
        self.log_dict({"labels": labels, "position": position}, prog_bar=True, batch_size=1)
        return labels + _POSITION * position


def label_loss(logits: Tensor, chances: Tensor) -> Tensor:
    """[B]: cross-entropy, or where several labels are possible, minus the logarithm of their chance together."""
    log_probs = logits.log_softmax(dim=1)
    any_of = log_probs.masked_fill(chances == 0, MASKED).logsumexp(dim=1)
    return -any_of.where(chances.sum(dim=1) > 1.5, (chances * log_probs).sum(dim=1))


def tune(
    judge: Judge,
    lessons: Sequence[Lesson],
    trainer: Trainer,
    *,
    lr: float,
    batch_size: int,
    unmatched: float,
    workers: int = 0,
) -> None:
    trainer.fit(JudgeTuning(judge, lr), lesson_batches(judge, lessons, batch_size, unmatched, workers))
    judge.to(trainer.strategy.root_device).eval()


def calibrate(judge: Judge, lessons: Sequence[Lesson]) -> None:
    """Platt's scaling, on lessons that it did not learn from. A few of them move it only a little."""
    scores = odds(judge.logits([lesson.asked for lesson in lessons]).clone())
    sound, before = torch.tensor([lesson.chances[0] for lesson in lessons]), judge.calibration.cpu()
    line = before.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([line], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        misfit = F.binary_cross_entropy_with_logits(line[0] * scores + line[1], sound, reduction="sum")
        total = misfit + _PRIOR_ROWS / 8 * (line - before).square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    judge.calibration.copy_(line.detach())
