"""A training run, from its first line of output to its recorded result."""

import logging
import os
from collections.abc import Sequence

import wandb
from pytorch_lightning.loggers import WandbLogger
from pytorch_lightning.utilities import rank_zero_only

from qglight.errors import InputError
from qglight.io.files import read_yaml
from qglight.models.folder import Saved
from qglight.training.checkpoints import validation_scores
from qglight.training.cli import FitCLI
from qglight.training.lightning import quiet_lightning
from qglight.training.logs import verdicts
from qglight.training.module import MONITOR
from qglight.training.run import Run

log = logging.getLogger(__name__)


def fit(arguments: Sequence[str]) -> tuple[Run, bool] | None:
    """Train as the arguments say. The first process gets the run back, and whether to test it."""
    quiet_lightning()
    training = FitCLI(arguments)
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
    epochs, batches = data.position
    effort = {
        "steps": trainer.global_step,
        "epochs": round(epochs + batches / trainer.num_training_batches, 2),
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
