"""A passage's sentences, with the selector's parts of speech and likely answers."""

from collections.abc import Iterator, Sequence

from qglight.documents import Passage, sentence_spans
from qglight.english.phrases import Phrase, Token
from qglight.models.selector import Selection, Selector, Sentence, sentences_in

Tagged = tuple[Phrase, Sentence, Selection]

_ANSWERS_A_SENTENCE = 2


def sentences_of(passage: Passage) -> list[Sentence]:
    return list(sentences_in(passage.text, sentence_spans(passage.text), passage.terms))


def tagged(selector: Selector, sentences: Sequence[Sentence]) -> Iterator[Tagged]:
    for sentence, selection in zip(sentences, selector.select(sentences, _ANSWERS_A_SENTENCE), strict=True):
        spaced = (start != end for start, end in zip(sentence.starts, [-1, *sentence.ends], strict=False))
        phrase = list(map(Token, (word.text for word in sentence.words), selection.tags, spaced))
        yield phrase, sentence, selection
