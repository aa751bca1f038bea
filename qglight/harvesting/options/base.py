"""What a source of wrong options is, and the stage that gives an item its choices."""

from collections.abc import Iterable
from dataclasses import replace
from random import Random
from typing import Protocol

from qglight.harvesting.item import Item


class Options(Protocol):
    def wrong(self, item: Item, count: int) -> tuple[list[str], float]:
        """Up to `count` wrong options, and from 0 to 1 how sure it is that none can be ruled out at a glance."""


def with_choices(item: Item, options: Options, count: int, seed: int) -> Item:
    """With its answer among `count` - 1 others, in an order that the seed and the question decide; or with none.

    The score "fairness" says how good the options are.
    """
    offered, fairness = options.wrong(item, count - 1)
    if len(wrong := distinct(item.answer, offered)) < count - 1:
        return replace(item, choices=())
    choices = Random(f"{seed} {item.question}").sample([item.answer, *wrong[: count - 1]], count)
    return replace(item, choices=tuple(choices)).scored(fairness=fairness)


def distinct(answer: str, options: Iterable[str]) -> list[str]:
    found = dict[str, str]()
    for option in ("", answer, *options):
        found.setdefault(" ".join(option.casefold().split()), option.strip())
    return list(found.values())[2:]
