"""The module and the data under a stock `Trainer`."""

import re
import shutil
from pathlib import Path
from statistics import fmean

import pytest
import pytorch_lightning as pl
import torch
from helpers import ROOT, invented, logged, model_weights, read_json, same_weights, write_jsonl
from pytorch_lightning.callbacks import EarlyStopping, LambdaCallback, LearningRateMonitor, ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger
from pytorch_lightning.tuner import Tuner
from torch.utils.data import DataLoader

import qglight
from qglight import InputError, QuestionData, QuestionModel
from qglight.cores.pretrained.core import Pretrained
from qglight.cores.recurrent.core import Recurrent
from qglight.cores.recurrent.settings import Decoder, Encoder, Words
from qglight.heads import QuestionWord, SemanticMatching
from qglight.metrics.scoring import score
from qglight.search import Decoding
from qglight.text.annotate import Window
from qglight.training import internals
from qglight.training.schedule import Optimization, Weighting

SEARCH = Decoding(beam=2, max_length=6)


def tiny(kind=QuestionModel, **settings):
    pl.seed_everything(1)
    core = Recurrent(
        8, words=Words(size=8), encoder=Encoder(("answer",), 2), decoder=Decoder(attention_size=4)
    )
    return kind(**{"core": core, "heads": {"match": SemanticMatching(size=2)}, "decoding": SEARCH} | settings)


def sample(**settings):
    return QuestionData(**{"train": "qglight:sample", "batch_size": 16} | settings)


def stock(*callbacks, **settings):
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "num_sanity_val_steps": 0}
    return pl.Trainer(callbacks=list(callbacks), **quiet | {"logger": CSVLogger(".", "log", "")} | settings)


def spy(note):
    """A list, and a callback that adds `note(trainer, batch)` to it before each training batch."""
    seen = []
    return seen, LambdaCallback(on_train_batch_start=lambda t, _, batch, __: seen.append(note(t, batch)))


def rate(trainer, batch):
    return trainer.optimizers[0].param_groups[0]["lr"]


def test_the_page_on_python_runs():
    names = {}
    first, *others = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    exec(first, names)
    assert names["scores"]["test/bleu4"] > 0 and sum(map(len, names["batches"])) == 12
    shipped = read_json(ROOT / "qglight/assets/squad/model.json")
    assert Window(**read_json("mine/model.json")["source"]) == Window(**shipped["source"]) != Window()
    assert logged("lightning_logs/version_0", "train/match/loss")
    for block in others:
        exec(block, names)
    assert qglight.load("kept/model") and Path("kept/checkpoints/last.ckpt").exists()


def test_a_saved_model_brings_its_window_unless_the_data_has_one(trained):
    window = Window(**read_json(trained / "model/model.json")["source"])
    for data, wanted in ((sample(), window), (sample(source=Window()), Window())):
        model = QuestionModel.from_pretrained(trained)
        stock(max_steps=1).fit(model, data.train_dataloader(), data.val_dataloader())
        assert model.source == data.examples["train"].source == wanted
    assert window != Window() and model.decoding.max_length == 8


def test_its_own_loaders_train_as_the_datamodule_does():
    stock(max_steps=8).fit(whole := tiny(), sample())
    data = sample()
    stock(max_steps=8).fit(parts := tiny(), data.train_dataloader(), data.val_dataloader())
    assert same_weights(whole.state_dict(), parts.state_dict())


def test_plain_loaders_train_with_fresh_dropout_and_score_every_row():
    model, data = tiny(), sample(source=Window(before=3))
    data.setup("fit")
    train, val = (DataLoader(data.examples[name], 5, collate_fn=model.collate) for name in ("train", "val"))
    draws, watcher = [], LambdaCallback(on_before_backward=lambda *args: draws.append(torch.rand(()).item()))
    stock(watcher, max_epochs=1, limit_train_batches=3).fit(model, train, val)
    assert len(set(draws)) == 3 and model.source == Window(before=3)
    assert [example for example, _ in model.written] == list(data.examples["val"])


def test_test_returns_the_modules_metrics_and_predict_its_questions_in_order(trained):
    model = QuestionModel.from_pretrained(trained)
    data = sample(test=write_jsonl("rows.jsonl", invented(10)), eval_batch_size=4)
    [scores] = stock().test(model, data, verbose=False)
    questions = [question for batch in stock().predict(model, data) for question in batch]
    assert questions == [result.questions[0].text for result in qglight.load(trained).generate(invented(10))]
    wanted = score(questions, [row["question"] for row in invented(10)], meteor=False)
    assert {name: scores[f"test/{name}"] for name in wanted if f"test/{name}" in scores} == pytest.approx(
        {name: value.item() for name, value in model.metrics.compute().items()}
    )
    assert scores["test/rouge_l"] == pytest.approx(wanted["rouge_l"]) != 0
    stock(max_epochs=1).fit(model, data)  # after a test, in whose inference mode the metrics were used


@pytest.mark.parametrize("core", ["recurrent", "pretrained"])
def test_a_checkpoint_alone_rebuilds_the_module(core, request):
    base = (
        {"core": Pretrained(shutil.copytree(request.getfixturevalue("tiny_bart"), "base"))}
        if core == "pretrained"
        else {}
    )
    settings = {"weighting": {"match": Weighting(learnt=True)}, "optimizer": Optimization(0.02)}
    model, trainer = tiny(**base, **settings), stock(max_steps=2)
    trainer.fit(model, data := sample(source=Window(before=5)))
    scores, path = trainer.test(model, data, verbose=False), trainer.checkpoint_callback.best_model_path
    shutil.rmtree("base", ignore_errors=True)

    assert torch.load(path, weights_only=True)["hyper_parameters"]["heads"]["match"]["init_args"]["size"] == 2
    loaded, fresh = QuestionModel.load_from_checkpoint(path), QuestionModel()
    assert stock().test(fresh, sample(), ckpt_path=path, verbose=False) == scores
    for other in (loaded, fresh):
        assert same_weights(other.state_dict(), model.state_dict())
        assert (other.source, other.decoding, other.lr) == (Window(before=5), SEARCH, 0.02)
    assert fresh.written == model.written
    bare = QuestionModel.load_from_checkpoint(path, heads={}, decoding=Decoding(beam=1))
    assert not bare.heads and bare.decoding.beam == 1
    assert QuestionData.load_from_checkpoint(path, weights_only=True).source == Window(before=5)


def test_a_checkpoint_of_the_command_line_opens_anywhere(trained):
    model = QuestionModel.load_from_checkpoint(shutil.copy(trained / "checkpoints/best.ckpt", "alone.ckpt"))
    model.save_pretrained("copy/model")
    assert list(model.heads) == ["match", "position"] and same_weights(
        model_weights("copy"), model_weights(trained)
    )
    assert read_json("copy/model/model.json") == read_json(trained / "model/model.json")


def test_a_checkpoint_imports_nothing_and_gives_no_head_anothers_weights(trained, monkeypatch):
    checkpoint = torch.load(trained / "checkpoints/best.ckpt", weights_only=True)
    checkpoint["hyper_parameters"]["heads"]["match"]["class_path"] = "planted_head.Head"
    torch.save(checkpoint, "planted.ckpt")
    Path("planted_head.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(Path.cwd())
    with pytest.raises(InputError, match="Import planted_head first"):
        QuestionModel.load_from_checkpoint("planted.ckpt")
    with pytest.raises(InputError, match="in that order"):
        QuestionModel.load_from_checkpoint(
            "planted.ckpt", heads={"position": QuestionWord(), "match": QuestionWord()}
        )


def test_a_script_resumes_exactly_with_a_fresh_module():
    saver = ModelCheckpoint("saved", "{step}", every_n_train_steps=4, save_top_k=-1)
    stock(saver, max_epochs=2).fit(whole := tiny(optimizer=Optimization(0.01, "linear", 0.2)), sample())
    stock(max_epochs=2).fit(resumed := QuestionModel(), sample(), ckpt_path="saved/step=4.ckpt")
    assert same_weights(whole.state_dict(), resumed.state_dict())


def test_a_callback_sees_the_questions_and_scores_of_the_evaluation_that_is_ending():
    seen = []

    def note(split):
        def hook(trainer, module):
            logged = trainer.callback_metrics[f"{split}/rouge_l"].item()
            seen.append(
                (len(module.written), logged == pytest.approx(module.metrics.compute()["rouge_l"].item()))
            )

        return hook

    trainer = stock(
        LambdaCallback(on_validation_epoch_end=note("val"), on_test_epoch_end=note("test")), max_epochs=1
    )
    trainer.fit(model := tiny(), data := sample(test=write_jsonl("rows.jsonl", invented(4))))
    trainer.test(model, data, verbose=False)
    assert seen == [(12, True), (4, True)] and len(model.scores) == 1


def test_early_stopping_sees_a_training_metric():
    (trainer := stock(EarlyStopping("train/match/loss", min_delta=100, patience=1), max_epochs=9)).fit(
        tiny(), sample()
    )
    assert trainer.current_epoch == 2


def test_training_values_are_means_of_the_last_steps_and_the_last_step_is_logged():
    losses = []
    watcher = LambdaCallback(on_before_backward=lambda trainer, module, loss: losses.append(loss.item()))
    stock(watcher, max_steps=9, log_every_n_steps=4).fit(tiny(), sample())
    assert logged("log", "train/loss") == pytest.approx(
        [fmean(losses[start:end]) for start, end in ((0, 4), (2, 6), (6, 8), (6, 9))]  # an epoch is six steps
    )


def test_the_monitor_shows_the_rate_in_use():
    used, watcher = [], LambdaCallback(on_before_optimizer_step=lambda t, *args: used.append(rate(t, None)))
    model = tiny(optimizer=Optimization(0.006, "linear", warmup=0.5))
    stock(LearningRateMonitor("step"), watcher, max_steps=4, log_every_n_steps=1).fit(model, sample())
    assert logged("log", "lr-AdamW") == used == pytest.approx([0.003, 0.006, 0.006, 0.003])
    assert logged("log", "lr") == pytest.approx(used)


def test_lr_find_tries_its_own_rates_survives_diverging_and_sets_the_modules():
    tried = []

    class Watched(QuestionModel):
        def on_before_zero_grad(self, optimizer):
            tried.append(optimizer.param_groups[0]["lr"])

    model, trainer, data = tiny(Watched), stock(max_steps=2, limit_val_batches=0), sample()
    finder = Tuner(trainer).lr_find(
        model, datamodule=data, min_lr=1e-9, max_lr=1e38, num_training=40, early_stop_threshold=None
    )
    assert tried == finder.results["lr"] and not torch.tensor(finder.results["loss"]).isfinite().all()
    assert model.lr == finder.suggestion() != 0.001
    model.lr, before = 0.0123, {name: weight.clone() for name, weight in model.state_dict().items()}
    assert all(weight.isfinite().all() for weight in before.values())
    trainer.fit(model, data)
    assert tried[-2:] == [0.0123] * 2 and not same_weights(before, model.state_dict())


def test_overfit_batches_repeats_the_same_batches():
    rows, watcher = spy(lambda trainer, batch: batch.indices)
    stock(watcher, overfit_batches=2, max_epochs=3).fit(tiny(), sample())
    assert rows == rows[:2] * 3 and rows[0] != rows[1]


def test_an_optimiser_of_the_users_keeps_its_rates():
    class Own(QuestionModel):
        def configure_optimizers(self):
            groups = [
                {"params": self.core.parameters()},
                {"params": self.head_modules.parameters(), "lr": 0.5},
            ]
            optimizer = torch.optim.SGD(groups, lr=0.05)
            return self.scheduled(optimizer) if self.optimizer.warmup else optimizer

    for optimizer, factors in ((Optimization(), [1, 1]), (Optimization(warmup=0.99), [1 / 1.98, 1])):
        rates, watcher = spy(lambda trainer, batch: [g["lr"] for g in trainer.optimizers[0].param_groups])
        stock(watcher, max_steps=2).fit(tiny(Own, optimizer=optimizer), sample())
        assert rates == [pytest.approx([0.05 * factor, 0.5 * factor]) for factor in factors]


def test_the_seed_chooses_the_batches():
    def batches(seed):
        pl.seed_everything(seed)
        return [batch.indices for batch in sample().train_dataloader()]

    assert batches(1) == batches(1) != batches(2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"precision": "bf16-true", "max_steps": 1}, "use bf16-mixed"), ({"max_epochs": -1}, "needs an end")],
)
def test_a_trainer_that_cannot_work_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        stock(**settings).fit(tiny(optimizer=Optimization(warmup=0.1)), sample())


def test_a_module_without_weights_is_not_tested():
    with pytest.raises(InputError, match="no weights yet"):
        stock().test(QuestionModel(), sample())


def test_lightnings_private_state_means_what_we_take_it_to():
    seen = []

    def note(trainer, *args):
        seen.append((internals.batches_trained(trainer), internals.can_resume_exactly(trainer)))

    trainer = stock(
        LambdaCallback(on_train_batch_end=note), max_epochs=2, accumulate_grad_batches=2, val_check_interval=4
    )
    trainer.fit(tiny(), train := sample().train_dataloader(), sample().val_dataloader())
    assert seen == [(batch, batch in (2, 8)) for batch in range(1, 13)]
    assert internals.given_loaders(trainer)[0] is train
