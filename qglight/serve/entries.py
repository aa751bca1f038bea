"""A quiz's items under review, and what an edit does to one."""

import re
from dataclasses import replace
from typing import Literal, Self

from pydantic import BaseModel, model_validator

from qglight.documents import sentence_spans
from qglight.english.words import stems
from qglight.errors import require
from qglight.export.quiz import check_kind
from qglight.harvesting.item import Kind, check_question
from qglight.serve.api import Card, Strict
from qglight.text.answers import locate
from qglight.text.rows import MAX_ANSWER_CHARACTERS

Status = Literal["open", "kept", "rejected", "spare", "replaced"]

IN_THE_QUIZ = ("open", "kept")

_BLANK = re.compile("_{3,}")


class Edit(Strict):
    id: int
    status: Status
    question: str
    answer: str
    choices: tuple[str, ...]
    explanation: str | None = None  # None leaves it as it is
    after: int | None = None  # the entry that it is to follow. None leaves it where it is

    def check(self) -> None:
        texts = (self.question, self.answer, *self.choices, self.explanation or "")
        require(
            max(map(len, texts)) <= MAX_ANSWER_CHARACTERS,
            f"a question, an option or an explanation can have {MAX_ANSWER_CHARACTERS:,} characters at most",
        )
        require(
            not re.search("[\ud800-\udfff]", "".join(texts)), "the text has half a character. Type it again."
        )
        check_question(self.question, self.answer, self.choices)


class Entry(BaseModel):
    """An item on the `passage`th passage, and what the reviewer made of it. Spares wait to replace others.

    Attributes:
        original: The item as it was written, while its question or its answer is edited.
        was: Its status when it was last in the quiz, which it gets back if it is restored.
        doubt: Why a harvest would have dropped it, if it was asked for all the same.
    """

    id: int
    status: Status
    passage: int
    item: Card
    original: Card | None = None
    was: Status = "open"
    doubt: str | None = None

    @model_validator(mode="after")
    def _follows_its_words(self) -> Self:
        """Format 1 also has edited items that kept the kind and the place of what they replaced."""
        card = self.item
        if card.kind == "blank" and not _BLANK.search(card.question):
            self.item = replace(card, kind="question")
        if card.answer_start is not None and not card.context.startswith(card.answer, card.answer_start):
            self.item = _placed(self.item)
        return self

    @property
    def is_statement(self) -> bool:
        return self.item.kind == "true-false"

    def edited(self, edit: Edit) -> "Entry":
        """What the judge said of the original does not hold for other words."""
        edit.check()
        check_kind(self.item.kind, edit.choices)
        original = self.original or self.item
        item = replace(original, question=edit.question, answer=edit.answer, choices=edit.choices)
        item = replace(item, explanation=self._explanation(edit, original))
        if reworded := (edit.question, edit.answer) != (original.question, original.answer):
            kind: Kind = "blank" if _BLANK.search(edit.question) else "question"
            item = replace(item, kind=item.kind if self.is_statement else kind, quality=None, fault=None)
        if edit.answer != original.answer and not self.is_statement:
            item = _placed(item)
        was = next((status for status in (edit.status, self.status) if status in IN_THE_QUIZ), self.was)
        changes = {
            "status": edit.status,
            "was": was,
            "item": item,
            "original": original if reworded else None,
        }
        return self.model_copy(update=changes)

    def _explanation(self, edit: Edit, original: Card) -> str:
        """That of one answer is no reason for another of the options. It comes back with its answer."""
        now = self.item
        given = now.explanation if edit.explanation is None else edit.explanation
        if given != now.explanation or edit.answer == now.answer or edit.answer not in now.choices:
            return given
        return original.explanation if edit.answer == original.answer else ""


def _placed(card: Card) -> Card:
    """With its answer in the sentence that is most like its question. If none has it, the old place stays."""
    text, asked, old = card.context, stems(card.question), card.item().span[0]
    found = [
        (len(asked & stems(text[start:end])), start <= old < end, -start, start + place.start)
        for start, end in sentence_spans(text)
        if (place := locate(text[start:end], card.answer))
    ]
    return replace(card, answer_start=max(found)[-1]) if found else card
