"""The settings of a score, and where a run keeps scores of different settings so that none replaces another."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from qglight.errors import InputError
from qglight.io.files import read_json
from qglight.models.folder import describe_model
from qglight.search import Decoding
from qglight.studies.measuring import Measured
from qglight.training.run import Run

log = logging.getLogger(__name__)

SWEEP_RECORD = "sweep.json"

_FILES = ("predictions.jsonl", "report.html", "metrics.json")


def departures(run: Run, results: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in which a test differed from the run's own, which are those of `fit --test`."""
    found = {"rows": results["test_rows"][:12]} if results["test_rows"] != run.facts["test_rows"] else {}
    found |= {"protocol": "grouped"} if "protocol:grouped" in results["signature"] else {}
    model = describe_model(run.folder)[1] if run.model.is_dir() else run.settings["model"]
    own = asdict(Decoding(**model["decoding"]))
    found |= {name: value for name, value in results["decoding"].items() if value != own.get(name)}
    if model.get("kind") == "pretrained":  # which by default runs in whatever suits the device
        found.pop("runtime", None)
    return found | ({"runtime": runtime} if (runtime := results.get("runtime_asked")) else {})


def is_trial(run: Run) -> bool:
    return (run.folder.resolve().parent / SWEEP_RECORD).exists()


def make_place(run: Run, results: Mapping[str, Any]) -> Path:
    """The folder for new results: the run's, whose earlier results then move to tests/, or one in tests/."""
    new = departures(run, results)
    earlier = departures(run, read_json(run.scores)) if run.scores.is_file() else new
    if earlier == new:
        return run.folder
    same_rows = new.get("rows") == earlier.get("rows")
    # A sweep's table and `compare` read a trial's folder, which has to stay like the other trials'.
    if new and (is_trial(run) if same_rows else "rows" in new):
        return _aside(run, new)
    (aside := _aside(run, earlier)).mkdir(parents=True, exist_ok=True)
    for name in _FILES:
        if (run.folder / name).is_file():
            (run.folder / name).replace(aside / name)
    log.info(f"Moved the results of other settings to {aside}")
    return run.folder


def with_earlier_scores(
    results: dict[str, Any], measured: Measured, folder: Path
) -> tuple[dict[str, Any], Measured]:
    """If `folder` has the same test, keep those of its scores that were not measured again."""
    earlier = read_json(path) if (path := folder / "metrics.json").is_file() else {}
    same = ("model", "signature", "test_rows", "decoding", "bleu1")
    if any(earlier.get(name) != results.get(name) for name in same):
        return results, measured
    with suppress(InputError, OSError, ValueError):  # its predictions are damaged, and about to be replaced
        measured = Measured.read(earlier, folder / "predictions.jsonl") | measured
    kept = {name: earlier.get(name) for name in ("meteor", "round_trip", "verifier") if results[name] is None}
    return results | kept | measured.results, measured


def _aside(run: Run, settings: Mapping[str, Any]) -> Path:
    parts = (value if name == "rows" else f"{name}={value}" for name, value in settings.items())
    return run.folder / "tests" / (",".join(parts) or "default")
