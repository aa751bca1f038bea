"""A harvest into a file, which can be interrupted and which never reads or replaces the wrong thing."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from qglight import __version__
from qglight.documents import find_files, is_document, read_files
from qglight.errors import require
from qglight.harvesting.harvester import Harvester, Reading, Wanted, account
from qglight.harvesting.journal import Journal, open_journal
from qglight.harvesting.writers import WRITERS, is_harvest, output_files, output_format
from qglight.io.files import ASSETS
from qglight.models.folder import SHIPPED, describe_model
from qglight.models.runtimes import Runtime

log = logging.getLogger(__name__)


class Models(NamedTuple):
    """The arguments of a `Harvester`."""

    model: str | None = None
    verify: str | bool = False
    device: str | None = None
    runtime: Runtime | None = None


def harvest_to_file(
    paths: Sequence[Path], output: Path, kind: str | None, wanted: Wanted, models: Models
) -> int:
    """Write the pairs to `output`, and return how many documents could not be read."""
    kind = output_format(output, kind)
    with harvesting(paths, output, kind, wanted, models) as (_, journal, reading):
        if written := min(journal.pair_count, wanted.count or journal.pair_count):
            WRITERS[kind](output, journal, wanted.count)
            log.info(f"Wrote {written:,} to {output}")
    require(written, f"no pairs were found, so nothing was written to {output}")
    return reading.lost


@contextmanager
def harvesting(
    paths: Sequence[Path],
    output: Path,
    kind: str,
    wanted: Wanted,
    models: Models,
    through: Callable[[Iterable[Any]], Iterable[Any]] = iter,
) -> Iterator[tuple[Harvester, Journal, Reading]]:
    """A finished harvest, which stays beside `output` unless the block succeeds. What is read goes `through`."""
    files, harvester = _documents(paths, output, kind), Harvester(**models._asdict())
    partial = output.absolute().with_name(f".{output.absolute().name}.partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    with open_journal(partial, _fingerprint(files, models, wanted)) as journal:
        reading = harvester.fill(journal, through(read_files(files)), wanted)
        log.info(account(journal, reading, wanted))
        yield harvester, journal, reading
    partial.unlink()


def _documents(paths: Sequence[Path], output: Path, kind: str) -> list[Path]:
    """The files to read. An earlier harvest at `output` may lie among them, and is not one."""
    named = {path.expanduser().resolve() for path in paths}
    require(output.resolve() not in named, "--output would overwrite an input")
    files = {file.resolve(): file for file in find_files(paths)}
    for target in output_files(output, kind):
        found = files.pop(target.resolve(), None)
        precious = (kind == "beir" and target.exists()) or (found and is_document(found))
        require(
            not precious or (target.resolve() not in named and is_harvest(target)),
            f"{target} is {'among the documents' if found else 'in the way'}, and no harvest wrote it: "
            "choose another --output",
        )
    return list(files.values())


def _fingerprint(files: Sequence[Path], models: Models, wanted: Wanted) -> str:
    weights = [
        *sorted(describe_model(models.model or SHIPPED)[0].iterdir()),
        *sorted(ASSETS.glob("*/*.safetensors")),
    ]
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in (*files, *weights)]
    settings = [models.verify, models.runtime, wanted.per_passage, wanted.min_quality]
    return hashlib.sha256(ascii([__version__, stamps, settings]).encode()).hexdigest()
