"""A judge or a selector that is small enough to train in a test."""

from string import ascii_lowercase, digits

import torch

_WORDS = "when who was built the it dam mill opened in tork steel orn what".split()
_LETTERS = [*ascii_lowercase, *digits]
_PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *".,:?", *_WORDS, *_LETTERS, *(f"##{c}" for c in _LETTERS)]


def tiny(kind):
    torch.manual_seed(0)
    model = kind(_PIECES, size=16, heads=2, layers=2)
    for table in (model.encoder.pieces, model.encoder.positions):
        torch.nn.init.normal_(table.weight)
    return model.eval()
