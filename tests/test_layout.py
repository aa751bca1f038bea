"""Imports point one way. Those inside functions count too."""

import ast
from functools import cache
from importlib.util import resolve_name

import pytest
from helpers import ROOT

PACKAGE = ROOT / "qglight"

# A part may import those on earlier lines, and not its neighbours on its own.
LAYERS = [
    {"errors"},
    {"hardware", "progress", "search", "settings", "text"},
    {"io"},
    {"documents"},
    {"english"},
    {"configs", "cores"},
    {"models"},
    {"metrics"},
    {"heads"},
    {"harvesting", "training"},
    {"export", "studies"},
    {"serve"},
    {"cli"},
    {"__init__", "__main__"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
USE = ("text", "english", "io", "cores", "models", "documents", "harvesting", "export", "serve")


def imports_in(code, package):
    """Each name that the code imports, in full."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@cache
def imports():
    """(part, file, imported name) for the whole package."""
    found = []
    for file in sorted(PACKAGE.rglob("*.py")):
        path = file.relative_to(PACKAGE)
        names = imports_in(file.read_text(encoding="utf-8"), ".".join(("qglight", *path.parts[:-1])))
        found += [(path.parts[0].removesuffix(".py"), path.as_posix(), name) for name in names]
    return found


def importing(parts, *modules):
    prefixes = tuple(f"{module}." for module in modules)
    return [
        (file, name) for part, file, name in imports() if part in parts and f"{name}.".startswith(prefixes)
    ]


def test_relative_and_late_imports_are_seen():
    code = "def late():\n    from ..io import files\n    import qglight.cli"
    assert list(imports_in(code, "qglight.text")) == ["qglight.io.files", "qglight.cli"]
    assert importing({"cores"}, "torch")


def test_every_part_has_its_layer():
    assert {part for part, _, _ in imports()} <= DEPTH.keys()


def test_imports_point_one_way():
    wrong = []
    for part, file, name in imports():
        top, target, *_ = *name.split("."), "__init__"
        allowed = target in (part, "__version__") or DEPTH.get(target, DEPTH["__init__"]) < DEPTH[part]
        if top == "qglight" and not allowed:
            wrong.append((file, name))
    assert wrong == []


def test_text_has_no_files():
    """But for the one module that loads spaCy's pipelines."""
    found = importing({"text"}, "pathlib", "os", "io", "shutil", "tempfile", "gzip", "csv")
    assert {file for file, _ in found} == {"text/pipelines.py"}
    assert [
        file.name for file in PACKAGE.glob("text/*.py") if " open(" in file.read_text(encoding="utf-8")
    ] == []


@pytest.mark.parametrize(
    ("parts", "modules"),
    [
        (USE, ["qglight.training", "qglight.studies", "qglight.heads", "pytorch_lightning", "torchmetrics"]),
        (["training"], ["qglight.harvesting", "qglight.serve"]),
    ],
)
def test_training_and_use_do_not_import_each_other(parts, modules):
    assert importing(parts, *modules) == []


def test_a_core_knows_no_head_and_a_head_no_particular_core():
    shared = importing({"heads"}, "qglight.cores.base", "qglight.cores.layers")
    assert importing({"cores"}, "qglight.heads") == [] and importing({"heads"}, "qglight.cores") == shared


@pytest.mark.parametrize(
    ("module", "importers"),
    [
        ("authors.learned", {"harvester.py"}),
        ("journal", {"harvester.py", "pipeline.py", "rounds.py", "writing.py"}),
        ("pipeline", {"harvester.py"}),
        ("repeats", {"pipeline.py", "rounds.py"}),
    ],
)
def test_who_in_harvesting_knows_a_part(module, importers):
    files = {file for file, _ in importing({"harvesting"}, f"qglight.harvesting.{module}")}
    assert {file.removeprefix("harvesting/") for file in files} == importers


def test_the_journal_knows_no_stage_and_an_export_only_items():
    def known(wanted):
        return {name.split(".")[2] for file, name in importing(DEPTH, "qglight.harvesting") if wanted(file)}

    assert known(lambda file: file == "harvesting/journal.py") == {"item"}
    assert known(lambda file: file.startswith("export/") and file != "export/job.py") == {"item"}
