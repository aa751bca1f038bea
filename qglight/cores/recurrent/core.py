"""The recurrent core: embedding, encoder, decoder and output layer, put together."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from qglight.cores.base import Batch, Core, Encoding, Record, Sizes, Trace
from qglight.cores.layers import SequenceDropout
from qglight.cores.recurrent.codec import WordCodec, WordTensors
from qglight.cores.recurrent.decoders import Memory, make_decoder
from qglight.cores.recurrent.embedding import WordEmbedding
from qglight.cores.recurrent.encoder import SourceEncoder
from qglight.cores.recurrent.outputs import OUTPUTS
from qglight.cores.recurrent.settings import Architecture, Decoder, Encoder, Output, Words
from qglight.cores.recurrent.vocabulary import END, PAD, START, UNKNOWN, Vocabulary
from qglight.search import Decoding, Stepper, beam_search
from qglight.settings import from_json, to_json
from qglight.text.example import Example


class Learnt(NamedTuple):
    """A stored core has no `vectors` here: they come with its weights."""

    settings: Architecture
    vocabulary: Vocabulary
    vectors: np.ndarray | None = None


class Recurrent(Core):
    """The pointer-generator of Ma et al. (2020), or a baseline made of the same parts.

    Args:
        size: The width of the decoder, and of the encoder's two directions together.
        cell: The recurrent cell of encoder and decoder.
        dropout: On embeddings, states and the readout.
    """

    codec: WordCodec

    def __init__(
        self,
        size: int = Architecture.size,
        cell: Literal["lstm", "gru"] = Architecture.cell,
        dropout: float = Architecture.dropout,
        words: Words = Architecture.words,
        encoder: Encoder = Architecture.encoder,
        decoder: Decoder = Architecture.decoder,
        output: Output = Architecture.output,
    ) -> None:
        super().__init__()
        self.settings = Architecture(size, cell, dropout, words, encoder, decoder, output)

    def learn(self, examples: Iterable[Example]) -> Learnt:
        words = self.settings.words
        vocabulary, vectors = Vocabulary.learn(examples, words)
        if vectors is not None:
            # The model keeps its own copy of the vectors, so it needs their name but not their whereabouts.
            words = replace(words, size=vectors.shape[1], vectors=Path(words.vectors or "").name)
        return Learnt(replace(self.settings, words=words), vocabulary, vectors)

    def assemble(self, learnt: Learnt) -> None:
        settings, vocabulary, vectors = learnt
        self.settings, self.codec = settings, WordCodec(vocabulary)
        self.sizes = Sizes(settings.size, settings.size, settings.size)
        self.embedding = WordEmbedding(vocabulary, settings.words.size, settings.words.vectors is not None)
        if vectors is not None:
            self.embedding.vectors = torch.from_numpy(vectors)
        self.encoder = SourceEncoder(settings, self.codec)
        self.decoder = make_decoder(settings)
        self.output = OUTPUTS[settings.output.kind](settings, vocabulary)
        self.dropout = SequenceDropout(settings.dropout)

    def describe(self) -> dict[str, Any]:
        return {"architecture": to_json(self.settings), "vocabulary": to_json(self.codec.vocabulary)}

    def recall(self, description: dict[str, Any], folder: Path) -> Learnt:
        return Learnt(
            from_json(Architecture, description["architecture"], "architecture"),
            from_json(Vocabulary, description["vocabulary"], "vocabulary"),
        )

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
        memory = self.memory(source, tensors, source_words)
        steps = self.decoder(tokens, self.dropout(words), source.sentence, memory)
        table = self.output.table(self.embedding.written)
        loss, log_probs = self.output.loss(steps, memory, table, tensors.targets)
        return Record(
            loss=loss,
            source=source,
            question_states=steps.state,
            question_mask=tensors.targets != PAD,
            targets=tensors.targets,
            core=self,
            batch=batch,
            encode_unmarked=lambda: self.encoder(source_words, tensors, marked=False),
            compute_attention=lambda: steps.scores.softmax(dim=2),
            compute_log_probs=log_probs,
        )

    def memory(self, source: Encoding, tensors: WordTensors, embedded: Tensor) -> Memory:
        keys, distance = self.decoder.attention.keys(source.states), tensors.feature("distance")
        return Memory(source.states, keys, source.mask, tensors.words, tensors.copies, distance, embedded)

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


class RecurrentStepper(Stepper):
    """After a step, `scores` [B, Q, M] holds its attention scores and `copying` [B, Q] its weight on copying."""

    end = END

    def __init__(self, core: Recurrent, tensors: WordTensors) -> None:
        source = core.encoder(embedded := core.embedding(tensors.words), tensors)
        self.core, self.memory = core, core.memory(source, tensors, embedded)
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
