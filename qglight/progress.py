"""Progress bars that stay away from short work, and do not flood a log file."""

import sys
from collections.abc import Iterable
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")


class Bar(tqdm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options | {"delay": 2, "mininterval": 0.1 if sys.stderr.isatty() else 10})


class NoBar(tqdm):
    """For a library that takes a bar's class, and has no other way to show none."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options | {"disable": True})


def progress(items: Iterable[T], label: str, total: int | None = None, unit: str = "row") -> Iterable[T]:
    return Bar(items, label, total, unit=unit)
