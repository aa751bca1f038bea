"""The teacher: Flan-T5 large, tuned on the labels. It is too slow to ship, so the judge learns from its verdicts."""

from collections.abc import Sequence
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.utils.data import DataLoader

from qglight.hardware import choose_device, has_bf16
from qglight.io.model_hub import Base, from_pretrained
from qglight.models.encoder import by_length
from qglight.models.judge import Asked
from qglight.progress import progress
from qglight.training.judge.lessons import Lesson
from qglight.training.judge.module import label_loss
from qglight.training.judge.tuning import batches_of, linearly
from tools.minilm import WORKERS, trainer

BASE = Base("google/flan-t5-large", "0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a")

_WORDS = ("good", "broken", "unclear", "wrong")  # for the judge's labels, in their order
_BEFORE, _AFTER = 600, 300  # characters of the passage on each side of the answer
_BATCH, _CHARACTERS_A_BATCH = 48, 200_000


class Teacher(LightningModule):
    def __init__(self) -> None:
        super().__init__()
        _, folder = BASE.fetch()
        self.tokenizer = from_pretrained("AutoTokenizer", folder)
        self.model = from_pretrained("AutoModelForSeq2SeqLM", folder, dtype=torch.float32, dropout_rate=0.0)
        self.words = [ids[0] for ids in self.tokenizer(list(_WORDS)).input_ids]
        for table in (self.model.get_input_embeddings(), self.model.get_output_embeddings()):
            table.requires_grad_(False)

    def forward(self, prompts: dict[str, Tensor]) -> Tensor:
        start = torch.zeros_like(prompts["input_ids"][:, :1])
        return (
            self.model(**prompts, decoder_input_ids=start, use_cache=False).logits[:, 0, self.words].float()
        )

    def training_step(self, batch: tuple[dict[str, Tensor], Tensor, Tensor]) -> Tensor:
        prompts, chances, weights = batch
        self.log("labels", loss := (label_loss(self(prompts), chances) * weights).mean(), prog_bar=True)
        return loss

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.AdamW(
            [weight for weight in self.parameters() if weight.requires_grad], self.lr
        )
        return linearly(optimizer, int(self.trainer.estimated_stepping_batches))

    def learn(self, lessons: Sequence[Lesson], lr: float) -> None:
        """One pass."""

        def collate(batch: list[Lesson]) -> Any:
            asked, chances, weights = zip(*batch, strict=True)
            return self._encoded(list(map(_prompt, asked))), torch.tensor(chances), torch.tensor(weights)

        batches = batches_of(
            lessons, lambda lesson: len(_prompt(lesson.asked)), collate, _BATCH, min(WORKERS, 2)
        )
        self.lr = lr
        trainer(1).fit(self.train(), batches)

    @torch.no_grad()
    def logits(self, asked: Sequence[Asked]) -> Tensor:
        """It learns no more after this."""
        device = choose_device()
        self.to(device, torch.bfloat16 if has_bf16(device.type) else torch.float32).eval()
        prompts, logits = list(map(_prompt, asked)), torch.empty(len(asked), len(_WORDS))
        rows = by_length(list(map(len, prompts)), _CHARACTERS_A_BATCH)
        batches: DataLoader = DataLoader(
            prompts,  # type: ignore[arg-type]
            batch_sampler=rows,
            collate_fn=self._encoded,
            num_workers=min(WORKERS, 4),
        )
        for places, batch in zip(rows, progress(batches, "Teacher", unit="batch"), strict=True):
            logits[places] = self({name: part.to(self.device) for name, part in batch.items()}).cpu()
        return logits

    def _encoded(self, prompts: list[str]) -> dict[str, Tensor]:
        options = {"padding": True, "pad_to_multiple_of": 8, "truncation": True, "max_length": 384}
        return dict(self.tokenizer(prompts, return_tensors="pt", **options))


def _prompt(asked: Asked) -> str:
    (start, end), text = asked.answer, asked.context
    before, answer, after = text[max(start - _BEFORE, 0) : start], text[start:end], text[end : end + _AFTER]
    return (
        f"Is this quiz question good, broken, unclear or wrong? Question: {asked.question} Answer: {answer} "
        f"Source: {asked.heading} | {before} ** {answer} ** {after}"
    )
