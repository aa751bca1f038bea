"""`qglight fit` and `qglight test`, as a user runs them."""

import re
import shutil
import sys
from pathlib import Path

import pytest
import torch
import yaml
from helpers import (
    QGLIGHT,
    ROOT,
    TINY,
    fit_flags,
    invented,
    last_weights,
    model_weights,
    read_csv,
    read_json,
    read_jsonl,
    same_weights,
    script_bleu,
    shell,
    write_jsonl,
)
from pytorch_lightning.callbacks import Timer

from qglight.hardware import has_bf16
from qglight.heads import AnswerPosition
from qglight.models.folder import load_model
from qglight.training import module

RECIPES = [
    "squad",
    "squad-fast",
    "marco",
    "nqg",
    "pointer-generator",
    "answer-focused",
    "gated-self-attention",
]
ONE_STEP = "--trainer.max_steps=1"
LOOSE_HEAD = """
import qglight, torch

class {name}(qglight.Head):
    '''Keep the sentence vector small.'''
    def build(self, sizes):
        self.scale = torch.nn.Linear(sizes.sentence, 1)
    def forward(self, record, batch):
        return qglight.HeadOutput(self.scale(record.source.sentence).square().mean(), {{"rows": len(batch)}})
"""


def test_a_run_folder_holds_what_it_should(trained):
    files = {str(path.relative_to(trained)) for path in trained.rglob("*") if path.is_file()} - {".lock"}
    assert files == {
        *("config.yaml", "run.json", "metrics.csv", "checkpoints/best.ckpt", "checkpoints/last.ckpt"),
        *(
            "model/model.json",
            "model/weights.safetensors",
            "metrics.json",
            "predictions.jsonl",
            "report.html",
        ),
    }
    logged = set(read_csv(trained / "metrics.csv")[0])
    assert {f"train/{h}/{m}" for h in ("match", "position") for m in ("loss", "weight", "accuracy")} < logged
    assert "val/bleu4" in logged and not any("head" in name for name in model_weights(trained))


def test_the_loss_is_the_weighted_sum_and_falls(trained):
    rows = [{k: float(v) for k, v in row.items() if v} for row in read_csv(trained / "metrics.csv")]
    steps = [row for row in rows if "train/loss" in row]
    assert len(steps) > 1
    for row in steps:
        total = row["train/s2s/loss"] + row["train/match/loss"] + 2 * row["train/position/loss"]
        assert row["train/loss"] == pytest.approx(total, rel=1e-4)
    first, last = (row["val/s2s/token_loss"] for row in rows if "val/s2s/token_loss" in row)
    assert last < first


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_runs_on_a_few_rows_with_both_heads(cli, name):
    rows = write_jsonl("rows.jsonl", invented(24))
    heads = ["--model.heads.match.weight=1", "--model.heads.position.weight=2"]
    err = cli(*fit_flags(f"{name}.yaml", rows), *heads, ONE_STEP).err
    assert "Rows: 16 train, 4 validation, 4 test" in err
    assert "Heads: match (SemanticMatching, weight 1), position (AnswerPosition, weight 2)" in err
    assert "protocol:single|items:4" in cli("test", "--no-meteor").out


@pytest.mark.parametrize("path", sorted((ROOT / "configs/studies").iterdir()), ids=lambda path: path.stem)
def test_every_overlay_runs(cli, path):
    rows = write_jsonl("rows.jsonl", [row | {"rejected": "What is it?"} for row in invented(24)])
    cli(
        "fit",
        "--config=squad-fast.yaml",
        f"--config=studies/{path.name}",
        *fit_flags()[3:],
        *["--model.heads.distillation.teacher=qglight:squad"] * (path.stem == "distillation"),  # no download
        *(f"--data.{split}={rows}" for split in ("train", "val", "test")),
        ONE_STEP,
        "--run=run",
    )
    assert read_json("run/run.json")["result"]["step"] == 1


def test_the_saved_config_repeats_the_run_from_another_folder(cli, monkeypatch):
    first = Path("first").absolute()
    cli(*fit_flags(train=write_jsonl("rows.jsonl", invented(24))), f"--run={first}")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    cli("fit", "--config", first / "config.yaml", "--run=second")
    assert same_weights(last_weights(first), last_weights("second"))


def test_a_head_in_a_loose_file_joins_the_others_and_testing_does_not_need_it(cli):
    Path("loose_head.py").write_text(LOOSE_HEAD.format(name="Small"))
    Path("more.yaml").write_text(
        "model: {heads: {word: {class_path: QuestionWord}, match: {init_args: {weight: 3}}}}"
    )
    sys.path_importer_cache.clear()
    flags = [
        "--config",
        "more.yaml",
        "--model.heads.small=loose_head.Small",
        "--model.heads.small.weight=0.5",
    ]
    heads = re.search("Heads: (.*)", cli(*fit_flags(), *flags, ONE_STEP, "--run=run").err)[1]
    assert re.findall(r"(\w+) \(\w+, weight ([\d.]+)", heads) == [
        *[("match", "3"), ("position", "2"), ("word", "1"), ("small", "0.5")]
    ]
    assert read_csv("run/metrics.csv")[0]["train/small/rows"] == "16"
    Path("loose_head.py").unlink()
    del sys.modules["loose_head"]
    assert "BLEU-4" in cli("test", "--run=run", "--no-meteor").out


def test_a_package_announces_its_heads(cli, monkeypatch):
    info = Path("site/plugin-1.0.dist-info")
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[qglight.heads]\nplugged = plugin:Plugged\nbroken = absent:Head\n"
    )
    Path("site/plugin.py").write_text(LOOSE_HEAD.format(name="Plugged"))
    monkeypatch.syspath_prepend(Path("site").absolute())
    out, err = cli("heads")
    assert "Plugged(weight=1.0)\n    Keep the sentence vector small." in out and "broken" in err
    assert "mine (Plugged, weight 1)" in cli(*fit_flags(), "--model.heads.mine=Plugged", ONE_STEP).err


def test_the_head_in_the_docs_trains(cli):
    page = (ROOT / "docs/heads.md").read_text(encoding="utf-8").partition("## Write your own")[2]
    Path("my_head.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    sys.path_importer_cache.clear()
    flags = re.findall(r"--model\.heads\.asks\S+", re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1])
    cli(*fit_flags(), *flags, "--model.optimizer.lr=0.02", "--run=run")
    losses = [float(row["train/asks/loss"]) for row in read_csv("run/metrics.csv") if row["train/asks/loss"]]
    assert losses[-1] < losses[0]


def test_weight_zero_costs_nothing(cli, monkeypatch):
    for method in ("build", "forward"):
        monkeypatch.setattr(AnswerPosition, method, lambda *args: pytest.fail("the head was used"))
    cli(*fit_flags(), "--model.heads.position.weight=0", ONE_STEP, "--run=run")
    assert not any("position" in name for name in read_csv("run/metrics.csv")[0])


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--trainer.max_epoch=3", "max_epoch=3"),
        ("--model.core.sise=3", "'sise' is not accepted"),
        ("--model.core.size=3", "must be even"),
        ("--model.heads.mach.weight=1", "misspelt"),
        ("--model.heads.new=Nonsense", "Nonsense"),
        ("--model.heads.match.weight=-1", "0 or more"),
        ("--config=sqad.yaml", "no such config"),
        ("--config=sweep.yaml", "qglight sweep"),
        ("--data.train=absent.csv", "no such file"),
        ("--data.train=rajpurkar/squad", "--data.train FILE and --data.test FILE"),
        ("--data.batch_size=0", "at least 1"),
        ("--trainer.precision=16-mixed", "bf16-mixed"),
        ("--trainer.precision=bf16-true", "bf16-mixed"),
        ("--model.weighting.mach={learnt: true}", "the heads are: match, position"),
        ("--model.weighting.match={schedule: [[2, 1]]}", "shares of training"),
        ("--trainer.devices=0", "devices"),
        ("--model.core.words.vectors=absent.txt", "no such file"),
        ("--init=absent", "no such model folder"),
    ],
)
def test_a_mistake_gets_a_short_message_and_leaves_no_run(cli, flag, message):
    err = cli(*fit_flags(), flag, status=2).err.partition("qglight fit: ")[2]
    assert message in err and len(err.splitlines()) <= 2
    assert not Path("runs").exists()


@pytest.mark.parametrize(("rows", "batch_size"), [(1, 16), (6, 1), (6, 500)])
def test_tiny_data_and_tiny_batches_train(cli, rows, batch_size):
    source = write_jsonl("rows.jsonl", invented(6)[:rows])
    cli(*fit_flags(train=source), f"--data.batch_size={batch_size}", "--run=run")
    assert read_json("run/run.json")["epochs"] == 2


@pytest.mark.parametrize("algorithm", ["norm", "value"])
def test_mixed_precision_trains_validates_and_clips(cli, monkeypatch, algorithm):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", has_bf16("cpu"))  # else oneDNN has no such LSTM
    monkeypatch.setattr("qglight.training.cli.has_bf16", lambda device: True)
    flags = ["--trainer.gradient_clip_val=0.01", f"--trainer.gradient_clip_algorithm={algorithm}"]
    assert "in bf16-mixed" in cli(*fit_flags(), *flags, ONE_STEP, "--run=run").err
    assert {weights.dtype for weights in model_weights("run").values()} == {torch.float32}
    assert first_gradient("run").norm(2 if algorithm == "norm" else torch.inf) == pytest.approx(
        0.01, rel=1e-3
    )


def first_gradient(run):
    """After one step, Adam's first moment is a tenth of the gradient that it was given."""
    [optimizer] = torch.load(Path(run, "checkpoints/last.ckpt"), weights_only=True)["optimizer_states"]
    return 10 * torch.cat([state["exp_avg"].flatten() for state in optimizer["state"].values()])


def test_clipping_needs_no_foreach_kernels_which_apples_mps_lacks(cli, monkeypatch):
    for check in ("_has_foreach_support", "_device_has_foreach_support"):
        monkeypatch.setattr(f"torch.nn.utils.clip_grad.{check}", lambda *args: False)
    cli(*fit_flags(), "--trainer.gradient_clip_val=0.01", ONE_STEP, "--run=run")
    assert first_gradient("run").norm() == pytest.approx(0.01, rel=1e-3)


def test_the_bar_ends_at_the_last_step(cli):
    err = cli(*fit_flags(), "--trainer.max_steps=8", "--trainer.enable_progress_bar=true").err
    assert re.findall(r"Epoch (\d): 100%.*? (\d/\d)", err)[-1] == ("1", "2/2")


def test_german_trains_and_generates(cli):
    rows = [
        {"context": f"Die Brücke Nr. {n} wurde z.B. {1900 + n} gebaut. Sie steht.", "answer": str(1900 + n)}
        | {"question": f"Wann wurde die Brücke {n} gebaut?"}
        for n in range(1, 21)
    ]
    flags = ["--data.source.pipeline=blank:de", "--trainer.max_epochs=30", "--model.optimizer.lr=0.02"]
    cli(
        *fit_flags(train=write_jsonl("de.jsonl", rows)),
        *flags,
        "--trainer.check_val_every_n_epoch=30",
        "--run=run",
    )
    out = cli("generate", "--model=run", "--context", rows[0]["context"], "--answer=1901").out
    assert out.lower() == "wann wurde die brücke 1 gebaut?\n"


def test_the_best_model_is_kept_and_the_rate_halves_after_it(cli, monkeypatch):
    script_bleu(monkeypatch, [10, 14, 12, 11])
    cli(*fit_flags("squad.yaml"), "--trainer.max_epochs=4", "--run=run")
    best = torch.load("run/checkpoints/best.ckpt", weights_only=True)
    core = {
        name.removeprefix("core."): w for name, w in best["state_dict"].items() if name.startswith("core.")
    }
    assert best["epoch"] == 1 and same_weights(core, model_weights("run"))
    assert not same_weights(best["state_dict"], last_weights("run"))
    assert [row["lr"] for row in read_csv("run/metrics.csv") if row["lr"]][-2:] == ["0.001", "0.0005"]


@pytest.mark.parametrize(("steps", "rates"), [(-1, [8, 6, 4, 2]), (2, [8, 4])])
def test_the_linear_rate_ends_at_the_time_limit_or_the_last_step(cli, monkeypatch, steps, rates):
    taken = []  # each step takes ten seconds
    monkeypatch.setattr(Timer, "time_elapsed", lambda *args: 10 * len(taken))
    monkeypatch.setattr(
        module.QuestionModel,
        "on_before_optimizer_step",
        lambda self, optimizer: taken.append(optimizer.param_groups[0]["lr"] * 1000),
    )
    limits = ["--trainer.max_time=00:00:00:40", f"--trainer.max_steps={steps}"]
    cli(*fit_flags(), "--model.optimizer={lr: 0.008, schedule: linear, warmup: 0}", *limits, "--run=run")
    assert taken == pytest.approx(rates)
    last = [row for row in read_csv("run/metrics.csv") if row["train/loss"]][-1]
    assert (int(last["step"]), 1000 * float(last["lr"])) == (len(rates) - 1, pytest.approx(rates[-1]))


def test_nothing_is_learnt_from_test_rows(cli):
    for seed in (1, 2):
        cli(*fit_flags(), f"--data.test={write_jsonl(f'{seed}.jsonl', invented(8, seed))}", f"--run={seed}")
    assert read_json("1/model/model.json") == read_json("2/model/model.json")
    assert same_weights(model_weights("1"), model_weights("2"))


def test_fine_tuning_keeps_the_vocabulary_and_prints_both_scores(cli, trained):
    rows = write_jsonl("rows.jsonl", invented(24))
    out = cli("fit", "--config=finetune.yaml", f"--init={trained}", f"--data.train={rows}", "--run=run").out
    before, after = map(float, re.findall(r"Validation, (?:before|after):.* loss a token (\S+)", out))
    assert after < before
    assert read_json("run/model/model.json") == read_json(trained / "model/model.json")


def test_the_latest_run_is_tested_on_its_own_rows_or_on_others(cli):
    rows = write_jsonl("rows.jsonl", invented(24))
    cli(*fit_flags(), ONE_STEP)
    cli(*fit_flags(train=rows), ONE_STEP)
    assert "items:4|" in cli("test", "--no-meteor").out
    write_jsonl(rows, invented(24, seed=5))
    assert "the test rows have changed" in cli("test", status=2).err
    assert "items:24|" in cli("test", "--data.test", rows, "--no-meteor").out
    assert "grouped|items:12|" in cli("test", "--data.test", rows, "--no-meteor", "--protocol=grouped").out


def test_test_generate_and_score_agree(cli, trained):
    rows = write_jsonl("rows.jsonl", invented(10))
    tested = cli("test", f"--model={trained}/model", f"--data.test={rows}", "--output=out", "--no-meteor").out
    cli("generate", f"--model={trained}", f"--input={rows}", "--output=written.jsonl")
    assert tested.startswith(
        cli("score", "--predictions=written.jsonl", f"--references={rows}", "--no-meteor").out
    )
    written = [
        [row["prediction"] for row in read_jsonl(f)] for f in ("written.jsonl", "out/predictions.jsonl")
    ]
    assert written[0] == written[1]


def test_export_halves_the_weights(cli, trained):
    cli("export", trained, "small", "--beam=7")
    ours, theirs = load_model("small"), load_model(trained)
    torch.testing.assert_close(ours.core.state_dict(), theirs.core.state_dict(), atol=1e-3, rtol=1e-3)
    sizes = [Path(folder, "weights.safetensors").stat().st_size for folder in ("small", trained / "model")]
    assert sizes[0] < 0.6 * sizes[1] and ours.decoding.beam == 7


def test_wandb_stays_off_unless_asked(cli, monkeypatch):
    monkeypatch.setattr("wandb.init", lambda *args, **kwargs: pytest.fail("W&B was started"))
    assert "Validation, best" in cli(*fit_flags(), ONE_STEP).out


@pytest.mark.slow
def test_the_command_that_a_wandb_agent_builds_logs_the_sweeps_metric():
    sweep = yaml.safe_load((ROOT / "configs/sweep.yaml").read_text())
    values = [f"--{name}={parameter['values'][1]}" for name, parameter in sweep["parameters"].items()]
    program, *arguments = [
        part for item in sweep["command"] for part in (values if item == "${args}" else [item])
    ]
    # The command names its config, and a file of that name here takes the place of the shipped one.
    settings = shell(*QGLIGHT, *fit_flags(), "--print_config").out
    Path("squad-fast.yaml").write_text(settings)
    shell(shutil.which(program, path=Path(sys.executable).parent), *arguments)
    [record] = Path("runs").glob("*/wandb/offline-run-*/*.wandb")
    for name in (
        sweep["metric"]["name"],
        "train/match/loss",
        "val/samples",
        "seed_everything",
        *sweep["parameters"],
    ):
        assert name.encode() in record.read_bytes()


@pytest.mark.slow
def test_the_papers_recipe_runs_with_spacys_tagger_and_vectors(cli):
    sizes = [flag for flag in TINY if "vectors" not in flag and "pipeline" not in flag]
    cli("fit", "--config=squad.yaml", "--data.train=qglight:sample", *sizes, "--run=run")
    core = load_model("run").core
    assert core.embedding.vectors.shape == (50_000, 300) and "DATE" in core.codec.vocabulary.entities


def test_the_recipe_with_a_reward_runs(cli):
    rows = write_jsonl("rows.jsonl", invented(24))
    cli("fit", "--config=finetune-reward.yaml", f"--data.train={rows}", ONE_STEP, "--run=run")
    assert "train/reward/reward" in Path("run/metrics.csv").read_text() and Path("run/model").is_dir()
