"""`qglight compare`"""

import json
import logging
from pathlib import Path

from qglight.cli import Parser
from qglight.cli.options import add_metric_option

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> None:
    parser = Parser("compare")
    parser.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="tested runs, a sweep's folder, folders that `test --output` wrote, or files of predictions",
    )
    parser.add_argument(
        "--baseline", metavar="PATH", help="a path, or a name in the table (default: the first)"
    )
    parser.add_argument(
        "--references", metavar="FILE", help="for files of predictions (default: a tested folder's)"
    )
    parser.add_argument(
        "--protocol", choices=("single", "grouped"), help="default: the tested folders', or else single"
    )
    parser.add_argument(
        "--columns", nargs="+", default=[], metavar="SCORE", help="the scores to show, as in bleu4,rouge_l"
    )
    add_metric_option(parser)
    parser.add_argument("--format", choices=("markdown", "latex", "json"), default="markdown")
    given = parser.parse_intermixed_args(arguments)

    from qglight.studies.compare import compare, format_comparison
    from qglight.studies.measuring import metric_settings, open_metrics
    from qglight.studies.tables import latex, markdown

    comparison = compare(
        given.paths,
        given.baseline,
        references=given.references,
        protocol=given.protocol,
        columns=",".join(given.columns) if given.columns else None,
        metrics=open_metrics(metric_settings(given.metrics)),
    )
    log.info(comparison["signature"])
    for name, signature in comparison["metrics"].items():
        log.info(f"{name}: {signature}")
    if given.format == "json":
        print(json.dumps(comparison, ensure_ascii=False, indent=2))
    else:
        print(format_comparison(comparison, latex if given.format == "latex" else markdown))
