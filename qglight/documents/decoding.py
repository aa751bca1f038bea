"""From a document's bytes to its text, as a browser does it."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from turbohtml.detect import Detection, EncodingDetector, detect

from qglight.errors import InputError

NOT_TEXT = "it is not text, or does not say what its encoding is. Save it as UTF-8."

# In a file that names no encoding, a browser expects the one that is usual where the file comes from.
_WESTERN = Detection(tld="uk")


def decoded(markup: bytes) -> str:
    """A byte that the encoding cannot account for becomes U+FFFD."""
    return markup.decode(detect(markup, _WESTERN).codec or "utf-8").removeprefix("\ufeff")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """As `decoded`, for a text of any size, gzipped if it is named so."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as raw:
            detector = EncodingDetector(_WESTERN)
            while chunk := raw.read(io.DEFAULT_BUFFER_SIZE):
                detector.feed(chunk.replace(b"<", b" "))  # a <meta> tag that a text quotes declares nothing
            raw.seek(0)
            with io.TextIOWrapper(raw, detector.close().encoding or "utf-8", "replace") as stream:
                if stream.read(1) != "\ufeff":
                    stream.seek(0)
                yield stream
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}") from error
