"""Requeued SLURM jobs go on with their own run."""

import hashlib
import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.plugins.environments import SLURMEnvironment

from qglight.training.internals import cluster
from qglight.training.run import RUNS, Run


def origin(arguments: Sequence[str]) -> dict[str, Any]:
    """The facts by which a requeued job knows its run. One job may start several fits."""
    command = hashlib.sha256(repr(list(arguments)).encode()).hexdigest()[:16]
    return {"command": command, "slurm_job": os.environ.get("SLURM_JOB_ID")}


def requeued_run(arguments: Sequence[str], folder: Path | None) -> Run | None:
    """The run that this very command began before SLURM restarted its job."""
    if os.environ.get("SLURM_RESTART_COUNT", "0") in ("", "0"):
        return None
    for file in sorted(folder.glob("run.json") if folder else RUNS.glob("*/run.json"), reverse=True):
        facts = Run(file.parent).facts
        # A run that is named need only not be another's: format 1 kept neither fact.
        if all(
            facts.get(name) in ((ours, None) if folder else (ours,))
            for name, ours in origin(arguments).items()
        ):
            return Run.open(file.parent)
    return None


@contextmanager
def requeue_on_signal(trainer: Trainer) -> Iterator[None]:
    """Lightning's handler would first leave a checkpoint from the middle of a step in the working folder.

    This one only asks for the requeue. SLURM then sends SIGTERM, on which the run saves itself as usual.
    """
    slurm = cluster(trainer)
    if not (isinstance(slurm, SLURMEnvironment) and slurm.auto_requeue and slurm.requeue_signal):
        yield
        return

    def requeue(*_: Any) -> None:
        if trainer.is_global_zero:
            array = os.environ.get("SLURM_ARRAY_JOB_ID")
            job = f"{array}_{os.environ['SLURM_ARRAY_TASK_ID']}" if array else os.environ["SLURM_JOB_ID"]
            subprocess.call(["scontrol", "requeue", job])

    earlier = signal.signal(slurm.requeue_signal, requeue)
    try:
        yield
    finally:
        signal.signal(slurm.requeue_signal, earlier)
