"""A run's folder and scores stay its own; what a fit needs is fetched or listed; W&B gets all of it."""

import os
import shutil
import signal
import sys
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock, call

import catalogue
import pytest
import requests
import spacy
from helpers import (
    fit_flags,
    hold_open,
    invented,
    last_weights,
    logged,
    read_json,
    rewrite_json,
    same_weights,
    script_bleu,
    write_jsonl,
)
from test_faults import EVERY_STEP, Crash, contents, crash_at

from qglight import InputError, QuestionModel
from qglight.io.files import write_text
from qglight.io.places import cache_folder
from qglight.training import needs
from qglight.training.logs import read_log
from qglight.training.run import Run

ONE_STEP = "--trainer.max_steps=1"


@pytest.fixture
def run(trained):
    return Run(Path(shutil.copytree(trained, "run")))


def test_scores_are_refused_once_the_model_has_changed(cli, run, monkeypatch):
    assert run.results() == read_json("run/metrics.json")
    with monkeypatch.context() as patch:
        script_bleu(patch, count(99))
        cli("fit", "--run=run", "--resume", "--trainer.max_epochs=3")
    with pytest.raises(InputError, match="trained further"):
        run.results()
    cli("test", "--run=run", "--no-meteor")
    assert run.results()
    run.scores.unlink()
    with pytest.raises(InputError, match="not been tested"):
        run.results()


def test_fit_counts_the_validation_and_test_rows_that_it_trains_on(cli):
    rows = invented(20)
    shouted = [row | {"question": f" {row['question'].upper()}"} for row in rows[:3]]
    given = {"val": shouted + invented(2, 1), "test": rows[:4] + invented(2, 2)}
    flags = [f"--data.{name}={write_jsonl(f'{name}.jsonl', rows)}" for name, rows in given.items()]
    err = cli(*fit_flags(train=write_jsonl("rows.jsonl", rows)), *flags, ONE_STEP).err
    assert "3 of 5 validation rows are also training rows" in err and "4 of 6 test rows are also" in err
    assert "4 of 6 test rows are also" in cli("test", "--no-meteor").err


def test_a_test_on_training_rows_says_so_and_leaves_the_runs_results(cli, run):
    own, flags = contents("run"), ["--data.test=qglight:sample", "--no-meteor", "--beam=1"]
    assert "96 of 120 test rows are also training rows" in cli("test", "--run=run", *flags).err
    assert own.items() < contents("run").items()
    [other] = Path("run/tests").glob("*/metrics.json")
    assert read_json(other)["rows_seen_in_training"] == 96
    assert "96 of 120" in cli("test", "--model=run/model", *flags).err


def test_results_on_other_rows_make_way_for_the_runs_own(cli, run):
    run.scores.unlink()
    cli("test", "--run=run", f"--data.test={write_jsonl('rows.jsonl', invented(4))}", "--no-meteor")
    assert run.results()["rows"] == 4
    cli("test", "--run=run", "--no-meteor")
    assert run.results()["rows"] == 12 and read_json(*Path("run/tests").glob("*/metrics.json"))["rows"] == 4


def test_results_of_other_settings_are_moved_aside_and_none_is_lost(cli, run):
    rewrite_json(run.scores, meteor=12.5)
    own = run.results()
    cli("test", "--run=run", "--no-meteor")
    assert run.results() == own
    cli("test", "--run=run", "--no-meteor", "--beam=1")
    assert run.results()["decoding"]["beam"] == 1 and read_json("run/tests/default/metrics.json") == own


def test_training_goes_on_while_its_log_is_open_elsewhere(cli, trained, monkeypatch):
    with monkeypatch.context() as patch:
        hold_open(patch, "metrics.csv")
        assert cli(*fit_flags(), "--run=run").err.count("open in another program") == 1
    assert read_log(Path("run/metrics.csv")) == read_log(trained / "metrics.csv")
    cli("fit", "--run=run", "--resume", "--trainer.max_epochs=3")
    assert len(logged("run", "val/bleu4")) == 3 and [file.name for file in Path("run").glob("*.csv")] == [
        "metrics.csv"
    ]


def test_any_file_is_replaced_once_a_passing_reader_has_closed_it(monkeypatch):
    hold_open(monkeypatch, "run.json", times=2)
    write_text(Path("run.json"), "new")
    assert Path("run.json").read_text() == "new"


@pytest.mark.parametrize("first", [["fit", "--resume", "--trainer.max_epochs=3"], [*fit_flags(), ONE_STEP]])
def test_a_resume_is_refused_while_another_fit_works_in_the_folder(cli, trained, monkeypatch, first):
    if "--resume" in first:
        shutil.copytree(trained, "run")
    refusals = []

    def second_fit(module):
        before = contents("run")
        refusals.append(cli("fit", "--run=run", "--resume", "--seed_everything=2", status=2).err)
        assert contents("run") == before

    with monkeypatch.context() as patch:
        patch.setattr(QuestionModel, "on_train_epoch_start", second_fit)
        cli(*first, "--run=run")
    assert len(refusals) == 1 and "another fit is working in run" in refusals[0]
    cli("fit", "--run=run", "--resume")


@pytest.fixture
def slurm(monkeypatch):
    for name, value in {
        "NTASKS": 1,
        "JOB_ID": 41,
        "JOB_NAME": "qg",
        "PROCID": 0,
        "LOCALID": 0,
        "NODEID": 0,
    }.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))


def test_under_slurm_a_checkpoint_in_the_working_folder_is_not_read(cli, trained, slurm):
    Path("hpc_ckpt_1.ckpt").write_text("another run's")
    cli(*fit_flags(), "--run=run")
    cli("test", "--run=run", "--no-meteor")
    assert read_json("run/metrics.json") == read_json(trained / "metrics.json")


@pytest.mark.parametrize("named", [["--run=runs/mine"], []])
def test_a_requeued_job_goes_on_with_its_own_run(cli, trained, monkeypatch, slurm, named):
    command = [*fit_flags(), EVERY_STEP, *named]
    with monkeypatch.context() as patch, pytest.raises(Crash):
        crash_at(patch, 4)
        cli(*command)
    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    with monkeypatch.context() as patch:
        crash_at(patch, 0)
        cli(*command)
    [folder] = Path("runs").iterdir()
    assert same_weights(last_weights(folder), last_weights(trained))
    if named:
        assert "is not empty" in cli(*command, "--seed_everything=2", status=2).err
        monkeypatch.setenv("SLURM_JOB_ID", "42")
        assert "is not empty" in cli(*command, status=2).err


def test_slurms_warning_signal_requeues_the_job_and_leaves_no_stray_checkpoint(cli, monkeypatch, slurm):
    Path("scontrol").write_text('#!/bin/sh\necho "$@" > asked\n')
    Path("scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(
        QuestionModel, "on_train_epoch_start", lambda self: signal.raise_signal(signal.SIGUSR1)
    )
    cli(*fit_flags(), ONE_STEP)
    assert Path("asked").read_text() == "requeue 41\n" and not list(Path().rglob("hpc_ckpt*"))


@pytest.mark.parametrize(("config", "times"), [("squad.yaml", 1), ("squad-fast.yaml", 0)])
def test_tags_that_no_tagger_gives_are_named_once(cli, config, times):
    assert cli(*fit_flags(config), ONE_STEP).err.count("reads pos and entity tags") == times


@pytest.fixture
def no_pipelines(monkeypatch):
    """No pipeline is installed, and `spacy download` installs a blank one. The list holds what it was asked for."""
    asked = []

    def download(command, **options):
        asked.append(command[1:])
        folder = Path("site", command[-1])
        folder.mkdir(parents=True)
        (folder / "__init__.py").write_text("import spacy\ndef load(**options): return spacy.blank('en')")
        (info := Path(f"{folder}-1.dist-info")).mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {folder.name}\nVersion: 1\n")
        return SimpleNamespace(returncode=0)

    monkeypatch.setattr(catalogue, "REGISTRY", dict(catalogue.REGISTRY))
    monkeypatch.setattr(spacy.util.registry.models, "entry_points", False)
    monkeypatch.setattr(needs, "subprocess", SimpleNamespace(run=download))
    monkeypatch.syspath_prepend(Path("site").absolute())
    return asked


def test_fit_fetches_a_pipeline_and_says_so(cli, monkeypatch, no_pipelines):
    monkeypatch.setattr(needs, "_spacy_answers", lambda: True)
    flags = [*fit_flags(), "--data.source.pipeline=en_mock_web_sm", ONE_STEP]
    assert "Fetching the spaCy pipeline en_mock_web_sm" in cli(*flags).err
    assert "Fetching" not in cli(*flags).err and no_pipelines == [
        ["-m", "spacy", "download", "en_mock_web_sm"]
    ]


def test_one_message_lists_all_that_is_missing(cli, no_pipelines):
    err = cli("fit", "--config=squad.yaml", "--data.val=absent.csv", status=2).err
    assert len(err.splitlines()) == 5 and "4 things are missing" in err and "absent.csv" in err
    for cure in ("--data.train FILE", "spacy download en_core_web_sm", "spacy download en_core_web_lg"):
        assert cure in err
    assert not no_pipelines and not Path("runs").exists()


def test_a_dead_connection_is_not_handed_to_spacy(cli, monkeypatch, no_pipelines):
    monkeypatch.setattr(needs, "datasets", SimpleNamespace(config=SimpleNamespace(HF_HUB_OFFLINE=False)))
    monkeypatch.setattr(requests, "head", head := MagicMock(side_effect=requests.Timeout))
    assert (
        "2 things are missing"
        in cli("fit", "--config=squad.yaml", "--data.train=qglight:sample", status=2).err
    )
    assert head.call_args.kwargs["timeout"] <= 5 and not no_pipelines


@pytest.fixture
def started(monkeypatch):
    """The W&B runs that have been begun. Like W&B, it finds a run only in the entity that it is given."""
    runs = []

    def init(**options):
        place = {name: options.get(name) for name in ("project", "group")}
        entity = options.get("entity") or os.environ.get("WANDB_ENTITY", "personal")
        runs.append(MagicMock(id=options["id"] or "abc", entity=entity, summary={}, **place))
        return runs[-1]

    monkeypatch.setattr("wandb.init", init)
    return runs


def test_a_fit_that_diverges_has_failed_in_wandb_even_after_a_test(cli, started, monkeypatch):
    real = QuestionModel.training_step
    monkeypatch.setattr(
        QuestionModel, "training_step", lambda self, batch: real(self, batch) / (self.current_epoch == 0)
    )
    assert "not finite" in cli(*fit_flags(), "--wandb=offline", status=2).err
    cli("test", "--no-meteor")
    assert [run.finish.call_args_list for run in started] == [[call(exit_code=1)]] * 2


def test_wandb_gets_the_sweep_files_keys_and_the_test_scores(cli, started, monkeypatch):
    monkeypatch.setenv("WANDB_ENTITY", "team")
    cli(
        *fit_flags(),
        "--wandb=offline",
        "--model.heads.match.weight=0.25",
        "--data.max_train_rows=None",
        ONE_STEP,
    )
    monkeypatch.delenv("WANDB_ENTITY")
    cli("test", "--no-meteor", "--protocol=grouped")
    cli("test", "--no-meteor")
    cli("test", "--no-meteor", f"--data.test={write_jsonl('rows.jsonl', invented(4))}")
    fit, test = started
    assert test.entity == "team" and (fit.finish.call_args, test.finish.call_args) == (
        call(),
        call(exit_code=0),
    )
    config = fit.config.update.call_args_list[0].args[0]
    assert (config["model.heads.match.weight"], config["model.core.words.size"]) == (0.25, 16)
    assert test.id == fit.id and test.summary["test/rouge_l"] == Run.latest().results()["rouge_l"]


@pytest.mark.skipif(sys.platform != "linux", reason="other platforms have places of their own")
def test_the_cache_is_where_the_docs_say(monkeypatch):
    assert cache_folder() == Path(os.environ["QGLIGHT_CACHE"])
    monkeypatch.delenv("QGLIGHT_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", "/caches")
    assert cache_folder() == Path("/caches/qglight")
    monkeypatch.delenv("XDG_CACHE_HOME")
    assert cache_folder() == Path.home() / ".cache/qglight"
