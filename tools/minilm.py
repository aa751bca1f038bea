"""The pretrained start of the judge and the selector, and the trainer that the tools share."""

import os
import re
from pathlib import Path
from typing import TypeVar

import safetensors.torch
import torch
from huggingface_hub import hf_hub_download
from pytorch_lightning import Trainer

from qglight.hardware import choose_device, has_bf16
from qglight.io.files import read_lines
from qglight.models.encoder import EncoderModel
from qglight.training.lightning import ProgressBar

BASE, REVISION = "sentence-transformers/all-MiniLM-L12-v2", "a50ef00143b4d5391434df20ae11632588ac25be"
WORKERS = max(min((os.cpu_count() or 1) - 2, 10), 0)

M = TypeVar("M", bound=EncoderModel)

_LAYER = {
    "mix": "attention.output.dense",
    "first_norm": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "second_norm": "output.LayerNorm",
}


def pretrained(kind: type[M], layers: int, pieces: int) -> M:
    """A model whose encoder has MiniLM's first `layers`, and its commonest `pieces` with every single letter."""
    weights = safetensors.torch.load_file(hf_hub_download(BASE, "model.safetensors", revision=REVISION))
    known = read_lines(Path(hf_hub_download(BASE, "vocab.txt", revision=REVISION)))
    latin = [i for i, piece in enumerate(known) if max(piece) < "\u2200" and not piece.startswith("[unused")]
    kept = latin[:pieces] + [i for i in latin[pieces:] if re.fullmatch("##.", known[i])]
    model = kind([known[index] for index in kept], size=384, heads=12, layers=layers)

    state = model.encoder.state_dict()
    state["pieces.weight"] = weights["embeddings.word_embeddings.weight"][kept]
    state["positions.weight"] = weights["embeddings.position_embeddings.weight"]
    state["segments.weight"] = weights["embeddings.token_type_embeddings.weight"]
    for part in ("weight", "bias"):
        state[f"norm.{part}"] = weights[f"embeddings.LayerNorm.{part}"]
        for layer in range(layers):
            ours, theirs = f"layers.{layer}", f"encoder.layer.{layer}"
            state |= {f"{ours}.{a}.{part}": weights[f"{theirs}.{b}.{part}"] for a, b in _LAYER.items()}
            projections = [weights[f"{theirs}.attention.self.{n}.{part}"] for n in ("query", "key", "value")]
            state[f"{ours}.project.{part}"] = torch.cat(projections)
    model.encoder.load_state_dict(state)
    return model


def trainer(epochs: int) -> Trainer:
    return Trainer(
        devices=1,
        max_epochs=epochs,
        precision="bf16-mixed" if has_bf16(choose_device().type) else "32-true",
        gradient_clip_val=1,
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        callbacks=[ProgressBar()],
    )
