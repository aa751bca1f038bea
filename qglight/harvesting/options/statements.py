"""True/false items. A false statement is the true one with a wrong option for the answer, so the two read alike."""

import re
from dataclasses import replace

from qglight.english.checks import is_balanced
from qglight.english.options import with_articles, worded
from qglight.english.words import stems
from qglight.harvesting.item import BLANK, TRUE_FALSE, Item
from qglight.harvesting.options.proposer import Proposer, for_statement

_FRAMING = stems("kind type sort term called known mean refer happen occur reason")


def statement_of(item: Item, proposer: Proposer | None) -> str | None:
    """The question and its answer as one sentence, if that has all that they say and no more."""
    if item.kind == "blank":
        sentence = re.sub(f"^{BLANK}: ", f"“{BLANK}” means ", item.question)  # a glossary's entry has no verb
        return with_articles(sentence.replace(BLANK, item.answer))
    if not proposer:
        return None
    said = proposer.statement(for_statement(item.question, item.answer))
    asked = stems(f"{item.question} {item.answer}")
    named = re.search(
        r"\b(?:[Ww]h(?:at|ich)|[Hh]ow (?:many|much|long|often)) ((?:\w+ ?){0,2})", item.question
    )
    spare = _FRAMING | stems(named[1] if named else "")  # "year", in "In what year", needs no saying
    same = _say_the_same(stems(said) - spare, asked - spare)
    denials = (
        len(re.findall(r"\b(?:not?|never)\b|n['’]t", text))
        for text in (said, f"{item.question} {item.answer}")
    )
    whole = said.endswith(".") and "?" not in said and is_balanced(said) and len(set(denials)) == 1
    return said if whole and same and len(_answer(item).findall(said)) == 1 else None


def falsified(statement: str, item: Item, option: str, is_name: bool) -> str:
    return with_articles(
        _answer(item).sub(lambda found: worded(option, found[0], is_name), statement, count=1)
    )


def as_item(item: Item, statement: str, true_one: str) -> Item:
    return replace(
        item,
        question=statement,
        answer=TRUE_FALSE[statement != true_one],
        answer_start=None,
        kind="true-false",
        choices=TRUE_FALSE,
        evidence=item.sentence,
        explanation="" if statement == true_one else true_one,
    )


def _answer(item: Item) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(item.answer.rstrip('.'))}(?!\w)", re.IGNORECASE)


def _say_the_same(said: frozenset[str], asked: frozenset[str]) -> bool:
    """Whether they differ in one word at most, as "did … win" and "won" do."""
    return len(said - asked) == len(asked - said) <= 1
