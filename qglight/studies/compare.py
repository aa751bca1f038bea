"""Comparing tested runs: means over seeds, and intervals against a baseline."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from qglight.errors import InputError, require
from qglight.io.files import read_json, read_lines, read_yaml
from qglight.metrics import diagnostics, scoring
from qglight.metrics.significance import TESTED, paired_bootstrap, paragraph_sums
from qglight.training.run import Run

_LABELS = scoring.LABELS | diagnostics.LABELS
_COLUMNS = ("bleu4", "rouge_l", "meteor", "length_ratio", *diagnostics.LABELS)
_NOT_THE_RECIPE = ("seed_everything", "wandb", "test", "checkpoint_seconds")


def compare(folders: Sequence[Path], baseline: str | None = None) -> dict[str, Any]:
    """Runs that differ only in their seed are one system. The baseline is a system's name or one of its runs."""
    runs = list({run.folder.resolve(): run for folder in folders for run in _runs_in(folder)}.values())
    results = {run: _results(run) for run in runs}
    first = results[runs[0]]
    for run, result in results.items():
        pair = f"{runs[0].folder} and {run.folder}"
        require(
            result["test_rows"] == first["test_rows"],
            f"{pair} were scored on different rows: test them again",
        )
        signatures = f"{first['signature']} and {result['signature']}"
        require(
            result["signature"] == first["signature"],
            f"{pair} were scored by different protocols: {signatures}",
        )

    systems = _systems(results)
    base = _find(baseline, systems)
    protocol: Any = "grouped" if "protocol:grouped" in first["signature"] else "single"
    sums = {
        name: [paragraph_sums(_predictions(run), protocol) for run in group]
        for name, group in systems.items()
    }
    return {
        "signature": first["signature"],
        "baseline": base,
        "systems": {
            name: {
                "runs": {run.folder.name: {key: results[run][key] for key in _LABELS} for run in group},
                "scores": {key: _spread([results[run][key] for run in group]) for key in _LABELS},
                "against_baseline": paired_bootstrap(sums[name], sums[base]) if name != base else None,
            }
            for name, group in systems.items()
        },
    }


def format_comparison(comparison: dict[str, Any], table: Callable[[list[str], list[list[str]]], str]) -> str:
    """Two tables: each system's mean ± standard deviation, and its difference from the baseline."""
    systems = comparison["systems"]
    columns = [key for key in _COLUMNS if any(system["scores"][key] for system in systems.values())]
    tested = [key for key in TESTED if key in columns]
    scores = [
        [name, str(len(s["runs"])), *(_cell(s["scores"][key]) for key in columns)]
        for name, s in systems.items()
    ]
    intervals = [
        [name, *("{difference:+.2f} [{low:+.2f}, {high:+.2f}]".format(**found[key]) for key in tested)]
        for name, system in systems.items()
        if (found := system["against_baseline"])
    ]
    tables = [table(["System", "Runs", *(_LABELS[key] for key in columns)], scores)]
    if intervals:
        header = [f"Against {comparison['baseline']}, 95% interval", *(f"Δ {_LABELS[key]}" for key in tested)]
        tables.append(table(header, intervals))
    return "\n\n".join(tables)


def _runs_in(folder: Path) -> list[Run]:
    """A run folder, or a sweep's folder of them."""
    trials = (
        [] if (folder / "run.json").exists() else sorted(file.parent for file in folder.glob("*/run.json"))
    )
    return [Run.open(trial) for trial in trials or [folder]]


def _results(run: Run) -> dict[str, Any]:
    path = run.folder / "metrics.json"
    require(path.is_file(), f"{run.folder} has not been tested: run `qglight test --run {run.folder}`")
    return read_json(path)


def _predictions(run: Run) -> list[dict[str, str]]:
    return [json.loads(line) for line in read_lines(run.folder / "predictions.jsonl")]


def _systems(results: dict[Run, dict[str, Any]]) -> dict[str, list[Run]]:
    recipes: dict[str, list[Run]] = {}
    for run, result in results.items():
        config = {key: value for key, value in read_yaml(run.config).items() if key not in _NOT_THE_RECIPE}
        recipe = json.dumps([config, run.facts["data"], result["decoding"]], sort_keys=True)
        recipes.setdefault(recipe, []).append(run)
    systems: dict[str, list[Run]] = {}
    for group in recipes.values():
        folder = group[0].folder.resolve()
        name = (
            re.sub(r"-[0-9a-f]{4}$", "", folder.name)
            if (folder.parent / "sweep.json").exists()
            else folder.name
        )
        name = re.sub(r"[,_-]?seed[=_-]?\d+", "", name).strip(",_-") or name
        systems[str(group[0].folder) if name in systems else name] = group
    return systems


def _find(baseline: str | None, systems: dict[str, list[Run]]) -> str:
    for name, group in systems.items():
        if baseline in (None, name) or any(
            run.folder.resolve() == Path(str(baseline)).resolve() for run in group
        ):
            return name
    raise InputError(
        f"the baseline {baseline!r} is none of the runs compared, nor one of: {', '.join(systems)}"
    )


def _spread(values: list[Any]) -> dict[str, float | None] | None:
    if None in values:
        return None
    return {"mean": fmean(values), "deviation": stdev(values) if len(values) > 1 else None}


def _cell(spread: dict[str, float | None] | None) -> str:
    if spread is None:
        return ""
    return f"{spread['mean']:.2f}" + ("" if spread["deviation"] is None else f" ± {spread['deviation']:.2f}")
