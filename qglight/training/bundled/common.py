"""What the judge's training and the selector's share: the pretrained start, the batches and the schedule."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import safetensors.torch
import torch
from huggingface_hub import hf_hub_download
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import TQDMProgressBar
from torch.utils.data import DataLoader

from qglight.io.files import read_lines
from qglight.models.encoder import EncoderModel, by_length

BASE, REVISION = "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"

M = TypeVar("M", bound=EncoderModel)
T = TypeVar("T")

_BATCH = 32
_LAYER = {
    "self_attn.out_proj": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "linear1": "intermediate.dense",
    "linear2": "output.dense",
    "norm2": "output.LayerNorm",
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
    state["positions.weight"] = weights["embeddings.position_embeddings.weight"][
        : len(state["positions.weight"])
    ]
    state["segments.weight"] = weights["embeddings.token_type_embeddings.weight"]
    for part in ("weight", "bias"):
        state[f"norm.{part}"] = weights[f"embeddings.LayerNorm.{part}"]
        for layer in range(layers):
            ours, theirs = f"layers.{layer}", f"encoder.layer.{layer}"
            state |= {f"{ours}.{a}.{part}": weights[f"{theirs}.{b}.{part}"] for a, b in _LAYER.items()}
            projections = [weights[f"{theirs}.attention.self.{n}.{part}"] for n in ("query", "key", "value")]
            state[f"{ours}.self_attn.in_proj_{part}"] = torch.cat(projections)
    model.encoder.load_state_dict(state)
    return model


class Tuning(LightningModule):
    """AdamW with a linear schedule. New layers learn ten times as fast, and the pieces' vectors stay fixed."""

    steps: int

    def __init__(self, model: EncoderModel, lr: float) -> None:
        super().__init__()
        self.model, self.lr = model.train(), lr
        model.encoder.pieces.requires_grad_(False)

    def configure_optimizers(self) -> Any:
        groups: list[dict[str, Any]] = [{"params": [], "lr": lr} for lr in (self.lr, 10 * self.lr)]
        for name, parameter in self.model.named_parameters():
            groups[not re.match(r"encoder\.(layers|norm|positions|pieces)", name)]["params"].append(parameter)
        optimizer, steps = torch.optim.AdamW(groups), self.steps
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / (0.05 * steps), 1 - step / steps)
        )
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        """A batch is words, and the model makes its own tensors."""
        return batch

    def log_losses(self, **losses: torch.Tensor) -> torch.Tensor:
        self.log_dict(losses, prog_bar=True, batch_size=1)
        return torch.stack(list(losses.values())).sum()


def fit(module: Tuning, rows: Sequence[T], length: Callable[[T], int], rng: Random, share: float = 1) -> None:
    """One pass over the rows, in shuffled batches of like length. It stops after a `share` of its schedule."""
    rows = rng.sample(rows, len(rows))
    batches = [[rows[index] for index in batch] for batch in by_length(list(map(length, rows)), _BATCH)]
    rng.shuffle(batches)
    module.steps = len(batches)
    trainer = Trainer(
        devices=1,
        max_steps=round(share * len(batches)),
        gradient_clip_val=1,
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        callbacks=[TQDMProgressBar(refresh_rate=20)],
    )
    trainer.fit(module, DataLoader(batches, batch_size=None, collate_fn=list))  # type: ignore[arg-type]
    module.model.eval()
