"""Interruptions, full disks, diverging losses and damaged folders."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from itertools import repeat
from pathlib import Path

import pytest
import torch
from helpers import (
    QGLIGHT,
    fit_flags,
    invented,
    last_weights,
    model_weights,
    read_csv,
    same_weights,
    script_bleu,
    write_jsonl,
)

import qglight
from qglight.heads import SemanticMatching
from qglight.training.module import QuestionModel
from qglight.training.run import Run

EVERY_STEP = "--checkpoint_seconds=0"


class Crash(Exception):
    pass


def crash_at(patch, step, method="training_step"):
    real = getattr(QuestionModel, method)

    def crashing(self, batch):
        if self.global_step == step:
            raise Crash
        return real(self, batch)

    patch.setattr(QuestionModel, method, crashing)


def validations(run):
    return [(row["step"], row["val/loss"]) for row in read_csv(f"{run}/metrics.csv") if row["val/loss"]]


@pytest.mark.parametrize(
    ("config", "flag", "crashes"),
    [
        ("squad-fast.yaml", EVERY_STEP, [(0,), (3,), (5,), (6, "validation_step"), (6,), (8,), (9,), (17,)]),
        ("squad.yaml", "--data.keep_sentences_together=true", [(7,), (14,)]),
        ("squad-fast.yaml", "--trainer.val_check_interval=2", [(2, "validation_step"), (4,), (9,)]),
        ("squad-fast.yaml", "--model.weighting.match={schedule: [[0, 0], [1, 1]], learnt: true}", [(8,)]),
        ("squad-fast.yaml", "--trainer.max_steps=15", [(3,), (6,), (13,)]),
        ("squad-fast.yaml", "--trainer.limit_train_batches=4", [(6,)]),
        ("squad-fast.yaml", "--trainer.accumulate_grad_batches=2", [(1,), (4,)]),
    ],
)
def test_a_run_that_keeps_crashing_ends_as_an_unbroken_one(cli, monkeypatch, config, flag, crashes):
    flags = [*fit_flags(config), "--trainer.max_epochs=3", EVERY_STEP, flag]  # an epoch is six batches
    cli(*flags, "--run=whole")
    command = [*flags, "--run=broken"]
    for crash in crashes:
        with monkeypatch.context() as patch, pytest.raises(Crash):
            crash_at(patch, *crash)
            cli(*command)
        command = ["fit", "--run=broken", "--resume"]
    cli(*command)
    assert same_weights(last_weights("whole"), last_weights("broken"))
    assert same_weights(model_weights("whole"), model_weights("broken"))
    assert validations("whole") == validations("broken")


def test_a_resumed_epoch_shows_how_far_it_has_to_go(cli, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Crash):
        crash_at(patch, 3)
        cli(*fit_flags(), "--trainer.max_epochs=1", EVERY_STEP, "--run=run")
    assert "Epoch 0: 100%" in cli("fit", "--run=run", "--resume", "--trainer.enable_progress_bar=true").err


def test_a_resume_keeps_the_halved_rate(cli, monkeypatch):
    script_bleu(monkeypatch, repeat(5))
    with monkeypatch.context() as patch, pytest.raises(Crash):
        crash_at(patch, 14)
        cli(*fit_flags("squad.yaml"), "--trainer.max_epochs=4", EVERY_STEP, "--run=run")
    cli("fit", "--run=run", "--resume")
    assert [row["lr"] for row in read_csv("run/metrics.csv") if row["lr"]][-2:] == ["0.0005", "0.00025"]


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda stop: stop.name)
def test_a_signal_gives_a_failure_and_the_run_resumes_exactly(cli, stop):
    flags = [*fit_flags(), "--data.batch_size=1", "--trainer.max_epochs=1", "--checkpoint_seconds=0.1"]
    cli(*flags, "--run=whole")
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 - a background job ignores it
    with subprocess.Popen([*QGLIGHT, *flags, "--run=broken"], preexec_fn=default) as process:
        while not Path("broken/checkpoints/last.ckpt").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(stop)
    assert process.returncode not in (0, 1, 2)
    assert 0 < torch.load("broken/checkpoints/last.ckpt", weights_only=True)["global_step"] < 96
    cli("fit", "--run=broken", "--resume")
    assert same_weights(last_weights("whole"), last_weights("broken"))


def test_resuming_a_finished_run_changes_nothing(cli, trained):
    shutil.copytree(trained, "run")
    Path("run/checkpoints/.last.ckpt.1.draft").touch()
    cli("fit", "--run=run", "--resume")
    assert not list(Path("run").rglob("*.draft"))
    assert same_weights(last_weights(trained), last_weights("run")) and validations(trained) == validations(
        "run"
    )
    assert Run(Path("run")).facts == Run(trained).facts


def test_a_resume_refuses_changed_rows(cli):
    cli(*fit_flags(train=write_jsonl("rows.jsonl", invented(24))), "--run=run")
    write_jsonl("rows.jsonl", invented(24, seed=1))
    assert "have changed" in cli("fit", "--run=run", "--resume", status=2).err


def test_a_resume_that_cannot_work_leaves_the_run_as_it_was(cli, trained):
    shutil.copytree(trained, "run")
    assert "--init" in cli("fit", "--run=run", "--resume", "--model.core.size=32", status=2).err
    Path("run/checkpoints/last.ckpt").write_bytes((trained / "checkpoints/last.ckpt").read_bytes()[:999])
    assert "is damaged" in cli("fit", "--run=run", "--resume", status=2).err
    assert Path("run/config.yaml").read_text() == (trained / "config.yaml").read_text()


def test_a_fit_never_takes_anothers_folder(cli, trained):
    assert "is not empty" in cli(*fit_flags(), f"--run={trained}", status=2).err
    assert len({Run.create(None, "same", "").folder for _ in range(5)}) == 5


def test_a_loss_that_is_not_finite_names_its_term_and_leaves_the_last_checkpoint(cli, monkeypatch):
    real, calls = SemanticMatching.forward, iter(range(99))

    def diverging(self, record, batch):
        return qglight.HeadOutput(real(self, record, batch).loss / (next(calls) != 3))

    monkeypatch.setattr(SemanticMatching, "forward", diverging)
    assert (
        "the loss of match is not finite at step 3"
        in cli(*fit_flags(), EVERY_STEP, "--run=run", status=2).err
    )
    assert all(weights.isfinite().all() for weights in last_weights("run").values())


def contents(folder):
    return {
        path: path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_file() and path.suffix != ".lock"
    }


def fill_disk(patch, name):
    """Files whose path holds `name` lose their tail, and the disk then says that it is full."""
    real = os.fsync

    def fsync(descriptor):
        drafts = [path for path in Path().rglob("*") if name in str(path) and ".draft" in str(path)]
        if any(os.path.samestat(path.stat(), os.fstat(descriptor)) for path in drafts):
            os.ftruncate(descriptor, 3)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(descriptor)

    patch.setattr(os, "fsync", fsync)


@pytest.mark.parametrize("name", ["last.ckpt", "best.ckpt", "weights.safetensors"])
def test_a_full_disk_leaves_the_old_checkpoint_and_model_whole(cli, trained, monkeypatch, name):
    shutil.copytree(trained, "run")
    [path] = Path("run").rglob(name)
    before = path.read_bytes()
    script_bleu(monkeypatch, repeat(99))
    fill_disk(monkeypatch, name)
    assert (
        "No space left on device"
        in cli("fit", "--run=run", "--resume", "--trainer.max_epochs=3", status=2).err
    )
    assert path.read_bytes() == before and not list(Path().rglob("*.draft"))


def test_a_full_disk_leaves_no_cache_and_the_old_output(cli, trained, monkeypatch):
    Path("out.jsonl").write_text("earlier")
    before = contents(".")
    fill_disk(monkeypatch, "")
    assert "No space left" in cli(*fit_flags(), "--data.cache_dir=cache", status=2).err
    flags = [f"--model={trained}", "--input=qglight:sample", "--output=out.jsonl"]
    assert "out.jsonl: No space left" in cli("generate", *flags, status=2).err
    assert contents(".") == before


def edit(change):
    def apply(folder):
        description = json.loads((folder / "model.json").read_text())
        change(description)
        (folder / "model.json").write_text(json.dumps(description))

    return apply


def truncate(name):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:-50])


DAMAGE = {
    "truncated weights": (truncate("weights.safetensors"), "damaged or incomplete"),
    "truncated description": (truncate("model.json"), "not valid JSON"),
    "no weights": (lambda folder: (folder / "weights.safetensors").unlink(), "damaged or incomplete"),
    "pickled weights": (
        lambda folder: torch.save({}, folder / "weights.safetensors"),
        "damaged or incomplete",
    ),
    "no description": (lambda folder: (folder / "model.json").unlink(), "not a qglight model"),
    "foreign": (edit(lambda model: model.update(format="layers-model")), "not a qglight model"),
    "newer": (edit(lambda model: model.update(format=99)), "upgrade qglight"),
    "another size": (
        edit(lambda model: model["core"]["architecture"].update(size=32)),
        "damaged or incomplete",
    ),
    "module as kind": (edit(lambda model: model.update(kind="planted.Core")), "unknown kind"),
    "module as part": (
        edit(lambda model: model["core"]["architecture"].update(cell="planted.Cell")),
        "not one of 'lstm' or 'gru'",
    ),
    "module as pipeline": (edit(lambda model: model["source"].update(pipeline="planted")), "not installed"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_model_folder_is_refused_and_nothing_in_it_runs(trained, monkeypatch, damage):
    apply, message = DAMAGE[damage]
    folder = Path(shutil.copytree(trained / "model", "model"))
    (folder / "planted.py").write_text("")
    monkeypatch.syspath_prepend(folder.absolute())
    apply(folder)
    with pytest.raises(qglight.InputError, match=message):
        qglight.load(folder)
    assert "planted" not in sys.modules


def test_a_newer_run_folder_is_refused(cli, trained):
    Run(Path(shutil.copytree(trained, "run"))).record(format=99)
    assert "upgrade qglight" in cli("test", "--run=run", status=2).err
