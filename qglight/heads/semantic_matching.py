"""Sentence-level semantic matching (Ma et al. 2020)."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qglight.cores.base import Batch, Record, Sizes
from qglight.heads.base import Head, HeadOutput


class Classifier(nn.Module):
    """The logit that z and s_n belong together: w·[z; s_n] + b, and with a `size`, (A z)·(B s_n) besides.

    One logit under a sigmoid is the paper's two-way softmax.
    """

    def __init__(self, sizes: Sizes, size: int | None) -> None:
        super().__init__()
        self.linear = nn.Linear(sizes.sentence + sizes.question, 1)
        self.sentence = nn.Linear(sizes.sentence, size, bias=False) if size else None
        self.question = nn.Linear(sizes.question, size, bias=False) if size else None

    def forward(self, sentence: Tensor, question: Tensor) -> Tensor:
        logit = self.linear(torch.cat([sentence, question], dim=-1))[..., 0].float()
        if self.sentence is None or self.question is None:
            return logit
        return logit + (self.sentence(sentence) * self.question(question)).float().sum(dim=-1)


class SemanticMatching(Head):
    """Tell a row's sentence and question from pairs in which one of them is another row's.

    Args:
        weight: α in the paper.
        scorer: "linear" is the classifier as published. Nothing in it joins sentence and question, so it
            cannot beat chance; "bilinear" adds such a term.
        negatives: Draw the other row from the whole batch, or from rows with the same sentence where there
            are any.
        size: The rank of the bilinear term.
    """

    def __init__(
        self,
        weight: float = 1.0,
        scorer: Literal["bilinear", "linear"] = "bilinear",
        negatives: Literal["in_batch", "same_sentence"] = "in_batch",
        size: int = 64,
    ) -> None:
        super().__init__(weight)
        self.negatives, self.size = negatives, size if scorer == "bilinear" else None
        self.keeps_sentences_together = negatives == "same_sentence"

    def build(self, sizes: Sizes) -> None:
        self.other_question = Classifier(sizes, self.size)
        self.other_sentence = Classifier(sizes, self.size)

    def forward(self, record: Record, batch: Batch) -> HeadOutput:
        sentence, question = record.source.sentence, record.question
        others = getattr(batch.pairs, self.negatives)
        logits = torch.stack(  # [classifier, matched or not, B]
            [
                self.other_question(
                    sentence.expand(2, -1, -1), torch.stack([question, question[others[:, 0]]])
                ),
                self.other_sentence(
                    torch.stack([sentence, sentence[others[:, 1]]]), question.expand(2, -1, -1)
                ),
            ]
        )
        margins = logits * logits.new_tensor([1, -1])[:, None]
        paired = others[:, 0] >= 0  # a row with no mismatch is left out, which keeps the classes balanced
        rows = paired.sum().clamp(min=1)
        loss = (F.softplus(-margins).mean(dim=1).sum(dim=0) * paired).sum() / rows
        accuracy = (margins > 0).float().mean(dim=(0, 1))[paired]
        return HeadOutput(loss, {"accuracy": accuracy, "chance": 0.5})
