"""A training run, from its first line of output to its recorded result."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from pytorch_lightning.utilities import rank_zero_only

from qglight.models.folder import Saved
from qglight.training import tracking
from qglight.training.checkpoints import validation_scores
from qglight.training.cli import FitCLI
from qglight.training.internals import batches_trained
from qglight.training.lightning import quiet_lightning
from qglight.training.run import Run
from qglight.training.slurm import requeue_on_signal

log = logging.getLogger(__name__)


@contextmanager
def fitted(arguments: Sequence[str]) -> Iterator[tuple[Run, bool] | None]:
    """Train as the arguments say. The first process gets the run, and whether to test it.

    The run stays locked, and its W&B run open, until the block ends.
    """
    quiet_lightning()
    cli, experiment = FitCLI(arguments), None
    with ExitStack() as held:
        run = cli.open_run(held)
        if rank_zero_only.rank == 0:  # type: ignore[attr-defined]
            cli.metric_log.open(run.log)
            if cli.config.wandb:
                logger = tracking.start(run, cli.config.wandb)
                cli.trainer.loggers, experiment = [*cli.trainer.loggers, logger], logger.experiment
        held.enter_context(tracking.finishing(experiment))
        _announce(cli, run)
        _train(cli, run)
        if not cli.trainer.is_global_zero:
            yield None
            return
        _record(cli, run)
        if experiment:
            experiment.summary.update(cli.keeper.best)  # a sweep then ranks by the model that was kept
        yield run, cli.config.test


def _announce(cli: FitCLI, run: Run) -> None:
    trainer, model = cli.trainer, cli.model
    heads = ", ".join(
        f"{name} ({type(head).__name__}, weight {head.weight:g})" for name, head in model.heads.items()
    )
    own = f". The core's own loss has weight {model.core_weight:g}." * (model.core_weight != 1)
    log.info(f"Run: {run.folder}\nHeads: {heads or 'none'}{own}")
    size = sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad) / 1e6
    log.info(
        f"Training {size:.1f} M parameters on {trainer.strategy.root_device.type} in {trainer.precision}"
    )


def _train(cli: FitCLI, run: Run) -> None:
    trainer, model, data = cli.trainer, cli.model, cli.datamodule
    try:
        with requeue_on_signal(trainer):
            if isinstance(model.blueprint, Saved) and not cli.checkpoint and trainer.limit_val_batches:
                trainer.validate(model, data, verbose=False)
                if trainer.is_global_zero:
                    run.record(before=validation_scores(trainer))
            trainer.fit(model, datamodule=data, ckpt_path=cli.checkpoint)
            if cli.keeper.validated_step != trainer.global_step:
                trainer.validate(model, data, verbose=False)
    except SystemExit as stop:  # Lightning's own status after SIGTERM is 0
        log.warning(f"Interrupted. Go on with: qglight fit --run {run.folder} --resume")
        raise SystemExit(143 if trainer.received_sigterm else 130) from stop


def _record(cli: FitCLI, run: Run) -> None:
    trainer, keeper = cli.trainer, cli.keeper
    if not keeper.best:
        keeper.export(trainer, cli.model)
    run.record(
        result=keeper.best,
        steps=trainer.global_step,
        epochs=round(batches_trained(trainer) / trainer.num_training_batches, 2),
        seconds=round(keeper.seconds, 1),
        precision=trainer.precision,
    )


def summary(run: Run) -> str:
    facts, own = run.facts, run.settings["model"].get("metrics") or ()
    lines = [f"Model: {run.model} ({facts['epochs']:.3g} epochs in {facts['seconds'] / 60:.1f} min)"]
    for label, scores in (
        ("before", facts.get("before")),
        ("after" if "before" in facts else "best", facts["result"]),
    ):
        if scores:
            figures = f"BLEU-4 {scores['val/bleu4']:.2f}, ROUGE-L {scores['val/rouge_l']:.2f}"
            figures += "".join(
                f", {name} {scores[f'val/{name}']:.2f}" for name in own if f"val/{name}" in scores
            )
            lines.append(f"Validation, {label}: {figures}, loss a token {scores['val/s2s/token_loss']:.3f}")
    return "\n".join(lines)
