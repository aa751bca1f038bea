import torch

from qglight import Head, HeadOutput


class Length(Head):
    """Predict the question's length from the sentence vector."""

    def __init__(self, weight: float = 1.0, scale: float = 10.0):
        super().__init__(weight)
        self.scale = scale

    def build(self, sizes):
        self.regressor = torch.nn.Linear(sizes.sentence, 1)

    def forward(self, record, batch):
        wanted = record.question_mask.sum(dim=1) / self.scale
        return HeadOutput((self.regressor(record.source.sentence)[:, 0] - wanted).square().mean())
