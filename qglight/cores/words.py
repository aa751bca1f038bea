"""A base for new cores over words. Shapes follow the legend in `cores/base.py`."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from qglight.cores.base import MASKED, Batch, Core, Encoding, Record, Sizes, Trace
from qglight.cores.layers import mask_scores, spread
from qglight.cores.recurrent.codec import WordCodec, WordTensors
from qglight.cores.recurrent.settings import Words
from qglight.cores.recurrent.vocabulary import END, PAD, START, UNKNOWN, Vocabulary
from qglight.search import Decoding, Stepper, beam_search
from qglight.settings import from_json, to_json
from qglight.text.example import Example


class Decoded(NamedTuple):
    """What a decoder makes of the question so far. Step n may depend on the first n + 1 words only.

    Attributes:
        states: [B, N, H]
        logits: [B, N, V]: the vocabulary's scores for the next word.
        scores: [B, N, M]: attention over the source, before the softmax.
        gate: [B, N, 1]: the logit of copying a word by that attention. None for a core that never copies.
    """

    states: Tensor
    logits: Tensor
    scores: Tensor
    gate: Tensor | None = None


class WordCore(Core):
    """Write `make_layers`, `encode` and `decode`. The vocabulary, copying, the loss and search come with it.

    Args:
        words: The most words in the vocabulary. Any other can only be copied.
    """

    codec: WordCodec

    def __init__(self, words: int = 20_000) -> None:
        super().__init__()
        self._words = Words(written=words)

    @abstractmethod
    def make_layers(self, words: int) -> Sizes:
        """Make the layers for a vocabulary of this size. The sentence vector is as wide as a source state."""

    @abstractmethod
    def encode(self, words: Tensor, marks: Tensor, mask: Tensor) -> Tensor:
        """States [B, M, H]. `marks` [B, M] is 2 for the answer's first word, 1 for its others, and else 0."""

    @abstractmethod
    def decode(self, words: Tensor, source: Encoding) -> Decoded:
        """Read the question so far, `words` [B, N], which opens with a start token."""

    def learn(self, examples: Iterable[Example]) -> Any:
        return to_json(Vocabulary.learn(examples, self._words)[0])

    def assemble(self, learnt: Any) -> None:
        self.codec = WordCodec(from_json(Vocabulary, learnt, "vocabulary"))
        self.sizes = self.make_layers(self.codec.vocabulary.written)

    def forward(self, batch: Batch) -> Record:
        tensors: WordTensors = batch.tensors
        source, real = self._encoding(tensors), tensors.targets != PAD
        decoded = self._decoded(F.pad(tensors.targets[:, :-1], (1, 0), value=START), source)
        log_probs = _log_probs(decoded, tensors.copies)
        targets = tensors.targets.where(tensors.targets < log_probs.size(2), UNKNOWN)
        return Record(
            loss=-(log_probs.gather(2, targets[..., None])[..., 0] * real).sum(dim=1),
            source=source,
            question_states=decoded.states,
            question_mask=real,
            targets=targets,
            core=self,
            batch=batch,
            encode_unmarked=lambda: self._encoding(tensors, marked=False),
            compute_attention=lambda: decoded.scores.softmax(dim=2),
            compute_log_probs=lambda: log_probs,
        )

    def start(self, batch: Batch) -> Stepper:
        return _Rereader(self, batch.tensors)

    @torch.no_grad()
    def trace(self, example: Example, decoding: Decoding) -> Trace:
        batch = self.batch([example])
        tokens = beam_search(self.start(batch), decoding)[0][0].tokens
        read = torch.tensor([[START, *tokens[:-1]]], device=self.device)
        _, _, scores, gate = self._decoded(read, self._encoding(batch.tensors))
        attention = scores[0, :, : len(example.starts)].softmax(dim=1).tolist()
        copying = [] if gate is None else gate.flatten().sigmoid().tolist()
        return Trace(example.words, self.codec.keys(tokens, example), attention, copying)

    def _encoding(self, tensors: WordTensors, marked: bool = True) -> Encoding:
        """The sentence vector is the mean of the states."""
        mask = tensors.mask
        states = self.encode(tensors.words, tensors.feature("answer") * marked, mask)
        sentence = states.where(mask[..., None], 0).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        return Encoding(states, mask, tensors.spans, tensors.answer, sentence)

    def _decoded(self, tokens: Tensor, source: Encoding) -> Decoded:
        """A word that can only be copied is read as unknown, as it is in the source."""
        decoded = self.decode(tokens.where(tokens < self.codec.vocabulary.written, UNKNOWN), source)
        return decoded._replace(scores=mask_scores(decoded.scores.float(), source.mask))


def _log_probs(decoded: Decoded, copies: Tensor) -> Tensor:
    """[B, N, V], or with a gate [B, N, V + M]: g·P_copy + (1 − g)·P_gen."""
    written = decoded.logits.log_softmax(dim=2, dtype=torch.float32)
    if decoded.gate is None:
        return written
    gate = decoded.gate.float()
    written = F.pad(F.logsigmoid(-gate) + written, (0, copies.size(1)), value=MASKED)
    copying = F.logsigmoid(gate) + decoded.scores.log_softmax(dim=2)
    return torch.logaddexp(written, spread(copying, copies[:, None].expand_as(copying), written.size(2)))


class _Rereader(Stepper):
    """Decodes each hypothesis from its start at every step, so that a core needs no cache."""

    end = END

    def __init__(self, core: WordCore, tensors: WordTensors) -> None:
        self.core, self.source, self.copies = core, core._encoding(tensors), tensors.copies
        self.first = torch.full_like(tensors.words[:, :1], START)
        self.read, self.beam = self.first[:, :0], 1

    def step(self, tokens: Tensor) -> Tensor:
        self.read = torch.cat([self.read, tokens.reshape(-1, 1)], dim=1)
        decoded = self.core._decoded(self.read, self.source)
        last = Decoded._make(None if part is None else part[:, -1:] for part in decoded)
        log_probs = _log_probs(last, self.copies)[:, 0].unflatten(0, tokens.shape)
        log_probs[:, :, :END] = -torch.inf  # no special token but the end may be written
        return log_probs.masked_fill_(log_probs < MASKED / 2, -torch.inf)

    def select(self, rows: Tensor | None, parents: Tensor) -> None:
        kept = torch.arange(len(parents), device=parents.device) if rows is None else rows
        chosen = (kept[:, None] * self.beam + parents).flatten()
        self.read, self.copies, self.beam = self.read[chosen], self.copies[chosen], parents.size(1)
        self.source = Encoding(*(part[chosen] for part in vars(self.source).values()))
