"""`qglight harvest`"""

import argparse
from functools import partial
from pathlib import Path

from qglight.cli import Parser
from qglight.cli.options import add_harvester_options, add_verify_options, open_harvester, verifier_name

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
    parser.add_argument(
        "--force", action="store_true", help="replace an output inside a folder that is being read"
    )
    parser.add_argument(
        "--count", type=_count, metavar="N", help="the N most important, or all (default: all; in a quiz, 10)"
    )
    parser.add_argument(
        "--choices",
        type=int,
        metavar="N",
        help="a quiz, with N options a question, or 0 for none (default: 4)",
    )
    parser.add_argument(
        "--kinds",
        action="append",
        default=[],
        metavar="KIND,...",
        help="a quiz of these, in even shares: question, true-false, blank, definition "
        "(default: questions, and a third at most of blanks and definitions)",
    )
    parser.add_argument(
        "--focus",
        action="append",
        default=[],
        metavar="TEXT",
        help="a quiz on these topics or objectives, with semicolons or new lines between them",
    )
    parser.add_argument(
        "--blanks", action=argparse.BooleanOptionalAction, help="fill-in-the-blank too (default: in a quiz)"
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="orders a quiz's options, and decides which statements are false"
    )
    parser.add_argument("--per-passage", type=int, metavar="N", help="at most N pairs a passage")
    parser.add_argument(
        "--min-quality",
        type=float,
        metavar="P",
        help="the least quality of a kept pair, from 0 to 1 (default: 0.6)",
    )
    add_verify_options(parser, "keep only the pairs whose answer a QA model recovers")
    add_harvester_options(parser)
    given = parser.parse_args(arguments)

    from qglight.export.job import harvest_to_file
    from qglight.harvesting.wanted import MIN_QUALITY, QUIZ_CHOICES, QUIZ_COUNT, Wanted, kinds_in

    quiz = given.choices is not None or any([given.blanks, given.kinds, given.focus])
    quiz = quiz or (given.format or given.output.suffix.lower()) in _QUIZ
    count = QUIZ_COUNT if quiz and given.count is None else given.count
    choices = QUIZ_CHOICES if quiz and given.choices is None else given.choices
    wanted = Wanted(
        None if count == "all" else count,
        given.per_passage,
        MIN_QUALITY if given.min_quality is None else given.min_quality,
        quiz=quiz,
        choices=choices or None,
        blanks=given.blanks is not False,
        seed=given.seed,
        kinds=kinds_in(given.kinds),
        focus="\n".join(given.focus),
    )
    load = partial(open_harvester, given, verifier_name(given) or False)
    return (
        2
        if harvest_to_file(given.paths, given.output.expanduser(), given.format, given.force, wanted, load)
        else 0
    )


def _count(text: str) -> int | str:
    if text != "all" and not text.isdecimal():
        raise argparse.ArgumentTypeError("it must be at least 1, or all")
    return text if text == "all" else int(text)
