"""`qglight score`"""

import json

from qglight.cli import Parser
from qglight.cli.options import add_metric_option, column_names
from qglight.errors import require


def main(arguments: list[str]) -> None:
    parser = Parser("score")
    parser.add_argument(
        "--predictions", required=True, metavar="FILE", help="one a line, or rows such as generate writes"
    )
    parser.add_argument(
        "--references", metavar="FILE", help="one a line, or rows (default: those beside the predictions)"
    )
    parser.add_argument("--sources", metavar="FILE", help="each row's sentence, for --protocol grouped")
    parser.add_argument("--columns", type=column_names, default={}, help="as in '{prediction: output}'")
    parser.add_argument("--protocol", choices=("single", "grouped"), default="single")
    parser.add_argument("--tokenized", action="store_true", help="the text is already split into tokens")
    parser.add_argument("--no-meteor", dest="meteor", action="store_false", help="spare Java's 15 seconds")
    add_metric_option(parser)
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    given = parser.parse_args(arguments)

    from qglight.io.predictions import read_predictions

    for_metrics = ("answer", "answer_start", "title", "section") if given.metrics else ()
    names = {field: column for field, column in given.columns.items() if field not in for_metrics}
    rows = read_predictions(given.predictions, given.references, given.sources, names)
    require(
        all(row.references for row in rows), f"{given.predictions} has no references: pass --references FILE"
    )
    sources = [row.source for row in rows if row.source is not None]

    own = {}
    if given.metrics:
        from qglight.studies.measuring import attempts_of, measure, metric_settings, open_metrics

        metrics = open_metrics(metric_settings(given.metrics))
        attempts = attempts_of(rows, metrics, given.references or given.predictions, given.columns)
        own = measure(metrics, attempts).results

    from qglight.metrics.scoring import format_scores, score

    scores = score(
        [row.prediction for row in rows],
        [row.references for row in rows],
        sources or None,
        protocol=given.protocol,
        tokenized=given.tokenized,
        meteor=given.meteor,
    )
    scores |= own
    print(json.dumps(scores) if given.json else format_scores(scores))
