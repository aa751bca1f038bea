"""Training a recurrent cell that has to go step by step. Shapes: B rows, N steps, H units, G gates."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


class StepwiseLinear:
    """`inputs @ weight.T + offsets[:, n]` at step n, with one product for the weight's gradient instead of N.

    Autograd would write and add up a gradient as large as the weight at every step.
    """

    def __init__(self, weight: Tensor, offsets: Tensor) -> None:
        self.weight, self.inputs = weight.detach().to(offsets.dtype), list[Tensor]()
        self.offsets = _WeightGradient.apply(offsets, weight, self.inputs).unbind(dim=1)

    def __call__(self, inputs: Tensor) -> Tensor:
        self.inputs.append(inputs.detach())
        return F.linear(inputs, self.weight) + self.offsets[len(self.inputs) - 1]


class _WeightGradient(torch.autograd.Function):
    """The offsets' gradient [B, N, G] is also that of every step's product, and comes when all are known."""

    @staticmethod
    def forward(context: Any, offsets: Tensor, weight: Tensor, inputs: list[Tensor]) -> Tensor:
        context.inputs = inputs
        return offsets.view_as(offsets)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        inputs = torch.stack(context.inputs, dim=1).flatten(0, 1).to(gradient.dtype)
        return gradient, gradient.flatten(0, 1).T @ inputs, None


def lstm_update(from_input: Tensor, from_state: Tensor, state: Tensor, cell: Tensor) -> list[Tensor]:
    """What `nn.LSTMCell` does after its two products."""
    write, keep, fresh, show = (from_input + from_state).chunk(4, dim=1)
    cell = keep.sigmoid() * cell + write.sigmoid() * fresh.tanh()
    return [show.sigmoid() * cell.tanh(), cell]


def gru_update(from_input: Tensor, from_state: Tensor, state: Tensor) -> list[Tensor]:
    """What `nn.GRUCell` does after its two products."""
    gates = 2 * state.size(1)
    reset, keep = (from_input[:, :gates] + from_state[:, :gates]).sigmoid().chunk(2, dim=1)
    fresh = (from_input[:, gates:] + reset * from_state[:, gates:]).tanh()
    return [fresh + keep * (state - fresh)]
