"""What is asked of a harvest."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from qglight.errors import require
from qglight.harvesting.item import MAX_CHOICES

MIN_QUALITY, QUIZ_COUNT, QUIZ_CHOICES = 0.6, 10, 4
KINDS = ("question", "true-false", "blank", "definition")
MAX_FOCUS = 4000  # characters


@dataclass(frozen=True)
class Wanted:
    """The arguments of `harvest` and `quiz`.

    Attributes:
        batch: How many passages an author should take at a time.
        kinds: Those of `KINDS` that a quiz mixes. With none, it has the usual mix.
        focus: The topics or objectives that a quiz is to be on.
    """

    count: int | None = None
    per_passage: int | None = None
    min_quality: float = MIN_QUALITY
    quiz: bool = False
    choices: int | None = None
    blanks: bool = True
    seed: int = 0
    batch: int = 64
    kinds: tuple[str, ...] = ()
    focus: str = ""

    def __post_init__(self) -> None:
        for name in ("count", "per_passage"):
            require(getattr(self, name) is None or getattr(self, name) >= 1, f"{name} must be at least 1")
        require(0 <= self.min_quality <= 1, "min_quality must be from 0 to 1")
        require(
            self.choices is None or 2 <= self.choices <= MAX_CHOICES,
            f"choices counts the answer too, and must be from 2 to {MAX_CHOICES}",
        )
        for kind in self.kinds:
            require(kind in KINDS, f"{kind!r} is no kind of item: choose from {', '.join(KINDS)}")
        require(self.blanks or "blank" not in self.kinds, "blanks are both asked for and turned off")
        require(len(self.focus) <= MAX_FOCUS, f"the focus can have {MAX_FOCUS:,} characters at most")


def kinds_in(given: str | Iterable[str]) -> tuple[str, ...]:
    """As people type them: in a list or between commas, in any case, and in the plural too."""
    names = re.findall(r"[^,\s]+", (given if isinstance(given, str) else ",".join(given)).lower())
    plain = [re.sub("[/_]", "-", name) for name in names]
    return tuple(
        dict.fromkeys(name[:-1] if name[:-1] in KINDS and name[-1] == "s" else name for name in plain)
    )
