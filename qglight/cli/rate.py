"""`qglight rate`"""

import argparse
import json
import logging
from pathlib import Path

from qglight.cli import Parser
from qglight.cli.options import column_names

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> None:
    parser = Parser("rate")
    parser.epilog = "`qglight rate STEP --help` lists a step's options."
    parser.add_argument("step", choices=("draw", "tally"), help="make a sheet, or count the filled ones")
    step = parser.parse_args(arguments[:1]).step
    parser = Parser("rate")
    parser.prog += f" {step}"
    (_draw if step == "draw" else _tally)(parser, arguments[1:])


def _draw(parser: argparse.ArgumentParser, arguments: list[str]) -> None:
    parser.add_argument(
        "systems",
        nargs="+",
        metavar="[NAME=]FILE",
        help="rows with context, answer and question, or a tested run or sweep. One NAME is one system",
    )
    parser.add_argument(
        "--output", required=True, type=Path, metavar="DIR", help="a new folder for the raters"
    )
    parser.add_argument("--key", type=Path, metavar="FILE", help="who wrote what (default: DIR.key.json)")
    parser.add_argument("--count", type=int, default=100, metavar="N", help="from each system (default: 100)")
    parser.add_argument("--seed", type=int, default=0, help="of the draw and the order (default: 0)")
    parser.add_argument(
        "--rows", metavar="FILE", help="the passages and answers, for files of predictions alone"
    )
    parser.add_argument("--columns", type=column_names, default={}, help="as in '{question: output}'")
    given = parser.parse_intermixed_args(arguments)

    from qglight.studies.rating.outputs import read_systems
    from qglight.studies.rating.sheet import draw, write_sheet

    systems = read_systems(given.systems, given.rows, given.columns)
    drawn = draw(systems, given.count, given.seed)
    key = given.key or Path(f"{given.output.expanduser().resolve()}.key.json")
    write_sheet(drawn, systems, given.output, key)
    for name, files in systems.items():
        written = sum(map(len, files))
        log.info(f"{name}: {min(given.count, written):,} of {written:,} questions")
    log.info(
        f"Give each rater a copy of {given.output}, which has {len(drawn):,} to rate. Keep {key} from them."
    )


def _tally(parser: argparse.ArgumentParser, arguments: list[str]) -> None:
    parser.add_argument("key", type=Path, metavar="KEY", help="the key that `draw` wrote")
    parser.add_argument(
        "sheets", nargs="+", type=Path, metavar="SHEET", help="a filled sheet from each rater"
    )
    parser.add_argument("--baseline", metavar="NAME", help="default: the first system")
    parser.add_argument("--format", choices=("markdown", "latex", "json"), default="markdown")
    given = parser.parse_intermixed_args(arguments)

    from qglight.studies.rating.tally import format_tally, tally
    from qglight.studies.tables import latex, markdown

    found = tally(given.key.expanduser(), given.sheets, given.baseline)
    if given.format == "json":
        print(json.dumps(found, ensure_ascii=False, indent=2))
    else:
        print(format_tally(found, latex if given.format == "latex" else markdown))
