"""Keeping the heads' references and teachers the same across a resume, while checkpoints hold none of them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from qglight.errors import require
from qglight.heads.base import held_by
from qglight.heads.frozen import Consulted

if TYPE_CHECKING:
    from qglight.training.module import QuestionModel


def open_all(model: "QuestionModel") -> None:
    """Before the first step, since a reference may be a copy of the core."""
    for one in _of(model).values():
        one.open(model.core)


def store(model: "QuestionModel", checkpoint: dict[str, Any]) -> None:
    if not (models := _of(model)):
        return
    open_all(model)
    folder = model.frozen_folder or Path(model.trainer.default_root_dir, "frozen")
    for one in models.values() if model.global_rank == 0 else ():
        one.keep(folder)
    digests = {name: one.digest for name, one in models.items()}
    checkpoint["consulted"] = {"digests": digests, "folder": str(folder.absolute())}


def restore(model: "QuestionModel", checkpoint: dict[str, Any]) -> None:
    """Nothing is opened yet: a checkpoint that is only to write questions needs none of them."""
    if not model.heads:
        return
    models, stored = _of(model), checkpoint.get("consulted", {"digests": {}, "folder": ""})
    require(
        models.keys() == stored["digests"].keys(),
        f"the checkpoint's heads learn from {', '.join(stored['digests']) or 'no other model'}, "
        f"and a resume cannot change that to {', '.join(models) or 'none'}. Start a new run.",
    )
    folders = [folder for folder in (model.frozen_folder, Path(stored["folder"])) if folder]
    for name, one in models.items():
        one.expect(stored["digests"][name], folders)


def _of(model: "QuestionModel") -> dict[str, Consulted]:
    return {
        f"{name}.{attribute} ({type(one).__name__ if one.name else 'the start'})": one
        for name, head in model.heads.items()
        for attribute, one in held_by(head, Consulted).items()  # type: ignore[type-abstract]
    }
