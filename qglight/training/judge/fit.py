"""`qglight fit-judge`: from labelled rows to the folder of a judge of one's own."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI
from torchmetrics.functional.classification import binary_auroc

from qglight.configs import SHIPPED
from qglight.errors import require
from qglight.io.files import ASSETS, read_json
from qglight.models.judge import Judge
from qglight.training.arguments import expand, short_errors
from qglight.training.judge.data import JudgeData
from qglight.training.judge.lessons import Lesson
from qglight.training.judge.module import JudgeTuning, calibrate
from qglight.training.lightning import ProgressBar, quiet_lightning

log = logging.getLogger(__name__)

_PARSER = {
    "prog": "qglight fit-judge",
    "description": "Train a judge of your own on labelled rows.",
    "exit_on_error": False,
    "allow_abbrev": False,
}
_TRAINER = {"logger": False, "enable_checkpointing": False, "enable_model_summary": False}


class OwnJudge(JudgeTuning):
    """A judge that goes on learning.

    Args:
        init: The folder of the judge to start from. By default, the one that ships with qglight.
        lr: The encoder's highest learning rate.
    """

    def __init__(self, init: str | None = None, lr: float = 3e-5) -> None:
        require(lr > 0, "model.lr must be more than 0")
        super().__init__(Judge.load(init), lr)


class JudgeCLI(LightningCLI):
    """Builds the trainer, the module and the data. The shipped `judge.yaml` gives whatever is not set."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.arguments = [f"--config={SHIPPED / 'judge.yaml'}", *arguments]
        with short_errors():
            super().__init__(
                OwnJudge,
                JudgeData,
                save_config_callback=None,
                trainer_defaults=dict(_TRAINER),
                parser_kwargs=dict(_PARSER),
                run=False,
                auto_configure_optimizers=False,
                load_from_checkpoint_support=False,
            )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--output", type=str, required=True, help="The folder for the judge.")
        parser.add_argument("--init", type=str | None, help="Start from this judge, not the one that ships.")
        parser.link_arguments("init", "model.init")

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        self.config = parser.parse_args(expand(self.arguments))
        self.output = Path(self.config.output).expanduser()
        _require_free(self.output)

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        if self.config.trainer.enable_progress_bar is not False:
            self.trainer_defaults["callbacks"] = [ProgressBar()]
        trainer = super().instantiate_trainer(**kwargs)
        require(trainer.world_size == 1, "a judge trains on one device: set trainer.devices to 1")
        return trainer


def fit_judge(arguments: Sequence[str]) -> str:
    """Train, calibrate and save as the arguments say, and tell what came of it."""
    quiet_lightning()
    cli = JudgeCLI(arguments)
    data, held, device = cli.datamodule, cli.datamodule.held_out, cli.trainer.strategy.root_device
    before = auc(Judge.load(cli.config.init).for_use(device), held) if held else None
    cli.trainer.fit(cli.model, datamodule=data)
    require(
        all(weight.isfinite().all() for weight in cli.model.parameters()),
        "the training diverged, so nothing was saved: lower --model.lr",
    )
    with TemporaryDirectory() as scratch:  # saving rounds the weights, and it is those that are measured
        cli.model.model.save(Path(scratch, "judge"))
        judge = Judge.load(Path(scratch, "judge")).to(device)
    if held:
        calibrate(judge, held)
    judge.save(cli.output)

    trained = f"Judge: {cli.output} (trained on {len(data.lessons):,} rows)"
    if before is None:
        return f"{trained}\nNo rows were held out, so it is unmeasured and keeps its calibration. That takes about 100."
    after = auc(judge.for_use(device), held)
    if after < before:
        log.warning("It ranks the held-out rows worse than the judge that it started from.")
    return f"{trained}\nAUC on {len(held):,} held-out rows: {before:.3f} before, {after:.3f} after"


def auc(judge: Judge, lessons: Sequence[Lesson]) -> float:
    """How often a sound question gets a higher quality than one that is not."""
    qualities = torch.tensor([verdict.quality for verdict in judge.verdicts([one.asked for one in lessons])])
    return float(binary_auroc(qualities, torch.tensor([lesson.sound for lesson in lessons])))


def _require_free(folder: Path) -> None:
    """Only another judge of the user's is replaced."""
    require(not folder.is_file(), f"{folder} is a file: name a folder for the judge")
    require(
        not folder.resolve().is_relative_to(ASSETS.resolve()), f"{folder} is qglight's own: name a new folder"
    )
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    require(nearest.is_dir() and os.access(nearest, os.W_OK), f"cannot write to {folder}")
    if folder.exists() and not all(entry.name.startswith(".") for entry in folder.iterdir()):
        description = read_json(folder / "model.json") if (folder / "model.json").is_file() else None
        require(
            isinstance(description, dict) and description.get("kind") == Judge.kind,
            f"{folder} is not empty and holds no judge: name a new folder",
        )
