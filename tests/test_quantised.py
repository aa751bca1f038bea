"""The recurrent core in int8."""

import copy
import platform

import pytest
import torch
from helpers import read_json, read_jsonl
from test_cores_and_heads import EXAMPLES, RECURRENT, build

from qglight.cores.recurrent import quantised

pytestmark = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="it is for x86")


@torch.no_grad()
def second_step(core, examples):
    stepper = core.start(core.batch(examples))
    stepper.step(stepper.first)
    return stepper.step(stepper.first + 3)[:, 0, 4 : core.codec.vocabulary.written]


@pytest.mark.parametrize("name", RECURRENT)
def test_int8_is_near_fp32_whatever_the_batch(name, monkeypatch):
    monkeypatch.setattr("qglight.cores.int8._LARGE", 50)
    exact = build(RECURRENT[name], heads={}).core.eval()
    quantised.quantise(rounded := copy.deepcopy(exact))
    found = second_step(rounded, EXAMPLES)
    assert 1e-4 < (found - second_step(exact, EXAMPLES)).abs().max() < 0.05
    torch.testing.assert_close(found[:1], second_step(rounded, EXAMPLES[:1]))


def test_the_shipped_model_asks_much_the_same_in_int8_and_the_signature_says_so(cli):
    flags = ["--model=qglight:squad", "--data.test=qglight:sample", "--no-meteor"]
    for runtime in ("torch", "int8"):
        cli("test", *flags, f"--runtime={runtime}", f"--output={runtime}")
        assert ("runtime:int8" in read_json(f"{runtime}/metrics.json")["signature"]) == (runtime == "int8")
    pairs = list(zip(*(read_jsonl(f"{name}/predictions.jsonl") for name in ("torch", "int8")), strict=True))
    assert sum(one["prediction"] == other["prediction"] for one, other in pairs) > 0.85 * len(pairs)
    assert any(one["score"] != other["score"] for one, other in pairs)
