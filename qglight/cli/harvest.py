"""`qglight harvest`"""

from pathlib import Path

from qglight.cli import Parser
from qglight.cli.options import add_verify_options, verifier_name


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
        "--output", type=Path, required=True, metavar="FILE", help=".jsonl, .csv or SQuAD .json"
    )
    parser.add_argument(
        "--format", choices=("jsonl", "squad", "csv", "beir"), help="default: by the file's ending"
    )
    parser.add_argument("--count", type=int, metavar="N", help="only the N most important pairs")
    parser.add_argument("--per-passage", type=int, metavar="N", help="at most N pairs a passage")
    parser.add_argument(
        "--min-quality",
        type=float,
        metavar="P",
        help="the least chance that a kept pair is sound (default: 0.6)",
    )
    add_verify_options(parser, "keep only the pairs whose answer a QA model recovers")
    parser.add_argument(
        "--model", metavar="DIR", help="writes the questions (default: the shipped English model)"
    )
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    given = parser.parse_args(arguments)

    from qglight.hardware import keep_few_kernels, reuse_freed_memory
    from qglight.harvesting.harvester import MIN_QUALITY, Wanted
    from qglight.harvesting.job import harvest_to_file

    reuse_freed_memory()
    keep_few_kernels()
    wanted = Wanted(
        given.count, given.per_passage, MIN_QUALITY if given.min_quality is None else given.min_quality
    )
    models = (given.model, verifier_name(given), given.device)
    return 2 if harvest_to_file(given.paths, given.output.expanduser(), given.format, wanted, *models) else 0
