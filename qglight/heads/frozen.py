"""Models that a head consults and does not train. A checkpoint holds only a digest of each."""

import copy
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import safetensors.torch
import torch

from qglight.cores.base import Core, Record
from qglight.errors import InputError, require
from qglight.io.files import atomic
from qglight.models.folder import describe_core, describe_model, load_model


class Consulted(ABC):
    """Make one an attribute of a head. Training then opens it, and holds a resumed run to the same model.

    Attributes:
        name: A model folder, a run folder, or a bundled model such as "qglight:t5".
        digest: Of the model's files, once it has been opened or a checkpoint has named it.
    """

    def __init__(self, name: str | None) -> None:
        self.name, self.digest = name and str(name), ""

    @abstractmethod
    def open(self, core: Core) -> None:
        """Get ready to serve the training of `core`, unless that is done."""

    @abstractmethod
    def expect(self, digest: str, folders: Sequence[Path]) -> None:
        """Be the model that a checkpoint names. What `keep` wrote may be in one of `folders`."""

    def keep(self, folder: Path) -> None:  # noqa: B027
        """Write whatever a resume could find nowhere else."""

    def check_folder(self) -> None:
        """Note what the named folder holds, or refuse it if that is not what it held before."""
        cure = "Restore it, give the head its new place, or start a new run"
        try:
            folder, _ = describe_model(self.name or "")
        except InputError as error:
            raise InputError(
                f"{error}. This run's heads learn from it. {cure}" if self.digest else error
            ) from error
        hasher = hashlib.sha256()
        for path in sorted(file for file in folder.glob("[!.]*") if file.is_file()):
            with path.open("rb") as stream:
                hasher.update(hashlib.file_digest(stream, "sha256").digest())
        digest = hasher.hexdigest()[:32]
        require(self.digest in ("", digest), f"{self.name} is not the model that this run began with. {cure}")
        self.digest = digest


class Frozen(Consulted):
    """A reference or teacher with the core's vocabulary. It has no dropout, and gets no gradients.

    Args:
        name: By default, the core as it was before its first step. A copy of that is kept with the run. With
            adapters only they are copied, so a new adapter's reference is the base, and a tuned one's is itself.
    """

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name)
        self._core: Core | None = None
        self._folders: Sequence[Path] = ()

    def rerun(self, record: Record) -> Record:
        """What this model makes of the record's rows and questions."""
        self.open(record.core)
        assert self._core is not None
        core, batch = self._core, record.batch
        if core.device != record.core.device:
            with torch.inference_mode(False):
                core.to(record.core.device)
        if core.codec is not record.core.codec:
            tensors = core.batch(batch.examples).tensors
            if hasattr(tensors, "targets"):  # a sample's tokens need not be those that its text would get
                tensors = tensors._replace(targets=batch.tensors.targets)
            batch = replace(batch, tensors=tensors)
        return core(batch)

    def open(self, core: Core) -> None:
        if self._core is None:
            with _aside():
                self._core = (
                    (self._named(core) if self.name else self._start(core)).eval().requires_grad_(False)
                )

    def expect(self, digest: str, folders: Sequence[Path]) -> None:
        self._core = self._core if digest == self.digest else None
        self.digest, self._folders = digest, folders

    def keep(self, folder: Path) -> None:
        if self._core and not self.name and not self._file(folder).is_file():
            with atomic(self._file(folder)) as draft:
                draft.write_bytes(_weights(self._core))

    def _named(self, core: Core) -> Core:
        self.check_folder()
        other = load_model(self.name or "").core
        self.check_folder()  # a run may have saved a better model meanwhile
        require(
            same_vocabulary(core, other),
            f"{self.name} has another vocabulary than the model in training, so their tokens cannot be compared.\n"
            "Start training from it, or learn from its questions with Distillation and level=sequence.",
        )
        if not _base_of(core) or describe_core(core) != describe_core(other):
            return other
        (twin := _twin(core)).load_state_dict(other.state_dict())
        return twin

    def _start(self, core: Core) -> Core:
        twin = _twin(core)
        if not self.digest:
            self.digest = _digest(_weights(twin))
            return twin
        files = [self._file(folder) for folder in self._folders]
        for weights in (file.read_bytes() for file in files if file.is_file()):
            if _digest(weights) == self.digest:
                twin.load_state_dict(safetensors.torch.load(weights))
                return twin
        raise InputError(
            f"{files[0]} is missing or damaged. It is the model that training began with, which a head needs. "
            "Restore it, or start a new run."
        )

    def _file(self, folder: Path) -> Path:
        return folder / f"{self.digest}.safetensors"


def same_vocabulary(one: Core, other: Core) -> bool:
    """Where a codec does not list its tokens, the two cores have to have learnt the same."""
    tokens = one.codec.output_tokens()
    if type(one.codec) is not type(other.codec):
        return False
    return one.describe() == other.describe() if tokens is None else tokens == other.codec.output_tokens()


def _base_of(core: Core) -> list[torch.nn.Parameter]:
    """The weights under an adapter, which are neither trained nor stored."""
    stored = core.state_dict()
    return [weight for name, weight in core.named_parameters() if name not in stored]


def _twin(core: Core) -> Core:
    """A copy that shares what training does not change."""
    return copy.deepcopy(core, {id(part): part for part in (core.codec, *_base_of(core))})


def _weights(core: Core) -> bytes:
    return safetensors.torch.save(
        {name: weight.to("cpu", copy=True).contiguous() for name, weight in core.state_dict().items()}
    )


def _digest(weights: bytes) -> str:
    return hashlib.sha256(weights).hexdigest()[:32]


@contextmanager
def _aside() -> Iterator[None]:
    """Making a model neither changes what a seed trains, nor depends on when it is done."""
    with torch.inference_mode(False), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        yield
