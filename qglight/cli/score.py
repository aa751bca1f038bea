"""`qglight score`"""

import json
from pathlib import Path

from qglight.cli import Parser


def main(arguments: list[str]) -> None:
    parser = Parser("score")
    lines = "one a line, or the .jsonl that generate or test wrote"
    parser.add_argument("--predictions", type=Path, required=True, metavar="FILE", help=lines)
    parser.add_argument(
        "--references", type=Path, required=True, metavar="FILE", help="one a line, or .jsonl"
    )
    parser.add_argument(
        "--sources", type=Path, metavar="FILE", help="each row's sentence, for --protocol grouped"
    )
    parser.add_argument("--protocol", choices=("single", "grouped"), default="single")
    parser.add_argument("--tokenized", action="store_true", help="the text is already split into tokens")
    parser.add_argument("--no-meteor", dest="meteor", action="store_false", help="spare Java's 15 seconds")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    given = parser.parse_args(arguments)

    from qglight.io.files import without_blank_end
    from qglight.io.reader import read_texts
    from qglight.metrics.scoring import format_scores, score

    predictions, references, sources = without_blank_end(
        read_texts(given.predictions, "prediction", "question"),
        read_texts(given.references, "question", "reference"),
        read_texts(given.sources, "source", "context") if given.sources else [],
    )
    scores = score(
        predictions,
        references,
        sources if given.sources else None,
        protocol=given.protocol,
        tokenized=given.tokenized,
        meteor=given.meteor,
    )
    print(json.dumps(scores) if given.json else format_scores(scores))
