"""OpenNMT-py's side of `benchmarks.speed`. It gets the same allocator settings, and has only fp32 on a CPU."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import torch
from onmt import opts, train_single
from onmt.constants import CorpusTask
from onmt.inputters.dynamic_iterator import build_dynamic_dataset_iter
from onmt.model_builder import build_model
from onmt.trainer import Trainer
from onmt.transforms import get_transforms_cls
from onmt.translate import GNMTGlobalScorer, Translator
from onmt.utils.parse import ArgumentParser

from benchmarks import speed
from qglight.hardware import reuse_freed_memory
from qglight.text.words import CASES


def _options(add: Any, **values: Any) -> Any:
    parser = ArgumentParser()
    add(parser)
    flags = [[f"-{name}"] + ([] if value is True else [str(value)]) for name, value in values.items()]
    return parser.parse_args([part for flag in flags for part in flag])


def _training_options(folder: Path) -> Any:
    for number, tags in enumerate(("BIO", CASES)):
        (folder / f"vocab_feat{number}").write_text("".join(f"{tag}\t1\n" for tag in tags))
    options = _options(
        opts.train_opts,
        data=json.dumps(
            {"rows": {"path_src": str(folder / "train.src"), "path_tgt": str(folder / "train.tgt")}}
        ),
        src_vocab=folder / "vocab",
        share_vocab=True,
        share_embeddings=True,
        save_model=folder / "peer",
        keep_checkpoint=0,
        n_src_feats=2,
        transforms="inferfeats",
        feat_merge="sum",
        encoder_type="brnn",
        layers=1,
        hidden_size=speed.SIZE,
        word_vec_size=speed.WORD_SIZE,
        global_attention="mlp",
        copy_attn=True,
        reuse_copy_attn=True,
        optim="adam",
        learning_rate=0.001,
        batch_size=speed.BATCH,
        bucket_size=speed.TRAIN_ROWS,  # it sorts a bucket by length
        num_workers=0,
        train_steps=speed.TRAIN_ROWS // speed.BATCH,
        seed=1,
    )
    ArgumentParser.validate_train_opts(options)
    ArgumentParser.update_model_opts(options)
    ArgumentParser.validate_model_opts(options)
    return options


def train(folder: Path) -> dict[str, Any]:
    found, run = dict[str, Any](), Trainer.train

    def timed(trainer: Any, *args: Any, **kwargs: Any) -> None:
        start = time.perf_counter()
        run(trainer, *args, **kwargs)
        found.update(rate=speed.TRAIN_ROWS / (time.perf_counter() - start), parameters=_count(trainer.model))

    Trainer.train = timed
    train_single.main(_training_options(folder), device_id=-1)
    return found


def decode(folder: Path) -> dict[str, Any]:
    training = _training_options(folder)
    vocabs = train_single._init_train(training)[1]
    model = build_model(training, training, vocabs, None, -1).eval()
    options = _options(
        opts.translate_opts,
        model="unused",
        src=folder / "decode.src",
        n_src_feats=2,
        transforms="inferfeats",
        beam_size=5,
        batch_size=speed.DECODE_BATCH,
        min_length=speed.QUESTION_TOKENS,
        max_length=speed.QUESTION_TOKENS,
        max_length_ratio=0,
    )
    with Path(os.devnull).open("w") as nowhere, torch.inference_mode():
        scorer = GNMTGlobalScorer.from_opt(options)
        translator = Translator.from_opt(
            model, vocabs, options, training, global_scorer=scorer, out_file=nowhere
        )
        start = time.perf_counter()
        transforms = get_transforms_cls(options.transforms)
        batches = build_dynamic_dataset_iter(options, transforms, vocabs, task=CorpusTask.INFER, copy=True)
        questions = translator._translate(batches, batches.transforms)[1]
    rate = speed.DECODE_ROWS / (time.perf_counter() - start)
    tokens = sum(len(best.split()) for best, *_ in questions) / speed.DECODE_ROWS
    return {"rate": rate, "parameters": _count(model), "tokens": tokens}


def _count(module: torch.nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


if __name__ == "__main__":
    reuse_freed_memory()
    print(
        json.dumps({"train": train, "decode": decode}[sys.argv[1]](Path(sys.argv[2])) | {"precision": "fp32"})
    )
