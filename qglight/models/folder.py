"""The model folder: `model.json` and safetensors weights. Opening one runs no code from it."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from qglight.cores.base import Blueprint, Core
from qglight.cores.pretrained.core import PretrainedCore
from qglight.cores.recurrent.core import RecurrentCore
from qglight.errors import InputError, require
from qglight.io.files import ASSETS, atomic, read_json
from qglight.search import Decoding
from qglight.settings import from_json
from qglight.text.annotate import Window
from qglight.text.example import Example

FORMAT = 1
SHIPPED = "qglight:squad"

_KINDS: dict[str, type[Core]] = {core.kind: core for core in (RecurrentCore, PretrainedCore)}


@dataclass(frozen=True)
class SavedModel:
    """A core, what it reads of a context, and how it searches by default."""

    core: Core
    source: Window
    decoding: Decoding


@dataclass(frozen=True)
class Saved(Blueprint):
    """Start from a saved model, with its vocabulary and weights.

    Args:
        folder: A model folder or a run folder. By default, the model that ships with qglight.
    """

    folder: str = SHIPPED

    def build(self, examples: Iterable[Example]) -> Core:
        return load_model(self.folder).core.train()


def save_model(model: SavedModel, folder: Path, half: bool = False) -> None:
    """With `half`, weights are stored in 16 bits. They are computed with in 32 all the same."""
    description = {
        "format": FORMAT,
        "kind": model.core.kind,
        "source": asdict(model.source),
        "decoding": asdict(model.decoding),
    }
    with atomic(folder) as draft:
        draft.mkdir()
        description["core"] = model.core.save(draft, half)
        (draft / "model.json").write_text(
            json.dumps(description, ensure_ascii=False) + "\n", encoding="utf-8"
        )


def load_model(name: str | Path) -> SavedModel:
    """Open a model folder, or a run folder's model, on the CPU."""
    folder, description = describe_model(name)
    try:
        core = _KINDS[description["kind"]].load(folder, description["core"])
        source, decoding = (
            from_json(Window, description["source"]),
            from_json(Decoding, description["decoding"]),
        )
    except InputError as error:
        raise InputError(f"cannot open {folder}: {error}") from error
    except (
        SafetensorError,
        OSError,
        RuntimeError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise InputError(f"{folder} is damaged or incomplete ({cause}). Copy or train it again.") from error
    return SavedModel(core.eval(), source, decoding)


def describe_model(name: str | Path) -> tuple[Path, dict[str, Any]]:
    """The folder that `name` stands for, and its `model.json`."""
    folder = ASSETS / "squad" if name == SHIPPED else Path(name).expanduser()
    require(folder.exists(), f"no such model folder: {folder}")
    if (folder / "run.json").is_file():
        require(
            (folder / "model").is_dir(),
            f"{folder} has no model yet. Go on: qglight fit --run {folder} --resume",
        )
        folder /= "model"
    foreign = f"{folder} is not a qglight model folder or run folder"
    require((folder / "model.json").is_file(), f"{foreign}: it has no model.json")
    description = read_json(folder / "model.json")
    require(
        isinstance(description, dict) and type(description.get("format")) is int,
        f"{foreign}: no format version",
    )
    version = description["format"]
    require(
        version <= FORMAT,
        f"{folder} has format {version}, newer than this qglight's {FORMAT}: upgrade qglight",
    )
    require(
        {"kind", "source", "decoding", "core"} <= description.keys(), f"{foreign}: its model.json lacks parts"
    )
    require(
        str(description["kind"]) in _KINDS,
        f"{folder} holds an unknown kind of model: {description['kind']!r}",
    )
    return folder, description
