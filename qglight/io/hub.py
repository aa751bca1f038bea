"""Data sets on the Hugging Face hub, or in a local folder of the same layout."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from qglight.errors import InputError, require
from qglight.io.formats import suffix

_PART = r"\w[\w.-]*"
_NAME = re.compile(rf"(?P<name>{_PART}/{_PART})(?:/(?P<config>{_PART}))?(?:@(?P<revision>\w[\w./-]*))?")
_SPLIT = re.compile(r"(.+?):(\w+(?:[\[+ ][^/\\]*)?)")
_OFFLINE_SWITCH = threading.Lock()


@dataclass(frozen=True)
class HubSet:
    """Written `owner/name[/config][@revision][:split]` or `folder[:split]`. A split may be `train[:10%]+test`."""

    name: str
    config: str | None
    split: str | None
    revision: str | None = None

    @classmethod
    def parse(cls, source: str) -> Self | None:
        name, split = source, None
        if match := _SPLIT.fullmatch(source):
            name, split = match[1], match[2]
        if (folder := Path(name).expanduser()).is_dir():
            return cls(str(folder), None, split)
        # A path into a folder that exists is a mistyped file name, which is no business of the hub's.
        if (match := _NAME.fullmatch(name)) and not Path(name.partition("@")[0]).parent.exists():
            return cls(match["name"], match["config"], split, match["revision"])
        return None

    def splits(self) -> dict[str, Any]:
        """Each split as a `Dataset`, or as the list of its files where `datasets` would change their text."""
        import datasets

        # `datasets` retries a dead connection for half a minute. Offline, it uses its cache or fails at once.
        with _OFFLINE_SWITCH:
            offline, local = datasets.config.HF_HUB_OFFLINE, Path(self.name).is_dir()
            datasets.config.HF_HUB_OFFLINE = offline or local or not _answers(datasets.config.HF_ENDPOINT)
            try:
                return self._load(local)
            except Exception as error:  # the hub's clients raise many unrelated types
                cause = str(error).strip().partition("\n")[0]
                if local:
                    raise InputError(f"{self.name} is a folder, but not a data set: {cause}") from error
                if datasets.config.HF_HUB_OFFLINE:
                    cause = "it is out of reach, and no usable copy is cached"
                raise InputError(
                    f"cannot get {self.name} from the Hugging Face hub: {cause}\n"
                    "To use local files, pass --data.train FILE and --data.test FILE (for generate, --input FILE)."
                ) from error
            finally:
                datasets.config.HF_HUB_OFFLINE = offline

    def _load(self, local: bool) -> dict[str, Any]:
        import datasets

        # Offline, `datasets` takes the newest copy of whichever revision, so each gets a cache of its own.
        revisions = Path(datasets.config.HF_DATASETS_CACHE, "revisions")
        cache = str(revisions / quote(self.revision, safe="")) if self.revision else None
        name = str(Path(self.name).absolute()) if local else self.name  # a folder "csv" is not the builder
        builder = datasets.load_dataset_builder(name, self.config, revision=self.revision, cache_dir=cache)

        # It guesses the types of text, so that 007 becomes 7.0.
        files = builder.config.data_files or {}
        kinds = {suffix(Path(file)) for file in chain(*files.values())}
        if kinds and kinds <= {".csv", ".tsv", *((".json", ".jsonl", ".ndjson") if local else ())}:
            fetch = list if local else datasets.DownloadManager().download
            return {str(split): list(map(Path, fetch(list(names)))) for split, names in files.items()}
        require(files or builder.info.builder_name != "csv", "the cached copy has lost its cells' text")
        builder.download_and_prepare()
        return dict(builder.as_dataset())

    def records(self, read: Callable[[Path], Iterable[Any]]) -> Iterator[Any]:
        """The records of the chosen split. `read` gives those of one file."""
        from datasets import ReadInstruction

        splits, wanted = self.splits(), self.split or "train"

        def whole(name: str) -> Iterable[Any]:
            require(name in splits, f"{self.name} has no split {name!r}; it has {', '.join(splits)}")
            split = splits[name]
            return chain.from_iterable(map(read, split)) if isinstance(split, list) else split

        for part in wanted.replace(" ", "").split("+"):
            name, sliced, _ = part.partition("[")
            if not sliced:
                yield from whole(name)
                continue
            records: Any = list(whole(name)) if isinstance(splits.get(name), list) else whole(name)
            try:
                [span] = ReadInstruction.from_spec(part).to_absolute({name: len(records)})
            except ValueError as error:
                raise InputError(
                    f"cannot read the split {part!r}: write {name}[:100] or {name}[:10%]"
                ) from error
            yield from islice(records, span.from_, span.to)


def _answers(hub: str) -> bool:
    from huggingface_hub import get_session

    try:
        get_session().head(hub, timeout=10)
    except Exception:  # whichever its HTTP library raises
        return False
    return True
