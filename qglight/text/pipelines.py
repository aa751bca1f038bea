"""Loading spaCy pipelines, and sharing them between threads."""

import gc
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from pathlib import Path
from threading import RLock

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from qglight.errors import InputError

_LONG_RUN = re.compile(r"\S{200}")
_NEW_STRINGS = 50_000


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


class Tagger:
    """A pipeline without the parts that give neither tags nor entities, lent to one thread at a time.

    spaCy keeps every word that it meets, so memory stays flat only if the pipeline is replaced now and then.
    Its own remedy, a memory zone, frees the words under every document of the pipeline, whoever holds it.
    """

    def __init__(self, name: str) -> None:
        self._name, self._lock = name, RLock()
        self._load()

    @contextmanager
    def borrow(self) -> Iterator[Language]:
        """Do not yield while holding it. Documents stay valid afterwards."""
        with self._lock:
            if len(self._nlp.vocab.strings) > self._limit:
                self._load()
                gc.collect()  # a pipeline is full of cycles
            yield self._nlp

    def words(self, text: str) -> list[str]:
        with self.borrow() as nlp:
            return [token.text for token in tokenize(nlp, text) if not token.is_space]

    def _load(self) -> None:
        self._nlp = load_pipeline(self._name, exclude=("parser", "senter", "lemmatizer"))
        known = len(self._nlp.vocab.strings)
        self._limit = known + max(known, _NEW_STRINGS)  # a large pipeline is slow to load


@cache
def tagger(name: str) -> Tagger:
    return Tagger(name)


def tokenize(nlp: Language, text: str) -> Doc:
    """spaCy's rules take quadratic time on a run without spaces, so such runs are tokenised in pieces."""
    cuts = [0, *(match.end() for match in _LONG_RUN.finditer(text)), len(text)]
    if len(cuts) == 2:
        return nlp.make_doc(text)
    pieces = [nlp.make_doc(text[start:end]) for start, end in pairwise(cuts) if start < end]
    return Doc.from_docs(pieces, ensure_whitespace=False)
