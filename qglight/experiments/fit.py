"""Training: LightningCLI's configuration, in a run folder."""

import logging
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import wandb
from jsonargparse import Namespace
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import TQDMProgressBar
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI
from pytorch_lightning.loggers import Logger, WandbLogger
from pytorch_lightning.utilities import rank_zero_only

from qglight.data.module import QuestionData
from qglight.errors import InputError, require
from qglight.experiments.arguments import config_names, expand, inline, short_errors
from qglight.experiments.checkpoints import Keeper, WholeCheckpoints, validation_scores
from qglight.experiments.lightning import ProgressBar, quiet_lightning
from qglight.experiments.logs import MetricLog, Reporter, verdicts
from qglight.experiments.run import Run, require_unused
from qglight.files import read_yaml, write_text
from qglight.hardware import choose_device, has_bf16
from qglight.heads.base import installed_heads
from qglight.inference.folder import SHIPPED, Saved, describe_model
from qglight.module import MONITOR, QuestionModel
from qglight.text.reader import SAMPLE

log = logging.getLogger(__name__)

_SAVED = "qglight.inference.folder.Saved"
_FILES = ("train", "val", "test", "train_titles", "val_titles", "test_titles", "cache_dir")
_PARSER = {
    "prog": "qglight fit",
    "description": "Train a model.",
    "exit_on_error": False,
    "allow_abbrev": False,
}
_TRAINER = {
    "max_epochs": 20,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "use_distributed_sampler": False,  # the DataModule deals out its own batches
}


class Training(LightningCLI):
    """Parses the arguments of `qglight fit` and builds the trainer, the module and the data."""

    model: QuestionModel
    datamodule: QuestionData

    def __init__(self, arguments: Sequence[str]) -> None:
        self.arguments, self.metric_log = list(arguments), MetricLog()
        if "" not in sys.path:
            sys.path.append("")  # for a head in a file in the working folder
        installed_heads()
        with short_errors():
            super().__init__(
                QuestionModel,
                QuestionData,
                save_config_callback=None,
                trainer_defaults=dict(_TRAINER),
                seed_everything_default=1,
                parser_kwargs=dict(_PARSER),
                run=False,
                auto_configure_optimizers=False,
                load_from_checkpoint_support=False,
            )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--run", type=str, help="The run folder. By default a new one under runs/.")
        parser.add_argument("--resume", action="store_true", help="Go on with --run, or else the latest run.")
        parser.add_argument("--init", type=str, help="Start from this model folder or run folder.")
        parser.add_argument("--test", action="store_true", help="Test the best model afterwards.")
        parser.add_argument(
            "--wandb", type=Literal["online", "offline"] | None, help="Also log to Weights & Biases."
        )
        parser.add_argument("--checkpoint_seconds", type=float, default=120, help="Time between checkpoints.")

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        """Settings that a resumed run or a saved model brings come first, so that flags can change them."""
        arguments = expand(self.arguments)
        self.resumed = None
        if "--resume" in arguments:
            self.resumed = _run_to_resume(arguments)
            arguments = [
                *expand([f"--config={self.resumed.config}"]),
                *arguments,
                f"--run={self.resumed.folder}",
            ]
        config = parser.parse_args(arguments)
        if config.init:
            core = {"class_path": _SAVED, "init_args": {"folder": config.init}}
            config = parser.parse_args(arguments := [*arguments, inline({"model": {"core": core}})])
        if config.model.core and config.model.core.class_path == _SAVED:
            _, saved = describe_model(config.model.core.init_args.folder)
            brought = {"data": {"source": saved["source"]}, "model": {"decoding": saved["decoding"]}}
            config = parser.parse_args([inline(brought), *arguments])
        if config.run and not self.resumed and rank_zero_only.rank == 0:  # type: ignore[attr-defined]
            require_unused(Path(config.run))
        self.config = _with_absolute_paths(config)

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        settings = self.config_init.trainer
        require(not settings.use_distributed_sampler, "leave trainer.use_distributed_sampler false")
        require(settings.enable_checkpointing is not False, "a run needs trainer.enable_checkpointing")
        self.keeper = Keeper(self.config.checkpoint_seconds)
        callbacks = [Reporter(self.metric_log), self.keeper]
        given = _listed(settings.callbacks)
        if settings.enable_progress_bar is not False and not any(
            isinstance(c, TQDMProgressBar) for c in given
        ):
            callbacks.append(ProgressBar())
        self.trainer_defaults["callbacks"] = callbacks
        device = choose_device().type if settings.accelerator in ("auto", "gpu") else settings.accelerator
        return super().instantiate_trainer(
            logger=[
                self.metric_log,
                *(logger for logger in _listed(settings.logger) if isinstance(logger, Logger)),
            ],
            plugins=[WholeCheckpoints(), *_listed(settings.plugins)],
            precision=settings.precision or ("bf16-mixed" if has_bf16(device) else "32-true"),
        )

    def open_run(self) -> Run:
        """Make the features, and only then claim a folder, so that bad input leaves nothing behind."""
        data = self.datamodule
        data.seed = int(self.config.seed_everything)
        data.setup("fit")
        fingerprints = {name: examples.fingerprint for name, examples in data.examples.items()}
        if self.resumed:
            require(
                self.resumed.facts["data"] == fingerprints,
                f"the rows or their features have changed since {self.resumed.folder} began. "
                f"Restore them, or start a new run from its model with --init {self.resumed.folder}",
            )
        self.model.build(data.examples["train"])
        if self.resumed and (last := self.resumed.checkpoint("last")).exists():
            require(
                _shapes(WholeCheckpoints().load_checkpoint(last)["state_dict"])
                == _shapes(self.model.state_dict()),
                f"--resume cannot change the core or the heads. Start a new run with --init {self.resumed.folder}",
            )
        folder = Path(self.config.run) if self.config.run else None
        if rank_zero_only.rank:  # type: ignore[attr-defined]
            return Run(folder or Path())  # only the first process writes
        settings = self.config.clone()
        for name in ("config", "run", "resume", "init"):
            settings.pop(name)
        text = self.parser.dump(settings, skip_unset=False)
        if self.resumed:
            write_text(self.resumed.config, text)
            return self.resumed
        name = Path(next(iter(config_names(self.arguments)), "run")).stem
        return Run.create(folder, name, text, data=fingerprints, test_rows=data.test_digest)


def fit(arguments: Sequence[str]) -> tuple[Run, bool] | None:
    """Train as the arguments say. The first process gets the run back, and whether to test it."""
    quiet_lightning()
    training = Training(arguments)
    trainer, model, data, keeper = training.trainer, training.model, training.datamodule, training.keeper
    run = keeper.run = training.open_run()
    if rank_zero_only.rank == 0:  # type: ignore[attr-defined]
        training.metric_log.open(run.log)
        if training.config.wandb:
            trainer.loggers = [*trainer.loggers, _wandb(run, training.config.wandb)]
    heads = ", ".join(
        f"{name} ({type(head).__name__}, weight {head.weight:g})" for name, head in model.heads.items()
    )
    log.info(f"Run: {run.folder}\nHeads: {heads or 'none'}")
    size = sum(parameter.numel() for parameter in model.parameters()) / 1e6
    log.info(
        f"Training {size:.1f} M parameters on {trainer.strategy.root_device.type} in {trainer.precision}"
    )

    last = run.checkpoint("last")
    resuming = training.resumed and last.exists()
    try:
        if isinstance(model.blueprint, Saved) and not resuming and trainer.limit_val_batches:
            trainer.validate(model, data, verbose=False)
            if trainer.is_global_zero:
                run.record(before=validation_scores(trainer))
        trainer.fit(model, datamodule=data, ckpt_path=last if resuming else None)
        if keeper.validated_step != trainer.global_step:
            trainer.validate(model, data, verbose=False)
    except SystemExit as stop:  # Lightning's own status after SIGTERM is 0
        log.warning(f"Interrupted. Go on with: qglight fit --run {run.folder} --resume")
        raise SystemExit(143 if trainer.received_sigterm else 130) from stop
    if not trainer.is_global_zero:
        return None
    if not keeper.best:
        keeper.export(trainer, model)
    for verdict in verdicts(training.metric_log.rows, list(model.heads)):
        log.warning(verdict)
    effort = {
        "steps": trainer.global_step,
        "epochs": round(data.batches_done / trainer.num_training_batches, 2),
    }
    run.record(result=keeper.best, **effort, seconds=round(keeper.seconds, 1), precision=trainer.precision)
    if training.config.wandb:
        experiment = trainer.loggers[-1].experiment  # type: ignore[attr-defined]
        experiment.summary.update(keeper.best)  # a sweep then ranks by the model that was kept
        experiment.finish()
    return run, training.config.test


def summary(run: Run) -> str:
    facts = run.facts
    lines = [f"Model: {run.model} ({facts['epochs']:.3g} epochs in {facts['seconds'] / 60:.1f} min)"]
    for label, scores in (
        ("before", facts.get("before")),
        ("after" if "before" in facts else "best", facts["result"]),
    ):
        if scores:
            figures = f"BLEU-4 {scores[MONITOR]:.2f}, ROUGE-L {scores['val/rouge_l']:.2f}"
            lines.append(f"Validation, {label}: {figures}, loss a token {scores['val/s2s/token_loss']:.3f}")
    return "\n".join(lines)


def _run_to_resume(arguments: Sequence[str]) -> Run:
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--run", type=Path)
    folder = parser.parse_known_args(arguments)[0].run
    return Run.open(folder) if folder else Run.latest()


def _with_absolute_paths(config: Namespace) -> Namespace:
    """The saved config has to work from any folder."""
    keys = [f"data.{name}" for name in _FILES]
    for key in (*keys, "model.core.init_args.folder", "model.core.init_args.name"):
        if isinstance(value := config.get(key), str) and value not in (SAMPLE, SHIPPED):
            name, colon, split = (
                (value, "", "") if Path(value).expanduser().exists() else value.rpartition(":")
            )
            if name and Path(name).expanduser().exists():
                config[key] = f"{Path(name).expanduser().absolute()}{colon}{split}"
    return config


def _wandb(run: Run, mode: str) -> WandbLogger:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    logger = WandbLogger(
        name=run.folder.name,
        save_dir=run.folder,
        project=os.environ.get("WANDB_PROJECT", "qglight"),
        offline=mode == "offline",
        id=run.facts.get("wandb_id"),
    )
    try:
        run.record(wandb_id=logger.experiment.id)
    except wandb.Error as error:
        raise InputError(f"W&B: {error}\nRun `wandb login`, or pass --wandb offline.") from error
    logger.experiment.config.update(read_yaml(run.config), allow_val_change=True)
    return logger


def _shapes(weights: dict[str, Any]) -> dict[str, Any]:
    return {name: tensor.shape for name, tensor in weights.items()}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
