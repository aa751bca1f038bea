"""Text, Markdown and JSON-lines documents, read a passage at a time."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from qglight.errors import InputError, require
from qglight.harvesting.markdown import prose_lines
from qglight.io.files import reading
from qglight.io.formats import Unreadable, jsonl_records, suffix

MAX_CHARACTERS = 4000

_MARKDOWN = (".md", ".markdown")
_SUFFIXES = (".txt", ".text", ".jsonl", *_MARKDOWN)
_TEXT_FIELDS = ("text", "context", "content", "contents", "body")
_CUTS = (r"[.!?。][\"'”’)]*\s", r"\n", r"\s")  # from the best place to cut to the worst


@dataclass(frozen=True)
class Passage:
    """A paragraph, or a part of a long one, exactly as its document has it. It starts on line `line`."""

    source: str
    line: int
    text: str
    markdown: bool = False


@dataclass(frozen=True)
class Problem:
    """A document that gave no passages, or not all of them. Nothing was `lost` with an empty one."""

    message: str
    lost: bool = True


def find_files(paths: Sequence[str | Path]) -> list[Path]:
    """The files named, and the documents in the folders named, each once. Hidden ones are left out."""
    files = []
    for path in (Path(path).expanduser() for path in paths):
        if path.is_dir():
            inside = (file for file in sorted(path.rglob("*")) if file.is_file())
            found = [f for f in inside if not any(part.startswith(".") for part in f.relative_to(path).parts)]
            require(any(map(is_document, found)), f"{path} holds no {', '.join(_SUFFIXES)} files")
            files += found
        else:
            require(path.exists(), f"no such file or folder: {path}")
            require(is_document(path), f"cannot read {path}: save it as .txt, .md or .jsonl")
            files.append(path)
    return list({file.resolve(): file for file in files}.values())


def is_document(path: Path) -> bool:
    return suffix(path) in _SUFFIXES


def read_passages(path: Path) -> Iterator[Passage | Problem]:
    try:
        if suffix(path) == ".jsonl":
            yield from _or_empty(_records(path), str(path))
        else:
            with reading(path) as stream:
                lines = iter(lambda: stream.readline(MAX_CHARACTERS), "")  # a line may be any length
                yield from _or_empty(passages_of(str(path), lines, suffix(path) in _MARKDOWN), str(path))
    except (InputError, OSError) as error:
        yield Problem(str(error))


def text_passages(source: str, text: str) -> Iterator[Passage | Problem]:
    lines = (match[0] for match in re.finditer(rf"[^\n]{{1,{MAX_CHARACTERS}}}\n?|\n", text))
    try:
        yield from _or_empty(passages_of(source, lines), source)
    except InputError as error:
        yield Problem(str(error))


def passages_of(source: str, lines: Iterable[str], markdown: bool = False) -> Iterator[Passage]:
    """Paragraphs end at blank lines, and a long one is cut between sentences."""
    text, first, number, line_is_new = "", 1, 1, True
    for line in prose_lines(lines) if markdown else lines:
        require(not re.search("[\0\ud800-\udfff]", line), f"{source} is not UTF-8 text. Save it as UTF-8.")
        first = first if text else number
        ends = line_is_new and not line.strip()
        text += line
        while text and (ends or len(text) > MAX_CHARACTERS):
            cut = _cut(text)
            if text[:cut].strip():
                yield Passage(source, first, text[:cut].strip(), markdown)
            text, first = text[cut:], first + text.count("\n", 0, cut)
        line_is_new = line.endswith("\n")
        number += line_is_new
    if text.strip():
        yield Passage(source, first, text.strip(), markdown)


def _cut(text: str) -> int:
    if len(text) <= MAX_CHARACTERS:
        return len(text)
    for pattern in _CUTS:
        if ends := [
            match.end() for match in re.compile(pattern).finditer(text, MAX_CHARACTERS // 2, MAX_CHARACTERS)
        ]:
            return ends[-1]
    return MAX_CHARACTERS


def _records(path: Path) -> Iterator[Passage | Problem]:
    for number, record in enumerate(jsonl_records(path), 1):
        fields = (
            {name.strip().lower(): v for name, v in record.items()} if isinstance(record, Mapping) else {}
        )
        name = next((fields[key] for key in ("id", "_id") if fields.get(key) not in (None, "")), number)
        text = next((fields[key] for key in _TEXT_FIELDS if isinstance(fields.get(key), str)), None)
        if text is not None:
            yield from text_passages(f"{path}#{name}", text)
        else:
            cause = record if isinstance(record, Unreadable) else 'it has no "text" field'
            yield Problem(f"{path}, record {number}: {cause}")


def _or_empty(items: Iterator[Passage | Problem], source: str) -> Iterator[Passage | Problem]:
    yield next(items, Problem(f"{source} has no text", lost=False))
    yield from items
