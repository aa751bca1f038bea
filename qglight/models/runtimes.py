"""Opening a model to write with, on the runtime that suits it and the device."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, cast

import torch

from qglight.cores.recurrent.core import Recurrent
from qglight.cores.recurrent.quantised import quantise
from qglight.errors import InputError, require
from qglight.hardware import choose_device
from qglight.io.model_hub import NotDownloaded
from qglight.models.folder import SHIPPED, SavedModel, describe_model, load_model
from qglight.models.int8 import Int8Model, Unconvertible, open_int8
from qglight.search import Decoding
from qglight.text.annotate import Window

log = logging.getLogger(__name__)

Runtime = Literal["int8", "torch"]


def open_writer(
    name: str | Path | None, device: str | None = None, runtime: Runtime | None = None, **changes: Any
) -> SavedModel | Int8Model:
    try:
        int8 = open_int8_if_suited(name, choose_device(device), runtime, **changes)
        return int8 or open_model(name, device, **changes)
    except InputError as error:
        if not isinstance(cause := error.__cause__, NotDownloaded):
            raise
        raise InputError(
            f"cannot open {name}: {cause} (or pass --model {SHIPPED}, which needs no download)"
        ) from error


def open_int8_if_suited(
    name: str | Path | None, device: torch.device, runtime: Runtime | None, **changes: Any
) -> SavedModel | Int8Model | None:
    """By default a pretrained model runs in int8 on a CPU, and all else in torch's fp32."""
    require(runtime in (None, "int8", "torch"), f"the runtime is int8 or torch, not {runtime!r}")
    folder, description = describe_model(SHIPPED if name is None else name)
    match description["kind"], device.type, runtime:
        case "recurrent", "cpu", "int8":
            model = open_model(name, "cpu", **changes | {"bf16": False})
            quantise(cast(Recurrent, model.core))
            return model
        case "pretrained", "cpu", "int8" | None:
            decoding = _changed(Decoding(**description["decoding"]), changes)
            return _converted(folder, Window(**description["source"]), decoding, asked=runtime == "int8")
    require(runtime != "int8", "int8 is only for the recurrent and pretrained cores, on a CPU")
    return None


def _converted(folder: Path, source: Window, decoding: Decoding, asked: bool) -> Int8Model | None:
    """A pretrained model in CTranslate2. If that cannot be had it is an error only when it was `asked` for."""
    try:
        return open_int8(folder, source, decoding)
    except Unconvertible as error:
        require(not asked, str(error))
        log.info(f"{error}, so it runs in torch")
        return None


def open_model(name: str | Path | None, device: str | None = None, **changes: Any) -> SavedModel:
    """In torch. `changes` replace the model's own `Decoding` settings, unless they are None."""
    model = load_model(SHIPPED if name is None else name)
    return SavedModel(model.core.to(choose_device(device)), model.source, _changed(model.decoding, changes))


def _changed(decoding: Decoding, changes: dict[str, Any]) -> Decoding:
    return replace(decoding, **{key: value for key, value in changes.items() if value is not None})
