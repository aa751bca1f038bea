"""The metric log, and the sample questions."""

import csv
import io
import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger, WandbLogger
from pytorch_lightning.utilities import rank_zero_only

from qglight.io.files import reading, write_text

log = logging.getLogger(__name__)

Rows = list[dict[str, float]]

_SAMPLES = 20


def read_log(path: Path) -> Rows:
    files = [file for file in (_stand_in(path), path) if file.exists()]
    if not files:
        return []
    with reading(max(files, key=lambda file: file.stat().st_mtime_ns), newline="") as stream:
        return [{name: float(cell) for name, cell in row.items() if cell} for row in csv.DictReader(stream)]


def _stand_in(path: Path) -> Path:
    """It has the log for as long as the real file cannot be replaced, as on Windows while a spreadsheet shows it."""
    return path.with_suffix(".latest.csv")


class MetricLog(Logger):
    """A CSV file with a row a step, that outlives a resume, which `CSVLogger`'s does not."""

    name, version = "", ""

    def __init__(self) -> None:
        self.rows: Rows = []

    def open(self, path: Path) -> None:
        self.path, self.rows = path, read_log(path)

    def log_hyperparams(self, *args: Any, **kwargs: Any) -> None:
        """They are in config.yaml."""

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        if not self.rows or self.rows[-1]["step"] != step:
            self.rows.append({"step": step or 0})
        self.rows[-1].update(metrics)
        text = io.StringIO()
        writer = csv.DictWriter(text, list({name: None for row in self.rows for name in row}))
        writer.writeheader()
        writer.writerows({name: _cell(value) for name, value in row.items()} for row in self.rows)
        self._write(text.getvalue())

    def _write(self, text: str) -> None:
        stand_in = _stand_in(self.path)
        try:
            write_text(self.path, text)
        except PermissionError:
            if not stand_in.exists():
                log.warning(
                    f"{self.path} is open in another program. Until it is closed, see {stand_in.name}."
                )
            with suppress(PermissionError):  # every row is written again the next time
                write_text(stand_in, text)
        else:
            with suppress(PermissionError):
                stand_in.unlink(missing_ok=True)


def _cell(value: float) -> str:
    return f"{value:.0f}" if value % 1 == 0 else f"{value:.7g}"


class Reporter(Callback):
    """Starts the curves at the first step, and shows W&B some of each validation's questions."""

    def __init__(self, metric_log: MetricLog) -> None:
        self.metric_log = metric_log

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        """Forget what a broken run logged after its last checkpoint."""
        self.metric_log.rows = [row for row in self.metric_log.rows if row["step"] < trainer.global_step]

    def on_train_batch_end(self, trainer: Trainer, module: Any, *args: Any) -> None:
        if trainer.global_step == 1:
            values = {name: float(value) for name, value in trainer.logged_metrics.items()}
            for logger in trainer.loggers:
                logger.log_metrics(values | {"epoch": trainer.current_epoch}, step=0)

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
