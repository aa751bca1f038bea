"""The words and tags that a recurrent core knows, learnt from training examples and word vectors."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from qglight.cores.recurrent.settings import Words
from qglight.io.vectors import read_vectors
from qglight.text.example import Example
from qglight.text.words import key

PAD, UNKNOWN, START, END = range(4)
_SPECIAL = ["<no word>", "<unknown word>", "<question start>", "<question end>"]  # no token has a space
_SENTENCES_FOR_A_PLACE = 2


@dataclass(frozen=True)
class Vocabulary:
    """`words` holds each word in its usual spelling. The first `written` of them can be written."""

    words: list[str]
    written: int
    pos: list[str]
    entities: list[str]

    @cached_property
    def ids(self) -> dict[str, int]:
        return {key(word): index for index, word in enumerate(self.words)}

    def usual(self, word: str) -> str | None:
        return self.words[self.ids[word]] if word in self.ids else None

    @classmethod
    def learn(cls, examples: Iterable[Example], settings: Words) -> tuple[Self, np.ndarray | None]:
        """Return the vocabulary and, if the settings name vectors, an int8 row for each of its words.

        The written words are those that questions most often use and cannot copy, then the commonest.
        """
        counts = _Counts(examples)
        ranked = sorted(counts.seen, key=lambda word: (-counts.uncopied[word], -counts.seen[word], word))
        useful = [
            word for word in ranked if counts.uncopied[word] or counts.seen[word] >= _SENTENCES_FOR_A_PLACE
        ]
        written = useful[: settings.written - len(_SPECIAL)]
        words = _SPECIAL + [counts.spelling.get(word, word) for word in written]
        vocabulary = cls(words, len(words), sorted(counts.pos - {""}), sorted(counts.entities - {""}))
        if settings.vectors is None:
            return vocabulary, None

        table = {key(word): (word, vector) for word, vector in read_vectors(settings.vectors)}
        common = [word for word, seen in counts.seen.most_common() if seen >= _SENTENCES_FOR_A_PLACE]
        others = [
            word for word in dict.fromkeys([*common, *table]) if word in table and word not in vocabulary.ids
        ]
        others = others[: max(settings.known - len(words), 0)]
        words = words + [counts.spelling.get(word, table[word][0]) for word in others]
        return replace(vocabulary, words=words), _directions(words, table)


class _Counts:
    """What the vocabulary needs to know about the training examples. A source counts once."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self.seen, self.uncopied, forms = Counter[str](), Counter[str](), Counter[str]()
        self.pos, self.entities, sources = set[str](), set[str](), set[int]()
        for example in examples:
            words = example.words
            keys = dict.fromkeys(map(key, words))
            if hash(example.text) not in sources:
                sources.add(hash(example.text))
                self.seen.update(list(keys))
                self.pos.update(example.pos)
                self.entities.update(example.entities)
                forms.update(words[1:])  # an opening capital says nothing about the word
            forms.update(example.question_words[1:])
            for word in map(key, example.question_words):
                if word not in keys:
                    self.uncopied[word] += 1
                    self.seen[word] += 1
        self.spelling = {key(form): form for form, _ in reversed(forms.most_common())}


def _directions(words: list[str], table: dict[str, tuple[str, np.ndarray]]) -> np.ndarray:
    """Each word's vector, centred and scaled to fill int8. A word without one gets zeros."""
    found = [index for index, word in enumerate(words) if key(word) in table]
    rows = np.zeros((len(words), len(next(iter(table.values()))[1])), dtype=np.int8)
    if found:
        vectors = np.stack([table[key(words[index])][1] for index in found])
        vectors -= vectors.mean(axis=0)
        rows[found] = np.round(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True).clip(min=1e-9))
    return rows
