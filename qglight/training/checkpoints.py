"""Keeping the last checkpoint fresh, and the best one with its model."""

import io
import math
import pickle
import time
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins.io import TorchCheckpointIO

from qglight.errors import InputError, require
from qglight.io.files import atomic
from qglight.training.internals import can_resume_exactly
from qglight.training.run import Run
from qglight.training.stored import CHECKPOINT_FORMAT


class WholeCheckpoints(TorchCheckpointIO):
    """Lightning moves a checkpoint in from the temporary folder, which is not atomic across file systems."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        buffer = io.BytesIO()  # written straight to a full disk, torch would not say that it is full
        torch.save(checkpoint, buffer)
        with atomic(Path(path)) as draft:
            draft.write_bytes(buffer.getbuffer())

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        try:
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
            raise InputError(
                f"{path} is damaged. Copy best.ckpt over it, or delete it to start over."
            ) from error
        require(
            checkpoint.get("qglight_format", math.inf) <= CHECKPOINT_FORMAT,
            f"{path} is foreign, or from a newer qglight",
        )
        return checkpoint


class Keeper(Checkpoint):
    """Saves `last.ckpt` by the clock and after each epoch, and `best.ckpt` and the model as validation improves.

    `ModelCheckpoint` would do for the files, but two of them and an export could disagree after a kill.

    Args:
        folder: Gets `checkpoints/` and `model/`.
        interval: Seconds between checkpoints.
    """

    def __init__(self, folder: str | Path, interval: float = 120) -> None:
        self.run, self.interval = Run(Path(folder)), interval
        self.best: dict[str, float] = {}
        self.validated_step = 0
        self.seconds = 0.0  # of training and validation, over all resumes, up to `_since`
        self._since = time.monotonic()

    def state_dict(self) -> dict[str, Any]:
        return {"best": self.best, "validated_step": self.validated_step, "seconds": self.seconds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self._since = time.monotonic()

    def on_train_batch_end(self, trainer: Trainer, module: Any, *args: Any) -> None:
        due = trainer.received_sigterm or time.monotonic() - self._since >= self.interval
        if trainer.strategy.reduce_boolean_decision(due, all=False) and can_resume_exactly(trainer):
            self._save(trainer, "last")

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        self._save(trainer, "last")

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.sanity_checking or not trainer.global_step:
            return
        self.validated_step = trainer.global_step
        scores = validation_scores(trainer)
        # A tie goes to the later model: on a few rows BLEU-4 can stay 0 while the model learns.
        if module.merit(scores) >= module.merit(self.best):
            self.best = scores | {"step": trainer.global_step}
            self.export(trainer, module)
            self._save(trainer, "best")

    def export(self, trainer: Trainer, module: Any) -> None:
        if trainer.is_global_zero:
            module.save_pretrained(self.run.model)

    def _save(self, trainer: Trainer, name: str) -> None:
        if name == "last":
            now = time.monotonic()
            self.seconds, self._since = self.seconds + now - self._since, now
        trainer.save_checkpoint(self.run.checkpoint(name), weights_only=False)


def validation_scores(trainer: Trainer) -> dict[str, float]:
    return {name: value.item() for name, value in trainer.callback_metrics.items() if name.startswith("val/")}
