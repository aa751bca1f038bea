"""One model's part of `benchmarks.cores`: write questions for the sample, and print the scores and the rate."""

import json
import random
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, get_args

import torch

import qglight
from qglight.hardware import reuse_freed_memory
from qglight.io.model_hub import from_pretrained
from qglight.io.reader import read_rows
from qglight.metrics.scoring import score
from qglight.models.folder import describe_model
from qglight.models.runtimes import Runtime
from qglight.search import Decoding
from qglight.text.annotate import Annotator, Window
from qglight.text.example import Example
from qglight.text.rows import Row

Writer = Callable[[list[Row]], list[str]]

_BATCH = 32


def ours(folder: str, runtime: Runtime | None) -> Writer:
    generator = qglight.load(folder, device="cpu", runtime=runtime)
    return lambda rows: [result.questions[0].text for result in generator.generate(map(asdict, rows))]


def plain(folder: str) -> Writer:
    """As the library's own users would run it, with the same input, beam and penalty, and rows batched by length."""
    tokenizer = from_pretrained("AutoTokenizer", folder)
    model = from_pretrained("AutoModelForSeq2SeqLM", folder, dtype=torch.float32)
    saved = describe_model(folder)[1]
    annotator, search = Annotator(Window(**saved["source"])), Decoding(**saved["decoding"])
    options = {"num_beams": search.beam, "length_penalty": search.length_penalty, "no_repeat_ngram_size": 3}

    def prompt(e: Example) -> str:
        marked = f"{e.text[: e.answer_start]}<hl> {e.answer} <hl> {e.text[e.answer_end :]}"
        return saved["core"]["prefix"] + f"{e.title} | " * bool(e.title) + marked

    def write(rows: list[Row]) -> list[str]:
        prompts = list(map(prompt, annotator.examples(rows)))
        by_length, written = sorted(prompts, key=len), []
        for start in range(0, len(prompts), _BATCH):
            batch = tokenizer(by_length[start : start + _BATCH], padding=True, return_tensors="pt")
            found = model.generate(**batch, **options, max_new_tokens=search.max_length)
            written += tokenizer.batch_decode(found, skip_special_tokens=True)
        questions = dict(zip(by_length, written, strict=True))
        return [questions[prompt] for prompt in prompts]

    return write


def main(file: str, count: str, model: str) -> None:
    reuse_freed_memory()
    rows = [row for row in read_rows(file, questions=True) if isinstance(row, Row)]
    chosen = random.Random(0).sample(range(len(rows)), min(len(rows), int(count)))
    rows = [rows[index] for index in sorted(chosen)]
    way, _, folder = model.partition(":")
    runtime: Any = way if way in get_args(Runtime) else None
    write = plain(folder) if way == "plain" else ours(folder if runtime else model, runtime)
    start = time.perf_counter()
    questions = write(rows)
    rate = len(rows) / (time.perf_counter() - start)
    scores = score(questions, [row.question for row in rows], meteor=False)
    print(json.dumps(scores | {"rows": len(rows), "rate": rate}))


if __name__ == "__main__":
    main(*sys.argv[1:])
