"""All that using a model needs of it: examples in, scored questions out."""

from collections.abc import Sequence
from typing import Protocol

from qglight.text.annotate import Window
from qglight.text.example import Example, Question


class Writer(Protocol):
    """A trained core is one, as a `SavedModel`. A runtime that cannot train need be no more than this."""

    @property
    def source(self) -> Window:
        """What its examples hold of a context."""

    def write(self, examples: Sequence[Example], count: int, batch_size: int) -> list[list[Question]]:
        """For each example, in order, from 1 to `count` distinct questions, best first. Threads may share it."""
