"""What a harvest knows of a question and the judge does not: how it was made, and from which words."""

import math
import re
from collections import Counter

from qglight.harvesting.phrases import GAP, Phrase, text_of
from qglight.text.questions import content_words, plain_words, stems
from qglight.text.words import stem

_ASKING = stems("called type kind term year date time long far percentage money mean happens known")
# These two are set by judgement: the corpus has too few such questions.
_ON_AN_AMOUNT = 0.8
_TOO_OPEN = -0.8  # many things answer "What does a cell have?", and "other" points at the text
_OPEN_ENDED = re.compile(
    r"^What (?:do|does|did) (?:\S+ ){1,3}(?:have|use|do|need|require|provide|include|get)\?"
    r"|(?<!each )\b(?:an)?other\b(?! name| term| word| than)"
)
_LIMITS = {"not", "t", "cannot", "never", "no", "only"}  # "t" is what is left of "n't"
# A logistic regression beside the judge's log-odds, on the corpus's held-out candidates, gave these.
_PRIOR, _BY_RULE, _ADDS_A_WORD, _REPEATS_A_WORD, _LOSES_A_LIMIT = -0.4, 1.15, -0.35, -1.5, -0.8
_PER_SCORE, _USUAL_SCORE = 2.8, -0.5
_MOST_FROM_SCORE = 0.8  # another writer's scores may have another scale


def origin(question: str, by_rule: bool, score: float | None) -> float:
    """Log-odds of being sound, to add to the judge's. `score` is the writer's, if the question is in its beam."""
    sure = 0.0 if score is None else _PER_SCORE * (score - _USUAL_SCORE)
    rule = _BY_RULE + _ON_AN_AMOUNT * question.startswith(("How much", "How far"))
    return _PRIOR + by_rule * rule + max(-_MOST_FROM_SCORE, min(sure, _MOST_FROM_SCORE))


def faithfulness(question: str, statement: Phrase, clause: Phrase) -> float:
    """The same, for how far its words stray from the sentence's."""
    said, own = (text_of([token for token in part if token.tag != GAP]) for part in (statement, clause))
    asked, has = _counted(question), _counted(said)
    adds = bool(asked.keys() - has.keys() - _ASKING)
    repeats = any(count > max(has[word], 1) for word, count in asked.items())
    loses = _LIMITS.isdisjoint(plain_words(question)) and not _LIMITS.isdisjoint(plain_words(own))
    return (
        bool(_OPEN_ENDED.search(question)) * _TOO_OPEN
        + adds * _ADDS_A_WORD
        + repeats * _REPEATS_A_WORD
        + loses * _LOSES_A_LIMIT
    )


def shifted(chance: float, log_odds: float) -> float:
    scaled = chance * math.exp(log_odds)
    return scaled / (scaled + 1 - chance)


def _counted(text: str) -> Counter[str]:
    return Counter(stem(word) for word in plain_words(text) if content_words([word]))
