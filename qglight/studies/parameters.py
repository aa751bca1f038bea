"""The values that a sweep file's parameters take, as W&B's `sweeps` package reads them."""

import itertools
import math
import random
from collections.abc import Iterable
from typing import Any

from qglight.errors import InputError, require

Trial = dict[str, Any]
Parameter = dict[str, Any]

_MOST_TRIALS = 10_000
_DISTRIBUTIONS = ("uniform", "int_uniform", "q_uniform", "log_uniform_values", "q_log_uniform_values")


def trials_of(parameters: Any, method: Any, cap: Any) -> list[Trial]:
    """The distinct trials that a file's `parameters`, `method` and `run_cap` ask for."""
    if not (
        isinstance(parameters, dict) and parameters and all(isinstance(p, dict) for p in parameters.values())
    ):
        raise InputError("write each of the parameters as in `model.optimizer.lr: {values: [0.001, 0.002]}`")
    require(cap is None or (isinstance(cap, int) and cap >= 1), "run_cap must be a whole number of trials")
    require(method in ("grid", "random"), f"the method must be grid or random here, not {method!r}")
    count = cap if cap and cap <= _MOST_TRIALS else _MOST_TRIALS + 1
    if method == "grid":
        axes = [itertools.islice(_grid(*item), count) for item in parameters.items()]
        rows = list(itertools.islice(itertools.product(*axes), count))
    else:
        require(cap, "a random sweep needs run_cap, the number of trials")
        rng = random.Random(0)  # a restart then asks for the same trials
        rows = [tuple(_draw(rng, *item) for item in parameters.items()) for _ in range(count)]
    require(
        len(rows) <= _MOST_TRIALS, f"a sweep has at most {_MOST_TRIALS:,} trials: set a run_cap below that"
    )
    return list({repr(row): dict(zip(map(str, parameters), row, strict=True)) for row in rows}.values())


def _grid(name: str, parameter: Parameter) -> Iterable[Any]:
    if not _is_range(parameter):
        return _listed(name, parameter)
    kind, low, high, step = _range(name, parameter)
    if kind == "int_uniform":
        return range(int(low), int(high) + 1)
    require(kind == "q_uniform", f"{name}: a grid takes values, int_uniform or q_uniform, but not {kind}")
    return (_tidy(low + step * index) for index in range(math.ceil((high - low) / step)))  # as `np.arange`


def _draw(rng: random.Random, name: str, parameter: Parameter) -> Any:
    if not _is_range(parameter):
        return rng.choices(_listed(name, parameter), parameter.get("probabilities"))[0]
    kind, low, high, step = _range(name, parameter)
    if kind == "int_uniform":
        return rng.randint(int(low), int(high))
    value = math.exp(rng.uniform(math.log(low), math.log(high))) if "log" in kind else rng.uniform(low, high)
    if kind.startswith("q_"):
        first, last = math.ceil(_tidy(low / step)), math.floor(_tidy(high / step))
        require(first <= last, f"{name}: no multiple of q lies between min and max")
        return _tidy(step * min(max(round(value / step), first), last))
    # Four digits keep a folder's name short. A narrow range needs them after those that its ends share.
    shared = max(int(math.log10(max(abs(low), abs(high)) / (high - low))), 0)
    return min(max(float(f"{value:.{4 + shared}g}"), low), high)


def _is_range(parameter: Parameter) -> bool:
    return {"min", "max"} <= parameter.keys()


def _listed(name: str, parameter: Parameter) -> list[Any]:
    values = [parameter["value"]] if "value" in parameter else parameter.get("values")
    if not (isinstance(values, list) and values):
        raise InputError(f"{name} needs a value, a list of values, or a min and a max")
    return values


def _range(name: str, parameter: Parameter) -> tuple[str, float, float, float]:
    """The distribution, min, max and q. Ends written without a point mean whole numbers."""
    whole = isinstance(parameter["min"], int) and isinstance(parameter["max"], int)
    kind = parameter.get("distribution", "int_uniform" if whole else "uniform")
    require(kind in _DISTRIBUTIONS, f"{name}: the distribution must be one of {', '.join(_DISTRIBUTIONS)}")
    require(whole or kind != "int_uniform", f"{name}: int_uniform needs whole numbers as min and max")
    require("q" not in parameter or kind.startswith("q_"), f"{name}: q needs `distribution: q_uniform`")
    try:  # YAML reads 1e-4 as text
        low, high, step = float(parameter["min"]), float(parameter["max"]), float(parameter.get("q", 1))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: min, max and q must be numbers") from error
    require(-math.inf < low < high < math.inf, f"{name}: min must be less than max, and both finite")
    require(0 < step < math.inf, f"{name}: q must be positive")
    require(low > 0 or "log" not in kind, f"{name}: {kind} needs a positive min")
    return kind, low, high, step


def _tidy(value: float) -> float:
    """0.3 for 0.30000000000000004, and 2 for 2.0, which a flag for whole numbers would refuse."""
    value = float(f"{round(value, 15):.12g}")
    return int(value) if value.is_integer() else value
