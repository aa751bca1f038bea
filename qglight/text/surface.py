"""From a model's lower-case tokens back to a question as a person writes it."""

from collections.abc import Callable
from dataclasses import dataclass

from qglight.text.example import Example
from qglight.text.words import key

_JOINS_LEFT = {*"?,.!;:%)]}-–/…", "'s", "n't", "'re", "'ve", "'ll", "'d", "'m"}
_JOINS_RIGHT = set("([{$€£¥#¿¡-–/„«")
_CLOSERS = {"(": ")", "[": "]", '"': '"', "“": "”", "„": "“"}
_FUNCTION_WORDS = frozenset(
    """a an the and or of in on at to for by with from as is are was were be do does did has have had it its
    this that these those he she they his her their what which who when where why how""".split()
)


@dataclass
class _Piece:
    """Either a run of source tokens, from `start` on, or one word that the source lacks."""

    keys: list[str]
    start: int | None = None


def write_question(keys: list[str], example: Example, usual: Callable[[str], str | None]) -> str:
    """Join tokens, taking characters, case and spacing from the source wherever it has the words.

    `usual` gives a word's usual spelling, or None for a word that the model does not know.
    """
    words = example.words
    text, previous, glued, open_quotes = "", "", True, set[str]()
    for piece in _align(keys, [key(word) for word in words]):
        for index, token in enumerate(piece.keys):
            at = None if piece.start is None else piece.start + index
            word = (usual(token) or token) if at is None else _spell(at, piece, words, example, usual)
            word = token if not text and token == "who" else word  # and not the WHO
            closes = token in open_quotes or (token == "'" and text.endswith("s"))
            if at and key(words[at - 1]) == previous:
                joined = example.ends[at - 1] == example.starts[at]
            else:
                joined = glued or closes or token in _JOINS_LEFT
            if token in ('"', "'"):
                if at is None or len(piece.keys) == 1:
                    word = token
                opens = not closes and not (joined and text[-1:].isalnum())
                open_quotes = open_quotes | {token} if opens else open_quotes - {token}
            glued = token in _JOINS_RIGHT or token in open_quotes
            text, previous = text + (word if joined else " " + word), token
    text = _balanced(text)
    first = text.split(" ")[0]
    return text[:1].upper() + text[1:] if first == first.lower() else text


def _balanced(text: str) -> str:
    """A copied run can end inside brackets or quotation marks, or begin there. Close them, or drop the stray."""
    body, kept, wanted = text.removesuffix("?"), "", list[str]()
    for char in body:
        if char in ")]" and char not in wanted:
            continue
        if char in '"”' and char not in wanted:  # a quotation closes in the style that opened it
            char = next((closer for closer in wanted if closer in '"”'), char)
        if char in wanted:
            wanted.remove(char)
        elif char in _CLOSERS and not (char == '"' and kept[-1:].isalnum()):  # as in 12" records
            wanted.append(_CLOSERS[char])
        kept += char
    return (kept + "".join(reversed(wanted)) + text[len(body) :]).strip() or text


def _align(keys: list[str], source: list[str]) -> list[_Piece]:
    """Cover the question, left to right, with the longest runs that the source has."""
    pieces, done = [], 0
    while done < len(keys):
        best = _Piece(keys[done : done + 1])
        for start in (index for index, word in enumerate(source) if word == keys[done]):
            size = 1
            while keys[done + size : done + size + 1] == source[start + size : start + size + 1] != []:
                size += 1
            # Of equal runs, one that does not open the source shows the word's own case.
            if best.start is None or size > len(best.keys) or (size == len(best.keys) and best.start == 0):
                best = _Piece(keys[done : done + size], start)
        pieces.append(best)
        done += len(best.keys)
    return pieces


def _spell(
    at: int, piece: _Piece, words: list[str], example: Example, usual: Callable[[str], str | None]
) -> str:
    """The source's spelling of token `at`, less a capital that it has only because of where it stands."""
    word, token = words[at], key(words[at])
    if token in _FUNCTION_WORDS and len(piece.keys) == 1 and not _is_acronym(word, words):
        return token
    before = [previous for previous in words[max(at - 2, 0) : at] if key(previous) not in "\"'(["]
    opens_sentence = not before or before[-1] in ".?!" or example.starts[at] == example.sentence_start
    if not opens_sentence or word[1:] != word[1:].lower():
        return word
    starts_name = at + 1 < len(words) and words[at + 1][0].isupper()
    common = token in _FUNCTION_WORDS or (usual(token) == token and not starts_name)
    return word.lower() if common else word


def _is_acronym(word: str, words: list[str]) -> bool:
    """IT and WHO keep their capitals, unless the whole source is written so."""
    return len(word) > 1 and word.isupper() and any(other.islower() for other in words)
