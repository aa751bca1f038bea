"""qglight's side of `benchmarks.speed`, and the rows for both sides."""

import json
import random
import sys
import time
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Timer
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import speed
from qglight.cores.recurrent.core import Recurrent
from qglight.cores.recurrent.settings import Decoder, Encoder, Output, Words
from qglight.hardware import has_bf16, reuse_freed_memory
from qglight.io.files import write_text
from qglight.io.output import write_jsonl
from qglight.models.folder import SavedModel, save_model
from qglight.models.runtimes import open_writer
from qglight.search import Decoding
from qglight.text.example import Example
from qglight.text.words import case, key
from qglight.training.cli import FitCLI
from qglight.training.data.module import QuestionData
from qglight.training.module import QuestionModel

EQUAL = Recurrent(
    speed.SIZE,
    words=Words(size=speed.WORD_SIZE, written=speed.WORDS),
    encoder=Encoder(("answer", "case")),
    decoder=Decoder("last", "additive", speed.SIZE, "context"),
    output=Output(size=speed.SIZE),
)
PRECISION, DTYPE = ("bf16", torch.bfloat16) if has_bf16("cpu") else ("fp32", torch.float32)


def prepare(folder: Path, squad: str) -> None:
    """Vocabularies come from the whole file, so that they have their real size."""
    whole = QuestionData(squad)
    whole.setup("fit")
    rows = random.Random(0).sample(whole.plan.rows()["train"], speed.TRAIN_ROWS)
    fields = ("context", "answer", "answer_start", "question")
    write_jsonl(folder / "rows.jsonl", ({name: getattr(row, name) for name in fields} for row in rows))
    for task in ("fast", "train"):
        model, data = _parts(folder, task, built=False)
        core = model.blueprint.build(whole.examples["train"])
        save_model(
            SavedModel(core, data.source, Decoding(5, 1.0, speed.QUESTION_TOKENS, bf16=True)), folder / task
        )

    examples = list(data.examples["train"])
    write_text(folder / "train.src", "".join(map(_peer_source, examples)))
    write_text(folder / "decode.src", "".join(map(_peer_source, examples[: speed.DECODE_ROWS])))
    write_text(folder / "train.tgt", "".join(" ".join(map(key, e.question_words)) + "\n" for e in examples))
    words = core.codec.vocabulary.words[4:]  # type: ignore[attr-defined]
    write_text(folder / "vocab", "".join(f"{key(word)}\t1\n" for word in words))


def _peer_source(example: Example) -> str:
    answer = example.answer_tokens
    tags = ("B" if at == answer[0] else "I" if at in answer else "O" for at in range(len(example.starts)))
    return " ".join(f"{key(w)}￨{tag}￨{case(w)}" for w, tag in zip(example.words, tags, strict=True)) + "\n"


def _parts(folder: Path, task: str, built: bool = True) -> tuple[QuestionModel, QuestionData]:
    rows = str(folder / "rows.jsonl")
    if task == "fast":
        training = FitCLI(
            ["--config=squad-fast.yaml", *(f"--data.{name}={rows}" for name in ("train", "val", "test"))]
        )
        model, data = training.model, training.datamodule
    else:
        model, data = QuestionModel(EQUAL), QuestionData(rows, rows, rows, batch_size=speed.BATCH)
    data.cache_dir = folder
    data.setup("fit")
    if built:
        model = QuestionModel.from_pretrained(folder / task, heads=model.heads, optimizer=model.optimizer)
        data.serve(model)
    return model, data


def train(folder: Path, task: str) -> dict[str, Any]:
    (model, data), timer = _parts(folder, task), Timer()
    trainer = Trainer(
        accelerator="cpu",
        precision="bf16-mixed" if has_bf16("cpu") else "32-true",
        max_epochs=1,
        limit_val_batches=0,
        gradient_clip_val=5,
        callbacks=[timer],
        logger=False,
        enable_checkpointing=False,
    )
    trainer.fit(model, datamodule=data)
    rate = speed.TRAIN_ROWS / timer.time_elapsed("train")
    return {"rate": rate, "precision": PRECISION, "parameters": _count(model)}


def decode(folder: Path, int8: bool) -> dict[str, Any]:
    model: Any = open_writer(folder / "train", "cpu", "int8" if int8 else "torch")
    examples = list(_parts(folder, "train", False)[1].examples["train"])
    lengths: list[int] = []
    decode_text = model.core.codec.decode
    model.core.codec.decode = lambda tokens, row: lengths.append(len(tokens)) or decode_text(tokens, row)  # type: ignore
    start = time.perf_counter()
    model.write(examples[: speed.DECODE_ROWS], 1, speed.DECODE_BATCH)
    rate = speed.DECODE_ROWS / (time.perf_counter() - start)
    return {
        "rate": rate,
        "precision": "int8" if int8 else PRECISION,
        "parameters": _count(model.core),
        "tokens": sum(lengths) / len(lengths),
    }


def share(folder: Path, task: str, rate: float) -> str:
    """The arithmetic of matrix products that training does a second, over that of one large product."""
    matrix = torch.randn(2048, 2048).to(DTYPE)
    times = []
    for _ in range(10):
        start = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - start)
    peak = 2 * 2048**3 / min(times)

    model, data = _parts(folder, task)
    batches = sorted(data.train_dataloader(), key=lambda batch: batch.tensors.words.size(1))[2::5]
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]  # the counter cannot see into its LSTM
    with FlopCounterMode(display=False) as counter:
        for batch in batches:
            model(batch)["loss"].backward()
    return (
        f"{rate * counter.get_total_flops() / sum(map(len, batches)) / peak:.0%} of {peak / 1e9:.0f} GFLOP/s"
    )


def _count(module: torch.nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


if __name__ == "__main__":
    reuse_freed_memory()
    job, work = sys.argv[1], Path(sys.argv[2])
    if job == "prepare":
        prepare(work, sys.argv[3])
    elif job == "share":
        print(share(work, sys.argv[3], float(sys.argv[4])))
    else:
        print(
            "\n" + json.dumps(decode(work, job == "int8") if job in ("decode", "int8") else train(work, job))
        )
