"""The LightningModule: the core's loss plus each head's, weighted."""

import re
from collections.abc import Iterable
from typing import Any

import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.callbacks import Timer
from torch import Tensor, nn

from qglight.cores.base import Batch, Blueprint, Core, Question
from qglight.cores.recurrent.core import Recurrent
from qglight.errors import InputError, require
from qglight.heads.base import Head
from qglight.metrics.scoring import LABELS, score
from qglight.search import Decoding
from qglight.text.example import Example
from qglight.training.schedule import Optimization

MONITOR = "val/bleu4"

Written = list[tuple[Example, Question]]


class QuestionModel(LightningModule):
    """Trains a core on L = L_s2s + Σ weight · L_head.

    Args:
        core: The sequence-to-sequence model.
        heads: Auxiliary tasks by name. The name prefixes a head's metrics.
        optimizer: Adam and its schedule.
        decoding: The search for validation and testing. It is saved with the model as its default.
    """

    core: Core

    def __init__(
        self,
        core: Blueprint | None = None,
        heads: dict[str, Head] | None = None,
        optimizer: Optimization = Optimization(),  # noqa: B008 - it is frozen
        decoding: Decoding = Decoding(),  # noqa: B008
    ) -> None:
        super().__init__()
        self.blueprint, self.optimizer, self.decoding = core or Recurrent(), optimizer, decoding
        self.heads = {name: head for name, head in (heads or {}).items() if head.weight}
        for name in self.heads:
            require(re.fullmatch(r"[\w-]+", name) and name != "s2s", f"a head cannot be named {name!r}")
        self.head_modules = nn.ModuleList(self.heads.values())

        self.scores: list[float] = []  # of each validation so far
        self.written: Written = []  # by the last validation or test, in the rows' order
        self._pending: dict[int, tuple[Example, Question]] = {}

    def build(self, examples: Iterable[Example]) -> None:
        """Make the core, whose vocabulary may depend on the training examples, and then the heads."""
        self.core = self.blueprint.build(examples)
        for head in self.heads.values():
            head.build(self.core.sizes)

    def setup(self, stage: str) -> None:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        if not hasattr(self, "core"):
            self.build(data.examples["train"])
        data.codec = self.core.codec

    def forward(self, batch: Batch) -> dict[str, Tensor | float]:
        """The weighted "loss", and under each term's name its own loss and metrics."""
        record = self.core(batch)
        total = record.loss.mean()
        per_token = record.loss.detach().sum() / record.question_mask.sum()
        values: dict[str, Tensor | float] = {"s2s/loss": total, "s2s/token_loss": per_token}
        for name, head in self.heads.items():
            output = head(record, batch)
            total = total + head.weight * output.loss
            reported = {"loss": output.loss, "weight": head.weight, **output.metrics}
            values |= {f"{name}/{metric}": value for metric, value in reported.items()}
        return {"loss": total, **values}

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        torch.manual_seed(batch.seed)  # dropout then depends on the step alone, and survives a resume
        rate = self.optimizer.rate(self.global_step, self._expected_steps(), self.scores)
        self.trainer.optimizers[0].param_groups[0]["lr"] = rate

    def _expected_steps(self) -> float:
        """The run's steps, or as many as the pace so far will fit into `trainer.max_time`."""
        steps = self._steps
        for timer in self.trainer.callbacks:  # type: ignore[attr-defined]
            if isinstance(timer, Timer) and self.global_step and (left := timer.time_remaining()) is not None:
                paced = self.global_step * (1 + left / timer.time_elapsed())
                steps = min(steps, self.trainer.strategy.broadcast(paced))  # every rank needs the same rate
        return steps

    def training_step(self, batch: Batch) -> dict[str, Any]:
        """Return the loss and, for the callback that averages and logs them, every term's values."""
        values = self(batch)
        if not values["loss"].isfinite():
            terms = [name for name in ("s2s", *self.heads) if not values[f"{name}/loss"].isfinite()]
            raise self._diverged(f"the loss of {' and '.join(terms) or 'the weighted sum'}")
        return {"loss": values["loss"], "values": values}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self._steps = self.trainer.estimated_stepping_batches
        return torch.optim.AdamW(
            self.parameters(), self.optimizer.lr, weight_decay=self.optimizer.weight_decay, fused=True
        )

    def configure_gradient_clipping(
        self,
        optimizer: Any,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        """Lightning's own clipping refuses a fused optimiser under mixed precision."""
        if gradient_clip_val and gradient_clip_algorithm == "value":
            nn.utils.clip_grad_value_(self.parameters(), gradient_clip_val)
            gradient_clip_val = None
        if not nn.utils.clip_grad_norm_(
            self.parameters(), gradient_clip_val or torch.inf, foreach=True
        ).isfinite():
            raise self._diverged("the gradient")

    def _diverged(self, what: str) -> InputError:
        return InputError(
            f"{what} is not finite at step {self.global_step}. The last good checkpoint is kept; "
            "try a lower --model.optimizer.lr or head weight."
        )

    def validation_step(self, batch: Batch) -> None:
        values = {f"val/{name}": value for name, value in self(batch).items() if not name.endswith("/weight")}
        self.log_dict(values, batch_size=len(batch), sync_dist=True)
        self.test_step(batch)

    def test_step(self, batch: Batch) -> None:
        questions = [best for best, *_ in self.core.write(batch, self.decoding)]
        self._pending.update(zip(batch.indices, zip(batch.examples, questions, strict=True), strict=True))

    def on_validation_epoch_end(self) -> None:
        self._gather()
        predictions = [question.text for _, question in self.written]
        scores = score(predictions, [example.question for example, _ in self.written], meteor=False)
        self.log(MONITOR, scores["bleu4"], prog_bar=True, sync_dist=True, reduce_fx="max")
        others = {f"val/{name}": scores[name] for name in LABELS if name not in ("bleu4", "meteor")}
        self.log_dict(others, sync_dist=True, reduce_fx="max")
        if self.trainer.state.fn == "fit" and not self.trainer.sanity_checking:
            self.scores.append(scores["bleu4"])

    def on_test_epoch_end(self) -> None:
        self._gather()

    def _gather(self) -> None:
        """Bring every rank's questions together. Rows are keyed by index, so none can count twice."""
        shares: list[Any] = [self._pending] * self.trainer.world_size
        if len(shares) > 1:
            torch.distributed.all_gather_object(shares, self._pending)
        merged = {index: row for share in shares for index, row in share.items()}
        self.written, self._pending = [merged[index] for index in sorted(merged)], {}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["validation_scores"] = self.scores

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.scores = list(checkpoint["validation_scores"])
