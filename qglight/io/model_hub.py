"""Loading from `transformers`, which is an extra."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any

from qglight.errors import InputError

_MAKING = RLock()


@contextmanager
def using_transformers(name: str | Path) -> Iterator[Any]:
    """The library, for one thread at a time: while it makes a model, it patches its own classes and torch."""
    with _MAKING:
        try:
            import transformers
        except ImportError as error:
            raise InputError(f"{name} needs another package: pip install transformers") from error
        transformers.logging.disable_progress_bar()
        logger = logging.getLogger("transformers.modeling_utils")
        logger.addFilter(_is_news)
        try:
            yield transformers
        finally:
            logger.removeFilter(_is_news)


def from_pretrained(kind: str, name: str | Path, **options: Any) -> Any:
    """`transformers.<kind>.from_pretrained`, which here never runs code that comes with a model."""
    with using_transformers(name) as transformers:
        try:
            return getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **options)
        except (OSError, ValueError, ImportError) as error:
            cause = str(error).strip().partition("\n")[0][:300]
            raise InputError(
                f"cannot load {name}: {cause}\nGive a hub id that can be reached, or a folder."
            ) from error


def _is_news(record: logging.LogRecord) -> bool:
    """Every Flan-T5 draws a warning that its output layer stays untied, as it should and as its config says."""
    return "so we will NOT tie them" not in record.getMessage()
