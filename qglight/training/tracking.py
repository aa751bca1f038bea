"""Weights & Biases: a run's config, curves and scores."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import wandb
from pytorch_lightning.loggers import WandbLogger

from qglight.errors import InputError
from qglight.training.run import Run

log = logging.getLogger(__name__)

_PLACE = {"project": "WANDB_PROJECT", "entity": "WANDB_ENTITY", "group": "WANDB_RUN_GROUP"}


def start(run: Run, mode: str) -> WandbLogger:
    """Begin the run's W&B run, or go on with it in the place where it began."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    facts = run.facts
    place = {
        name: facts.get(f"wandb_{name}") or os.environ.get(variable) for name, variable in _PLACE.items()
    }
    place["project"] = place["project"] or "qglight"
    options: dict[str, Any] = {"id": facts.get("wandb_id"), **place}
    logger = WandbLogger(name=run.folder.name, save_dir=run.folder, offline=mode == "offline", **options)
    try:
        found = {name: getattr(logger.experiment, name) or given for name, given in options.items()}
    except wandb.Error as error:
        raise InputError(f"W&B: {error}\nRun `wandb login`, or pass --wandb offline.") from error
    run.record(**{f"wandb_{name}": str(value) for name, value in found.items() if value})
    settings = run.settings
    logger.experiment.config.update(settings | dict(_flags(settings)), allow_val_change=True)
    return logger


@contextmanager
def finishing(experiment: Any) -> Iterator[None]:
    """End this W&B run, or that of a logger of the user's, as failed unless the block succeeds."""
    try:
        yield
    except BaseException:
        if failed := experiment or wandb.run:
            failed.finish(exit_code=1)
        raise
    if experiment:
        experiment.finish()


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
    experiment.finish(exit_code=0 if "result" in run.facts else 1)  # a test does not mend a fit that failed


def _flags(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting under the name that a flag or a sweep file gives it, such as model.heads.match.weight."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flags(value, prefix if name == "init_args" else f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
