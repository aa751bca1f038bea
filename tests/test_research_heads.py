"""What heads can read, how they are weighted, and what the log says about them."""

import csv
import math
import re
import shlex
import sys
from pathlib import Path

import pytest
import torch
from helpers import (
    ROOT,
    fit_flags,
    invented,
    last_weights,
    logged,
    paired,
    same_weights,
    sample_examples,
    write_jsonl,
)
from pytorch_lightning.callbacks import LambdaCallback, ModelCheckpoint
from test_trainer import sample, spy, stock, tiny

from qglight import Head, HeadOutput, InputError, QuestionModel
from qglight.heads import AnswerContrast, Consistency, CopiedWords, QuestionWord, SemanticMatching
from qglight.training.schedule import Optimization, Weighting
from qglight.training.watch import HeadWatch, verdicts


class Given(Head):
    def __init__(self, compute, weight=1.0):
        super().__init__(weight)
        self.compute = compute

    def forward(self, record, batch):
        return self.compute(record, batch)


def losing(compute, weight=1.0):
    return Given(lambda record, batch: HeadOutput(compute(record)), weight)


@pytest.mark.parametrize("core", ["recurrent", "pretrained"])
def test_the_research_heads_in_the_docs_train(cli, trained, core, request):
    page = (ROOT / "docs/heads.md").read_text().partition("## Heads for research")[2]
    Path("research.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    sys.path_importer_cache.clear()
    rows = [row | {"difficulty": 1 + number % 2} for number, row in enumerate(invented(40))]
    with Path("graded.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([rows[0], *(row.values() for row in rows)])
    command = shlex.split(re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].replace("\\\n", ""))[1:]
    start = [f"--init={trained}"]
    if core == "pretrained":
        start = ["--model.core=Pretrained", f"--model.core.name={request.getfixturevalue('tiny_bart')}"]
    short = [
        "--trainer.log_every_n_steps=1",
        "--model.optimizer.lr=0.02",
        "--model.decoding={beam: 1, max_length: 3}",
    ]
    assert "no gradient" not in cli(*command, *start, *short, "--run=run").err
    for name in ("coverage", "rdrop", "difficulty"):
        assert logged("run", f"train/{name}/grad_norm")[0] > 0 and logged("run", f"train/{name}/loss")[0] > 0
    assert logged("run", "train/coverage/weight") == [0, 0.5, 1, 1]
    first, *_, last = logged("run", "train/difficulty/loss")
    assert last < first and logged("run", "train/difficulty/weight")[-1] != 1


def test_a_head_can_have_the_rows_of_a_sentence_in_one_batch():
    def paired_share(head):
        data = sample(batch_size=8)
        data.serve(tiny(heads={"head": head}))
        batches = [[e.sentence for e in batch.examples] for batch in data.train_dataloader()]
        return sum(batch.count(sentence) > 1 for batch in batches for sentence in batch)

    assert paired_share(AnswerContrast()) > paired_share(Consistency())


@pytest.mark.parametrize(
    "head", [AnswerContrast, lambda weight: SemanticMatching(weight, negatives="same_sentence")]
)
def test_a_head_at_weight_0_is_trained_on_its_batches_and_resumes_on_them(head):
    def batches(model, **options):
        rows, watcher = spy(lambda trainer, batch: batch.indices)
        saver = ModelCheckpoint("saved", "{step}", every_n_train_steps=1, save_top_k=-1)
        stock(watcher, saver, max_steps=3, limit_val_batches=0).fit(model, sample(), **options)
        return rows

    control = batches(tiny(heads={"head": head(0)}))
    assert batches(QuestionModel(), ckpt_path="saved/step=1.ckpt") == control[1:]
    assert batches(tiny(heads={"head": head(1e-12)})) == control != batches(tiny(heads={}))


def test_no_validation_metric_depends_on_the_size_of_its_batches():
    heads = {"contrast": AnswerContrast(), "match": SemanticMatching(size=2)}
    model = tiny(heads=heads | {"copied": CopiedWords(), "word": QuestionWord()})
    model.build(sample_examples())
    rows = write_jsonl("rows.jsonl", invented(22))
    first, *others = (
        stock().validate(model, sample(val=rows, batch_size=7, eval_batch_size=size), verbose=False)[0]
        for size in (64, 2, 15)
    )
    assert first["val/contrast/paired"] > 0.7 and others == [first] * 2


def test_a_metric_is_the_mean_over_the_rows_that_it_was_measured_on():
    def measure(record, batch):
        years = [float(example.answer) for example in batch.examples if example.answer.isdigit()]
        return HeadOutput(record.loss, {"year": torch.tensor(years), "never": torch.tensor([])})

    rows = invented(6)
    year = sum(int(row["answer"]) for row in rows[::2]) / 3
    files = dict.fromkeys(("train", "val", "test"), write_jsonl("rows.jsonl", rows))
    trainer = stock(max_epochs=1)
    trainer.fit(tiny(heads={"own": Given(measure)}), sample(**files, batch_size=1))
    assert logged("log", "val/own/year") == logged("log", "train/own/year") == pytest.approx([year])
    assert "val/own/never" not in trainer.callback_metrics


def test_a_column_stays_with_its_row_and_counts_as_data(cli):
    met = []

    class Marks(Given):
        columns = ("mark",)

    def check(record, batch):
        met.extend(zip(batch.columns["mark"], (example.answer for example in batch.examples), strict=True))
        return HeadOutput(record.loss)

    def fit(mark):
        rows = [row | {"Mark": mark(row)} for row in invented(40)]
        files = {"train": write_jsonl("rows.jsonl", rows), "test": write_jsonl("test.jsonl", invented(4, 1))}
        stock(max_epochs=1).fit(tiny(heads={"marks": Marks(check)}), data := sample(**files, batch_size=8))
        return data.examples["train"].fingerprint

    first = fit(lambda row: row["answer"])
    assert len(met) == 40 and all(mark == answer for mark, answer in met)
    assert fit(lambda row: 0) != first
    with pytest.raises(InputError, match="has no column 'mark'"):
        stock(max_epochs=1).fit(tiny(heads={"marks": Marks(check)}), sample())


def computed(head, **settings):
    model = tiny(heads={"own": head}, **settings)
    model.build(examples := sample_examples(4))
    return model, lambda: model.eval()(paired(model.core, examples))


def test_a_loss_or_metric_for_each_row_counts_as_its_mean():
    values = computed(Given(lambda record, _: HeadOutput(record.loss, {"row": torch.arange(4)}), 2))[1]()
    assert values["loss"].item() == pytest.approx(3 * values["s2s/loss"].item()) and values["own/row"] == 1.5


@pytest.mark.parametrize(
    ("head", "message"),
    [
        (Given(lambda record, _: record.loss), "should return HeadOutput"),
        (losing(lambda r: r.question), r"shape \[4, 8\]"),
    ],
)
def test_any_other_output_names_the_head(head, message):
    with pytest.raises(InputError, match=f"the head own .*{message}"):
        computed(head)[1]()


def test_a_learnt_weight_follows_its_formula():
    model, values = computed(
        losing(lambda record: torch.tensor(4.0), 3), weighting={"own": Weighting(learnt=True)}
    )
    [variance] = model.log_variances.values()
    variance.data.fill_(math.log(2))
    found = values()
    assert (found["loss"] - found["s2s/loss"]).item() == pytest.approx(3 * (4 / 2 + math.log(2)), abs=1e-4)
    found["loss"].backward()
    assert found["own/weight"].item() == pytest.approx(1.5) and variance.grad.item() == pytest.approx(
        3 * (1 - 4 / 2)
    )


@pytest.mark.parametrize("loss", [-0.1, 0.0])
def test_a_learnt_weight_is_bounded_and_can_fall_again(loss):
    head = losing(lambda record: torch.tensor(loss if model.global_step < 6 else 5.0))
    model = tiny(heads={"own": head}, weighting={"own": Weighting(learnt=True)}, optimizer=Optimization(1.0))
    stock(max_steps=10, log_every_n_steps=1, limit_val_batches=0).fit(model, sample())
    weights = logged("log", "train/own/weight")
    assert max(weights) == pytest.approx(10) and weights[-1] < 5


def test_a_schedule_sets_the_weight_in_the_loss():
    extra = []
    watcher = LambdaCallback(
        on_before_backward=lambda _, m, loss: extra.append((loss - m.terms["s2s"]).item())
    )
    weighting = {"own": Weighting(((0.25, 0), (0.75, 1)))}
    model = tiny(heads={"own": losing(lambda record: torch.tensor(1.0), 2)}, weighting=weighting)
    stock(watcher, max_steps=4).fit(model, sample())
    assert extra == pytest.approx([0, 0, 1, 2], abs=1e-4)


def test_gradients_are_measured_against_the_cores_and_a_silent_head_is_named(caplog, monkeypatch):
    monkeypatch.setattr("qglight.training.watch.log.warning", (said := []).append)
    heads = {
        "along": losing(lambda record: 2 * record.loss, weight=0.1),
        "against": losing(lambda record: -0.5 * record.loss),
        "detached": losing(lambda record: record.loss.detach()),
        "flat": losing(lambda record: 0 * record.loss),
    }
    model = tiny(heads=heads, optimizer=Optimization(1e-9))
    stock(HeadWatch(every=2), max_steps=3, limit_val_batches=0).fit(model, sample())
    first, last = logged("log", "train/s2s/grad_norm")
    assert model.gradient_norm.item() == pytest.approx((1 + 0.2 - 0.5) * last, rel=1e-4)
    for name, factor, cosine in (("along", 2, 1), ("against", 0.5, -1), ("detached", 0, 0), ("flat", 0, 0)):
        assert logged("log", f"train/{name}/grad_norm") == pytest.approx(
            [factor * first, factor * last], rel=1e-4
        )
        assert logged("log", f"train/{name}/grad_cosine") == pytest.approx([cosine] * 2, abs=1e-4)
    assert [" ".join(line.split()[1:5]) for line in said] == [
        "detached sends no gradient",
        "detached sent no gradient",
        "flat sent no gradient",
    ]


def test_measuring_gradients_changes_no_weight(cli):
    for every in (0, 1):
        watch = ["--trainer.callbacks+=HeadWatch", f"--trainer.callbacks.every={every}"]
        cli(*fit_flags(), *watch, "--trainer.max_steps=3", f"--run={every}")
        assert len(logged(str(every), "train/position/grad_norm")) == 3 * every
    assert same_weights(last_weights("0"), last_weights("1"))


@pytest.mark.parametrize(
    ("accuracy", "epochs", "wanted"),
    [
        (lambda step: 0.5, 10, "stayed at chance: 50% right, where guessing gives 50%."),
        (lambda step: 0.6 if step < 50 else 0.99, 10, "was solved from the start: 98% right by step 60."),
        (lambda step: 0.6 if step < 300 else 0.99, 1, "was solved from the start: 98% right by step 310."),
        (lambda step: 0.6 if step < 300 else 0.99, 10, ""),
        (lambda step: 0.5 + step / 2000, 1, ""),
        (lambda step: 1 if step == 3 else 0.7, 1, ""),
    ],
)
def test_heads_that_teach_nothing_are_named(accuracy, epochs, wanted):
    sparse = [(accuracy(step), 0.5, 32) if step % 2 else (0, 0.5, 0) for step in range(1000)]
    assert "".join(verdicts(sparse, 1000 / epochs)) == wanted
    assert "".join(verdicts([(accuracy(step), 0.5, 32) for step in range(1000)], 1000 / epochs)) == wanted
