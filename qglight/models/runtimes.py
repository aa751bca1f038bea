"""Opening a model to write with, on the runtime that suits it and the device."""

import logging
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, cast

import torch

from qglight.cores.recurrent.core import Recurrent
from qglight.cores.recurrent.quantised import quantise
from qglight.errors import require
from qglight.hardware import choose_device
from qglight.models.folder import SHIPPED, SavedModel, describe_model, load_model
from qglight.models.int8 import Int8Model, Unconvertible, open_int8
from qglight.search import Decoding
from qglight.text.annotate import Window

log = logging.getLogger(__name__)

Runtime = Literal["int8", "torch"]


def open_writer(
    name: str | Path | None, device: str | None = None, runtime: Runtime | None = None, **changes: Any
) -> SavedModel | Int8Model:
    int8 = open_int8_if_suited(name, choose_device(device), runtime, **changes)
    return int8 or open_model(name, device, **changes)


def open_int8_if_suited(
    name: str | Path | None, device: torch.device, runtime: Runtime | None, **changes: Any
) -> SavedModel | Int8Model | None:
    """By default a pretrained model runs in int8 on a CPU, and all else in torch's fp32."""
    require(runtime in (None, "int8", "torch"), f"the runtime is int8 or torch, not {runtime!r}")
    folder, description = describe_model(SHIPPED if name is None else name)
    if (description["kind"], device.type, runtime) == ("recurrent", "cpu", "int8"):
        model = open_model(name, "cpu", **changes | {"bf16": False})
        quantise(cast(Recurrent, model.core))
        return model
    suited = description["kind"] == "pretrained" and device.type == "cpu"
    require(suited or runtime != "int8", "int8 is only for the recurrent and pretrained cores, on a CPU")
    if suited and runtime is None and not find_spec("ctranslate2"):
        log.info("Running in torch. For int8, which is several times as fast: pip install ctranslate2")
    elif suited and runtime != "torch":
        decoding = _changed(Decoding(**description["decoding"]), changes)
        try:
            return open_int8(folder, Window(**description["source"]), decoding)
        except Unconvertible as error:
            require(runtime is None, str(error))
            log.info(f"{error}, so it runs in torch")
    return None


def open_model(name: str | Path | None, device: str | None = None, **changes: Any) -> SavedModel:
    """In torch. `changes` replace the model's own `Decoding` settings, unless they are None."""
    model = load_model(SHIPPED if name is None else name)
    return SavedModel(model.core.to(choose_device(device)), model.source, _changed(model.decoding, changes))


def _changed(decoding: Decoding, changes: dict[str, Any]) -> Decoding:
    return replace(decoding, **{key: value for key, value in changes.items() if value is not None})
