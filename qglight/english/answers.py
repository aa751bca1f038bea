"""What English says about an answer that a student types."""

import re

_ARTICLE = re.compile(r"(?i)^(?:an?|the) +(?=\S)")
_OPENS_A_CLAUSE = re.compile(
    r"(?:[Bb]ecause|[Bb]y \w+ing|[Ss]o that|[Ii]f|[Uu]nless|[Ww]hen|[Ii]t|[Tt]hey|[Hh]e|[Ss]he) (?![A-Z])"
)
_ASKS_TO_EXPLAIN = re.compile(r"(?i)(?:^|, )(?:why|how (?:do|does|did|can|could|is|are|was|were)) ")
_IN_NAMES = {"of", "the", "and", "for", "on", "in", "upon", "de", "la", "van", "von"}


def without_article(answer: str) -> str:
    return _ARTICLE.sub("", answer)


def is_name(answer: str) -> bool:
    return all(word in _IN_NAMES or not word[0].islower() for word in answer.split())


def is_explanation(question: str, answer: str) -> bool:
    """Whether it is a reason, a means or a statement, which each student would put in other words."""
    return bool(_OPENS_A_CLAUSE.match(answer) or (" " in answer and _ASKS_TO_EXPLAIN.search(question)))
