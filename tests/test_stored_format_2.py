"""Model folders, run folders and checkpoints of format 2 open, test, resume and compare."""

import json
import shutil
from pathlib import Path

import huggingface_hub
import pytest
import torch
from helpers import ROOT, last_weights, model_weights, read_json, read_jsonl, same_weights
from safetensors.torch import load_file

import qglight
from qglight import QuestionModel
from qglight.training.run import Run

STORED = ROOT / "tests/stored/format-2"
KILN = {"context": "The kiln is fired at 1200 degrees.", "answer": "1200 degrees", "title": "Pottery"}


@pytest.fixture(autouse=True)
def as_it_was(monkeypatch):
    """The adapter's base is in the hub's cache, and the user's head in the working folder."""
    commit = read_json(STORED / "adapter/model.json")["core"]["base"]["revision"]
    shutil.copytree(STORED / "base", f"hub/models--example--tiny-t5/snapshots/{commit}")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(Path("hub").absolute()))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    shutil.copy(STORED.parent / "format-1/own_head.py", ".")
    monkeypatch.syspath_prepend(Path.cwd())


def copy(name):
    return Path(shutil.copytree(STORED / name, name))


@pytest.mark.parametrize("name", ["recurrent", "adapter", "pretrained", "finished"])
def test_a_model_writes_the_questions_that_it_wrote(name):
    texts, scores = zip(*read_json(STORED / "questions.json")[name], strict=True)
    [result] = qglight.load(STORED / name, runtime="torch").generate([KILN], count=2)
    assert tuple(question.text for question in result.questions) == texts
    assert [question.score for question in result.questions] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("name", ["recurrent", "adapter"])
def test_a_model_is_fine_tuned_and_exported(cli, name):
    short = ["--trainer.max_steps=1", "--model.decoding.max_length=3", "--trainer.precision=32-true"]
    cli("fit", "--config=demo.yaml", f"--init={STORED / name}", *short, "--run=run")
    cli("export", "run", "mine")
    assert read_json("mine/model.json")["core"] == read_json(STORED / name / "model.json")["core"]


def test_a_finished_run_tests_as_it_did(cli):
    run = copy("finished")
    then, now = Run(run).results(), json.loads(cli("test", "--run", run, "--no-meteor", "--json").out)
    assert {name: now[name] for name in then} == then
    for name in ("prediction", "reference", "id"):
        assert (
            len({tuple(r[name] for r in read_jsonl(f / "predictions.jsonl")) for f in (run, STORED / run)})
            == 1
        )


def test_a_checkpoint_opens_alone():
    model = QuestionModel.load_from_checkpoint(shutil.copy(STORED / "finished/checkpoints/best.ckpt", "."))
    assert same_weights(model.core.state_dict(), model_weights(STORED / "finished"))
    assert list(model.heads) == ["match"] and model.source.before == 20


def test_a_killed_run_ends_as_the_unbroken_one_did(cli):
    cli("fit", "--run", copy("killed"), "--resume")
    torch.testing.assert_close(
        last_weights("killed"), load_file(STORED / "killed-unbroken.safetensors"), atol=1e-4, rtol=0
    )
    assert "items:12|" in cli("test", "--run=killed", "--no-meteor").out


def test_a_run_is_one_system_with_a_new_run_of_its_config_and_compares_with_format_1(cli):
    cli("fit", "--config", STORED / "finished/config.yaml", "--seed_everything=2", "--run=new")
    cli("test", "--run=new", "--no-meteor")
    first = shutil.copytree(STORED.parent / "format-1/finished", "first")
    systems = json.loads(cli("compare", copy("finished"), "new", first, "--format=json").out)["systems"]
    assert [list(system["runs"]) for system in systems.values()] == [["finished", "new"], ["first"]]
    assert systems["finished"]["runs"]["finished"]["bleu4"] == read_json("finished/metrics.json")["bleu4"]
