"""How many items of each kind a quiz has."""

import math
from collections import Counter
from random import Random

from qglight.english.textbooks import asks_a_meaning
from qglight.harvesting.item import Item
from qglight.harvesting.wanted import KINDS, Wanted

TRUTHS = {"true": True, "false": False}
_ON_TERMS = ("blank", "definition")


def kind_of(item: Item) -> str:
    """Its kind among `KINDS`. A definition's `Item.kind` is "question", whoever wrote it."""
    defines = item.scores.get("defines") or item.passage.kind == "definition"
    defines = defines or asks_a_meaning(item.question, item.answer)
    return "definition" if item.kind == "question" and defines else item.kind


class Mix:
    """Counts a quiz's items by their role, which is their kind, or "true" or "false" for a statement.

    The kinds that are named share the count evenly. With none named, a third at most are blanks or definitions.
    """

    def __init__(self, wanted: Wanted) -> None:
        usual = [kind for kind in ("question", *_ON_TERMS) if wanted.blanks or kind != "blank"]
        self.kinds = [kind for kind in KINDS if kind in (wanted.kinds or usual)]
        self._wanted, self._taken, self._most = wanted, Counter[str](), dict[tuple[str, ...], int]()
        if wanted.count and not wanted.kinds:
            self._most[_ON_TERMS] = wanted.count // 3
        elif wanted.count:
            for at, kind in enumerate(self.kinds):
                share = len(range(at, wanted.count, len(self.kinds)))
                self._most[_roles(kind)] = share
                if kind == "true-false":
                    self._most |= {(role,): math.ceil(share / 2) for role in TRUTHS}

    @property
    def needs_questions(self) -> bool:
        return not set(self.kinds) <= set(_ON_TERMS)

    @property
    def has_room_for_questions(self) -> bool:
        kinds = (kind for kind in self.kinds if kind not in _ON_TERMS)
        return not all(self.is_full(role) for kind in kinds for role in _roles(kind))

    def roles(self, item: Item) -> list[str]:
        """Those that it could have. Their order is by lot, so nothing tells which statements are false."""
        kind = kind_of(item)
        roles = [*_roles(kind)] * (kind in self.kinds and kind != "true-false")
        if "true-false" in self.kinds and kind == "true-false":
            roles.append(item.answer.lower())
        elif "true-false" in self.kinds and not item.scores.get("defines"):
            roles += TRUTHS
        return Random(f"{self._wanted.seed} {item.question}").sample(roles, len(roles))

    def take(self, role: str) -> None:
        self._taken[role] += 1

    def is_full(self, role: str) -> bool:
        return any(role in roles and self._count(roles) >= most for roles, most in self._most.items())

    def notes(self) -> list[str]:
        """A full quiz matters more than its mix, so it says where the mix gave way."""
        total, on_terms = self._taken.total(), self._count(_ON_TERMS)
        if self._wanted.count and not self._wanted.kinds and on_terms > total / 3:
            made = f"{on_terms} of the {total} items are blanks or definitions"
            return [f"{made}, since the text gave too few sound questions."]
        return [
            f"Too few items of the kind “{kind}” were found: {self._count(_roles(kind))} of {most}."
            for kind in self.kinds * (len(self.kinds) > 1)
            if self._count(_roles(kind)) < (most := self._most.get(_roles(kind), 0))
        ]

    def _count(self, roles: tuple[str, ...]) -> int:
        return sum(self._taken[role] for role in roles)


def _roles(kind: str) -> tuple[str, ...]:
    return tuple(TRUTHS) if kind == "true-false" else (kind,)
