"""What the words of a wrong option show by themselves: that it is right too, or that it gives the answer away."""

import re
from collections.abc import Sequence

from qglight.english.checks import is_balanced
from qglight.english.figures import figure_in, is_possible, is_true_too
from qglight.english.mentions import ARTICLES
from qglight.english.words import stem, stems
from qglight.text.words import contains_answer, plain_words

# Stop words, each of which can make all the difference between two options.
_TELLING = frozenset(
    "no not never none without only all every some any more less most least few many before after during above "
    "below over under up down out off first last top bottom front back same other both either neither "
    "half twice double else always".split()
)
_CATCH_ALL = re.compile(r"\b(?:all|none|both|any) of (?:the above|these)\b|(?<!\w)_+(?!\w)|⁇", re.IGNORECASE)
_ORDERED = re.compile(r"\b(?:to|than|into|then|before|after|while|but|by|per)\b|[;/]")
_LENGTHS, _SLACK = 2.2, 14  # one option may be so many times as long as another, with so many characters more


def flaw_of(option: str, answer: str, question: str) -> str | None:
    """Why it cannot stand beside the answer, if its words tell."""
    words = option.split()
    if _CATCH_ALL.search(option) or not is_balanced(option) or _stutters(words) > _stutters(answer.split()):
        return "broken"
    if overlap(option, answer) or is_true_too(option, answer, question):
        return "right too"
    if not is_possible(option, answer, question):
        return "of another kind"
    shorter, longer = sorted((len(option), len(answer)))
    if longer > _LENGTHS * shorter + _SLACK:
        return "of another length"
    if " or " not in question and (contains_answer(question, option) or _gist(option) <= _gist(question)):
        return "in the question"
    return None


def overlap(one: str, other: str) -> bool:
    """Whether they are the same, or one is a part of the other or its initials."""
    if figure_in(one) and figure_in(other):
        return one.casefold() == other.casefold() or (
            is_true_too(one, other, "") and is_true_too(other, one, "")
        )
    for short, long in ((one, other), (other, one)):
        part, whole = _gist(short), _gist(long)
        if part == whole and _ORDERED.search(long) and _in_order(short) != _in_order(long):
            return False
        initials = "".join(word[0] for word in plain_words(long) if stems(word))
        if (part <= whole and _TELLING.isdisjoint(whole - part)) or short.removeprefix(
            "the "
        ) == initials.upper():
            return True
    return False


def stands_out(answer: str, wrong: Sequence[str], question: str) -> bool:
    """Whether it alone is long, echoes the question, has brackets, or opens with an article or without one."""
    long = len(answer) > 1.35 * max(map(len, wrong)) + 4
    echoes = [bool(stems(option) & stems(question)) for option in (answer, *wrong)]
    articles = [option.split()[0].lower() in ARTICLES for option in (answer, *wrong)]
    brackets = "(" in answer and "(" not in "".join(wrong)
    return long or brackets or (echoes[0] and not any(echoes[1:])) or articles[0] not in articles[1:]


def is_short(answer: str) -> bool:
    """Whether it is a term, a name or the like, and no list, reason or description."""
    words = answer.split()
    few = len(words) <= 5 and sum(bool(stems(word)) for word in words) <= 3
    return few and not re.search(r", | and | or |^(?:to|by|because|how) ", answer)


def worded(option: str, answer: str, is_name: bool) -> str:
    """With the answer's capital and full stop."""
    if answer.endswith(".") != option.endswith(".") and option.count(".") <= 1 >= answer.count("."):
        option = option.rstrip(".") + "." * answer.endswith(".")
    first = option.split()[0]
    if answer[0].isupper() and first.islower():
        return option[0].upper() + option[1:]
    if answer[0].islower() and first[1:] == first[1:].lower() and not is_name:
        return option[0].lower() + option[1:]
    return option


def with_articles(text: str) -> str:
    """With "a" or "an", where the next word's spelling leaves no doubt."""
    text = re.sub(r"(\ba|^A)(?:\(n\))? (?=(?!eu|one\b|once\b)[aeio]|u[lmpr][^aeiou]|un[^ai])", r"\1n ", text)
    return re.sub(r"(\ba|^A)(?:\(n\) |n (?=[b-df-gj-np-tv-zB-DF-GJ-NP-TV-Z][a-z]))", r"\1 ", text)


def _gist(text: str) -> frozenset[str]:
    return frozenset(_in_order(text))


def _in_order(text: str) -> list[str]:
    """The words that tell it from another option, or all its words if it has only stop words."""
    words = plain_words(text.replace("n't", " not").replace("n’t", " not"))
    capitals = set(map(str.lower, re.findall(r"\b[A-Z]\b(?<!^A(?= ))", text)))  # "vitamin A", "Charles I"
    telling = [w if w in _TELLING else stem(w) for w in words if w in _TELLING or w in capitals or stems(w)]
    return telling or words


def _stutters(words: Sequence[str]) -> int:
    """How many of its content words it has used before."""
    said = [stem(word.strip(",.;")) for word in words if stems(word)]
    return max(len(said) - len(set(said)) - len(said) // 5, 0)
