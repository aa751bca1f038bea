"""The small BERT under the judge and the selector, and their folders. It needs no `transformers`.

Shapes: B rows, L words, H the width of a state.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import safetensors.torch
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from qglight.errors import require
from qglight.io.files import ASSETS, atomic, read_json, write_json
from qglight.text.words import CASES, case

FORMAT = 1
OPENING, SEPARATOR = "<text start>", "<text end>"  # no word has a space
MAX_WORDS = 170
_PIECES_A_WORD, _POSITIONS = 6, 256


class Word(NamedTuple):
    """A word, which of two texts it is in, and one more fact about it for the model to embed."""

    text: str
    segment: int = 0
    mark: int = 0


class WordEncoder(nn.Module):
    """Reads word pieces, and gives each word the state of its first."""

    def __init__(self, pieces: Sequence[str], size: int, heads: int, layers: int, marks: int) -> None:
        super().__init__()
        self.size, self.ids = size, {piece: index for index, piece in enumerate(pieces)}
        self.tokenizer = Tokenizer(models.WordPiece(self.ids, unk_token="[UNK]"))
        self.tokenizer.normalizer = normalizers.BertNormalizer()
        self.tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        self.pieces, self.positions, self.segments, self.cases, self.marks = (
            nn.Embedding.from_pretrained(torch.zeros(count, size), freeze=False)
            for count in (len(pieces), _POSITIONS, 2, len(CASES), marks)
        )
        self.norm = nn.LayerNorm(size, eps=1e-12)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(size, heads, 4 * size, 0.0, "gelu", 1e-12, batch_first=True)
            for _ in range(layers)
        )

    def forward(self, rows: Sequence[Sequence[Word]]) -> tuple[Tensor, Tensor]:
        """Each word's state [B, L, H], and which words are real [B, L]. A row has at most `MAX_WORDS`."""
        device = self.norm.weight.device
        pieces, firsts = (
            pad_sequence(list(part), True, -1).to(device)
            for part in zip(*map(self._split, rows), strict=True)
        )
        padding = pieces[:, :, 0] < 0
        ids, segments, cases, marks = pieces.clamp(min=0).unbind(dim=2)
        states = self.pieces(ids) + self.segments(segments) + self.cases(cases) + self.marks(marks)
        states = self.norm(states + self.positions.weight[: ids.size(1)])
        for layer in self.layers:
            states = layer(states, src_key_padding_mask=padding)
        return states.take_along_dim(firsts.clamp(min=0)[:, :, None], dim=1), firsts >= 0

    def _split(self, words: Sequence[Word]) -> tuple[Tensor, Tensor]:
        """A row's pieces, each with its word's features, and every word's first. Long words give way to fit."""
        split = [self._pieces_of(word.text) for word in words]
        most = next(n for n in range(_PIECES_A_WORD, 0, -1) if sum(len(s[:n]) for s in split) <= _POSITIONS)
        pieces, firsts = list[tuple[int, ...]](), []
        for word, ids in zip(words, split, strict=True):
            firsts.append(len(pieces))
            pieces += [(piece, word.segment, CASES.index(case(word.text)), word.mark) for piece in ids[:most]]
        return torch.tensor(pieces), torch.tensor(firsts)

    def _pieces_of(self, word: str) -> list[int]:
        if word in (OPENING, SEPARATOR):
            return [self.ids["[CLS]" if word == OPENING else "[SEP]"]]
        return self.tokenizer.encode(word).ids or [self.ids["[UNK]"]]


class EncoderModel(nn.Module):
    """A `WordEncoder` with layers on top. Its folder holds `model.json` and weights, with matrices in 8 bits."""

    kind: ClassVar[str]
    marks: ClassVar[int]

    def __init__(self, pieces: Sequence[str], size: int, heads: int, layers: int) -> None:
        super().__init__()
        self.settings = {"size": size, "heads": heads, "layers": layers, "pieces": list(pieces)}
        self.encoder = WordEncoder(pieces, size, heads, layers, self.marks)

    def save(self, folder: Path) -> None:
        weights = {}
        for name, weight in self.state_dict().items():
            if weight.numel() > 50_000:  # a scale for each row
                scales = weight.abs().amax(dim=1, keepdim=True).clamp(min=1e-9) / 127
                weights[f"{name}.scales"], weight = scales, (weight / scales).round().to(torch.int8)
            weights[name] = weight
        with atomic(folder) as draft:
            draft.mkdir()
            (draft / "weights.safetensors").write_bytes(safetensors.torch.save(weights))
            write_json(draft / "model.json", {"format": FORMAT, "kind": self.kind, "settings": self.settings})

    @classmethod
    def load(cls, folder: Path | None = None) -> Self:
        """By default, the one that ships with qglight."""
        folder = folder or ASSETS / cls.kind
        description: Any = read_json(folder / "model.json")
        require(
            (description.get("kind"), description.get("format")) == (cls.kind, FORMAT),
            f"{folder} holds no {cls.kind} that this qglight can open",
        )
        model = cls(**description["settings"])
        weights = safetensors.torch.load_file(folder / "weights.safetensors")
        model.load_state_dict(
            {name: weights[name] * weights.get(f"{name}.scales", 1) for name in model.state_dict()}
        )
        return model.eval()


def by_length(lengths: Sequence[int], batch_size: int) -> list[list[int]]:
    """Batches of the indices of rows of like length."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__)
    return [order[start : start + batch_size] for start in range(0, len(order), batch_size)]
