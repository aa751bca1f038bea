"""What a fit needs from outside: fetching it, or saying at once all that is missing."""

import importlib
import logging
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import datasets
import requests
import spacy
from filelock import FileLock

from qglight.cores.base import Blueprint, Core
from qglight.cores.recurrent.core import Recurrent
from qglight.errors import InputError, require
from qglight.io.places import cache_folder
from qglight.io.reader import SAMPLE, hub_set
from qglight.text.example import Example
from qglight.training.data.splits import SplitPlan

log = logging.getLogger(__name__)

_PIPELINE = re.compile(r"[a-z]{2,3}_[a-z]+_[a-z]+_[a-z]+")  # as spaCy names its own


def gather(plan: SplitPlan, pipeline: str, blueprint: Blueprint | None) -> None:
    """Fetch the data and the spaCy pipelines. Pipelines are large, so they wait until nothing else is missing."""
    missing = list(dict.fromkeys(_missing_data(plan)))
    named = [pipeline]
    if isinstance(blueprint, Recurrent) and (vectors := blueprint.settings.words.vectors):
        named.append(vectors)
        path = Path(vectors).expanduser()
        missing += [f"no such file of word vectors: {path}"] if path.suffix and not path.exists() else []

    absent = [name for name in dict.fromkeys(named) if _PIPELINE.fullmatch(name) and not _is_here(name)]
    if absent and not missing and _spacy_answers():
        absent = [name for name in absent if not _fetch(name)]
    missing += [
        f"the spaCy pipeline {name!r} is not installed. Run: python -m spacy download {name}"
        for name in absent
    ]
    if len(missing) > 1:
        listed = "".join(f"\n- {' '.join(item.splitlines())}" for item in missing)
        raise InputError(f"{len(missing)} things are missing:{listed}")
    require(not missing, "".join(missing))


def _missing_data(plan: SplitPlan) -> Iterator[str]:
    for source in dict.fromkeys([*plan.sources.values(), *plan.titles.values()]):
        if source in plan.sources.values() and (hub := hub_set(source)):
            try:
                hub.splits()
            except InputError as error:
                yield str(error)
        elif source != SAMPLE and not Path(source).expanduser().is_file():
            yield f"no such file: {source}"


def _is_here(name: str) -> bool:
    return name in spacy.util.get_installed_models() or Path(name).exists()


def _spacy_answers() -> bool:
    """spaCy's downloader would wait on a dead connection for ever."""
    try:
        return (
            not datasets.config.HF_HUB_OFFLINE and requests.head(spacy.about.__compatibility__, timeout=5).ok
        )
    except requests.RequestException:
        return False


def _fetch(name: str) -> bool:
    """spaCy installs only what its own table of pipelines lists."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with FileLock(cache_folder() / f"{name}.lock"):  # of processes that start together, one does the work
        importlib.invalidate_caches()
        if not spacy.util.is_package(name):
            log.info(f"Fetching the spaCy pipeline {name}, as `python -m spacy download {name}` does")
            if subprocess.run([sys.executable, "-m", "spacy", "download", name], stdout=2).returncode:
                return False
    importlib.invalidate_caches()
    # spaCy looked for installed pipelines once, when it was imported.
    spacy.util.registry.models.register(name, func=importlib.import_module(name))
    return True


def warn_if_untagged(core: Core, examples: Iterable[Example]) -> None:
    """Say so if the core embeds tags that the examples lack."""
    features: Sequence[str] = core.settings.encoder.features if isinstance(core, Recurrent) else ()
    fields = {name: field for name, field in (("pos", "pos"), ("entity", "entities")) if name in features}
    sample = list(islice(examples, 1000)) if fields else []
    if empty := [name for name, field in fields.items() if not any(any(getattr(e, field)) for e in sample)]:
        log.warning(
            f"The core reads {' and '.join(empty)} tags, but the spaCy pipeline gave none, so they are constant. "
            "Set --data.source.pipeline to one with a tagger, such as en_core_web_sm, or drop those features."
        )
