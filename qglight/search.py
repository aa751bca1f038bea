"""Beam search and sampling over a step function. They know no model.

Shapes: B rows, K hypotheses a row, V tokens, T tokens so far.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from qglight.errors import require

_BLOCK = 64


@dataclass(frozen=True)
class Decoding:
    """How questions are searched for.

    Args:
        beam: Hypotheses kept for each row. 1 is greedy search.
        length_penalty: A finished question scores its log-probability divided by length to this power.
        max_length: Most tokens in a question.
        bf16: Compute in bf16 where the hardware has it. It is faster, but close calls may then depend on the batch.
        patience: Go on until so many beams' worth of questions are finished (Kasai et al. 2022).
    """

    beam: int = 5
    length_penalty: float = 1.0
    max_length: int = 30
    bf16: bool = False
    patience: int = 1

    def __post_init__(self) -> None:
        require(1 <= self.beam <= 1000, "the beam must be between 1 and 1000")
        require(self.max_length >= 1, "max_length must be at least 1")
        require(1 <= self.patience <= 10, "patience must be between 1 and 10")
        require(0 <= self.length_penalty <= 10, "length_penalty must be between 0 and 10")


class Stepper(ABC):
    """A model part-way through writing a batch. It starts with one hypothesis a row."""

    first: Tensor  # [B, 1]: the token that opens each row
    end: int

    @abstractmethod
    def step(self, tokens: Tensor) -> Tensor:
        """Read each hypothesis's last token [B, K], and return log-probabilities [B, K, V] for the next."""

    @abstractmethod
    def select(self, rows: Tensor | None, parents: Tensor) -> None:
        """Keep only `rows` [B'] (None: all), whose new hypotheses continue their old ones `parents` [B', K']."""


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]
    score: float


def beam_search(stepper: Stepper, decoding: Decoding, count: int = 1) -> list[list[Hypothesis]]:
    """Return each row's finished hypotheses, best first, none empty and none with a repeated trigram.

    A row stops once it has finished `patience` beams' worth, and its best unfinished hypothesis, scored at its
    present length, does not beat the `count`th finished one.
    """
    beam = max(decoding.beam, count)
    rows = list(range(len(stepper.first)))
    finished: list[list[Hypothesis]] = [[] for _ in rows]
    history = stepper.first[:, :, None]  # [B, K, 1 + T]
    totals = torch.zeros(history.shape[:2], device=history.device)

    for length in range(1, decoding.max_length + 2):
        log_probs = stepper.step(history[:, :, -1])
        _constrain(log_probs, history[:, :, 1:], stepper.end, must_end=length > decoding.max_length)
        # One candidate a hypothesis can be the end token, so twice the beam leaves a beam to go on with.
        totals, parents, tokens = _best(log_probs, totals, 2 * beam, beam + 1)
        ends, divisor = tokens == stepper.end, length**decoding.length_penalty
        for row, rank in (ends & totals.isfinite())[:, :beam].nonzero().tolist():
            written = history[row, parents[row, rank], 1:].tolist()
            finished[rows[row]].append(Hypothesis(written, totals[row, rank].item() / divisor))
            finished[rows[row]].sort(key=lambda hypothesis: -hypothesis.score)

        totals, order = totals.masked_fill(ends, -torch.inf).sort(dim=1, descending=True, stable=True)
        totals, parents, tokens = (
            totals[:, :beam],
            parents.gather(1, order[:, :beam]),
            tokens.gather(1, order[:, :beam]),
        )
        history = torch.cat([history.take_along_dim(parents[:, :, None], 1), tokens[:, :, None]], dim=2)

        leaders = (totals[:, 0] / divisor).tolist()
        enough = beam * decoding.patience
        going = [i for i, row in enumerate(rows) if _is_open(finished[row], leaders[i], enough, count)]
        if not going:
            break
        if len(going) == len(rows):
            stepper.select(None, parents)
        else:
            keep = torch.tensor(going, device=history.device)
            rows, history, totals = [rows[i] for i in going], history[keep], totals[keep]
            stepper.select(keep, parents[keep])
    return finished


def sample(stepper: Stepper, count: int, temperature: float, max_length: int) -> list[list[int]]:
    """Draw `count` questions a row, by torch's global generator. A row's stand side by side in the result.

    Each has its end token, unless it was cut off after `max_length` others.
    """
    tokens = stepper.first
    parents = tokens.new_zeros(len(tokens), count)
    drawn, ended = [], torch.zeros_like(parents, dtype=torch.bool)
    for _ in range(max_length + 1):
        chances = (stepper.step(tokens) / temperature).softmax(dim=2).expand(-1, count, -1)
        require(chances.sum().isfinite(), "the model gives no token a finite score: its weights are broken")
        tokens = chances.flatten(0, 1).multinomial(1).view(-1, count).masked_fill(ended, stepper.end)
        drawn.append(tokens)
        if (ended := tokens == stepper.end).all():
            break
        stepper.select(None, parents)
        parents = torch.arange(count, device=tokens.device).expand_as(parents)
    return [
        row[: row.index(stepper.end) + 1 if stepper.end in row else max_length]
        for row in torch.stack(drawn, dim=2).flatten(0, 1).tolist()
    ]


def _is_open(finished: list[Hypothesis], leader: float, enough: int, count: int) -> bool:
    return leader > -torch.inf and (len(finished) < enough or leader > finished[count - 1].score)


def _constrain(log_probs: Tensor, written: Tensor, end: int, must_end: bool) -> None:
    """Rule out, in place, an empty question, an overlong one and a trigram that `written` [B, K, T] has."""
    if must_end:
        log_probs[:, :, :end] = log_probs[:, :, end + 1 :] = -torch.inf
    elif written.size(2) == 0:
        log_probs[:, :, end] = -torch.inf
    elif written.size(2) >= 3:
        repeats = (written[:, :, :-2] == written[:, :, -2:-1]) & (written[:, :, 1:-1] == written[:, :, -1:])
        log_probs.scatter_add_(2, written[:, :, 2:], torch.where(repeats, -torch.inf, 0.0))


def _best(log_probs: Tensor, totals: Tensor, a_row: int, a_hypothesis: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's best continuations: their totals, the hypotheses that they continue, and their tokens."""
    best, tokens = top(log_probs, min(a_hypothesis, log_probs.size(2)))
    candidates = (best + totals[:, :, None]).flatten(1)
    totals, chosen = candidates.topk(min(a_row, candidates.size(1)), dim=1)
    return totals, chosen // best.size(2), tokens.flatten(1).gather(1, chosen)


def top(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk` along the last dimension of [B, K, V], which a CPU does one value at a time.

    Maxima are far faster, and the best `count` values lie in the `count` blocks with the best maxima, or in
    what is left after the last block.
    """
    blocks = values.size(2) // _BLOCK
    if blocks <= 4 * count:
        return values.topk(count)
    best = values.unfold(2, _BLOCK, _BLOCK).amax(dim=3).topk(count).indices
    places = torch.arange(values.size(2), device=values.device)
    inside, after = (best[..., None] * _BLOCK + places[:_BLOCK]).flatten(2), places[blocks * _BLOCK :]
    places = torch.cat([inside, after.expand(*best.shape[:2], -1)], dim=2)
    found, chosen = values.gather(2, places).topk(count)
    return found, places.gather(2, chosen)
