"""The judge: how sound a question seems, and its likeliest fault.

It reads twice. First the question beside the heading and the passage: the lower layers do not know the answer and
say where they expect it (the paper's answer position inferring), and the upper ones are shown it and say whether
all this fits (its semantic matching). Then the question alone, since one that needs its passage is vague.

Shapes: B rows, L words, P word pieces, H the width of a state.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qglight.cores.base import MASKED
from qglight.models.encoder import OPENING, SEPARATOR, EncoderModel, Pieces, Word, by_length, mean_where
from qglight.text.example import overlapping
from qglight.text.words import key, word_spans

LABELS = ("sound", "clumsy", "vague", "wrong")

_QUESTION_WORDS, _HEADING_WORDS, _PASSAGE_WORDS = 60, 30, 300
_NEARBY = 30 * _PASSAGE_WORDS  # characters on each side of the answer, in which those words are sought
_ROOT = 5  # letters that two forms of a word are taken to share
_WORDS_A_BATCH = {"cpu": 800}


@dataclass(frozen=True)
class Asked:
    """A question on a context. `answer` is a span of characters, and `heading` is any title and headings."""

    question: str
    context: str
    answer: tuple[int, int]
    heading: str = ""


class Verdict(NamedTuple):
    """How sound the question seems, from 0 to 1, and which of the other `LABELS` is the likeliest."""

    quality: float
    fault: str


class Mark(IntEnum):
    """What a word of one text has to do with the other."""

    UNMATCHED = 0
    SAME_ROOT = 1
    SAME_WORD = 2
    SAME_PAIR = 3  # it follows the same word there


class Reading(NamedTuple):
    """The words that the judge reads, and the places among them of the question's end, the passage's start, and the
    answer's first and last word."""

    words: list[Word]
    places: tuple[int, int, int, int]


class Readings(NamedTuple):
    """A batch: each question with its passage, each alone, and the `places` [B, 4] of `Reading`."""

    together: Pieces
    alone: Pieces
    places: Tensor

    def to(self, device: torch.device) -> "Readings":
        return Readings(self.together.to(device), self.alone.to(device), self.places.to(device))


class Judged(NamedTuple):
    """Logits of the `labels` [B, 4], and log-probabilities of the answer's first and last word [B, L, 2]."""

    labels: Tensor
    position: Tensor


def reading(asked: Asked) -> Reading:
    """Of a context that is longer than a passage, it reads the words around the answer."""
    offset = max(asked.answer[0] - _NEARBY, 0)
    near = asked.context[offset : asked.answer[0] + _NEARBY]
    spans, (start, end) = word_spans(near), (at - offset for at in asked.answer)
    before = sum(stop <= start for _, stop in spans)
    spans = spans[max(min(before - 2 * _PASSAGE_WORDS // 3, len(spans) - _PASSAGE_WORDS), 0) :]
    spans = spans[:_PASSAGE_WORDS]
    answer = overlapping([span[0] for span in spans], [span[1] for span in spans], start, end)

    question, heading = _words(asked.question)[:_QUESTION_WORDS], _words(asked.heading)[-_HEADING_WORDS:]
    source = [*heading, SEPARATOR, *(near[slice(*span)] for span in spans)]
    words = [Word(OPENING), *_marked(question, source, 0), Word(SEPARATOR), *_marked(source, question, 1)]
    opening = len(words) - len(spans)
    first, last = opening + answer.start, opening + max(answer.stop - 1, answer.start)
    return Reading([*words, Word(SEPARATOR, 1)], (len(question) + 2, opening, first, last))


def _words(text: str) -> list[str]:
    return [text[start:end] for start, end in word_spans(text)]


def _marked(words: Sequence[str], others: Sequence[str], segment: int) -> list[Word]:
    keys = list(map(key, others))
    pairs, known, roots = set(pairwise(keys)), set(keys), {word[:_ROOT] for word in keys}
    return [
        Word(text, segment, ((last, word) in pairs) + (word in known) + (word[:_ROOT] in roots))
        for text, (last, word) in zip(words, pairwise(["", *map(key, words)]), strict=True)
    ]


class Judge(EncoderModel):
    """`calibration` holds the factor and the offset that turn the log-odds of "sound" into those of `quality`."""

    kind, marks = "judge", len(Mark)
    calibration: Tensor

    def __init__(self, pieces: Sequence[str], size: int, heads: int, layers: int) -> None:
        super().__init__(pieces, size, heads, layers)
        self.unmarked_layers = 2 * layers // 3
        self.position, self.show = nn.Linear(size, 2), nn.Linear(4, size, bias=False)
        self.match = nn.Sequential(nn.Linear(4 * size + 2, size // 2), nn.GELU())
        self.label = nn.Linear(size // 2, len(LABELS))
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    def batch(self, readings: Sequence[Reading]) -> Readings:
        alone = [[Word(word.text) for word in words[: places[0]]] for words, places in readings]
        together = self.encoder.split([reading.words for reading in readings])
        return Readings(together, self.encoder.split(alone), torch.tensor([r.places for r in readings]))

    def forward(self, readings: Readings) -> Judged:
        pieces, (asked, opening, first, last) = readings.together, readings.places[:, :, None].unbind(dim=1)
        states, real = self.encoder(pieces, self.unmarked_layers), pieces.words >= 0
        places = torch.arange(pieces.firsts.size(1), device=states.device)
        outside = (places < opening) | (pieces.firsts < 0)
        logits = self.position(pieces.of_words(states)).float()
        position = logits.masked_fill(outside[:, :, None], MASKED).log_softmax(dim=1)

        begun, ended = position.detach().exp().cumsum(dim=1).unbind(dim=2)
        expected = (begun - F.pad(ended[:, :-1], (1, 0))).clamp(
            min=0
        )  # each word's chance to be in the answer
        expected = expected.gather(1, pieces.words.clamp(min=0))
        answer = (pieces.words >= first) & (pieces.words <= last)
        shown = torch.stack([answer.float(), expected, answer * expected, (pieces.words == first).float()], 2)
        states = states + self.show(shown)
        for layer in list(self.encoder.layers)[self.unmarked_layers :]:
            states = layer(states, real)

        ends = position.detach().gather(1, torch.stack([first, last], dim=2))[:, 0].clamp(min=-12) / 4
        parts = [
            states[:, 0],
            mean_where(states, real & (pieces.words < asked)),
            mean_where(states, answer),
            mean_where(self.encoder(readings.alone), readings.alone.words >= 0),
        ]
        return Judged(self.label(self.match(torch.cat([*parts, ends], dim=1))).float(), position)

    @torch.inference_mode()
    def logits(self, asked: Sequence[Asked]) -> Tensor:
        """[rows, 4]: the logits of `LABELS`."""
        readings, logits = list(map(reading, asked)), torch.empty(len(asked), len(LABELS))
        budget = _WORDS_A_BATCH.get(self.device.type, 16_000)
        for rows in by_length([len(r.words) for r in readings], budget):
            logits[rows] = self(self.batch([readings[row] for row in rows]).to(self.device)).labels.cpu()
        return logits

    def verdicts(self, asked: Sequence[Asked]) -> list[Verdict]:
        logits, (factor, offset) = self.logits(asked), self.calibration.tolist()
        qualities, faults = (factor * odds(logits) + offset).sigmoid(), logits[:, 1:].argmax(dim=1) + 1
        return [Verdict(q, LABELS[f]) for q, f in zip(qualities.tolist(), faults.tolist(), strict=True)]


def odds(logits: Tensor) -> Tensor:
    """The log-odds of "sound" against the other labels."""
    return logits[:, 0] - logits[:, 1:].logsumexp(dim=1)
