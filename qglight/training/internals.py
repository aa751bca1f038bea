"""Everything that needs the Trainer's private state. If a new Lightning breaks qglight, look here first."""

from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.loops import _Loop
from pytorch_lightning.plugins.environments import ClusterEnvironment
from pytorch_lightning.trainer.connectors.checkpoint_connector import _CheckpointConnector


def batches_trained(trainer: Trainer) -> int:
    """On this rank, over all epochs and resumes."""
    loop: Any = trainer.fit_loop
    return loop.epoch_loop.batch_progress.total.processed


def can_resume_exactly(trainer: Trainer) -> bool:
    """After a batch: not within an accumulated step, and with no validation or end of an epoch still to come."""
    loop: Any = trainer.fit_loop
    pending = loop._should_accumulate() or loop.epoch_loop._should_check_val_fx(loop._data_fetcher)
    return not (pending or trainer.is_last_batch)


def resume_with_the_next_epoch(trainer: Trainer) -> None:
    """Given `max_steps`, Lightning resumes an epoch that has ended, and so counts one in which nothing trains."""
    loop = trainer.fit_loop
    if loop.restarted_on_epoch_end and loop.epoch_loop._num_ready_batches_reached():
        _Loop.restarting.fset(loop, False)  # type: ignore[attr-defined]
        loop.reset()


def given_loaders(trainer: Trainer) -> list[Any]:
    """The loaders that were passed to this call of the trainer, that for training first. Others are modules."""
    loops: list[Any] = [trainer.fit_loop, trainer.validate_loop, trainer.test_loop, trainer.predict_loop]
    return [loop._data_source.instance for loop in loops]


def cluster(trainer: Trainer) -> ClusterEnvironment:
    return trainer._accelerator_connector.cluster_environment


def load_only_named_checkpoints(trainer: Trainer) -> None:
    """Under SLURM, Lightning loads any `hpc_ckpt_*` in the working folder, whichever run left it there."""
    trainer._checkpoint_connector = _NamedCheckpoints(trainer)


class _NamedCheckpoints(_CheckpointConnector):
    @property
    def _hpc_resume_path(self) -> None:
        return None
