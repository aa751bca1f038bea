"""The code that a run's config only names: a fingerprint of each module of its heads, core, metrics and callbacks."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from qglight.cores.base import Core
from qglight.heads.base import Head
from qglight.metrics.base import RowMetric

_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def fingerprints(plugins: Iterable[object]) -> dict[str, str]:
    """By module: those that define the plugins, and those of the user's or of the same package that they import."""
    waiting = [name for plugin in plugins for name in _defining(type(plugin))]
    found: dict[str, str] = {}
    for name in waiting:
        if name not in found and (tree := _parse(name)):
            found[name] = _digest(tree)
            waiting += [] if is_built_in(name) else _imported_by(name, tree)
    return dict(sorted(found.items()))


def edited(recorded: Mapping[str, str]) -> list[str]:
    """The modules whose source is gone, or is no longer as recorded."""
    return [name for name, was in recorded.items() if not (tree := _parse(name)) or _digest(tree) != was]


def is_built_in(module: str) -> bool:
    return _top(module) == "qglight"


def search_working_folder() -> None:
    """For a head, a core or a metric in a file there."""
    if "" not in sys.path:
        sys.path.append("")


def _defining(kind: type) -> Iterator[str]:
    """A built-in head counts, since a researcher edits those too. A library's callback does not."""
    for base in kind.__mro__:
        if is_built_in(name := base.__module__):
            yield from [name] * (issubclass(base, Head) and base is not Head)
        elif issubclass(base, Head | Core | RowMetric) or _is_users(name):
            yield name


def _imported_by(module: str, tree: ast.Module) -> Iterator[str]:
    spec, names = _find(module), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                source = resolve_name("." * node.level + (node.module or ""), spec.parent if spec else None)
                names += [source, *(f"{source}.{alias.name}" for alias in node.names)]
    return (name for name in names if _top(name) == _top(module) or _is_users(name))


def _is_users(module: str) -> bool:
    """Whether it lies outside Python, qglight and the installed packages."""
    if is_built_in(module) or _top(module) in sys.stdlib_module_names or not (spec := _find(_top(module))):
        return False
    place = spec.origin or next(iter(spec.submodule_search_locations or ()), "")
    return not {"site-packages", "dist-packages"} & set(Path(place).parts)


def _find(module: str) -> ModuleSpec | None:
    """It imports nothing, as `find_spec` would for a dotted name."""
    if "." in module:
        package = _find(module.rpartition(".")[0])
        places = package and package.submodule_search_locations
        return PathFinder.find_spec(module, list(places)) if places else None
    with suppress(ValueError):  # for a module that came from no file
        return find_spec(module)
    return None


def _parse(module: str) -> ast.Module | None:
    if (spec := _find(module)) and spec.origin and spec.origin.endswith(".py"):
        with suppress(OSError, SyntaxError):
            return ast.parse(Path(spec.origin).read_bytes())
    return None


def _digest(tree: ast.Module) -> str:
    """Of the code alone: comments, docstrings and layout make no difference."""
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
    return hashlib.sha256(ast.unparse(tree).encode()).hexdigest()[:16]


def _top(module: str) -> str:
    return module.partition(".")[0]
