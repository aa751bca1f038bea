"""Finding documents, and handing each to its reader."""

import io
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from itertools import chain
from pathlib import Path

from qglight.documents import plain
from qglight.documents.assembly import passages
from qglight.documents.blocks import Block
from qglight.documents.limits import MAX_FILE, check_size
from qglight.documents.passage import LeftOut, Passage, Problem
from qglight.documents.records import Record, records
from qglight.errors import InputError, require
from qglight.io.formats import suffix

log = logging.getLogger(__name__)

Items = Iterator[Passage | Problem | LeftOut]

# The module that reads each kind of file. It is imported when the first such file is met.
_READERS = {
    name: module
    for module, names in {
        "plain": ".txt .text",
        "markdown": ".md .markdown .mdx",
        "records": ".jsonl .ndjson",
        "html": ".html .htm .xhtml",
        "pdf": ".pdf",
        "word": ".docx",
        "slides": ".pptx",
        "epub": ".epub",
    }.items()
    for name in names.split()
}
_GZIPPED = ("plain", "markdown", "records")
_KINDS = "PDF, DOCX, PPTX, HTML, EPUB, Markdown, text or JSON lines"
_OTHER_DOCUMENTS = (
    ".doc .docm .odt .rtf .pages .ppt .pptm .odp .key .mobi .azw3 .djvu .xps .rst .adoc .tex".split()
)


def read_documents(*paths: str | Path, texts: Iterable[str] = (), language: str = "en") -> Iterator[Passage]:
    """The passages in files, in folders of them, and in `texts`, each read when it is asked for.

    A document that cannot be read is named in the log, and the rest go on.

    Args:
        language: A code such as "en". Passages in other languages are skipped.
    """
    given = enumerate([texts] if isinstance(texts, str) else texts, 1)
    from_texts = chain.from_iterable(read_text(text, f"text {number}", language) for number, text in given)
    return _logging_problems(chain(read_files(find_files(paths), language), from_texts))


def _logging_problems(items: Items) -> Iterator[Passage]:
    for item in items:
        if isinstance(item, Passage):
            yield item
        elif isinstance(item, Problem):
            log.warning(item.message)


def find_files(paths: Sequence[str | Path]) -> list[Path]:
    """The files named, and those in the folders named, each once. A folder's hidden files are left out."""
    files = []
    for path in (Path(path).expanduser() for path in paths):
        require(path.exists(), f"no such file or folder: {path}")
        if path.is_dir():
            inside = [file for file in sorted(path.rglob("*")) if file.is_file()]
            # Office keeps a lock file, "~$name", beside an open document.
            found = [
                f for f in inside if not any(p.startswith((".", "~$")) for p in f.relative_to(path).parts)
            ]
            require(found, f"{path} holds no files")
            files += found
        else:
            files.append(path)
    return list({file.resolve(): file for file in files}.values())


def is_document(path: Path) -> bool:
    reader = _READERS.get(suffix(path))
    return reader in _GZIPPED if path.suffix.lower() == ".gz" else reader is not None


def is_records(path: Path) -> bool:
    return _READERS.get(suffix(path)) == "records"


def read_files(files: Sequence[Path], language: str = "en") -> Items:
    """As `read_file` on each, but a folder's pictures and the like are named a kind at a time."""
    others = defaultdict(list)
    if any(map(is_document, files)) or len(files) > 3:
        for file in files:
            if not is_document(file) and suffix(file) not in _OTHER_DOCUMENTS:
                others[suffix(file)].append(file)
    for group in others.values():
        names = ", ".join(map(str, group[:3])) + (f" and {len(group) - 3:,} more" if group[3:] else "")
        yield Problem(f"left out, not being {_KINDS}: {names}", lost=not any(map(is_document, files)))
    grouped = set(chain.from_iterable(others.values()))
    for file in files:
        if file not in grouped:
            yield from read_file(file, language)


def read_file(path: Path, language: str = "en") -> Items:
    """A file's passages, and what kept any from being read. No fault of the file is raised."""
    return _guarded(_file(path, language), str(path))


def read_text(text: str, source: str = "text", language: str = "en", title: str = "") -> Items:
    """As `read_file`, for plain text. Without a `title` or a heading, the source is the title."""
    return _guarded(_text(Record(source, title, text), source, language), source)


def read_record(record: Record, path: Path, language: str = "en") -> Items:
    """As `read_file`, for one record of that file."""
    return _guarded(_text(record, _name(path), language), record.source)


def _name(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def _text(record: Record, name: str, language: str) -> Items:
    blocks = chain([Block("title", record.title)], plain.blocks(io.StringIO(record.text, newline=None)))
    yield from passages(blocks, record.source, name, language)


def _file(path: Path, language: str) -> Items:
    require(is_document(path), f"it is not {_KINDS}. Save it as one of those.")
    reader, name = _READERS[suffix(path)], _name(path)
    if path.is_file() and not path.stat().st_size:
        yield Problem(f"{path} has no text", lost=False)
    elif reader == "records":
        item = None
        for item in records(path):
            yield from (read_record(item, path, language) if isinstance(item, Record) else [item])
        yield from [] if item else [Problem(f"{path} has no text", lost=False)]
    else:
        if reader != "plain":
            check_size(path.stat().st_size, MAX_FILE)
        yield from passages(
            import_module(f"qglight.documents.{reader}").read(path), str(path), name, language
        )


def _guarded(items: Items, source: str) -> Items:
    """Libraries raise all manner of errors on a damaged file, and none may end the reading of the others."""
    try:
        yield from items
    except InputError as error:
        yield Problem(str(error) if str(error).startswith(source) else f"cannot read {source}: {error}")
    except ImportError:  # a broken install is no fault of the file
        raise
    except Exception as error:
        log.debug(f"Reading {source} failed", exc_info=True)
        detail = " ".join(str(error).split())[:200] or type(error).__name__
        cause = getattr(error, "strerror", None) or f"it is damaged, or not what its name says ({detail})"
        yield Problem(f"cannot read {source}: {cause}")
