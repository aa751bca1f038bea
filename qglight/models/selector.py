"""The selector: which phrases of a sentence are worth asking about, and each word's part of speech.

Shapes: B sentences, L words, W span widths.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qglight.cores.base import MASKED
from qglight.models.encoder import OPENING, EncoderModel, Word, by_length
from qglight.text.example import overlapping
from qglight.text.words import word_spans

MAX_WIDTH = 24
# The Penn Treebank's tags, as far as rewriting a sentence needs them. The first stands for any other.
TAGS = "X CC CD DT EX IN JJ MD NN NNP NNS PRP PRP$ RB RP TO VB VBD VBG VBN VBP VBZ WDT WP WRB".split()

_MAX_WORDS, _SPAN_SIZE, _BATCH = 100, 96, 12


class Sentence(NamedTuple):
    """Its words, with the author's terms marked, and where each starts and ends in its passage."""

    words: list[Word]
    starts: list[int]
    ends: list[int]


class Span(NamedTuple):
    """`words` are places in the sentence. `worth` is the chance that its answer is about these."""

    words: range
    worth: float


class Selection(NamedTuple):
    tags: list[str]
    spans: list[Span]


def sentences_in(
    text: str, spans: Iterable[tuple[int, int]], terms: Iterable[str] = ()
) -> Iterator[Sentence]:
    """The sentences at `spans`. One that lacks its full stops goes in even pieces."""
    marked = [
        found.span() for term in terms if (found := re.search(rf"(?<!\w){re.escape(term)}(?!\w)", text))
    ]
    for opening, closing in spans:
        places = [(opening + start, opening + end) for start, end in word_spans(text[opening:closing])]
        count = -(-len(places) // _MAX_WORDS)
        for n in range(count):
            piece = places[n * len(places) // count : (n + 1) * len(places) // count]
            starts, ends = [start for start, _ in piece], [end for _, end in piece]
            terms_words = {at for span in marked for at in overlapping(starts, ends, *span)}
            words = [Word(text[start:end], mark=at in terms_words) for at, (start, end) in enumerate(piece)]
            yield Sentence(words, starts, ends)


class Selector(EncoderModel):
    """One softmax over a sentence's spans and over asking nothing."""

    kind, marks = "selector", 2

    def __init__(self, pieces: Sequence[str], size: int, heads: int, layers: int) -> None:
        super().__init__(pieces, size, heads, layers)
        self.tag, self.nothing = nn.Linear(size, len(TAGS)), nn.Linear(size, 1)
        self.ends = nn.Conv1d(size, 3 * _SPAN_SIZE, 3, padding=1)
        self.width = nn.Parameter(torch.zeros(MAX_WIDTH, _SPAN_SIZE))
        self.score = nn.Linear(_SPAN_SIZE, 1)

    def forward(self, sentences: Sequence[Sentence]) -> tuple[Tensor, Tensor]:
        """Logits of the tags [B, L, ·], and log-probabilities [B, L·W + 1] of each span and then of none."""
        states, real = self.encoder([[Word(OPENING), *sentence.words] for sentence in sentences])
        opening, states, real = states[:, 0], states[:, 1:], real[:, 1:]
        first, last, inner = self.ends((states * real[:, :, None]).mT).mT.chunk(3, dim=2)

        def ahead(values: Tensor) -> Tensor:
            return F.pad(values, (0, 0, 0, MAX_WIDTH - 1)).unfold(1, MAX_WIDTH, 1).mT

        mean = ahead(inner).cumsum(dim=2) / torch.arange(1, MAX_WIDTH + 1, device=real.device)[:, None]
        logits = self.score(F.gelu(first[:, :, None] + ahead(last) + mean + self.width)) * 3
        logits = logits.masked_fill(~ahead(real[:, :, None]), MASKED).flatten(1)
        return self.tag(states), torch.cat([logits, self.nothing(opening) + 4], dim=1).log_softmax(dim=1)

    @torch.inference_mode()
    def select(self, sentences: Sequence[Sentence], most: int) -> list[Selection]:
        """Each sentence's tags, and its likeliest spans that do not overlap, best first."""
        selections = {}
        for batch in by_length([len(sentence.words) for sentence in sentences], _BATCH):
            tags, log_probs = self([sentences[index] for index in batch])
            best = log_probs[:, :-1].exp().topk(MAX_WIDTH, dim=1)
            for index, row, chances, places in zip(
                batch, tags.argmax(dim=2).tolist(), best.values.tolist(), best.indices.tolist(), strict=True
            ):
                starts_and_extras = (divmod(place, MAX_WIDTH) for place in places)
                spans = [range(start, start + extra + 1) for start, extra in starts_and_extras]
                named = [TAGS[tag] for tag in row[: len(sentences[index].words)]]
                selections[index] = Selection(named, _apart(list(map(Span, spans, chances)))[:most])
        return [selections[index] for index in range(len(sentences))]


def _apart(spans: list[Span]) -> list[Span]:
    """A span that overlaps a likelier one is another guess at that one's ends, and adds to its worth."""
    kept: list[Span] = []
    for span in spans:
        rival = next((at for at, other in enumerate(kept) if set(other.words) & set(span.words)), None)
        if rival is not None:
            kept[rival] = Span(kept[rival].words, kept[rival].worth + span.worth)
        elif span.worth:
            kept.append(span)
    return sorted(kept, key=lambda span: -span.worth)
