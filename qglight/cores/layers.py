"""Layers that cores and heads share. Shapes follow the legend in `cores/base.py`."""

import torch
from torch import Tensor, nn

from qglight.cores.base import MASKED

RNNS = {"lstm": nn.LSTM, "gru": nn.GRU}

_FP16_RNNS = ("cuda",)
_CACHED = 400_000  # numbers that two cores' own caches hold between one operation and the next


class SequenceDropout(nn.Dropout):
    """Drops the same units at every position of [B, L, H] (Gal and Ghahramani 2016): L times fewer draws."""

    def forward(self, states: Tensor) -> Tensor:
        if not self.training or not self.p:
            return states
        return states * super().forward(states.new_ones(len(states), 1, states.size(2)))


class BiRNN(nn.Module):
    """A bidirectional RNN that is exact on padded rows.

    Packed sequences miss the fast CPU kernel. Here the backward direction is a second forward RNN, run on
    each row reversed within its own length, so that padding comes last in both.
    """

    def __init__(
        self, inputs: int, size: int, layers: int = 1, cell: str = "lstm", dropout: float = 0.0
    ) -> None:
        super().__init__()
        widths = [inputs] + [size] * (layers - 1)
        self.forwards = nn.ModuleList(RNNS[cell](width, size // 2) for width in widths)
        self.backwards = nn.ModuleList(RNNS[cell](width, size // 2) for width in widths)
        self.dropout = SequenceDropout(dropout)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """[B, L, inputs] to [B, L, size]. What comes out at padding is meaningless."""
        rows, length = mask.shape
        steps = torch.arange(length, device=mask.device)[:, None]
        mirrored = torch.where(mask.T, mask.sum(dim=1) - 1 - steps, steps)
        mirror = (mirrored * rows + torch.arange(rows, device=mask.device)).flatten()

        def reverse(sequence: Tensor) -> Tensor:
            return sequence.flatten(0, 1).index_select(0, mirror).view_as(sequence)

        for depth, (forwards, backwards) in enumerate(zip(self.forwards, self.backwards, strict=True)):
            inputs = (self.dropout(states) if depth else states).transpose(0, 1).contiguous()
            both = [run_rnn(forwards, inputs), reverse(run_rnn(backwards, reverse(inputs)))]
            states = torch.cat(both, dim=2).transpose(0, 1)
        return states.contiguous()


class GatedFusion(nn.Module):
    """z = g_m·h_m + g_a·h_a, where each gate is σ(W[h_m; h_a] + b) with weights of its own."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.gates = nn.Linear(2 * size, 2 * size)

    def forward(self, last: Tensor, answer: Tensor) -> Tensor:
        last_gate, answer_gate = self.gates(torch.cat([last, answer], dim=-1)).sigmoid().chunk(2, dim=-1)
        return last_gate * last + answer_gate * answer


class AdditiveAttention(nn.Module):
    """e = vᵀ tanh(W s + U h). `keys` is U h, which a caller that queries often computes once."""

    def __init__(self, queries: int, states: int, size: int) -> None:
        super().__init__()
        self.query = nn.Linear(queries, size)
        self.keys = nn.Linear(states, size, bias=False)
        self.score = nn.Linear(size, 1, bias=False)

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        """[B, Q, ·] and [B, M, size] to scores [B, Q, M], by tanh x = 2σ(2x) − 1: a CPU's σ is much faster."""
        queries = self.query(queries)
        if torch.is_grad_enabled() or not keys.is_cpu:
            return self._scores(queries, keys)
        rows = max(_CACHED // (queries.size(1) * keys[0].numel()), 1)
        return torch.cat(list(map(self._scores, queries.split(rows), keys.split(rows))))

    def _scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        hidden = (2 * queries[:, :, None]).add(keys[:, None], alpha=2).sigmoid_()
        return 2 * self.score(hidden)[..., 0].float() - self.score.weight.sum()


class BilinearAttention(nn.Module):
    """e = sᵀ W h, with W applied to the queries, of which there are fewer."""

    def __init__(self, queries: int, states: int) -> None:
        super().__init__()
        self.query = nn.Linear(queries, states, bias=False)
        self.keys = nn.Identity()

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        return (self.query(queries) @ keys.transpose(1, 2)).float()


def run_rnn(rnn: nn.Module, inputs: Tensor, first: Tensor | None = None) -> Tensor:
    """An RNN's outputs. `first` is the state to start from, and an LSTM's cell too.

    Under autocast cuDNN's RNNs may compute in fp16 even if bf16 was asked for, and then nothing scales the
    loss to keep small gradients from vanishing. So on CUDA they stay in the precision of their weights.
    """
    device = inputs.device.type
    if device in _FP16_RNNS and torch.is_autocast_enabled(device):
        with torch.autocast(device, enabled=False):
            return run_rnn(rnn, inputs.to(next(rnn.parameters()).dtype), first)
    if first is None:
        return rnn(inputs)[0]
    first = first.to(inputs.dtype)
    return rnn(inputs, (first, first) if isinstance(rnn, nn.LSTM) else first)[0]


def spread(log_weights: Tensor, ids: Tensor, width: int) -> Tensor:
    """[·, width]: for each id, the log of the summed weights [·, C] that `ids` [·, C] give it."""
    nothing = log_weights.new_full((*ids.shape[:-1], width), MASKED)
    peaks = nothing.scatter_reduce(-1, ids, log_weights.detach(), "amax")
    sums = torch.zeros_like(nothing).scatter_add(-1, ids, (log_weights - peaks.gather(-1, ids)).exp())
    return peaks + sums.clamp(min=0.5).log()  # a sum is at least 1, or else has no terms


def mask_scores(scores: Tensor, mask: Tensor) -> Tensor:
    """Rule out the padding of `mask` [B, M] in `scores` [B, Q, M]."""
    return scores.masked_fill(~mask[:, None], MASKED)


def attend(scores: Tensor, states: Tensor) -> Tensor:
    """c = Hᵀ softmax(e): masked scores [B, Q, M] and states [B, M, H] to contexts [B, Q, H]."""
    return scores.softmax(dim=2).to(states.dtype) @ states
