"""Predicting which source words the question uses, against copying the wrong ones."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qglight.cores.base import Batch, Record, Sizes
from qglight.english.words import content_words
from qglight.heads.base import Head, HeadOutput
from qglight.text.example import Example
from qglight.text.words import key


class CopiedWords(Head):
    """Predict for each source token whether it is a content word that the question will use.

    The loss is the mean over a row's tokens. Most tokens are not copied, so accuracy is the mean of the two
    classes' recalls, with a token called copied when its odds beat those of the batch.
    """

    def build(self, sizes: Sizes) -> None:
        self.classifier = nn.Linear(sizes.source, 1)

    def forward(self, record: Record, batch: Batch) -> HeadOutput:
        source = record.source
        logits = self.classifier(source.states)[:, :, 0].float()
        spans = source.spans.cpu().numpy()
        labels = np.stack([_copied(example, row) for example, row in zip(batch.examples, spans, strict=True)])
        copied = torch.from_numpy(labels).to(logits.device) & source.mask

        losses = F.binary_cross_entropy_with_logits(logits, copied.float(), reduction="none") * source.mask
        called = logits.sigmoid() > copied.sum() / source.mask.sum()
        accuracy = (_share(called, copied) + _share(~called, source.mask & ~copied)) / 2
        loss = (losses.sum(dim=1) / source.mask.sum(dim=1)).mean()
        return HeadOutput(loss, {"accuracy": accuracy, "chance": 0.5})


def _copied(example: Example, spans: np.ndarray) -> np.ndarray:
    """[M]: which of the core's tokens, be they words or pieces of words, overlap a copied word."""
    asked = content_words(example.question_words)
    characters = np.zeros(len(example.text) + 1, dtype=np.int64)
    for word, start, end in zip(example.words, example.starts, example.ends, strict=True):
        characters[start + 1 : end + 1] = key(word) in asked
    before = characters.cumsum()
    return before[spans[:, 1]] > before[spans[:, 0]]


def _share(hits: Tensor, among: Tensor) -> Tensor:
    return (hits & among).sum() / among.sum().clamp(min=1)
