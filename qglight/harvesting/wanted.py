"""What is asked of a harvest."""

from dataclasses import dataclass

from qglight.errors import require
from qglight.harvesting.item import MAX_CHOICES

MIN_QUALITY, QUIZ_COUNT, QUIZ_CHOICES = 0.8, 10, 4


@dataclass(frozen=True)
class Wanted:
    """The arguments of `harvest` and `quiz`. `batch` is how many passages an author should take at a time."""

    count: int | None = None
    per_passage: int | None = None
    min_quality: float = MIN_QUALITY
    quiz: bool = False
    choices: int | None = None
    blanks: bool = True
    seed: int = 0
    batch: int = 64

    def __post_init__(self) -> None:
        for name in ("count", "per_passage"):
            require(getattr(self, name) is None or getattr(self, name) >= 1, f"{name} must be at least 1")
        require(0 <= self.min_quality <= 1, "min_quality must be from 0 to 1")
        require(
            self.choices is None or 2 <= self.choices <= MAX_CHOICES,
            f"choices counts the answer too, and must be from 2 to {MAX_CHOICES}",
        )
