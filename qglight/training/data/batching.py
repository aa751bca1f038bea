"""Which examples share a batch: a function of seed, epoch and rank alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

_BATCHES_A_POOL = 100
_SOURCE_STEP = 4  # sources this close in length count as equal, and are then sorted by question


@dataclass(frozen=True)
class Draw:
    """The examples of one batch, and the seed for whatever else is random about it."""

    indices: list[int]
    seed: int = 0


@dataclass(frozen=True)
class Shard:
    """This process's place among those that share the work."""

    rank: int = 0
    size: int = 1

    def take(self, batches: list[np.ndarray]) -> list[np.ndarray]:
        """Every `size`th batch. The list wraps around if it must, since ranks need equally many."""
        return [
            batches[(self.rank + self.size * step) % len(batches)] for step in range(self.count(len(batches)))
        ]

    def count(self, batches: int) -> int:
        return -(-batches // self.size)


class TrainingBatches:
    """Shuffled batches of examples of like length, dealt out to the ranks with none seen twice.

    Args:
        lengths: [rows, 2]: tokens in each source and question.
        groups: A number for each row. Rows with the same number stay next to each other.
        resumed_at: The epoch to start in, and how many of its batches this rank has already trained on.
    """

    def __init__(
        self,
        lengths: np.ndarray,
        groups: np.ndarray | None,
        batch_size: int,
        seed: int,
        shard: Shard,
        resumed_at: tuple[int, int],
    ) -> None:
        self.lengths, self.groups, self.seed, self.shard = lengths, groups, seed, shard
        self.steps = shard.count(-(-len(lengths) // batch_size))
        self.pool = _BATCHES_A_POOL * batch_size
        self.resumed_at = resumed_at
        self.epoch = self.resumed_at[0]

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Draw]:
        rng = np.random.default_rng([self.seed, self.epoch])
        count = self.steps * self.shard.size
        batches = [batch for batch in np.array_split(self._order(rng), count) if len(batch)]
        batches = [batches[index] for index in rng.permutation(len(batches))]
        seeds = rng.integers(2**63, size=(self.shard.size, self.steps))[self.shard.rank]
        mine = [
            Draw(batch.tolist(), int(seed))
            for batch, seed in zip(self.shard.take(batches), seeds, strict=True)
        ]
        yield from mine[self.resumed_at[1] if self.epoch == self.resumed_at[0] else 0 :]

    def _order(self, rng: np.random.Generator) -> np.ndarray:
        """Rows in random pools, each sorted by length."""
        rows = len(self.lengths)
        groups = np.arange(rows) if self.groups is None else self.groups
        place = rng.permutation(rows)[groups]
        leader = np.unique(groups, return_index=True)[1]
        source, question = self.lengths[leader[groups]].T
        bucket = -(-source // _SOURCE_STEP)
        pool = np.searchsorted(np.sort(place), place) // self.pool
        # Questions run up in one bucket and down in the next, so a batch that spans two has little padding.
        return np.lexsort((place, np.where(bucket % 2, question, -question), bucket, pool))


def evaluation_batches(lengths: np.ndarray, batch_size: int, shard: Shard) -> list[Draw]:
    """The same batches whatever the number of ranks, so that the scores are the same too."""
    order = np.argsort(lengths[:, 0], kind="stable")
    batches = [order[start : start + batch_size] for start in range(0, len(order), batch_size)]
    return [Draw(batch.tolist(), int(batch[0])) for batch in shard.take(batches)]
