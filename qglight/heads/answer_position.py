"""Answer-position inferring (Ma et al. 2020), after BiDAF (Seo et al. 2017)."""

import torch
from torch import nn
from torch.nn import functional as F

from qglight.cores.base import MASKED, Batch, Record, Sizes
from qglight.cores.layers import AdditiveAttention, BiRNN, attend, mask_scores
from qglight.errors import require
from qglight.heads.base import Head, HeadOutput


class AnswerPosition(Head):
    """Find the answer's first and last token from the source and question states.

    Args:
        weight: β in the paper.
        marked: Read the encoding that has the answer marked, as published. That gives the answer away; false
            encodes the source a second time without the marks.
        size: The width that states are projected to, and that of the head's own layers.
        layers: Layers in each of the two BiLSTMs.
    """

    def __init__(self, weight: float = 2.0, marked: bool = True, size: int = 64, layers: int = 2) -> None:
        super().__init__(weight)
        require(size >= 2 and size % 2 == 0 and layers >= 1, "AnswerPosition needs an even size and a layer")
        self.marked, self.size, self.layers = marked, size, layers

    def build(self, sizes: Sizes) -> None:
        size = self.size
        self.source, self.question = nn.Linear(sizes.source, size), nn.Linear(sizes.question, size)
        self.to_question, self.to_source = (
            AdditiveAttention(size, size, size),
            AdditiveAttention(size, size, size),
        )
        self.merge = nn.Sequential(nn.Linear(3 * size, size), nn.Tanh(), nn.Linear(size, size))
        self.first_model, self.last_model = BiRNN(size, size, self.layers), BiRNN(size, size, self.layers)
        self.first, self.last = nn.Linear(2 * size, 1, bias=False), nn.Linear(2 * size, 1, bias=False)

    def forward(self, record: Record, batch: Batch) -> HeadOutput:
        encoding = record.source if self.marked else record.unmarked
        mask, question_mask = encoding.mask, record.question_mask
        source, question = self.source(encoding.states), self.question(record.question_states)

        # H̃ has a row for each source token. S̃ has one for each question token, so it is pooled and tiled.
        scores = self.to_question(source, self.to_question.keys(question))
        aware_source = attend(mask_scores(scores, question_mask), question)
        scores = self.to_source(question, self.to_source.keys(source))
        aware_question = attend(mask_scores(scores, mask), source)
        shares = (question_mask / question_mask.sum(dim=1, keepdim=True)).to(source.dtype)
        pooled = (shares[:, None] @ aware_question).expand_as(source)

        m1 = self.first_model(self.merge(torch.cat([source, aware_source, pooled], dim=2)), mask)
        m2 = self.last_model(m1, mask)
        ends = [
            self.first(torch.cat([aware_source, m1], dim=2)),
            self.last(torch.cat([aware_source, m2], dim=2)),
        ]
        logits = torch.cat(ends, dim=2).float().masked_fill(~mask[:, :, None], MASKED)  # [B, M, 2]

        loss = F.cross_entropy(logits, encoding.answer, reduction="sum") / len(batch)
        accuracy = (logits.argmax(dim=1) == encoding.answer).float().mean()
        return HeadOutput(loss, {"accuracy": accuracy, "chance": (1 / mask.sum(dim=1)).mean()})
