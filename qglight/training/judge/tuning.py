"""How the small BERT is tuned, under the judge and under the selector alike."""

import re
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, TypeVar

import torch
from pytorch_lightning import LightningModule
from torch.utils.data import DataLoader, Sampler

from qglight.models.encoder import EncoderModel

T = TypeVar("T")

_WARMUP, _BATCHES_A_POOL = 0.05, 50


class Tuning(LightningModule):
    """AdamW with a linear schedule. New layers learn ten times as fast, and the pieces' vectors stay fixed."""

    def __init__(self, model: EncoderModel, lr: float) -> None:
        super().__init__()
        self.model, self.lr = model.train(), lr
        model.encoder.pieces.requires_grad_(False)

    def configure_optimizers(self) -> Any:
        groups: list[dict[str, Any]] = [{"params": [], "lr": lr} for lr in (self.lr, 10 * self.lr)]
        for name, parameter in self.model.named_parameters():
            groups[not re.match(r"encoder\.(layers|norm|positions|pieces)", name)]["params"].append(parameter)
        return linearly(torch.optim.AdamW(groups), int(self.trainer.estimated_stepping_batches))


def linearly(optimizer: torch.optim.Optimizer, steps: int) -> Any:
    """What `configure_optimizers` returns, for a rate that rises briefly and then falls to nothing."""
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (_WARMUP * steps), 1 - step / steps)
    )
    return [optimizer], [{"scheduler": schedule, "interval": "step"}]


class _LikeLengths(Sampler[list[int]]):
    """Shuffled batches of rows of like length, as a function of the epoch."""

    def __init__(self, lengths: Sequence[int], size: int) -> None:
        self.lengths, self.size, self.epoch, self.sampler = lengths, size, 0, self  # Lightning looks there

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return -(-len(self.lengths) // self.size)

    def __iter__(self) -> Any:
        rng, pool = Random(self.epoch), self.size * _BATCHES_A_POOL
        rows = rng.sample(range(len(self.lengths)), len(self.lengths))
        for start in range(0, len(rows), pool):
            rows[start : start + pool] = sorted(rows[start : start + pool], key=self.lengths.__getitem__)
        batches = [rows[start : start + self.size] for start in range(0, len(rows), self.size)]
        return iter(rng.sample(batches, len(batches)))


def batches_of(
    rows: Sequence[T], length: Callable[[T], int], collate: Callable[[list[T]], Any], size: int, workers: int
) -> DataLoader:
    sampler = _LikeLengths(list(map(length, rows)), size)
    return DataLoader(rows, batch_sampler=sampler, collate_fn=collate, num_workers=workers)  # type: ignore[arg-type]
