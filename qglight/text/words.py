"""What can be told about a word from its characters."""

import re
import unicodedata
from functools import lru_cache

_PLAIN = str.maketrans("’‘“”", "''\"\"")
_WORD = re.compile(
    r"(?:(?<![^\s(])(?:--?|[./$€£]))?[\w\u0300-\u036f]+(?:(?:[.'’/=-]|(?<=\d)[,:](?=\d))[\w\u0300-\u036f]+)*"
    r"(?:\(\)|%)?|\S"
)

CASES = ("lower", "title", "upper", "mixed", "year", "number", "alphanumeric", "symbol")


@lru_cache(maxsize=1 << 14)
def key(word: str) -> str:
    """The form under which words count as the same: lower case, composed, with straight quotation marks."""
    return unicodedata.normalize("NFC", word).lower().translate(_PLAIN)


@lru_cache(maxsize=1 << 14)
def case(word: str) -> str:
    """One of `CASES`. Numbers have kinds of their own, since without a tagger nothing else marks them."""
    if any(char.isdigit() for char in word):
        if re.fullmatch(r"(1[0-9]|20)[0-9]{2}s?", word):
            return "year"
        return "alphanumeric" if any(char.isalpha() for char in word) else "number"
    if not any(char.isalpha() for char in word):
        return "symbol"
    if word == word.lower():
        return "lower"
    if word[1:] == word[1:].lower():
        return "title"
    return "upper" if word.isupper() else "mixed"


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each word and punctuation mark starts and ends. "4,300", "--dry-run" and "Pool.open()" are one word."""
    return [match.span() for match in _WORD.finditer(text)]


def plain_words(text: str) -> list[str]:
    return re.findall(r"\w+", key(text))


def contains_answer(question: str, answer: str) -> bool:
    words = " ".join(plain_words(answer))
    return bool(words) and f" {words} " in f" {' '.join(plain_words(question))} "
