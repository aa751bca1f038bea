"""A small model of which spans people choose as answers.

Shapes: B sentences, M tokens, W span widths.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qglight.cores.base import MASKED
from qglight.cores.layers import BiRNN, SequenceDropout
from qglight.cores.recurrent.core import RecurrentCore
from qglight.cores.recurrent.vocabulary import PAD, UNKNOWN
from qglight.io.files import ASSETS, atomic
from qglight.text.words import CASES, case, key

WEIGHTS = ASSETS / "selector.safetensors"
MAX_WIDTH = 8

_SIZE, _SPAN_SIZE, _FEATURE_SIZE, _LAST_PLACE = 192, 48, 8, 7


class Sentence(NamedTuple):
    """`place` counts the sentences before it in its passage: people ask more about the first ones."""

    words: Sequence[str]
    place: int


class Span(NamedTuple):
    first: int
    last: int
    log_probability: float


class SpanSelector(nn.Module):
    """A BiLSTM over the shipped model's fixed word vectors, and a classifier of each span by its two ends."""

    def __init__(self, core: RecurrentCore) -> None:
        super().__init__()
        assert core.embedding.vectors is not None
        self.ids, self.vectors = core.codec.vocabulary.ids, core.embedding.vectors.cpu()
        self.case, self.place = (
            nn.Embedding(len(CASES), _FEATURE_SIZE),
            nn.Embedding(_LAST_PLACE + 1, _FEATURE_SIZE),
        )
        self.rnn = BiRNN(self.vectors.size(1) + 2 * _FEATURE_SIZE, _SIZE, layers=2, dropout=0.1)
        self.dropout = SequenceDropout(0.1)
        self.ends = nn.Linear(_SIZE, 2 * _SPAN_SIZE)
        self.width = nn.Parameter(torch.zeros(MAX_WIDTH, _SPAN_SIZE))
        self.score = nn.Linear(_SPAN_SIZE, 1)
        nn.init.constant_(self.score.bias, -5)  # few spans are answers

    @classmethod
    def load(cls, core: RecurrentCore, path: Path = WEIGHTS) -> Self:
        selector = cls(core)
        selector.load_state_dict(safetensors.torch.load_file(path))
        return selector.eval()

    def save(self, path: Path) -> None:
        with atomic(path) as draft:
            draft.write_bytes(
                safetensors.torch.save({name: w.half() for name, w in self.state_dict().items()})
            )

    def forward(self, sentences: Sequence[Sentence]) -> Tensor:
        """[B, M, W]: the logit that the span of w + 1 tokens from token m is an answer."""
        length = max(len(sentence.words) for sentence in sentences)
        tokens = [
            [
                (self.ids.get(key(word), UNKNOWN), CASES.index(case(word)), min(place, _LAST_PLACE))
                for word in words
            ]
            + [(PAD, 0, 0)] * (length - len(words))
            for words, place in sentences
        ]
        ids, cases, places = torch.tensor(tokens).unbind(dim=2)
        vectors, mask = 7 * F.normalize(self.vectors[ids].float(), dim=2), ids != PAD
        states = self.rnn(
            torch.cat([self.dropout(vectors), self.case(cases), self.place(places)], dim=2), mask
        )
        first, last = self.ends(self.dropout(states)).chunk(2, dim=2)
        last = F.pad(last, (0, 0, 0, MAX_WIDTH - 1)).unfold(1, MAX_WIDTH, 1).transpose(2, 3)
        logits = self.score((first[:, :, None] + last + self.width).relu())[..., 0]
        return logits.masked_fill(~F.pad(mask, (0, MAX_WIDTH - 1)).unfold(1, MAX_WIDTH, 1), MASKED)

    @torch.inference_mode()
    def select(self, sentences: Sequence[Sentence], most: int) -> list[list[Span]]:
        """Each sentence's likeliest spans that do not overlap, best first."""
        order = sorted(range(len(sentences)), key=lambda index: len(sentences[index].words))
        chosen: list[list[Span]] = [[] for _ in sentences]
        for start in range(0, len(order), 64):
            indices = order[start : start + 64]
            scores = F.logsigmoid(self([sentences[index] for index in indices])).flatten(1)
            best, places = scores.topk(min(10 * most, scores.size(1)), dim=1)
            for index, row_scores, row_places in zip(indices, best.tolist(), places.tolist(), strict=True):
                spans = chosen[index]
                for score, place in zip(row_scores, row_places, strict=True):
                    first, extra = divmod(place, MAX_WIDTH)
                    free = all(first > span.last or first + extra < span.first for span in spans)
                    if free and score > MASKED and len(spans) < most:
                        spans.append(Span(first, first + extra, score))
        return chosen
