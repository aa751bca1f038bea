"""Loading from `transformers`, which is an extra."""

from pathlib import Path
from typing import Any

from qglight.errors import InputError


def from_pretrained(kind: str, name: str | Path, **options: Any) -> Any:
    """`transformers.<kind>.from_pretrained`, which here never runs code that comes with a model."""
    try:
        import transformers
    except ImportError as error:
        raise InputError(f"{name} needs another package: pip install transformers") from error
    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0][:300]
        raise InputError(
            f"cannot load {name}: {cause}\nGive a hub id that can be reached, or a folder."
        ) from error
