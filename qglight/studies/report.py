"""A test's results as one page that needs no other file."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

from qglight.metrics import diagnostics, scoring
from qglight.metrics.overlap import rouge_l
from qglight.models.folder import SavedModel
from qglight.studies.pictures import curves, heat_map
from qglight.training.logs import Rows
from qglight.training.module import Written

_EXAMPLES = 5
_STYLE = """
body { font: 15px/1.5 sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem; color: #222; }
table { border-collapse: collapse; display: inline-table; vertical-align: top; margin: 0 3rem 1rem 0; }
th, td { padding: .15rem .8rem .15rem 0; text-align: left; vertical-align: top; overflow-wrap: anywhere; }
th { font-weight: normal; color: #666; white-space: nowrap; }
article { border-top: 1px solid #ddd; padding: 1rem 0; }
figure { margin: 0; overflow-x: auto; }
mark { background: #fde68a; }
code { overflow-wrap: anywhere; }
"""


def render_report(
    title: str, results: Mapping[str, Any], log: Rows, written: Written, model: SavedModel
) -> str:
    tokenize = scoring.tokenize
    ranked = sorted(written, key=lambda row: -rouge_l(tokenize(row[1].text), [tokenize(row[0].question)]))
    best = ranked[: min(_EXAMPLES, -(-len(ranked) // 2))]
    worst = ranked[len(best) :][::-1][:_EXAMPLES]
    body = [
        f"<h1>{escape(title)}</h1>",
        f"<p>{results['rows']:,} test rows, beam {model.decoding.beam}, length penalty "
        f"{model.decoding.length_penalty:g}. <code>{escape(results['signature'])}</code></p>",
        _figures(results, scoring.LABELS, "{:.2f}") + _figures(results, diagnostics.LABELS, "{:.1f}%"),
        "<h2>Question words</h2><p>A row is the reference's word and a column the model's. Shading is by row.</p>",
        _confusion(results["confusion"]),
        *(["<h2>Training</h2>", *_curves(log)] if log else []),
        "<h2>Best examples</h2><p>By ROUGE-L. A picture has a row for each token written: its weight on copying, "
        "if the model copies, and then its attention over the source.</p>",
        *_examples(best, model),
        "<h2>Worst examples</h2>",
        *_examples(worst, model),
    ]
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
    return (
        f'<!doctype html>\n<html lang="en">{head}<style>{_STYLE}</style>\n' + "\n".join(body) + "\n</html>\n"
    )


def _table(rows: Mapping[str, str]) -> str:
    return (
        "<table>"
        + "".join(f"<tr><th>{name}</th><td>{cell}</td></tr>" for name, cell in rows.items())
        + "</table>"
    )


def _figures(results: Mapping[str, Any], labels: Mapping[str, str], form: str) -> str:
    return _table(
        {label: form.format(results[name]) for name, label in labels.items() if results[name] is not None}
    )


def _confusion(counts: Mapping[str, Mapping[str, int]]) -> str:
    shades = [[count / max(sum(row.values()), 1) for count in row.values()] for row in counts.values()]
    texts = [[f"{count:,}" if count else "" for count in row.values()] for row in counts.values()]
    return f"<figure>{heat_map(list(counts), list(counts), shades, texts)}</figure>"


def _curves(log: Rows) -> Iterator[str]:
    charts: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    for row in log:
        for name, value in row.items():
            split, _, metric = name.partition("/")
            if metric.endswith(("bleu4", "token_loss", "/loss", "/accuracy")) and math.isfinite(value):
                charts[metric][split].append((row["step"], value))
    return (curves(metric, lines) for metric, lines in charts.items())


def _examples(written: Written, model: SavedModel) -> Iterator[str]:
    for example, question in written:
        before, after = example.text[: example.answer_start], example.text[example.answer_end :]
        source = f"{escape(before)}<mark>{escape(example.answer)}</mark>{escape(after)}"
        texts = _table(
            {"Source": source, "Reference": escape(example.question), "Model": escape(question.text)}
        )
        trace = model.core.trace(example, model.decoding)
        columns, shades = trace.source, trace.attention
        if trace.copying:
            columns = ["(copy gate)", "", *columns]
            shades = [[gate, None, *row] for gate, row in zip(trace.copying, shades, strict=True)]  # type: ignore[list-item]
        yield f"<article>{texts}<figure>{heat_map(trace.question, columns, shades)}</figure></article>"
