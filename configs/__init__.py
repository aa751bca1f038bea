"""The shipped configs, installed as `qglight.configs` so that they can be named from any folder."""

from pathlib import Path

from qglight.errors import InputError


def find_config(name: str) -> Path:
    """A file here, or else the shipped config of that name."""
    shipped = Path(__file__).parent
    for path in (Path(name).expanduser(), shipped / name):
        if path.is_file():
            return path
    names = ", ".join(sorted(path.name for path in shipped.glob("*.yaml")))
    raise InputError(f"no such config: {name}. These ship with qglight: {names}")
