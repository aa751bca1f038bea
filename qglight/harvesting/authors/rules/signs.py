"""What this author knows of a question and the judge does not: how it was made, and from which words."""

import math
import re
from collections import Counter
from typing import NamedTuple

from qglight.english.phrases import GAP, Phrase, text_of
from qglight.english.words import content_words, stem, stems
from qglight.harvesting.item import Item
from qglight.text.words import plain_words

_ASKING = stems("called type kind term year date time long far percentage money mean happens known")
# These two are set by judgement: the corpus has too few such questions.
_ON_AN_AMOUNT = 0.8
_TOO_OPEN = -0.8  # many things answer "What does a cell have?", and "other" points at the text
_OPEN_ENDED = re.compile(
    r"^What (?:do|does|did) (?:\S+ ){1,3}(?:have|use|do|need|require|provide|include|get)\?"
    r"|(?<!each )\b(?:an)?other\b(?! name| term| word| than)"
)
_LIMITS = {"not", "t", "cannot", "never", "no", "only"}  # "t" is what is left of "n't"
_REPEATS_A_WORD, _LOSES_A_LIMIT = -1.5, -0.8
ON_A_ROW = 3.8  # set by judgement too: the judge learnt on sentences, and doubts every question on a row


class Signs(NamedTuple):
    """`score` is the writer's, if the question is in its beam. `others` holds log-odds that suit any writer."""

    by_rule: bool = False
    score: float | None = None
    adds_a_word: bool = False
    others: float = 0.0


class Weights(NamedTuple):
    """Log-odds. A writer's score counts from `usual_score`, and is bounded, since its scale is that writer's."""

    prior: float
    by_rule: float
    usual_score: float
    per_score: float
    most_from_score: float
    adds_a_word: float

    def evidence(self, signs: Signs) -> float:
        """Log-odds of being sound, to add to the judge's."""
        sure = 0.0 if signs.score is None else self.per_score * (signs.score - self.usual_score)
        made = signs.by_rule * self.by_rule + max(-self.most_from_score, min(sure, self.most_from_score))
        return self.prior + made + signs.adds_a_word * self.adds_a_word + signs.others


# `python -m benchmarks.signs` tests these. `usual_score` must follow the writer: one that is surer of itself
# would else have its weak questions kept. A writer that reads the title is meant to add words.
SMALL = Weights(-0.4, 1.15, -0.18, 2.8, 0.8, -0.35)
TITLED = Weights(0.25, 0.45, -0.5, 5.9, 1.8, 0)


def signs_of(question: str, by_rule: bool, score: float | None, statement: Phrase, clause: Phrase) -> Signs:
    said, own = (text_of([token for token in part if token.tag != GAP]) for part in (statement, clause))
    asked, has = _counted(question), _counted(said)
    repeats = any(count > max(has[word], 1) for word, count in asked.items())
    loses = _LIMITS.isdisjoint(plain_words(question)) and not _LIMITS.isdisjoint(plain_words(own))
    others = (
        (by_rule and question.startswith(("How much", "How far"))) * _ON_AN_AMOUNT
        + bool(_OPEN_ENDED.search(question)) * _TOO_OPEN
        + repeats * _REPEATS_A_WORD
        + loses * _LOSES_A_LIMIT
    )
    return Signs(by_rule, score, bool(asked.keys() - has.keys() - _ASKING), others)


def with_signs(chance: float, item: Item) -> float:
    """The judge's chance, moved by the log-odds of the item's score "signs", which only this author gives."""
    scaled = chance * math.exp(item.scores.get("signs", 0))
    return scaled / (scaled + 1 - chance)


def _counted(text: str) -> Counter[str]:
    return Counter(stem(word) for word in plain_words(text) if content_words([word]))
