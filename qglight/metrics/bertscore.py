"""BERTScore (Zhang et al., ICLR 2020)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from qglight.errors import require
from qglight.io.model_hub import from_pretrained, identify
from qglight.metrics.base import Attempt, RowMetric

_MAX_TOKENS = 512


class BERTScore(RowMetric):
    """F1 in per cent against the best reference, with no IDF weights and no rescaling. An empty text scores 0.

    Args:
        model: An encoder: a hub id or a folder. The default, with its layer, is the paper's for English.
        layer: Whose states are matched, counted from 1.
    """

    reads_context = False

    def __init__(self, model: str = "FacebookAI/roberta-large", layer: int = 17) -> None:
        super().__init__()
        self.name, self.layer = model, layer

    def build(self, device: torch.device) -> None:
        config = from_pretrained("AutoConfig", self.name)
        require(not config.is_encoder_decoder, f"BERTScore needs an encoder alone, which {self.name} is not")
        layers = config.num_hidden_layers
        require(
            1 <= self.layer <= layers,
            f"{self.name} has no layer {self.layer}: set `layer` from 1 to {layers}",
        )
        self.tokenizer = from_pretrained("AutoTokenizer", self.name)
        self.encoder = from_pretrained("AutoModel", self.name, dtype=torch.float32).to(device).eval()
        self.identity = identify(self.name)

    def score(self, attempts: Sequence[Attempt]) -> list[float]:
        texts = {text.strip(): None for one in attempts for text in (one.prediction, *one.references)}
        states = self._states(list(texts))
        return [
            100 * max(_f1(*states[one.prediction.strip()], *states[text.strip()]) for text in one.references)
            for one in attempts
        ]

    def signature(self) -> str:
        return f"model:{self.prepare().identity}|layer:{self.layer}|idf:no|rescaled:no|v:1"

    def _states(self, texts: list[str]) -> dict[str, tuple[Tensor, Tensor]]:
        """For each text, its tokens' unit vectors, and which of those tokens are its own and not the tokeniser's."""
        batch = self.tokenizer(
            [f" {text}" if text else "" for text in texts],  # or RoBERTa's first word is unlike its others
            padding=True,
            truncation=True,
            max_length=min(self.tokenizer.model_max_length, _MAX_TOKENS),
            return_special_tokens_mask=True,
            return_tensors="pt",
        ).to(self.encoder.device)
        own, real = batch.pop("special_tokens_mask") == 0, batch["attention_mask"].bool()
        states = F.normalize(
            self.encoder(**batch, output_hidden_states=True).hidden_states[self.layer], dim=2
        )
        return {text: (states[n, real[n]], own[n, real[n]]) for n, text in enumerate(texts)}


def _f1(ours: Tensor, our_words: Tensor, theirs: Tensor, their_words: Tensor) -> float:
    """Each word is matched with the most similar token of the other text, which may be a special one."""
    if not (our_words.any() and their_words.any()):
        return 0
    cosines = ours @ theirs.T
    precision, recall = cosines[our_words].amax(dim=1).mean(), cosines[:, their_words].amax(dim=0).mean()
    return (2 * precision * recall / (precision + recall)).item()
