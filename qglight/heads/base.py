"""What a head is, and how heads are found."""

import inspect
import logging
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any

from torch import Tensor, nn

from qglight.cores.base import Batch, Record, Sizes
from qglight.errors import require

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HeadOutput:
    """A head's result on a batch.

    Attributes:
        loss: A scalar: the mean over rows, before the head's weight.
        metrics: Scalars to log. Given "accuracy" and "chance", the accuracy of guessing, `fit` can tell
            whether the head learnt anything.
    """

    loss: Tensor
    metrics: dict[str, Tensor | float] = field(default_factory=dict)


class Head(nn.Module, ABC):
    """An auxiliary task. Subclass it, make the layers in `build`, and return a loss from `forward`.

    Args:
        weight: The factor on this head's loss. At 0 the head is neither built nor run.
    """

    def __init__(self, weight: float = 1.0) -> None:
        super().__init__()
        require(0 <= weight < math.inf, f"a head's weight must be 0 or more, not {weight}")
        self.weight = weight

    @abstractmethod
    def build(self, sizes: Sizes) -> None:
        """Make the layers, now that the core's sizes are known."""

    @abstractmethod
    def forward(self, record: Record, batch: Batch) -> HeadOutput: ...


def installed_heads() -> list[type[Head]]:
    """Import the heads that packages announce under `qglight.heads`, and list every head there now is."""
    for entry in entry_points(group="qglight.heads"):
        try:
            entry.load()
        except Exception as error:  # one broken plugin must not take the others with it
            log.warning(f"The head plugin {entry.name} ({entry.value}) does not load: {error!r}")
    found: list[Any] = [Head]
    for head in found:
        found += [subclass for subclass in head.__subclasses__() if subclass not in found]
    return [head for head in found if not inspect.isabstract(head)]
