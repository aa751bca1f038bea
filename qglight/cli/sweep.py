"""`qglight sweep`"""

import argparse

from qglight.cli import Parser


def main(arguments: list[str]) -> int:
    parser = Parser("sweep")
    parser.add_argument("file", metavar="FILE", help="a grid or random sweep, such as the shipped sweep.yaml")
    parser.add_argument("flags", nargs=argparse.REMAINDER, help="flags of `qglight fit`, for every trial")
    given = parser.parse_args(arguments)

    from qglight.configs import find_config
    from qglight.studies.sweep import run_sweep

    table, failures = run_sweep(find_config(given.file), given.flags)
    print(table)
    return 1 if failures else 0
