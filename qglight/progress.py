"""Progress bars that stay away from short work, and do not flood a log file."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], label: str, total: int | None = None, unit: str = "row") -> Iterable[T]:
    return tqdm(items, label, total, unit=unit, delay=2, mininterval=0.1 if sys.stderr.isatty() else 10)
