"""What a review teaches: rows for `fit`, and labelled rows for `fit-judge`."""

from collections.abc import Iterable, Iterator
from typing import Any

from qglight.serve.api import Card
from qglight.serve.store import Entry
from qglight.text.answers import locate


def labelled_rows(entries: Iterable[Entry]) -> Iterator[dict[str, Any]]:
    """Keeps and rejections. To edit a question or its answer is to reject what stood there."""
    for entry in entries:
        if entry.status in ("kept", "rejected"):
            for card, label in ((entry.item, entry.status), (entry.original, "rejected")):
                if card and card.language == "en" and (row := row_of(card)):
                    yield row | {"section": card.section, "label": label}


def row_of(card: Card) -> dict[str, Any] | None:
    """A model learns questions and not blanks, and only on an answer that stands in the passage."""
    if card.kind != "question" or not (at := locate(card.context, card.answer, card.answer_start)):
        return None
    names = ("title", "context", "question", "answer")
    return {name: getattr(card, name) for name in names} | {"answer_start": at.start}
