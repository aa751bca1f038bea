"""What a core is, and what it shows to the heads.

Shapes, here and in every core and head:
    B rows    M source tokens    N question tokens, with the end token    H the width of a state
    Q queries a row: N in training, the beam in search    T real question tokens in a batch    V output words
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor, nn

from qglight.hardware import has_bf16
from qglight.search import Decoding, Stepper, beam_search
from qglight.text.example import Example

MASKED = -1e9  # a log-weight of nothing that, unlike -inf, keeps every gradient finite


class Negatives(NamedTuple):
    """For each row, two other rows [B, 2] that do not match it, or -1 if the batch has none.

    Attributes:
        in_batch: Drawn from the whole batch.
        same_sentence: Drawn from the rows with the same sentence and another answer, where there are any.
    """

    in_batch: Tensor
    same_sentence: Tensor


@dataclass(frozen=True)
class Batch:
    """Examples, from which a head can derive labels, and the tensors that the core's codec made of them."""

    examples: Sequence[Example]
    tensors: Any
    pairs: Negatives | None = None
    indices: Sequence[int] = ()
    seed: int = 0

    def __len__(self) -> int:
        return len(self.examples)

    def to(self, device: torch.device, non_blocking: bool = False) -> Self:
        def move(group: Any) -> Any:
            return group and type(group)(*(tensor.to(device, non_blocking=non_blocking) for tensor in group))

        return replace(self, tensors=move(self.tensors), pairs=move(self.pairs))


@dataclass(frozen=True)
class Sizes:
    """The widths of a core's source states, question states and sentence vector."""

    source: int
    question: int
    sentence: int


@dataclass(frozen=True)
class Encoding:
    """An encoded source.

    Attributes:
        states: [B, M, H]
        mask: [B, M], true for real tokens.
        spans: [B, M, 2]: each token's start and end in its example's `text`.
        answer: [B, 2]: the answer's first and last token.
        sentence: [B, H]: the sentence vector z.
    """

    states: Tensor
    mask: Tensor
    spans: Tensor
    answer: Tensor
    sentence: Tensor


@dataclass
class Record:
    """What a core computed on a batch.

    Attributes:
        loss: [B]: the loss of each reference question, summed over its tokens.
        question_states: [B, N, H]
        question_mask: [B, N], true for real tokens.
    """

    loss: Tensor
    source: Encoding
    question_states: Tensor
    question_mask: Tensor
    encode_unmarked: Callable[[], Encoding] = field(repr=False)

    @cached_property
    def unmarked(self) -> Encoding:
        """The source encoded without its answer marked. It costs a second pass, made on first use."""
        return self.encode_unmarked()

    @property
    def question(self) -> Tensor:
        """[B, H]: the question vector s_n, the decoder's last real state."""
        return at(self.question_states, self.question_mask.sum(dim=1) - 1)


@dataclass(frozen=True)
class Question:
    """A question and its score: its log-probability after the length penalty, so higher is better."""

    text: str
    score: float

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Trace:
    """How a question was written: `attention` [N][M] over the source, and each token's weight on copying."""

    source: list[str]
    question: list[str]
    attention: list[list[float]]
    copying: list[float]


class Codec(ABC):
    """Turns examples into a core's tensors, and its token ids back into text."""

    @abstractmethod
    def encode(self, examples: Sequence[Example]) -> Any:
        """A named tuple of tensors."""

    @abstractmethod
    def decode(self, tokens: list[int], example: Example) -> str: ...

    def lengths(self, example: Example) -> tuple[int, int]:
        """About how many tokens the source and the question take. Rows of like length share a batch."""
        return len(example.starts), len(example.question_words)


class Core(nn.Module, ABC):
    kind: ClassVar[str]
    codec: Codec
    sizes: Sizes

    @abstractmethod
    def forward(self, batch: Batch) -> Record: ...

    @abstractmethod
    def start(self, batch: Batch) -> Stepper: ...

    @abstractmethod
    def trace(self, example: Example, decoding: Decoding) -> Trace:
        """Write a question for the example, and show how."""

    @abstractmethod
    def save(self, folder: Path, half: bool = False) -> dict[str, Any]:
        """Write the weights into `folder`, in 16 bits if `half`, and return everything else as JSON."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path, description: dict[str, Any]) -> Self:
        """The core that `save` stored and described."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def batch(self, examples: Sequence[Example]) -> Batch:
        return Batch(examples, self.codec.encode(examples)).to(self.device)

    @torch.inference_mode(False)  # in which autocast would convert the weights anew at every step
    @torch.no_grad()
    def write(self, batch: Batch, decoding: Decoding, count: int = 1) -> list[list[Question]]:
        """Each row's `count` best distinct questions."""
        bf16 = decoding.bf16 and has_bf16(self.device.type)
        with torch.autocast(self.device.type, torch.bfloat16) if bf16 else nullcontext():
            searched = beam_search(self.start(batch), decoding, count)
        written = []
        for example, found in zip(batch.examples, searched, strict=True):
            scores: dict[str, float] = {}
            for hypothesis in found:
                if len(scores) < count:
                    scores.setdefault(self.codec.decode(hypothesis.tokens, example), hypothesis.score)
            written.append([Question(text, score) for text, score in scores.items()])
        return written


class Blueprint(ABC):
    """A core as a config describes it. The core itself has to wait for the training examples."""

    @abstractmethod
    def build(self, examples: Iterable[Example]) -> Core: ...


def at(states: Tensor, positions: Tensor) -> Tensor:
    """[B, H]: from `states` [B, L, H], each row's state at its own position [B]."""
    return states[torch.arange(len(states), device=states.device), positions]
