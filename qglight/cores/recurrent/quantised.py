"""Searching with the decoder's large matrix products in int8."""

import torch
from torch import nn

from qglight.cores.int8 import HAS_INT8, round_large
from qglight.cores.recurrent.core import Recurrent
from qglight.errors import require


@torch.no_grad()
def quantise(core: Recurrent) -> None:
    """From now on the core can only write."""
    require(HAS_INT8, "the recurrent core's int8 needs an x86 processor")
    table = core.output.table(core.embedding.written)
    core.output.projection = nn.Linear(1, 1, bias=False)
    core.output.projection.weight = nn.Parameter(table)  # a tied table would be made anew for each batch
    round_large((*core.decoder.parameters(), *core.output.parameters()))
