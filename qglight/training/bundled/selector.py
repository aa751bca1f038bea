"""Training the selector: the ends of phrases from SQuAD, what is worth asking from the corpus, tags from spaCy."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

import torch
from spacy.tokens import Doc
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from qglight.documents import Passage, sentence_spans
from qglight.models.selector import MAX_WIDTH, TAGS, Selector, Sentence, sentences_in
from qglight.text.example import overlapping
from qglight.text.pipelines import load_pipeline
from qglight.text.rows import Row
from qglight.training.bundled.common import Tuning, fit
from qglight.training.bundled.corpus import Entry

_SQUAD_PARAGRAPHS, _EPOCHS, _UNMARKED = 2000, 5, 0.3
_ALIKE = {"NNPS": "NNP", "JJR": "JJ", "JJS": "JJ", "RBR": "RB", "RBS": "RB", "PDT": "DT", "WP$": "WP"}

Answers = dict[Passage, list[tuple[int, int]]]


class Lesson(NamedTuple):
    sentence: Sentence
    tags: list[int]
    answers: list[range]


class SelectorTuning(Tuning):
    def training_step(self, lessons: list[Lesson]) -> Tensor:
        tags, log_probs = self.model([lesson.sentence for lesson in lessons])
        wanted = torch.zeros_like(log_probs)
        for row, lesson in enumerate(lessons):
            wanted[row, [span.start * MAX_WIDTH + len(span) - 1 for span in lesson.answers] or [-1]] = 1
        right_tags = pad_sequence([torch.tensor(lesson.tags) for lesson in lessons], True, -100).to(
            self.device
        )
        return self.log_losses(
            spans=-(F.normalize(wanted, p=1) * log_probs).sum(dim=1).mean(),
            tags=4 * F.cross_entropy(tags.mT, right_tags),
        )


def train(selector: Selector, squad: Sequence[Row], corpus: Sequence[Entry], rng: Random) -> None:
    paragraphs: Answers = defaultdict(list)
    for row in squad:
        paragraphs[Passage(row.context, "")].append((row.answer_start, row.answer_start + len(row.answer)))
    sample = dict(rng.sample(list(paragraphs.items()), min(_SQUAD_PARAGRAPHS, len(paragraphs))))
    teach(selector, lessons_in(sample), 3e-4, rng)
    teach(selector, [_varied(lesson, rng) for lesson in corpus_lessons(corpus) * _EPOCHS], 2e-4, rng)


def teach(selector: Selector, lessons: list[Lesson], lr: float, rng: Random) -> None:
    fit(SelectorTuning(selector, lr), lessons, lambda lesson: len(lesson.tags), rng)


def corpus_lessons(corpus: Sequence[Entry]) -> list[Lesson]:
    return lessons_in({entry.passage: [asked.answer for asked in entry.written] for entry in corpus})


def lessons_in(answers: Answers) -> list[Lesson]:
    tagger = load_pipeline("en_core_web_lg", exclude=("parser", "senter", "lemmatizer", "ner"))
    docs = tagger.pipe(passage.text for passage in answers)
    return [
        lesson for item, doc in zip(answers.items(), docs, strict=True) for lesson in _lessons(*item, doc)
    ]


def _lessons(passage: Passage, answers: list[tuple[int, int]], doc: Doc) -> Iterator[Lesson]:
    for sentence in sentences_in(passage.text, sentence_spans(passage.text), passage.terms):
        _, starts, ends = sentence
        spans = [overlapping(starts, ends, *span) for span in answers if starts[0] <= span[0] < ends[-1]]
        tags = [_tag(doc, start, end) for start, end in zip(starts, ends, strict=True)]
        if all(0 < len(span) <= MAX_WIDTH for span in spans):
            yield Lesson(sentence, tags, spans)


def _tag(doc: Doc, start: int, end: int) -> int:
    """spaCy may split the word. "well-known" takes the tag of its last part, and "don't" that of its first."""
    tokens = doc.char_span(start, end, alignment_mode="expand") or doc[:1]
    tag = tokens[-1 if "-" in tokens.text else 0].tag_
    return TAGS.index(tag) if (tag := _ALIKE.get(tag, tag)) in TAGS else 0


def _varied(lesson: Lesson, rng: Random) -> Lesson:
    """Plain text has no marked terms, and the selector has to find them there too."""
    if rng.random() >= _UNMARKED:
        return lesson
    words = [word._replace(mark=0) for word in lesson.sentence.words]
    return lesson._replace(sentence=lesson.sentence._replace(words=words))
