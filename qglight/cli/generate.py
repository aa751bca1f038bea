"""`qglight generate`"""

import logging
from pathlib import Path

from qglight.cli import Parser
from qglight.cli.options import (
    add_judge_option,
    add_rerank_option,
    add_search_options,
    add_writer_options,
    column_names,
    search_changes,
)

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> int:
    parser = Parser("generate")
    add_writer_options(parser)
    parser.add_argument("--context", metavar="TEXT", help="the text")
    parser.add_argument("--answer", metavar="TEXT", help="the answer, as it stands in the text")
    parser.add_argument(
        "--answer-start", type=int, metavar="N", help="its first character, if it occurs twice"
    )
    parser.add_argument(
        "--title", metavar="TEXT", help="what the text is about, for qglight:author and qglight:t5"
    )
    parser.add_argument("--input", metavar="FILE", help="rows with context and answer: a file or a hub set")
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help=".jsonl or .csv (default: standard output)"
    )
    parser.add_argument("--columns", type=column_names, default={}, help="as in '{context: passage}'")
    parser.add_argument("--count", type=int, default=1, metavar="N", help="questions for each answer")
    add_search_options(parser)
    add_rerank_option(parser)
    add_judge_option(parser, "rerank with this judge")
    parser.add_argument("--batch-size", type=int, default=64, metavar="N")
    given = parser.parse_args(arguments)
    single = [value is not None for value in (given.context, given.answer, given.answer_start, given.title)]
    if any(single) if given.input else not all(single[:2]) or given.output:
        parser.error("give either --context and --answer, or --input and, if you like, --output")

    from qglight.hardware import reuse_freed_memory
    from qglight.models.generator import load
    from qglight.models.results import generate_file

    reuse_freed_memory()
    generator = load(
        given.model,
        batch_size=given.batch_size,
        device=given.device,
        runtime=given.runtime,
        rerank=given.rerank,
        judge=given.judge,
        **search_changes(given),
    )
    if not given.input:
        asked = given.context, given.answer, given.answer_start
        print(*generator.questions(*asked, count=given.count, title=given.title or ""), sep="\n")
        return 0
    tally = generate_file(generator, given.input, given.output, given.columns, given.count)
    log.info(f"{given.input}: {tally.describe()}")
    return 2 if tally.skipped else 0
