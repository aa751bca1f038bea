"""The pretrained core: any encoder-decoder of `transformers`, with gated fusion for the heads' sentence vector."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qglight.cores.base import Batch, Blueprint, Core, Encoding, Record, Sizes, Trace, at
from qglight.cores.layers import GatedFusion
from qglight.cores.pretrained.codec import MARKER, NO_TARGET, PieceCodec, PieceTensors, SourceTensors
from qglight.errors import require
from qglight.io.model_hub import from_pretrained
from qglight.search import Decoding, Stepper, beam_search
from qglight.text.example import Example

_FUSION = "fusion.safetensors"
_MAX_PIECES = 1024


@dataclass(frozen=True)
class Pretrained(Blueprint):
    """A Hugging Face sequence-to-sequence model. It needs `transformers`.

    Args:
        name: A hub id or a folder.
        prefix: Text to put before every source, such as an instruction.
        dropout: False turns the model's dropout off, which a short run does not need and which is slow on a CPU.
    """

    name: str = "google/flan-t5-small"
    prefix: str = "Generate a question: "
    dropout: bool = True

    def build(self, examples: Iterable[Example]) -> "PretrainedCore":
        tokenizer, model = _open(self.name)
        from transformers import GenerationConfig

        _add_marker(tokenizer, model)
        # The checkpoint's own defaults, such as a summary's least length, do not suit questions.
        ids = {name: getattr(tokenizer, name) for name in ("eos_token_id", "pad_token_id")}
        model.generation_config = GenerationConfig(
            decoder_start_token_id=model.config.decoder_start_token_id, **ids
        )
        return PretrainedCore(tokenizer, model, self.prefix, self.dropout).train()


def _open(name: str | Path) -> tuple[Any, Any]:
    """Naming the attention keeps a config from naming one, which could be code to fetch."""
    options = {"use_safetensors": True, "attn_implementation": "eager", "dtype": torch.float32}
    model, report = from_pretrained("AutoModelForSeq2SeqLM", name, output_loading_info=True, **options)
    require(
        not report["missing_keys"], f"{name} lacks weights, such as {min(report['missing_keys'], default='')}"
    )
    _fuse_gelu(model)
    return from_pretrained("AutoTokenizer", name), model


def _add_marker(tokenizer: Any, model: Any) -> None:
    """A new marker starts as an asterisk. T5's spare embeddings are a tenth the size of those that it trained."""
    from transformers import AddedToken

    known = MARKER in tokenizer.get_vocab()
    tokenizer.add_tokens(
        [AddedToken(MARKER, lstrip=True, special=True, normalized=False)], special_tokens=True
    )
    if len(tokenizer) > model.get_input_embeddings().num_embeddings:
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    if not known:
        table, asterisk = model.get_input_embeddings().weight, tokenizer.encode("*", add_special_tokens=False)
        table.data[tokenizer.convert_tokens_to_ids(MARKER)] = table.data[asterisk[-1]]


def _fuse_gelu(model: nn.Module) -> None:
    """Flan-T5 spells GELU out in eight operations. Torch has the same function in one, which is faster."""
    from transformers.activations import NewGELUActivation

    for name, module in list(model.named_modules()):
        if isinstance(module, NewGELUActivation):
            model.set_submodule(name, nn.GELU(approximate="tanh"))


class PretrainedCore(Core):
    kind = "pretrained"
    codec: PieceCodec

    def __init__(self, tokenizer: Any, model: Any, prefix: str, dropout: bool) -> None:
        super().__init__()
        limit = min(getattr(model.config, "max_position_embeddings", _MAX_PIECES), _MAX_PIECES)
        self.model, self.codec, self.dropout = model, PieceCodec(tokenizer, prefix, limit), dropout
        # `transformers` 5 calls every T5 tied. Saved so, Flan-T5 would lose its output layer in version 4.
        written, read = model.get_output_embeddings().weight, model.get_input_embeddings().weight
        model.config.tie_word_embeddings = written is read
        size = model.config.hidden_size
        self.sizes, self.fusion = Sizes(size, size, size), GatedFusion(size)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.model.train(mode and self.dropout)
        return self

    def forward(self, batch: Batch) -> Record:
        tensors: PieceTensors = batch.tensors
        source, real = self.encode(tensors), tensors.targets != NO_TARGET
        tokens = tensors.targets[:, :-1].where(real[:, :-1], self.codec.tokenizer.pad_token_id)
        tokens = F.pad(tokens, (1, 0), value=self.model.config.decoder_start_token_id)
        output = self.decode(tokens, source.states, source.mask, output_hidden_states=True, use_cache=False)
        losses = F.cross_entropy(output.logits.flatten(0, 1), tensors.targets.flatten(), reduction="none")
        # Only heads read the sentence vector, and DDP wants every parameter in the loss even without them.
        loss = losses.view_as(real).sum(dim=1) + 0 * source.sentence.sum(dim=1)

        def encode_unmarked() -> Encoding:
            unmarked = self.codec.sources(batch.examples, marked=False)
            return self.encode(SourceTensors(*(part.to(self.device) for part in unmarked)), marked=False)

        return Record(loss, source, output.decoder_hidden_states[-1], real, encode_unmarked)

    def encode(self, source: SourceTensors | PieceTensors, marked: bool = True) -> Encoding:
        states = self.model.get_encoder()(input_ids=source.ids, attention_mask=source.mask).last_hidden_state
        sentence = at(states, source.mask.sum(dim=1) - 1)
        if marked:
            sentence = self.fusion(sentence, at(states, source.answer[:, 0]))
        return Encoding(states, source.mask, source.spans, source.answer, sentence)

    def decode(self, tokens: Tensor, states: Tensor, mask: Tensor, **options: Any) -> Any:
        return self.model(decoder_input_ids=tokens, encoder_outputs=(states,), attention_mask=mask, **options)

    def start(self, batch: Batch) -> "PretrainedStepper":
        return PretrainedStepper(self, self.encode(batch.tensors))

    @torch.no_grad()
    def trace(self, example: Example, decoding: Decoding) -> Trace:
        """The last layer's attention, as the mean of its heads. There is no copy gate."""
        batch = self.batch([example])
        stepper, source = self.start(batch), self.encode(batch.tensors)
        tokens = beam_search(stepper, decoding)[0][0].tokens
        read = torch.tensor([[stepper.first.item(), *tokens[:-1]]], device=self.device)
        attention = self.decode(read, source.states, source.mask, output_attentions=True).cross_attentions[-1]
        pieces = (
            [self.codec.tokenizer.decode([t]) for t in ids] for ids in (batch.tensors.ids[0].tolist(), tokens)
        )
        return Trace(next(pieces), next(pieces), attention[0].mean(dim=0).tolist(), [])

    def save(self, folder: Path, half: bool = False) -> dict[str, Any]:
        """Plain `transformers` can open the folder too. T5 overflows in fp16, so its 16 bits are bf16."""
        (copy.deepcopy(self.model).bfloat16() if half else self.model).save_pretrained(folder)
        self.codec.tokenizer.save_pretrained(folder)
        safetensors.torch.save_file(self.fusion.state_dict(), folder / _FUSION)
        form = f"{self.codec.prefix}BEFORE {MARKER} ANSWER {MARKER} AFTER"
        card = f"A question generator trained with qglight. Its input is `{form}`.\n"
        (folder / "README.md").write_text(card, encoding="utf-8")
        return {"prefix": self.codec.prefix, "dropout": self.dropout}

    @classmethod
    def load(cls, folder: Path, description: dict[str, Any]) -> Self:
        core = cls(*_open(folder), description["prefix"], description["dropout"])
        core.fusion.load_state_dict(safetensors.torch.load_file(folder / _FUSION))
        return core


class PretrainedStepper(Stepper):
    """The model sees B × K rows. A row's hypotheses share a source, so its cache moves only when rows do."""

    def __init__(self, core: PretrainedCore, source: Encoding) -> None:
        self.core, self.states, self.mask = core, source.states, source.mask
        self.first = torch.full_like(source.answer[:, :1], core.model.config.decoder_start_token_id)
        self.end = core.codec.tokenizer.eos_token_id
        self.banned = sorted(core.codec.special - {self.end})
        self.cache: Any = None
        self.beam = 1

    def step(self, tokens: Tensor) -> Tensor:
        output = self.core.decode(
            tokens.reshape(-1, 1), self.states, self.mask, cache=self.cache, use_cache=True
        )
        self.cache = output.cache
        log_probs = output.logits[:, 0].log_softmax(dim=1, dtype=torch.float32)
        log_probs[:, self.banned] = log_probs[:, len(self.core.codec.tokenizer) :] = -torch.inf
        return log_probs.unflatten(0, tokens.shape)

    def select(self, rows: Tensor | None, parents: Tensor) -> None:
        kept = torch.arange(len(parents), device=parents.device) if rows is None else rows
        chosen = (kept[:, None] * self.beam + parents).flatten()
        self.cache.self_attention_cache.reorder_cache(chosen)
        if rows is not None or parents.size(1) != self.beam:
            self.cache.cross_attention_cache.reorder_cache(chosen)
            self.states, self.mask, self.beam = self.states[chosen], self.mask[chosen], parents.size(1)
