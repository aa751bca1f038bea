"""Auxiliary tasks. A head knows no particular core."""

from qglight.heads.answer_contrast import AnswerContrast
from qglight.heads.answer_position import AnswerPosition
from qglight.heads.consistency import Consistency
from qglight.heads.copied_words import CopiedWords
from qglight.heads.distillation import Distillation
from qglight.heads.frozen import Frozen
from qglight.heads.preference import Preference
from qglight.heads.question_word import QuestionWord
from qglight.heads.reward import Reward
from qglight.heads.semantic_matching import SemanticMatching

__all__ = [
    "AnswerContrast",
    "AnswerPosition",
    "Consistency",
    "CopiedWords",
    "Distillation",
    "Frozen",
    "Preference",
    "QuestionWord",
    "Reward",
    "SemanticMatching",
]
