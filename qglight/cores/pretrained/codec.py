"""Examples to subword ids, with the answer between two markers, and ids back to text."""

from collections.abc import Sequence
from threading import Lock
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from qglight.cores.base import Codec
from qglight.text.example import Example

MARKER = "<hl>"
NO_TARGET = -100  # what `transformers` takes for padding
_MAX_TITLE = 24  # pieces

# A tokeniser keeps a call's options as its own state, so two threads would run with each other's.
_TOKENIZING = Lock()

Piece = tuple[int, int, int]  # a token, and its start and end in the text


class SourceTensors(NamedTuple):
    """`ids` and `mask` are [B, M]; `spans` and `answer` are as in `Encoding`. A token of no text has an empty span."""

    ids: Tensor
    mask: Tensor
    spans: Tensor
    answer: Tensor


class PieceTensors(NamedTuple):
    """The fields of `SourceTensors`, and the question with its end token [B, N]."""

    ids: Tensor
    mask: Tensor
    spans: Tensor
    answer: Tensor
    targets: Tensor


class PieceCodec(Codec):
    """The input is `{prefix}{title} | {before} <hl> {answer} <hl> {after}`, the title and its bar only if there is one.

    It is put together from ids, so that text stays text.
    """

    def __init__(self, tokenizer: Any, prefix: str, max_pieces: int) -> None:
        self.tokenizer, self.prefix, self.max_pieces = tokenizer, prefix, max_pieces
        self.marker = tokenizer.convert_tokens_to_ids(MARKER)
        self.special = {index for index, token in tokenizer.added_tokens_decoder.items() if token.special}
        self._prefix, self._bar = self._aside(prefix, spaced=False), self._aside("|")
        framed = tokenizer(MARKER).input_ids
        at = framed.index(self.marker)
        self._opening, self._closing = ([(t, 0, 0) for t in part] for part in (framed[:at], framed[at + 1 :]))

    def encode(self, examples: Sequence[Example]) -> PieceTensors:
        questions = [
            self._pieces(example.question, spaced=False)[: self.max_pieces - 1] for example in examples
        ]
        targets = [torch.tensor([*(piece[0] for piece in q), self.tokenizer.eos_token_id]) for q in questions]
        return PieceTensors(*self.sources(examples, marked=True), pad_sequence(targets, True, NO_TARGET))

    def encode_drawn(self, examples: Sequence[Example], tokens: Sequence[list[int]]) -> PieceTensors:
        targets = pad_sequence(list(map(torch.tensor, tokens)), True, NO_TARGET)
        return PieceTensors(*self.sources(examples, marked=True), targets)

    def output_tokens(self) -> dict[str, int]:
        return self.tokenizer.get_vocab()

    def sources(self, examples: Sequence[Example], marked: bool) -> SourceTensors:
        rows, answers = zip(*(self._source(example, marked) for example in examples), strict=True)
        padded = pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
        mask = torch.arange(padded.size(1)) < torch.tensor([len(row) for row in rows])[:, None]
        ids = padded[:, :, 0].where(mask, self.tokenizer.pad_token_id)
        return SourceTensors(ids, mask, padded[:, :, 1:], torch.tensor(answers))

    def ids(self, example: Example) -> list[int]:
        """The marked source."""
        return [token for token, _, _ in self._source(example, marked=True)[0]]

    def names(self, text: str) -> list[str]:
        """The tokens of any text, by name, with those that open and close it."""
        pieces = self._opening + self._pieces(text, spaced=False) + self._closing
        return self.tokenizer.convert_ids_to_tokens([token for token, _, _ in pieces])

    def decode(self, tokens: list[int], example: Example) -> str:
        with _TOKENIZING:
            return " ".join(self.tokenizer.decode(tokens, skip_special_tokens=True).split())

    def lengths(self, example: Example) -> tuple[int, int]:
        with _TOKENIZING:
            texts = [f"{example.title} {example.text}".lstrip(), example.question]
            source, question = self.tokenizer(texts, verbose=False).input_ids
        return len(source), len(question)

    def _source(self, example: Example, marked: bool) -> tuple[list[Piece], tuple[int, int]]:
        text, start, end = example.text, example.answer_start, example.answer_end
        title = self._aside(example.title, spaced=bool(self._prefix))[-_MAX_TITLE:]
        lead = self._prefix + (title and title + self._bar)
        if marked:
            before = self._pieces(text[:start], spaced=bool(lead))
            answer = self._pieces(example.answer, start)
            after = self._pieces(text[end:], end)
        else:
            whole = self._pieces(text, spaced=bool(lead))
            before = [piece for piece in whole if piece[2] <= start]
            answer = [piece for piece in whole[len(before) :] if piece[1] < end]
            after = whole[len(before) + len(answer) :]
        # Models with learnt positions have a hard limit, so an overlong source loses its far ends.
        room = self.max_pieces - len(self._opening + lead + self._closing) - 2
        answer = answer[:room] or [(self.tokenizer.unk_token_id, start, end)]
        room -= len(answer)
        before = before[max(len(before) - max(room // 2, room - len(after)), 0) :]
        marker = [(self.marker, 0, 0)] * marked
        head, tail = self._opening + lead + before + marker, after[: room - len(before)] + self._closing
        return head + answer + marker + tail, (len(head), len(head) + len(answer) - 1)

    def _aside(self, text: str, spaced: bool = True) -> list[Piece]:
        """The tokens of words that are not in the example's text."""
        return [(token, 0, 0) for token, _, _ in self._pieces(text, spaced=spaced)]

    def _pieces(self, text: str, offset: int = 0, spaced: bool = True) -> list[Piece]:
        """The tokens of `text`, which stands at `offset`. If `spaced`, as they are after a space."""
        body, lead = text.strip(), len(text) - len(text.lstrip())
        if not body:
            return []
        with _TOKENIZING:
            found = self.tokenizer(
                " " * spaced + body,
                add_special_tokens=False,
                return_offsets_mapping=True,
                split_special_tokens=True,
                verbose=False,
            )
        pieces = []
        for token, span in zip(found.input_ids, found.offset_mapping, strict=True):
            start, end = (max(at - spaced, 0) for at in span)
            tokens = [token]
            # T5 has its special tokens among its ordinary pieces, so even split they can match. Spell them.
            if token in self.special and token != self.tokenizer.unk_token_id:
                tokens = self.tokenizer.convert_tokens_to_ids(list(body[start:end].strip()))
            pieces += [(each, offset + lead + start, offset + lead + end) for each in tokens]
        return pieces
