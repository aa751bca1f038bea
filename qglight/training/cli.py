"""The arguments of `qglight fit`, through LightningCLI, to a trainer, a module, the data and a run folder."""

from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import Any, Literal

import spacy
from jsonargparse import Namespace
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import TQDMProgressBar
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities import rank_zero_only

from qglight.cores.plugins import installed_cores
from qglight.errors import require
from qglight.hardware import choose_device, has_bf16, require_precision
from qglight.heads.base import held_by, installed_heads
from qglight.io.files import remove_drafts, write_text
from qglight.io.reader import SAMPLE
from qglight.metrics.base import RowMetric, installed_metrics
from qglight.models.folder import BUNDLED, describe_model
from qglight.training import needs, plugins, slurm, stored
from qglight.training.arguments import config_names, expand, inline, short_errors
from qglight.training.checkpoints import Keeper, WholeCheckpoints
from qglight.training.data.module import QuestionData
from qglight.training.internals import load_only_named_checkpoints
from qglight.training.lightning import ProgressBar
from qglight.training.logs import MetricLog, Reporter
from qglight.training.module import QuestionModel
from qglight.training.run import Run, require_unused

_SAVED = "qglight.models.folder.Saved"
_FILES = ("train", "val", "test", "train_titles", "val_titles", "test_titles", "cache_dir")
_MODELS = {  # the settings of plugins that may name a folder
    "metrics": ["init_args.model"],
    "heads": ["init_args.reference", "init_args.teacher", "init_args.metric.init_args.model"],
}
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
    "use_distributed_sampler": False,  # it would have no effect: the DataModule deals out its own batches
}


class FitCLI(LightningCLI):
    """Parses the arguments of `qglight fit` and builds the trainer, the module and the data."""

    model: QuestionModel
    datamodule: QuestionData

    def __init__(self, arguments: Sequence[str]) -> None:
        self.arguments, self.metric_log = list(arguments), MetricLog()
        self.checkpoint: Path | None = None  # to resume from
        plugins.search_working_folder()
        installed_heads()
        installed_cores()
        installed_metrics()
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
        self.resumed = _run_to_resume(self.arguments)
        if self.resumed:
            began = expand([f"--config={self.resumed.config}"])
            self._began = _with_absolute_paths(parser.parse_args(began))
            changes = arguments if "--resume" in arguments else []  # a requeued job's are stored already
            arguments = [*began, *changes, f"--run={self.resumed.folder}"]
        config = parser.parse_args(arguments)
        if config.init:
            core = {"class_path": _SAVED, "init_args": {"folder": config.init}}
            config = parser.parse_args(arguments := [*arguments, inline({"model": {"core": core}})])
        if config.model.core and config.model.core.class_path == _SAVED and not self.resumed:
            _, saved = describe_model(config.model.core.init_args.folder)
            brought = {"data": {"source": saved["source"]}, "model": {"decoding": saved["decoding"]}}
            config = parser.parse_args([inline(brought), *arguments])
        if config.run and not self.resumed and rank_zero_only.rank == 0:  # type: ignore[attr-defined]
            require_unused(Path(config.run))
        self.config = _with_absolute_paths(config)

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        settings = self.config_init.trainer
        require(settings.enable_checkpointing is not False, "a run needs trainer.enable_checkpointing")
        require_precision(str(settings.precision or 32))
        self.keeper = Keeper(Path(), self.config.checkpoint_seconds)  # until the run has its folder
        callbacks = [Reporter(self.metric_log), self.keeper]
        given = _listed(settings.callbacks)
        if settings.enable_progress_bar is not False and not any(
            isinstance(c, TQDMProgressBar) for c in given
        ):
            callbacks.append(ProgressBar())
        self.trainer_defaults["callbacks"] = callbacks
        device = choose_device().type if settings.accelerator in ("auto", "gpu") else settings.accelerator
        trainer = super().instantiate_trainer(
            logger=[
                self.metric_log,
                *(logger for logger in _listed(settings.logger) if isinstance(logger, Logger)),
            ],
            plugins=[WholeCheckpoints(), *_listed(settings.plugins)],
            precision=settings.precision or ("bf16-mixed" if has_bf16(device) else "32-true"),
        )
        load_only_named_checkpoints(trainer)
        return trainer

    def open_run(self, held: ExitStack) -> Run:
        """Make the features, and only then claim a folder, so that bad input leaves nothing behind.

        `held` gets the run's lock.
        """
        first = rank_zero_only.rank == 0  # type: ignore[attr-defined]
        if self.resumed and first:
            held.enter_context(self.resumed.locked())
        code = self._code()  # now, as it was imported: making the features can take long
        fingerprints = self._prepare()
        code = plugins.fingerprints([self.model.core]) | code  # a saved model brings its own
        folder = Path(self.config.run) if self.config.run else None
        settings = self.config.clone()
        for name in ("config", "run", "resume", "init"):
            settings.pop(name)
        text = self.parser.dump(settings, skip_unset=False)
        if not first:
            run = Run(folder or Path())  # only the first process writes
        elif self.resumed:
            run = self.resumed
            remove_drafts(run.folder)
            run.tie_results_to_model()
            write_text(run.config, text)
            if "plugins" in run.facts:
                run.record(plugins=_then(run.code, code))
        else:
            data, name = self.datamodule, Path(next(iter(config_names(self.arguments)), "run")).stem
            facts: dict[str, Any] = {"data": fingerprints, "test_rows": data.test_digest, "seen": data.seen}
            facts |= {"plugins": code, "spacy": spacy.about.__version__}
            run = Run.create(folder, name, text, **facts, **slurm.origin(self.arguments))
            held.enter_context(run.locked())
        self.keeper.run, self.model.frozen_folder = run, run.frozen
        return run

    def _code(self) -> dict[str, str]:
        """The plugins' fingerprints. A resume needs the user's own as they were, but outlives an upgrade of ours."""
        if self.resumed:
            names = [n for n in plugins.edited(self.resumed.code) if not plugins.is_built_in(n)]
            require(
                not names,
                f"the code of {', '.join(names)} has changed since {self.resumed.folder} began. "
                f"Restore it, or start a new run from its model with --init {self.resumed.folder}",
            )
        callbacks = self.trainer.callbacks  # type: ignore[attr-defined]
        model = self.model
        held = (held_by(head, RowMetric) for head in model.heads.values())  # type: ignore[type-abstract]
        rewards = [metric for metrics in held for metric in metrics.values()]
        return plugins.fingerprints(
            [*model.heads.values(), *rewards, *model.row_metrics.values(), model.blueprint, *callbacks]
        )

    def _prepare(self) -> dict[str, str]:
        """Make the examples and the layers. Return the examples' fingerprints."""
        model, data, resumed = self.model, self.datamodule, self.resumed
        if resumed:
            stored.split_as(resumed, data)
            model.frozen_folder = resumed.frozen
            self.checkpoint = last if (last := resumed.checkpoint("last")).exists() else None
        needs.gather(data.plan, data.source.pipeline, None if self.checkpoint else model.blueprint)
        for metric in model.row_metrics.values():
            metric.prepare(self.trainer.strategy.root_device)
        data.serve(model)
        data.setup("fit")
        fingerprints = {name: examples.fingerprint for name, examples in data.examples.items()}
        if resumed:
            require(
                stored.data_fingerprints(resumed, data) == fingerprints,
                f"the rows or their features have changed since {resumed.folder} began. "
                f"Restore them, or start a new run from its model with --init {resumed.folder}",
            )
        if resumed and self.checkpoint:
            self._restore(resumed, self.checkpoint)
        else:
            model.build(data.examples["train"])
        model.source = data.source
        model.preview(data)
        return fingerprints

    def _restore(self, run: Run, path: Path) -> None:
        """The checkpoint says what the core is, so the model that the run began from is not needed."""
        changed = f"--resume cannot change the core or the heads. Start a new run with --init {run.folder}"
        stored.upgrade(checkpoint := WholeCheckpoints().load_checkpoint(path), path)
        require(self._began.model.core == self.config.model.core, changed)
        require(
            _monitored(self._began) == _monitored(self.config),
            f"--resume cannot change the score that chooses the best model. Start a new run with --init {run.folder}",
        )
        require(checkpoint["head_names"] == list(self.model.heads), changed)
        self.model.on_load_checkpoint(checkpoint)
        require(_shapes(checkpoint["state_dict"]) == _shapes(self.model.state_dict()), changed)


def _run_to_resume(arguments: Sequence[str]) -> Run | None:
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--run", type=Path)
    folder = parser.parse_known_args(arguments)[0].run
    if "--resume" in arguments:
        return Run.open(folder) if folder else Run.latest()
    return slurm.requeued_run(arguments, folder)


def _with_absolute_paths(config: Namespace) -> Namespace:
    """The saved config has to work from any folder."""
    keys = [f"data.{name}" for name in _FILES]
    for key in (*keys, "model.core.init_args.folder", "model.core.init_args.name"):
        if isinstance(value := config.get(key), str) and value not in (SAMPLE, *BUNDLED):
            name, colon, split = (
                (value, "", "") if Path(value).expanduser().exists() else value.rpartition(":")
            )
            if name and Path(name).expanduser().exists():
                config[key] = f"{Path(name).expanduser().absolute()}{colon}{split}"
    for group, keys in _MODELS.items():
        for plugin, key in product((config.model[group] or {}).values(), keys):
            if isinstance(value := plugin.get(key), str) and value and Path(value).expanduser().exists():
                plugin[key] = str(Path(value).expanduser().absolute())
    return config


def _monitored(config: Namespace) -> tuple[str, Any]:
    name = (config.model.monitor or "bleu4").removeprefix("val/")
    return name, (config.model.metrics or {}).get(name)


def _then(began: dict[str, str], now: dict[str, str]) -> dict[str, str]:
    """A module that has changed on the way is known by all its fingerprints, in their order."""
    changed = {
        name: f"{was} {now[name]}" for name, was in began.items() if not was.endswith(now.get(name, ""))
    }
    return now | began | changed


def _shapes(weights: dict[str, Any]) -> dict[str, Any]:
    return {name: tensor.shape for name, tensor in weights.items()}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
