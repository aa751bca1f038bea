"""`qglight harvest`"""

import argparse
from dataclasses import replace
from pathlib import Path

from qglight.cli import Parser
from qglight.cli.options import add_verify_options, add_writer_options, verifier_name

_QUIZ = ("moodle", "qti", "anki", "html", ".xml", ".zip", ".apkg", ".html")


def main(arguments: list[str]) -> int:
    parser = Parser("harvest")
    parser.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="PDF, DOCX, PPTX, HTML, EPUB, Markdown, text or JSON-lines files, or folders",
    )
    parser.add_argument(
        "--output", type=Path, required=True, metavar="FILE", help=".jsonl, .csv, SQuAD .json, or a quiz"
    )
    parser.add_argument(
        "--format",
        choices=("jsonl", "squad", "csv", "beir", *_QUIZ[:4]),
        help="default: by the file's ending",
    )
    parser.add_argument("--count", type=int, metavar="N", help="only the N most important pairs")
    parser.add_argument("--choices", type=int, metavar="N", help="a quiz, with N options for each question")
    parser.add_argument(
        "--blanks", action=argparse.BooleanOptionalAction, help="fill-in-the-blank too (default: in a quiz)"
    )
    parser.add_argument("--seed", type=int, default=0, help="orders a quiz's options")
    parser.add_argument("--per-passage", type=int, metavar="N", help="at most N pairs a passage")
    parser.add_argument(
        "--min-quality",
        type=float,
        metavar="P",
        help="the least chance that a kept pair is sound (default: 0.6)",
    )
    add_verify_options(parser, "keep only the pairs whose answer a QA model recovers")
    add_writer_options(parser)
    given = parser.parse_args(arguments)

    from qglight.hardware import keep_few_kernels, reuse_freed_memory
    from qglight.harvesting.harvester import MIN_QUALITY, Wanted
    from qglight.harvesting.job import Models, harvest_to_file

    reuse_freed_memory()
    keep_few_kernels()
    wanted = Wanted(
        given.count, given.per_passage, MIN_QUALITY if given.min_quality is None else given.min_quality
    )
    models = Models(given.model, verifier_name(given) or False, given.device, given.runtime)
    job = given.paths, given.output.expanduser(), given.format, wanted, models
    if not (
        given.choices is not None or given.blanks or (given.format or given.output.suffix.lower()) in _QUIZ
    ):
        return 2 if harvest_to_file(*job) else 0

    from qglight.quizzes.items import Plan
    from qglight.quizzes.job import quiz_to_file

    plan = Plan(given.count, given.choices, given.blanks is not False, given.seed)
    return 2 if quiz_to_file(*job[:3], replace(wanted, count=None), models, plan) else 0
