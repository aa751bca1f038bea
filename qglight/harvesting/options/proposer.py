"""qglight:options, which proposes wrong options and writes statements. Its training rows are made here too."""

from collections.abc import Collection, Sequence
from typing import Any

from qglight.models.folder import OPTIONS, describe_model
from qglight.models.int8 import open_int8
from qglight.search import Decoding
from qglight.text.annotate import Annotator, Window
from qglight.text.rows import Row

SEPARATOR = " | "  # between the options that it writes
_BEFORE, _AFTER = 16, 8  # words of the evidence around the answer
_BEAM = 14


class Proposer:
    """It runs on the CPU, in int8."""

    def __init__(self) -> None:
        folder, saved = describe_model(OPTIONS)
        self._model = open_int8(folder, Window(**saved["source"]), Decoding(**saved["decoding"]))
        self._codec, self._annotator = self._model.codec, Annotator(self._model.source)
        self._ends = self._codec.names(SEPARATOR)

    def wrong(self, row: Row, banned: Collection[str]) -> dict[str, float]:
        """Options with none of the `banned` words, and their log-probabilities.

        Each is the first of a list, since the rest of its lists mostly repeat their first.
        """
        spellings = {form for word in banned for form in (word, word.lower(), word.capitalize())}
        return self._written(
            row,
            beam_size=_BEAM,
            num_hypotheses=_BEAM,
            length_penalty=0,
            end_token=self._ends,
            max_decoding_length=2 * len(self._codec.names(row.answer)) + 4,
            suppress_sequences=[self._codec.names(word)[:-1] for word in sorted(spellings)],
        )

    def statement(self, row: Row) -> str:
        longest = self._model.decoding.max_length
        return next(iter(self._written(row, beam_size=2, max_decoding_length=longest)), "")

    def _written(self, row: Row, **search: Any) -> dict[str, float]:
        [example] = self._annotator.examples([row])
        source = self._codec.tokenizer.convert_ids_to_tokens(self._codec.ids(example))
        [result] = self._model.translator.translate_batch([source], return_scores=True, **search)
        found = dict[str, float]()
        for pieces, score in zip(result.hypotheses, result.scores, strict=True):
            if 0 < len(pieces) < search["max_decoding_length"] and "<" not in "".join(pieces):
                found.setdefault(" ".join("".join(pieces).replace("▁", " ").split()), score)
        return found


def for_options(question: str, answer: str, evidence: str, hints: Sequence[str] = ()) -> Row:
    """It is apt to copy from the evidence, so it chooses among the `hints` that follow that."""
    before, found, after = (part.split() for part in evidence.partition(answer))
    near = [*before[-_BEFORE:], "_", *after[:_AFTER]] if found else before[: _BEFORE + _AFTER]
    return _row("Wrong answers", question, answer, " ".join([*near, ", ".join(hints)]))


def for_statement(question: str, answer: str) -> Row:
    return _row("As a statement", question, answer, "")


def _row(task: str, question: str, answer: str, evidence: str) -> Row:
    return Row("", f"{question} {answer} {evidence}".rstrip(), answer, len(question) + 1, title=task)
