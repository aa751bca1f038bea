"""English words: which carry meaning, and which are forms of the same word."""

from collections.abc import Iterable
from functools import lru_cache

import snowballstemmer
from spacy.lang.en.lex_attrs import like_num
from spacy.lang.en.stop_words import STOP_WORDS

from qglight.text.words import key, plain_words


@lru_cache(maxsize=1 << 14)
def stem(word: str) -> str:
    """A key that most forms of a word share. It need not be a word."""
    return snowballstemmer.stemmer("english").stemWord(
        key(word)
    )  # a stemmer has state, so threads share none


def content_words(words: Iterable[str]) -> set[str]:
    return {word for word in map(key, words) if word not in STOP_WORDS and any(map(str.isalnum, word))}


def stems(text: str) -> frozenset[str]:
    """The stems of its content words and its numbers, many of which spaCy counts as stop words."""
    words = plain_words(text)
    return frozenset(map(stem, content_words(words).union(filter(like_num, words))))
