"""Runs and checkpoints of earlier formats: their splits, their fingerprints, and what they left unsaid."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import spacy
import torch

from qglight.cores.base import Core
from qglight.cores.plugins import BUILT_IN, find_core
from qglight.errors import require
from qglight.io.files import ASSETS, read_json
from qglight.models.folder import SHIPPED, Saved, describe_core, describe_model, rebuild_core
from qglight.settings import instantiate
from qglight.text.annotate import Annotator
from qglight.training.data.cache import fingerprint
from qglight.training.data.module import QuestionData
from qglight.training.run import Run

CHECKPOINT_FORMAT = 2
FIRST_SHIPPED = ASSETS / "squad-format-1.json.gz"  # the model.json that qglight:squad meant in format 1


def run_data(run: Run, **changes: Any) -> QuestionData:
    """The run's data, split as it was when the run began."""
    return split_as(run, QuestionData(**run.settings["data"] | changes))


def split_as(run: Run, data: QuestionData) -> QuestionData:
    version = run.facts["format"]
    data.plan = replace(data.plan, bounded=version > 1, few=data.plan.few if version > 2 else 0)
    return data


def data_fingerprints(run: Run, data: QuestionData | None = None) -> dict[str, str]:
    """The run's, as today's format has them. Where its rows have changed since, they stay as they were stored.

    Formats 1 and 2 hashed spaCy's version with the rows and did not say which it was, so it has to be found.
    """
    began = run.facts["data"]
    if run.facts["format"] > 2:
        return began
    data = data or run_data(run)
    splits, annotator = data.splits(), Annotator(data.source)
    for version in (spacy.about.__version__, *(f"3.8.{patch}" for patch in range(40))):
        if all(
            fingerprint(splits[name], annotator, f" {version}") == began[name] for name in reversed(began)
        ):
            return {name: fingerprint(splits[name], annotator) for name in began}
    return began


def upgrade(checkpoint: dict[str, Any], path: str | Path | None) -> None:
    """Add what today's format holds to a checkpoint that was read from `path`. Format 1 left that to its run."""
    version = checkpoint.get("qglight_format")
    require(
        isinstance(version, int) and version <= CHECKPOINT_FORMAT,
        f"{path or 'the checkpoint'} is foreign, or from a newer qglight",
    )
    if version == CHECKPOINT_FORMAT:
        return
    run = Run(Path(path or "").absolute().parent.parent)
    require(
        path and run.config.is_file(),
        f"{path or 'the checkpoint'} is of format 1, which opens only from its place in its run folder",
    )
    settings = run.settings
    model = settings["model"]
    heads = {
        name: head
        for name, head in (model["heads"] or {}).items()
        if head.get("init_args", {}).get("weight", 1)
    }
    checkpoint |= {
        "qglight_format": CHECKPOINT_FORMAT,
        "hyper_parameters": {name: model[name] for name in ("optimizer", "decoding")}
        | {"heads": heads, "weighting": {}},
        "head_names": list(heads),
        "core": describe_core(_core(run, model["core"] or {"class_path": "Recurrent"})),
        "source": settings["data"]["source"],
    }


def readable(file: Any) -> Any:
    """What Lightning is to read for `file`: itself, or an upgraded copy in memory."""
    if not (isinstance(file, str | Path) and Path(file).is_file()):
        return file
    if torch.load(file, map_location="meta", weights_only=True).get("qglight_format") != 1:
        return file
    upgrade(checkpoint := torch.load(file, map_location="cpu", weights_only=True), file)
    torch.save(checkpoint, copy := io.BytesIO())
    copy.seek(0)
    return copy


def _core(run: Run, given: dict[str, Any]) -> Core:
    """A core of the run's shapes. What the run began from may be gone or replaced, so that is the last resort."""
    path, arguments = given["class_path"], given.get("init_args", {})
    ours = path.startswith("qglight.") or "." not in path  # model/ would name a user's subclass as its base
    if ours and run.model.is_dir():
        folder, description = describe_model(run.model)
        return rebuild_core(description, folder)
    if ours and path.endswith("Saved"):
        if arguments["folder"] == SHIPPED:
            return rebuild_core(read_json(FIRST_SHIPPED), FIRST_SHIPPED.parent)
        return Saved(**arguments).build(())
    kind = BUILT_IN[path.rpartition(".")[2].lower()] if ours else find_core(path)
    (data := run_data(run)).setup("fit")
    return instantiate(kind, arguments).build(data.examples["train"])
