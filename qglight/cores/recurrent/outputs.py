"""Output layers: decoder steps to a distribution over a row's extended vocabulary, and its loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qglight.cores.base import MASKED, at
from qglight.cores.layers import (
    AdditiveAttention,
    BilinearAttention,
    SequenceDropout,
    attend,
    mask_scores,
    spread,
)
from qglight.cores.recurrent.codec import MAX_DISTANCE
from qglight.cores.recurrent.decoders import Memory, Steps
from qglight.cores.recurrent.settings import Architecture
from qglight.cores.recurrent.vocabulary import PAD, Vocabulary

Pick = Callable[[Tensor], Tensor]

_INTERROGATIVES = ("what", "which", "who", "whom", "whose", "when", "where", "why", "how")


class Mixture(NamedTuple):
    """P(w) = exp(`writing`) · softmax(`logits`)[w] + the sum of exp(`choices`) where `ids` is w.

    Attributes:
        logits: [T, V]
        writing: [T, 1]: the log-weight of the vocabulary.
        choices: [T, C]: log-weights of single tokens: the source's M positions, then any others.
        ids: [T, C]: those tokens in the extended vocabulary.
    """

    logits: Tensor
    writing: Tensor
    choices: Tensor
    ids: Tensor


class Lexicon(nn.Module):
    """A gated mean of the source words' own embeddings (Nguyen and Chiang 2018), by an attention of its own."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.attention, self.gate = BilinearAttention(size, size), nn.Linear(2 * size, 1)

    def forward(self, steps: Steps, memory: Memory) -> Tensor:
        scores = mask_scores(self.attention(steps.state, memory.states), memory.mask)
        gate = self.gate(torch.cat([steps.state, steps.context], dim=2)).sigmoid()
        return 2 * gate * attend(scores, memory.embedded)


class OutputLayer(nn.Module, ABC):
    """The readout f(s_t, c_t) that all kinds share. They differ in `mix`."""

    def __init__(self, settings: Architecture, vocabulary: Vocabulary) -> None:
        super().__init__()
        width, self.maxout = settings.output.size or settings.words.size, settings.output.readout == "maxout"
        self.hidden = nn.Linear(
            2 * settings.size + settings.words.size * self.maxout, width * (1 + self.maxout)
        )
        self.projection = None if settings.output.tied else nn.Linear(width, vocabulary.written, bias=False)
        self.bias = nn.Parameter(torch.zeros(vocabulary.written))
        self.state_dropout, self.dropout = SequenceDropout(settings.dropout), nn.Dropout(settings.dropout)
        self.lexicon = Lexicon(settings.size) if settings.output.lexical else None
        self.smoothing = settings.output.label_smoothing

    @abstractmethod
    def mix(self, steps: Steps, memory: Memory, table: Tensor, pick: Pick) -> Mixture:
        """`pick` takes the T wanted steps out of anything [B, Q, ·]. `table` [V, ·] scores the vocabulary."""

    def table(self, embeddings: Callable[[], Tensor]) -> Tensor:
        return embeddings() * 0.25 if self.projection is None else self.projection.weight

    def loss(
        self, steps: Steps, memory: Memory, table: Tensor, targets: Tensor
    ) -> tuple[Tensor, Callable[[], Tensor]]:
        """Each question's negative log-likelihood [B], and a function for all log-probabilities [B, N, V + M].

        Padding never reaches the vocabulary's matrix.
        """
        rows, columns = (targets != PAD).nonzero(as_tuple=True)
        real = rows * targets.size(1) + columns
        steps = steps._replace(state=self.state_dropout(steps.state))
        logits, writing, choices, ids = self.mix(
            steps, memory, table, lambda x: x.flatten(0, 1).index_select(0, real)
        )
        wanted = targets[rows, columns, None]

        log_probs = logits.log_softmax(dim=1, dtype=torch.float32)
        written = writing + log_probs.gather(1, wanted.clamp(max=len(table) - 1))
        written = written.masked_fill(wanted >= len(table), MASKED)
        copied = choices.masked_fill(ids != wanted, MASKED).logsumexp(dim=1, keepdim=True)
        losses = -self._credit(written, copied)[:, 0]
        if self.smoothing and self.training:
            losses = (1 - self.smoothing) * losses - self.smoothing * log_probs.mean(dim=1)

        def distributions() -> Tensor:
            """What `log_probs` gives search, but with gradients, and under the loss's own dropout."""
            vocabulary = F.pad(writing + log_probs, (0, memory.mask.size(1)), value=MASKED)
            first = (ids[:, :, None] == ids[:, None]).byte().argmax(dim=2)
            sums = spread(choices, first, ids.size(1)).gather(1, first)
            offered = self._join_logs(vocabulary.gather(1, ids), sums)
            # Every choice of a token writes the same value, and only the first passes its gradient on.
            offered = offered.where(first == torch.arange(ids.size(1), device=ids.device), offered.detach())
            latest = (targets != PAD).flatten().cumsum(dim=0) - 1  # padding repeats the step before it
            return vocabulary.scatter(1, ids, offered).index_select(0, latest).unflatten(0, targets.shape)

        return losses.new_zeros(len(targets)).index_add(0, rows, losses), distributions

    @torch.no_grad()
    def log_probs(self, steps: Steps, memory: Memory, table: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities [B, Q, V + M], and the weight on copying [B, Q]."""
        logits, writing, choices, ids = self.mix(steps, memory, table, lambda x: x.flatten(0, 1))
        length, weights = memory.mask.size(1), choices.exp()
        # These are search's largest tensors, so they are changed in place.
        logits, log_probs = logits.float(), choices.new_empty(len(ids), len(table) + length)
        reused = logits if logits.is_cpu else None  # other kernels may not write where they read
        torch.add(torch.log_softmax(logits, dim=1, out=reused), writing, out=log_probs[:, : len(table)])
        log_probs[:, len(table) :] = -torch.inf
        # Only the few tokens on offer leave log space. Their cells first serve to add up each one's positions.
        written = log_probs.gather(1, ids).exp()
        copied = log_probs.scatter_(1, ids, 0.0).scatter_add_(1, ids, weights).gather(1, ids)
        log_probs.scatter_(1, ids, self._join(written, copied).clamp(min=1e-37).log())
        shape = steps.state.shape[:2]
        return log_probs.unflatten(0, shape), weights[:, :length].sum(dim=1).view(shape)

    def _credit(self, written: Tensor, copied: Tensor) -> Tensor:
        """The log-probability of a reference word, from those of its two routes."""
        return torch.logaddexp(written, copied)

    def _join(self, written: Tensor, copied: Tensor) -> Tensor:
        """A word's probability in search, from those of its two routes."""
        return written + copied

    def _join_logs(self, written: Tensor, copied: Tensor) -> Tensor:
        return torch.logaddexp(written, copied)

    def _logits(self, steps: Steps, memory: Memory, table: Tensor, pick: Pick) -> Tensor:
        if self.maxout:
            hidden = torch.maximum(*self.hidden(pick(torch.cat(steps[:3], dim=2))).chunk(2, dim=1))
        else:
            hidden = self.hidden(pick(torch.cat([steps.state, steps.context], dim=2))).tanh()
        hidden = self.dropout(hidden)
        if self.lexicon is not None:
            hidden = hidden + pick(self.lexicon(steps, memory))
        return F.linear(hidden, table, self.bias)


class Pointer(OutputLayer):
    """See et al. (2017): g = σ(W_c s_t + U_c c_t + b_c), and P = g·P_copy + (1 − g)·P_gen."""

    def __init__(self, settings: Architecture, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.gate = nn.Linear(2 * settings.size, 1)

    def mix(self, steps: Steps, memory: Memory, table: Tensor, pick: Pick) -> Mixture:
        gate = self.gate(pick(torch.cat([steps.state, steps.context], dim=2))).float()
        copying = F.logsigmoid(gate) + pick(steps.scores).log_softmax(dim=1)
        logits = self._logits(steps, memory, table, pick)
        return Mixture(logits, F.logsigmoid(-gate), copying, pick(_each_step(memory.copies, steps)))


class SupervisedSwitch(Pointer):
    """NQG++ (Zhou et al. 2017): copying is taught only for words outside the vocabulary, and a word that
    both routes offer gets the better of the two, not their sum."""

    def _credit(self, written: Tensor, copied: Tensor) -> Tensor:
        return torch.where(written > MASKED, written, copied)

    def _join(self, written: Tensor, copied: Tensor) -> Tensor:
        return torch.maximum(written, copied)

    _join_logs = _join


class MaxoutPointer(OutputLayer):
    """Zhao et al. (2018): a word's copy score is its highest raw score, in one softmax with the vocabulary."""

    def mix(self, steps: Steps, memory: Memory, table: Tensor, pick: Pick) -> Mixture:
        scores = pick(steps.scores)
        # Each word's highest score goes to its first position, and its other positions get nothing.
        first = (memory.copies[:, :, None] == memory.copies[:, None]).byte().argmax(dim=2)
        scores = torch.full_like(scores, MASKED).scatter_reduce(
            1, pick(_each_step(first, steps)), scores, "amax"
        )
        logits = self._logits(steps, memory, table, pick)
        shares = torch.cat([logits.float().logsumexp(dim=1, keepdim=True), scores], dim=1).log_softmax(dim=1)
        return Mixture(logits, shares[:, :1], shares[:, 1:], pick(_each_step(memory.copies, steps)))


class AnswerFocused(OutputLayer):
    """Sun et al. (2018): a switch among the vocabulary, copying and a list of question words.

    A second attention, which knows each token's distance to the answer, gives the copy distribution and the
    vocabulary's context. The decoder's own attention feeds the switch and the question words.
    """

    interrogatives: Tensor

    def __init__(self, settings: Architecture, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        size, width = settings.size, settings.decoder.attention_size
        ids = [
            vocabulary.ids[word]
            for word in _INTERROGATIVES
            if vocabulary.ids.get(word, 1e9) < vocabulary.written
        ]
        # A language without these words gets the commonest words that cannot be copied.
        ids = ids or list(range(vocabulary.written))[3:12]
        self.register_buffer("interrogatives", torch.tensor(ids), persistent=False)
        self.attention = AdditiveAttention(size, size, width)
        self.distance = nn.Embedding(2 * MAX_DISTANCE + 1, width)
        nn.init.normal_(self.distance.weight, std=0.1)
        self.switch = nn.Linear(2 * size, 3)
        self.question_word = nn.Linear(3 * size, len(ids))

    def mix(self, steps: Steps, memory: Memory, table: Tensor, pick: Pick) -> Mixture:
        keys = self.attention.keys(memory.states)
        keys = keys + self.distance(memory.distance).to(keys.dtype)
        scores = mask_scores(self.attention(steps.state, keys), memory.mask)
        answer = at(memory.states, (memory.distance == MAX_DISTANCE).byte().argmax(dim=1))

        state, plain = pick(steps.state), pick(steps.context)
        modes = self.switch(torch.cat([state, plain], dim=1)).float().log_softmax(dim=1)
        writing, copying, asking = modes.split(1, dim=1)
        asked = self.question_word(torch.cat([pick(_each_step(answer, steps)), state, plain], dim=1)).float()
        return Mixture(
            self._logits(steps._replace(context=attend(scores, memory.states)), memory, table, pick),
            writing,
            torch.cat([copying + pick(scores).log_softmax(dim=1), asking + asked.log_softmax(dim=1)], dim=1),
            torch.cat(
                [pick(_each_step(memory.copies, steps)), self.interrogatives.expand(len(state), -1)], dim=1
            ),
        )


def _each_step(rows: Tensor, steps: Steps) -> Tensor:
    """[B, ·] to [B, Q, ·]"""
    return rows[:, None].expand(-1, steps.state.size(1), -1)


OUTPUTS: dict[str, type[OutputLayer]] = {
    "pointer": Pointer,
    "supervised_switch": SupervisedSwitch,
    "maxout_pointer": MaxoutPointer,
    "answer_focused": AnswerFocused,
}
