"""A passage's sentences, with the selector's parts of speech."""

from qglight.english.phrases import Phrase, Token
from qglight.models.selector import Selection


def phrase_of(selection: Selection) -> Phrase:
    words, starts, ends = selection.sentence
    spaced = (start != end for start, end in zip(starts, [-1, *ends], strict=False))
    return list(map(Token, (word.text for word in words), selection.tags, spaced))
