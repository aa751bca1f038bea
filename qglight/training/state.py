"""What a checkpoint says of a `QuestionModel` besides its weights, so that it opens with nothing else at hand."""

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from qglight.cores.base import Core
from qglight.errors import require
from qglight.models.folder import describe_core, rebuild_core
from qglight.search import Decoding
from qglight.settings import from_json, to_json
from qglight.text.annotate import Window
from qglight.training import consulted, stored
from qglight.training.schedule import Optimization

if TYPE_CHECKING:
    from qglight.training.module import QuestionModel

_DESCRIPTIONS: WeakKeyDictionary[Core, dict[str, Any]] = WeakKeyDictionary()  # each is slow to make


def store(model: "QuestionModel", checkpoint: dict[str, Any]) -> None:
    """The core's description holds its vocabulary, which is too large for a logger's hyperparameters."""
    checkpoint |= {
        "qglight_format": stored.CHECKPOINT_FORMAT,
        "hyper_parameters": checkpoint.get("hyper_parameters", {}) | model.hyperparameters(),
        "core": _description(model.core),
        "source": to_json(model.source),
        "head_names": list(model.heads),
        "keeps_sentences_together": model.keeps_sentences_together,
        "validation_scores": list(model.scores),
    }
    consulted.store(model, checkpoint)


def restore(model: "QuestionModel", checkpoint: dict[str, Any]) -> None:
    """Give the model the checkpoint's core, and its settings where none were given. The weights come after."""
    settings, built_for = checkpoint["hyper_parameters"], model.core.sizes if model.built else None
    if "optimizer" in model.unsaid:
        model.optimizer = from_json(Optimization, settings["optimizer"])
    if "decoding" in model.unsaid:
        model.decoding = from_json(Decoding, settings["decoding"])
    if "core_weight" in model.unsaid and ("heads" in model.unsaid or model.heads):
        model.core_weight = settings.get("core_weight", 1.0)
    if "heads" in model.unsaid and settings["heads"] and not model.heads:
        model.set_heads(settings["heads"], settings["weighting"])
        built_for = None
    # Layers that will do are kept: an optimiser may hold them, as it does when `lr_find` restores.
    if not (model.built and _description(model.core) == checkpoint["core"]):
        model.core = rebuild_core(checkpoint["core"])
        _DESCRIPTIONS[model.core] = checkpoint["core"]
    if built_for != model.core.sizes:
        model.build_heads()
    model.source = checkpoint["source"] and from_json(Window, checkpoint["source"])
    model.scores = list(checkpoint["validation_scores"])
    model.keeps_sentences_together = checkpoint.get("keeps_sentences_together") or any(
        head.keeps_sentences_together for head in model.heads.values()
    )
    _match_heads(list(model.heads), checkpoint)
    consulted.restore(model, checkpoint)


def _match_heads(names: list[str], checkpoint: dict[str, Any]) -> None:
    """Heads' weights are stored by position, so a model has the same heads in the same order, or none."""
    theirs = checkpoint["head_names"]
    require(
        not names or names == theirs,
        f"the checkpoint's heads are {theirs}, in that order, but this module's are {names}",
    )
    if not names:
        checkpoint["state_dict"] = {
            name: weight
            for name, weight in checkpoint["state_dict"].items()
            if not name.startswith(("head_modules.", "log_variances."))
        }


def _description(core: Core) -> dict[str, Any]:
    if core not in _DESCRIPTIONS:
        _DESCRIPTIONS[core] = describe_core(core)
    return _DESCRIPTIONS[core]
