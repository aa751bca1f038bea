"""A pretrained model in int8 on a CPU, through CTranslate2. It is converted once, into the cache."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import torch
from filelock import FileLock

from qglight.cores.base import Core
from qglight.cores.pretrained.codec import PieceCodec
from qglight.cores.pretrained.core import Pretrained
from qglight.errors import InputError
from qglight.io.files import atomic, read_json, remove_drafts, write_json
from qglight.io.model_hub import from_pretrained, using_transformers
from qglight.io.places import cache_folder
from qglight.models.folder import load_model
from qglight.search import Decoding
from qglight.text.annotate import Window
from qglight.text.example import Example, Question

log = logging.getLogger(__name__)

_CODEC = "codec.json"
_KEPT = 6  # conversions, which are large, and of which a sweep makes one a trial
_BATCH_TOKENS = 800  # a worker's memory grows with them, and its speed hardly does beyond
_WORKERS = 4  # each has a batch in memory, so further cores share their work


class Unconvertible(InputError):
    """CTranslate2 does not know this kind of model, or the cache cannot take its conversion."""


@dataclass(frozen=True)
class Int8Model:
    """A `Writer` that holds none of the model's torch weights."""

    translator: Any
    codec: PieceCodec
    source: Window
    decoding: Decoding

    device: ClassVar = torch.device("cpu")

    def write(self, examples: Sequence[Example], count: int, batch_size: int) -> list[list[Question]]:
        names, tokenizer = self.codec.tokenizer.convert_ids_to_tokens, self.codec.tokenizer
        beam = max(self.decoding.beam, count)
        results = self.translator.translate_batch(
            [names(self.codec.ids(example)) for example in examples],
            max_batch_size=_BATCH_TOKENS,  # it sorts them by length
            batch_type="tokens",
            beam_size=beam,
            patience=self.decoding.patience,
            num_hypotheses=beam,
            length_penalty=self.decoding.length_penalty,
            max_input_length=0,
            max_decoding_length=self.decoding.max_length,
            no_repeat_ngram_size=3,
            suppress_sequences=[
                [name] for name in names(sorted(self.codec.special - {tokenizer.eos_token_id}))
            ],
            return_scores=True,
        )
        return [self._distinct(*pair)[:count] for pair in zip(results, examples, strict=True)]

    def _distinct(self, result: Any, example: Example) -> list[Question]:
        scores: dict[str, float] = {}
        for tokens, score in zip(result.hypotheses, result.scores, strict=True):
            scores.setdefault(
                self.codec.decode(self.codec.tokenizer.convert_tokens_to_ids(tokens), example), score
            )
        return [Question(text, score) for text, score in scores.items()]


def open_int8(folder: Path, source: Window, decoding: Decoding) -> Int8Model:
    return Int8Model(
        *open_converted(lambda: _digest(folder), lambda: load_model(folder).core), source, decoding
    )


def open_converted(identify: Callable[[], str], load: Callable[[], Core]) -> tuple[Any, PieceCodec]:
    """A translator and its codec. `identify` changes with the weights, and `load` is called only to convert them."""
    import ctranslate2

    def name() -> str:
        return hashlib.sha256(f"{ctranslate2.__version__} {identify()}".encode()).hexdigest()[:32]

    store = cache_folder() / "int8"
    with ExitStack() as held:
        with suppress(OSError):  # from a read-only cache, nothing is removed while it is read
            store.mkdir(parents=True, exist_ok=True)
            held.enter_context(
                FileLock(store / ".lock")
            )  # of processes that start together, one does the work
        while not (converted := store / name()).is_dir():
            _convert(load(), converted, name)
        with suppress(OSError):
            converted.touch()
            for stale in sorted(store.glob("[!.]*"), key=lambda path: -path.stat().st_mtime_ns)[_KEPT:]:
                shutil.rmtree(stale.rename(store / ".stale.draft"))
        try:
            workers = min(torch.get_num_threads(), _WORKERS)
            each = torch.get_num_threads() // workers
            translator = ctranslate2.Translator(str(converted), inter_threads=workers, intra_threads=each)
            tokenizer = from_pretrained("AutoTokenizer", converted / "tokenizer")
            codec = PieceCodec(tokenizer, **read_json(converted / _CODEC))
        except (RuntimeError, InputError) as error:
            raise InputError(f"{converted} is damaged. Delete it, and it will be made again.") from error
    return translator, codec


def _digest(folder: Path) -> str:
    hasher = hashlib.sha256()
    for path in sorted(file for file in folder.glob("[!.]*") if file.is_file()):
        with path.open("rb") as stream:
            hasher.update(hashlib.file_digest(stream, "sha256").digest())
    return hasher.hexdigest()


def _convert(core: Core, converted: Path, name: Callable[[], str]) -> None:
    assert isinstance(core, Pretrained)
    if name() != converted.name:  # a run saved a better model meanwhile
        return
    core.merge()
    try:
        remove_drafts(converted.parent)
        with atomic(converted) as draft, using_transformers():
            _converter(core).convert(str(draft), quantization="int8")
            core.codec.tokenizer.save_pretrained(draft / "tokenizer")
            write_json(draft / _CODEC, {"prefix": core.prefix, "max_pieces": core.codec.max_pieces})
    except OSError as error:
        raise Unconvertible(
            f"The model's int8 copy cannot be kept in {converted.parent} ({error.strerror}; "
            "QGLIGHT_CACHE can name another folder)"
        ) from error
    log.info(f"Converted the model to int8, and kept it in {converted}")


def _converter(core: Pretrained) -> Any:
    """CTranslate2's own would load the model again from files, and an adapter's merged weights are in none."""
    from ctranslate2.converters import Converter, transformers

    config = core.model.config
    loader = transformers._MODEL_LOADERS.get(type(config).__name__)
    if loader is None:
        raise Unconvertible(f"CTranslate2 cannot run a {config.model_type} in int8")
    if config.model_type in ("bart", "mbart"):  # it reads this setting, which only old configs have
        config.normalize_before = config.model_type == "mbart"

    class FromMemory(Converter):
        @torch.no_grad()
        def _load(self) -> Any:
            try:
                return loader(core.model, core.codec.tokenizer)
            except (AttributeError, KeyError, ValueError) as error:
                raise Unconvertible(
                    f"CTranslate2 cannot convert this {config.model_type} ({error!r})"
                ) from error

    return FromMemory()
