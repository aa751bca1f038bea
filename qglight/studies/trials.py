"""A W&B sweep file, and the trials that it asks for."""

import hashlib
import itertools
import json
import math
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from qglight.errors import InputError, require
from qglight.io.files import read_yaml

_KEYS = {
    "name",
    "description",
    "program",
    "project",
    "entity",
    "method",
    "metric",
    "parameters",
    "command",
    "run_cap",
}
_DISTRIBUTIONS: dict[str, Callable[[random.Random, Any, Any], float]] = {
    "uniform": lambda rng, low, high: rng.uniform(low, high),
    "int_uniform": lambda rng, low, high: rng.randint(int(low), int(high)),
    "log_uniform_values": lambda rng, low, high: math.exp(rng.uniform(math.log(low), math.log(high))),
}

Trial = dict[str, Any]


@dataclass(frozen=True)
class Sweep:
    """`command` holds the arguments of `qglight fit`, with "${args}" where a trial's go."""

    trials: list[Trial]
    command: list[str]
    metric: str
    maximize: bool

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
            trials = _trials(settings)
        except (ValueError, TypeError) as error:
            raise InputError(f"{path}: {error}") from error
        return cls(trials, command[2:], metric.get("name", "val/bleu4"), goal == "maximize")

    @property
    def varied(self) -> list[str]:
        return [
            name
            for name in self.trials[0]
            if any(trial[name] != self.trials[0][name] for trial in self.trials)
        ]

    def arguments(self, trial: Trial, flags: Sequence[str]) -> list[str]:
        """The user's flags override the file's command and any config, but not the trial's other values."""
        given = {name: f"--{name}={v if isinstance(v, str) else json.dumps(v)}" for name, v in trial.items()}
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


def label(name: str, value: Any) -> str:
    if name == "config":
        return Path(str(value)).stem
    short = name.replace("seed_everything", "seed").replace("init_args.", "")
    short = re.sub(r"^(model\.(heads\.|core\.)?|trainer\.|data\.)", "", short)
    return f"{short}={value:g}" if isinstance(value, float) else f"{short}={value}"


def _trials(settings: dict[str, Any]) -> list[Trial]:
    parameters, method, cap = (settings.get(key) for key in ("parameters", "method", "run_cap"))
    if not (
        isinstance(parameters, dict) and parameters and all(isinstance(p, dict) for p in parameters.values())
    ):
        raise InputError("write each of the parameters as in `model.optimizer.lr: {values: [0.001, 0.002]}`")
    require(cap is None or (isinstance(cap, int) and cap >= 1), "run_cap must be a whole number of trials")
    require(method in ("grid", "random"), f"the method must be grid or random here, not {method!r}")
    if method == "grid":
        rows = list(
            itertools.islice(itertools.product(*(_values(*item) for item in parameters.items())), cap)
        )
    else:
        require(cap, "a random sweep needs run_cap, the number of trials")
        rng = random.Random(0)  # a restart then asks for the same trials
        rows = [tuple(_draw(rng, *item) for item in parameters.items()) for _ in range(cap or 0)]
    return list({repr(row): dict(zip(parameters, row, strict=True)) for row in rows}.values())


def _values(name: str, parameter: dict[str, Any]) -> list[Any]:
    if "value" in parameter:
        return [parameter["value"]]
    if all(isinstance(parameter.get(end), int) for end in ("min", "max")) and "distribution" not in parameter:
        parameter = {"values": list(range(parameter["min"], parameter["max"] + 1))}
    require(
        isinstance(parameter.get("values"), list) and parameter["values"], f"{name} needs a list of values"
    )
    return parameter["values"]


def _draw(rng: random.Random, name: str, parameter: dict[str, Any]) -> Any:
    if not {"min", "max"} <= parameter.keys():
        return rng.choices(_values(name, parameter), parameter.get("probabilities"))[0]
    whole = isinstance(parameter["min"], int) and isinstance(parameter["max"], int)  # as W&B reads them
    kind = parameter.get("distribution", "int_uniform" if whole else "uniform")
    require(kind in _DISTRIBUTIONS, f"{name}: the distribution must be one of {', '.join(_DISTRIBUTIONS)}")
    value = _DISTRIBUTIONS[kind](rng, float(parameter["min"]), float(parameter["max"]))
    return value if isinstance(value, int) else float(f"{value:.4g}")
