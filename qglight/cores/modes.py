"""Running a model without dropout, in a way that gradients can still flow through."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn


@contextmanager
def without_dropout(model: nn.Module) -> Iterator[None]:
    """As `eval()`, for the length of a block. Each layer then gets back the mode that it had.

    cuDNN has no backward pass for an RNN in evaluation mode, so those keep their mode, with a dropout of 0.
    """
    modes = {module: module.training for module in model.modules()}
    rates = {module: module.dropout for module in modes if isinstance(module, nn.RNNBase)}
    try:
        model.eval()
        for rnn in rates:
            rnn.training, rnn.dropout = modes[rnn], 0.0
        yield
    finally:
        for module, training in modes.items():
            module.training = training
        for rnn, rate in rates.items():
            rnn.dropout = rate
