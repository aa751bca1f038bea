"""Giving a short question the heading that it stands under, without which it would be vague."""

import re
from collections.abc import Iterable

from qglight.english.phrases import NOUNS, Phrase, lowered, text_of
from qglight.english.words import stems
from qglight.harvesting.authors.rules.candidates import Candidate

_MAX_HEADING, _SPECIFIC = 6, 5  # words; the content words at which a question needs no help
_GENERIC = stems(
    "abstract advanced appendix approach article background basics chapter concepts conclusion contents definitions "
    "description details discussion example faq features further general getting started glossary guide "
    "information introduction key learning lesson method miscellaneous notes objectives overview page part points "
    "purpose quick quickstart reference results review scope section slide step summary terms tips unit usage"
)


def topic_of(headings: Iterable[Phrase]) -> str:
    """The first heading that names a subject or an activity, as it would stand inside a sentence."""
    return next(filter(None, map(_topic, headings)), "")


def _topic(heading: Phrase) -> str:
    while heading and re.fullmatch(r"[\d.):]+", heading[0].text):
        heading = heading[1:]
    if not 0 < len(heading) <= _MAX_HEADING or heading[-1].tag not in (*NOUNS, "VBG", "RB"):
        return ""
    plain = all(token.tag in (*NOUNS, "DT", "JJ", "IN", "VBN", "VBG", "CC", "RB") for token in heading)
    if not plain or not stems(text_of(heading)) - _GENERIC:
        return ""
    title_case = any(token.text.istitle() for token in heading[1:]) and heading[0].tag != "DT"
    return text_of(heading if title_case else lowered(heading))


def placed(question: str, candidate: Candidate) -> str:
    """The question after its topic, unless it names that already, or that would give the answer away."""
    topic = candidate.topic
    initials = "".join(word[0] for word in topic.split() if word.istitle())
    named = stems(topic if len(initials) < 3 else f"{topic} {initials}") & stems(
        f"{question} {candidate.answer}"
    )
    if not topic or named or len(stems(question)) >= _SPECIFIC or candidate.passage.kind == "definition":
        return question
    first = question.split()[0]
    name = not first.istitle() or any(t.text == first and t.tag == "NNP" for t in candidate.statement)
    return f"In the context of {topic}, {question if name else first.lower() + question[len(first) :]}"
