"""Word embeddings, shared by encoder, decoder and (if tied) the output layer."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qglight.cores.recurrent.vocabulary import Vocabulary

_SCALE = 0.4  # the root mean square of a pretrained vector's entries


class WordEmbedding(nn.Module):
    """A fixed pretrained direction for every known word, plus a trained offset for the written ones.

    For a written word that equals fine-tuning its vector. The others cost no gradient, no optimiser state
    and one byte a number, and they stay comparable with words that training never met.
    """

    vectors: Tensor | None

    def __init__(self, vocabulary: Vocabulary, size: int, pretrained: bool) -> None:
        super().__init__()
        self.offsets = nn.Parameter(torch.randn(vocabulary.written, size) * (0.02 if pretrained else _SCALE))
        vectors = torch.zeros(len(vocabulary.words), size, dtype=torch.int8) if pretrained else None
        self.register_buffer("vectors", vectors)

    def forward(self, words: Tensor) -> Tensor:
        if self.vectors is None:
            return F.embedding(words, self.offsets)
        written = words < len(self.offsets)
        offsets = F.embedding(words * written, self.offsets) * written[..., None]
        return _rescale(F.embedding(words, self.vectors)) + offsets

    def written(self) -> Tensor:
        """[V, size]: the embeddings of the written words."""
        if self.vectors is None:
            return self.offsets
        return _rescale(self.vectors[: len(self.offsets)]) + self.offsets


def _rescale(directions: Tensor) -> Tensor:
    vectors = directions.float()
    return vectors.mul_(_SCALE * vectors.size(-1) ** 0.5 / vectors.norm(dim=-1, keepdim=True).clamp(min=1))
