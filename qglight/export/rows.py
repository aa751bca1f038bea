"""JSON lines and CSV, of pairs or of a quiz's items."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from qglight.harvesting.item import Item, Pair
from qglight.io.output import write_csv, write_jsonl

PAIR = [field.name for field in fields(Pair)]
QUIZ = """question answer choices kind context answer_start source line page title section score quality
    explanation evidence""".split()


def records(items: Iterable[Item], columns: Sequence[str]) -> Iterator[dict[str, Any]]:
    for number, item in enumerate(items, 1):
        yield {"id": f"q{number}"} | {name: getattr(item, name) for name in columns}


def jsonl(path: Path, items: Iterable[Item], columns: Sequence[str]) -> None:
    write_jsonl(path, records(items, columns))


def csv(path: Path, items: Iterable[Item], columns: Sequence[str]) -> None:
    rows = (row | {"choices": "\n".join(row.get("choices", ()))} for row in records(items, columns))
    write_csv(path, ["id", *columns], rows)
