"""Opening a `transformers` model and its tokeniser, and readying them for questions."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn

from qglight.cores.pretrained.codec import MARKER
from qglight.errors import require
from qglight.io.files import read_json
from qglight.io.model_hub import from_pretrained, using_transformers

# Naming the attention keeps a config from naming one, which could be code to fetch.
_OPTIONS = {"attn_implementation": "eager", "dtype": torch.float32}


class Opened(NamedTuple):
    tokenizer: Any
    model: Any


def open_base(name: str | Path, revision: str | None = None) -> Opened:
    """A model to fine-tune. Its tokeniser and config come first, so that a refusal costs no download."""
    tokenizer = from_pretrained("AutoTokenizer", name, revision=revision)
    config = from_pretrained("AutoConfig", name, revision=revision)
    require(config.is_encoder_decoder, f"{name} is a {config.model_type}, which is no encoder-decoder")
    require(
        tokenizer.is_fast,
        f"{name} cannot be a core: its {type(tokenizer).__name__} does not say where its tokens are in the text",
    )
    start: Any = getattr(config, "decoder_start_token_id", None)
    require(
        start is not None,
        f"{name} cannot be a core: its config.json has no decoder_start_token_id. "
        "Set one in a copy of it (for mBART, the id of your language's code).",
    )
    model = _with_weights(name, revision=revision)
    _add_marker(tokenizer, model)
    # The checkpoint's own defaults, such as a summary's least length, do not suit questions.
    model.generation_config = _generation(tokenizer, start)
    return Opened(tokenizer, model)


def open_saved(folder: Path) -> Opened:
    """The model in a core's own folder. If that has no weights in the form of `transformers`, they are unset."""
    tokenizer = from_pretrained("AutoTokenizer", folder)
    if any(folder.glob("model.safetensors*")):
        return Opened(tokenizer, _with_weights(folder))
    config = from_pretrained("AutoConfig", folder)
    with using_transformers() as transformers:
        model = transformers.AutoModelForSeq2SeqLM.from_config(config, trust_remote_code=False, **_OPTIONS)
    if read_json(folder / "config.json").get("tie_word_embeddings") is False:
        output = model.get_output_embeddings()
        output.weight = nn.Parameter(output.weight.detach().clone())
    model.generation_config = _generation(tokenizer, config.decoder_start_token_id)
    return Opened(tokenizer, _fuse_gelu(model))


def is_tied(model: Any) -> bool:
    """The config cannot say: `transformers` 5 calls every T5 tied."""
    return model.get_output_embeddings().weight is model.get_input_embeddings().weight


def _with_weights(name: str | Path, **options: Any) -> Any:
    model, report = from_pretrained(
        "AutoModelForSeq2SeqLM", name, use_safetensors=True, output_loading_info=True, **_OPTIONS, **options
    )
    missing = report["missing_keys"]
    require(not missing, f"{name} lacks weights, such as {min(missing, default='')}")
    return _fuse_gelu(model)


def _generation(tokenizer: Any, start: int) -> Any:
    from transformers import GenerationConfig

    return GenerationConfig(
        decoder_start_token_id=start, eos_token_id=tokenizer.eos_token_id, pad_token_id=tokenizer.pad_token_id
    )


def _add_marker(tokenizer: Any, model: Any) -> None:
    """A new marker starts as an asterisk. T5's spare embeddings are a tenth the size of those that it trained."""
    from transformers import AddedToken

    known = MARKER in tokenizer.get_vocab()
    tokenizer.add_tokens(
        [AddedToken(MARKER, lstrip=True, special=True, normalized=False)], special_tokens=True
    )
    if len(tokenizer) > model.get_input_embeddings().num_embeddings:
        _grow(model, len(tokenizer))
    if not known:
        table, asterisk = model.get_input_embeddings().weight, tokenizer.encode("*", add_special_tokens=False)
        table.data[tokenizer.convert_tokens_to_ids(MARKER)] = table.data[asterisk[-1]]


def _grow(model: Any, tokens: int) -> None:
    """Resizing ties a T5's output layer to its embeddings, so a layer of its own is put back, with mean rows."""
    own = None if is_tied(model) else model.get_output_embeddings().weight.detach().clone()
    with using_transformers():
        model.resize_token_embeddings(tokens, mean_resizing=False)
    if own is not None:
        added = own.mean(dim=0).expand(tokens - len(own), -1)
        model.get_output_embeddings().weight = nn.Parameter(torch.cat([own, added]))


def _fuse_gelu(model: nn.Module) -> nn.Module:
    """Flan-T5 spells GELU out in eight operations. Torch has the same function in one, which is faster."""
    from transformers.activations import NewGELUActivation

    for name, module in list(model.named_modules()):
        if isinstance(module, NewGELUActivation):
            model.set_submodule(name, nn.GELU(approximate="tanh"))
    return model
