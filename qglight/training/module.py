"""The LightningModule: the core's loss plus each head's, weighted. Its other half is in `evaluation.py`."""

import math
import re
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from pytorch_lightning import Callback
from torch import Tensor, nn

from qglight.cores.base import Batch, Blueprint, Core
from qglight.cores.recurrent.core import Recurrent
from qglight.errors import require
from qglight.hardware import require_precision
from qglight.heads.base import Head, columns_of, describe_head, rebuild_head, run_head
from qglight.metrics.base import RowMetric
from qglight.metrics.means import Mean, pooled
from qglight.models.folder import Saved, SavedModel, describe_model, save_model
from qglight.search import Decoding
from qglight.settings import from_json, to_json
from qglight.text.annotate import Window
from qglight.text.example import Example
from qglight.training import consulted, state, stored
from qglight.training.data.cache import Examples
from qglight.training.data.module import Loader, QuestionData
from qglight.training.data.pairs import sample_pairs
from qglight.training.evaluation import Evaluating
from qglight.training.internals import given_loaders, resume_with_the_next_epoch
from qglight.training.needs import warn_if_untagged
from qglight.training.schedule import LEAST_LOG_VARIANCE, Optimization, Scheduler, Weighting, expected_steps
from qglight.training.watch import DivergenceGuard, HeadWatch

# Told apart by identity from equal ones that were asked for.
_OPTIMIZATION, _DECODING = Optimization(), Decoding()


class QuestionModel(Evaluating):
    """Trains a core on L = core_weight · L_s2s + Σ weight · L_head.

    Args:
        core: The sequence-to-sequence model: Recurrent, Pretrained, Saved, or a core of your own.
        heads: Auxiliary tasks by name. The name prefixes a head's metrics.
        optimizer: Adam and its schedule.
        decoding: The search for validation and testing. It is saved with the model as its default.
        weighting: By a head's name, a schedule for its weight or that it is learnt.
        metrics: Further scores by name, for validation and testing. Checkpoints do not hold them.
        monitor: The score that chooses the best checkpoint: one of those names, or bleu1 to bleu4 or rouge_l.
            By default bleu4.
        core_weight: The factor on the core's own loss, by default 1. At 0 only the heads teach.
    """

    def __init__(
        self,
        core: Blueprint | None = None,
        heads: dict[str, Head] | None = None,
        optimizer: Optimization = _OPTIMIZATION,
        decoding: Decoding = _DECODING,
        weighting: dict[str, Weighting] | None = None,
        metrics: dict[str, RowMetric] | None = None,
        monitor: str | None = None,
        core_weight: float | None = None,
    ) -> None:
        super().__init__(metrics or {}, monitor)
        self._blueprint = (core,)  # in a tuple, an unbuilt core is not registered as a module
        self.source: Window | None = None  # what the core was trained to read, once that is known
        self.frozen_folder: Path | None = (
            None  # for `Frozen`; by default frozen/ in the trainer's root folder
        )

        # What is left unsaid here is taken from a saved model or a checkpoint.
        unsaid = {
            "heads": heads is None,
            "optimizer": optimizer is _OPTIMIZATION,
            "decoding": decoding is _DECODING,
            "core_weight": core_weight is None,
        }
        self.unsaid = {name for name, absent in unsaid.items() if absent}
        self.optimizer, self.decoding = _settings(Optimization, optimizer), _settings(Decoding, decoding)
        self.set_heads(heads or {}, weighting or {})
        self.core_weight = 1.0 if core_weight is None else core_weight
        require(0 <= self.core_weight < math.inf, f"core_weight must be 0 or more, not {core_weight}")
        self.save_hyperparameters(self.hyperparameters())

        self.progress = 0.0  # the share of training done, if a head's weight depends on it
        self.terms: dict[str, Tensor] = {}  # the unweighted losses of the step under way
        self.recent: deque[dict[str, Mean]] = deque()  # the values of this epoch's last steps
        self.gradient_norm, self._rate_in_use = torch.zeros(()), 0.0
        if isinstance(core, Core) and core.built:
            self.build(())

    @classmethod
    def from_pretrained(cls, model: str | Path, **settings: Any) -> Self:
        """Start from a model folder, a run folder or "qglight:squad", with its window and its search."""
        module = cls(Saved(str(model)), **settings)
        module.build(())
        return module

    def save_pretrained(self, folder: str | Path, half: bool = False) -> None:
        """Write a model folder, which `qglight.load` opens. It holds the core and no heads."""
        self._require_built()
        save_model(
            SavedModel(self.core, self.source or Window(), self.decoding), Path(folder).expanduser(), half
        )

    @property
    def blueprint(self) -> Blueprint:
        return self._blueprint[0] or Recurrent()

    @property
    def columns(self) -> tuple[str, ...]:
        """The extra columns that the heads read."""
        return tuple(sorted({name for head in self.heads.values() for name in columns_of(head)}))

    @property
    def lr(self) -> float:
        """The highest learning rate, under the name that `Tuner.lr_find` sets."""
        return self.optimizer.lr

    @lr.setter
    def lr(self, lr: float) -> None:
        self.optimizer = replace(self.optimizer, lr=lr)
        self.unsaid.discard("optimizer")
        self.hparams["optimizer"] = to_json(self.optimizer)

    # Making the layers

    def build(self, examples: Iterable[Example]) -> None:
        """Make the core, whose vocabulary may depend on the training examples, and then the heads."""
        if isinstance(blueprint := self.blueprint, Saved):
            _, saved = describe_model(blueprint.folder)
            self.source = from_json(Window, saved["source"])
            if "decoding" in self.unsaid:
                self.decoding = from_json(Decoding, saved["decoding"])
        self.core = blueprint.build(examples)
        self.build_heads()

    def set_heads(self, heads: Mapping[str, Any], weighting: Mapping[str, Any]) -> None:
        """Each may be an object, or the plain values that a checkpoint keeps of one."""
        made = {
            name: rebuild_head(head) if isinstance(head, Mapping) else head for name, head in heads.items()
        }
        for name, head in made.items():
            require(re.fullmatch(r"[\w-]+", name) and name != "s2s", f"a head cannot be named {name!r}")
            require(isinstance(head, Head), f"the head {name} should be an instance of a subclass of Head")
        for name in weighting if made else ():
            require(name in made, f"weighting names {name!r}, but the heads are: {', '.join(made)}")
        # Heads at weight 0 have their say too, so that a control is trained on the same batches.
        self.keeps_sentences_together = any(head.keeps_sentences_together for head in made.values())
        self.heads: dict[str, Head] = {name: head for name, head in made.items() if head.weight}
        self.weighting = {
            name: _settings(Weighting, weighting[name]) for name in self.heads if name in weighting
        }
        self._previewed = ""  # the fingerprint of the rows that these heads have seen
        self.head_modules = nn.ModuleList(self.heads.values())
        self.log_variances = nn.ParameterDict(
            {
                f"of_{name}": nn.Parameter(torch.zeros(()))
                for name, how in self.weighting.items()
                if how.learnt
            }
        )

    def build_heads(self) -> None:
        for head in self.heads.values():
            head.build(self.core.sizes)
        self.hparams.update(self.hyperparameters())
        self._hparams_initial = dict(self.hparams)  # loggers show what a saved model brought

    def preview(self, data: QuestionData | None) -> None:
        """Get the heads ready to train, so that whatever they refuse is refused before the first step."""
        require(
            self.core_weight or self.heads, "core_weight is 0 and no head is on, so nothing would be learnt"
        )
        consulted.open_all(self)
        if data and data.examples["train"].fingerprint != self._previewed:
            for head in self.heads.values():
                head.preview_rows(data.examples["train"].rows, data.examples["val"].rows)
            self._previewed = data.examples["train"].fingerprint

    def setup(self, stage: str) -> None:
        require_precision(self.trainer.precision)
        super().setup(stage)
        for loader in given_loaders(self.trainer):
            if isinstance(loader, Loader):
                loader.data.trainer = self.trainer
        if stage == "fit" and not self.built:
            examples = self._training_examples()
            known = examples is not None or isinstance(self.blueprint, Saved)
            require(known, "a vocabulary comes from the training examples: call model.build(examples) first")
            self.build(examples or ())

    def on_fit_start(self) -> None:
        if isinstance(examples := self._training_examples(), Examples):
            self.source = examples.source
            warn_if_untagged(self.core, examples)
        self.preview(loader.data if isinstance(loader := self._training_loader(), Loader) else None)

    def _training_loader(self) -> Any:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        return data.train_dataloader() if isinstance(data, QuestionData) else given_loaders(self.trainer)[0]

    def _training_examples(self) -> Iterable[Example] | None:
        loader = self._training_loader()
        return loader.examples if isinstance(loader, Loader) else getattr(loader, "dataset", None)

    def configure_callbacks(self) -> Sequence[Callback]:
        """A trainer's own callback of either kind takes the place of ours."""
        given = self.trainer.callbacks  # type: ignore[attr-defined]
        return [
            kind() for kind in (DivergenceGuard, HeadWatch) if not any(isinstance(c, kind) for c in given)
        ]

    # The loss

    @staticmethod
    def collate(examples: Sequence[Example]) -> Batch:
        """A `collate_fn` for a plain `DataLoader` of examples."""
        return Batch(examples, None, sample_pairs(examples, int(torch.randint(2**62, ()))))

    def forward(self, batch: Batch) -> dict[str, Tensor | float]:
        """The weighted "loss", and under each term's name its own loss and metrics."""
        batch = self._encoded(batch)
        if self.source and not batch.whole_rows:
            batch = replace(batch, pipeline=self.source.pipeline)
        consulted.open_all(self)
        record = self.core(batch)
        own = record.loss.mean()
        total = self.core_weight * own
        tokens = int(record.question_mask.sum())
        per_token = Mean(record.loss.detach().sum().item() / tokens, tokens)
        values: dict[str, Tensor | float] = {"s2s/loss": own, "s2s/token_loss": per_token}
        for name, head in self.heads.items():
            output = run_head(name, head, record, batch)
            weight: Any = head.weight * (
                self.weighting[name].factor(self.progress) if name in self.weighting else 1
            )
            if (log_variance := self.log_variances.get(f"of_{name}")) is not None:
                log_variance.data.clamp_(min=LEAST_LOG_VARIANCE)  # in place, so that it can rise again
                total, weight = total + weight * log_variance, weight * (-log_variance).exp()
            total = total + weight * output.loss
            reported = {"loss": output.loss, "weight": weight, **output.metrics}
            values |= {f"{name}/{metric}": value for metric, value in reported.items()}
        return {"loss": total, **values}

    # Training

    def on_train_start(self) -> None:
        resume_with_the_next_epoch(self.trainer)
        self.recent = deque(maxlen=self.trainer.log_every_n_steps or 1)  # type: ignore[attr-defined]
        self.gradient_norm = torch.zeros(())
        self._refresh_rate()

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        if batch.seed:
            torch.manual_seed(batch.seed)  # dropout then depends on the step alone, and survives a resume
        if any(len(how.schedule) > 1 for how in self.weighting.values()):
            self.progress = self.global_step / expected_steps(self.trainer)

    def training_step(self, batch: Batch, batch_idx: int = 0) -> Tensor:
        values = self(batch)
        self.terms = {name: values[f"{name}/loss"] for name in ("s2s", *self.heads)}
        self.recent.append({name: Mean.of(value, len(batch)) for name, value in values.items()})
        self._rate_in_use = self.trainer.optimizers[0].param_groups[0]["lr"]
        self._log_recent()
        return values["loss"]

    def on_before_optimizer_step(self, optimizer: Any) -> None:
        self.terms = {}

    def on_train_epoch_end(self) -> None:
        """Loggers get every `log_every_n_steps`th step, which would leave out the last ones of a run."""
        if self.recent and self.global_step % (self.recent.maxlen or 1):
            self._log_recent(sync_dist=True)
        self.recent.clear()

    def _log_recent(self, sync_dist: bool = False) -> None:
        """A batch holds rows of one length, so one step's loss says little: log the mean of the last steps."""
        means = pooled(self.recent)
        for name, latest in self.recent[-1].items():
            value = latest if name.endswith("/weight") else means[name]
            self.log(f"train/{name}", float(value), prog_bar=name == "loss", sync_dist=sync_dist)
        self.log("lr", self._rate_in_use, sync_dist=sync_dist)

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.AdamW(
            self.parameters(), self.lr, weight_decay=self.optimizer.weight_decay, fused=True
        )
        return self.scheduled(optimizer)

    def scheduled(self, optimizer: torch.optim.Optimizer) -> dict[str, Any]:
        """What `configure_optimizers` returns to put any optimiser on this module's schedule."""
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": Scheduler(optimizer, self._rate, self.lr), "interval": "step"},
        }

    def _rate(self) -> float:
        timed = self.optimizer.warmup or self.optimizer.schedule == "linear"
        return self.optimizer.rate(
            self.global_step, expected_steps(self.trainer) if timed else math.inf, self.scores
        )

    def _refresh_rate(self) -> None:
        for config in self.trainer.lr_scheduler_configs:
            if isinstance(config.scheduler, Scheduler):
                config.scheduler.refresh()

    def configure_gradient_clipping(
        self,
        optimizer: Any,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        """Lightning's own clipping refuses a fused optimiser under mixed precision."""
        parameters = [parameter for parameter in self.parameters() if parameter.grad is not None]
        self.gradient_norm = nn.utils.get_total_norm([parameter.grad for parameter in parameters])  # type: ignore[misc]
        if gradient_clip_val and gradient_clip_algorithm == "value":
            nn.utils.clip_grad_value_(parameters, gradient_clip_val)
        elif gradient_clip_val:
            nn.utils.clip_grads_with_norm_(parameters, gradient_clip_val, self.gradient_norm)

    # Checkpoints

    def hyperparameters(self) -> dict[str, Any]:
        heads = {name: describe_head(head) for name, head in self.heads.items()}
        settings = {name: to_json(getattr(self, name)) for name in ("optimizer", "decoding", "weighting")}
        return {"heads": heads, "core_weight": self.core_weight, **settings}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        state.store(self, checkpoint)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        stored.upgrade(checkpoint, self.trainer.ckpt_path if self._trainer else None)
        state.restore(self, checkpoint)

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *args: Any, **kwargs: Any) -> Self:
        """Lightning's, for format 1 too. Only plain values are read unless `weights_only=False`."""
        kwargs.setdefault("weights_only", True)
        return super().load_from_checkpoint(stored.readable(checkpoint_path), *args, **kwargs)


def _settings(kind: Any, given: Any) -> Any:
    return from_json(kind, given) if isinstance(given, Mapping) else given
