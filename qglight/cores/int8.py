"""Matrix products in int8, by the oneDNN inside torch."""

import platform
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qglight.cores.recurrent.stepwise import lstm_update

HAS_INT8 = platform.machine() in ("x86_64", "AMD64")

_LARGE = 2**16  # with fewer weights, rounding the inputs costs more than it saves


@torch.no_grad()
def round_large(weights: Iterable[nn.Parameter]) -> None:
    """From now on the large matrices among these multiply in int8, and cannot be trained."""
    for weight in weights:
        if weight.ndim == 2 and weight.numel() >= _LARGE:
            _Int8Weight.adopt(weight)


class _Int8Weight(nn.Parameter):
    """Takes over the two functions that multiply by it, so that no layer has to know."""

    packed: tuple[Tensor, Tensor, Tensor]

    @classmethod
    def adopt(cls, weight: Any) -> None:
        # Without VNNI a processor adds pairs of products in 16 bits, which 8-bit weights would overflow.
        rounded, scales = _rounded(weight, 127 if torch.cpu._is_vnni_supported() else 63)
        packed = torch.ops.onednn.qlinear_prepack(rounded.to(torch.int8), None)
        weight.packed = packed, scales[:, 0], torch.zeros(len(weight), dtype=torch.long)
        weight.__class__ = cls

    @classmethod
    def __torch_function__(cls, function: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        ours: Any = {F.linear: _linear, torch.lstm_cell: _lstm_cell}.get(function, function)
        with torch._C.DisableTorchFunctionSubclass():
            return ours(*args, **kwargs or {})


def _linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Each row is rounded on a scale of its own, so its batch has no say in how."""
    if not isinstance(weight, _Int8Weight):
        return F.linear(inputs, weight, bias)
    rounded, scales = _rounded(inputs.flatten(0, -2), 127)
    outputs = torch.ops.onednn.qlinear_pointwise(
        rounded.add_(128).byte(), 1.0, 128, *weight.packed, None, 1.0, 0, torch.float32, "none", [], ""
    )
    outputs = outputs.mul_(scales) if bias is None else torch.addcmul(bias, outputs, scales, out=outputs)
    return outputs.unflatten(0, inputs.shape[:-1])


def _lstm_cell(inputs: Tensor, state: Sequence[Tensor], *weights: Tensor) -> list[Tensor]:
    return lstm_update(_linear(inputs, *weights[::2]), _linear(state[0], *weights[1::2]), *state)


def _rounded(rows: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """Whole numbers up to `limit`, and for each row the scale [·, 1] that brings them back."""
    scales = rows.abs().amax(dim=1, keepdim=True).clamp(min=1e-20) / limit
    return (rows / scales).round_(), scales
