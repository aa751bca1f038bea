"""Cores for tests, the one in the docs and a tiny T5, and a metric to reward them by."""

import re
import sys
from functools import cache
from types import ModuleType

import torch
from helpers import ROOT, sample_examples

from qglight import RowMetric


class Letters(RowMetric):
    def score(self, attempts):
        return [len(one.prediction) for one in attempts]


@torch.no_grad()
def disturb(core):
    """In place of training."""
    for weight in core.parameters():
        weight += weight.requires_grad * torch.randn_like(weight) / 10
    return core


def documented_code():
    return "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/cores.md").read_text(), re.DOTALL))


@cache
def documented():
    module = sys.modules["documented_cores"] = ModuleType("documented_cores")
    exec(documented_code(), vars(module))
    return module


def tiny_t5(folder):
    """Like Flan-T5, it has an output layer of its own. Unlike it, it has no spare embedding."""
    from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer

    letters = sorted({letter for row in sample_examples(8) for letter in row.text + row.question} | {*"*:"})
    pieces = [
        "<pad>",
        "</s>",
        "<unk>",
        "▁",
        *(letter for letter in letters if letter != " "),
        "▁and",
        "▁wasps",
    ]
    tokenizer = T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"d_model": 16, "d_kv": 4, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    flan = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "decoder_start_token_id": 0}
    model = T5ForConditionalGeneration(T5Config(vocab_size=len(tokenizer), **sizes, **flan))
    model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight) / 4)
    model.config.tie_word_embeddings = False
    model.save_pretrained(folder)
    return str(folder)
