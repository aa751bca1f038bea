"""`qglight test`"""

import json
from pathlib import Path

from qglight.cli import Parser
from qglight.cli.options import (
    add_metric_option,
    add_rerank_option,
    add_runtime_option,
    add_search_options,
    add_verify_options,
    column_names,
    search_changes,
    verifier_name,
)


def main(arguments: list[str]) -> None:
    parser = Parser("test")
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--run", type=Path, metavar="DIR", help="a run folder (default: the latest under runs/)"
    )
    which.add_argument(
        "--model", metavar="DIR", help="a model folder, qglight:squad, qglight:author or qglight:t5"
    )
    parser.add_argument(
        "--data.test", dest="rows", metavar="FILE", help="a file or hub set (default: the run's)"
    )
    parser.add_argument(
        "--data.columns", dest="columns", type=column_names, help="as in '{context: passage}'"
    )
    parser.add_argument(
        "--output", type=Path, metavar="DIR", help="for the results (default: the run folder)"
    )
    parser.add_argument("--protocol", choices=("single", "grouped"), default="single")
    add_search_options(parser)
    add_rerank_option(parser)
    add_runtime_option(parser)
    add_metric_option(parser)
    add_verify_options(parser, "also count how often a QA model recovers the answer")
    parser.add_argument("--no-meteor", dest="meteor", action="store_false", help="spare Java's 15 seconds")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument("--trainer.devices", dest="devices", type=int, default=1, metavar="N")
    parser.add_argument(
        "--trainer.accelerator", dest="accelerator", choices=("auto", "cpu", "gpu"), default="auto"
    )
    given = parser.parse_args(arguments)
    if given.model and not given.rows:
        parser.error("--model needs --data.test")

    from qglight.hardware import reuse_freed_memory
    from qglight.studies.measuring import metric_settings
    from qglight.studies.testing import Setting, evaluate, format_results
    from qglight.training.run import Run

    reuse_freed_memory()
    subject = given.model or (Run.open(given.run) if given.run else Run.latest())
    named = ("rows", "columns", "output", "protocol", "meteor", "devices", "accelerator", "rerank", "runtime")
    options = {name: getattr(given, name) for name in named}
    options["metrics"] = metric_settings(given.metrics)
    setting = Setting(**options, search=search_changes(given), verifier=verifier_name(given))
    if results := evaluate(subject, setting):
        print(json.dumps(results) if given.json else format_results(results))
