"""What a review teaches: rows for `fit`, and labelled rows for `fit-judge`."""

from collections.abc import Iterable, Iterator
from typing import Any

from qglight.serve.api import Card
from qglight.serve.entries import Entry
from qglight.text.answers import locate


def training_rows(entries: Iterable[Entry]) -> Iterator[dict[str, Any]]:
    return (row for entry in entries if entry.status == "kept" and (row := row_of(entry.item)))


def why_left_out(entry: Entry, labels: bool) -> str | None:
    """Why an entry that the page shows gives no training row, or with `labels` no labelled one."""
    if entry.status == "open":
        return "it is not kept" + " or rejected" * labels + " yet"
    if entry.status != "kept" and not (labels and entry.status == "rejected"):
        return None
    if labels and entry.item.language != "en":
        return "the judge knows only English"
    if entry.item.kind != "question":
        return "it is a blank, and models learn only from questions"
    return None if row_of(entry.item) else "its answer is not words of the passage"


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
