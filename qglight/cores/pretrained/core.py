"""The pretrained core: any encoder-decoder of `transformers`, with gated fusion for the heads' sentence vector."""

import copy
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from qglight.cores.base import WEIGHTS, Batch, Core, Encoding, Record, Sizes, Trace, at
from qglight.cores.layers import GatedFusion
from qglight.cores.modes import without_dropout
from qglight.cores.pretrained.adapter import Adapter, store_without_frozen
from qglight.cores.pretrained.codec import MARKER, NO_TARGET, PieceCodec, PieceTensors, SourceTensors
from qglight.cores.pretrained.opening import Opened, is_tied, open_base, open_saved
from qglight.errors import require
from qglight.io.model_hub import Base
from qglight.search import Decoding, Stepper, beam_search
from qglight.settings import from_json
from qglight.text.example import Example

_FUSION = "fusion.safetensors"
_MAX_PIECES = 1024
_PIECES_IN_MEMORY = 850


class Pretrained(Core):
    """A Hugging Face sequence-to-sequence model.

    Args:
        name: A hub id or a folder.
        prefix: Text to put before every source, such as an instruction.
        dropout: False turns the model's dropout off, which a short run does not need and which is slow on a CPU.
        rank: Train adapters of this rank, and keep only those. With null, all weights are trained.
        revision: The commit or branch of a hub id.
    """

    codec: PieceCodec

    def __init__(
        self,
        name: str = "google/flan-t5-small",
        prefix: str = "Generate a question: ",
        dropout: bool = True,
        rank: int | None = None,
        revision: str | None = None,
    ) -> None:
        super().__init__()
        require(rank is None or rank >= 1, "the adapters' rank must be at least 1, or null for none")
        self.base, self.prefix, self.dropout, self.rank = Base(name, revision), prefix, dropout, rank

    def learn(self, examples: Iterable[Example]) -> Opened:
        if not self.rank:
            return open_base(*self.base)
        self.base, folder = self.base.fetch()
        return open_base(folder)

    def assemble(self, learnt: Opened) -> None:
        tokenizer, model = learnt
        limit = min(getattr(model.config, "max_position_embeddings", _MAX_PIECES), _MAX_PIECES)
        self.model, self.codec = model, PieceCodec(tokenizer, self.prefix, limit)
        model.config.tie_word_embeddings = is_tied(model)  # or version 4 would drop Flan-T5's output layer
        size = model.config.hidden_size
        self.sizes, self.fusion = Sizes(size, size, size), GatedFusion(size)
        if self.rank:
            self._adapter = Adapter(model, self.base, self.rank)
            store_without_frozen(self)
        self._stock_weights = self._inherited_weights()

    def merge(self) -> None:
        """Fold any adapter into the model, which then is saved whole and needs its base no more."""
        if self.rank:
            self._adapter.merge()
            self.rank, self._stock_weights = None, self._inherited_weights()

    def _inherited_weights(self) -> set[str]:
        return {name for name in self.state_dict() if name.startswith(("model.", "fusion."))}

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.built:
            self.model.train(mode and self.dropout)
        return self

    def forward(self, batch: Batch) -> Record:
        tensors: PieceTensors = batch.tensors
        source, real = self.encode(tensors), tensors.targets != NO_TARGET
        tokens = tensors.targets[:, :-1].where(real[:, :-1], self.codec.tokenizer.pad_token_id)
        tokens = F.pad(tokens, (1, 0), value=self.model.config.decoder_start_token_id)
        output = self.decode(tokens, source.states, source.mask, output_hidden_states=True, use_cache=False)
        logits = output.logits
        losses = F.cross_entropy(logits.flatten(0, 1), tensors.targets.flatten(), reduction="none")
        # Only heads read the sentence vector, and DDP wants every parameter in the loss even without them.
        loss = losses.view_as(real).sum(dim=1) + 0 * source.sentence.sum(dim=1)

        def encode_unmarked() -> Encoding:
            unmarked = self.codec.sources(batch.examples, marked=False)
            return self.encode(SourceTensors(*(part.to(self.device) for part in unmarked)), marked=False)

        return Record(
            loss=loss,
            source=source,
            question_states=output.decoder_hidden_states[-1],
            question_mask=real,
            targets=tensors.targets.clamp(min=0),
            core=self,
            batch=batch,
            encode_unmarked=encode_unmarked,
            compute_attention=lambda: self.attention(tokens, source),
            compute_log_probs=lambda: logits.log_softmax(dim=2, dtype=torch.float32),
        )

    def encode(self, source: SourceTensors | PieceTensors, marked: bool = True) -> Encoding:
        states = self._states(source.ids, source.mask)
        sentence = at(states, source.mask.sum(dim=1) - 1)
        if marked:
            sentence = self.fusion(sentence, at(states, source.answer[:, 0]))
        return Encoding(states, source.mask, source.spans, source.answer, sentence)

    def _states(self, ids: Tensor, mask: Tensor) -> Tensor:
        """On a CPU, the rows beyond a budget are computed again on the way back, which bounds the memory."""
        encoder, training = self.model.get_encoder(), self.training

        def run(ids: Tensor, mask: Tensor) -> Tensor:
            with (
                without_dropout(encoder) if self.training and not training else nullcontext()
            ):  # on the way back
                return encoder(input_ids=ids, attention_mask=mask).last_hidden_state

        if not (torch.is_grad_enabled() and ids.is_cpu):
            return run(ids, mask)
        rows = max(_PIECES_IN_MEMORY // ids.size(1), 1)
        kept, *others = zip(ids.split(rows), mask.split(rows), strict=True)
        again = [checkpoint(run, *part, use_reentrant=False) for part in others]
        return torch.cat([run(*kept), *again])  # it runs last, so that it is the first to be freed

    def decode(self, tokens: Tensor, states: Tensor, mask: Tensor, **options: Any) -> Any:
        return self.model(decoder_input_ids=tokens, encoder_outputs=(states,), attention_mask=mask, **options)

    def attention(self, tokens: Tensor, source: Encoding) -> Tensor:
        """[B, N, M]: the last layer's attention over the source, as the mean of its heads.

        It takes a pass without dropout, since `transformers` reports attention after dropping some of it.
        """
        decoder = self.model.get_decoder()
        with without_dropout(decoder):
            output = decoder(
                input_ids=tokens,
                encoder_hidden_states=source.states,
                encoder_attention_mask=source.mask,
                output_attentions=True,
                use_cache=False,
            )
        weights = output.cross_attentions[-1].float().sum(dim=1)
        return weights / weights.sum(dim=2, keepdim=True)

    def start(self, batch: Batch) -> "PretrainedStepper":
        return PretrainedStepper(self, self.encode(batch.tensors))

    @torch.no_grad()
    def trace(self, example: Example, decoding: Decoding) -> Trace:
        """There is no copy gate."""
        batch = self.batch([example])
        stepper, source = self.start(batch), self.encode(batch.tensors)
        tokens = beam_search(stepper, decoding)[0][0].tokens
        read = torch.tensor([[stepper.first.item(), *tokens[:-1]]], device=self.device)
        pieces = (
            [self.codec.tokenizer.decode([t]) for t in ids] for ids in (batch.tensors.ids[0].tolist(), tokens)
        )
        return Trace(next(pieces), next(pieces), self.attention(read, source)[0].tolist(), [])

    def describe(self) -> dict[str, Any]:
        adapter = {"rank": self.rank, "base": self.base._asdict()} if self.rank else {}
        return {"prefix": self.prefix, "dropout": self.dropout, **adapter}

    def recall(self, description: dict[str, Any], folder: Path) -> Opened:
        self.prefix = from_json(str, description["prefix"], "prefix")
        self.dropout = from_json(bool, description["dropout"], "dropout")
        self.rank = from_json(int, description["rank"], "rank") if "rank" in description else None
        if not self.rank:
            return open_saved(folder)
        self.base = Base(**description["base"])
        return self.learn(())

    def save_files(self, folder: Path) -> None:
        if not self.rank:
            self.model.config.save_pretrained(folder)
            self.codec.tokenizer.save_pretrained(folder)

    def save_weights(self, folder: Path, half: bool = False) -> None:
        """Plain `transformers` can open the folder too, unless a subclass has layers that it would drop.

        T5 overflows in fp16, so its 16 bits are bf16. An adapter goes without the fusion gates, which are
        larger than it and which only heads read.
        """
        if self.state_dict().keys() != self._stock_weights:
            return super().save_weights(folder, half)
        if self.rank:
            return self._adapter.save(folder, half)
        (copy.deepcopy(self.model).bfloat16() if half else self.model).save_pretrained(folder)
        safetensors.torch.save_file(self.fusion.state_dict(), folder / _FUSION)
        form = f"{self.prefix}BEFORE {MARKER} ANSWER {MARKER} AFTER"
        card = f"A question generator trained with qglight. Its input is `{form}`.\n"
        card += "If model.json has `title` true, `TITLE | ` may stand before `BEFORE`.\n"
        (folder / "README.md").write_text(card, encoding="utf-8")

    def load_weights(self, folder: Path) -> None:
        """Weights in the form of `transformers` came with `recall`."""
        if (folder / WEIGHTS).exists() and not (folder / _FUSION).exists():
            return super().load_weights(folder)
        require(
            self.state_dict().keys() == self._stock_weights, "it lacks the weights of the core's own layers"
        )
        if self.rank:
            return self._adapter.load(folder)
        require(any(folder.glob("model.safetensors*")), "it has no model.safetensors")
        self.fusion.load_state_dict(safetensors.torch.load_file(folder / _FUSION))


class PretrainedStepper(Stepper):
    """The model sees B × K rows. A row's hypotheses share a source, so its cache moves only when rows do."""

    def __init__(self, core: Pretrained, source: Encoding) -> None:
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
