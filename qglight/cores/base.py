"""What a core is, and what it shows to the heads.

Shapes, here and in every core and head:
    B rows    M source tokens    N question tokens, with the end token    H the width of a state
    Q queries a row: N in training, the beam in search    T real question tokens in a batch    V output words
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import safetensors.torch
import torch
from torch import Tensor, nn

from qglight.cores.modes import without_dropout
from qglight.errors import require
from qglight.hardware import has_bf16
from qglight.search import Decoding, Stepper, beam_search, sample
from qglight.settings import arguments_of, is_json, remember_arguments
from qglight.text.example import Example, Question
from qglight.text.rows import Row

WEIGHTS = "weights.safetensors"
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
    """Examples, from which a head can derive labels, and the tensors that the core's codec made of them.

    Attributes:
        columns: Extra columns of the user's file by name, each with a value for every example.
        whole_rows: The rows that the examples were cut from, if they are known.
        pipeline: The spaCy pipeline that split the examples into words.
    """

    examples: Sequence[Example]
    tensors: Any
    pairs: Negatives | None = None
    indices: Sequence[int] = ()
    seed: int = 0
    columns: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    whole_rows: Sequence[Row] = field(default=(), repr=False)
    pipeline: str = "blank:en"

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def rows(self) -> Sequence[Row]:
        """With their whole contexts or, from a plain loader, as much as the examples have."""
        return self.whole_rows or [
            Row(e.id, e.text, e.answer, e.answer_start, e.question, e.title) for e in self.examples
        ]

    def asking(self, row: int, question: str) -> Example:
        """That row's example with another question, which is split into words as its own was."""
        return self.examples[row].with_question(question, self.pipeline)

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
    """What a core computed on a batch. The costlier parts are functions, which run when a head first asks.

    Attributes:
        loss: [B]: the loss of each reference question, summed over its tokens.
        question_states: [B, N, H]
        question_mask: [B, N], true for real tokens. What the other parts hold at padding is meaningless.
        targets: [B, N]: the reference question, as indices into `log_probs`.
    """

    loss: Tensor
    source: Encoding
    question_states: Tensor
    question_mask: Tensor
    targets: Tensor
    core: "Core" = field(repr=False)
    batch: Batch = field(repr=False)
    encode_unmarked: Callable[[], Encoding] = field(repr=False)
    compute_attention: Callable[[], Tensor] = field(repr=False)
    compute_log_probs: Callable[[], Tensor] = field(repr=False)

    @cached_property
    def attention(self) -> Tensor:
        """[B, N, M] in fp32: each question token's distribution over the source."""
        return self.compute_attention()

    @cached_property
    def log_probs(self) -> Tensor:
        """[B, N, V] in fp32: each step's output log-probabilities, copying included. All are finite."""
        return self.compute_log_probs()

    @cached_property
    def unmarked(self) -> Encoding:
        """The source encoded without its answer marked. It costs a second pass, made on first use."""
        return self.encode_unmarked()

    @property
    def question(self) -> Tensor:
        """[B, H]: the question vector s_n, the decoder's last real state."""
        return at(self.question_states, self.question_mask.sum(dim=1) - 1)

    @property
    def log_likelihood(self) -> Tensor:
        """[B]: each question's log-probability. Unlike `loss`, it has no smoothing or weighting."""
        return self._summed(self.log_probs)

    def rerun(self, examples: Iterable[Example] | None = None, dropout: bool = True) -> "Record":
        """Run the core again, on the same rows or on `examples`, with fresh dropout or with none."""
        batch = self.batch if examples is None else self.core.batch(list(examples))
        return self._run(batch, dropout)

    def score(self, questions: Sequence[str]) -> Tensor:
        """[B]: the log-probability, without dropout, of another question for each row."""
        require(
            not isinstance(questions, str) and len(questions) == len(self.batch),
            f"score takes a question for each of the batch's {len(self.batch)} rows",
        )
        return self.rerun(
            map(self.batch.asking, range(len(questions)), questions), dropout=False
        ).log_likelihood

    def sample(self, count: int, temperature: float = 1.0, max_length: int = 30) -> "Samples":
        """Draw `count` questions for each row, without dropout. Like dropout, they follow from the step's seed."""
        require(
            min(count, max_length, temperature) > 0, "sample needs a positive count, temperature and length"
        )
        codec, batch = self.core.codec, self.batch
        with torch.no_grad(), without_dropout(self.core):
            stepper = self.core.start(batch)
            drawn = sample(stepper, count, temperature, max_length)
        examples = []
        for at, tokens in enumerate(drawn):
            text = codec.decode(
                [token for token in tokens if token != stepper.end], batch.examples[at // count]
            )
            examples.append(batch.asking(at // count, text))
        record = self._run(Batch(examples, codec.encode_drawn(examples, drawn)).to(self.core.device), False)
        log_probs = record._summed((record.log_probs / temperature).log_softmax(dim=2))
        texts = [[e.question for e in examples[at : at + count]] for at in range(0, len(examples), count)]
        return Samples(texts, log_probs.view(-1, count), record)

    def _summed(self, log_probs: Tensor) -> Tensor:
        chosen = log_probs.gather(2, self.targets.where(self.question_mask, 0)[..., None])[..., 0]
        return chosen.where(self.question_mask, 0).sum(dim=1)

    def _run(self, batch: Batch, dropout: bool) -> "Record":
        batch = batch if batch is self.batch else replace(batch, pipeline=self.batch.pipeline)
        if dropout:
            return self.core(batch)
        with without_dropout(self.core):
            record: Record = self.core(batch)
        for late in ("encode_unmarked", "compute_attention", "compute_log_probs"):
            setattr(record, late, without_dropout(self.core)(getattr(record, late)))
        return record


@dataclass(frozen=True)
class Samples:
    """Questions that a core drew, n for each of B rows.

    Attributes:
        texts: [B][n]
        log_probs: [B, n], with gradients: those of the tokens drawn, at the temperature that they were drawn at.
        record: Of all B · n, with a row's side by side.
    """

    texts: list[list[str]]
    log_probs: Tensor
    record: Record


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

    def encode_drawn(self, examples: Sequence[Example], tokens: Sequence[list[int]]) -> Any:
        """As `encode`, for questions that were decoded from `tokens`. Override it if their text may give others."""
        return self.encode(examples)

    def output_tokens(self) -> Any:
        """What each output id stands for. Two models' distributions compare only where this is equal."""
        return None


class Blueprint(ABC):
    """What a config names as the core. Its layers have to wait for the training examples."""

    @abstractmethod
    def build(self, examples: Iterable[Example]) -> "Core": ...


class Core(nn.Module, Blueprint):
    """A sequence-to-sequence model. The arguments of `__init__` are its settings, and are saved with it.

    A new core is `assemble(learn(examples))`. A stored one is `assemble(recall(describe()))` and its weights.
    """

    codec: Codec
    sizes: Sizes
    built = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        remember_arguments(cls)

    def __init__(self) -> None:
        super().__init__()

    def learn(self, examples: Iterable[Example]) -> Any:
        """What the layers depend on, such as a vocabulary. It is JSON, unless `describe` makes it so."""
        return {}

    @abstractmethod
    def assemble(self, learnt: Any) -> None:
        """Make `codec`, `sizes` and the layers."""

    @abstractmethod
    def forward(self, batch: Batch) -> Record: ...

    @abstractmethod
    def start(self, batch: Batch) -> Stepper: ...

    @abstractmethod
    def trace(self, example: Example, decoding: Decoding) -> Trace:
        """Write a question for the example, and show how."""

    def build(self, examples: Iterable[Example]) -> Self:
        """A copy with its layers, or the core itself if it has them. One that could not be saved is refused."""
        if self.built:
            return self
        arguments_of(self)
        core = copy.deepcopy(self)
        core._complete(core.learn(examples))
        require(is_json(core.describe()), f"{type(self).__name__}.learn must return plain JSON")
        return core

    def rebuild(self, description: Any, folder: Path) -> Self:
        """Make the layers of the core that gave `description`, and wrote its files into `folder`."""
        self._complete(self.recall(description, folder))
        return self

    def _complete(self, learnt: Any) -> None:
        self.assemble(learnt)
        self._learnt, self.built = (learnt,), True  # in a tuple, a module is not registered
        self.train()

    def describe(self) -> Any:
        """What was learnt, as JSON."""
        return self._learnt[0]

    def recall(self, description: Any, folder: Path) -> Any:
        """What was learnt, from what `describe` and `save_files` kept of it."""
        return description

    def save_files(self, folder: Path) -> None:
        """Write any text files that `recall` needs."""

    def save_weights(self, folder: Path, half: bool = False) -> None:
        """With `half`, in 16 bits wherever they fit."""
        weights = {}
        for name, weight in self.state_dict().items():
            halved = half and weight.is_floating_point() and weight.half().isfinite().all()
            weights[name] = weight.to("cpu", torch.half if halved else weight.dtype, copy=True).contiguous()
        (folder / WEIGHTS).write_bytes(safetensors.torch.save(weights))

    def load_weights(self, folder: Path) -> None:
        self.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))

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
            require(found, "the model gives no question a finite score: its weights are broken")
            scores: dict[str, float] = {}
            for hypothesis in found:
                if len(scores) < count:
                    scores.setdefault(self.codec.decode(hypothesis.tokens, example), hypothesis.score)
            written.append([Question(text, score) for text, score in scores.items()])
        return written


remember_arguments(Core)


def at(states: Tensor, positions: Tensor) -> Tensor:
    """[B, H]: from `states` [B, L, H], each row's state at its own position [B]."""
    return states[torch.arange(len(states), device=states.device), positions]
