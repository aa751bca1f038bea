"""The round trip: does an extractive QA model get the answer back from the question?"""

import re
import string
from collections import Counter
from collections.abc import Sequence

import torch

from qglight.io.model_hub import from_pretrained
from qglight.progress import progress
from qglight.text.rows import Row

DEFAULT_VERIFIER = "deepset/tinyroberta-squad2"

_PASS = 0.8
_AROUND = 2000  # characters read on each side of the answer
_MAX_QUESTION_CHARACTERS, _MAX_ANSWER_TOKENS, _MAX_TOKENS, _OVERLAP, _BATCH = 250, 30, 512, 128, 8
_PUNCTUATION = str.maketrans("", "", string.punctuation)


def token_f1(one: str, other: str) -> float:
    """SQuAD's F1: over words, without case, punctuation or articles."""
    ours, theirs = (
        Counter(re.sub(r"\b(a|an|the)\b", " ", text.lower().translate(_PUNCTUATION)).split())
        for text in (one, other)
    )
    total = ours.total() + theirs.total()
    return 2 * (ours & theirs).total() / total if total else float(one == other)


class Verifier:
    def __init__(self, name: str, device: torch.device) -> None:
        self.tokenizer = from_pretrained("AutoTokenizer", name)
        self.model = from_pretrained("AutoModelForQuestionAnswering", name).to(device).eval()

    def passes(self, asked: Sequence[tuple[Row, str]], label: str | None = None) -> list[bool]:
        """For each row and question, whether the model's answer has a token F1 of 0.8 or more with the row's."""
        contexts = [
            row.context[max(row.answer_start - _AROUND, 0) : row.answer_start + len(row.answer) + _AROUND]
            for row, _ in asked
        ]
        order = sorted(range(len(asked)), key=lambda index: len(contexts[index]))
        starts, answers = range(0, len(order), _BATCH), dict[int, str]()
        for start in progress(starts, label, len(starts), "batch") if label else starts:
            indices = order[start : start + _BATCH]
            found = self.answers(
                [asked[index][1] for index in indices], [contexts[index] for index in indices]
            )
            answers.update(zip(indices, found, strict=True))
        return [token_f1(answers[index], row.answer) >= _PASS for index, (row, _) in enumerate(asked)]

    @torch.inference_mode()
    def answers(self, questions: Sequence[str], contexts: Sequence[str]) -> list[str]:
        """The best span of each context, or "" if the model finds none. A long one is read in overlapping windows.

        A model trained on SQuAD 2.0 abstains by pointing at its first token.
        """
        windows = self.tokenizer(
            [question[:_MAX_QUESTION_CHARACTERS] for question in questions],
            list(contexts),
            truncation="only_second",
            max_length=_MAX_TOKENS,
            stride=_OVERLAP,
            padding=True,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
            split_special_tokens=True,
            return_tensors="pt",
        )
        offsets, owners = windows.pop("offset_mapping"), windows.pop("overflow_to_sample_mapping").tolist()
        output = self.model(**windows.to(self.model.device))
        best = [(-torch.inf, "")] * len(questions)
        for window, owner in enumerate(owners):
            inside = torch.tensor([part == 1 for part in windows.sequence_ids(window)])
            allowed = (inside[:, None] & inside).triu().tril(_MAX_ANSWER_TOKENS - 1)
            scores = (
                (output.start_logits[window, :, None] + output.end_logits[window])
                .cpu()
                .where(allowed, -torch.inf)
            )
            first, last = divmod(int(scores.argmax()), len(inside))
            span = contexts[owner][offsets[window, first, 0] : offsets[window, last, 1]]
            if scores.max() > output.start_logits[window, 0].item() + output.end_logits[window, 0].item():
                best[owner] = max(best[owner], (scores.max().item(), span))
        return [span for _, span in best]
