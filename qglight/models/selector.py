"""The selector: which phrases of a passage are worth asking about, and each word's part of speech.

Shapes: S sentences, L words, W span widths.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from qglight.cores.base import MASKED
from qglight.documents import Passage, sentence_spans
from qglight.models.encoder import OPENING, SEPARATOR, EncoderModel, Pieces, Word, by_length, mean_where
from qglight.text.example import overlapping
from qglight.text.words import word_spans

MAX_WIDTH = 28
# The Penn Treebank's tags, as far as a quiz's options need them. The first stands for any other.
TAGS = "X CC CD DT EX IN JJ MD NN NNP NNS PRP PRP$ RB RP TO VB VBD VBG VBN VBP VBZ WDT WP WRB".split()

_SENTENCE_WORDS, _STRETCH_WORDS, _HEADING_WORDS, _WORDS_A_BATCH = 100, 250, 20, 800
_SPAN_SIZE = 96


class Sentence(NamedTuple):
    """Its words, with the author's terms marked, and where each starts and ends in its passage."""

    words: list[Word]
    starts: list[int]
    ends: list[int]


class Stretch(NamedTuple):
    """As many sentences of a passage as are read at once, after its heading."""

    heading: list[Word]
    sentences: list[Sentence]

    @property
    def words(self) -> list[Word]:
        return [*self.heading, *(word for sentence in self.sentences for word in sentence.words)]


class Stretches(NamedTuple):
    """A batch. `places` [S, L] says where each sentence's words are among all the batch's, or -1."""

    pieces: Pieces
    places: Tensor


class Span(NamedTuple):
    """`words` are places in the sentence. `worth` is the chance that its answer is about these."""

    words: range
    worth: float


class Selection(NamedTuple):
    """`spans` are the sentence's likeliest that do not overlap, best first."""

    sentence: Sentence
    tags: list[str]
    spans: list[Span]


def stretches_in(passage: Passage) -> list[Stretch]:
    heading = [Word(passage.heading[start:end]) for start, end in word_spans(passage.heading)]
    heading, stretches = [Word(OPENING), *heading[-_HEADING_WORDS:], Word(SEPARATOR)], list[Stretch]()
    for sentence in _sentences(passage):
        if not stretches or len(stretches[-1].words) + len(sentence.words) > _STRETCH_WORDS:
            stretches.append(Stretch(heading, []))
        stretches[-1].sentences.append(sentence)
    return stretches


def _sentences(passage: Passage) -> Iterator[Sentence]:
    """One that lacks its full stops goes in even pieces."""
    text = passage.text
    terms = (re.search(rf"(?<!\w){re.escape(term)}(?!\w)", text) for term in passage.terms)
    marked = [found.span() for found in terms if found]
    for opening, closing in sentence_spans(text):
        places = [(opening + start, opening + end) for start, end in word_spans(text[opening:closing])]
        count = -(-len(places) // _SENTENCE_WORDS)
        for n in range(count):
            piece = places[n * len(places) // count : (n + 1) * len(places) // count]
            starts, ends = [start for start, _ in piece], [end for _, end in piece]
            terms_words = {at for span in marked for at in overlapping(starts, ends, *span)}
            words = [Word(text[start:end], 1, at in terms_words) for at, (start, end) in enumerate(piece)]
            yield Sentence(words, starts, ends)


class Selector(EncoderModel):
    """For each sentence, one softmax over its spans and over asking nothing."""

    kind, marks = "selector", 2

    def __init__(self, pieces: Sequence[str], size: int, heads: int, layers: int) -> None:
        super().__init__(pieces, size, heads, layers)
        self.tag, self.nothing = nn.Linear(size, len(TAGS)), nn.Linear(size, 1)
        self.ends = nn.Conv1d(size, 3 * _SPAN_SIZE, 3, padding=1)
        self.width = nn.Parameter(torch.zeros(MAX_WIDTH, _SPAN_SIZE))
        self.score = nn.Linear(_SPAN_SIZE, 1)
        self._known: WeakKeyDictionary[Passage, list[Selection]] | None = None

    def for_use(self, device: torch.device) -> Self:
        """From now on it reads a passage once, for as long as the passage is held: a quiz asks twice."""
        self._known = WeakKeyDictionary()
        return super().for_use(device)

    def batch(self, stretches: Sequence[Stretch]) -> Stretches:
        pieces, places = self.encoder.split([stretch.words for stretch in stretches]), list[Tensor]()
        for row, (heading, sentences) in enumerate(stretches):
            lengths = [len(sentence.words) for sentence in sentences]
            starts = accumulate(lengths, initial=row * pieces.firsts.size(1) + len(heading))
            places += (torch.arange(at, at + length) for at, length in zip(starts, lengths, strict=False))
        return Stretches(pieces, pad_sequence(places, True, -1))

    def forward(self, batch: Stretches) -> tuple[Tensor, Tensor]:
        """Logits of the tags [S, L, ·], and log-probabilities [S, L·W + 1] of each span and then of none."""
        pieces, places = batch.pieces.to(self.device), batch.places.to(self.device)
        real = places >= 0
        states = pieces.of_words(self.encoder(pieces)).flatten(0, 1)[places.clamp(min=0)] * real[:, :, None]
        first, last, inner = self.ends(states.mT).mT.chunk(3, dim=2)

        def ahead(values: Tensor) -> Tensor:
            return F.pad(values, (0, 0, 0, MAX_WIDTH - 1)).unfold(1, MAX_WIDTH, 1).mT

        mean = ahead(inner).cumsum(dim=2) / torch.arange(1, MAX_WIDTH + 1, device=real.device)[:, None]
        logits = self.score(F.gelu(first[:, :, None] + ahead(last) + mean + self.width)).float() * 3
        logits = logits.masked_fill(~ahead(real[:, :, None]), MASKED).flatten(1)
        nothing = self.nothing(mean_where(states, real)).float() + 4
        return self.tag(states), torch.cat([logits, nothing], dim=1).log_softmax(dim=1)

    def select(self, passages: Sequence[Passage]) -> list[list[Selection]]:
        """For each passage, its sentences in order."""
        known = {} if self._known is None else self._known
        found = {passage: known.get(passage) for passage in passages}
        new = [passage for passage, selections in found.items() if selections is None]
        known.update(read := dict(zip(new, self._read(new), strict=True)))
        return [found[passage] or read.get(passage, []) for passage in passages]

    @torch.inference_mode()
    def _read(self, passages: Sequence[Passage]) -> list[list[Selection]]:
        groups = list(map(stretches_in, passages))
        stretches = [stretch for group in groups for stretch in group]
        selections: list[list[Selection]] = [[] for _ in stretches]
        for rows in by_length([len(stretch.words) for stretch in stretches], _WORDS_A_BATCH):
            tags, log_probs = self(self.batch([stretches[row] for row in rows]))
            best = log_probs[:, :-1].exp().topk(MAX_WIDTH, dim=1)
            found = zip(tags.argmax(dim=2).tolist(), best.values.tolist(), best.indices.tolist(), strict=True)
            for row in rows:
                selections[row] = [_selection(each, *next(found)) for each in stretches[row].sentences]
        remaining = iter(selections)
        return [[selection for _ in group for selection in next(remaining)] for group in groups]


def _selection(sentence: Sentence, tags: list[int], chances: list[float], places: list[int]) -> Selection:
    """A span that overlaps a likelier one is another guess at that one's ends, and adds to its worth."""
    kept: list[Span] = []
    for chance, (start, extra) in zip(chances, (divmod(place, MAX_WIDTH) for place in places), strict=True):
        words = range(start, start + extra + 1)
        rival = next((at for at, other in enumerate(kept) if set(other.words) & set(words)), None)
        if rival is not None:
            kept[rival] = Span(kept[rival].words, kept[rival].worth + chance)
        elif chance:
            kept.append(Span(words, chance))
    named = [TAGS[tag] for tag in tags[: len(sentence.words)]]
    return Selection(sentence, named, sorted(kept, key=lambda span: -span.worth))
