"""The half of `QuestionModel` that validates, tests and predicts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch
from pytorch_lightning import LightningModule
from torchmetrics import MetricCollection

from qglight.cores.base import Batch, Core
from qglight.errors import require
from qglight.metrics.base import Attempt, RowMetric, checked_metrics
from qglight.metrics.means import Mean
from qglight.metrics.overlap import Bleu, RougeL
from qglight.metrics.scoring import tokenize
from qglight.search import Decoding
from qglight.text.example import Question
from qglight.training.data.module import ValidationBatch
from qglight.training.findings import Findings, ScoreFirst, Written

_OVERLAPS = ("bleu1", "bleu2", "bleu3", "bleu4", "rouge_l")


class Evaluating(LightningModule):
    """Writes questions with `core` and scores them. A subclass makes the core, and gives losses in `forward`."""

    core: Core
    decoding: Decoding

    def __init__(self, metrics: Mapping[str, RowMetric], monitor: str | None) -> None:
        super().__init__()
        self.metrics = MetricCollection(  # every rank gives them all rows, so they need no syncing
            [Bleu(sync_on_compute=False), RougeL(sync_on_compute=False)], compute_groups=False
        )
        self.row_metrics = checked_metrics(metrics)  # in a dict, their models are not saved or trained
        self.monitor = (monitor or "bleu4").removeprefix("val/")
        choices = [*_OVERLAPS, *self.row_metrics]
        require(
            self.monitor in choices, f"model.monitor is {monitor!r}, which is none of: {', '.join(choices)}"
        )
        self.scores: list[float] = []  # BLEU-4, of each validation so far
        self.written: Written = []  # by the last validation or test, in the rows' order
        self._findings: Findings | None = None  # of the validation or test under way

    @property
    def built(self) -> bool:
        return hasattr(self, "core")

    def _require_built(self) -> None:
        require(self.built, "this model has no weights yet: fit it, or use from_pretrained or a checkpoint")

    def _encoded(self, batch: Batch) -> Batch:
        self._require_built()
        if batch.tensors is not None:
            return batch
        return replace(batch, tensors=self.core.codec.encode(batch.examples)).to(self.core.device)

    def setup(self, stage: str) -> None:
        ScoreFirst.put_first(self.trainer)
        for metric in self.row_metrics.values():
            metric.prepare(self.trainer.strategy.root_device)

    def predict_step(self, batch: Batch, batch_idx: int = 0) -> list[str]:
        """Each row's best question."""
        return [question.text for question in self._write(batch)]

    def validation_step(self, batch: Batch, batch_idx: int = 0) -> None:
        parts = batch if isinstance(batch, ValidationBatch) else None
        diverged = False  # as under `lr_find`, which goes on all the same
        for part in parts.for_losses if parts else [batch]:
            values = {name: Mean.of(value, len(part)) for name, value in self._losses(part).items()}
            self._found().measured[self._rows(part)[0]] = values
            diverged |= math.isnan(values["s2s/loss"])
        for part in parts.for_search if parts else [batch]:
            self._keep(part, [Question("", -math.inf)] * len(part) if diverged else self._write(part))

    def test_step(self, batch: Batch, batch_idx: int = 0) -> None:
        self._keep(batch, self._write(batch))

    def _losses(self, batch: Batch) -> dict[str, torch.Tensor | float]:
        """What a head draws depends on the rows alone, so that two validations compare."""
        devices = [] if self.device.type == "cpu" else [self.device]
        with torch.random.fork_rng(devices, device_type=self.device.type):
            torch.manual_seed(batch.seed)
            return self(batch)

    def _write(self, batch: Batch) -> list[Question]:
        batch = self._encoded(batch)
        return [best for best, *_ in self.core.write(batch, self.decoding)]

    def _found(self) -> Findings:
        self._findings = self._findings or Findings()
        return self._findings

    def _rows(self, batch: Batch) -> Sequence[int]:
        """A plain loader's rows have no numbers, and are dealt to the ranks in turn."""
        ranks, done = self.trainer.world_size, len(self._found().written)
        return batch.indices or [(done + row) * ranks + self.global_rank for row in range(len(batch))]

    def _keep(self, batch: Batch, questions: list[Question]) -> None:
        found, rows = self._found(), self._rows(batch)
        found.written.update(zip(rows, zip(batch.examples, questions, strict=True), strict=True))
        attempts = [Attempt.at(row, one.text) for row, one in zip(batch.rows, questions, strict=True)]
        for name, metric in self.row_metrics.items():
            for row, value in zip(rows, metric.measure(attempts), strict=True):
                found.scored.setdefault(row, {})[name] = Mean(value)

    def on_validation_start(self) -> None:
        self._findings = Findings()

    def on_test_start(self) -> None:
        self._findings = Findings()

    def on_validation_epoch_end(self) -> None:
        self.conclude("val")

    def on_test_epoch_end(self) -> None:
        self.conclude("test")

    def conclude(self, split: str) -> None:
        """Set `written` and log the scores of the validation or test that has just ended, unless that is done."""
        if not self._findings:
            return
        (self.written, means), self._findings = self._findings.gather(self.trainer.world_size), None
        scores = {
            name: float(mean) for name, mean in means.items() if mean.count and not name.endswith("/weight")
        }
        with torch.inference_mode(False):  # or a fit after a test could not update them
            self.metrics.reset()
            self.metrics.update(
                [tokenize(question.text) for _, question in self.written],
                [[tokenize(example.question)] for example, _ in self.written],
            )
            scores |= {name: float(value) for name, value in self.metrics.compute().items()}
        for name, value in scores.items():
            self.log(f"{split}/{name}", value, prog_bar=name == self.monitor, sync_dist=True, reduce_fx="max")
        if self.trainer.state.fn == "fit" and not self.trainer.sanity_checking:
            self.scores.append(scores["bleu4"])
            self._refresh_rate()

    def merit(self, scores: Mapping[str, float]) -> float:
        """How good a validation was by the monitored score, if it had that: higher is better."""
        metric, value = self.row_metrics.get(self.monitor), scores.get(f"val/{self.monitor}")
        return -math.inf if value is None else value if metric is None or metric.higher_is_better else -value

    def _refresh_rate(self) -> None:
        """Called once `scores` has grown."""
