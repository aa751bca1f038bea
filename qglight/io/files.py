"""Reading text, and writing files that appear whole or not at all."""

import gzip
import json
import os
import re
import shutil
import time
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import yaml

from qglight.errors import InputError, require

ASSETS = Path(__file__).parent.parent / "assets"

# Windows replaces no file that is open, and scanners, backups and other readers have one open for a moment.
_WAITS = (0.01, 0.04, 0.15, 0.3, 0.5)
# Text that only looks escaped is escaped too, so that taking one apostrophe off always gives the text back.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-=+@－＝＋＠])")


@contextmanager
def reading(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    """Open UTF-8 text, gzipped if it is named so."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline=newline) as stream:
            yield stream
    except UnicodeDecodeError as error:
        advice = " (in Excel: 'CSV UTF-8')" if {".csv", ".tsv"} & {*map(str.lower, path.suffixes)} else ""
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8{advice}.") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}") from error


def read_lines(path: Path) -> list[str]:
    with reading(path) as stream:
        return [line.rstrip("\n") for line in stream]


def without_blank_end(*files: list[str]) -> list[list[str]]:
    """Parallel lines, up to the last row that has text in any file. Before that, a blank line is a row."""
    rows = max((row for lines in files for row, line in enumerate(lines, 1) if line.strip()), default=0)
    return [lines[:rows] for lines in files]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft path to fill with a file or a folder. It becomes `path` only if the block succeeds.

    What is replaced keeps its permissions, and a symbolic link is written through. No system call swaps one
    full folder for another, so a folder that exists is replaced a file at a time.
    """
    if path.exists() and not (path.is_file() or path.is_dir()):  # a pipe or a device must stay one
        yield path
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:50]}.{uuid.uuid4().hex[:12]}.draft")
    try:
        if target.is_file():
            draft.touch(0o600)  # the file may be private
        yield draft
        files = [file for file in (draft, *draft.rglob("*")) if file.is_file()]
        for file in files:
            with file.open("rb+") as stream:
                os.fsync(stream.fileno())
        if draft.is_dir() and target.is_dir():
            for file in files:
                _replace(target / file.relative_to(draft), file)
        else:
            _replace(target, draft)
    except OSError as error:
        if error.filename and draft.name not in str(error.filename):
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        _remove(draft)


def _replace(target: Path, draft: Path) -> None:
    if target.is_symlink() and target.exists():
        with atomic(target) as beside:  # the link may lead to another file system
            shutil.copyfile(draft, beside)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_file():
        old = target.stat()
        for owner in ((-1, old.st_gid), (old.st_uid, -1)) if hasattr(os, "chown") else ():
            with suppress(OSError):  # only root may give a file away
                os.chown(draft, *owner)
        with suppress(OSError):  # some file systems have no modes
            shutil.copymode(target, draft)
    for wait in _WAITS:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(wait)
    draft.replace(target)


def remove_drafts(folder: Path) -> None:
    """Clear away what a killed process was in the middle of writing."""
    for draft in list(folder.rglob(".*.draft")):
        _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def read_json(path: Path) -> Any:
    return _parsed(path, json.loads, "JSON")


def _parsed(path: Path, parse: Callable[[str], Any], language: str) -> Any:
    with reading(path) as stream:
        text = stream.read()
    try:
        return parse(text)
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply to be read") from error
    except (ValueError, yaml.YAMLError) as error:  # ValueError: an endless integer, or a 13th month
        raise InputError(f"{path} is not valid {language}: {' '.join(str(error).split())}") from error


def read_yaml(path: Path) -> dict[str, Any]:
    settings = _parsed(path, yaml.safe_load, "YAML") or {}
    require(isinstance(settings, dict), f"{path} should hold settings, as in `name: value`")
    return settings


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=2) + "\n")


def json_line(value: Any) -> str:
    """Dates and the like become text, and half a surrogate pair, which UTF-8 cannot hold, stays an escape."""
    return (
        json.dumps(value, ensure_ascii=False, default=str).encode(errors="backslashreplace").decode() + "\n"
    )


def as_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which keeps it text."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def from_cell(cell: str) -> str:
    """The text that `as_cell` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def stamps(files: Iterable[Path]) -> list[tuple[str, int, int]]:
    """What changes when any of the files does, for a setting that is a model."""
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(files)]
