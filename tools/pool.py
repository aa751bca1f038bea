"""Unlabelled questions for the teacher to score. The judge learns from the scores, and the author from the best."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

import torch

from qglight.cores.pretrained.core import Pretrained
from qglight.documents import Passage, find_files, read_files
from qglight.hardware import choose_device, has_bf16
from qglight.io.files import read_lines
from qglight.io.output import write_jsonl
from qglight.models.folder import load_model
from qglight.models.judge import Asked
from qglight.models.selector import Selector
from qglight.progress import progress
from qglight.text.annotate import Annotator
from qglight.text.rows import Row
from tools.corpus import Entry, sources, split_of

_WORDS, _MIN_WORTH, _TEMPERATURE = range(6, 250), 0.15, 0.8
_BATCH = {"cpu": 8, "cuda": 256}


class Sample(NamedTuple):
    """`chances` are the teacher's, once it has read the question."""

    asked: Asked
    writer: str
    chances: tuple[float, ...] = ()


def passages(prose: Path, corpus: Sequence[Entry]) -> list[Passage]:
    """Every passage of the documents that may be trained on."""
    found = {entry.passage.text: entry.passage for entry in corpus if entry.split == "train"}
    for source in (source["folder"] for source in sources(prose) if not source["set_aside"]):
        files = [
            file
            for file in find_files([prose / source])
            if split_of(file.relative_to(prose).as_posix()) == "train"
        ]
        for passage in read_files(files):
            if isinstance(passage, Passage) and len(passage.text.split()) in _WORDS:
                found.setdefault(passage.text, passage)
    return list(found.values())


def answers(selector: Selector, passages: Sequence[Passage]) -> list[Asked]:
    return [
        Asked("", passage.text, (sentence.starts[words[0]], sentence.ends[words[-1]]), passage.heading)
        for passage, selections in zip(passages, selector.select(passages), strict=True)
        for sentence, _, spans in selections
        for words, worth in spans
        if worth >= _MIN_WORTH and sentence.starts[words[0]] >= passage.lead
    ]


@torch.inference_mode()
def sampled(name: str, writer: str, answers: Sequence[Asked], count: int) -> Iterator[Sample]:
    """Up to `count` different questions on each answer, drawn from the model called `name`."""
    saved, device = load_model(name), choose_device()
    core = saved.core
    assert isinstance(core, Pretrained)
    core.merge()
    model = core.model.to(device, torch.bfloat16 if has_bf16(device.type) else None)
    rows = (Row("", a.context, a.context[slice(*a.answer)], a.answer[0], title=a.heading) for a in answers)
    examples = Annotator(saved.source).examples(rows)
    pairs = sorted(zip(answers, examples, strict=True), key=lambda pair: len(pair[1].text))
    size = _BATCH.get(device.type, 32)
    for start in progress(range(0, len(pairs), size), writer, unit="batch"):
        batch = pairs[start : start + size]
        source = core.codec.sources([example for _, example in batch], marked=True)
        drawn = model.generate(
            input_ids=source.ids.to(device),
            attention_mask=source.mask.to(device),
            do_sample=True,
            temperature=_TEMPERATURE,
            top_k=10,
            num_return_sequences=count,
            max_new_tokens=36,
        )
        for (asked, example), rows_drawn in zip(batch, drawn.unflatten(0, (-1, count)).tolist(), strict=True):
            for question in dict.fromkeys(core.codec.decode(tokens, example) for tokens in rows_drawn):
                if question.endswith("?"):
                    yield Sample(replace(asked, question=question), writer)


def spoilt(questions: Sequence[Asked], answers: Sequence[Asked], rng: Random) -> Iterator[Sample]:
    """Each question with one change, which may or may not ruin it. The teacher will say."""
    others: dict[str, list[tuple[int, int]]] = {}
    for asked in (*questions, *answers):
        others.setdefault(asked.context, []).append(asked.answer)
    for asked in questions:
        words, other = asked.question.rstrip("?").split(), rng.choice(others[asked.context])
        at, change = rng.randrange(min(1, len(words) - 1), len(words)), rng.random()
        if change < 0.45 and other != asked.answer:
            yield Sample(replace(asked, answer=other), "spoilt")
            continue
        if change < 0.7:
            words[at : at + rng.randint(1, 6)] = []
        elif change < 0.85:
            words[at] = rng.choice(asked.context.split()).strip(".,;:")
        else:
            words[at:at] = rng.choice([["not"], asked.context[slice(*other)].split()[:5]])
        yield Sample(replace(asked, question=" ".join(words) + "?"), "spoilt")


def save(samples: Sequence[Sample], file: Path) -> None:
    """A line for each passage."""
    groups: dict[tuple[str, str], list[object]] = {}
    for asked, writer, chances in samples:
        row = [asked.question, asked.answer, writer, [round(chance, 3) for chance in chances]]
        groups.setdefault((asked.heading, asked.context), []).append(row)
    write_jsonl(file, ({"heading": h, "context": c, "rows": rows} for (h, c), rows in groups.items()))


def load(file: Path) -> list[Sample]:
    return [
        Sample(Asked(question, line["context"], tuple(answer), line["heading"]), writer, tuple(chances))
        for line in map(json.loads, read_lines(file))
        for question, answer, writer, chances in line["rows"]
    ]
