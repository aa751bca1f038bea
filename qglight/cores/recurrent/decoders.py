"""Decoders: the question so far to states and attention. They differ in what they read beside a word.

Each reads whole reference questions in `forward` and one token of each hypothesis in `step`. What it
carries between steps is a tuple of tensors [B, Q, ·], which search can reorder without knowing them.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qglight.cores.layers import (
    RNNS,
    AdditiveAttention,
    BilinearAttention,
    SequenceDropout,
    attend,
    mask_scores,
    run_rnn,
)
from qglight.cores.recurrent.codec import MAX_DISTANCE
from qglight.cores.recurrent.settings import Architecture
from qglight.cores.recurrent.stepwise import StepwiseLinear, gru_update, lstm_update
from qglight.cores.recurrent.trail import BIASES, Trail

Carry = tuple[Tensor, ...]


class Memory(NamedTuple):
    """The encoded source as decoders and output layers use it. All are [B, M] or [B, M, ·]."""

    states: Tensor
    keys: Tensor
    mask: Tensor
    words: Tensor
    copies: Tensor
    distance: Tensor
    embedded: Tensor


class Steps(NamedTuple):
    """Decoder steps [B, Q, ·]: the word read, the state s_t, the context c_t and the masked scores e_t."""

    word: Tensor
    state: Tensor
    context: Tensor
    scores: Tensor


class AttentiveDecoder(nn.Module, ABC):
    def __init__(self, settings: Architecture) -> None:
        super().__init__()
        size, decoder = settings.size, settings.decoder
        self.cell_states = 2 if settings.cell == "lstm" else 1
        additive = decoder.attention == "additive"
        self.attention = (
            AdditiveAttention(size, size, decoder.attention_size)
            if additive
            else BilinearAttention(size, size)
        )

    @abstractmethod
    def forward(self, tokens: Tensor, words: Tensor, sentence: Tensor, memory: Memory) -> Steps:
        """Read `tokens` [B, N], embedded as `words`, starting from the sentence vector."""

    @abstractmethod
    def step(self, tokens: Tensor, words: Tensor, carry: Carry, memory: Memory) -> tuple[Steps, Carry]: ...

    def begin(self, sentence: Tensor, memory: Memory) -> Carry:
        return (sentence[:, None],) * self.cell_states

    def _look(self, words: Tensor, states: Tensor, memory: Memory, bias: Tensor | None = None) -> Steps:
        scores = self.attention(states, memory.keys)
        scores = mask_scores(scores if bias is None else scores + bias, memory.mask)
        return Steps(words, states, attend(scores, memory.states), scores)


class ContextFeeding(AttentiveDecoder):
    """Reads [word; c_{t−1}] (Luong et al. 2015), so even training has to go step by step."""

    def __init__(self, settings: Architecture) -> None:
        super().__init__(settings)
        cell = nn.LSTMCell if settings.cell == "lstm" else nn.GRUCell
        self.cell = cell(settings.words.size + settings.size, settings.size)

    def begin(self, sentence: Tensor, memory: Memory) -> Carry:
        return (*super().begin(sentence, memory), torch.zeros_like(sentence[:, None]))

    def forward(self, tokens: Tensor, words: Tensor, sentence: Tensor, memory: Memory) -> Steps:
        """Equals `step` after `step`, but all the words go through their part of the cell's weights at once."""
        cell, update = self.cell, lstm_update if self.cell_states == 2 else gru_update
        for_word, for_context = cell.weight_ih.split([words.size(2), sentence.size(1)], dim=1)
        from_words = F.linear(words, for_word, cell.bias_ih)
        from_input = StepwiseLinear(for_context, from_words)
        from_state = StepwiseLinear(cell.weight_hh, cell.bias_hh.to(from_words.dtype).expand_as(from_words))
        state, context, steps = [sentence] * self.cell_states, torch.zeros_like(sentence), []
        for word in words.split(1, dim=1):
            state = update(from_input(context), from_state(state[0]), *state)
            steps.append(self._look(word, state[0][:, None], memory))
            context = steps[-1].context[:, 0]
        return Steps(*(torch.cat(parts, dim=1) for parts in zip(*steps, strict=True)))

    def step(self, tokens: Tensor, words: Tensor, carry: Carry, memory: Memory) -> tuple[Steps, Carry]:
        *state, context = (part.flatten(0, 1) for part in carry)
        inputs = torch.cat([words.flatten(0, 1), context], dim=1)
        state = self.cell(inputs, tuple(state)) if self.cell_states == 2 else [self.cell(inputs, state[0])]
        state = [part.unflatten(0, words.shape[:2]) for part in state]
        steps = self._look(words, state[0], memory)
        return steps, (*state, steps.context)


class NoFeeding(AttentiveDecoder):
    """Reads the word alone, so a whole question is one call of the RNN kernel."""

    def __init__(self, settings: Architecture, extra_inputs: int = 0) -> None:
        super().__init__(settings)
        self.rnn = RNNS[settings.cell](settings.words.size + extra_inputs, settings.size, batch_first=True)

    def forward(self, tokens: Tensor, words: Tensor, sentence: Tensor, memory: Memory) -> Steps:
        return self._look(words, self._read(words, sentence), memory)

    def step(self, tokens: Tensor, words: Tensor, carry: Carry, memory: Memory) -> tuple[Steps, Carry]:
        carry = _advance(self.rnn, words, carry)
        return self._look(words, carry[0], memory), carry

    def _read(self, inputs: Tensor, sentence: Tensor) -> Tensor:
        return run_rnn(self.rnn, inputs, sentence[None])


class CopiedFeeding(NoFeeding):
    """Knows where in the source the question has been, without waiting for its own attention.

    Beside a word it reads the source states where that word stands (the selective read of Gu et al. 2016).
    Attention gets a learnt bias for the token after those places, and another for words already written.
    All three follow from the question's tokens, so training is still one call of the RNN kernel.
    """

    def __init__(self, settings: Architecture) -> None:
        width = max(settings.size // 4, 1)
        super().__init__(settings, width)
        self.place = nn.Linear(settings.size, width, bias=False)
        self.biases = nn.Linear(settings.size, 2)

    def begin(self, sentence: Tensor, memory: Memory) -> Carry:
        return (*super().begin(sentence, memory), torch.zeros_like(memory.mask[:, None]))

    def forward(self, tokens: Tensor, words: Tensor, sentence: Tensor, memory: Memory) -> Steps:
        here = tokens[:, :, None] == memory.copies[:, None]
        states = self._read(self._inputs(words, here, memory), sentence)
        return self._look(words, states, memory, self._bias(states, here, here.cumsum(dim=1) > 0))

    def step(self, tokens: Tensor, words: Tensor, carry: Carry, memory: Memory) -> tuple[Steps, Carry]:
        here = tokens[:, :, None] == memory.copies[:, None]
        state, used = _advance(self.rnn, self._inputs(words, here, memory), carry[:-1]), carry[-1] | here
        return self._look(words, state[0], memory, self._bias(state[0], here, used)), (*state, used)

    def _inputs(self, words: Tensor, here: Tensor, memory: Memory) -> Tensor:
        shares = (here / here.sum(dim=2, keepdim=True).clamp(min=1)).to(memory.states.dtype)
        return torch.cat([words, self.place(shares @ memory.states)], dim=2)

    def _bias(self, states: Tensor, here: Tensor, used: Tensor) -> Tensor:
        for_next, for_used = self.biases(states).float().split(1, dim=2)
        return for_next * F.pad(here[:, :, :-1], (1, 0)) + for_used * used


class TrailFeeding(NoFeeding):
    """As `CopiedFeeding`, but it can tell which "the" it has just copied, and keeps its place over other words."""

    def __init__(self, settings: Architecture) -> None:
        width = max(settings.size // 4, 1)
        super().__init__(settings, width)
        self.place = nn.Linear(settings.size, width, bias=False)
        self.biases = nn.Linear(settings.size, BIASES)

    def begin(self, sentence: Tensor, memory: Memory) -> Carry:
        return (*super().begin(sentence, memory), *Trail.begin(memory.distance == MAX_DISTANCE))

    def forward(self, tokens: Tensor, words: Tensor, sentence: Tensor, memory: Memory) -> Steps:
        trail = Trail.begin(memory.distance == MAX_DISTANCE).along(
            tokens[:, :, None] == memory.copies[:, None]
        )
        states = self._read(self._inputs(words, trail, memory), sentence)
        return self._look(words, states, memory, trail.bias(self.biases(states).float()))

    def step(self, tokens: Tensor, words: Tensor, carry: Carry, memory: Memory) -> tuple[Steps, Carry]:
        trail = Trail(*carry[self.cell_states :]).after(tokens[:, :, None] == memory.copies[:, None])
        state = _advance(self.rnn, self._inputs(words, trail, memory), carry[: self.cell_states])
        return self._look(words, state[0], memory, trail.bias(self.biases(state[0]).float())), (
            *state,
            *trail,
        )

    def _inputs(self, words: Tensor, trail: Trail, memory: Memory) -> Tensor:
        return torch.cat([words, self.place(trail.shares.to(memory.states.dtype) @ memory.states)], dim=2)


class TwoLayers(nn.Module):
    """A decoder with a second layer, which knows what the first attended to, and corrects its state and scores."""

    def __init__(self, first: AttentiveDecoder, settings: Architecture) -> None:
        super().__init__()
        size, self.first = settings.size, first
        self.context = nn.Linear(size, size, bias=False)
        self.rnn = RNNS[settings.cell](size, size, batch_first=True)
        self.again = BilinearAttention(size, size)
        self.dropout = SequenceDropout(settings.dropout)

    @property
    def attention(self) -> AdditiveAttention | BilinearAttention:
        return self.first.attention

    def begin(self, sentence: Tensor, memory: Memory) -> Carry:
        own = (torch.zeros_like(sentence[:, None]),) * self.first.cell_states
        return (*own, *self.first.begin(sentence, memory))

    def forward(self, tokens: Tensor, words: Tensor, sentence: Tensor, memory: Memory) -> Steps:
        steps = self.first(tokens, words, sentence, memory)
        return self._corrected(steps, run_rnn(self.rnn, self._inputs(steps)), memory)

    def step(self, tokens: Tensor, words: Tensor, carry: Carry, memory: Memory) -> tuple[Steps, Carry]:
        steps, below = self.first.step(tokens, words, carry[self.first.cell_states :], memory)
        own = _advance(self.rnn, self._inputs(steps), carry[: self.first.cell_states])
        return self._corrected(steps, own[0], memory), (*own, *below)

    def _inputs(self, steps: Steps) -> Tensor:
        return self.dropout(steps.state) + self.context(steps.context)

    def _corrected(self, steps: Steps, states: Tensor, memory: Memory) -> Steps:
        scores = mask_scores(steps.scores + self.again(states, memory.states), memory.mask)
        return Steps(steps.word, steps.state + states, attend(scores, memory.states), scores)


_FEEDINGS: dict[str, type[AttentiveDecoder]] = {
    "context": ContextFeeding,
    "copied": CopiedFeeding,
    "trail": TrailFeeding,
    "nothing": NoFeeding,
}


def make_decoder(settings: Architecture) -> AttentiveDecoder | TwoLayers:
    first = _FEEDINGS[settings.decoder.feeding](settings)
    return TwoLayers(first, settings) if settings.decoder.layers == 2 else first


def _advance(rnn: nn.RNNBase, inputs: Tensor, carry: Carry) -> Carry:
    """One step on an RNN's weights, which spares the kernel's set-up."""
    flat, weights = inputs.flatten(0, 1), rnn.all_weights[0]
    state = [part.flatten(0, 1) for part in carry]
    if isinstance(rnn, nn.LSTM):
        return tuple(part.unflatten(0, inputs.shape[:2]) for part in torch.lstm_cell(flat, state, *weights))
    return (torch.gru_cell(flat, state[0], *weights).unflatten(0, inputs.shape[:2]),)
