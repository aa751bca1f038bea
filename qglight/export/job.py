"""A harvest into a file, which can be interrupted and which never replaces a document unasked."""

import logging
import os
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

from qglight.documents import Problem, find_files, is_document, read_files
from qglight.errors import InputError, require
from qglight.export import beir
from qglight.export.formats import PAIRS, format_of, save_quiz
from qglight.harvesting.harvester import Harvester
from qglight.harvesting.wanted import Wanted

log = logging.getLogger(__name__)


def harvest_to_file(
    paths: Sequence[Path],
    output: Path,
    format: str | None,
    force: bool,
    wanted: Wanted,
    load: Callable[[], Harvester],
) -> int:
    """Return how many documents could not be read. Until `output` is written, the work stays in a file beside it."""
    format = format_of(output, format, wanted.quiz)
    files = _documents(paths, [output / name for name in beir.FILES] if format == "beir" else [output], force)
    if not any(map(is_document, files)):
        raise InputError(
            "\n".join(p.message for p in read_files(files) if isinstance(p, Problem)) or "nothing to read"
        )
    corpus = beir.Corpus(files) if format == "beir" else None
    partial = output.absolute().with_name(f".{output.absolute().name}.partial")
    folder = next(filter(Path.exists, partial.parents))
    require(
        folder.is_dir() and os.access(folder, os.W_OK),
        f"cannot write {output}: {folder} is not a folder that can be written to",
    )
    harvester = load()  # only now, since it may download a model
    partial.parent.mkdir(parents=True, exist_ok=True)
    with harvester.run(read_files(files, harvester.author.language), wanted, partial) as found:
        items = list(found.items) if wanted.quiz else []
        if items:
            save_quiz(items, output, format)
        elif first := next(found.items, None):
            pairs = chain([first], found.items)
            if corpus:
                corpus.write(output, pairs, harvester.author.language)
            else:
                PAIRS[format](output, pairs)
    partial.unlink()
    log.info(str(found.summary))
    for note in found.summary.notes:
        log.warning(note)
    written = len(items) if wanted.quiz else found.summary.by_source.total()
    require(
        written,
        f"no {'questions' if wanted.quiz else 'pairs'} were found, so nothing was written to {output}",
    )
    blanks, statements = (sum(item.kind == kind for item in items) for kind in ("blank", "true-false"))
    options = sum(bool(item.choices) for item in items) - statements
    kinds = (
        f"true-false: {statements:,}; " * bool(statements) + f"blanks: {blanks:,}; with options: {options:,}"
    )
    kinds = f" ({kinds})" * wanted.quiz
    log.info(f"Wrote {min(written, wanted.count or written):,} to {output}{kinds}")
    if wanted.quiz and written < (wanted.count or 0):
        log.info(
            f"Fewer than wanted: the text has no more. A --min-quality below {wanted.min_quality:g} may add some."
        )
    return found.summary.lost


def _documents(paths: Sequence[Path], targets: Sequence[Path], force: bool) -> list[Path]:
    """The files to read. One inside a folder that is being read is replaced only by `force`, and then is not read."""
    files, paths = find_files(paths), [path.expanduser() for path in paths]
    for target in filter(Path.exists, targets):
        require(not any(map(target.samefile, paths)), "--output would overwrite an input")
        above = [*target.resolve().parents, *(target.parent.resolve() / target.name).parents]
        others = [file for file in files if not target.samefile(file)]
        inside = others != files or any(folder.samefile(path) for folder in above for path in paths)
        require(
            force or not inside,
            f"{target} is in a folder that is being read: choose another --output, or replace it with --force",
        )
        files = others
    return files
