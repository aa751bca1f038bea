"""What can be compared: tested folders and files of predictions, brought to the same rows in the same order."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from qglight.errors import InputError, require
from qglight.io.files import read_json, read_lines
from qglight.io.predictions import Prediction, join_by_id, read_predictions
from qglight.metrics import diagnostics
from qglight.metrics.base import Attempt, RowMetric
from qglight.metrics.scoring import Protocol, score, tokenize
from qglight.studies.measuring import Measured, attempts_of, measure
from qglight.text.words import plain_words
from qglight.training.run import Run

_PREDICTIONS = "predictions.jsonl"


@dataclass(frozen=True)
class Entry:
    """One set of predictions. `results` is as in metrics.json, and `run` is the run that wrote them, if known."""

    path: Path
    rows: list[Prediction]
    results: dict[str, Any]
    run: Run | None = None
    measured: Measured = field(default_factory=Measured)

    @property
    def protocol(self) -> Protocol:
        return "grouped" if "protocol:grouped" in self.results["signature"] else "single"

    @property
    def scoring(self) -> str:
        """The signature without the runtime, which is part of the system and not of how it was scored."""
        return self.results["signature"].partition("|runtime:")[0]


def read_entries(
    paths: Sequence[Path],
    references: str | None,
    protocol: Protocol | None,
    meteor: bool | None,
    metrics: Mapping[str, RowMetric],
) -> list[Entry]:
    """An entry for each path, or for each trial of a sweep. All have the rows of the first tested folder.

    Files are scored here. If `meteor` is None, they get METEOR when a folder has it. Every entry is scored
    by `metrics` anew.
    """
    paths = list({found.resolve(): found for path in paths for found in _expand(path.expanduser())}.values())
    folders = {path: _read_folder(path) for path in paths if path.is_dir()}
    tested = next(iter(folders.values()), None)
    if tested:
        _require_same_test(list(folders.values()), protocol)
        if references:  # they must be the ones that the folders were scored against
            _read_file(tested.path / _PREDICTIONS, references, with_sources=False)
        protocol, references = tested.protocol, references or str(tested.path / _PREDICTIONS)
    if meteor is None:
        meteor = any(entry.results.get("meteor") is not None for entry in folders.values())

    with_sources = protocol == "grouped" and not tested
    entries = [folders.get(path) or _read_file(path, references, with_sources) for path in paths]
    entries = [_follow(entry, tested or entries[0]) for entry in entries]
    answers = (
        [json.loads(line)["answer"] for line in read_lines(tested.path / _PREDICTIONS)] if tested else None
    )
    entries = [e if e.results else _score(e, protocol or "single", meteor, answers) for e in entries]
    if not metrics:
        return entries
    source = tested.path / _PREDICTIONS if tested else references or entries[0].path
    attempts = attempts_of(entries[0].rows, metrics, str(source), {})
    return [_measure(entry, metrics, attempts) for entry in entries]


def _measure(entry: Entry, metrics: Mapping[str, RowMetric], attempts: Sequence[Attempt]) -> Entry:
    own = [replace(one, prediction=row.prediction) for one, row in zip(attempts, entry.rows, strict=True)]
    measured = entry.measured | measure(metrics, own)
    results = {
        name: value
        for name, value in entry.results.items()
        if name != "verifier" or "round_trip" not in metrics
    }
    return replace(entry, results=results | measured.results, measured=measured)


def _expand(path: Path) -> list[Path]:
    """A folder that has no results of its own, such as a sweep's, stands for the folders in it."""
    require(path.exists(), f"no such file or folder: {path}")
    if not path.is_dir() or _is_test(path):
        return [path]
    inside = sorted(filter(_is_test, path.iterdir()))
    require(inside, f"{path} is not a run folder, nor a sweep's, nor one that `qglight test --output` wrote")
    return inside


def _is_test(folder: Path) -> bool:
    return (folder / "run.json").is_file() or (folder / "metrics.json").is_file()


def _read_folder(folder: Path) -> Entry:
    run = Run.open(folder) if (folder / "run.json").is_file() else None
    results = run.results() if run else read_json(folder / "metrics.json")
    require(
        isinstance(results, dict) and {"signature", "test_rows", "rows", "decoding"} <= results.keys(),
        f"{folder / 'metrics.json'} is not from `qglight test`. For another system, give its file of predictions",
    )
    rows = read_predictions(folder / _PREDICTIONS)
    require(
        len(rows) == results["rows"],
        f"{folder} was scored on {results['rows']} rows, but its {_PREDICTIONS} has {len(rows)}: test it again",
    )
    return Entry(
        folder,
        rows,
        results,
        run or _run_around(folder, results),
        Measured.read(results, folder / _PREDICTIONS),
    )


def _run_around(folder: Path, results: dict[str, Any]) -> Run | None:
    """A run keeps its results on other rows in tests/NAME."""
    tests = folder.resolve().parent
    if not (tests.name == "tests" and (tests.parent / "run.json").is_file() and "model" in results):
        return None
    run = Run.open(tests.parent)
    require(
        not run.model.is_dir() or results["model"] == run.model_digest(),
        f"the run has been trained further since {folder} was written: test it on those rows again",
    )
    return run


def _read_file(path: Path, references: str | None, with_sources: bool) -> Entry:
    """Its rows, with the references that it is joined to. Any that it came with must be the same."""
    try:
        own = _read_alone(path)
        rows = read_predictions(path, references, references if with_sources else None)
    except InputError as error:
        cause = re.sub(r",? or map \w+: --columns.*", "", str(error))  # here that flag is for the table
        raise InputError(cause if str(path) in cause else f"{path}: {cause}") from error
    require(rows, f"{path} has no predictions")
    require(rows[0].references, f"{path} has no references: add a tested folder, or pass --references FILE")
    for number, (alone, joined) in enumerate(zip(own, rows, strict=False), 1):
        _require_same_row(alone, joined, f"{path}, row {number}", str(references))
    return Entry(path, rows, {})


def _read_alone(path: Path) -> list[Prediction]:
    """Its rows, with any references of its own: beside a `prediction`, a `question` is one."""
    with suppress(InputError):
        rows = read_predictions(path, path)
        if any(row.references != (row.prediction,) for row in rows):
            return rows
    return read_predictions(path)


def _require_same_test(folders: Sequence[Entry], protocol: Protocol | None) -> None:
    first = folders[0]
    require(protocol in (None, first.protocol), f"{first.path} was scored by the {first.protocol} protocol")
    for entry in folders:
        pair, ours, theirs = f"{first.path} and {entry.path}", first.results, entry.results
        require(
            ours["test_rows"] == theirs["test_rows"], f"{pair} were scored on different rows: test them again"
        )
        require(
            first.scoring == entry.scoring,
            f"{pair} were scored by different protocols: {ours['signature']} and {theirs['signature']}",
        )


def _follow(entry: Entry, leader: Entry) -> Entry:
    """The leader's rows, with the entry's predictions."""
    wanted, given = ([row.id for row in each.rows] for each in (leader, entry))
    order = join_by_id(wanted, given, f"rows of {leader.path}", f"rows of {entry.path}")
    rows = []
    for row, index in zip(leader.rows, order, strict=True):
        _require_same_row(entry.rows[index], row, f"{entry.path}, row {index + 1}", str(leader.path))
        rows.append(replace(row, prediction=entry.rows[index].prediction))
    scores = {name: [values[index] for index in order] for name, values in entry.measured.rows.items()}
    return replace(entry, rows=rows, measured=replace(entry.measured, rows=scores))


def _require_same_row(row: Prediction, other: Prediction, place: str, other_file: str) -> None:
    """Equal ids or line numbers may be chance, so whatever else both rows say has to agree."""
    if row.references and row.references != other.references:
        require(
            set(map(tokenize, row.references)) == set(map(tokenize, other.references)),
            f"{place} has the reference {row.references[0]!r}, where {other_file} has "
            f"{' and '.join(map(repr, other.references))}: these are different rows",
        )
    if row.source != other.source:  # one may be a sentence and the other its paragraph, or be marked up
        fewer, more = sorted((set(plain_words(each.source or "")) for each in (row, other)), key=len)
        require(
            len(fewer) < 4 or 2 * len(fewer & more) > len(fewer),
            f"{place} is about another text than its row in {other_file}: these are different rows",
        )


def _score(entry: Entry, protocol: Protocol, meteor: bool, answers: list[str] | None) -> Entry:
    """Copied words are counted against the window that a model read, which a file does not give."""
    rows, sources = entry.rows, [row.source or "" for row in entry.rows]
    predictions, references = [row.prediction for row in rows], [row.references for row in rows]
    results = score(predictions, references, sources, protocol=protocol, meteor=meteor)
    items = zip(
        sources, sources, answers or [""] * len(rows), [r[0] for r in references], predictions, strict=True
    )
    found = diagnostics.diagnose([diagnostics.Item(*item) for item in items])
    known = ["question_word_accuracy", *(["answer_leak", "same_question"] if answers else [])]
    return replace(entry, results=results | {name: found[name] for name in known})
