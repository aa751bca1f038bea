"""Data sets on the Hugging Face hub, or in a local folder of the same layout."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from qglight.errors import InputError

_NAME = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*)(?:/(?P<config>\w[\w.-]*))?")


@dataclass(frozen=True)
class HubSet:
    """Written `owner/name[/config][:split]` or `folder[:split]`."""

    name: str
    config: str | None
    split: str | None

    @classmethod
    def parse(cls, source: str) -> Self | None:
        name, split = source, None
        if match := re.fullmatch(r"(.+):(\w+)", source):
            name, split = match[1], match[2]
        if Path(name).is_dir():
            return cls(name, None, split)
        # A path into a folder that exists is a mistyped file name, which is no business of the hub's.
        if (match := _NAME.fullmatch(name)) and not Path(name).parent.exists():
            return cls(match["name"], match["config"], split)
        return None

    def splits(self) -> Any:
        import datasets

        # `datasets` retries a dead connection for half a minute. Offline, it uses its cache or fails at once.
        offline = datasets.config.HF_HUB_OFFLINE
        datasets.config.HF_HUB_OFFLINE = (
            offline or Path(self.name).is_dir() or not _answers(datasets.config.HF_ENDPOINT)
        )
        try:
            return datasets.load_dataset(self.name, self.config)
        except Exception as error:  # the hub's clients raise many unrelated types
            cause = str(error).strip().partition("\n")[0]
            if Path(self.name).is_dir():
                raise InputError(f"{self.name} is a folder, but not a data set: {cause}") from error
            if datasets.config.HF_HUB_OFFLINE:
                cause = "it is out of reach, and no copy is cached"
            raise InputError(
                f"cannot get {self.name} from the Hugging Face hub: {cause}\n"
                "To use local files, pass --data.train FILE and --data.test FILE (for generate, --input FILE)."
            ) from error
        finally:
            datasets.config.HF_HUB_OFFLINE = offline

    def records(self) -> Iterator[Any]:
        splits, split = self.splits(), self.split or "train"
        if split not in splits:
            raise InputError(f"{self.name} has no split {split!r}; it has {', '.join(splits)}")
        yield from splits[split]


def _answers(hub: str) -> bool:
    from huggingface_hub import get_session

    try:
        get_session().head(hub, timeout=10)
    except Exception:  # whichever its HTTP library raises
        return False
    return True
