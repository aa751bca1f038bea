"""Reading text, and writing files that appear whole or not at all."""

import gzip
import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import yaml

from qglight.errors import InputError, require

ASSETS = Path(__file__).parent.parent / "assets"


@contextmanager
def reading(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    """Open UTF-8 text, gzipped if it is named so."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline=newline) as stream:
            yield stream
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8').") from error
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

    No system call swaps one full folder for another, so a folder that exists is replaced a file at a time.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
        files = [file for file in (draft, *draft.rglob("*")) if file.is_file()]
        for file in files:
            with file.open("rb+") as stream:
                os.fsync(stream.fileno())
        if draft.is_dir() and path.is_dir():
            for file in files:
                target = path / file.relative_to(draft)
                target.parent.mkdir(exist_ok=True)
                file.replace(target)
        else:
            draft.replace(path)
    except OSError as error:
        if error.filename and draft.name not in str(error.filename):
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        _remove(draft)


def remove_drafts(folder: Path) -> None:
    """Clear away what a killed process was in the middle of writing."""
    for draft in list(folder.rglob(".*.draft")):
        _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def read_json(path: Path) -> Any:
    with reading(path) as stream:
        try:
            return json.load(stream)
        except json.JSONDecodeError as error:
            raise InputError(f"{path} is not valid JSON: {error}") from error


def read_yaml(path: Path) -> dict[str, Any]:
    with reading(path) as stream:
        try:
            settings = yaml.safe_load(stream) or {}
        except yaml.YAMLError as error:
            raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    require(isinstance(settings, dict), f"{path} should hold settings, as in `name: value`")
    return settings


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=2) + "\n")


def json_line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) + "\n"


def as_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which keeps it text."""
    risky = isinstance(value, str) and (
        value[:1] in ("\t", "\r") or value.lstrip()[:1] in ("=", "+", "-", "@")
    )
    return f"'{value}" if risky else value
