"""Comparing systems: means over seeds, and intervals against a baseline."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qglight.errors import require
from qglight.metrics import diagnostics, scoring
from qglight.metrics.base import RowMetric
from qglight.metrics.significance import TESTED, paired_bootstrap, paragraph_sums
from qglight.studies.entries import Entry, read_entries
from qglight.studies.systems import distinct, find_system, one_for_each_seed, systems_of
from qglight.studies.tables import format_spread, spread

log = logging.getLogger(__name__)

_LABELS = scoring.LABELS | diagnostics.LABELS
_USUAL_COLUMNS = ("bleu4", "rouge_l", "meteor", "length_ratio", *diagnostics.LABELS)
_FEW_PARAGRAPHS = 30


def compare(
    paths: Sequence[Path],
    baseline: str | None = None,
    *,
    references: str | None = None,
    protocol: scoring.Protocol | None = None,
    columns: str | None = None,
    metrics: Mapping[str, RowMetric] | None = None,
) -> dict[str, Any]:
    """The baseline is a system's name or one of its paths, and by default the first system.

    `columns` has the keys or headings of scores, with commas between.
    """
    meteor = None if columns is None else "meteor" in _listed(columns.lower())
    entries = read_entries(paths, references, protocol, meteor, metrics or {})
    own = list({name: None for entry in entries for name in entry.measured.rows})
    chosen = None if columns is None else _choose_columns(columns, own)
    keys = chosen or list(dict.fromkeys([*_LABELS, *own]))
    _require_measured(entries, chosen)
    signatures = {name: _signature(name, entries) for name in own if name in keys}
    systems = systems_of(entries)
    base = next(iter(systems)) if baseline is None else find_system(baseline, systems)
    systems = {name: one_for_each_seed(group) for name, group in systems.items()}
    sums = {name: [_sums(entry, signatures) for entry in group] for name, group in systems.items()}
    if len(systems) > 1:
        _warn_of_weak_intervals(entries[0], len(sums[base][0]))
        if single := [name for name, group in systems.items() if len(group) == 1]:
            log.warning(
                f"The intervals leave out the luck of the training seed for {', '.join(single)}: "
                "give two or more seeds of each."
            )

    compared: dict[str, Any] = {}
    for name, group in systems.items():
        runs = distinct([entry.path.absolute().name for entry in group], [entry.path for entry in group])
        scores = [{key: entry.results.get(key) for key in keys} for entry in group]
        by_key: dict[str, list[Any]] = {key: [each[key] for each in scores] for key in keys}
        found = paired_bootstrap(sums[name], sums[base], own=list(signatures)) if name != base else None
        compared[name] = {
            "runs": dict(zip(runs, scores, strict=True)),
            "scores": {key: None if None in values else spread(values) for key, values in by_key.items()},
            "against_baseline": found
            and {
                key: found[key] for key in keys if key in found and _all_have(key, [*group, *systems[base]])
            },
            "seeds_covered": found and [side for side in (name, base) if len(systems[side]) > 1],
        }
    usual = [key for key in dict.fromkeys([*_USUAL_COLUMNS, *own]) if key in keys]
    shown = chosen or [key for key in usual if any(system["scores"][key] for system in compared.values())]
    return {
        "signature": entries[0].scoring,
        "metrics": signatures,
        "columns": shown,
        "baseline": base,
        "systems": compared,
    }


def format_comparison(comparison: dict[str, Any], table: Callable[[list[str], list[list[str]]], str]) -> str:
    """Two tables: each system's mean ± standard deviation, and its difference from the baseline."""
    systems, columns = comparison["systems"], comparison["columns"]
    tested = [key for key in columns if any(key in (s["against_baseline"] or ()) for s in systems.values())]
    scores = [
        [name, str(len(s["runs"])), *(format_spread(v) if (v := s["scores"][key]) else "" for key in columns)]
        for name, s in systems.items()
    ]
    intervals = [
        [
            name,
            *(_interval(found[key]) if key in found else "" for key in tested),
            _covered(system["seeds_covered"]),
        ]
        for name, system in systems.items()
        if (found := system["against_baseline"])
    ]
    tables = [table(["System", "Runs", *(_LABELS.get(key, key) for key in columns)], scores)]
    if intervals:
        header = [
            f"Against {comparison['baseline']}, 95% interval",
            *(f"Δ {_LABELS.get(key, key)}" for key in tested),
        ]
        tables.append(table([*header, "Covers"], intervals))
    return "\n\n".join(tables)


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()] or [text]


def _choose_columns(text: str, own: Sequence[str]) -> list[str]:
    labels = {name: name for name in own} | _LABELS
    keys = {name.lower(): key for key, label in labels.items() for name in (key, label)}
    for name in _listed(text):
        require(name.lower() in keys, f"there is no column {name!r}: choose from {', '.join(labels)}")
    return list(dict.fromkeys(name if name in own else keys[name.lower()] for name in _listed(text)))


def _signature(name: str, entries: Sequence[Entry]) -> str:
    first, *others = {
        entry.measured.signatures[name]: None for entry in entries if name in entry.measured.rows
    }
    require(
        not others,
        f"{name} was measured in different ways: {' and '.join([first, *others[:1]])}.\n"
        f"Measure it anew with --metric {name}=CLASS, or choose other --columns",
    )
    return first


def _all_have(key: str, entries: Sequence[Entry]) -> bool:
    return key in TESTED or all(key in entry.measured.rows for entry in entries)


def _require_measured(entries: Sequence[Entry], columns: Sequence[str] | None) -> None:
    for key in columns or ():
        require(any(e.results.get(key) is not None for e in entries), f"none of these was scored for {key}")
    verifiers = {entry.results.get("verifier") for entry in entries} - {None}
    require(
        len(verifiers) < 2 or "round_trip" not in (columns or _LABELS),
        "the round trips were checked by different models: test again with one, or choose other --columns",
    )


def _sums(entry: Entry, own: Iterable[str]) -> np.ndarray:
    """A row whose paragraph is not known is a paragraph by itself. Zeros hold the place of a metric that it lacks."""
    rows = [
        {
            "paragraph": row.paragraph or number,
            "source": row.source or "",
            "prediction": row.prediction,
            "reference": row.references,
        }
        for number, row in enumerate(entry.rows)
    ]
    return paragraph_sums(
        rows, entry.protocol, [entry.measured.rows.get(name, [0] * len(rows)) for name in own]
    )


def _warn_of_weak_intervals(entry: Entry, paragraphs: int) -> None:
    if not any(row.paragraph for row in entry.rows):
        log.warning("The references have no `context`, so the intervals take every row to be independent.")
    if paragraphs < _FEW_PARAGRAPHS:
        log.warning(f"Too few test paragraphs for intervals to be trusted: {paragraphs}.")


def _covered(seeded: Sequence[str]) -> str:
    return ("rows, not seeds", f"rows, and seeds of {''.join(seeded)} only", "rows and seeds")[len(seeded)]


def _interval(found: dict[str, float]) -> str:
    return ("{difference:+.2f}" + " [{low:+.2f}, {high:+.2f}]" * ("low" in found)).format(**found)
