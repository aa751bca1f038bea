"""Examples on disk as a memory-mapped `datasets.Dataset`, keyed by what they were made from."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from operator import attrgetter
from pathlib import Path
from typing import Any

import spacy
from datasets import Dataset, Features, List, Value
from datasets.arrow_writer import ArrowWriter
from filelock import FileLock

from qglight.io.files import atomic
from qglight.progress import progress
from qglight.text.annotate import Annotator
from qglight.text.example import Example
from qglight.text.rows import Row

_TYPES = {str: Value("string"), int: Value("int32")}
_TYPES |= {list[kind]: List(value) for kind, value in _TYPES.items()}  # type: ignore[valid-type]
_FEATURES = Features({field.name: _TYPES[field.type] for field in fields(Example)})  # type: ignore[index]


class Examples:
    """The cached examples of one split, as a torch data set.

    `rows` holds each example's whole row, and `columns` the extra columns that heads asked for.
    """

    def __init__(self, path: Path, rows: Sequence[Row], annotator: Annotator) -> None:
        self.dataset, self.source = Dataset.from_file(str(path)), annotator.source
        self.rows, self.columns = rows, _columns(rows)
        self.fingerprint = fingerprint(rows, annotator)

    def __len__(self) -> int:
        return len(self.dataset)

    def __iter__(self) -> Iterator[Example]:
        for columns in self.dataset.iter(batch_size=1000):
            yield from map(Example, *columns.values())

    def __getitem__(self, index: int) -> Example:
        return Example(**self.dataset[index])

    def __getitems__(self, indices: Sequence[int]) -> list[Example]:
        return list(map(Example, *self.dataset[indices].values()))


def digest(rows: Sequence[Row], salt: str = "", title: bool = False) -> str:
    content = attrgetter("id", "context", "answer", "answer_start", "question", "tagged", *["title"] * title)
    hasher = hashlib.sha256(salt.encode())
    for row in rows:
        hasher.update(repr(content(row)).encode())
    return hasher.hexdigest()[:32]


def fingerprint(rows: Sequence[Row], annotator: Annotator, salt: str = "") -> str:
    """It changes with the rows, their extra columns, the window and the pipeline, but not with spaCy's version."""
    key, columns = digest(rows, annotator.signature() + salt, annotator.source.title), _columns(rows)
    return digest([], key + repr(columns)) if columns else key


def _columns(rows: Sequence[Row]) -> dict[str, list[Any]]:
    return {name: [row.extra[name] for row in rows] for name in rows[0].extra}


def cached_examples(rows: Sequence[Row], annotator: Annotator, folder: Path, label: str) -> Examples:
    """Annotate `rows`, unless the same rows have been annotated in the same way before.

    The key is ours because the one `datasets` derives sees neither a changed file nor a changed function.
    """
    salt = f"{annotator.signature()} {spacy.about.__version__}"
    path = folder / f"{digest(rows, salt, annotator.source.title)}.arrow"
    if not path.exists():  # what is there needs no lock, so the cache may be read-only
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):  # of processes that start together, one does the work
            if not path.exists():
                _write(progress(annotator.examples(rows), f"Features ({label})", len(rows)), path)
    return Examples(path, rows, annotator)


def _write(examples: Iterable[Example], path: Path) -> None:
    with atomic(path) as draft, ArrowWriter(features=_FEATURES, path=str(draft)) as writer:
        for example in examples:
            writer.write({name: getattr(example, name) for name in _FEATURES})
        writer.finalize()
