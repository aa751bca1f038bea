"""Which entries are one system, and what it is called."""

import json
import logging
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from qglight.errors import InputError, require
from qglight.studies.entries import Entry
from qglight.studies.results import is_trial
from qglight.studies.trials import SEED
from qglight.training import plugins, stored
from qglight.training.run import Run

log = logging.getLogger(__name__)

Systems = dict[str, list[Entry]]

# The values at which newer settings change nothing.
_AS_BEFORE = {"patience": 1, "title": False, "layers": 1, "lexical": False}
# Settings that leave the model as it is. The rows count by their fingerprints, wherever their files lie.
_NOT_THE_RECIPE = {
    *(SEED, "wandb", "test", "checkpoint_seconds"),
    *(
        f"trainer.{name}"
        for name in ("logger", "log_every_n_steps", "enable_progress_bar", "default_root_dir")
    ),
    *(f"data.{split}{end}" for split in ("train", "val", "test") for end in ("", "_titles")),
    "data.cache_dir",
}


def systems_of(entries: Sequence[Entry]) -> Systems:
    """Runs that differ only in their seed are one system. Any other entry is a system by itself."""
    recipes: dict[str, list[Entry]] = {}
    for entry in entries:
        recipes.setdefault(_recipe(entry), []).append(entry)
    groups = [part for group in recipes.values() for part in _by_what_ran(group)]
    groups.sort(key=lambda group: entries.index(group[0]))
    names = distinct([_name(group[0]) for group in groups], [group[0].path for group in groups])
    return dict(zip(names, groups, strict=True))


def one_for_each_seed(group: Sequence[Entry]) -> list[Entry]:
    """A copy or a rerun is no new evidence, and would shrink the deviation."""
    seeds: dict[Any, Entry] = {}
    for entry in group:
        seed = entry.run.settings.get(SEED) if entry.run else None
        if (first := seeds.setdefault(seed, entry)) is not entry:
            pair = f"{first.path} and {entry.path} have one recipe and one seed"
            require(
                entry.rows == first.rows,
                f"{pair}, but other predictions. Leave one out, or give its predictions.jsonl as another system",
            )
            log.warning(f"{pair}, so they count as one run.")
    return list(seeds.values())


def find_system(name: str, systems: Systems) -> str:
    """By its name, or by the path of one of its entries."""
    path = Path(name).expanduser().resolve()
    found = [key for key, group in systems.items() if any(entry.path.resolve() == path for entry in group)]
    if name not in systems and not found:
        raise InputError(
            f"the baseline {name!r} is none of the runs compared, nor one of: {', '.join(systems)}"
        )
    return name if name in systems else found[0]


def distinct(names: Sequence[str], paths: Sequence[Path]) -> list[str]:
    """Paths take the place of names that clash."""
    counts = Counter(names)
    names = [name if counts[name] == 1 else str(path) for name, path in zip(names, paths, strict=True)]
    return names if len(set(names)) == len(names) else list(map(str, paths))


def _by_what_ran(group: list[Entry]) -> list[list[Entry]]:
    """Part the runs of one recipe by their rows, their plugins' code and spaCy's minor version."""
    runs = [entry.run for entry in group if entry.run]
    if len(runs) < 2:
        return [group]
    recorded = [run.facts["plugins"] for run in runs if "plugins" in run.facts]
    mixed = 0 < len(recorded) < len(runs)
    # Formats 1 and 2 recorded no code. They are taken to have run the built-in heads that all the others ran.
    assumed = {
        name: was
        for name, was in (recorded[0] if recorded else {}).items()
        if plugins.is_built_in(name) and all(code.get(name) == was for code in recorded)
    }
    ran = [_what_ran(run, mixed, assumed) for run in runs]
    for run, own in zip(runs, ran, strict=True):
        if different := [name for name in ran[0] | own if own.get(name) != ran[0].get(name)]:
            log.info(
                f"{runs[0].folder} and {run.folder} are two systems: they differ in {', '.join(different)}."
            )
    parts: dict[str, list[Entry]] = {}
    for entry, own in zip(group, ran, strict=True):
        parts.setdefault(json.dumps(own, sort_keys=True), []).append(entry)
    return list(parts.values())


def _what_ran(run: Run, mixed: bool, assumed: dict[str, str]) -> dict[str, Any]:
    """Among runs of `mixed` formats, an earlier one's fingerprints are made anew, if its rows are still there."""
    facts = run.facts
    rows = facts["data"]
    with suppress(InputError, OSError):
        rows = stored.data_fingerprints(run) if mixed else rows
    code = {f"the code of {name}": was for name, was in facts.get("plugins", assumed).items()}
    return {"their rows": rows, "spaCy's version": facts.get("spacy", "3.8").split(".")[:2], **code}


def _recipe(entry: Entry) -> str:
    if not entry.run:
        return str(entry.path)
    settings = _recipe_settings(entry.run.settings)
    decoding = _recipe_settings(entry.results["decoding"])
    return json.dumps([settings, "result" in entry.run.facts, decoding], sort_keys=True)


def _recipe_settings(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """A setting that is null is the same as one that did not exist yet, as is one of `_AS_BEFORE`."""
    return {
        str(key): _recipe_settings(value, f"{prefix}{key}.") if isinstance(value, dict) else value
        for key, value in settings.items()
        if value not in (None, _AS_BEFORE.get(key)) and f"{prefix}{key}" not in _NOT_THE_RECIPE
    }


def _name(entry: Entry) -> str:
    path = (entry.run.folder if entry.run else entry.path).resolve()
    if not entry.run:
        return path.name if path.is_dir() else Path(entry.path.name.removesuffix(".gz")).stem
    name = re.sub(r"-[0-9a-f]{4}$", "", path.name) if is_trial(entry.run) else path.name
    return re.sub(r"[,_-]?seed[=_-]?\d+", "", name).strip(",_-") or name
