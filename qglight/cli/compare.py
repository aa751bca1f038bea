"""`qglight compare`"""

import json
import logging
from pathlib import Path

from qglight.cli import Parser

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> None:
    parser = Parser("compare")
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="run folders, or a sweep's folder")
    parser.add_argument(
        "--baseline", metavar="RUN", help="a run, or a name in the table (default: the first)"
    )
    parser.add_argument("--format", choices=("markdown", "latex", "json"), default="markdown")
    given = parser.parse_args(arguments)

    from qglight.studies.compare import compare, format_comparison
    from qglight.studies.tables import latex, markdown

    comparison = compare(given.runs, given.baseline)
    log.info(comparison["signature"])
    if given.format == "json":
        print(json.dumps(comparison, ensure_ascii=False, indent=2))
    else:
        print(format_comparison(comparison, latex if given.format == "latex" else markdown))
