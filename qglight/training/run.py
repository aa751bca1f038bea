"""The run folder."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from qglight.errors import InputError, require
from qglight.io.files import read_json, read_yaml, write_json, write_text

FORMAT = 3
RUNS = Path("runs")

_MOVED = {"qglight.inference.folder.Saved": "qglight.models.folder.Saved"}


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def config(self) -> Path:
        return self.folder / "config.yaml"

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def log(self) -> Path:
        return self.folder / "metrics.csv"

    @property
    def scores(self) -> Path:
        return self.folder / "metrics.json"

    @property
    def frozen(self) -> Path:
        """The weights that training began with, if a head has them as its reference."""
        return self.folder / "frozen"

    def checkpoint(self, name: str) -> Path:
        return self.folder / "checkpoints" / f"{name}.ckpt"

    @property
    def facts(self) -> dict[str, Any]:
        """`run.json`: the format, fingerprints of data and plugins and, once training has ended, the "result"."""
        return read_json(self.folder / "run.json")

    @property
    def code(self) -> dict[str, str]:
        """The fingerprints of the plugins that made what the run has learnt: none, until it has kept something."""
        facts = self.facts
        return facts.get("plugins", {}) if "result" in facts or self.checkpoint("last").exists() else {}

    @property
    def settings(self) -> dict[str, Any]:
        """`config.yaml`, as today's `fit` would have written it."""
        settings = read_settings(self.config)
        for name in ("weighting", "metrics", "monitor", "core_weight"):
            settings.get("model", {}).setdefault(name, None)
        return settings

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other fits out. The system drops the lock when a process dies, so none is ever stale."""
        lock = FileLock(self.folder / ".lock", timeout=0)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(f"another fit is working in {self.folder}. Wait for it, or stop it.") from error
        try:
            yield
        finally:
            lock.release()

    def record(self, **facts: Any) -> None:
        write_json(self.folder / "run.json", self.facts | facts)

    def model_digest(self) -> str:
        """It changes whenever the run's model does."""
        hasher = hashlib.sha256()
        for path in sorted(self.model.rglob("[!.]*")):
            if path.is_file():
                with path.open("rb") as stream:
                    hasher.update(hashlib.file_digest(stream, "sha256").digest())
        return hasher.hexdigest()[:32]

    def results(self) -> dict[str, Any]:
        """`metrics.json`, if it is about the model that the run now has."""
        cure = f"run `qglight test --run {self.folder}`"
        require(self.scores.is_file(), f"{self.folder} has not been tested: {cure}")
        results = read_json(self.scores)
        require(
            "model" not in results or not self.model.is_dir() or results["model"] == self.model_digest(),
            f"{self.folder} has been trained further since it was tested: {cure}",
        )
        return results

    def tie_results_to_model(self) -> None:
        """Format 1 did not say which model its scores are about. Call this before the model can change."""
        if self.scores.is_file() and "model" not in (results := read_json(self.scores)):
            write_json(self.scores, results | {"model": self.model_digest()})

    @classmethod
    def create(cls, folder: Path | None, name: str, config: str, **facts: Any) -> Self:
        """Claim `folder`, or a new one under `runs/`. Of two fits that want the same one, only one gets it."""
        if folder is None:
            stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{name}"
            names = (RUNS / (f"{stem}-{number}" if number > 1 else stem) for number in count(1))
            folder = next(filter(_claim, names))
        else:
            require_unused(folder)
            require(_claim(folder), f"another fit has just taken {folder}")
        run = cls(folder)
        write_text(run.config, config)
        write_json(folder / "run.json", {"format": FORMAT, **facts})
        return run

    @classmethod
    def open(cls, folder: Path) -> Self:
        require((folder / "run.json").is_file(), f"{folder} is not a run folder: it has no run.json")
        run = cls(folder)
        version = run.facts.get("format") if isinstance(run.facts, dict) else None
        require(
            isinstance(version, int), f"{folder} is not a qglight run folder: run.json has no format version"
        )
        require(
            run.facts["format"] <= FORMAT, f"{folder} has format {version}, newer than ours: upgrade qglight"
        )
        return run

    @classmethod
    def latest(cls) -> Self:
        folders = [file.parent for file in RUNS.glob("*/run.json")]
        require(
            folders, f"no run under {RUNS}/: pass --run DIR or --model DIR, or train one with `qglight fit`"
        )
        return cls.open(max(folders, key=lambda folder: cls(folder).config.stat().st_mtime_ns))


def read_settings(path: Path) -> dict[str, Any]:
    """A config file, with today's path for each class that has moved since it was stored."""

    def migrated(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: migrated(item) for name, item in value.items()}
        return _MOVED.get(value, value) if isinstance(value, str) else value

    return migrated(read_yaml(path))


def require_unused(folder: Path) -> None:
    require(not folder.is_file(), f"{folder} is a file, so it cannot be the run folder")
    used = folder.is_dir() and any(folder.iterdir())
    require(
        not used, f"{folder} is not empty. Choose another --run, or add --resume to go on with the run in it."
    )


def _claim(folder: Path) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        (folder / "checkpoints").mkdir()
    except FileExistsError:
        return False
    return True
