"""Documents as a retriever indexes them: in chunks of a few hundred words, with their headings and code."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from qglight.documents.files import is_records, read_file, read_record
from qglight.documents.passage import CODE, LeftOut, Passage, Problem
from qglight.documents.records import Record, records
from qglight.documents.sentences import pieces
from qglight.errors import InputError

# In characters. A chunk ends at a heading once it has the first, at a paragraph once it has the second, and
# anywhere rather than pass the third, which most encoders read whole.
SHORT, USUAL, LONGEST = 500, 1200, 2000
_PART = 1600  # of a longer passage or code block, leaving room for the headings


class Held(NamedTuple):
    """A chunk has `passage.text[start:end]`, at `offset` unless the chunk is the user's own."""

    passage: Passage
    start: int
    end: int
    offset: int | None


@dataclass
class Chunk:
    """`id` is the user's, if it is a record that has one."""

    source: str
    title: str = ""
    text: str = ""
    id: str | None = None
    held: list[Held] = field(default_factory=list)


def read_chunks(files: Sequence[Path], language: str = "en") -> Iterator[Chunk]:
    """Each record of JSON lines is a chunk as it stands. What cannot be read is passed over in silence."""
    for file in files:
        if not is_records(file):
            yield from _chunks(read_file(file, language), file)
            continue
        for record in _records(file):
            found = (item for item in read_record(record, file, language) if isinstance(item, Passage))
            held = [Held(passage, 0, len(passage.text), None) for passage in found]
            yield Chunk(record.source, record.title, record.text, record.id, held)


def own_ids(files: Sequence[Path]) -> set[str]:
    """The ids that the user's records have, which must differ."""
    first: dict[str, Path] = {}
    for file in filter(is_records, files):
        for name in (record.id for record in _records(file) if record.id is not None):
            if name in first:
                where = file if first[name] == file else f"{first[name]} and {file}"
                raise InputError(
                    f"two records in {where} have the id {name!r}. In a corpus each needs its own."
                )
            first[name] = file
    return set(first)


def _records(file: Path) -> Iterator[Record]:
    try:
        yield from (record for record in records(file) if isinstance(record, Record))
    except (InputError, OSError, EOFError):  # `read_file` names it
        return


def _chunks(items: Iterable[Passage | Problem | LeftOut], file: Path) -> Iterator[Chunk]:
    chunk, headings = Chunk(str(file), file.stem), tuple[str, ...]()
    for item, start, text in _parts(items):
        kind, size = item.kind if isinstance(item, Passage) else "code", len(chunk.text)
        titles = _heading_lines(headings, item.headings)
        enough = SHORT if titles else USUAL if kind in ("paragraph", "definition") else LONGEST
        if size >= enough or (size and size + len(titles) + len(text) + 4 > LONGEST):
            yield chunk
            chunk, titles = Chunk(chunk.source, chunk.title), _heading_lines((), item.headings)
        headings = item.headings
        listed = kind in ("item", "row") and not titles and chunk.held and chunk.held[-1].passage.kind == kind
        chunk.text += ("\n" if listed else "\n\n" if chunk.text else "") + titles
        if isinstance(item, LeftOut):
            chunk.text += text
            continue
        if chunk.held and not titles and not start:  # the lead-in is there already
            start, text = item.lead, text[item.lead :]
        chunk.text += "- " * (kind == "item")
        chunk.held.append(Held(item, start, start + len(text), len(chunk.text)))
        chunk.text, chunk.title = chunk.text + text, item.title
    if chunk.text:
        yield chunk


def _heading_lines(before: tuple[str, ...], now: tuple[str, ...]) -> str:
    """Those of the headings that are new, as Markdown has them."""
    new = (depth for depth in range(1, len(now) + 1) if before[:depth] != now[:depth])
    return "".join(f"{'#' * min(depth, 6)} {now[depth - 1]}\n\n" for depth in new)


def _parts(items: Iterable[Passage | Problem | LeftOut]) -> Iterator[tuple[Passage | LeftOut, int, str]]:
    """Passages and code in pieces that fit a chunk, each with its start in its passage."""
    for item in items:
        if isinstance(item, Passage):
            start = 0
            for piece in pieces(item.text, _PART):
                start = item.text.index(piece, start)
                yield item, start, piece
                start += len(piece)
        elif isinstance(item, LeftOut) and item.kind == CODE.kind:
            code, start = item.text.strip("\n"), 0
            while start < len(code):
                end = code.rfind("\n", start, start + _PART) + 1 if len(code) - start > _PART else len(code)
                end = end or start + _PART
                yield item, 0, "```\n{}\n```".format(code[start:end].removesuffix("\n"))
                start = end
