"""A run knows the code of its plugins, so that a sweep, a comparison or a resume never mixes two versions."""

import importlib
import json
import shutil
import sys
from pathlib import Path

import pytest
from helpers import fit_flags, read_json, rewrite_json
from pytorch_lightning.callbacks import EarlyStopping
from test_sweeps import FLAGS, launched, sweep_file  # noqa: F401

from qglight.heads import QuestionWord
from qglight.studies import sweep
from qglight.training import plugins

HEAD = '''
import torch
from qglight import Head, HeadOutput
from lab.losses import size


class Small(Head):
    """Keep the sentence vector small."""

    def forward(self, record, batch):
        return HeadOutput(size(record.source.sentence))
'''
FILES = {
    "lab_head.py": HEAD,
    "lab/losses.py": "from . import powers\n\ndef size(vector): return vector.pow(powers.POWER).mean()\n",
    "lab/powers.py": "POWER = 2\n",
    "lab/unused.py": "raise SystemExit\n",
}
OWN = "--model.heads.small=lab_head.Small"
FIT = [*fit_flags(), OWN, "--trainer.max_steps=1"]


def forget():
    for name in ("lab_head", "lab", "lab.losses", "lab.powers"):
        sys.modules.pop(name, None)
    importlib.invalidate_caches()


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))
    forget()


@pytest.fixture(autouse=True)
def lab(monkeypatch):
    Path("lab").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    forget()


def test_a_fingerprint_covers_the_users_modules_and_not_their_comments():
    found = plugins.fingerprints(
        [importlib.import_module("lab_head").Small(), QuestionWord(), EarlyStopping("x")]
    )
    assert list(found) == ["lab.losses", "lab.powers", "lab_head", "qglight.heads.question_word"]
    edit("lab_head.py", 'small."""', 'short."""  # really\n')
    assert plugins.edited(found) == []
    edit("lab/powers.py", "2", "4")
    Path("lab_head.py").unlink()
    assert plugins.edited(found) == ["lab.powers", "lab_head"]


def test_runs_of_an_edited_head_are_two_systems_and_the_earlier_does_not_resume(cli):
    for seed in (1, 2, 3):
        if seed == 3:
            edit("lab/powers.py", "2", "4")
        cli(*FIT, f"--seed_everything={seed}", f"--run=run{seed}")
        cli("test", f"--run=run{seed}", "--no-meteor")
    out, err = cli("compare", "run1", "run3", "run2", "--format=json")
    assert [list(system["runs"]) for system in json.loads(out)["systems"].values()] == [
        ["run1", "run2"],
        ["run3"],
    ]
    assert "they differ in the code of lab.powers" in err
    assert "the code of lab.powers has changed" in cli("fit", "--run=run1", "--resume", status=2).err


def test_a_sweep_is_refused_once_its_head_is_edited_even_while_it_runs(cli, launched, monkeypatch):  # noqa: F811
    inline = sweep.launch
    monkeypatch.setattr(sweep, "launch", lambda *given: (inline(*given), edit("lab/powers.py", "2", "4"))[0])
    command = ["sweep", sweep_file({"seed_everything": {"values": [1, 2]}}), *FLAGS, OWN]
    for _ in range(2):
        assert "the code of lab.powers has changed" in cli(*command, status=2).err and len(launched) == 1
    edit("lab/powers.py", "4", "2")
    monkeypatch.setattr(sweep, "launch", inline)
    assert "±" in cli(*command).out and len(launched) == 2


def test_a_head_that_failed_before_any_checkpoint_can_be_mended(cli):
    edit("lab_head.py", "return HeadOutput(", "return (")
    cli(*FIT, "--run=run", status=2)
    edit("lab_head.py", "return (", "return HeadOutput(")
    cli("fit", "--run=run", "--resume")
    assert plugins.edited(read_json("run/run.json")["plugins"]) == []


def test_a_run_outlives_a_change_to_a_built_in_head_and_records_both(cli, trained):
    name, code = "qglight.heads.answer_position", read_json(trained / "run.json")["plugins"]
    rewrite_json(shutil.copytree(trained, Path("run")) / "run.json", plugins=code | {name: "earlier"})
    for _ in range(2):
        cli("fit", "--run=run", "--resume")
        assert read_json("run/run.json")["plugins"] == code | {name: f"earlier {code[name]}"}
    assert len(json.loads(cli("compare", "run", trained, "--format=json").out)["systems"]) == 2
