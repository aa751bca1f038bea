"""Measures of the faults that BLEU blurs: the wrong question word, the wrong copied words, a leaked answer."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

from qglight.english.questions import QUESTION_WORDS, asks_alike, question_word
from qglight.english.words import content_words
from qglight.text.words import contains_answer, plain_words

LABELS = {
    "question_word_accuracy": "Question word right",
    "copy_precision": "Copied words: precision",
    "copy_recall": "Copied words: recall",
    "answer_leak": "Answer in the question",
    "same_question": "Two answers, same question",
    "round_trip": "Round trip passed",  # measured apart, by a QA model
}


class Item(NamedTuple):
    source: str
    sentence: str
    answer: str
    reference: str
    prediction: str


def diagnose(items: Sequence[Item]) -> dict[str, Any]:
    """The percentages in `LABELS` (None where nothing could be counted) and a "confusion" of question words.

    A copied word is a content word that a question shares with the source. "same_question" is over the pairs
    of different answers in one sentence.
    """
    confusion = Counter((question_word(item.reference), question_word(item.prediction)) for item in items)
    alike = [asks_alike(item.prediction, item.reference) for item in items]
    right = written = wanted = 0
    by_sentence: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for item in items:
        source = content_words(plain_words(item.source))
        ours, theirs = (source & set(plain_words(text)) for text in (item.prediction, item.reference))
        right, written, wanted = right + len(ours & theirs), written + len(ours), wanted + len(theirs)
        by_sentence[item.sentence].setdefault(item.answer.lower(), plain_words(item.prediction))
    same = [
        one == other for answers in by_sentence.values() for one, other in combinations(answers.values(), 2)
    ]
    return {
        "question_word_accuracy": _percent(alike.count(True), len(alike) - alike.count(None)),
        "copy_precision": _percent(right, written),
        "copy_recall": _percent(right, wanted),
        "answer_leak": _percent(
            sum(contains_answer(item.prediction, item.answer) for item in items), len(items)
        ),
        "same_question": _percent(sum(same), len(same)),
        "confusion": {
            row: {column: confusion[row, column] for column in QUESTION_WORDS} for row in QUESTION_WORDS
        },
    }


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
