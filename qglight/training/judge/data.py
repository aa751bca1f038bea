"""A user's labelled rows, as lessons to learn from and lessons to hold out."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader

from qglight.errors import require
from qglight.io.reader import read_rows
from qglight.models.judging import asked_in
from qglight.text.rows import Rejected, Row, Tally
from qglight.training.judge.lessons import MEANINGS, Lesson, lesson_batches

log = logging.getLogger(__name__)

_FEWEST = 5  # sound rows, and as many others, that each side of a split needs
_MOST_HELD_OUT = 2000


class JudgeData(LightningDataModule):
    """Labelled questions.

    Args:
        train: Rows with context, answer, question and label: a file or a hub set.
        columns: Other names of the columns, as in '{label: verdict}'.
        batch_size: Rows a step.
        held_out: The share of the rows that calibrate and measure the judge, and do not train it.
        unmatched: The share of the questions that are shown with another passage, as wrong ones.
    """

    def __init__(
        self,
        train: str,
        columns: dict[str, str] | None = None,
        batch_size: int = 16,
        held_out: float = 0.2,
        unmatched: float = 0.02,
    ) -> None:
        super().__init__()
        require(batch_size >= 1, "data.batch_size must be at least 1")
        require(0 <= held_out < 1, "data.held_out is a share of the rows, from 0 to below 1")
        require(0 <= unmatched < 1, "data.unmatched is a share of the rows, from 0 to below 1")
        self.batch_size, self.unmatched = batch_size, unmatched
        self.lessons, self.held_out = hold_out(read_lessons(train, columns or {}), held_out)

    def train_dataloader(self) -> DataLoader:
        assert self.trainer
        judge: Any = self.trainer.lightning_module.model
        return lesson_batches(judge, self.lessons, self.batch_size, self.unmatched)


def read_lessons(source: str, columns: Mapping[str, str]) -> list[Lesson]:
    """Bad rows and rows with no label are counted and left out."""
    names, tally, lessons = dict(columns), Tally(), []
    column = names.pop("label", "label")
    for row in read_rows(source, names, questions=True, extra=[column]):
        if isinstance(row, Row):
            given = row.extra[column]
            if label := "" if given is None or given != given else str(given).strip().lower():  # NaN is empty
                require(
                    label in MEANINGS,
                    f"{source}, row {row.id}: the label {label[:40]!r} is none of {', '.join(MEANINGS)}",
                )
                lessons.append(Lesson.of(asked_in(row), label))
            else:
                row = Rejected(row.id, "the label is empty")
        tally.add(row)
    require(lessons, f"{source}: {tally.describe()}")
    log.info(f"{source}: {tally.describe()}")
    for sound, labels in ((True, "sound or kept"), (False, "clumsy, vague, wrong, junk or rejected")):
        require(
            _classes(lessons)[sound],
            f"no usable row of {source} is labelled {labels}: a judge learns from both good and bad questions",
        )
    return lessons


def hold_out(lessons: Sequence[Lesson], share: float) -> tuple[list[Lesson], list[Lesson]]:
    """The lessons to learn and, if there are enough, those of other passages, whatever the rows' order."""
    decided = [lesson for lesson in lessons if lesson.sound is not None]
    sizes, passages = Counter(map(_passage, decided)), set()
    room = min(share * len(decided), _MOST_HELD_OUT)
    for passage in sorted(sizes):
        if sizes[passage] <= room:
            passages.add(passage)
            room -= sizes[passage]
    learnt = [lesson for lesson in lessons if _passage(lesson) not in passages]
    held = [lesson for lesson in decided if _passage(lesson) in passages]
    enough = all(_classes(side)[sound] >= _FEWEST for side in (learnt, held) for sound in (True, False))
    return (learnt, held) if enough else (list(lessons), [])


def _passage(lesson: Lesson) -> bytes:
    return hashlib.sha256("".join(lesson.asked.context.casefold().split()).encode()).digest()


def _classes(lessons: Iterable[Lesson]) -> Counter[bool | None]:
    return Counter(lesson.sound for lesson in lessons)
