"""The metric log, what goes into it, and what it says about the heads."""

import csv
import io
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger, WandbLogger
from pytorch_lightning.utilities import rank_zero_only

from qglight.io.files import reading, write_text

log = logging.getLogger(__name__)

Rows = list[dict[str, float]]

_SAMPLES = 20
_SOLVED, _NEAR_CHANCE, _EARLY = 0.98, 0.03, 0.1


def read_log(path: Path) -> Rows:
    if not path.exists():
        return []
    with reading(path, newline="") as stream:
        return [{name: float(cell) for name, cell in row.items() if cell} for row in csv.DictReader(stream)]


class MetricLog(Logger):
    """A CSV file that outlives a resume, which `CSVLogger`'s does not."""

    name, version = "", ""

    def __init__(self) -> None:
        self.rows: Rows = []

    def open(self, path: Path) -> None:
        self.path, self.rows = path, read_log(path)

    def log_hyperparams(self, *args: Any, **kwargs: Any) -> None:
        """They are in config.yaml."""

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.rows.append({"step": step or 0, **metrics})
        text = io.StringIO()
        writer = csv.DictWriter(text, list({name: None for row in self.rows for name in row}))
        writer.writeheader()
        writer.writerows({name: f"{value:.8g}" for name, value in row.items()} for row in self.rows)
        write_text(self.path, text.getvalue())


class Reporter(Callback):
    """Logs the mean of each training value since the last entry, and each validation's score and samples."""

    def __init__(self, metric_log: MetricLog) -> None:
        self.metric_log = metric_log
        self.values: dict[str, list[torch.Tensor]] = defaultdict(list)

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        """Forget what a broken run logged after its last checkpoint."""
        self.metric_log.rows = [row for row in self.metric_log.rows if row["step"] < trainer.global_step]

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, *args: Any) -> None:
        for name, value in outputs["values"].items():
            self.values[name].append(torch.as_tensor(value).detach().float())
        step = trainer.global_step
        if (
            trainer.is_last_batch
            or step in (1, trainer.max_steps)
            or step % (trainer.log_every_n_steps or 1) == 0
        ):
            means = {
                f"train/{name}": torch.stack(values).mean().item() for name, values in self.values.items()
            }
            self.values.clear()
            module.log("loss", means["train/loss"], prog_bar=True, logger=False, batch_size=1)
            means |= {"epoch": trainer.current_epoch, "lr": trainer.optimizers[0].param_groups[0]["lr"]}
            for logger in trainer.loggers:
                logger.log_metrics(means, step=step - 1)  # Lightning counts from 0

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.sanity_checking or not trainer.is_global_zero:
            return
        chosen = module.written[:: max(len(module.written) // _SAMPLES, 1)][:_SAMPLES]
        rows = [
            [example.text, example.answer, example.question, question.text] for example, question in chosen
        ]
        for logger in trainer.loggers:
            if isinstance(logger, WandbLogger):
                logger.log_table("val/samples", ["source", "answer", "reference", "prediction"], rows)


def verdicts(rows: Rows, heads: list[str]) -> Iterator[str]:
    """Name each head that stayed at chance or had nothing to learn. Either way, it taught the core little."""
    for name in heads:
        accuracy, chance = f"train/{name}/accuracy", f"train/{name}/chance"
        seen = [row for row in rows if accuracy in row]
        if not seen:
            continue
        steps = seen[-1]["step"]
        late = [row for row in seen if row["step"] >= (1 - _EARLY) * steps]
        final = fmean(row[accuracy] for row in late)
        solved = next((row["step"] for row in seen if row[accuracy] >= _SOLVED), None)
        if solved is not None and solved <= _EARLY * steps:
            yield f"Head {name} was solved from the start: {_SOLVED:.0%} right by step {solved + 1:.0f}."
        elif chance in late[-1] and final <= (guess := fmean(row[chance] for row in late)) + _NEAR_CHANCE:
            yield f"Head {name} stayed at chance: {final:.0%} right, where guessing gives {guess:.0%}."
