"""CUDA and Apple's MPS, simulated on the CPU."""

from functools import cache
from pathlib import Path

import pytest
import torch
import torchgen
import yaml
from helpers import paired
from test_cores_and_heads import EXAMPLES, QUICK, RECURRENT, SEARCH, model  # noqa: F401
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from qglight import InputError
from qglight.cores.layers import run_rnn
from qglight.hardware import choose_device
from qglight.search import top


@cache
def kernels():
    """From torch's own table: for each operation, the backends that have it."""
    table = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
    entries = {
        entry["func"].partition("(")[0]: entry for entry in yaml.load(table.read_text(), yaml.CBaseLoader)
    }

    def backends(entry):
        delegate = entries.get(entry.get("structured_delegate"), {})
        return " ".join([*entry.get("dispatch", ()), *delegate.get("dispatch", ())]) or "Composite"

    return {name: backends(entry) for name, entry in entries.items()}


class NotOnMPS(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.found = set()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **options or {})
        name = operation.name().removeprefix("aten::")
        if not any(backend in kernels()[name] for backend in ("MPS", "Composite")):
            self.found.add(name)
        if any(getattr(leaf, "dtype", None) == torch.float64 for leaf in tree_leaves(result)):
            self.found.add(f"{name} in float64")
        return result


def test_the_check_finds_what_mps_lacks():
    with NotOnMPS() as check:
        torch.linalg.eig(torch.eye(2, dtype=torch.float64))
    assert check.found >= {"linalg_eig", "eye in float64"}


@pytest.mark.parametrize("model", QUICK, indirect=True)
def test_training_and_search_use_only_what_mps_has(model, monkeypatch):  # noqa: F811
    """Torch picks its fused kernels by device, so those of the CPU are turned off."""
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    monkeypatch.setattr(torch.backends.mha, "get_fastpath_enabled", lambda: False)
    batch = paired(model.core, EXAMPLES[:3])
    with NotOnMPS() as check, torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        record = model.core(batch)
        (
            model(batch)["loss"] + record.attention.square().sum() + record.log_probs.exp().square().sum()
        ).backward()
        model.core.eval().write(batch, SEARCH)
        top(torch.randn(1, 1, 1000), 2)
    assert check.found == set()


@pytest.mark.parametrize("model", [*RECURRENT, "documented"], indirect=True)
def test_where_autocast_may_choose_fp16_no_rnn_runs_under_it(model, monkeypatch):  # noqa: F811
    monkeypatch.setattr("qglight.cores.layers._FP16_RNNS", ("cpu",))
    seen = set()
    for module in model.modules():
        if isinstance(module, torch.nn.RNNBase):
            module.register_forward_hook(
                lambda _, given, made: seen.add((torch.is_autocast_enabled("cpu"), made[0].dtype))
            )
    with torch.autocast("cpu", torch.bfloat16):
        loss = model(paired(model.core, EXAMPLES[:3]))["loss"]
        assert all(model.core.write(model.core.batch(EXAMPLES[:3]), SEARCH))
    loss.backward()
    assert seen == {(False, torch.float32)} and all(p.grad.isfinite().all() for p in model.parameters())


def test_cuda_is_where_autocast_may_choose_fp16():
    class OnCuda(torch.Tensor):
        device = torch.device("cuda")

    rnn, seen = torch.nn.GRU(2, 2), []
    rnn.register_forward_pre_hook(lambda *_: seen.append(torch.is_autocast_enabled("cuda")))
    torch.set_autocast_enabled("cuda", True)  # `torch.autocast` turns itself off without a GPU
    try:
        run_rnn(rnn, torch.zeros(1, 1, 2).as_subclass(OnCuda), torch.zeros(1, 1, 2))
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert seen == [False]


@pytest.mark.parametrize("name", ["meta", "hpu", "cuda:99", "abacus"])
def test_a_device_that_cannot_compute_is_refused(name):
    with pytest.raises(InputError, match="cannot use the device"):
        choose_device(name)
