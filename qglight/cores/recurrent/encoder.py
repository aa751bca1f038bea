"""Embedded words and features to source states and the sentence vector."""

import torch
from torch import Tensor, nn

from qglight.cores.base import Encoding, at
from qglight.cores.layers import BiRNN, GatedFusion, SequenceDropout, attend, mask_scores
from qglight.cores.recurrent.codec import WordCodec, WordTensors
from qglight.cores.recurrent.settings import Architecture

_MARKS = ("answer", "distance")


class GatedSelfAttention(nn.Module):
    """Zhao et al. (2018): s = U softmax(UᵀW u), f = tanh(W_f[u; s]), g = σ(W_g[u; s]), û = g·f + (1 − g)·u."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.query = nn.Linear(size, size, bias=False)
        self.mix = nn.Linear(2 * size, 2 * size, bias=False)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        scores = mask_scores((self.query(states) @ states.transpose(1, 2)).float(), mask)
        fresh, gate = self.mix(torch.cat([states, attend(scores, states)], dim=2)).chunk(2, dim=2)
        return states + gate.sigmoid() * (fresh.tanh() - states)


class SourceEncoder(nn.Module):
    def __init__(self, settings: Architecture, codec: WordCodec) -> None:
        super().__init__()
        encoder, size = settings.encoder, settings.size
        self.names = encoder.features
        self.features = nn.ModuleList(
            nn.Embedding(codec.values(name), encoder.feature_size) for name in self.names
        )
        inputs = settings.words.size + len(self.names) * encoder.feature_size
        self.rnn = BiRNN(inputs, size, encoder.layers, settings.cell, settings.dropout)
        self.self_attention = GatedSelfAttention(size) if encoder.self_attention else None
        first_state = settings.decoder.first_state
        self.fusion = GatedFusion(size) if first_state == "fusion" else None
        self.bridge = nn.Linear(size // 2, size) if first_state == "backward" else None
        self.dropout = SequenceDropout(settings.dropout)

    def forward(self, words: Tensor, tensors: WordTensors, marked: bool = True) -> Encoding:
        """Encode embedded `words` [B, M, ·]. Unless `marked`, nothing depends on where the answer is."""
        mask = tensors.mask
        features = [
            embedding(tensors.feature(name)) * (marked or name not in _MARKS)
            for name, embedding in zip(self.names, self.features, strict=True)
        ]
        states = self.rnn(torch.cat([self.dropout(words), *features], dim=2), mask)

        # h_m: where each direction ends, having read the whole source.
        half = states.size(2) // 2
        forwards, backwards = at(states, mask.sum(dim=1) - 1)[:, :half], states[:, 0, half:]
        sentence = torch.cat([forwards, backwards], dim=1)
        if self.self_attention is not None:
            states = self.self_attention(states, mask)
        if self.bridge is not None:
            sentence = self.bridge(backwards).tanh()
        if self.fusion is not None and marked:
            sentence = self.fusion(sentence, at(states, tensors.answer[:, 0]))
        return Encoding(self.dropout(states), mask, tensors.spans, tensors.answer, sentence)
