"""`qglight serve`"""

import os
import sys
from pathlib import Path

from qglight.cli import Parser
from qglight.cli.options import add_harvester_options, open_harvester
from qglight.io.places import quiz_folder


def main(arguments: list[str]) -> None:
    parser = Parser("serve")
    parser.add_argument(
        "--port", type=int, default=8000, metavar="N", help="0 takes a free one (default: 8000)"
    )
    parser.add_argument(
        "--host", default="127.0.0.1", help="any but loopback needs a secret in QGLIGHT_TOKEN"
    )
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a name that clients know the server by",
    )
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="keeps the quizzes (default: your data folder)"
    )
    add_harvester_options(parser)
    given = parser.parse_args(arguments)

    from qglight.serve.guard import Access

    access = Access(given.host, os.environ.get("QGLIGHT_TOKEN"), tuple(given.allow_host))

    from qglight.serve.app import listen, make_app, run
    from qglight.serve.store import Store

    sys.setswitchinterval(
        1e-4
    )  # or beside a harvest, each of a question's tensor operations waits 5 ms its turn
    store = Store((given.data or quiz_folder()).expanduser())
    with store.held(), listen(given.host, given.port) as listener:
        run(make_app(open_harvester(given), store, access), listener)
