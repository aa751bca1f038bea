"""`qglight export`"""

from pathlib import Path

from qglight.cli import Parser
from qglight.cli.options import add_search_options, search_changes


def main(arguments: list[str]) -> None:
    parser = Parser("export")
    parser.add_argument("model", metavar="RUN", help="a run folder or a model folder")
    parser.add_argument(
        "output", type=Path, metavar="DIR", help="a new folder, for the model in 16-bit weights"
    )
    parser.add_argument("--merge", action="store_true", help="fold an adapter into its base, to stand alone")
    add_search_options(parser)
    given = parser.parse_args(arguments)
    if given.output.exists():
        parser.error(f"{given.output} exists: name a new folder")

    from qglight.cores.pretrained.core import Pretrained
    from qglight.models.folder import save_model
    from qglight.models.runtimes import open_model

    model = open_model(given.model, "cpu", **search_changes(given))
    if given.merge and isinstance(model.core, Pretrained):
        model.core.merge()
    save_model(model, given.output, half=True)
    print(f"{given.output}: {sum(file.stat().st_size for file in given.output.iterdir()) / 1e6:.1f} MB")
