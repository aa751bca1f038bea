"""Pointers to other people's text, which stays out of this repository.

A pointer is a list of ranges of a source file's characters, with the odd space or mark between them written out.
It depends on no reader, so it finds the same text whatever becomes of ours.
"""

import hashlib
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

Pointer = list[Any]  # [start, end] or a short string

_SHORTEST = 4  # characters that are worth a range


def fetch(source: dict[str, str], prose: Path) -> None:
    """Get the source's repository at its commit, unless `prose` has its folder."""
    if not (prose / source["folder"]).is_dir():
        draft = prose / f".{source['folder']}"
        subprocess.run(["git", "init", "--quiet", draft], check=True)
        for step in (
            ["fetch", "--depth=1", source["repository"], source["commit"]],
            ["checkout", "FETCH_HEAD"],
        ):
            subprocess.run(["git", "-C", draft, *step], check=True)
        draft.rename(prose / source["folder"])


@cache
def characters(file: Path) -> str:
    """What ranges count in: the file with single spaces."""
    return " ".join(file.read_text(encoding="utf-8").split())


def point(text: str, file: Path) -> Pointer:
    whole, pointer, at = characters(file), Pointer(), 0
    while at < len(text):
        length, most = 0, len(text) - at
        while length < most:  # the longest start of the rest that the file has
            middle = (length + most + 1) // 2
            length, most = (middle, most) if text[at : at + middle] in whole else (length, middle - 1)
        if length >= _SHORTEST:
            start = whole.index(text[at : at + length])
            pointer.append([start, start + length])
        elif pointer and isinstance(pointer[-1], str):
            pointer[-1] += text[at]
        else:
            pointer.append(text[at])
        at += length if length >= _SHORTEST else 1
    return pointer


def follow(pointer: Pointer, file: Path) -> str:
    return "".join(part if isinstance(part, str) else characters(file)[slice(*part)] for part in pointer)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
