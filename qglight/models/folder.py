"""The model folder: `model.json` and safetensors weights. Opening one runs no code from it."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors import SafetensorError

from qglight.cores.base import Blueprint, Core
from qglight.cores.plugins import BUILT_IN, find_core, kind_of
from qglight.errors import InputError, require
from qglight.io.files import ASSETS, read_json
from qglight.models.replacing import DESCRIPTION, INCOMING, replacing_model
from qglight.search import Decoding
from qglight.settings import arguments_of, from_json, instantiate, to_json
from qglight.text.annotate import Window
from qglight.text.example import Example, Question

FORMAT = 2  # format 1 differs only in what it cannot hold: adapters, and a window with the title
SHIPPED, AUTHOR, OPTIONS = "qglight:squad", "qglight:author", "qglight:options"
BUNDLED = {name: ASSETS / name.partition(":")[2] for name in (SHIPPED, AUTHOR, "qglight:t5", OPTIONS)}

_FOREIGN = "is not a qglight model folder or run folder"
_DAMAGE = (SafetensorError, OSError, RuntimeError, ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class SavedModel:
    """A core, what it reads of a context, and how it searches by default. It is a `Writer`."""

    core: Core
    source: Window
    decoding: Decoding

    @property
    def device(self) -> torch.device:
        return self.core.device

    def write(self, examples: Sequence[Example], count: int, batch_size: int) -> list[list[Question]]:
        """Each example's questions. Examples of like length share a batch."""
        order = sorted(range(len(examples)), key=lambda index: self.core.codec.lengths(examples[index])[0])
        written: dict[int, list[Question]] = {}
        for start in range(0, len(order), batch_size):
            indices = order[start : start + batch_size]
            batch = self.core.batch([examples[index] for index in indices])
            written.update(zip(indices, self.core.write(batch, self.decoding, count), strict=True))
        return [written[index] for index in range(len(examples))]


@dataclass(frozen=True)
class Saved(Blueprint):
    """Start from a saved model, with its vocabulary and weights.

    Args:
        folder: A model folder, a run folder, "qglight:squad", "qglight:t5" or "qglight:author".
    """

    folder: str = SHIPPED

    def build(self, examples: Iterable[Example]) -> Core:
        return load_model(self.folder).core.train()


def describe_core(core: Core) -> dict[str, Any]:
    """All of a core but its weights, as JSON."""
    with TemporaryDirectory() as scratch:
        core.save_files(Path(scratch))
        files = {file.name: file.read_text(encoding="utf-8") for file in sorted(Path(scratch).iterdir())}
    return _outline(core) | ({"texts": files} if files else {})


def rebuild_core(description: Mapping[str, Any], folder: Path | None = None) -> Core:
    """The core that `describe_core`, or the `model.json` in `folder`, describes. It awaits its weights."""
    with _opening(folder or "the stored core"), TemporaryDirectory() as scratch:
        for name, text in description.get("texts", {}).items():
            require(Path(name).name == name, f"{name!r} is not a file's name")
            Path(scratch, name).write_text(text, encoding="utf-8")
        return _rebuild(description, Path(scratch if folder is None or "texts" in description else folder))


def save_model(model: SavedModel, folder: Path, half: bool = False) -> None:
    """Save into a folder that is new or empty, or in the place of the model that it holds.

    With `half`, weights are stored in 16 bits. They are computed with in 32 all the same.
    """
    _require_finite(model.core)
    settings = {"source": to_json(model.source), "decoding": to_json(model.decoding)}
    with replacing_model(Path(folder).expanduser()) as draft:
        model.core.save_files(draft)
        model.core.save_weights(draft, half)
        files = sorted(file.name for file in draft.iterdir())
        description = {"format": FORMAT, "files": files, **settings, **_outline(model.core)}
        text = json.dumps(description, ensure_ascii=False, separators=(",", ":"))
        (draft / DESCRIPTION).write_text(text + "\n", encoding="utf-8")


def load_model(name: str | Path) -> SavedModel:
    """Open a model folder, or a run folder's model, on the CPU."""
    folder = _locate(name)
    version, description = _version(folder), _describe(folder)
    with _opening(folder):
        core = _rebuild(description, folder)
        core.load_weights(folder)
        _require_finite(core)
    if _version(folder) != version:  # a run saved a better model meanwhile, and this may be half of each
        return load_model(name)
    return SavedModel(core.eval(), Window(**description["source"]), Decoding(**description["decoding"]))


def describe_model(name: str | Path) -> tuple[Path, dict[str, Any]]:
    """The folder that `name` stands for, and its `model.json`."""
    folder = _locate(name)
    return folder, _describe(folder)


def _locate(name: str | Path) -> Path:
    folder = BUNDLED.get(str(name)) or Path(name).expanduser()
    choices = f". qglight's own are {', '.join(BUNDLED)}" * str(name).startswith("qglight:")
    require(folder.exists(), f"no such model folder: {folder}{choices}")
    if (folder / "run.json").is_file():
        require(
            (folder / "model").is_dir(),
            f"{folder} has no model yet. Go on: qglight fit --run {folder} --resume",
        )
        folder /= "model"
    require(
        not (folder / INCOMING / DESCRIPTION).exists(),
        f"{folder} is being saved. If that was cut short, move the files of {folder / INCOMING} into it.",
    )
    require((folder / DESCRIPTION).is_file(), f"{folder} {_FOREIGN}: it has no model.json")
    return folder


def _version(folder: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        status = (folder / DESCRIPTION).stat()
        return status.st_ino, status.st_mtime_ns
    return None


def _describe(folder: Path) -> dict[str, Any]:
    description = read_json(folder / DESCRIPTION)
    require(
        isinstance(description, dict) and type(description.get("format")) is int,
        f"{folder} {_FOREIGN}: no format version",
    )
    require(
        description["format"] <= FORMAT,
        f"{folder} has format {description['format']}, newer than this qglight's {FORMAT}: upgrade qglight",
    )
    require(
        {"kind", "source", "decoding", "core"} <= description.keys(),
        f"{folder} {_FOREIGN}: its model.json lacks parts",
    )
    with _opening(folder / DESCRIPTION):
        from_json(Window, description["source"], "source")
        from_json(Decoding, description["decoding"], "decoding")
    return description


def _outline(core: Core) -> dict[str, Any]:
    """A built-in core describes its own settings, and leaves out the paths among them."""
    kind = kind_of(type(core))
    arguments = {} if kind in BUILT_IN else {"arguments": arguments_of(core)}
    return {"kind": kind, **arguments, "core": core.describe()}


def _rebuild(description: Mapping[str, Any], folder: Path) -> Core:
    core = instantiate(find_core(str(description["kind"])), description.get("arguments", {}))
    return core.rebuild(description["core"], folder)


def _require_finite(core: Core) -> None:
    """A buffer may hold -inf, as a mask does. A finite sum, which is quick, shows that all its terms are."""
    masks = dict(core.named_buffers(remove_duplicate=False))
    for name, weight in core.state_dict().items():
        if not weight.is_floating_point() or weight.sum().isfinite():
            continue
        sound = weight.isfinite() | (weight.isneginf() & (name in masks))
        require(sound.all(), f"the model's weights are broken: {name} holds NaN or infinity")


@contextmanager
def _opening(what: Path | str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"cannot open {what}: {error}") from error
    except _DAMAGE as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise InputError(f"{what} is damaged or incomplete ({cause}). Copy or train it again.") from error
