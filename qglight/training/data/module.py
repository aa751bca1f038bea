"""The LightningDataModule."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset

from qglight.cores.base import Batch, Codec
from qglight.errors import require
from qglight.text.annotate import Annotator, Window
from qglight.text.rows import Row
from qglight.training.data import cache
from qglight.training.data.batching import Draw, Shard, TrainingBatches, evaluation_batches
from qglight.training.data.cache import Examples
from qglight.training.data.pairs import sample_pairs
from qglight.training.data.splits import SplitPlan

log = logging.getLogger(__name__)


class QuestionData(LightningDataModule):
    """Reads rows, makes and caches their features, and serves batches with matched and unmatched pairs.

    Args:
        train: A file, or a hub set written owner/name[/config][:split].
        val: The validation rows. By default they are held out of the training rows.
        test: The test rows. By default a hub set's "validation" split, or else held-out training rows.
        train_titles: A file that lists the articles to train on, one title a line.
        val_titles: The same for validation.
        test_titles: The same for testing.
        columns: Column names that differ from ours, as in {context: passage, answer: span}.
        source: What the model reads of each context.
        batch_size: Rows in a training batch, on each device.
        eval_batch_size: Rows in a validation or test batch.
        keep_sentences_together: Put rows of one sentence in one batch, for same-sentence negatives.
        max_train_rows: Train on a seeded sample of this many rows.
        held_out: Rows to aim for in a held-out split, which also stops at a tenth of all rows.
        split_seed: Chooses the held-out rows. It is apart from the run's seed so that runs stay comparable.
        cache_dir: Where features are kept. By default $QGLIGHT_CACHE or ~/.cache/qglight.
    """

    def __init__(
        self,
        train: str = "rajpurkar/squad",
        val: str | None = None,
        test: str | None = None,
        train_titles: str | None = None,
        val_titles: str | None = None,
        test_titles: str | None = None,
        columns: dict[str, str] | None = None,
        source: Window = Window(),  # noqa: B008 - it is frozen
        batch_size: int = 32,
        eval_batch_size: int = 64,
        keep_sentences_together: bool = False,
        max_train_rows: int | None = None,
        held_out: int = 2000,
        split_seed: int = 0,
        cache_dir: str | None = None,
    ) -> None:
        super().__init__()
        require(min(batch_size, eval_batch_size) >= 1, "a batch size must be at least 1")
        require(max_train_rows is None or max_train_rows >= 1, "data.max_train_rows must be at least 1")
        self.plan = SplitPlan(
            sources=_given(train=train, val=val, test=test),
            titles=_given(train=train_titles, val=val_titles, test=test_titles),
            columns=columns or {},
            held_out=held_out,
            seed=split_seed,
        )
        self.source = source
        self.batch_size, self.eval_batch_size = batch_size, eval_batch_size
        self.keep_sentences_together = keep_sentences_together
        self.max_train_rows = max_train_rows
        self.cache_dir = Path(cache_dir).expanduser() if cache_dir else cache.default_folder()

        self.seed = 0
        self.codec: Codec | None = None  # the model hands it over once it has one
        self.examples: dict[str, Examples] = {}
        self.test_rows: list[Row] = []  # kept only when testing
        self.test_digest = ""
        self._resumed_at = (0, 0)

    def setup(self, stage: str) -> None:
        """Make the examples that `stage` needs. Called before the processes start, it does so only once."""
        if stage == "test":
            if "test" not in self.examples:
                rows = self.test_rows = self.plan.test_rows()
                require(rows, "this run has no test rows: pass --data.test FILE")
                self.test_digest = cache.digest(rows)
                self._annotate(test=rows)
        elif "train" not in self.examples:
            splits = self.plan.rows()
            train = self._sample(splits["train"])
            log.info(
                f"Rows: {len(train):,} train, {len(splits['val']):,} validation, {len(splits['test']):,} test"
            )
            self.test_digest = cache.digest(splits["test"])
            self._annotate(train=train, val=splits["val"])

    def _sample(self, rows: list[Row]) -> list[Row]:
        if self.max_train_rows is None:
            return rows
        # Whole contexts are drawn, so that rows which share a sentence stay as common as they were.
        contexts = list(dict.fromkeys(row.context for row in rows))
        place = dict(
            zip(contexts, np.random.default_rng(self.plan.seed).permutation(len(contexts)), strict=True)
        )
        return sorted(rows, key=lambda row: place[row.context])[: self.max_train_rows]

    def _annotate(self, **splits: list[Row]) -> None:
        annotator = Annotator(self.source)
        for name, rows in splits.items():
            self.examples[name] = cache.cached_examples(rows, annotator, self.cache_dir, name)

    def train_dataloader(self) -> DataLoader[Batch]:
        examples, groups = self.examples["train"], None
        if self.keep_sentences_together:
            numbers: dict[str, int] = {}
            groups = np.array([numbers.setdefault(example.sentence, len(numbers)) for example in examples])
        lengths = self._lengths(examples)
        draws = TrainingBatches(lengths, groups, self.batch_size, self.seed, self._shard, self._resumed_at)
        return self._loader(examples, draws)

    def val_dataloader(self) -> DataLoader[Batch]:
        return self._evaluation_loader(self.examples["val"])

    def test_dataloader(self) -> DataLoader[Batch]:
        return self._evaluation_loader(self.examples["test"])

    def _evaluation_loader(self, examples: Examples) -> DataLoader[Batch]:
        return self._loader(
            examples, evaluation_batches(self._lengths(examples), self.eval_batch_size, self._shard)
        )

    def _lengths(self, examples: Examples) -> np.ndarray:
        assert self.codec is not None
        return np.array([self.codec.lengths(example) for example in examples])

    def _loader(self, examples: Examples, draws: Iterable[Draw]) -> DataLoader[Batch]:
        assert self.codec is not None
        return DataLoader(_Batches(examples, self.codec), batch_size=None, sampler=draws)

    @property
    def _shard(self) -> Shard:
        return Shard(self.trainer.global_rank, self.trainer.world_size) if self.trainer else Shard()

    @property
    def position(self) -> tuple[int, int]:
        """Whole epochs trained, and batches beyond them."""
        trainer: Any = self.trainer
        done = trainer.fit_loop.epoch_loop.batch_progress.total.processed
        return divmod(done, trainer.num_training_batches)

    def state_dict(self) -> dict[str, Any]:
        return {"position": self.position, "processes": self._shard.size}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        processes = state_dict["processes"]
        require(
            processes == self._shard.size, f"this run used {processes} devices and must resume on as many"
        )
        self._resumed_at = state_dict["position"]


class _Batches(Dataset[Batch]):
    def __init__(self, examples: Examples, codec: Codec) -> None:
        self.examples, self.codec = examples, codec

    def __getitem__(self, draw: Draw) -> Batch:
        examples = self.examples[draw.indices]
        pairs = sample_pairs(examples, draw.seed)
        return Batch(examples, self.codec.encode(examples), pairs, draw.indices, draw.seed)


def _given(**values: str | None) -> dict[str, str]:
    return {name: value for name, value in values.items() if value is not None}
