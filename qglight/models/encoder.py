"""The small BERT under the judge and the selector, and their folders. It needs no `transformers`.

Shapes: B rows, L words, P word pieces, H the width of a state.
"""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, cast

import safetensors.torch
import torch
from safetensors import SafetensorError
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from qglight.cores.int8 import HAS_INT8, round_large
from qglight.errors import InputError, require
from qglight.io.files import ASSETS, atomic, read_json, write_text
from qglight.text.words import CASES, case

FORMAT = 2
OPENING, SEPARATOR = "<text start>", "<text end>"  # no word has a space
POSITIONS = 512

_PIECES_A_WORD, _DROPOUT = 6, 0.1


class Word(NamedTuple):
    """A word, which of two texts it is in, and one more fact about it for the model to embed."""

    text: str
    segment: int = 0
    mark: int = 0


class Pieces(NamedTuple):
    """`features` [B, P, 5] has each piece's id, segment, case, mark and word, and `firsts` [B, L] each word's first
    piece. Padding is -1."""

    features: Tensor
    firsts: Tensor

    @property
    def words(self) -> Tensor:
        return self.features[:, :, 4]

    def of_words(self, states: Tensor) -> Tensor:
        """[B, P, ·] to [B, L, ·]: a word has the state of its first piece."""
        return states.take_along_dim(self.firsts.clamp(min=0)[:, :, None], dim=1)

    def to(self, device: torch.device) -> "Pieces":
        return Pieces(self.features.to(device), self.firsts.to(device))


class Layer(nn.Module):
    """BERT's. Torch's own fuses its products out of int8's reach."""

    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project, self.mix = nn.Linear(size, 3 * size), nn.Linear(size, size)
        self.widen, self.narrow = nn.Linear(size, 4 * size), nn.Linear(4 * size, size)
        self.first_norm, self.second_norm = nn.LayerNorm(size, eps=1e-12), nn.LayerNorm(size, eps=1e-12)
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        projected = self.project(states).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = self._attend(projected, real)
        states = self.first_norm(states + self.dropout(self.mix(attended.transpose(1, 2).flatten(2))))
        return self.second_norm(states + self.dropout(self.narrow(F.gelu(self.widen(states)))))

    def _attend(self, projected: Tensor, real: Tensor) -> Tensor:
        """In use on a CPU each row goes without its padding, whose rounding errors int8 would magnify."""
        if self.training or not projected.is_cpu:
            query, key, value = projected
            return F.scaled_dot_product_attention(query, key, value, real[:, None, None])
        attended = torch.zeros_like(projected[0])
        for row, length in enumerate(real.sum(dim=1).tolist()):
            query, key, value = projected[:, row : row + 1, :, :length]
            attended[row, :, :length] = F.scaled_dot_product_attention(query, key, value)[0]
        return attended


class WordEncoder(nn.Module):
    """Reads word pieces, each with its word's case and mark."""

    def __init__(self, pieces: Sequence[str], size: int, heads: int, layers: int, marks: int) -> None:
        super().__init__()
        self.size, self.ids = size, {piece: index for index, piece in enumerate(pieces)}
        self.tokenizer = Tokenizer(models.WordPiece(self.ids, unk_token="[UNK]"))
        self.tokenizer.normalizer = normalizers.BertNormalizer()
        self.tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        self.pieces, self.positions, self.segments, self.cases, self.marks = (
            nn.Embedding.from_pretrained(torch.zeros(count, size), freeze=False)
            for count in (len(pieces), POSITIONS, 2, len(CASES), marks)
        )
        self.norm = nn.LayerNorm(size, eps=1e-12)
        self.layers = nn.ModuleList(Layer(size, heads) for _ in range(layers))

    def forward(self, pieces: Pieces, depth: int | None = None) -> Tensor:
        """[B, P, H] after the first `depth` layers, or after all."""
        ids, segments, cases, marks, _ = pieces.features.clamp(min=0).unbind(dim=2)
        states = self.pieces(ids) + self.segments(segments) + self.cases(cases) + self.marks(marks)
        states, real = self.norm(states + self.positions.weight[: ids.size(1)]), pieces.words >= 0
        for layer in list(self.layers)[:depth]:
            states = layer(states, real)
        return states

    def split(self, rows: Sequence[Sequence[Word]]) -> Pieces:
        """A row has at most `POSITIONS` words. Long words give way to fit."""
        parts = zip(*map(self._split, rows), strict=True)
        return Pieces(*(pad_sequence(list(part), True, -1) for part in parts))

    def _split(self, words: Sequence[Word]) -> tuple[Tensor, Tensor]:
        split = [_pieces_of(self.tokenizer, word.text) for word in words]
        most = next(n for n in range(_PIECES_A_WORD, 0, -1) if sum(len(s[:n]) for s in split) <= POSITIONS)
        features, firsts = list[int](), []
        for number, (word, ids) in enumerate(zip(words, split, strict=True)):
            firsts.append(len(features) // 5)
            for piece in ids[:most]:
                features += piece, word.segment, CASES.index(case(word.text)), word.mark, number
        return torch.tensor(features).view(-1, 5), torch.tensor(firsts)


@lru_cache(maxsize=1 << 15)
def _pieces_of(tokenizer: Tokenizer, word: str) -> list[int]:
    special = {OPENING: "[CLS]", SEPARATOR: "[SEP]"}.get(word)
    ids = [] if special else tokenizer.encode(word).ids
    return ids or [cast(int, tokenizer.token_to_id(special or "[UNK]"))]


class EncoderModel(nn.Module):
    """A `WordEncoder` with layers on top. Its folder holds `model.json` and weights, with matrices in 8 bits."""

    kind: ClassVar[str]
    marks: ClassVar[int]

    def __init__(self, pieces: Sequence[str], size: int, heads: int, layers: int) -> None:
        super().__init__()
        self.settings = {"size": size, "heads": heads, "layers": layers, "pieces": list(pieces)}
        self.encoder = WordEncoder(pieces, size, heads, layers, self.marks)

    @property
    def device(self) -> torch.device:
        return self.encoder.norm.weight.device

    def for_use(self, device: torch.device) -> Self:
        """On `device`, and in int8 if that is an x86 processor. It cannot be trained or saved afterwards."""
        if device.type == "cpu" and HAS_INT8:
            round_large(self.encoder.layers.parameters())
        return self.to(device).eval()

    def save(self, folder: Path) -> None:
        weights = {}
        for name, weight in self.state_dict().items():
            if weight.numel() > 50_000:  # a scale for each row
                scales = weight.abs().amax(dim=1, keepdim=True).clamp(min=1e-9) / 127
                weights[f"{name}.scales"], weight = scales.cpu(), (weight / scales).round().to(torch.int8)
            weights[name] = weight.cpu()
        with atomic(folder) as draft:
            draft.mkdir()
            (draft / "weights.safetensors").write_bytes(safetensors.torch.save(weights))
            description = {"format": FORMAT, "kind": self.kind, "settings": self.settings}
            write_text(
                draft / "model.json", json.dumps(description, ensure_ascii=False, separators=(",", ":"))
            )

    @classmethod
    def load(cls, folder: str | Path | None = None) -> Self:
        """By default, the one that ships with qglight."""
        folder = ASSETS / cls.kind if folder is None else Path(folder).expanduser()
        require((folder / "model.json").is_file(), f"{folder} is not the folder of a {cls.kind}")
        description: Any = read_json(folder / "model.json")
        require(
            isinstance(description, dict)
            and (description.get("kind"), description.get("format")) == (cls.kind, FORMAT),
            f"{folder} holds no {cls.kind} that this qglight can open",
        )
        try:
            model = cls(**description["settings"])
            weights = safetensors.torch.load_file(folder / "weights.safetensors")
            model.load_state_dict(
                {name: weights[name] * weights.get(f"{name}.scales", 1) for name in model.state_dict()}
            )
        except (SafetensorError, OSError, RuntimeError, LookupError, TypeError) as error:
            raise InputError(f"the {cls.kind} in {folder} is damaged: train or copy it again") from error
        return model.eval()


def by_length(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Batches of the indices of rows of like length. Padded, a batch of several rows is at most `budget` long."""
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if not batches or (len(batches[-1]) + 1) * lengths[index] > budget:
            batches.append([])
        batches[-1].append(index)
    return batches


def mean_where(states: Tensor, chosen: Tensor) -> Tensor:
    """[B, H]: the mean of the `chosen` [B, ·] among `states` [B, ·, H]."""
    return (states * chosen[:, :, None]).sum(dim=1) / chosen.sum(dim=1, keepdim=True).clamp(min=1)
