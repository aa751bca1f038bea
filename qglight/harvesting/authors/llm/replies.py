"""From a model's reply to items. Nothing in it is trusted."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, ValidationError
from pydantic_core import from_json

from qglight.documents import Passage
from qglight.documents.language import LanguageCheck
from qglight.harvesting.authors.llm.chat import Reply, Unusable
from qglight.harvesting.item import Item
from qglight.text.answers import locate
from qglight.text.rows import MAX_ANSWER_CHARACTERS, MAX_QUESTION_CHARACTERS
from qglight.text.words import plain_words

CUT, MALFORMED = "the LLM's reply was cut short", "the LLM's reply was not the JSON that was asked for"

_LEAST_EVIDENCE = 12  # characters: fewer are found in any passage
_LATER = 0.7  # the worth of each item against the one before it
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


Line = Annotated[str, Field(max_length=MAX_QUESTION_CHARACTERS), AfterValidator(_one_line)]
Quote = Annotated[str, Field(max_length=MAX_ANSWER_CHARACTERS), AfterValidator(_one_line)]


class Draft(BaseModel, coerce_numbers_to_str=True):
    question: Line
    answer: Quote
    evidence: Quote = ""
    explanation: Quote = ""
    wrong: list[Line] = []


def drafts(reply: Reply) -> list[Draft | None]:
    """None stands for an item that is malformed. Of a reply that was cut, the whole items are kept."""
    text = reply.text.partition("</think>")[2] if reply.text.lstrip().startswith("<think>") else reply.text
    try:  # a server that ignores the schema may put words or a code fence around the JSON
        listed = from_json(
            text[text.index("{") : None if reply.is_cut else text.rindex("}") + 1], allow_partial=reply.is_cut
        )["items"]
    except (ValueError, KeyError):
        listed = None
    whole = listed[: -1 if reply.is_cut else None] if isinstance(listed, list) else [None]
    found = list(map(_draft, whole))
    if (found or reply.is_cut) and not any(found):
        raise Unusable(CUT if reply.is_cut else MALFORMED)
    return found


def _draft(fields: object) -> Draft | None:
    try:
        return Draft.model_validate(fields)
    except ValidationError:
        return None


def items(found: Sequence[Draft | None], passages: Sequence[Passage], quiz: bool) -> list[Item]:
    """Each on the passage that it quotes. The pipeline drops one whose answer and evidence are both not there."""
    language = _language(found, passages)
    return [
        replace(_item(draft, passages, quiz), language=language).scored(worth=_LATER**number)
        if draft
        else Item(passages[0], "", "", dropped=MALFORMED)
        for number, draft in enumerate(found)
    ]


def _item(draft: Draft, passages: Sequence[Passage], quiz: bool) -> Item:
    evidence = draft.evidence if len(draft.evidence) >= _LEAST_EVIDENCE else ""
    words = set(plain_words(f"{draft.evidence} {draft.question}"))

    def fit(passage: Passage) -> tuple[bool, bool, int]:
        text = passage.text
        return (
            bool(locate(text, evidence)),
            bool(locate(text, draft.answer)),
            len(words & {*plain_words(text)}),
        )

    passage = max(passages, key=fit)
    item = Item(passage, draft.question, draft.answer, evidence=evidence)
    if quiz:
        item = replace(item, choices=tuple(draft.wrong), explanation=draft.explanation)
    if not draft.answer or fit(passage)[:2] != (True, False):
        return item
    if not {*_FIGURE.findall(draft.answer)} <= {*_FIGURE.findall(passage.text)}:
        return item.drop("the answer has a figure that the passage does not")
    # A quiz's answer may be in other words. A pair's must be a span, or `fit` could not read it.
    return item if quiz else replace(item, answer=evidence)


def _language(found: Sequence[Draft | None], passages: Sequence[Passage]) -> str:
    """English only if the passages and the questions both are, since instructions may ask for another."""
    texts = " ".join(draft.question for draft in found if draft), " ".join(p.text for p in passages)
    return next((code for text in texts if (code := LanguageCheck("en")(text)) != "en"), "en")
