"""A core of the user's is found, saved and reopened as itself, and only if the process knows it."""

import os
import runpy
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import torch
from helpers import QGLIGHT, example, invented, read_json, rewrite_json, sample_examples, shell
from small_cores import documented, documented_code, tiny_t5

import qglight
from qglight.cores.plugins import import_core, installed_cores, kind_of
from qglight.cores.pretrained.core import Pretrained
from qglight.cores.recurrent.core import Recurrent
from qglight.cores.recurrent.settings import Encoder, Words
from qglight.models.folder import SavedModel, describe_core, load_model, rebuild_core, save_model
from qglight.search import Decoding
from qglight.text.annotate import Window

EXAMPLES = sample_examples(8)
TINY = {"size": 8, "words": Words(size=8), "encoder": Encoder(("answer",))}
FIT = [
    "fit",
    "--config=squad-fast.yaml",
    "--config=studies/papers-heads.yaml",
    "--data.train=qglight:sample",
    "--model.decoding={beam: 2, max_length: 8}",
    "--trainer.max_epochs=1",
    "--trainer.enable_progress_bar=false",
    "--run=run",
]
SMALL = ["--model.core=my_core.Small", "--model.core.size=16", "--model.core.words=200"]
ASK = ["--context=The kiln is fired at 1200 degrees.", "--answer=1200 degrees"]


@pytest.fixture(autouse=True)
def working_folder_is_importable(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("my_core", None)


def save(core, half=False):
    save_model(SavedModel(core, Window(), Decoding(2, max_length=5)), Path("model"), half)


def reopened(core):
    """By both ways: a model folder, and a checkpoint's description."""
    save(core)
    rebuilt = rebuild_core(describe_core(core))
    rebuilt.load_state_dict(core.state_dict())
    return load_model("model").core, rebuilt.eval()


def loss(core):
    return core.eval()(core.batch(EXAMPLES)).loss


def stranger(module):
    """A model whose core is in a module that this process has not imported."""
    Path(f"{module}.py").write_text(f"{documented_code()}\nopen('imported', 'w').close()\n")
    save(documented().Small(8, 50).build(EXAMPLES))
    rewrite_json("model/model.json", kind=f"{module}.Small")


def test_the_documented_core_is_trained_tested_exported_and_asked(cli):
    Path("my_core.py").write_text(documented_code())
    cli(*FIT, *SMALL)
    description = read_json("run/model/model.json")
    assert (description["kind"], description["arguments"]) == ("my_core.Small", {"size": 16, "words": 200})
    cli("test", "--run=run", "--no-meteor")
    cli("export", "run", "small")
    assert type(load_model("small").core) is sys.modules["my_core"].Small
    asked = qglight.load("run").ask("The kiln is fired at 1200 degrees.", "1200 degrees")
    assert cli("generate", "--model=run", *ASK).out == f"{asked}\n" != "\n"


def test_the_documented_subclass_keeps_the_stock_settings_on_the_command_line(cli):
    Path("my_core.py").write_text(documented_code())
    flags = ["=my_core.Focal", ".power=3", ".size=8", ".words.vectors=null", ".words.size=8"]
    cli(*FIT, *(f"--model.core{flag}" for flag in flags))
    core = load_model("run").core
    assert (type(core).__name__, core.power, core.settings.decoder.feeding) == ("Focal", 3, "trail")


@pytest.mark.slow
def test_a_loose_file_serves_fresh_processes(cli):
    Path("my_core.py").write_text(documented_code())
    cli(*FIT, *SMALL)
    generate = [*QGLIGHT, "generate", "--model=run", *ASK]
    assert "QGLIGHT_CORES=my_core" in shell(*generate, status=2).err
    assert shell(*generate, env=os.environ | {"QGLIGHT_CORES": "my_core"}).out.strip()
    shell(*QGLIGHT, "test", "--run=run", "--no-meteor")


def test_the_documented_core_learns_to_copy():
    torch.manual_seed(0)
    rows = [example(**row) for row in invented(16)]
    core = documented().Small(32, 14).build(rows)
    optimizer, batch = torch.optim.Adam(core.parameters(), 0.01), core.batch(rows)
    for _ in range(80):
        optimizer.zero_grad()
        core(batch).loss.mean().backward()
        optimizer.step()
    assert [best.text for [best] in core.eval().write(batch, Decoding())] == [row.question for row in rows]


def test_a_word_core_need_not_copy():
    class Writes(documented().Small):
        def decode(self, words, source):
            return super().decode(words, source)._replace(gate=None)

    core = Writes(8, 20).build(EXAMPLES).eval()
    record = core(core.batch(EXAMPLES))
    assert record.log_probs.size(2) == 20 and record.loss.max() < 100
    assert core.trace(EXAMPLES[0], Decoding(2, max_length=3)).copying == []


def test_a_subclass_that_changes_forward_is_reopened_as_itself():
    core = documented().Focal(40.0, **TINY).build(EXAMPLES)
    for again in reopened(core):
        assert type(again) is type(core) and again.power == 40 and again.settings == core.settings
        assert torch.equal(loss(again), loss(core))
        assert not torch.allclose(loss(again), Recurrent.forward(again, again.batch(EXAMPLES)).loss)


@pytest.mark.parametrize("layers", [False, True])
def test_a_subclass_of_the_pretrained_core_keeps_its_layers_inside_the_model_too(layers):
    class Adapted(Pretrained):
        def assemble(self, learnt):
            super().assemble(learnt)
            if layers:
                norm = self.model.encoder.final_layer_norm
                self.model.encoder.final_layer_norm = torch.nn.Sequential(norm, torch.nn.Linear(16, 16))

        def forward(self, batch):
            record = super().forward(batch)
            return replace(record, loss=2 * record.loss)

    core = Adapted(tiny_t5("base"), prefix="Ask: ").build(())
    for again in reopened(core):
        assert type(again) is Adapted and torch.equal(loss(again), loss(core))
    assert Path("model/model.safetensors").exists() is not layers


def test_a_weight_too_large_for_16_bits_stays_in_32():
    core = Recurrent(**TINY).build(EXAMPLES)
    core.output.bias.data[5] = -1e6
    save(core, half=True)
    assert load_model("model").core.output.bias[5] == -1e6


def test_a_class_that_only_the_file_names_is_not_imported(cli, monkeypatch):
    stranger("named_core")
    err = cli("generate", "--model=model", *ASK, status=2).err
    assert "QGLIGHT_CORES=named_core" in err and err.count("\n") == 2 and not Path("imported").exists()
    with pytest.raises(qglight.InputError, match="unknown kind"):
        rebuild_core(read_json("model/model.json"))
    monkeypatch.setenv("QGLIGHT_CORES", "named_core")
    assert cli("generate", "--model=model", *ASK).out.strip() and Path("imported").exists()


def test_an_entry_point_makes_a_class_known_and_a_broken_one_is_passed_over(caplog):
    stranger("packaged_core")
    Path("mine-1.dist-info").mkdir()
    Path("mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    entries = "[qglight.cores]\nbroken = absent:Core\nsmall = packaged_core:Small\n"
    Path("mine-1.dist-info/entry_points.txt").write_text(entries)
    assert type(load_model("model").core).__module__ == "packaged_core" and "broken" in caplog.text
    assert {Recurrent, Pretrained, sys.modules["packaged_core"].Small} <= set(installed_cores())


def test_a_config_may_import_its_class():
    stranger("configured_core")
    import_core("configured_core.Small")
    assert type(load_model("model").core).__module__ == "configured_core"
    with pytest.raises(qglight.InputError, match="cannot import absent, which the config names"):
        import_core("absent.Small")


def test_a_scripts_class_has_the_name_under_which_it_is_imported():
    Path("train_it.py").write_text(f"{documented_code()}\nkind = kind_of(Small)")
    assert runpy.run_path("train_it.py", {"kind_of": kind_of}, "__main__")["kind"] == "train_it.Small"


def test_arguments_come_back_with_their_types():
    class Typed(Recurrent):
        def __init__(self, widths: tuple[int, ...] = (1, 2), other: Words | None = None, **settings):
            super().__init__(**settings)
            self.given = widths, other

    for again in reopened(Typed(other=Words(size=3), **TINY).build(EXAMPLES)):
        assert again.given == ((1, 2), Words(size=3))


def test_a_core_that_could_not_be_reopened_is_refused_before_training():
    class Loose(Recurrent):
        def __init__(self, given):
            super().__init__(**TINY)

    @dataclass(eq=False)
    class Generated(Recurrent):
        scale: float = 1

    class Numbered(documented().Small):
        def describe(self):
            return {1: "one"}

    for core in (Loose(torch.nn.ReLU()), Loose((1, 2)), Generated(2), Numbered(8)):
        with pytest.raises(qglight.InputError, match=r"cannot be saved|plain JSON"):
            core.build(EXAMPLES)


def test_building_leaves_the_blueprint_alone_and_a_built_core_as_it_is():
    blueprint = Recurrent(**TINY)
    core = blueprint.build(EXAMPLES)
    assert not blueprint.state_dict() and core.build(()) is core
