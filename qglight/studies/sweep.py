"""Running a sweep without an account: a process a trial, then a table and a heat map."""

import hashlib
import json
import logging
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qglight.errors import require
from qglight.io.files import read_json, write_json, write_text
from qglight.studies.pictures import heat_map
from qglight.studies.tables import markdown
from qglight.studies.trials import Sweep, Trial, label
from qglight.training.run import RUNS, Run

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """`scores` holds the kept model's validation scores and any test scores. A failed trial has none."""

    trial: Trial
    run: str
    scores: dict[str, float]


def run_sweep(path: Path, flags: Sequence[str]) -> tuple[str, int]:
    """Run the trials that have no result yet. Return the table, and how many failed."""
    sweep = Sweep.read(path)
    require(
        not any(f.split("=")[0] in ("--run", "--resume") for f in flags),
        "a sweep chooses its own run folders",
    )
    # Other flags would give other results, so they get another folder.
    recipe = hashlib.sha256(json.dumps([sweep.command, list(flags)]).encode()).hexdigest()[:6]
    folder, outcomes = RUNS / f"{path.stem}-{recipe}", []
    for number, trial in enumerate(sweep.trials, 1):
        run, arguments = Run(folder / sweep.name(trial)), sweep.arguments(trial, flags)
        done = _scores(run, "--test" in arguments)
        log.info(f"Trial {number} of {len(sweep.trials)}: {run.folder}{' (done before)' if done else ''}")
        if not done:
            arguments = ["--resume"] if (run.folder / "run.json").exists() else arguments
            command = [sys.executable, "-m", "qglight", "fit", *arguments, f"--run={run.folder}"]
            status = subprocess.run(command, stdout=2).returncode
            done = {} if status else _scores(run, tested=False)
        if done and sweep.metric not in done:
            log.warning(f"The trial has no {sweep.metric}; it has {', '.join(done)}")
        outcomes.append(Outcome(trial, run.folder.name, done))
        write_json(folder / "sweep.json", {"metric": sweep.metric, "trials": list(map(vars, outcomes))})

    text = _table(sweep, outcomes)
    if len(sweep.varied) == 2 and any(sweep.metric in outcome.scores for outcome in outcomes):
        write_text(folder / "heatmap.svg", _heat_map(sweep, outcomes))
        text += f"\n\nHeat map: {folder / 'heatmap.svg'}"
    return f"{text}\nTrials: {folder}", sum(sweep.metric not in outcome.scores for outcome in outcomes)


def _scores(run: Run, tested: bool) -> dict[str, float]:
    results = run.folder / "metrics.json"
    if not (run.folder / "run.json").exists() or (tested and not results.exists()):
        return {}
    test = read_json(results) if results.exists() else {}
    return run.facts.get("result", {}) | {
        f"test/{name}": v for name, v in test.items() if isinstance(v, float)
    }


def _table(sweep: Sweep, outcomes: list[Outcome]) -> str:
    def rank(outcome: Outcome) -> float:
        value = outcome.scores.get(sweep.metric)
        return float("inf") if value is None else -value if sweep.maximize else value

    rows = [
        [
            *(str(outcome.trial[name]) for name in sweep.varied),
            f"{outcome.scores[sweep.metric]:.2f}" if sweep.metric in outcome.scores else "failed",
        ]
        for outcome in sorted(outcomes, key=rank)
    ]
    return markdown([*sweep.varied, sweep.metric], rows)


def _heat_map(sweep: Sweep, outcomes: list[Outcome]) -> str:
    """Darker is better."""
    axes = []
    for name in sweep.varied:
        values = [outcome.trial[name] for outcome in outcomes]
        values = sorted(values) if all(isinstance(value, int | float) for value in values) else values
        axes.append(list(dict.fromkeys(label(name, value) for value in values)))
    cells = {
        tuple(label(name, outcome.trial[name]) for name in sweep.varied): outcome.scores[sweep.metric]
        for outcome in outcomes
        if sweep.metric in outcome.scores
    }
    worst, best = sorted([min(cells.values()), max(cells.values())], reverse=not sweep.maximize)
    grid = [[cells.get((row, column)) for column in axes[1]] for row in axes[0]]
    shades = [[None if v is None else (v - worst) / (best - worst or 1) for v in row] for row in grid]
    return heat_map(
        axes[0], axes[1], shades, [["" if v is None else f"{v:.2f}" for v in row] for row in grid]
    )
