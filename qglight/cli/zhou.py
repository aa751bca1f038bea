"""`qglight zhou`"""

import logging
from pathlib import Path

from qglight.cli import Parser

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> None:
    parser = Parser("zhou")
    parser.add_argument("source", metavar="FILE", help="such as test/dev.txt.shuffle.test.source.txt")
    parser.add_argument(
        "--squad",
        default="rajpurkar/squad:validation",
        metavar="FILE",
        help="SQuAD 1.1 dev (default: the hub's)",
    )
    parser.add_argument("--output", type=Path, required=True, metavar="FILE", help="a new .jsonl file")
    given = parser.parse_args(arguments)
    if not given.source.endswith(".source.txt"):
        parser.error("name the released file that ends in .source.txt")
    if given.output.suffix != ".jsonl" or given.output.expanduser().exists():
        parser.error("--output must be a new file that ends in .jsonl")

    from qglight.io.zhou import rebuild

    log.info(rebuild(given.source, given.squad, given.output.expanduser()).describe())
