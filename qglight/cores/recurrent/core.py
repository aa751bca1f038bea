"""The recurrent core: embedding, encoder, decoder and output layer, put together."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional as F

from qglight.cores.base import Batch, Blueprint, Core, Encoding, Record, Sizes, Trace
from qglight.cores.layers import SequenceDropout
from qglight.cores.recurrent.codec import WordCodec, WordTensors
from qglight.cores.recurrent.decoders import DECODERS, Memory
from qglight.cores.recurrent.embedding import WordEmbedding
from qglight.cores.recurrent.encoder import SourceEncoder
from qglight.cores.recurrent.outputs import OUTPUTS
from qglight.cores.recurrent.settings import Architecture
from qglight.cores.recurrent.vocabulary import END, PAD, START, UNKNOWN, Vocabulary
from qglight.search import Decoding, Stepper, beam_search
from qglight.settings import from_json
from qglight.text.example import Example

_WEIGHTS = "weights.safetensors"


@dataclass(frozen=True)
class Recurrent(Architecture, Blueprint):
    """The pointer-generator of Ma et al. (2020), or a baseline made of the same parts."""

    def build(self, examples: Iterable[Example]) -> "RecurrentCore":
        vocabulary, vectors = Vocabulary.learn(examples, self.words)
        if vectors is None:
            return RecurrentCore(self, vocabulary)
        # The model keeps its own copy of the vectors, so it needs their name but not their whereabouts.
        words = replace(self.words, size=vectors.shape[1], vectors=Path(self.words.vectors or "").name)
        core = RecurrentCore(replace(self, words=words), vocabulary)
        core.embedding.vectors = torch.from_numpy(vectors)
        return core


class RecurrentCore(Core):
    kind = "recurrent"
    codec: WordCodec

    def __init__(self, settings: Architecture, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.settings, self.codec = settings, WordCodec(vocabulary)
        self.sizes = Sizes(settings.size, settings.size, settings.size)
        self.embedding = WordEmbedding(vocabulary, settings.words.size, settings.words.vectors is not None)
        self.encoder = SourceEncoder(settings, self.codec)
        self.decoder = DECODERS[settings.decoder.feeding](settings)
        self.output = OUTPUTS[settings.output.kind](settings, vocabulary)
        self.dropout = SequenceDropout(settings.dropout)

    def forward(self, batch: Batch) -> Record:
        tensors: WordTensors = batch.tensors
        if self.training and self.settings.words.dropout:
            forgotten = torch.rand(tensors.words.shape, device=self.device) < self.settings.words.dropout
            tensors = tensors._replace(words=tensors.words.masked_fill(forgotten & tensors.mask, UNKNOWN))
        tokens = F.pad(tensors.targets[:, :-1], (1, 0), value=START)
        # One lookup for both, since each lookup's gradient is as large as the whole table.
        embedded = self.embedding(torch.cat([tensors.words, self.known(tokens, tensors.words)], dim=1))
        source_words, words = embedded.split([tensors.words.size(1), tokens.size(1)], dim=1)

        source = self.encoder(source_words, tensors)
        memory = self.memory(source, tensors)
        steps = self.decoder(tokens, self.dropout(words), source.sentence, memory)
        return Record(
            loss=self.output.loss(steps, memory, self.output.table(self.embedding.written), tensors.targets),
            source=source,
            question_states=steps.state,
            question_mask=tensors.targets != PAD,
            encode_unmarked=lambda: self.encoder(source_words, tensors, marked=False),
        )

    def memory(self, source: Encoding, tensors: WordTensors) -> Memory:
        keys = self.decoder.attention.keys(source.states)
        return Memory(
            source.states, keys, source.mask, tensors.words, tensors.copies, tensors.feature("distance")
        )

    def known(self, tokens: Tensor, source_words: Tensor) -> Tensor:
        """Ids in the extended vocabulary [B, Q] as ids of known words: a copied word is read as in the source."""
        positions = tokens - self.codec.vocabulary.written
        return torch.where(positions < 0, tokens, source_words.gather(1, positions.clamp(min=0)))

    def start(self, batch: Batch) -> "RecurrentStepper":
        return RecurrentStepper(self, batch.tensors)

    @torch.no_grad()
    def trace(self, example: Example, decoding: Decoding) -> Trace:
        batch = self.batch([example])
        tokens = beam_search(self.start(batch), decoding)[0][0].tokens
        stepper, attention, copying = self.start(batch), [], []
        for token in [START, *tokens[:-1]]:
            stepper.step(torch.tensor([[token]], device=self.device))
            attention.append(stepper.scores[0, 0, : len(example.starts)].softmax(dim=0).tolist())
            copying.append(stepper.copying.item())
        return Trace(example.words, self.codec.keys(tokens, example), attention, copying)

    def save(self, folder: Path, half: bool = False) -> dict[str, Any]:
        weights = {name: value.cpu().contiguous() for name, value in self.state_dict().items()}
        if half:
            weights = {name: w.half() if w.is_floating_point() else w for name, w in weights.items()}
        (folder / _WEIGHTS).write_bytes(safetensors.torch.save(weights))
        return {"architecture": asdict(self.settings), "vocabulary": asdict(self.codec.vocabulary)}

    @classmethod
    def load(cls, folder: Path, description: dict[str, Any]) -> Self:
        core = cls(
            from_json(Architecture, description["architecture"]), Vocabulary(**description["vocabulary"])
        )
        core.load_state_dict(safetensors.torch.load_file(folder / _WEIGHTS))
        return core


class RecurrentStepper(Stepper):
    """After a step, `scores` [B, Q, M] holds its attention scores and `copying` [B, Q] its weight on copying."""

    end = END

    def __init__(self, core: RecurrentCore, tensors: WordTensors) -> None:
        source = core.encoder(core.embedding(tensors.words), tensors)
        self.core, self.memory = core, core.memory(source, tensors)
        self.carry = core.decoder.begin(source.sentence, self.memory)
        self.table = core.output.table(core.embedding.written).to(source.sentence.dtype)
        self.first = torch.full_like(tensors.words[:, :1], START)

    def step(self, tokens: Tensor) -> Tensor:
        core, memory = self.core, self.memory
        words = core.embedding(core.known(tokens, memory.words))
        steps, self.carry = core.decoder.step(tokens, words, self.carry, memory)
        log_probs, self.copying = core.output.log_probs(steps, memory, self.table)
        self.scores = steps.scores
        log_probs[:, :, :END] = -torch.inf  # no special token but the end may be written
        return log_probs

    def select(self, rows: Tensor | None, parents: Tensor) -> None:
        kept = torch.arange(len(parents), device=parents.device) if rows is None else rows
        chosen = (kept[:, None] * self.carry[0].size(1) + parents).flatten()
        self.carry = tuple(
            part.flatten(0, 1).index_select(0, chosen).unflatten(0, parents.shape) for part in self.carry
        )
        if rows is not None:
            self.memory = Memory(*(part.index_select(0, rows) for part in self.memory))
