"""The callbacks that every `QuestionModel` brings: what its heads do to the core, and whether it has diverged."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor

from qglight.errors import InputError, require

log = logging.getLogger(__name__)

_SOLVED, _NEAR_CHANCE = 0.98, 0.03
_STRETCHES, _LEAST_ROWS = 100, 64  # accuracy is judged over a hundredth of training, and on enough rows


class HeadWatch(Callback):
    """Logs each head's gradient on the core, and says at the end which heads taught it little.

    Args:
        every: Steps between two measurements of the gradients, each of which costs a backward pass for the core
            and for each head. 0 turns them off.
    """

    def __init__(self, every: int = 200) -> None:
        require(every >= 0, "HeadWatch's `every` cannot be negative")
        self.every = every
        self.history: dict[
            str, list[tuple[float, float, int]]
        ] = {}  # each batch's accuracy, chance and rows measured
        self.largest: dict[str, float] = {}  # of the gradient norms measured
        self._measured_step = -1

    def state_dict(self) -> dict[str, Any]:
        history = {name: torch.tensor(batches) for name, batches in self.history.items()}
        return {"history": history, "largest": self.largest}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.history = {name: list(map(tuple, rows.tolist())) for name, rows in state_dict["history"].items()}
        self.largest = dict(state_dict["largest"])

    def on_before_backward(self, trainer: Trainer, module: Any, loss: Tensor) -> None:
        step = trainer.global_step
        if not self.every or step % self.every or step == self._measured_step or len(module.terms) < 2:
            return
        self._measured_step = step
        parameters = [parameter for parameter in module.core.parameters() if parameter.requires_grad]
        main = _gradient(module.terms["s2s"], parameters)
        values = {"train/s2s/grad_norm": (main_norm := _dot(main, main) ** 0.5)}
        latest = module.recent[-1] if module.recent else {}
        for name in module.heads:
            if getattr(latest.get(f"{name}/accuracy"), "count", 1) == 0:
                continue  # the batch had no row for this head
            own = _gradient(module.terms[name], parameters)
            values[f"train/{name}/grad_norm"] = norm = _dot(own, own) ** 0.5
            values[f"train/{name}/grad_cosine"] = _dot(own, main) / (norm * main_norm or 1)
            if not own and name not in self.largest and trainer.is_global_zero:
                log.warning(
                    f"Head {name} sends no gradient to the core at step {step}. Is its input detached?"
                )
            self.largest[name] = max(norm, self.largest.get(name, 0))
        # `module.log` would repeat these in every entry up to the next measurement.
        trainer.callback_metrics.update({name: torch.tensor(value) for name, value in values.items()})
        for logger in trainer.loggers:
            logger.log_metrics(values, step=step)

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, index: int) -> None:
        values = module.recent[-1] if module.recent else {}
        for name in module.heads:
            if (accuracy := values.get(f"{name}/accuracy")) is not None:
                chance = values.get(f"{name}/chance", float("nan"))
                self.history.setdefault(name, []).append(
                    (accuracy if accuracy.count else 0.0, chance, accuracy.count)
                )

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        for name in module.heads if trainer.is_global_zero else ():
            if self.largest.get(name) == 0:
                log.warning(f"Head {name} sent no gradient to the core whenever that was measured.")
            for verdict in verdicts(self.history.get(name, []), trainer.num_training_batches):
                log.warning(f"Head {name} {verdict}")


def verdicts(history: Sequence[tuple[float, float, int]], epoch_length: float) -> Iterator[str]:
    """Say if a head stayed at chance or had nothing to learn. Either way, it taught the core little.

    "From the start" is within a tenth of training or half an epoch, whichever is longer.
    """
    if not any(rows for *_, rows in history):
        return
    accuracy, chance, rows = np.array(history).T
    steps = np.flatnonzero(rows)
    stretches = np.array_split(steps, int(np.clip(rows.sum() // _LEAST_ROWS, 1, min(_STRETCHES, len(steps)))))

    def mean(values: np.ndarray, stretch: np.ndarray) -> float:
        return np.average(values[stretch], weights=rows[stretch])

    solved = next((stretch[-1] + 1 for stretch in stretches if mean(accuracy, stretch) >= _SOLVED), None)
    late = np.concatenate(stretches[-max(len(stretches) // 10, 1) :])
    final, guess = mean(accuracy, late), mean(chance, late)
    if solved and solved <= max(len(rows) / 10, epoch_length / 2):
        yield f"was solved from the start: {_SOLVED:.0%} right by step {solved}."
    elif final <= guess + _NEAR_CHANCE:
        yield f"stayed at chance: {final:.0%} right, where guessing gives {guess:.0%}."


def _gradient(loss: Tensor, parameters: list[Tensor]) -> dict[int, Tensor]:
    """By the parameter's position. Neither `.grad` nor DDP's hooks are touched, so training is as without it."""
    if not (loss.requires_grad and parameters):
        return {}
    found = torch.autograd.grad(loss, parameters, retain_graph=True, allow_unused=True)
    return {position: part for position, part in enumerate(found) if part is not None}


def _dot(one: dict[int, Tensor], other: dict[int, Tensor]) -> float:
    return float(sum(one[at].flatten() @ other[at].flatten() for at in one if at in other))


class DivergenceGuard(Callback):
    """Stops training before a checkpoint can hold weights that are not finite.

    It is a callback so that `Tuner.lr_find`, which means to diverge, runs without it.
    """

    def on_before_backward(self, trainer: Trainer, module: Any, loss: Tensor) -> None:
        if not loss.isfinite():
            terms = [name for name, term in module.terms.items() if not term.isfinite()]
            raise _diverged(f"the loss of {' and '.join(terms) or 'the weighted sum'}", trainer.global_step)

    def on_train_batch_end(self, trainer: Trainer, module: Any, *args: Any) -> None:
        if not module.gradient_norm.isfinite():
            raise _diverged("the gradient", trainer.global_step - 1)


def _diverged(what: str, step: int) -> InputError:
    return InputError(
        f"{what} is not finite at step {step}. The last good checkpoint is kept; "
        "try a lower --model.optimizer.lr or head weight."
    )
