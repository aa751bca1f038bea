"""Preference, Reward and Distillation: their losses by hand, their references and teachers, and resuming."""

import itertools
import math
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import pytorch_lightning as pl
import torch
from helpers import (
    QGLIGHT,
    ROOT,
    example,
    invented,
    last_weights,
    logged,
    same_weights,
    sample_examples,
    shell,
    write_jsonl,
)
from small_cores import Letters, disturb, documented, tiny_t5
from test_faults import EVERY_STEP, Crash, crash_at

import qglight
from qglight import InputError, QuestionData, QuestionModel
from qglight.cores.base import Codec
from qglight.cores.pretrained.core import Pretrained
from qglight.cores.recurrent.codec import WordCodec
from qglight.cores.recurrent.core import Recurrent
from qglight.cores.recurrent.settings import Decoder, Encoder, Output, Words
from qglight.heads import Distillation, Frozen, Preference, Reward
from qglight.heads.teacher import Teacher
from qglight.io.reader import rows_from
from qglight.models.folder import SavedModel, load_model, save_model
from qglight.models.generator import QuestionGenerator
from qglight.search import Decoding, Stepper, sample
from qglight.text.annotate import Annotator, Window

EXAMPLES = sample_examples(3)
ROWS = [row | ({"rejected": "Which yard?"} if at % 3 else {}) for at, row in enumerate(invented(12))]
OWN = """
from qglight import RowMetric

class Letters(RowMetric):
    def score(self, attempts):
        return [len(one.prediction) for one in attempts]
"""
HEADS = {
    "preference": ["--model.heads.h=Preference"],
    "reward": [
        "--model.heads.h=Reward",
        "--model.heads.h.metric=own.Letters",
        "--model.heads.h.max_length=4",
    ],
    "token": [
        "--model.heads.h=Distillation",
        "--model.heads.h.teacher=teacher",
        "--model.heads.h.level=token",
    ],
    "sequence": ["--model.heads.h=Distillation", "--model.heads.h.teacher=teacher"],
}


@pytest.fixture(autouse=True)
def own(in_empty_folder, monkeypatch, tmp_path):
    monkeypatch.setenv("QGLIGHT_CACHE", str(tmp_path / "cache"))
    Path("own.py").write_text(OWN)
    sys.path_importer_cache.pop("", None)
    yield
    sys.modules.pop("own", None)


class Shorter(Letters):
    higher_is_better = False


def make(kind, examples=EXAMPLES, **settings):
    torch.manual_seed(0)
    if kind != "recurrent":
        return Pretrained(tiny_t5("base"), rank=2 if kind == "adapter" else None).build(())
    parts = {"words": Words(size=8), "encoder": Encoder(("answer",), 2), "decoder": Decoder(attention_size=4)}
    return Recurrent(8, **parts | settings).build(examples)


def saved(core, name, **source):
    save_model(SavedModel(core, Window(**source), Decoding(1, max_length=4)), Path(name))
    return name


@torch.no_grad()
def likelihood(core, row, question):
    """Of one row alone, by the core's own loss."""
    return -core.eval()(core.batch([row.with_question(question)])).loss.item()


def fit(kind, *flags):
    """The arguments that tune start/, which is made here with teacher/ and the rows."""
    core = make(kind, [example(**row) for row in invented(12)])
    saved(disturb(core), "start"), saved(disturb(core), "teacher")
    rows = write_jsonl("rows.jsonl", ROWS)
    data = [f"--data.train={rows}", f"--data.val={write_jsonl('val.jsonl', ROWS[:2])}", "--data.batch_size=4"]
    trainer = ["--trainer.max_epochs=2", "--trainer.enable_progress_bar=false", "--trainer.precision=32-true"]
    return ["fit", "--config=finetune.yaml", "--init=start", *data, *trainer, EVERY_STEP, *flags]


def crashed(cli, monkeypatch, flags):
    with monkeypatch.context() as patch, pytest.raises(Crash):
        crash_at(patch, 4)
        cli(*flags, "--run=broken")


both_cores = pytest.mark.parametrize("kind", ["recurrent", "adapter"])


# The losses


@both_cores
def test_preference_by_hand(kind):
    core, head, worse = (
        make(kind, output=Output(label_smoothing=0.3)),
        Preference(beta=0.5),
        ["Why?", "", "Is it?"],
    )
    start = load_model(saved(core, "start")).core
    batch = replace(core.batch(EXAMPLES), columns={"rejected": worse})
    assert head(core(batch), batch).loss.item() == pytest.approx(2 * math.log(2) / 3)

    output = head(disturb(core)(batch), batch)
    gains = [
        [likelihood(core, row, q) - likelihood(start, row, q) for q in (row.question, rejected)]
        for row, rejected in zip(EXAMPLES[::2], worse[::2], strict=True)
    ]
    margins = [0.5 * (kept - dropped) for kept, dropped in gains]
    assert (
        output.metrics["margin"].tolist() == pytest.approx(margins, abs=1e-3)
        and min(map(abs, margins)) > 0.01
    )
    assert output.loss.item() == pytest.approx(sum(math.log1p(math.exp(-m)) for m in margins) / 3, abs=1e-3)

    batch = replace(batch, columns={"rejected": [None] * 3})
    nothing = head(core(batch), batch)
    assert nothing.loss == 0 and nothing.metrics.keys() == output.metrics.keys()  # as ranks must log alike


@both_cores
def test_reward_by_hand(kind):
    class Same(Letters):
        def score(self, attempts):
            return [0.1] * len(attempts)

    core = make(kind)
    record = core(batch := core.batch(EXAMPLES[:2]))

    def loss(metric):
        torch.manual_seed(3)
        return Reward(metric=metric, samples=3, temperature=0.7, max_length=4)(record, batch).loss.tolist()

    torch.manual_seed(3)
    drawn = record.sample(3, 0.7, 4).record
    steps = torch.distributions.Categorical(logits=drawn.log_probs / 0.7).log_prob(drawn.targets)
    log_probs = (steps * drawn.question_mask).sum(dim=1).tolist()
    a, b, c, d, e, f = (len(row.question) for row in drawn.batch.examples)
    ahead = [
        a - (b + c) / 2,
        b - (a + c) / 2,
        c - (a + b) / 2,
        d - (e + f) / 2,
        e - (d + f) / 2,
        f - (d + e) / 2,
    ]
    size = math.sqrt(sum(lead**2 for lead in ahead) / 6)
    terms = [-lead / size * log_prob / 3 for lead, log_prob in zip(ahead, log_probs, strict=True)]
    assert loss(Letters()) == pytest.approx([sum(terms[:3]), sum(terms[3:])], abs=1e-4)
    assert loss(Shorter()) == [-value for value in loss(Letters())] and loss(Same()) == [0, 0]


@pytest.mark.parametrize("metric", [Letters, Shorter])
def test_reward_alone_moves_its_metric_the_right_way(metric):
    model = QuestionModel(make("recurrent"), {"h": Reward(metric=metric(), max_length=4)}, core_weight=0)
    optimizer, batch, rewards = torch.optim.Adam(model.parameters(), 0.05), model.core.batch(EXAMPLES), []
    for _ in range(30):
        optimizer.zero_grad()
        values = model(batch)
        assert values["loss"] == values["h/loss"] and values["s2s/loss"] > 0
        values["loss"].backward()
        optimizer.step()
        rewards.append(values["h/reward"])
    change = sum(rewards[-3:]) / sum(rewards[:3])
    assert change > 1.3 if metric.higher_is_better else change < 0.7


@both_cores
def test_distillation_of_tokens_by_hand(kind):
    core = make(kind).eval()
    teacher = load_model(saved(core, "teacher")).core
    record = disturb(core)(batch := core.batch(EXAMPLES))
    losses = Distillation(teacher="teacher", level="token", temperature=2)(record, batch).loss
    for row, loss in zip(EXAMPLES, losses, strict=True):
        p, q = ((one(one.batch([row])).log_probs[0].double() / 2).exp() for one in (teacher, core))
        p, q = (chances / chances.sum(dim=1, keepdim=True) for chances in (p, q))
        assert loss.item() == pytest.approx(4 * (p * (p / q).log()).nansum().item(), rel=1e-3) and loss > 0


@pytest.mark.parametrize(("kind", "teacher"), [("recurrent", "adapter"), ("adapter", "recurrent")])
def test_distillation_of_sequences_by_hand_across_vocabularies(kind, teacher):
    saved(disturb(make(teacher)), "teacher", before=20, title=True)
    core = make(kind).eval()
    given = [row | {"context": f"Wasps nest. {row['context']}", "title": "Ships"} for row in ROWS[:2]]
    examples = list(Annotator(Window()).examples(rows := list(rows_from(given, questions=True))))
    record = core(batch := replace(core.batch(examples), whole_rows=rows))
    written = [result.questions[0].text for result in qglight.load("teacher").generate(given)]
    expected = [-likelihood(core, row, text) for row, text in zip(examples, written, strict=True)]
    assert Distillation(teacher="teacher")(record, batch).loss.tolist() == pytest.approx(expected, abs=1e-3)
    with pytest.raises(InputError, match=r"another vocabulary[^$]*level=sequence"):
        Distillation(teacher="teacher", level="token")(record, batch)


# What they are made of


def test_samples_come_as_often_as_they_are_likely():
    table = torch.tensor([[0.2, 0.5, 0.3], [0.6, 0.1, 0.3], [0.1, 0.8, 0.1]])

    class Chain(Stepper):
        first, end = torch.tensor([[0], [1]]), 2

        def step(self, tokens):
            return table[tokens].log()

        def select(self, rows, parents):
            pass

    torch.manual_seed(0)
    drawn, chances = sample(Chain(), 20_000, 0.5, 2), table**2 / (table**2).sum(dim=1, keepdim=True)
    for first, own in enumerate((drawn[:20_000], drawn[20_000:])):
        expected = Counter()
        for a, b, c in itertools.product(range(3), repeat=3):
            kept = (a,) if a == 2 else (a, b) if b == 2 or c != 2 else (a, b, c)
            expected[kept] += (chances[first, a] * chances[a, b] * chances[b, c]).item()
        assert {key: count / 20_000 for key, count in Counter(map(tuple, own)).items()} == pytest.approx(
            expected, abs=0.01
        )


def test_a_codec_that_knows_nothing_of_samples_or_teachers_serves_all_the_same(monkeypatch):
    for name in ("encode_drawn", "output_tokens"):
        monkeypatch.setattr(WordCodec, name, getattr(Codec, name))
    core = documented().Small(16, 60).build(EXAMPLES)
    record = core(core.batch(EXAMPLES[:1]))
    drawn = record.sample(2, max_length=3)
    assert drawn.log_probs[0].tolist() == pytest.approx(
        [record.score([text]).item() for text in drawn.texts[0]]
    )
    assert Frozen(saved(core, "same")).rerun(record).loss == pytest.approx(
        record.rerun(dropout=False).loss.item()
    )
    with pytest.raises(InputError, match="another vocabulary"):
        Frozen(saved(documented().Small(16, 60).build(EXAMPLES[1:]), "other")).rerun(record)


def test_another_question_is_split_by_the_runs_own_pipeline():
    data = QuestionData(write_jsonl("rows.jsonl", ROWS), source=Window("blank:de"))
    batch = next(iter(data.train_dataloader()))
    assert batch.asking(0, "Wer bzw. was?").question_words == ["Wer", "bzw.", "was", "?"]


def test_an_adapters_reference_shares_the_base_and_is_where_training_began():
    fresh = make("adapter")
    tuned = load_model(saved(disturb(make("adapter")), "tuned")).core
    bare, began = (core.eval()(core.batch(EXAMPLES)).loss for core in (make("whole"), tuned))
    assert not torch.allclose(bare, began, rtol=1e-3)
    for core, reference, expected in (
        (fresh, Frozen(), bare),
        (tuned, Frozen(), began),
        (fresh, Frozen("tuned"), began),
    ):
        reference.open(core)
        theirs = reference.rerun(disturb(core).train()(core.batch(EXAMPLES)))
        torch.testing.assert_close(theirs.loss, expected)
        shared = set(theirs.core.parameters()) & set(core.parameters())
        assert shared == {weight for weight in core.parameters() if not weight.requires_grad} != set()
        assert not theirs.loss.requires_grad and any(weight.requires_grad for weight in core.parameters())


def test_a_teacher_writes_each_row_once_until_it_changes(monkeypatch):
    real, asked = QuestionGenerator.generate, []
    monkeypatch.setattr(
        QuestionGenerator, "generate", lambda self, rows: real(self, (asked.append(r) or r for r in rows))
    )
    core, rows = make("recurrent"), list(rows_from(ROWS[:4], questions=True))
    first = Teacher(saved(core, "teacher")).questions([*rows[:2], replace(rows[0], id="x", question="Why?")])
    assert len(asked) == 2 and first[0] == first[2]
    assert Teacher(shutil.move("teacher", "moved")).questions(rows)[:2] == first[:2] and len(asked) == 4
    Teacher("moved").questions([replace(rows[0], title="Ships")])
    Teacher(saved(disturb(core), "moved")).questions(rows)
    assert len(asked) == 9
    for store in Path("cache/teachers").glob("*.sqlite"):
        store.write_bytes(b"torn" * 99)
    with pytest.raises(InputError, match="Delete that file"):
        Teacher("moved").questions(rows)


# In a run


@pytest.mark.parametrize(
    "kind", ["recurrent", *(pytest.param(k, marks=pytest.mark.slow) for k in ("adapter", "whole"))]
)
@pytest.mark.parametrize("head", HEADS)
def test_a_run_resumes_to_equal_weights_and_stores_no_other_model(cli, monkeypatch, kind, head):
    flags = fit(kind, *HEADS[head], "--model.core_weight=0")
    cli(*flags, "--run=whole")
    crashed(cli, monkeypatch, flags)
    start = load_model("start").core.state_dict()
    shutil.rmtree("start")
    Path("elsewhere").mkdir()
    shutil.move("broken", "elsewhere")
    shutil.copy("own.py", "elsewhere")
    monkeypatch.chdir("elsewhere")
    cli("fit", "--run=broken", "--resume")
    weights = last_weights("broken")
    assert same_weights(last_weights("../whole"), weights)
    assert weights.keys() == {f"core.{name}" for name in start}
    assert any(
        not torch.equal(weights[f"core.{name}"], start[name]) for name in start if "fusion" not in name
    )
    assert sorted(f.name for f in Path("broken/model").iterdir()) == sorted(
        f.name for f in Path("../teacher").iterdir()
    )

    model = QuestionModel.load_from_checkpoint("broken/checkpoints/last.ckpt")
    assert list(model.heads) == ["h"] and model.core_weight == 0
    assert head != "reward" or type(model.heads["h"].metrics[0]).__module__ == "own"


@pytest.mark.slow
@both_cores
def test_a_killed_run_with_all_of_them_resumes_to_equal_weights(cli, kind):
    heads = [flag.replace("heads.h", f"heads.{name}") for name, flags in HEADS.items() for flag in flags]
    flags = fit(kind, *heads, "--data.batch_size=1")
    with subprocess.Popen([*QGLIGHT, *flags, "--run=broken"]) as process:
        while not Path("broken/checkpoints/last.ckpt").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert 0 < torch.load("broken/checkpoints/last.ckpt", weights_only=True)["global_step"] < 24
    cli("fit", "--run=broken", "--resume")
    cli(*flags, "--run=whole")
    assert same_weights(last_weights("whole"), last_weights("broken"))


@pytest.mark.slow
def test_two_devices_train_with_all_of_them_though_some_batches_have_no_pair():
    heads = [flag.replace("heads.h", f"heads.{name}") for name, flags in HEADS.items() for flag in flags]
    flags = [
        "--trainer.devices=2",
        "--data.batch_size=1",
        "--trainer.log_every_n_steps=1",
        "--model.core_weight=0",
    ]
    shell(*QGLIGHT, *fit("recurrent", *heads, *flags), "--run=run")
    assert (
        set(logged("run", "train/preference/paired")) == {0, 1}
        and len(list(Path("run/frozen").iterdir())) == 1
    )


@pytest.mark.parametrize("level", ["token", "sequence"])
def test_a_resume_has_the_teacher_that_the_run_began_with_or_is_refused(cli, monkeypatch, level):
    crashed(cli, monkeypatch, fit("recurrent", *HEADS[level]))
    resume, config = ["fit", "--run=broken", "--resume"], Path("broken/config.yaml").read_text()
    shutil.move("teacher", "moved")
    assert "give the head its new place" in cli(*resume, status=2).err
    shutil.copytree("start", "teacher")
    assert "is not the model that this run began with" in cli(*resume, status=2).err
    other = {"token": "sequence", "sequence": "token"}[level]
    assert "cannot change" in cli(*resume, f"--model.heads.h.level={other}", status=2).err
    assert Path("broken/config.yaml").read_text() == config
    cli(*resume, "--model.heads.h.teacher=moved")


def test_a_resume_is_refused_without_its_reference_or_with_other_rejections_or_rewards(cli, monkeypatch):
    reward = [flag.replace("heads.h", "heads.r") for flag in HEADS["reward"]]
    crashed(cli, monkeypatch, fit("recurrent", *HEADS["preference"], *reward))
    resume, [kept] = ["fit", "--run=broken", "--resume"], Path("broken/frozen").iterdir()
    kept.write_bytes(kept.read_bytes()[:-1] + b"?")
    assert "missing or damaged" in cli(*resume, status=2).err
    write_jsonl("rows.jsonl", [row | {"rejected": "Why?"} for row in ROWS])
    assert "rows or their features have changed" in cli(*resume, status=2).err
    Path("own.py").write_text(OWN.replace("len(", "-len("))
    assert "the code of own has changed" in cli(*resume, status=2).err


def test_a_stock_trainer_keeps_the_reference_too():
    def run(epochs, **options):
        pl.seed_everything(1)
        model = QuestionModel(make("recurrent"), {"h": Preference()}, decoding=Decoding(1, max_length=2))
        quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
        trainer = pl.Trainer(max_epochs=epochs, default_root_dir=f"root{epochs}", **quiet)
        trainer.fit(model, QuestionData(write_jsonl("rows.jsonl", ROWS), batch_size=6), **options)
        return model.state_dict(), trainer.checkpoint_callback.best_model_path

    assert same_weights(run(2, ckpt_path=run(1)[1])[0], run(2)[0])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            ["--model.heads.h=Preference", "--data.columns={rejected: worse}"],
            "no training row has a `rejected`",
        ),
        (["--model.heads.h=Preference", "--model.heads.h.reference=qglight:squad"], "another vocabulary"),
        (["--model.heads.h=Distillation", "--model.heads.h.teacher=nowhere"], "no such model folder"),
        (["--model.heads.h=Reward", "--model.heads.h.samples=1"], "at least 2 samples"),
        (["--model.heads.h=Reward", "--model.heads.h.metric=Jugde"], "A metric is Judge"),
        (
            ["--model.heads.h=Reward", "--model.heads.h.metric=Judge", "--model.heads.h.metric.model=gone"],
            "gone",
        ),
        (["--model.core_weight=0"], "nothing would be learnt"),
        (["--model.core_weight=-1"], "0 or more"),
    ],
)
def test_fit_refuses_before_it_makes_a_folder(cli, real_judge, flags, message):
    assert message in cli(*fit("recurrent", *flags), "--run=run", status=2).err and not Path("run").exists()


def test_the_command_and_the_page_cover_every_head(cli):
    listed, page = cli("heads").out, (ROOT / "docs/heads.md").read_text(encoding="utf-8")
    for name in set(qglight.heads.__all__) - {"Frozen"}:
        assert f"{name}(weight=" in listed and f"`{name}`" in page
