"""`qglight compare`"""

import json
import logging
from pathlib import Path

from qglight.cli import Parser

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
    parser.add_argument("--format", choices=("markdown", "latex", "json"), default="markdown")
    given = parser.parse_intermixed_args(arguments)

    from qglight.studies.compare import choose_columns, compare, format_comparison
    from qglight.studies.tables import latex, markdown

    columns = choose_columns(",".join(given.columns)) if given.columns else None
    comparison = compare(
        given.paths, given.baseline, references=given.references, protocol=given.protocol, columns=columns
    )
    log.info(comparison["signature"])
    if given.format == "json":
        print(json.dumps(comparison, ensure_ascii=False, indent=2))
    else:
        print(format_comparison(comparison, latex if given.format == "latex" else markdown, columns))
