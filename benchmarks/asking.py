"""One model's part of `benchmarks.cores`: write questions for the sample, and print the scores and the rate."""

import json
import random
import sys
import time
from collections.abc import Callable
from dataclasses import asdict

import qglight
from qglight.hardware import reuse_freed_memory
from qglight.io.model_hub import from_pretrained
from qglight.io.reader import read_rows
from qglight.metrics.scoring import score
from qglight.text.annotate import Annotator, Window
from qglight.text.rows import Row

Writer = Callable[[list[Row]], list[str]]

_BATCH = 32
_UNTUNED = "untuned:"
_PROMPT = 'Generate a question whose answer is "{0.answer}".\n\n{0.sentence}'
_SEARCH = {"num_beams": 4, "length_penalty": 1.2, "max_new_tokens": 40, "no_repeat_ngram_size": 3}


def trained(folder: str) -> Writer:
    generator = qglight.load(folder, device="cpu")
    return lambda rows: [result.questions[0].text for result in generator.generate(map(asdict, rows))]


def untuned(name: str) -> Writer:
    """Plain `transformers` and an instruction, since a checkpoint has never seen the core's answer marker."""
    tokenizer, model = (from_pretrained(kind, name) for kind in ("AutoTokenizer", "AutoModelForSeq2SeqLM"))
    annotator = Annotator(Window())

    def write(rows: list[Row]) -> list[str]:
        prompts = list(map(_PROMPT.format, annotator.examples(rows)))
        by_length, written = sorted(prompts, key=len), []
        for start in range(0, len(prompts), _BATCH):
            batch = tokenizer(by_length[start : start + _BATCH], padding=True, return_tensors="pt")
            written += tokenizer.batch_decode(model.generate(**batch, **_SEARCH), skip_special_tokens=True)
        questions = dict(zip(by_length, written, strict=True))
        return [questions[prompt] for prompt in prompts]

    return write


def main(file: str, count: str, model: str) -> None:
    reuse_freed_memory()
    rows = [row for row in read_rows(file, questions=True) if isinstance(row, Row)]
    chosen = random.Random(0).sample(range(len(rows)), min(len(rows), int(count)))
    rows = [rows[index] for index in sorted(chosen)]
    write = untuned(model.removeprefix(_UNTUNED)) if model.startswith(_UNTUNED) else trained(model)
    start = time.perf_counter()
    questions = write(rows)
    rate = len(rows) / (time.perf_counter() - start)
    scores = score(questions, [row.question for row in rows], meteor=False)
    print(json.dumps(scores | {"rows": len(rows), "rate": rate}))


if __name__ == "__main__":
    main(*sys.argv[1:])
