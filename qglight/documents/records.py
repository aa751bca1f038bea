"""JSON lines: each record is a document."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from qglight.documents.decoding import open_text
from qglight.documents.passage import PAIRS, LeftOut, Problem
from qglight.errors import InputError
from qglight.io.formats import Unreadable, jsonl_records

_TEXT_FIELDS = ("text", "context", "content", "contents", "body", "page_content")
_ID_FIELDS = ("id", "_id", "id_", "chunk_id")
MADE_BY = {"made_by": "qglight"}  # in the metadata of a corpus that harvest writes


class Record(NamedTuple):
    source: str
    title: str
    text: str
    id: str | None = None


def records(path: Path) -> Iterator[Record | Problem | LeftOut]:
    pairs = 0
    for number, record in enumerate(_parsed(path), 1):
        fields = (
            {name.strip().lower(): v for name, v in record.items()} if isinstance(record, Mapping) else {}
        )
        name = next((str(fields[key]) for key in _ID_FIELDS if fields.get(key) not in (None, "")), None)
        text = next((fields[key] for key in _TEXT_FIELDS if isinstance(fields.get(key), str)), None)
        if _is_harvested(fields, path):
            pairs += 1
            yield PAIRS
        elif text is not None:
            title = fields.get("title")
            yield Record(f"{path}#{name or number}", title if isinstance(title, str) else "", text, name)
        else:
            cause = record if isinstance(record, Unreadable) else 'it has no "text" field'
            yield Problem(f"{path}, record {number}: {cause}")
    if pairs:
        yield Problem(
            f"{path} holds a harvest's output, not documents: {pairs:,} records left out", lost=False
        )


def _parsed(path: Path) -> Iterator[Any]:
    try:
        yield from jsonl_records(path, opened=open_text)
    except InputError as error:  # rows may be in a .json file, but documents may not
        raise InputError(str(error).replace("name it .json", "save it as JSON lines")) from error


def _is_harvested(fields: Mapping[str, Any], path: Path) -> bool:
    """A question with its answer, a BEIR query, or a passage of a BEIR corpus that harvest wrote."""
    if {"context", "question", "answer"} <= fields.keys():
        return True
    if "_id" not in fields:
        return False
    metadata = fields["metadata"] if isinstance(fields.get("metadata"), Mapping) else {}
    if (
        "answer" in metadata
        or MADE_BY.items() <= metadata.items()
        or path.name.lower().startswith("queries.")
    ):
        return True
    ours = "source" in metadata and re.fullmatch(r"p\d+", str(fields["_id"]))
    return bool(ours) and path.with_name("queries.jsonl").exists()
