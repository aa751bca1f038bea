"""Training the selector: the ends of phrases from SQuAD, what is worth asking from the corpus, tags from spaCy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

import torch
from spacy.tokens import Doc
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from qglight.documents import Passage
from qglight.models.judge import Asked
from qglight.models.selector import MAX_WIDTH, TAGS, Selector, Sentence, Stretch, Stretches, stretches_in
from qglight.text.example import overlapping
from qglight.text.pipelines import load_pipeline
from qglight.training.judge.tuning import Tuning, batches_of
from tools.corpus import Entry
from tools.minilm import WORKERS, pretrained, trainer

_UNMARKED, _BATCH = 0.4, 32
_ALIKE = {"NNPS": "NNP", "JJR": "JJ", "JJS": "JJ", "RBR": "RB", "RBS": "RB", "PDT": "DT", "WP$": "WP"}

Answers = dict[Passage, list[tuple[int, int]]]


class Lesson(NamedTuple):
    """For each sentence of the stretch, its words' tags and its answers."""

    stretch: Stretch
    tags: list[list[int]]
    answers: list[list[range]]


class SelectorTuning(Tuning):
    def training_step(self, batch: tuple[Stretches, Tensor, Tensor]) -> Tensor:
        stretches, right_tags, wanted = batch
        tags, log_probs = self.model(stretches)
        losses = {
            "spans": -(wanted * log_probs).sum(dim=1).mean(),
            "tags": 3 * F.cross_entropy(tags.mT, right_tags),
        }
        self.log_dict(losses, prog_bar=True, batch_size=1)
        return losses["spans"] + losses["tags"]


def train(squad: Sequence[Asked], corpus: Sequence[Entry]) -> Selector:
    paragraphs: Answers = defaultdict(list)
    for asked in squad:
        paragraphs[Passage(asked.context, "", headings=(asked.heading,))].append(asked.answer)
    ours = {entry.passage: [asked.answer for asked in entry.written] for entry in corpus if entry.covered}
    selector = pretrained(Selector, layers=5, pieces=10_000)
    for answers, epochs, lr in ((paragraphs, 2, 3e-4), (ours, 6, 1.5e-4)):
        collate = partial(_collate, selector)
        batches = batches_of(
            _lessons(answers), lambda each: len(each.stretch.words), collate, _BATCH, WORKERS
        )
        trainer(epochs).fit(SelectorTuning(selector, lr), batches)
    return selector.eval()


def _collate(selector: Selector, lessons: list[Lesson]) -> tuple[Stretches, Tensor, Tensor]:
    rng = Random(int(torch.randint(2**31, ())))
    stretches = selector.batch([_varied(lesson.stretch, rng) for lesson in lessons])
    tags = pad_sequence([torch.tensor(row) for lesson in lessons for row in lesson.tags], True, -100)
    wanted = torch.zeros(len(tags), tags.size(1) * MAX_WIDTH + 1)
    for row, spans in enumerate(spans for lesson in lessons for spans in lesson.answers):
        fitting = [span.start * MAX_WIDTH + len(span) - 1 for span in spans if 0 < len(span) <= MAX_WIDTH]
        wanted[row, fitting if spans else [-1]] = 1
    return stretches, tags, F.normalize(wanted, p=1)


def _varied(stretch: Stretch, rng: Random) -> Stretch:
    """Plain text has no marked terms, and maybe no heading."""
    if rng.random() >= _UNMARKED:
        return stretch
    heading = stretch.heading if rng.random() < 0.5 else [stretch.heading[0], stretch.heading[-1]]
    plain = [s._replace(words=[word._replace(mark=0) for word in s.words]) for s in stretch.sentences]
    return Stretch(heading, plain)


def _lessons(answers: Answers) -> list[Lesson]:
    tagger = load_pipeline("en_core_web_sm", exclude=("parser", "senter", "lemmatizer", "ner"))
    docs = tagger.pipe((passage.text for passage in answers), n_process=max(WORKERS, 1))
    return [
        Lesson(
            stretch,
            [list(_tags(sentence, doc)) for sentence in stretch.sentences],
            [
                [overlapping(*s[1:], *span) for span in spans if s.starts[0] <= span[0] < s.ends[-1]]
                for s in stretch.sentences
            ],
        )
        for (passage, spans), doc in zip(answers.items(), docs, strict=True)
        for stretch in stretches_in(passage)
    ]


def _tags(sentence: Sentence, doc: Doc) -> Iterator[int]:
    """spaCy may split a word. "well-known" takes the tag of its last part, and "don't" that of its first."""
    for start, end in zip(sentence.starts, sentence.ends, strict=True):
        tokens = doc.char_span(start, end, alignment_mode="expand") or doc[:1]
        tag = tokens[-1 if "-" in tokens.text else 0].tag_
        yield TAGS.index(tag) if (tag := _ALIKE.get(tag, tag)) in TAGS else 0
