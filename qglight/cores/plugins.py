"""How a core's class is named in a file, and found again without importing what the file names."""

import inspect
import logging
import os
import sys
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from qglight.cores.base import Core
from qglight.cores.pretrained.core import Pretrained
from qglight.cores.recurrent.core import Recurrent
from qglight.errors import InputError

log = logging.getLogger(__name__)

BUILT_IN: dict[str, type[Core]] = {"recurrent": Recurrent, "pretrained": Pretrained}


def kind_of(cls: type[Core]) -> str:
    """A built-in core's name, or else the class's path. A subclass is never taken for its base."""
    for kind, built_in in BUILT_IN.items():
        if cls is built_in:
            return kind
    module = cls.__module__
    if module in ("__main__", "__mp_main__"):  # a script goes by the name under which others import it
        script = sys.modules[module]
        spec = getattr(script, "__spec__", None)
        module = spec.name if spec else Path(getattr(script, "__file__", module)).stem
    return f"{module}.{cls.__qualname__}"


def find_core(kind: str) -> type[Core]:
    """The class of this kind among those that are built in, imported, installed or in `QGLIGHT_CORES`."""
    if kind in BUILT_IN:
        return BUILT_IN[kind]
    for candidates in (_imported, installed_cores):
        # A notebook's cell that is run again leaves several classes of one name, of which the last counts.
        if cls := {kind_of(cls): cls for cls in candidates()}.get(kind):
            return cls
    module = kind.rpartition(".")[0]
    if not all(part.isidentifier() for part in module.split(".")):
        raise InputError(f"unknown kind of model: {kind!r:.80}")
    raise InputError(
        f"unknown kind of model: {kind!r:.80}. Opening a model imports no code.\n"
        f"If you trust that core, install its package, set QGLIGHT_CORES={module}, or in Python import it first."
    )


def installed_cores() -> list[type[Core]]:
    """Import the entry points of `qglight.cores` and the modules in `QGLIGHT_CORES`, and list every core."""
    for entry in entry_points(group="qglight.cores"):
        try:
            entry.load()
        except Exception as error:  # one broken plugin must not take the others with it
            log.warning(f"The core plugin {entry.name} ({entry.value}) does not load: {error!r}")
    for module in os.environ.get("QGLIGHT_CORES", "").replace(",", " ").split():
        _import(module.removesuffix(".py"), "QGLIGHT_CORES")
    return _imported()


def import_core(class_path: str) -> None:
    """Import the class that a config names. Unlike a model folder, a config is code."""
    module = class_path.rpartition(".")[0]
    if module:
        _import(module, "the config")


def _import(module: str, named_by: str) -> None:
    if "" not in sys.path:
        sys.path.append("")
    try:
        import_module(module)
    except (ImportError, TypeError) as error:
        raise InputError(
            f"cannot import {module}, which {named_by} names: {error}. "
            "Work in the folder that holds it, or add that folder to PYTHONPATH."
        ) from error


def _imported() -> list[type[Core]]:
    found: list[Any] = [Core]
    for core in found:
        found += [subclass for subclass in core.__subclasses__() if subclass not in found]
    return [core for core in found if not inspect.isabstract(core)]
