"""The LightningDataModule."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pytorch_lightning import LightningDataModule

from qglight.cores.base import Batch, Codec
from qglight.errors import require
from qglight.io.places import cache_folder
from qglight.text.annotate import Annotator, Window
from qglight.text.rows import Row
from qglight.training.data import cache
from qglight.training.data.batching import Draw, Shard, TrainingBatches, evaluation_batches, ordered_batches
from qglight.training.data.cache import Examples
from qglight.training.data.pairs import sample_pairs
from qglight.training.data.splits import SplitPlan, count_seen
from qglight.training.internals import batches_trained

log = logging.getLogger(__name__)

_MODELS_OWN = Window()  # told apart by identity from an equal window that was asked for


@dataclass(frozen=True)
class ValidationBatch(Batch):
    """A batch with its rows cut up in two ways, into parts that are not yet encoded.

    Attributes:
        for_losses: Of training's size. A head may set a row against the others of its batch, so its metrics
            then compare with training's, and do not depend on `eval_batch_size`.
        for_search: Of `eval_batch_size`.
    """

    for_losses: Sequence[Batch] = ()
    for_search: Sequence[Batch] = ()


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
        source: What the model reads of each context. A saved model brings its own.
        batch_size: Rows in a training batch, on each device.
        eval_batch_size: The most rows for which a validation or a test writes questions at once.
        keep_sentences_together: Put rows of one sentence in one batch even if no head asks for it.
        max_train_rows: Train on a seeded sample of this many rows.
        held_out: Rows to aim for in a held-out split, which also stops at about a tenth of all rows.
        split_seed: Chooses the held-out rows. It is apart from the run's seed so that runs stay comparable.
        cache_dir: Where features are kept. By default $QGLIGHT_CACHE or the platform's cache folder.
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
        source: Window = _MODELS_OWN,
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
        self.source = Window(**source) if isinstance(source, Mapping) else source
        self._follows_model = source is _MODELS_OWN
        self.batch_size, self.eval_batch_size = batch_size, eval_batch_size
        self.keep_sentences_together = keep_sentences_together
        self.max_train_rows = max_train_rows
        self.cache_dir = Path(cache_dir).expanduser() if cache_dir else cache_folder()

        self.save_hyperparameters(ignore="source", logger=False)
        self.hparams.update({} if self._follows_model else {"source": asdict(self.source)})
        self.hparams.update(
            {name: str(path) for name, path in self.hparams.items() if isinstance(path, Path)}
        )

        self.examples: dict[str, Examples] = {}
        self.test_rows: list[Row] = []  # kept only when testing
        self.test_digest = ""
        self.seen: dict[str, int] = {}  # how many validation and test rows are also training rows
        self._extra: tuple[str, ...] = ()
        self._heads_keep_sentences = False
        self._codec: Codec | None = None
        self._lengths: dict[str, np.ndarray] = {}

    def serve(self, model: Any) -> None:
        """Take from a `QuestionModel` its window, its heads' needs and its codec. `setup` calls this."""
        source = (self._follows_model and model.source) or self.source
        codec = model.core.codec if model.built else None
        if (source, model.columns) != (self.source, self._extra):
            self.examples, self._lengths = {}, {}
        elif codec is not self._codec:
            self._lengths = {}
        self.source, self._extra, self._codec = source, model.columns, codec
        self._heads_keep_sentences = model.keeps_sentences_together

    def setup(self, stage: str) -> None:
        """Make the examples that `stage` needs, unless they have been made."""
        if self.trainer:
            self.serve(self.trainer.lightning_module)
        if stage in ("test", "predict"):
            if "test" not in self.examples:
                rows = self.test_rows = self.plan.test_rows()
                require(rows, "there are no test rows: pass --data.test FILE")
                self.test_digest = cache.digest(rows)
                self._annotate(test=rows)
        elif "train" not in self.examples:
            splits = self.splits()
            log.info(
                f"Rows: {len(splits['train']):,} train, {len(splits['val']):,} validation, {len(splits['test']):,} test"
            )
            self.seen = {name: count_seen(splits[name], splits["train"]) for name in ("val", "test")}
            for name, count in self.seen.items():
                warn_if_seen(count, len(splits[name]), "validation" if name == "val" else name)
            self.test_digest = cache.digest(splits["test"])
            self._annotate(train=splits["train"], val=splits["val"])

    def splits(self) -> dict[str, list[Row]]:
        """The rows that train, validate and test."""
        splits = self.plan.rows(self._extra)
        if self.max_train_rows is None:
            return splits
        # Whole contexts are drawn, so that rows which share a sentence stay as common as they were.
        contexts = list(dict.fromkeys(row.context for row in splits["train"]))
        place = dict(
            zip(contexts, np.random.default_rng(self.plan.seed).permutation(len(contexts)), strict=True)
        )
        drawn = sorted(splits["train"], key=lambda row: place[row.context])[: self.max_train_rows]
        return splits | {"train": drawn}

    def _annotate(self, **splits: list[Row]) -> None:
        annotator = Annotator(self.source)
        for name, rows in splits.items():
            self.examples[name] = cache.cached_examples(rows, annotator, self.cache_dir, name)

    def train_dataloader(self) -> "Loader":
        return Loader(self, "train")

    def val_dataloader(self) -> "Loader":
        return Loader(self, "val")

    def test_dataloader(self) -> "Loader":
        return Loader(self, "test")

    def predict_dataloader(self) -> "Loader":
        """The test rows, in their own order."""
        return Loader(self, "predict")

    @property
    def shard(self) -> Shard:
        """The trainer's, not the process group's, which outlives a fit on several devices."""
        return Shard(self.trainer.global_rank, self.trainer.world_size) if self.trainer else Shard()

    def lengths(self, split: str) -> np.ndarray:
        """[rows, 2]: about how many tokens each source and question take."""
        if split not in self._lengths:
            measure = self._codec.lengths if self._codec else lambda e: (len(e.starts), len(e.question_words))
            self._lengths[split] = np.array([measure(example) for example in self.examples[split]])
        return self._lengths[split]

    def sentences(self, split: str) -> np.ndarray:
        """[rows]: a number that rows share if they have the same sentence."""
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(e.sentence, len(numbers)) for e in self.examples[split]])

    def validation_batch(self, draw: Draw) -> ValidationBatch:
        for_losses, for_search = (
            [self.batch("val", part, encoded=False) for part in draw.parts(size)]
            for size in (self.batch_size, self.eval_batch_size)
        )
        return ValidationBatch(**vars(self.batch("val", draw)), for_losses=for_losses, for_search=for_search)

    def batch(self, split: str, draw: Draw, encoded: bool = True) -> Batch:
        rows = self.examples[split]
        examples = rows.__getitems__(draw.indices)
        return Batch(
            examples,
            self._codec.encode(examples) if self._codec and encoded else None,
            pairs=sample_pairs(examples, draw.seed),
            indices=draw.indices,
            seed=draw.seed,
            columns={
                name: [values[index] for index in draw.indices] for name, values in rows.columns.items()
            },
            whole_rows=[rows.rows[index] for index in draw.indices],
            pipeline=rows.source.pipeline,
        )

    def state_dict(self) -> dict[str, Any]:
        return {"processes": self.shard.size}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        processes = state_dict["processes"]
        require(
            processes == self.shard.size or not (self.trainer and self.trainer.state.fn == "fit"),
            f"this run used {processes} devices and must resume on as many",
        )


class Loader:
    """The batches of one split, for this rank.

    It is no `DataLoader`, whose sampler Lightning would replace. It looks at the model and the trainer only once
    it is used, so it can be made before either exists.
    """

    def __init__(self, data: QuestionData, purpose: str) -> None:
        self.data, self.purpose = data, purpose
        self.split = "test" if purpose == "predict" else purpose

    @property
    def examples(self) -> Examples:
        self.data.setup("test" if self.split == "test" else "fit")
        return self.data.examples[self.split]

    def __len__(self) -> int:
        if self.purpose == "train":
            return self.data.shard.count(-(-len(self.examples) // self.data.batch_size))
        return len(self._evaluation_draws())

    def __iter__(self) -> Iterator[Batch]:
        for draw in self._training_draws() if self.purpose == "train" else self._evaluation_draws():
            yield (
                self.data.validation_batch(draw) if self.split == "val" else self.data.batch(self.split, draw)
            )

    def _evaluation_draws(self) -> list[Draw]:
        data, rows, size = self.data, len(self.examples), self.data.eval_batch_size
        if self.purpose == "predict":
            return ordered_batches(rows, size, data.shard)
        if self.purpose == "test":
            return evaluation_batches(data.lengths("test"), np.arange(rows), size, data.shard)
        size = data.batch_size * max(size // data.batch_size, 1)
        return evaluation_batches(data.lengths("val"), data.sentences("val"), size, data.shard)

    def _training_draws(self) -> Iterator[Draw]:
        data = self.data
        data.setup("fit")
        groups = (
            data.sentences("train") if data.keep_sentences_together or data._heads_keep_sentences else None
        )
        seed = int(os.environ.get("PL_GLOBAL_SEED", 0))  # where `seed_everything` leaves it
        batches = TrainingBatches(data.lengths("train"), groups, data.batch_size, seed, self.data.shard)
        trainer: Any = data.trainer
        if not (trainer and trainer.training):
            return iter(batches.epoch(0))
        return batches.after(
            batches_trained(trainer), int(trainer.num_training_batches), bool(trainer.overfit_batches)
        )


def warn_if_seen(seen: int, rows: int, purpose: str) -> None:
    if seen:
        log.warning(
            f"{seen:,} of {rows:,} {purpose} rows are also training rows, so their scores flatter the model"
        )


def _given(**values: str | None) -> dict[str, str]:
    return {name: str(value) for name, value in values.items() if value is not None}
