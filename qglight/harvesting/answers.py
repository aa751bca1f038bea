"""Choosing answers in texts with the span selector."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from qglight.models.selector import Sentence, SpanSelector
from qglight.text.annotate import Annotator, Document, Window

_A_SENTENCE = 3
_MIN_TOKENS, _MAX_TOKENS = 4, 100
_LIKELY = math.log(0.12)  # beyond a sentence's best span, only spans this likely are worth a question


class Answer(NamedTuple):
    start: int
    end: int
    log_probability: float


def sentences_of(text: str, document: Document) -> Iterator[tuple[int, Sentence]]:
    """Each sentence with its first token. Text without full stops goes in even pieces."""
    for place, (opening, closing) in enumerate(pairwise(document.sentences)):
        size = math.ceil((closing - opening) / math.ceil((closing - opening) / _MAX_TOKENS))
        for first in range(opening, closing, size):
            tokens = range(first, min(first + size, closing))
            if len(tokens) >= _MIN_TOKENS:
                yield first, Sentence([text[document.starts[at] : document.ends[at]] for at in tokens], place)


def choose_answers(selector: SpanSelector, texts: Sequence[str]) -> list[list[Answer]]:
    """Each text's answers, as spans of characters, in their order in the text."""
    annotator = Annotator(Window())
    with annotator.forgetting():
        documents = list(map(annotator.document, texts))
    found = [(n, *sentence) for n, text in enumerate(texts) for sentence in sentences_of(text, documents[n])]
    answers: list[list[Answer]] = [[] for _ in texts]
    for (n, first, _), spans in zip(
        found, selector.select([item[2] for item in found], _A_SENTENCE), strict=True
    ):
        starts, ends = documents[n].starts, documents[n].ends
        likely = spans[:1] + [span for span in spans[1:] if span.log_probability >= _LIKELY]
        answers[n] += [Answer(starts[first + a], ends[first + b], score) for a, b, score in sorted(likely)]
    return answers
