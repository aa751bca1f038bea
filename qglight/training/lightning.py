"""Lightning's output, fitted to a command line: progress on standard error, and no advice that does not apply."""

import logging
import sys
import warnings
from contextlib import redirect_stdout
from typing import Any

from pytorch_lightning.callbacks import TQDMProgressBar

_ADVICE = (
    ".*smaller than the logging interval",
    ".*resuming from a checkpoint that ended before the epoch ended",  # our batches do resume
    ".*LeafSpec",
    ".*in eval mode at the start of training",  # that is how a pretrained core turns dropout off
)


def quiet_lightning() -> None:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for advice in _ADVICE:
        warnings.filterwarnings("ignore", advice)


class ProgressBar(TQDMProgressBar):
    """Lightning's bars go to whatever is standard output when they are made."""

    def __init__(self) -> None:
        super().__init__(refresh_rate=1 if sys.stderr.isatty() else 50)
        self._skipped = 0

    @property
    def total_train_batches(self) -> int | float:
        """An epoch ends early at `max_steps`."""
        trainer, whole = self.trainer, self.trainer.num_training_batches
        left = (trainer.max_steps - trainer.global_step) * trainer.accumulate_grad_batches
        return min(whole, self._skipped + left) if trainer.max_steps > 0 else whole

    def get_metrics(self, *args: Any) -> dict[str, Any]:
        return {name: value for name, value in super().get_metrics(*args).items() if name != "v_num"}

    def on_train_batch_start(self, trainer: Any, module: Any, batch: Any, index: int) -> None:
        if self.train_progress_bar.total is None:  # an epoch that is resumed part-way has had no start
            self._skipped = index
            self.on_train_epoch_start(trainer)
            self.train_progress_bar.initial, self._skipped = index, 0

    def init_train_tqdm(self) -> Any:
        with redirect_stdout(sys.stderr):
            return super().init_train_tqdm()

    def init_validation_tqdm(self) -> Any:
        with redirect_stdout(sys.stderr):
            return super().init_validation_tqdm()

    def init_test_tqdm(self) -> Any:
        with redirect_stdout(sys.stderr):
            return super().init_test_tqdm()
