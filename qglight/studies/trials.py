"""A W&B sweep file, and the trials that it asks for."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from qglight.errors import InputError, require
from qglight.io.files import read_yaml
from qglight.studies.parameters import Trial, trials_of

SEED = "seed_everything"

_ACCOUNT = {"project": "WANDB_PROJECT", "entity": "WANDB_ENTITY"}
_KEYS = {"name", "description", "program", "method", "metric", "parameters", "command", "run_cap", *_ACCOUNT}


@dataclass(frozen=True)
class Sweep:
    """`command` holds the arguments of `qglight fit`, with "${args}" where a trial's go.

    `account` holds the file's project and entity, as W&B's environment variables.
    """

    trials: list[Trial]
    command: list[str]
    metric: str
    maximize: bool
    account: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> Self:
        settings = read_yaml(path)
        if unknown := settings.keys() - _KEYS:
            raise InputError(f"{path}: `qglight sweep` does not know the key {min(map(str, unknown))!r}")
        command, metric = settings.get("command"), settings.get("metric") or {}
        command = [str(part) for part in command if part != "${env}"] if isinstance(command, list) else []
        require(
            command[:2] == ["qglight", "fit"] and "${args}" in command,
            f'{path} needs a line like: command: [qglight, fit, --config=squad-fast.yaml, "${{args}}"]',
        )
        require(isinstance(metric, dict), f"{path}: write the metric as {{name: val/bleu4, goal: maximize}}")
        goal = metric.get("goal", "minimize") if metric else "maximize"  # W&B's default for a named metric
        require(goal in ("maximize", "minimize"), f"{path}: the metric's goal is maximize or minimize")
        try:
            trials = trials_of(*(settings.get(key) for key in ("parameters", "method", "run_cap")))
            json.dumps(trials)  # a date, say, cannot become a flag
        except (ValueError, TypeError) as error:
            raise InputError(f"{path}: {error}") from error
        account = {variable: str(settings[key]) for key, variable in _ACCOUNT.items() if settings.get(key)}
        return cls(trials, command[2:], str(metric.get("name", "val/bleu4")), goal == "maximize", account)

    @cached_property
    def varied(self) -> list[str]:
        first = self.trials[0]
        return [name for name in first if any(trial[name] != first[name] for trial in self.trials)]

    def arguments(self, trial: Trial, flags: Sequence[str]) -> list[str]:
        """The user's flags override the file's command and any config, but not the trial's other values."""
        given = {name: flag(name, value) for name, value in trial.items()}
        at = self.command.index("${args}")
        configs = [given.pop("config")] if "config" in given else []
        return [
            *self.command[:at],
            *configs,
            *self.command[at + 1 :],
            "--wandb=null",
            *flags,
            *given.values(),
        ]

    def name(self, trial: Trial) -> str:
        """A folder name that shows the trial's values."""
        shown = ",".join(label(name, trial[name]) for name in self.varied) or "trial"
        digest = hashlib.sha256(json.dumps(trial, sort_keys=True).encode()).hexdigest()[:4]
        return re.sub(r"[^\w.,=+-]", "_", shown)[:150] + f"-{digest}"


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def flag(name: str, value: Any) -> str:
    return f"--{name}={as_text(value)}"


def label(name: str, value: Any) -> str:
    if name == "config":
        return Path(str(value)).stem
    short = name.replace(SEED, "seed").replace("init_args.", "")
    short = re.sub(r"^(model\.(heads\.|core\.)?|trainer\.|data\.)", "", short)
    return f"{short}={value:.12g}" if isinstance(value, float) else f"{short}={value}"
