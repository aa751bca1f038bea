"""What a metric plugin is, and how such metrics are found."""

import inspect
import json
import logging
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any, Self

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from qglight.errors import require
from qglight.metrics import diagnostics, scoring
from qglight.settings import arguments_of, remember_arguments
from qglight.text.rows import Row

log = logging.getLogger(__name__)

_SHIPPED = ("judge", "round_trip", "bertscore")
# A metric's name is a key of metrics.json and of the log, beside these.
_TAKEN = {
    *scoring.LABELS,
    *diagnostics.LABELS,
    "loss",
    "signature",
    "confusion",
    "decoding",
    "metrics",
    "model",
}
_TAKEN |= {"rows", "test_rows", "rows_seen_in_training", "verifier", "runtime_asked"}


@dataclass(frozen=True)
class Attempt:
    """A system's question for one row, as it was written. `context[answer_start:]` begins with `answer`."""

    prediction: str
    references: tuple[str, ...] = ()
    context: str = ""
    answer: str = ""
    answer_start: int = 0
    title: str = ""
    section: str = ""

    @classmethod
    def at(cls, row: Row, prediction: str, references: Sequence[str] = ()) -> Self:
        """By default the row's own question is the reference."""
        wanted = tuple(references) or (row.question,)
        return cls(prediction, wanted, row.context, row.answer, row.answer_start, row.title, row.section)

    @property
    def row(self) -> Row:
        """With the prediction as its question."""
        place = self.context, self.answer, self.answer_start
        return Row("", *place, self.prediction, self.title, section=self.section)


class RowMetric(Metric):
    """A score for each row, whose mean is the system's. Subclass it, and return those from `score`."""

    higher_is_better: bool = True
    reads_context = True  # if not, it also scores files that have only predictions and references
    full_state_update = False
    row_scores: list[Tensor]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        remember_arguments(cls)  # for the signature

    def __init__(self) -> None:
        super().__init__()
        self.add_state("row_scores", [], dist_reduce_fx="cat")
        self._built_on: torch.device | None = None

    def build(self, device: torch.device) -> None:
        """Load any model. This is called before training or testing begins."""

    @abstractmethod
    def score(self, attempts: Sequence[Attempt]) -> Sequence[float] | Tensor:
        """A finite number for each, which should not depend on the others."""

    def signature(self) -> str:
        """All that the score depends on besides the rows. Scores are compared only if theirs are equal."""
        return "|".join(f"{name}:{json.dumps(value)}" for name, value in arguments_of(self).items())

    def prepare(self, device: torch.device | None = None) -> Self:
        """Build it, unless that has been done for this device. By default any device will do."""
        device = device or self._built_on or self.device
        if device != self._built_on:
            with torch.random.fork_rng(devices=[]):  # making a model must not change what a seed trains
                self.build(device)
            self._built_on = device
        return self

    def measure(self, attempts: Sequence[Attempt]) -> list[float]:
        """`score`, checked, and in full precision whatever training uses."""
        device = self.prepare()._built_on or self.device
        with torch.no_grad(), torch.autocast(device.type, enabled=False):
            found = self.score(attempts)
        fault = (
            f"{type(self).__name__}.score should give one finite number for each of its {len(attempts)} rows"
        )
        try:
            values = torch.as_tensor(found, dtype=torch.float64, device="cpu")
        except (TypeError, ValueError, RuntimeError):
            values = torch.empty(0, 0)
        require(
            values.shape == (len(attempts),) and bool(values.isfinite().all()), f"{fault}, not {found!r:.60}"
        )
        return values.tolist()

    def update(self, attempts: Sequence[Attempt]) -> None:
        self.row_scores.append(torch.tensor(self.measure(attempts), device=self.device))

    def compute(self) -> Tensor:
        return dim_zero_cat(self.row_scores).mean()


def checked_metrics(metrics: Mapping[str, Any]) -> dict[str, RowMetric]:
    for name, metric in metrics.items():
        require(
            isinstance(metric, RowMetric),
            f"the metric {name} should be an instance of a subclass of RowMetric",
        )
        its_own = name == type(metric).__module__.removeprefix("qglight.metrics.") and name in _SHIPPED
        require(
            re.fullmatch(r"[\w-]+", name) and (its_own or name not in _TAKEN),
            f"a metric cannot be named {name!r}",
        )
    return dict(metrics)


def installed_metrics() -> list[type[RowMetric]]:
    """Import ours and those that packages announce under `qglight.metrics`, and list every one there now is."""
    for module in _SHIPPED:
        import_module(f"qglight.metrics.{module}")
    for entry in entry_points(group="qglight.metrics"):
        try:
            entry.load()
        except Exception as error:  # one broken plugin must not take the others with it
            log.warning(f"The metric plugin {entry.name} ({entry.value}) does not load: {error!r}")
    found: list[Any] = [RowMetric]
    for kind in found:
        found += [subclass for subclass in kind.__subclasses__() if subclass not in found]
    return [kind for kind in found if not inspect.isabstract(kind)]
