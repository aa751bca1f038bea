"""Metric plugins outside training: making them from a config or a flag, running them, and signing their scores."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import torch
import yaml
from jsonargparse import ArgumentParser

from qglight.errors import InputError, require
from qglight.hardware import choose_device
from qglight.io.files import read_lines
from qglight.io.predictions import Prediction, join_by_id
from qglight.io.reader import raw_records
from qglight.io.tested import is_tested, question_row
from qglight.metrics.base import Attempt, RowMetric, checked_metrics, installed_metrics
from qglight.progress import progress
from qglight.text.rows import Columns, Rejected
from qglight.training import plugins
from qglight.training.arguments import short_errors

_BATCH = 32
_ROW_FIELDS = ("id", "context", "answer", "answer_start", "title", "section")
_NAMES = {"RoundTrip": "round_trip"}


@dataclass(frozen=True)
class Measured:
    """By a metric's name: its signature, and its score for each row."""

    signatures: dict[str, str] = field(default_factory=dict)
    rows: dict[str, list[float]] = field(default_factory=dict)

    @property
    def results(self) -> dict[str, Any]:
        """As metrics.json has them."""
        means = {name: fmean(values) for name, values in self.rows.items()}
        return means | {"metrics": self.signatures} if means else {}

    def of_row(self, index: int) -> dict[str, Any]:
        """As a line of predictions.jsonl has them."""
        return {"metrics": {name: values[index] for name, values in self.rows.items()}} if self.rows else {}

    @classmethod
    def read(cls, results: Mapping[str, Any], predictions: Path) -> Self:
        if not (signatures := results.get("metrics")):
            return cls()
        lines = [json.loads(line).get("metrics", {}) for line in read_lines(predictions) if line.strip()]
        require(
            all(line.keys() >= signatures.keys() for line in lines),
            f"{predictions} has lost its rows' scores: test it again",
        )
        return cls(signatures, {name: [line[name] for line in lines] for name in signatures})

    def __or__(self, other: "Measured") -> "Measured":
        return Measured(self.signatures | other.signatures, self.rows | other.rows)


def metric_settings(flags: Sequence[str]) -> dict[str, Any]:
    """Each [NAME=]CLASS or NAME={class_path: ..., init_args: ...}, as `model.metrics` of a config has it."""
    settings: dict[str, Any] = {}
    for flag in flags:
        name, _, value = flag.partition("=")
        if not value:
            kind = flag.rpartition(".")[2]
            name, value = _NAMES.get(kind, kind.lower()), flag
        require(name not in settings, f"two metrics are named {name!r}: give each as NAME=CLASS")
        try:
            given = yaml.safe_load(value)
        except (yaml.YAMLError, RecursionError, ValueError):
            given = None
        require(
            isinstance(given, str | dict) and "{" not in name,
            f"write --metric as CLASS, NAME=CLASS or 'NAME={{class_path: CLASS, init_args: {{...}}}}', not {flag!r}",
        )
        settings[name] = given if isinstance(given, dict) else {"class_path": given}
    return settings


def open_metrics(settings: Mapping[str, Any], device: torch.device | None = None) -> dict[str, RowMetric]:
    if not settings:
        return {}
    plugins.search_working_folder()
    installed_metrics()
    parser = ArgumentParser(exit_on_error=False)
    parser.add_argument("--model.metrics", type=dict[str, RowMetric])
    with short_errors():
        made = parser.instantiate(parser.parse_object({"model": {"metrics": dict(settings)}}))
    metrics = checked_metrics(made.model.metrics)
    return {name: metric.prepare(device or choose_device()) for name, metric in metrics.items()}


def measure(metrics: Mapping[str, RowMetric], attempts: Sequence[Attempt]) -> Measured:
    found, starts = Measured(), range(0, len(attempts), _BATCH)
    for name, metric in metrics.items():
        found.signatures[name] = sign(metric)
        batches = (attempts[start : start + _BATCH] for start in progress(starts, name, len(starts), "batch"))
        found.rows[name] = [value for batch in batches for value in metric.measure(batch)]
    return found


def sign(metric: RowMetric) -> str:
    """Its class, what it says of itself and, unless it is one of ours, a fingerprint of its code."""
    code = plugins.fingerprints([metric])
    digest = f"code:{hashlib.sha256(json.dumps(code).encode()).hexdigest()[:8]}" if code else ""
    return "|".join(filter(None, [type(metric).__name__, metric.signature(), digest]))


def attempts_of(
    written: Sequence[Prediction], metrics: Mapping[str, RowMetric], source: str, names: Mapping[str, str]
) -> list[Attempt]:
    """`source` is the file that the references came from. If a metric reads contexts, it has to hold those too."""
    readers = [name for name, metric in metrics.items() if metric.reads_context]
    if not readers:
        return [Attempt(one.prediction, one.references) for one in written]
    needs = f"{readers[0]} needs each row's context and answer"
    reference = {"question": names["reference"]} if "reference" in names else {}
    names = {name: column for name, column in names.items() if name in _ROW_FIELDS}
    try:
        records = list(raw_records(source, Columns(names)))
    except InputError as error:
        raise InputError(f"{needs}: {error}") from error
    rows = []
    for number, record in enumerate(records, 1):
        # Any question will do: an empty prediction is scored like the others.
        asked = {**record, "_asked": "?"} if isinstance(record, Mapping) else record
        if isinstance(row := question_row(asked, number, names | {"question": "_asked"}), Rejected):
            raise InputError(f"{needs}, but in {source}, row {row.id}, {row.reason}")
        rows.append(row)
    require(rows, f"{needs}, which {source} lacks")
    order = join_by_id(
        [one.id for one in written], [row.id for row in rows], "predictions", f"rows of {source}"
    )
    for one, record in zip(written, (records[index] for index in order), strict=True):
        question = None if is_tested(record) else Columns(reference).rename(record).get("question")
        require(
            not isinstance(question, str)
            or question.strip() in map(str.strip, (*one.references, one.prediction)),
            f"{needs}, and cannot tell which row of {source} is which: give both files a column `id`",
        )
    return [
        Attempt.at(rows[i], one.prediction, one.references) for one, i in zip(written, order, strict=True)
    ]
