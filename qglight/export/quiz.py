"""A quiz as the formats take it."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from qglight.errors import require
from qglight.harvesting.item import TRUE_FALSE, Item, Kind, check_question


class Quiz(NamedTuple):
    """Anki and Canvas update what has an id that they know, so `id` and the `item_ids` must outlast an edit."""

    items: Sequence[Item]
    title: str
    id: str
    item_ids: Sequence[str]


def quiz_of(items: Sequence[Item], title: str | None = None) -> Quiz:
    """An item's id follows from the words that it asks about, and the quiz's from its title and documents."""
    require(items, "the quiz has no questions")
    ids, seen = [], Counter[object]()
    for item in items:
        check_question(item.question, item.answer, item.choices)
        check_kind(item.kind, item.choices)
        place = item.title, item.section, item.sentence, item.span[0] - item.support[0], item.kind
        seen[place] += 1
        ids.append(digest(place, seen[place]))
    titles = [item.title for item in items]
    title = title or max(titles, key=titles.count) or "Quiz"
    return Quiz(items, title, digest(title, sorted({PurePath(item.source).name for item in items})), ids)


def check_kind(kind: Kind, choices: tuple[str, ...]) -> None:
    require(
        kind != "true-false" or choices == TRUE_FALSE,
        "a true-false item has the options True and False, in that order, and no others",
    )


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:24]
