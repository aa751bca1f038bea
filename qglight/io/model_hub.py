"""Fetching pretrained models, and loading them with `transformers`."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from textwrap import shorten
from threading import RLock
from typing import Any, NamedTuple

from qglight.errors import InputError, require
from qglight.progress import Bar, NoBar

log = logging.getLogger(__name__)

_FILES = ["*.json", "*.txt", "*.model", "*.spm", "model*.safetensors"]
_WAIT = 30  # seconds
_MAKING = RLock()


class NotDownloaded(InputError):
    """A base is not in the cache, and the hub did not give it."""


class Base(NamedTuple):
    """A pretrained model: a hub id and a commit, or a folder and None."""

    name: str
    revision: str | None = None

    def fetch(self) -> tuple["Base", Path]:
        """Its folder, and a name for those very files that holds when the hub's branch or the working folder moves."""
        if Path(self.name).is_dir():
            return Base(str(Path(self.name).resolve())), Path(self.name)
        require(not Path(self.name).is_absolute(), f"its base model, the folder {self.name}, is gone")
        folder = self._at_hand() or self._download()
        return Base(self.name, folder.name), folder

    def _at_hand(self) -> Path | None:
        with suppress(OSError, ValueError):
            folder = Path(self._snapshot(local_files_only=True))
            return folder if any(folder.glob("model*.safetensors")) else None
        return None

    def _download(self) -> Path:
        """The largest file comes last, so that weights in the cache show that the rest is there too."""
        from huggingface_hub import hf_hub_download, model_info

        try:
            # With no network this fails at once, where the other calls would try six times, and log each.
            model_info(self.name, revision=self.revision, timeout=_WAIT)
            files = sorted(self._snapshot(dry_run=True, tqdm_class=NoBar), key=lambda file: file.file_size)
            require(files, "it has no files that a model is made of")
            size = sum(file.file_size for file in files if file.will_download)
            log.info(f"Downloading {self.name} ({size / 1e6:,.0f} MB). After that it needs no network.")
            for file in files:
                path = hf_hub_download(self.name, file.filename, revision=self.revision, tqdm_class=Bar)
            return Path(path).parent
        except Exception as error:  # the hub's client passes on those of whichever HTTP library it uses
            revision = f" --revision {self.revision}" if self.revision else ""
            cause = shorten(_cause(error.__cause__ or error), 160)
            raise NotDownloaded(
                f"it needs {self.name} from the Hugging Face hub, once, and that failed: {cause}\n"
                f"Connect and try again, or bring the cache of a machine that ran: hf download {self.name}{revision}"
            ) from error

    def _snapshot(self, **options: Any) -> Any:
        from huggingface_hub import snapshot_download

        options |= {"allow_patterns": _FILES, "ignore_patterns": "*/*"}
        return snapshot_download(self.name, revision=self.revision, **options)


@contextmanager
def using_transformers() -> Iterator[Any]:
    """The library, for one thread at a time: while it makes a model, it patches its own classes and torch."""
    with _MAKING:
        import transformers

        transformers.logging.disable_progress_bar()
        logger = logging.getLogger("transformers.modeling_utils")
        logger.addFilter(_is_news)
        try:
            yield transformers
        finally:
            logger.removeFilter(_is_news)


def from_pretrained(kind: str, name: str | Path, **options: Any) -> Any:
    """`transformers.<kind>.from_pretrained`, which here never runs code that comes with a model."""
    # Or a model with .bin weights alone has a bot open a pull request on its repository.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "true"
    with using_transformers() as transformers:
        try:
            return getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **options)
        except (OSError, ValueError, ImportError) as error:
            if options.get("use_safetensors") and "file named model.safetensors" in str(error):
                raise InputError(
                    f"{name} has no safetensors weights, and a .bin file can hold code. If you trust it, open it "
                    "with `transformers`, call `save_pretrained` on it and its tokeniser, and give that folder."
                ) from error
            raise InputError(
                f"cannot load {name}: {_cause(error)}\nGive a hub id that can be reached, or a folder."
            ) from error


def identify(name: str) -> str:
    """A model that has been loaded, in words that change with its weights: a hub id and commit, or a digest."""
    if Path(name).is_dir():
        hasher = hashlib.sha256()
        for path in sorted(file for kind in ("*.safetensors", "*.bin") for file in Path(name).glob(kind)):
            with path.open("rb") as stream:
                hasher.update(hashlib.file_digest(stream, "sha256").digest())
        return hasher.hexdigest()[:8]
    from huggingface_hub import try_to_load_from_cache

    return f"{name}@{Path(str(try_to_load_from_cache(name, 'config.json'))).parent.name[:8]}"


def _is_news(record: logging.LogRecord) -> bool:
    """Every Flan-T5 draws a warning that its output layer stays untied, as it should and as its config says."""
    return "so we will NOT tie them" not in record.getMessage()


def _cause(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:300]
