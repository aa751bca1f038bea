"""`qglight heads`"""

import inspect

from qglight.cli import Parser


def main(arguments: list[str]) -> None:
    Parser("heads").parse_args(arguments)

    from qglight.heads.base import installed_heads

    for head in installed_heads():
        options = list(inspect.signature(head.__init__).parameters.values())[1:]
        settings = ", ".join(o.name if o.default is o.empty else f"{o.name}={o.default}" for o in options)
        purpose = inspect.cleandoc(head.__doc__ or "").partition("\n")[0]
        print(f"{head.__name__}({settings})\n    {purpose}\n    {head.__module__}.{head.__name__}")
    print("\nAdd one to a fit with --model.heads.NAME=CLASS, and set it with --model.heads.NAME.weight=0.5")
