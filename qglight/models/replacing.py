"""Putting one model in the place of another, in a folder that may hold the user's own files too.

No system call swaps several files at once. So the new model first arrives whole in a hidden subfolder, the old
one leaves, and the new one moves up, with `model.json` last. The folder never holds files of both.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qglight.errors import require
from qglight.io.files import atomic, read_json

DESCRIPTION, INCOMING = "model.json", ".incoming"

# The files of a model whose description does not list them.
_RECURRENT = ["weights.safetensors"]
_PRETRAINED = """README.md config.json fusion.safetensors generation_config.json model.safetensors tokenizer.json
    tokenizer_config.json""".split()


@contextmanager
def replacing_model(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to fill with a model, whose description lists its other `files`."""
    if not folder.exists():
        with atomic(folder) as draft:
            draft.mkdir()
            yield draft
        return
    require(folder.is_dir(), f"{folder} is a file: name a folder for the model")
    _move_in(folder)  # what a killed process left
    old, present = _model_files(folder), {entry.name for entry in folder.iterdir()}
    require(
        old or all(name.startswith(".") for name in present),
        f"{folder} is not empty and holds no qglight model: name a new folder",
    )
    try:
        with atomic(folder / INCOMING) as draft:
            draft.mkdir()
            yield draft
            for name in sorted(present & {file.name for file in draft.iterdir()}):
                require(
                    name in old,
                    f"the model would replace {folder / name}: move that file, or name a new folder",
                )
                shutil.copymode(folder / name, draft / name)
        _move_in(folder)
    finally:
        _move_in(folder)  # so that not even Ctrl-C leaves it half done


def _move_in(folder: Path) -> None:
    """It can be stopped anywhere and run again."""
    incoming = folder / INCOMING
    if (incoming / DESCRIPTION).exists():
        for name in _model_files(folder):
            (folder / name).unlink(missing_ok=True)
        for file in sorted(incoming.iterdir(), key=lambda file: file.name == DESCRIPTION):
            file.replace(folder / file.name)
    if incoming.exists():
        incoming.rmdir()


def _model_files(folder: Path) -> list[str]:
    """The names of the model's files in `folder`, with its description last. Empty if it holds no model."""
    description = read_json(folder / DESCRIPTION) if (folder / DESCRIPTION).is_file() else None
    if not (isinstance(description, dict) and {"format", "kind", "core"} <= description.keys()):
        return []
    names = description.get("files", _PRETRAINED if description["kind"] == "pretrained" else _RECURRENT)
    return [*(file.name for file in folder.iterdir() if file.name in names), DESCRIPTION]
