"""What can be told about an English question from its words."""

import re

QUESTION_WORDS = ("what", "which", "who", "when", "where", "why", "how many", "how", "other")

_ASKING = re.compile(r"\b(how (?:many|much)|what|which|who|whom|whose|when|where|why|how)\b")
_SAME = {"whom": "who", "whose": "who", "how much": "how many"}


def question_word(question: str) -> str:
    """The question's first interrogative, as one of `QUESTION_WORDS`."""
    match = _ASKING.search(" ".join(question.lower().split()))
    return _SAME.get(match[1], match[1]) if match else "other"


def asks_alike(prediction: str, reference: str) -> bool | None:
    """Whether they have the same question word. None if the reference has none, as in another language."""
    wanted = question_word(reference)
    return None if wanted == "other" else question_word(prediction) == wanted
