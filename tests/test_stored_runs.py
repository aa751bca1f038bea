"""Run folders and checkpoints of format 1 open, test and resume."""

import json
import shutil
from functools import partial
from pathlib import Path

import pytest
import torch
import yaml
from helpers import (
    ROOT,
    fit_flags,
    last_weights,
    model_weights,
    read_json,
    read_jsonl,
    rewrite_json,
    same_weights,
    script_bleu,
)
from safetensors.torch import load_file
from test_data import titled
from test_trainer import sample, stock

import qglight
from qglight import InputError, QuestionModel
from qglight.io.files import read_json as read_any_json
from qglight.models.folder import rebuild_core
from qglight.training import stored
from qglight.training.data import cache
from qglight.training.data.splits import SplitPlan
from qglight.training.run import Run

STORED = ROOT / "tests/stored/format-1"


@pytest.fixture
def copy(monkeypatch):
    """These runs began from `export/` under the name qglight:squad, so today's shipped model is a replacement."""
    monkeypatch.syspath_prepend(Path(shutil.copy(STORED / "own_head.py", ".")).absolute().parent)
    return lambda name: Path(shutil.copytree(STORED / name, name))


def test_a_finished_run_tests_as_it_did(cli, copy):
    run = copy("finished")
    then, now = Run(run).results(), json.loads(cli("test", "--run", run, "--no-meteor", "--json").out)
    then["decoding"]["patience"] = 1
    assert {name: now[name] for name in then} == then
    questions = [
        [row["prediction"] for row in read_jsonl(f / "predictions.jsonl")] for f in (run, STORED / run)
    ]
    assert questions[0] == questions[1]


@pytest.mark.parametrize("name", ["recurrent", "pretrained", "export", "tuning"])
def test_a_stored_model_is_tested_and_fine_tuned(cli, copy, name):
    rows = ["--data.test=qglight:sample", "--beam=1", "--no-meteor"]
    assert "items:120|" in cli("test", "--run" if name == "tuning" else "--model", copy(name), *rows).out
    cli(
        "fit",
        "--config=demo.yaml",
        f"--init={name}",
        "--trainer.max_steps=1",
        "--model.decoding.max_length=3",
    )


@pytest.mark.parametrize("name", ["tuning", "tuning-early"])
def test_an_interrupted_run_ends_as_the_unbroken_one_did_though_the_shipped_model_is_another(
    cli, copy, monkeypatch, name
):
    if name == "tuning-early":
        monkeypatch.setattr(stored, "FIRST_SHIPPED", STORED / "export/model.json")
    cli("fit", "--run", copy(name), "--resume", "--trainer.precision=32-true")
    torch.testing.assert_close(
        last_weights(name), load_file(STORED / "tuning-unbroken.safetensors"), atol=1e-4, rtol=0
    )
    assert "items:12|" in cli("test", "--run", name, "--no-meteor").out


def test_the_frozen_description_is_of_the_first_shipped_model():
    core = rebuild_core(read_any_json(stored.FIRST_SHIPPED), stored.FIRST_SHIPPED.parent)
    assert len(core.codec.vocabulary.words) > 20_000 and core.settings.words.vectors == "en_core_web_lg"


def test_a_run_resumes_after_spacy_is_upgraded(cli, copy, monkeypatch):
    monkeypatch.setattr("spacy.about.__version__", "3.9.0")
    run = Run(copy("finished"))
    cli("fit", "--run=finished", "--resume", "--trainer.max_epochs=7")
    assert run.facts["epochs"] == 7


def test_a_finished_run_goes_on_and_its_old_scores_are_then_refused(cli, copy, monkeypatch):
    run = Run(copy("finished"))
    cli("fit", "--run=finished", "--resume")
    assert run.results()["bleu4"] and same_weights(
        last_weights("finished"), last_weights(STORED / "finished")
    )
    script_bleu(monkeypatch, [99])
    cli("fit", "--run=finished", "--resume", "--trainer.max_epochs=7")
    with pytest.raises(InputError, match="trained further"):
        run.results()


@pytest.mark.parametrize("has_model", [True, False])
def test_a_checkpoint_opens_in_python(copy, has_model):
    path = copy("finished") / "checkpoints/best.ckpt"
    if not has_model:
        shutil.rmtree("finished/model")
    model = QuestionModel.load_from_checkpoint(path)
    assert same_weights(model.core.state_dict(), model_weights(STORED / "finished"))
    assert list(model.heads) == ["match", "position"] and model.source.before == 20
    model.save_pretrained("mine")
    question = qglight.load("mine").ask("The kiln is fired at 1200 degrees.", "1200 degrees")
    assert question == read_json(STORED / "questions.json")["finished"][0][0]
    [scores] = stock().test(QuestionModel(), sample(), ckpt_path=path, verbose=False)
    assert scores["test/bleu4"] == pytest.approx(read_json("finished/metrics.json")["bleu4"])


def test_a_checkpoint_with_a_head_of_the_users_opens_only_within_its_run(copy):
    path = copy("tuning") / "checkpoints/last.ckpt"
    __import__("own_head")
    assert QuestionModel.load_from_checkpoint(path).heads["length"].scale == 5
    with pytest.raises(InputError, match="in its run folder"):
        QuestionModel.load_from_checkpoint(shutil.copy(path, "alone.ckpt"))


def test_a_stored_config_starts_a_new_run_and_reads_as_a_new_one(cli, copy):
    cli(
        "fit",
        "--config",
        copy("tuning") / "config.yaml",
        f"--model.core.folder={STORED / 'export'}",
        "--trainer.max_steps=1",
        "--run=new",
    )
    old, new = (Run(Path(name)).settings for name in ("tuning", "new"))
    old["model"]["core"]["init_args"]["folder"], old["trainer"]["max_steps"] = str(STORED / "export"), 1
    old["model"]["decoding"]["patience"], old["data"]["source"]["title"] = 1, False
    assert old == new == yaml.safe_load(Path("new/config.yaml").read_text())


@pytest.mark.parametrize(
    ("format", "plan", "sizes", "trained"), [(1, {"bounded": False}, [20] * 3, 20), (2, {"few": 0}, [8], 4)]
)
def test_an_old_run_keeps_the_split_that_it_had(cli, monkeypatch, format, plan, sizes, trained):
    with monkeypatch.context() as patch:
        patch.setattr("qglight.training.data.module.SplitPlan", partial(SplitPlan, **plan))
        patch.setattr(cache, "fingerprint", partial(cache.fingerprint, salt=" 3.8.7"))
        cli(*fit_flags(train=titled(sizes)), "--trainer.max_steps=1", "--run=run")
    rewrite_json("run/run.json", format=format)
    assert f"Rows: {trained} train" in cli("fit", "--run=run", "--resume").err
    assert f"items:{(sum(sizes) - trained) // 2}|" in cli("test", "--run=run", "--no-meteor").out
    titled([size + 2 for size in sizes])
    assert "have changed" in cli("fit", "--run=run", "--resume", status=2).err
