"""What a review teaches: rows for `fit`, and labelled rows for `fit-judge`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from qglight.serve.api import Card
from qglight.serve.entries import Entry
from qglight.text.answers import locate


def training_rows(entries: Sequence[Entry]) -> Iterator[dict[str, Any]]:
    """A row for each kept question and each that it was preferred to, or one whose `rejected` is empty.

    It was preferred to those on its answer that were rejected or rewritten. Those never make a row alone.
    """
    kept = [row for entry in entries if entry.status == "kept" and (row := row_of(entry.item))]
    refused = [row for card, label in _verdicts(entries) if label == "rejected" and (row := row_of(card))]
    for row in kept:
        good = {other["question"] for other in kept if _on_one_answer(row, other)}
        worse = [other["question"] for other in refused if _on_one_answer(row, other)]
        for question in [question for question in dict.fromkeys(worse) if question not in good] or [""]:
            yield row | {"rejected": question}


def _on_one_answer(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Their answers overlap, as "mill" and "the mill" do."""
    starts = [row["answer_start"] for row in (one, other)]
    ends = [row["answer_start"] + len(row["answer"]) for row in (one, other)]
    return bool(one["context"] == other["context"] and max(starts) < min(ends))


def why_left_out(entry: Entry, labels: bool) -> str | None:
    """Why an entry that the page shows gives no training row, or with `labels` no labelled one."""
    if entry.status == "open":
        return "it is not kept" + " or rejected" * labels + " yet"
    if entry.status != "kept" and not (labels and entry.status == "rejected"):
        return None
    if labels and entry.item.language != "en":
        return "the judge knows only English"
    if entry.item.kind != "question":
        return (
            f"it is {'true/false' if entry.is_statement else 'a blank'}, and models learn only from questions"
        )
    return None if row_of(entry.item) else "its answer is not words of the passage"


def labelled_rows(entries: Iterable[Entry]) -> Iterator[dict[str, Any]]:
    for card, label in _verdicts(entries):
        if card.language == "en" and (row := row_of(card)):
            yield row | {"section": card.section, "label": label}


def _verdicts(entries: Iterable[Entry]) -> Iterator[tuple[Card, str]]:
    """Keeps and rejections. To edit a question or its answer is to reject what stood there."""
    for entry in entries:
        if entry.status in ("kept", "rejected"):
            yield entry.item, entry.status
            if entry.original:
                yield entry.original, "rejected"


def row_of(card: Card) -> dict[str, Any] | None:
    """A model learns questions and not blanks or statements, and only on an answer that stands in the passage."""
    if card.kind != "question" or not (at := locate(card.context, card.answer, card.answer_start)):
        return None
    names = ("title", "context", "question", "answer")
    return {name: getattr(card, name) for name in names} | {"answer_start": at.start}
