"""Low-rank adapters (Hu et al. 2021) on a frozen model, stored as `peft` stores them."""

from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from qglight.errors import require
from qglight.io.model_hub import Base

_WEIGHTS = "adapter_model.safetensors"


class Adapter:
    """Freezes `model` and gives each of its linear layers, but for the output layer, an update of low rank."""

    def __init__(self, model: nn.Module, base: Base, rank: int) -> None:
        from peft import LoraConfig, get_peft_model

        config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        self._wrapped = get_peft_model(model, config)
        stored: Any = self._wrapped.peft_config["default"]
        stored.base_model_name_or_path, stored.revision = base
        stored.target_modules = sorted(stored.target_modules)
        self._config = stored

    def save(self, folder: Path, half: bool) -> None:
        dtype = torch.half if half else torch.float
        weights = {name: weight.to("cpu", dtype).contiguous() for name, weight in self._weights().items()}
        (folder / _WEIGHTS).write_bytes(safetensors.torch.save(weights))
        self._config.save_pretrained(folder)

    def load(self, folder: Path) -> None:
        from peft import set_peft_model_state_dict

        weights = safetensors.torch.load_file(folder / _WEIGHTS)
        require(weights.keys() == self._weights().keys(), "its adapter is for other layers than its base has")
        set_peft_model_state_dict(self._wrapped, weights)

    def merge(self) -> None:
        """Add the updates to the model's own weights, which become trainable again."""
        self._wrapped.merge_and_unload().requires_grad_()

    def _weights(self) -> dict[str, torch.Tensor]:
        from peft import get_peft_model_state_dict

        return get_peft_model_state_dict(self._wrapped, save_embedding_layers=False)


def store_without_frozen(core: nn.Module) -> None:
    """Leave the weights that are frozen now, and stay so, out of the core's `state_dict`."""
    core._frozen = {name for name, weight in _named(core).items() if not weight.requires_grad}  # type: ignore[assignment]
    core.register_state_dict_post_hook(_leave_out)
    core.register_load_state_dict_pre_hook(_put_back)


def _named(core: nn.Module) -> dict[str, nn.Parameter]:
    return dict(core.named_parameters(remove_duplicate=False))


def _frozen(core: Any) -> dict[str, nn.Parameter]:
    return {name: w for name, w in _named(core).items() if name in core._frozen and not w.requires_grad}


def _leave_out(core: nn.Module, state: dict[str, Any], prefix: str, metadata: Any) -> None:
    for name in _frozen(core):
        del state[prefix + name]


def _put_back(core: nn.Module, state: dict[str, Any], prefix: str, *others: Any) -> None:
    for name, weight in _frozen(core).items():
        state.setdefault(prefix + name, weight)
