"""The judge: the chance that a question is sound, from the paper's two auxiliary tasks.

It reads the question and the text with the answer unmarked, says where the answer is, and then whether the
question matches the answer that it was given.

Shapes: B rows, L words, K answers judged for a row, H the width of a state.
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
from qglight.english.checks import fault_of
from qglight.english.words import stem
from qglight.models.encoder import MAX_WORDS, OPENING, SEPARATOR, EncoderModel, Word, by_length
from qglight.text.example import overlapping
from qglight.text.words import key, word_spans

LABELS = ("sound", "clumsy", "vague", "wrong")

_WORDS_BEFORE, _QUESTION_WORDS, _SOURCE_WORDS = 10, 60, 90
_NEARBY = 3000  # characters on each side of the sentence in which a question's words are looked for
_BATCH = 12
_AT_SIGHT = -1.5  # log-odds: a fault that `fault_of` sees leaves few of the corpus's candidates sound

assert _QUESTION_WORDS + _SOURCE_WORDS + 3 <= MAX_WORDS


@dataclass(frozen=True)
class Asked:
    """A question on a context. `answer` and `sentence` are spans of characters, and `topic` is any headings."""

    question: str
    context: str
    answer: tuple[int, int]
    sentence: tuple[int, int]
    topic: str = ""


class Verdict(NamedTuple):
    """The chance that the question is sound, and which of the other `LABELS` is the likeliest."""

    quality: float
    fault: str


class Mark(IntEnum):
    """What a word of one text has to do with the other."""

    UNMATCHED = 0
    SAME_STEM = 1
    SAME_WORD = 2
    SAME_PAIR = 3  # it follows the same word there
    NEARBY = 4  # a question's word that the headings or other sentences have
    BEFORE = 5  # a word before the answer's sentence


class Reading(NamedTuple):
    """The words that the judge reads, and where those of the source start and end in the context."""

    words: list[Word]
    starts: list[int]
    ends: list[int]

    def place(self, span: tuple[int, int]) -> tuple[int, int]:
        """The first and last of `words` in a span of the context."""
        inside, offset = overlapping(self.starts, self.ends, *span), len(self.words) - len(self.starts) - 1
        return offset + inside.start, offset + max(inside.stop - 1, inside.start)


class Judged(NamedTuple):
    """Logits of the `labels` [B, K, 4] and of a `flaw` at each word [B, L]; log-probabilities of the answer's
    first and last word, as `position` [B, L, 2]."""

    labels: Tensor
    flaws: Tensor
    position: Tensor


def reading(asked: Asked) -> Reading:
    (opening, closing), context = asked.sentence, asked.context
    first = max(opening - 30 * _WORDS_BEFORE, 0)
    spans = [(first + start, first + end) for start, end in word_spans(context[first:closing])]
    spans = spans[max(sum(end <= opening for _, end in spans) - _WORDS_BEFORE, 0) :]
    at = sum(end <= asked.answer[0] for _, end in spans)
    spans = spans[max(min(at - _SOURCE_WORDS // 2, len(spans) - _SOURCE_WORDS), 0) :][:_SOURCE_WORDS]

    question = [asked.question[start:end] for start, end in word_spans(asked.question)][:_QUESTION_WORDS]
    before = [context[start:end] for start, end in spans if end <= opening]
    sentence = [context[start:end] for start, end in spans[len(before) :]]
    around = f"{asked.topic} {context[max(opening - _NEARBY, 0) : closing + _NEARBY]}".lower()
    words = [Word(OPENING)]
    for word, mark in zip(question, _marks(question, sentence), strict=True):
        words.append(Word(word, 0, mark or Mark.NEARBY * (len(word) > 3 and stem(word) in around)))
    words += [Word(SEPARATOR), *(Word(word, 1, Mark.BEFORE) for word in before)]
    words += [Word(word, 1, mark) for word, mark in zip(sentence, _marks(sentence, question), strict=True)]
    return Reading([*words, Word(SEPARATOR, 1)], [start for start, _ in spans], [end for _, end in spans])


def _marks(words: Sequence[str], others: Sequence[str]) -> list[Mark]:
    keys, stems = list(map(key, others)), set(map(stem, others))
    pairs, known = set(pairwise(keys)), set(keys)
    return [
        Mark(((last, word) in pairs) + (word in known) + (stem(word) in stems))
        for last, word in pairwise(["", *map(key, words)])
    ]


class Judge(EncoderModel):
    """`calibration` holds the factor and the offset that turn the logit of "sound" into that of `quality`."""

    kind, marks = "judge", len(Mark)
    calibration: Tensor

    def __init__(self, pieces: Sequence[str], size: int, heads: int, layers: int) -> None:
        super().__init__(pieces, size, heads, layers)
        self.position, self.flaw = nn.Linear(size, 2), nn.Linear(size, 1)
        self.match = nn.Sequential(
            nn.Linear(5 * size, size // 2), nn.GELU(), nn.Linear(size // 2, len(LABELS))
        )
        self.evidence = nn.Sequential(nn.Linear(6, 32), nn.GELU(), nn.Linear(32, len(LABELS)))
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    def forward(self, readings: Sequence[Reading], answers: Tensor) -> Judged:
        """`answers` [B, K, 2] holds first and last words. One pass serves all of a row's."""
        states, real = self.encoder([reading.words for reading in readings])
        places = torch.arange(states.size(1), device=states.device)
        openings = places.new_tensor([len(r.words) - len(r.starts) - 1 for r in readings])[:, None]
        question, source = (places < openings) & real, (places >= openings) & real
        position = self.position(states).masked_fill(~source[:, :, None], MASKED).log_softmax(dim=1)
        flaws = self.flaw(states)[:, :, 0].masked_fill(~question, MASKED)

        first, last = answers[:, :, :1], answers[:, :, 1:]
        inside = ((places >= first) & (places <= last)).float()  # [B, K, L]
        pooled = [
            F.normalize(weights.float(), p=1, dim=2) @ states for weights in (question[:, None], inside)
        ]
        ends = [states.take_along_dim(end, dim=1) for end in (first, last)]
        parts = torch.broadcast_tensors(states[:, :1], *pooled, *ends)

        found, flawed = position.detach(), flaws.detach()
        begun, ended = found.exp().cumsum(dim=1).unbind(dim=2)
        covered = (begun - F.pad(ended[:, :-1], (1, 0))).clamp(min=0)[
            :, None
        ]  # each word's chance to be in it
        shared = (covered * inside).sum(dim=2)
        evidence = torch.broadcast_tensors(
            found[:, :, 0].gather(1, first[:, :, 0]).clamp(min=-12) / 4,
            found[:, :, 1].gather(1, last[:, :, 0]).clamp(min=-12) / 4,
            2 * shared / inside.sum(dim=2),
            2 * shared / covered.sum(dim=2).clamp(min=1e-3),
            flawed.amax(dim=1, keepdim=True) / 2,
            flawed.sigmoid().sum(dim=1, keepdim=True),
        )
        return Judged(
            self.match(torch.cat(parts, dim=2)) + self.evidence(torch.stack(evidence, 2)), flaws, position
        )

    @torch.inference_mode()
    def logits(self, asked: Sequence[Asked]) -> Tensor:
        """[rows, 4]: the logits of `LABELS`."""
        readings, logits = list(map(reading, asked)), torch.empty(len(asked), len(LABELS))
        for batch in by_length([len(r.words) for r in readings], _BATCH):
            answers = [[readings[row].place(asked[row].answer)] for row in batch]
            judged = self(
                [readings[row] for row in batch], torch.tensor(answers, device=self.calibration.device)
            )
            logits[batch] = judged.labels[:, 0].cpu()
        return logits

    def verdicts(self, asked: Sequence[Asked]) -> list[Verdict]:
        logits, (factor, offset) = self.logits(asked), self.calibration.tolist()
        seen = torch.tensor([bool(fault_of(a.question, a.context[slice(*a.answer)])) for a in asked])
        qualities = (factor * odds(logits) + offset + _AT_SIGHT * seen).sigmoid()
        faults = logits[:, 1:].argmax(dim=1) + 1
        return [Verdict(q, LABELS[f]) for q, f in zip(qualities.tolist(), faults.tolist(), strict=True)]


def odds(logits: Tensor) -> Tensor:
    """The log-odds of "sound" against the other labels."""
    return logits[:, 0] - logits[:, 1:].logsumexp(dim=1)
