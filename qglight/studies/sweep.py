"""Running a sweep without an account: a process a trial, then a table and a heat map."""

import hashlib
import json
import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from qglight.configs import find_config
from qglight.errors import InputError, require
from qglight.io.files import read_json, read_yaml, write_json, write_text
from qglight.studies.launch import launch
from qglight.studies.parameters import Trial
from qglight.studies.ranking import Ranking
from qglight.studies.refusals import Refusals
from qglight.studies.results import SWEEP_RECORD, departures
from qglight.studies.trials import Sweep
from qglight.training import plugins
from qglight.training.run import RUNS, Run

log = logging.getLogger(__name__)


def run_sweep(path: Path, flags: Sequence[str]) -> tuple[str, int]:
    """Run the trials that have no result yet. Return the table, and how many failed."""
    sweep = Sweep.read(path)
    given = {argument.partition("=")[0] for argument in sweep.arguments(sweep.trials[0], flags)}
    require(
        not given & {"--run", "--resume"}, "a sweep chooses its own run folders: leave out --run and --resume"
    )
    # Other flags would give other results, so they get another folder.
    folder = RUNS / f"{path.stem}-{_digest([sweep.command, list(flags)])[:6]}"
    plugins.search_working_folder()
    runner = _Runner(sweep, flags, folder)
    runner.run()

    values = [(trial, runner.scores[sweep.name(trial)].get(sweep.metric)) for trial in sweep.trials]
    ranking = Ranking(sweep, values)
    lines = [ranking.table(), ""]
    if picture := ranking.heat_map():
        write_text(folder / "heatmap.svg", picture)
        lines.append(f"Heat map: {folder / 'heatmap.svg'}")
    else:
        (folder / "heatmap.svg").unlink(missing_ok=True)  # it would be of other trials
    return "\n".join([*lines, f"Trials: {folder}"]), sum(value is None for _, value in values)


class _Runner:
    """Runs trials, and keeps sweep.json. `scores` and `configs` go by the names of the trials' folders."""

    def __init__(self, sweep: Sweep, flags: Sequence[str], folder: Path) -> None:
        self.sweep, self.flags, self.folder = sweep, flags, folder
        self.scores: dict[str, dict[str, float]] = {}
        record = folder / SWEEP_RECORD
        self.configs = read_json(record).get("configs", {}) if record.exists() else {}
        self.refusals = Refusals(sweep)

    def run(self) -> None:
        waiting = [trial for trial in self.sweep.trials if not self._recall(trial)]
        total = len(self.sweep.trials)
        if len(waiting) < total:
            log.info(f"{total - len(waiting)} of {total} trials were done before")
        try:
            while waiting:
                if complaint := self.refusals.shared:
                    raise InputError(f"stopped, since every trial would fail alike: {complaint}")
                waiting.remove(trial := self.refusals.next_of(waiting))
                log.info(f"Trial {total - len(waiting)} of {total}: {self._run_of(trial).folder}")
                self._fit(trial)
                self._require_unchanged(trial)  # or the next would run something else
                self._save()
            if complaint := self.refusals.shared:
                raise InputError(f"every trial failed alike: {complaint}")
        finally:
            self._save()

    def _recall(self, trial: Trial) -> bool:
        """Take up what an earlier call left of the trial. Return whether it is finished."""
        self._require_unchanged(trial)
        if scores := _scores(self._run_of(trial), tested="--test" in self.sweep.arguments(trial, self.flags)):
            self._keep(trial, scores, None)
        return bool(scores)

    def _require_unchanged(self, trial: Trial) -> None:
        """Its configs and the code of its plugins have to be those that it began with."""
        run, configs = self._run_of(trial), _config_digest(self.sweep.arguments(trial, self.flags))
        if _has_begun(run):
            cure = (
                f"has changed since {run.folder} began. Restore it, or move {self.folder} away to start again"
            )
            require(self.configs.get(run.folder.name, configs) == configs, f"a config file {cure}")
            edited = plugins.edited(run.code)
            require(not edited, f"the code of {', '.join(edited)} {cure}")
        self.configs[run.folder.name] = configs

    def _fit(self, trial: Trial) -> None:
        run = self._run_of(trial)
        arguments = ["--resume"] if _has_begun(run) else self.sweep.arguments(trial, self.flags)
        wandb = self.sweep.account | {"WANDB_RUN_GROUP": self.folder.name}
        status, complaint = launch([*arguments, f"--run={run.folder}"], wandb)
        self._keep(trial, {} if status else _scores(run, tested=False), complaint)

    def _keep(self, trial: Trial, scores: dict[str, float], complaint: str | None) -> None:
        run = self._run_of(trial)
        self.scores[run.folder.name] = scores
        self.refusals.record(trial, complaint and complaint.replace(run.folder.name, "TRIAL"))
        if scores and self.sweep.metric not in scores:
            log.warning(f"{run.folder} has no {self.sweep.metric}; it has {', '.join(scores)}")

    def _save(self) -> None:
        """A sweep in which no trial began leaves nothing behind."""
        if self.folder.is_dir():
            named = ((trial, self.sweep.name(trial)) for trial in self.sweep.trials)
            trials = [{"trial": t, "run": n, "scores": self.scores[n]} for t, n in named if n in self.scores]
            record = {"metric": self.sweep.metric, "trials": trials, "configs": self.configs}
            write_json(self.folder / SWEEP_RECORD, record)

    def _run_of(self, trial: Trial) -> Run:
        return Run(self.folder / self.sweep.name(trial))


def _has_begun(run: Run) -> bool:
    return (run.folder / "run.json").exists()


def _scores(run: Run, tested: bool) -> dict[str, float]:
    """The kept model's validation scores and any of its own test, or none if the trial is unfinished."""
    if not (_has_begun(run) and (scores := run.facts.get("result"))):
        return {}
    results: dict[str, Any] = {}
    with suppress(InputError):  # it is untested, or has been trained further since
        results = run.results()
    if results and not departures(run, results):
        scores |= {f"test/{name}": value for name, value in results.items() if isinstance(value, float)}
    elif tested:
        return {}
    return {name: value for name, value in scores.items() if math.isfinite(value)}


def _config_digest(arguments: Sequence[str]) -> str:
    """Of the settings in the config files that the arguments name."""
    words = [word for argument in arguments for word in argument.split("=", 1)]
    settings = []
    for name in (value for option, value in pairwise(words) if option in ("--config", "-c")):
        with suppress(InputError, OSError):  # the trial will say what is wrong with it
            settings.append(read_yaml(find_config(name)))
    return _digest(repr(settings))[:16]


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
