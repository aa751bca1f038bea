"""Weights & Biases: a run's config, curves and scores."""

import logging
import os
from collections.abc import Iterator, Mapping
from typing import Any

import wandb
from pytorch_lightning.loggers import WandbLogger

from qglight.errors import InputError
from qglight.training.run import Run

log = logging.getLogger(__name__)


def start(run: Run, mode: str) -> WandbLogger:
    """Begin the run's W&B run, or go on with it."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    facts = run.facts
    project = facts.get("wandb_project") or os.environ.get("WANDB_PROJECT", "qglight")
    logger = WandbLogger(
        name=run.folder.name,
        save_dir=run.folder,
        project=project,
        offline=mode == "offline",
        id=facts.get("wandb_id"),
    )
    try:
        run.record(wandb_id=logger.experiment.id, wandb_project=logger.experiment.project or project)
    except wandb.Error as error:
        raise InputError(f"W&B: {error}\nRun `wandb login`, or pass --wandb offline.") from error
    settings = run.settings
    logger.experiment.config.update(settings | dict(_flags(settings)), allow_val_change=True)
    return logger


def send_test_scores(run: Run, results: Mapping[str, Any]) -> None:
    """Add them to the summary of a run that was trained with --wandb."""
    if not (mode := run.settings.get("wandb")):
        return
    scores = {f"test/{name}": value for name, value in results.items() if type(value) in (int, float)}
    if wandb.run and wandb.run.id == run.facts.get("wandb_id"):  # `fit --test`
        wandb.run.summary.update(scores)
        return
    try:
        experiment = start(run, mode).experiment
    except InputError as error:
        log.warning(f"The scores were not sent. {error}")
        return
    experiment.summary.update(scores)
    experiment.finish()


def _flags(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting under the name that a flag or a sweep file gives it, such as model.heads.match.weight."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flags(value, prefix if name == "init_args" else f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
