"""`qglight judge`"""

import logging
from pathlib import Path

from qglight.cli import Parser
from qglight.cli.options import add_judge_option, column_names

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> int:
    parser = Parser("judge")
    parser.add_argument(
        "--input",
        required=True,
        metavar="FILE",
        help="rows with context, answer and question: a file or a hub set",
    )
    parser.add_argument("--output", type=Path, metavar="FILE", help=".jsonl (default: standard output)")
    parser.add_argument(
        "--columns", "--data.columns", type=column_names, default={}, help="as in '{question: prediction}'"
    )
    add_judge_option(parser)
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    given = parser.parse_args(arguments)

    from qglight.hardware import keep_few_kernels, reuse_freed_memory
    from qglight.models.results import judge_file

    reuse_freed_memory()
    keep_few_kernels()
    tally = judge_file(given.input, given.output, given.columns, given.judge, given.device)
    log.info(f"{given.input}: {tally.describe()}")
    return 2 if tally.skipped else 0
