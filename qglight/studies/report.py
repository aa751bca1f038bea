"""A test's results as one page that needs no other file."""

import math
from collections import defaultdict
from collections.abc import Container, Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from qglight.cores.base import Trace
from qglight.metrics import diagnostics, scoring
from qglight.metrics.overlap import rouge_l
from qglight.models.folder import SavedModel
from qglight.studies.plots import curves, heat_map
from qglight.training.findings import Written
from qglight.training.logs import Rows

_EXAMPLES = 5
_DRAWN = ("bleu4", "token_loss", "/loss", "/accuracy")
_TEMPLATES = Environment(
    loader=PackageLoader("qglight.studies", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_report(
    title: str, results: Mapping[str, Any], log: Rows, written: Written, model: SavedModel
) -> str:
    tokenize = scoring.tokenize
    ranked = sorted(written, key=lambda row: -rouge_l(tokenize(row[1].text), [tokenize(row[0].question)]))
    best = ranked[: min(_EXAMPLES, math.ceil(len(ranked) / 2))]
    worst = ranked[len(best) :][::-1][:_EXAMPLES]

    def with_pictures(rows: Written) -> list[tuple[Any, ...]]:
        return [(*row, _attention(model.core.trace(row[0], model.decoding))) for row in rows]

    return _TEMPLATES.get_template("report.html.jinja").render(
        title=title,
        results=results,
        decoding=model.decoding,
        scores=scoring.LABELS,
        diagnostics=diagnostics.LABELS,
        confusion=_confusion(results["confusion"]),
        curves=_curves(log, results.get("metrics", ())),
        best=with_pictures(best),
        worst=with_pictures(worst),
    )


def _confusion(counts: Mapping[str, Mapping[str, int]]) -> str:
    shades = [[count / max(sum(row.values()), 1) for count in row.values()] for row in counts.values()]
    texts = [[f"{count:,}" if count else "" for count in row.values()] for row in counts.values()]
    return heat_map(list(counts), list(counts), shades, texts)


def _curves(log: Rows, own: Container[str]) -> list[str]:
    charts: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    for row in log:
        for name, value in row.items():
            split, _, metric = name.partition("/")
            if (metric.endswith(_DRAWN) or metric in own) and math.isfinite(value):
                charts[metric][split].append((row["step"] + 1, value))  # the log counts from 0
    return [curves(metric, lines) for metric, lines in charts.items()]


def _attention(trace: Trace) -> str:
    if not trace.copying:
        return heat_map(trace.question, trace.source, trace.attention)
    shades = [[gate, None, *row] for gate, row in zip(trace.copying, trace.attention, strict=True)]
    return heat_map(trace.question, ["(copy gate)", "", *trace.source], shades)
