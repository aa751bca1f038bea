"""The faults that a question's words show by themselves. Checking for them costs nothing, unlike the judge."""

import re
from itertools import pairwise

from qglight.english.words import content_words, stem, stems
from qglight.text.words import contains_answer, plain_words

_PARTS = "paper|article|chapter|section|page|document|book|guide|text|passage|example|figure|table|diagram|appendix"
_POINTING = re.compile(
    rf"\b(?:this|these|the (?:above|following|next|previous|preceding)) (?:{_PARTS})s?\b"
    r"|\b(?:fig|figure|table|section|chapter|appendix|equation|page)s?\.? (?:\d|[a-z]\b(?<!a))"
    r"|\bthe (?:figure|table|diagram|section|authors?|following|former|latter)\b(?! of| salt)"
    r"|\b(?:shown|described|listed|see|seen|given|discussed|mentioned) (?:above|below|here|earlier)\b|\bhere\b",
    re.IGNORECASE,
)
_DEMONSTRATIVES = {"this", "these", "those"}
_PRONOUNS = {"he", "she", "him", "her", "his", "it", "its", "they", "them", "their"}
_AUXILIARIES = set("is are was were do does did has have had can could will would may must should".split())
_DATED = re.compile(r"When (?:did|was|were) .* in (?:1\d|20)\d\d\?")
_ONLY_DATED = re.compile(r"(?:What|Who) (?:was |were )?\w+ (?:in|on) \S*\d\?")
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_DENYING_LABEL = re.compile(
    r"\W*(?:(?:a )?(?:common|popular|urban) )?(myth|misconception|fallacy|fiction|rumou?r|false|untrue|incorrect|wrong)"
    r"(?: (?:claim|belief|statement))?(?: ?#?\d+)? ?(?::|[–—]|- )",
    re.IGNORECASE,
)
_DENYING_FRAME = re.compile(
    r"\b(?:(myth|misconception|fallacy|rumou?r|legend|untrue|not true|false)(?: is| was)? (?:that|has it)"
    r"|(?:once|long|wrongly|mistakenly|falsely|used to) (?:\w+ly )?(thought|think|believe|claim|assume)\w*)\b"
    r"(?![^;]*\b(?:but|until|yet|however|in fact)\b)[^;]*$",
    re.IGNORECASE,
)
_DOUBTING = re.compile(r"\b(?:myth|thought|think|belie|claim|assum|said|suppos)", re.IGNORECASE)
_SCALE = re.compile(r"\b(thousand|million|billion)s?\b[^:;]*: \W?$", re.IGNORECASE)
_EMPTY_IT = re.compile(r"\bit (?:takes?|costs?|means?|called|known|\w+ (?:to|that|for))\b", re.IGNORECASE)


def fault_of(question: str, answer: str) -> str | None:
    """Why the question cannot be kept, if its words tell."""
    words = plain_words(question)
    wanted = stems(answer)
    echoes = wanted and wanted <= set(map(stem, words))
    if echoes or contains_answer(question, answer) or _DATED.fullmatch(question):
        return "the question contains its answer"
    if _POINTING.search(question) or _POINTING.search(answer):
        return "the question is about the document itself"
    if _stutters(question) or not is_balanced(question):
        return "the question is broken"
    points = _DEMONSTRATIVES & set(words) or re.search(r"\bsuch \b(?!as\b|that\b)", question)
    unnamed = _ONLY_DATED.fullmatch(question) or _lacks_antecedent(plain_words(_EMPTY_IT.sub("", question)))
    if points or unnamed:
        return "the question does not name its subject"
    return None


def invented(question: str, source: str) -> bool:
    """Whether it has a figure or a name that `source` has not, as when a writer recalls a text that it learnt from."""
    names = {stem(word) for word in re.findall(r"[^\W\d]+", question)[1:] if not word.islower()} - {"i"}
    known = set(map(stem, re.findall(r"[^\W\d]+", source)))
    return bool(names - known or set(_FIGURE.findall(question)) - set(_FIGURE.findall(source)))


def drops_a_denial(question: str, claim: str) -> bool:
    """Whether a sentence, up to the answer's end, is marked as false, and the question asks it without a doubt.

    The mark is a label such as "Myth 3:", or a frame such as "It was once thought that".
    """
    mark = _DENYING_LABEL.match(claim) or _DENYING_FRAME.search(claim)
    word = mark and (mark[1] or mark[2]).split()[-1]
    return bool(word and stem(word) not in stems(question) and not _DOUBTING.search(question))


def drops_a_scale(question: str, before: str) -> bool:
    """Whether the text before the answer is a table's head such as "Sales (millions):", and the question lacks that."""
    scale = _SCALE.search(before)
    return bool(scale and scale[1].lower() not in question.lower())


def is_balanced(text: str) -> bool:
    """Whether its brackets and double quotation marks come in pairs. One after a figure means inches."""
    marks = text.count('"')
    paired = marks % 2 == 0 or marks == len(re.findall(r'\d"', text))
    return paired and all(
        text.count(opening) == text.count(closing) and text.find(opening) <= text.find(closing)
        for opening, closing in ("()", "[]", "“”")
    )


def _stutters(question: str) -> bool:
    """ "The mill mill", "a bond form forms", or "the price of the price of". A name may repeat a word."""
    words = re.findall(r"[^\s?,]+", question)
    twice = any(stem(a) == stem(b) and b.islower() and a != "do" for a, b in pairwise(words))
    return twice or any(words[at : at + 2] == words[at + 2 : at + 4] for at in range(len(words) - 3))


def _lacks_antecedent(words: list[str]) -> bool:
    """A pronoun needs a word before it in the question that it can mean."""
    first = next((at for at, word in enumerate(words) if word in _PRONOUNS), None)
    if first is None:
        return False
    words = [word for word in words[:first] if word not in ("later", "earlier")]
    auxiliary = next((at for at, word in enumerate(words) if word in _AUXILIARIES), 0)
    return not content_words(words[auxiliary + 1 :])
