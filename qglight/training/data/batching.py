"""Which examples share a batch: a function of seed, step and rank alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

_BATCHES_A_POOL = 100
_SOURCE_STEP = 4  # sources this close in length count as equal, and are then sorted by question


@dataclass(frozen=True)
class Draw:
    """The examples of one batch, and the seed for whatever else is random about it."""

    indices: list[int]
    seed: int = 0

    def parts(self, size: int) -> list["Draw"]:
        """Each is seeded by its first row, and so is the same whichever draw it was cut from."""
        cut = (self.indices[start : start + size] for start in range(0, len(self.indices), size))
        return [Draw(indices, indices[0]) for indices in cut]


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
    """

    def __init__(
        self, lengths: np.ndarray, groups: np.ndarray | None, batch_size: int, seed: int, shard: Shard
    ) -> None:
        self.lengths, self.groups, self.seed, self.shard = lengths, groups, seed, shard
        self.steps = shard.count(-(-len(lengths) // batch_size))
        self.pool = _BATCHES_A_POOL * batch_size

    def epoch(self, number: int) -> list[Draw]:
        rng = np.random.default_rng([self.seed, number])
        shares = np.array_split(self._order(rng), self.steps * self.shard.size)
        batches = [batch for batch in shares if len(batch)]
        batches = [batches[index] for index in rng.permutation(len(batches))]
        seeds = rng.integers(2**63, size=(self.shard.size, self.steps))[self.shard.rank]
        return [
            Draw(batch.tolist(), int(seed))
            for batch, seed in zip(self.shard.take(batches), seeds, strict=True)
        ]

    def after(self, trained: int, length: int, overfit: bool = False) -> Iterator[Draw]:
        """The `length` batches that follow the `trained` ones, where each epoch is cut to that length.

        Nothing is remembered, so a resumed run goes on where it stopped. To `overfit`, all epochs are the first.
        """
        first, skipped = divmod(trained, length)
        stream = (draw for number in count(first) for draw in self.epoch(0 if overfit else number)[:length])
        return islice(stream, skipped, skipped + length)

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


def evaluation_batches(lengths: np.ndarray, groups: np.ndarray, batch_size: int, shard: Shard) -> list[Draw]:
    """By length, with a group's rows side by side. The batches are the same whatever the number of ranks."""
    leader = np.unique(groups, return_index=True)[1]
    order = np.lexsort((groups, lengths[leader[groups], 0]))
    batches = [order[start : start + batch_size] for start in range(0, len(order), batch_size)]
    return [Draw(batch.tolist(), int(batch[0])) for batch in shard.take(batches)]


def ordered_batches(rows: int, batch_size: int, shard: Shard) -> list[Draw]:
    """This rank's stretch of the rows, in order and with none repeated."""
    mine = np.array_split(np.arange(rows), shard.size)[shard.rank].tolist()
    return [Draw(mine[start : start + batch_size]) for start in range(0, len(mine), batch_size)]
