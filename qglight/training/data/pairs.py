"""Unmatched pairs within a batch."""

from collections.abc import Hashable, Sequence

import numpy as np
import torch

from qglight.cores.base import Negatives
from qglight.text.example import Example


def sample_pairs(examples: Sequence[Example], seed: int) -> Negatives:
    """Draw two other rows for each row. One with the same question, or sentence and answer, is no mismatch."""
    rng = np.random.default_rng(seed)
    sentence = _equal([example.sentence for example in examples])
    answer = _equal([example.answer.lower() for example in examples])
    question = _equal([example.question.lower() for example in examples])
    unmatched = ~question & ~(sentence & answer)
    nearby = unmatched & sentence
    nearby = np.where(nearby.any(axis=1, keepdims=True), nearby, unmatched)
    return Negatives(in_batch=_draw(unmatched, rng), same_sentence=_draw(nearby, rng))


def _equal(values: Sequence[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    ids = np.array([numbers.setdefault(value, len(numbers)) for value in values])
    return ids[:, None] == ids


def _draw(allowed: np.ndarray, rng: np.random.Generator) -> torch.Tensor:
    """[B, 2]: two uniform draws from each row's allowed columns, or -1 where it has none."""
    chosen = np.where(allowed, rng.random((2, *allowed.shape)), -1).argmax(axis=-1)
    return torch.from_numpy(np.where(allowed.any(axis=1), chosen, -1).T.copy())
