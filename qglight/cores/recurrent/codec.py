"""Examples to word ids and features, and ids back to text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from qglight.cores.base import Codec
from qglight.cores.recurrent.settings import Feature
from qglight.cores.recurrent.vocabulary import END, PAD, UNKNOWN, Vocabulary
from qglight.text.example import Example
from qglight.text.surface import write_question
from qglight.text.words import CASES, case, key

MAX_DISTANCE = 16
_LENGTH_STEP = 4  # CPU kernels are compiled for each shape, so sources are padded to few lengths


class WordTensors(NamedTuple):
    """A batch as the recurrent core reads it.

    A row's *extended* vocabulary is the V written words and then its own source: a word that can only be
    copied has the id V + the position where it first stands.

    Attributes:
        words: [B, M]: ids of known words.
        copies: [B, M]: the same tokens in the extended vocabulary.
        pos: [B, M]: 0 for no tag or an unknown one. `entity` is alike.
        case: [B, M]: an index into `CASES`.
        spans: [B, M, 2]: characters in the example's text.
        answer: [B, 2]: the answer's first and last token. `sentence` is alike.
        targets: [B, N]: the question and the end token, in the extended vocabulary.
    """

    words: Tensor
    copies: Tensor
    pos: Tensor
    entity: Tensor
    case: Tensor
    spans: Tensor
    answer: Tensor
    sentence: Tensor
    targets: Tensor

    @property
    def mask(self) -> Tensor:
        return self.words != PAD

    def feature(self, name: Feature) -> Tensor:
        """[B, M]: each token's value of a feature."""
        if name in ("pos", "entity", "case"):
            return getattr(self, name)
        positions = torch.arange(self.words.size(1), device=self.words.device)
        first, last = (self.sentence if name == "sentence" else self.answer).split(1, dim=1)
        distance = positions - positions.clamp(first, last)
        if name == "answer":  # O, I, B
            return (distance == 0).long() + (positions == first)
        limit = MAX_DISTANCE if name == "distance" else 1
        return distance.clamp(-limit, limit) + limit


class WordCodec(Codec):
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._pos = {tag: index for index, tag in enumerate(vocabulary.pos, 1)}
        self._entities = {tag: index for index, tag in enumerate(vocabulary.entities, 1)}
        self._cases = {name: index for index, name in enumerate(CASES)}

    def values(self, name: Feature) -> int:
        """How many values a feature takes."""
        tags = {"pos": len(self._pos) + 1, "entity": len(self._entities) + 1, "case": len(CASES)}
        return {"answer": 3, "sentence": 3, "distance": 2 * MAX_DISTANCE + 1, **tags}[name]

    def encode(self, examples: Sequence[Example]) -> WordTensors:
        ids, written = self.vocabulary.ids, self.vocabulary.written
        length = -(-max(len(example.starts) for example in examples) // _LENGTH_STEP) * _LENGTH_STEP
        source = np.zeros((7, len(examples), length), dtype=np.int64)
        targets = np.zeros((len(examples), max(len(e.question_words) for e in examples) + 1), dtype=np.int64)
        for row, example in enumerate(examples):
            words = example.words
            keys = [key(word) for word in words]
            known = [ids.get(word, UNKNOWN) for word in keys]
            extended: dict[str, int] = {}
            for position, (word, index) in enumerate(zip(keys, known, strict=True)):
                extended.setdefault(word, index if UNKNOWN < index < written else written + position)
            source[:, row, : len(words)] = (
                known,
                [extended[word] for word in keys],
                [self._pos.get(tag, 0) for tag in example.pos],
                [self._entities.get(tag, 0) for tag in example.entities],
                [self._cases[case(word)] for word in words],
                example.starts,
                example.ends,
            )
            question = [
                extended.get(word) or self._written_id(word) for word in map(key, example.question_words)
            ]
            targets[row, : len(question) + 1] = [*question, END]

        known_ids, copies, pos, entity, cases, starts, ends = torch.from_numpy(source)
        return WordTensors(
            known_ids,
            copies,
            pos,
            entity,
            cases,
            spans=torch.stack([starts, ends], dim=2),
            answer=_ends([example.answer_tokens for example in examples]),
            sentence=_ends([example.sentence_tokens for example in examples]),
            targets=torch.from_numpy(targets),
        )

    def encode_drawn(self, examples: Sequence[Example], tokens: Sequence[list[int]]) -> WordTensors:
        return self.encode(examples)._replace(
            targets=pad_sequence(list(map(torch.tensor, tokens)), True, PAD)
        )

    def output_tokens(self) -> list[str]:
        return [key(word) for word in self.vocabulary.words[: self.vocabulary.written]]

    def _written_id(self, word: str) -> int:
        index = self.vocabulary.ids.get(word, UNKNOWN)
        return index if index < self.vocabulary.written else UNKNOWN

    def keys(self, tokens: list[int], example: Example) -> list[str]:
        words, written = example.words, self.vocabulary.written
        return [key(self.vocabulary.words[t] if t < written else words[t - written]) for t in tokens]

    def decode(self, tokens: list[int], example: Example) -> str:
        return write_question(self.keys(tokens, example), example, self.vocabulary.usual)


def _ends(spans: list[range]) -> Tensor:
    return torch.tensor([(span[0], span[-1]) for span in spans])
