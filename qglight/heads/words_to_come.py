"""Planning ahead: at each step, which source words the rest of the question will use."""

import numpy as np
import torch
from torch import nn

from qglight.cores.base import MASKED, Batch, Record, Sizes
from qglight.heads.base import Head, HeadOutput


class WordsToCome(Head):
    """From each decoder state, point at the source words that the question has yet to copy."""

    def build(self, sizes: Sizes) -> None:
        self.query = nn.Linear(sizes.question, sizes.source, bias=False)

    def forward(self, record: Record, batch: Batch) -> HeadOutput:
        from qglight.text.questions import content_words
        from qglight.text.words import key

        source = record.source
        wanted = np.zeros((*record.question_mask.shape, source.mask.size(1)), dtype=np.float32)
        for row, example in enumerate(batch.examples):
            asked = content_words(example.question_words)
            last = {word: step for step, word in enumerate(map(key, example.question_words)) if word in asked}
            for place, word in enumerate(map(key, example.words)):
                wanted[row, : last.get(word, -1) + 1, place] = 1
        shares = torch.from_numpy(wanted / wanted.sum(axis=2, keepdims=True).clip(min=1)).to(
            source.states.device
        )
        scores = (self.query(record.question_states) @ source.states.transpose(1, 2)).float()
        log_probs = scores.masked_fill(~source.mask[:, None], MASKED).log_softmax(dim=2)
        return HeadOutput(-(shares * log_probs).sum(dim=(1, 2)))
