"""Loading spaCy pipelines."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import spacy
from spacy.language import Language

from qglight.errors import InputError


def load_pipeline(name: str, exclude: Iterable[str]) -> Language:
    """Load `blank:LANGUAGE`, an installed pipeline or a pipeline's folder.

    `spacy.load` imports whatever package it is given. A model folder can name the pipeline, so only
    packages that announce themselves as spaCy pipelines are passed on, and only spaCy's own languages.
    """
    language = name.removeprefix("blank:")
    if language != name:
        if not (language.isalpha() and (Path(spacy.__file__).parent / "lang" / language).is_dir()):
            raise InputError(f"spaCy has no language {language!r}")
        try:
            return spacy.blank(language)
        except ImportError as error:
            raise InputError(f"spaCy's {name} needs another package: {error}") from error
    if name in spacy.util.get_installed_models():
        return spacy.load(name, exclude=list(exclude))
    if (Path(name) / "config.cfg").is_file():
        return spacy.load(Path(name), exclude=list(exclude))
    raise InputError(f"the spaCy pipeline {name!r} is not installed. Run: python -m spacy download {name}")


@cache
def tagger(name: str) -> Language:
    """The pipeline without the parts that give neither tags nor entities."""
    return load_pipeline(name, exclude=("parser", "senter", "lemmatizer"))
