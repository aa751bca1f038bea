"""The rows of configs/sound.yaml, the study of whether a head makes the small writer's questions sounder."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

from qglight.cores.recurrent.codec import WordCodec
from qglight.cores.recurrent.vocabulary import UNKNOWN
from qglight.io.output import write_jsonl
from qglight.models.folder import load_model
from qglight.models.judge import Asked
from qglight.text.annotate import Annotator
from qglight.text.rows import Row
from tools.corpus import MODEL, Entry, Labelled

_REAL, _INVENTED, _HELD = 1100, 400, 200
_SMALL = ("small", "early")  # the small writer's questions are among these

Pair = tuple[Labelled, Labelled]  # a sound question and a faulty one, on one answer


def write_rows(folder: Path, corpus: Sequence[Entry], rng: Random) -> None:
    """Pairs to train on, and answers of the held-out and the set-aside documents, each with a sound question."""
    folder.mkdir(parents=True, exist_ok=True)
    for split in ("val", "test"):
        answers = {(a.context, a.answer): a for e in corpus if e.split == split and e.real for a in e.written}
        held = rng.sample(list(answers.values()), min(_HELD, len(answers)))
        write_jsonl(folder / f"{split}.jsonl", map(_record, held))

    chosen: list[Pair] = []
    can_write = _small_writers_test()
    for real, count in ((True, _REAL), (False, _INVENTED)):
        found = [p for e in corpus if (e.split, e.real) == ("train", real) for p in pairs(e, can_write)]
        rng.shuffle(found)
        chosen += sorted(found, key=lambda pair: _remoteness(pair[1]))[:count]
    rows = (_record(good.asked) | {"rejected": bad.asked.question} for good, bad in chosen)
    write_jsonl(folder / "train.jsonl", rows)


def pairs(entry: Entry, can_write: Callable[[Asked], bool]) -> Iterator[Pair]:
    """One for each answer that has both: a model-written question if possible, and the nearest fault."""
    for answer in dict.fromkeys(row.asked.answer for row in entry.labelled):
        rows = [row for row in entry.labelled if row.asked.answer == answer]
        good = sorted((row for row in rows if row.label == "sound"), key=lambda row: row.writer != MODEL)
        sound = {row.asked for row in good}
        bad = sorted((row for row in rows if row.asked not in sound), key=_remoteness)
        if good and bad:
            first, second = (
                next((row for row in side if can_write(row.asked)), None) for side in (good, bad)
            )
            if first and second:
                yield first, second


def _remoteness(row: Labelled) -> int:
    """The small writer's own faults come first, then other writers', then those put in on purpose."""
    return 0 if row.writer in _SMALL else 2 if row.writer == MODEL else 1


def _small_writers_test() -> Callable[[Asked], bool]:
    """Whether it can write or copy each word of a question. Any other would teach it the unknown word."""
    saved = load_model("qglight:squad")
    codec, annotator = saved.core.codec, Annotator(saved.source)
    assert isinstance(codec, WordCodec)

    def can_write(asked: Asked) -> bool:
        examples = annotator.examples([Row("", **_record(asked))])
        return UNKNOWN not in codec.encode(list(examples)).targets

    return can_write


def _record(asked: Asked) -> dict[str, Any]:
    return {
        "title": asked.heading,
        "context": asked.context,
        "answer": asked.context[slice(*asked.answer)],
        "answer_start": asked.answer[0],
        "question": asked.question,
    }
