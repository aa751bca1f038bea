"""The shipped configs, installed as `qglight.configs` so that they can be named from any folder."""

from pathlib import Path

from qglight.errors import InputError

SHIPPED = Path(__file__).parent


def find_config(name: str) -> Path:
    """A file here, or else the shipped config of that name."""
    for path in (Path(name).expanduser(), SHIPPED / name):
        if path.is_file():
            return path
    names = ", ".join(sorted(path.name for path in SHIPPED.glob("*.yaml")))
    raise InputError(f"no such config: {name}. These ship with qglight: {names}")
