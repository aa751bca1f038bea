"""Pretrained word vectors, from a spaCy pipeline or a GloVe text file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from qglight.errors import InputError, require
from qglight.io.files import reading
from qglight.text.pipelines import load_pipeline
from qglight.text.words import key


def read_vectors(source: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each word once, in its first spelling. Both kinds of source list common words first."""
    seen = set()
    path = Path(source).expanduser()
    is_file = path.is_file() or (bool(path.suffix) and not path.is_dir())
    for word, vector in _glove(path) if is_file else _spacy(source):
        if key(word) not in seen and word.split() == [word]:
            seen.add(key(word))
            yield word, vector
    require(seen, f"{source} has no word vectors. spaCy's _md and _lg pipelines have them.")


def _spacy(name: str) -> Iterator[tuple[str, np.ndarray]]:
    components = ("tok2vec", "tagger", "morphologizer", "parser", "senter", "attribute_ruler", "lemmatizer")
    vocab = load_pipeline(name, exclude=(*components, "ner")).vocab
    for word, row in vocab.vectors.key2row.items():
        yield vocab.strings[word], vocab.vectors.data[row]


def _glove(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    require(path.is_file(), f"no such file of word vectors: {path}")
    size = 0
    with reading(path) as stream:
        for number, line in enumerate(stream, 1):
            cells = line.rstrip().split(" ")
            if not line.strip() or (not size and len(cells) == 2 and "".join(cells).isdigit()):
                continue  # word2vec and fastText files open with their shape
            size = size or len(cells) - 1
            try:
                vector = np.array(cells[-size:], dtype=np.float32)  # a few GloVe words hold spaces
                require(len(cells) > size and np.isfinite(vector).all(), "")
            except ValueError as error:
                raise InputError(f"{path}, line {number}: expected a word and {size} numbers") from error
            yield " ".join(cells[:-size]), vector
