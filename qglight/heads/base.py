"""What a head is, and how heads are found."""

import inspect
import logging
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from qglight.cores.base import Batch, Record, Sizes
from qglight.errors import InputError, require
from qglight.metrics.base import RowMetric, installed_metrics
from qglight.metrics.means import Mean
from qglight.settings import arguments_of, instantiate, remember_arguments
from qglight.text.rows import Row

log = logging.getLogger(__name__)

T = TypeVar("T")

_CURE = "pass heads={...} with the heads, or heads={} to leave them out"


@dataclass(frozen=True)
class HeadOutput:
    """A head's result on a batch.

    Attributes:
        loss: Before the head's weight: a loss for each row, or their mean.
        metrics: To log: each a number for the whole batch, or a tensor with a value for each row or other thing
            that could be measured. Given "accuracy" and "chance", the accuracy of guessing, `fit` can tell
            whether the head learnt anything.
    """

    loss: Tensor
    metrics: dict[str, Tensor | float] = field(default_factory=dict)


class Head(nn.Module, ABC):
    """An auxiliary task. Subclass it, make the layers in `build`, and return a loss from `forward`.

    Args:
        weight: The factor on this head's loss. At 0 the head is neither built nor run.
    """

    columns: Sequence[str] = ()  # further columns of the user's file, to be found in `batch.columns`
    keeps_sentences_together = False  # whether training has to put the rows of one sentence into one batch

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        remember_arguments(cls)  # so that a checkpoint can say how to make the head again

    def __init__(self, weight: float = 1.0) -> None:
        super().__init__()
        require(0 <= weight < math.inf, f"a head's weight must be 0 or more, not {weight}")
        self.weight = weight

    def build(self, sizes: Sizes) -> None:
        """Make any layers, now that the core's sizes are known."""

    def preview_rows(self, train: Sequence[Row], val: Sequence[Row]) -> None:
        """See all rows before the first step, to refuse them or to do slow work once. A plain loader has none."""

    @abstractmethod
    def forward(self, record: Record, batch: Batch) -> HeadOutput: ...


def run_head(name: str, head: Head, record: Record, batch: Batch) -> HeadOutput:
    """The head's output, checked, with its loss and each metric reduced to one number."""
    for column in columns_of(head):
        require(
            column in batch.columns, f"the head {name} reads the column {column!r}, which the batch lacks"
        )
    output = head(record, batch)
    require(
        isinstance(output, HeadOutput) and isinstance(output.loss, Tensor | float | int),
        f"the head {name} should return HeadOutput(loss), with a tensor as the loss",
    )
    loss = torch.as_tensor(output.loss, device=record.loss.device).float()
    require(
        loss.numel() == 1 or (loss.ndim == 1 and len(loss)) or loss.shape == (len(batch), 1),
        f"the head {name} returned a loss of shape {list(loss.shape)}: give one for each row, or their mean",
    )
    require("loss" not in output.metrics, f"the head {name} cannot call one of its metrics loss")
    metrics: dict[str, Any] = {metric: Mean.of(value, len(batch)) for metric, value in output.metrics.items()}
    return HeadOutput(loss.mean() if loss.ndim else loss, metrics)


def columns_of(head: Head) -> Sequence[str]:
    return [head.columns] if isinstance(head.columns, str) else head.columns


def held_by(head: Head, kind: type[T]) -> dict[str, T]:
    """By name, the head's attributes of this kind, and those of its layers, lists, tuples and dicts."""
    found = {}
    for prefix, module in head.named_modules():
        for name, value in vars(module).items():
            within = enumerate(value) if isinstance(value, list | tuple) else [("", value)]
            for key, item in value.items() if isinstance(value, dict) else within:
                if isinstance(item, kind):
                    found[f"{prefix}.{name}.{key}".strip(".")] = item
    return found


def installed_heads() -> list[type[Head]]:
    """Import the heads that packages announce under `qglight.heads`, and list every head there now is."""
    for entry in entry_points(group="qglight.heads"):
        try:
            entry.load()
        except Exception as error:  # one broken plugin must not take the others with it
            log.warning(f"The head plugin {entry.name} ({entry.value}) does not load: {error!r}")
    return [head for head in _subclasses() if not inspect.isabstract(head)]


def describe_head(head: Head) -> dict[str, Any]:
    """The head as a config would give it. Its "init_args" are None if JSON cannot hold them."""
    try:
        arguments = arguments_of(head, _describe_metric)
    except (InputError, NameError):  # the latter for an annotation that cannot be resolved
        arguments = None
    return {"class_path": _path(type(head)), "init_args": arguments}


def rebuild_head(description: Mapping[str, Any]) -> Head:
    """The head that was described. Its class must be installed or imported: a file's word imports nothing."""
    path, settings = description["class_path"], description.get("init_args", {})
    kind = _find(path, Head, installed_heads(), "head")
    require(
        settings is not None, f"the arguments of {path} were not plain values that could be stored: {_CURE}"
    )
    return instantiate(kind, {name: _rebuild_metric(value) for name, value in settings.items()})


def _describe_metric(value: Any) -> Any:
    if isinstance(value, RowMetric):
        return {"metric_class": _path(type(value)), "init_args": arguments_of(value)}
    return value


def _rebuild_metric(value: Any) -> Any:
    if isinstance(value, Mapping) and value.keys() == {"metric_class", "init_args"}:
        kind = _find(value["metric_class"], RowMetric, installed_metrics(), "metric")
        return instantiate(kind, value["init_args"])
    return value


def _find(path: str, base: type, known: Sequence[type], what: str) -> Any:
    module, _, name = path.rpartition(".")
    named = (kind for kind in reversed(known) if _path(kind) == path)
    kind = next(named, getattr(sys.modules.get(module), name, None))
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise InputError(f"the checkpoint has the {what} {path}. Import {module} first, or {_CURE}")
    return kind


def _subclasses() -> list[type[Head]]:
    found: list[Any] = [Head]
    for head in found:
        found += [subclass for subclass in head.__subclasses__() if subclass not in found]
    return found


def _path(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"
