"""Metrics of one's own, and the three that ship, through every command that scores."""

import json
import shutil
import sys
from pathlib import Path
from statistics import fmean

import pytest
import torch
import yaml
from helpers import (
    ROOT,
    fit_flags,
    invented,
    last_weights,
    logged,
    read_json,
    read_jsonl,
    same_weights,
    sample_examples,
    write_jsonl,
)
from pytorch_lightning import Trainer
from small_encoders import tiny

import qglight
from qglight import Attempt, InputError, RowMetric
from qglight.cli import main
from qglight.io.reader import SAMPLE, read_rows
from qglight.metrics.bertscore import BERTScore
from qglight.metrics.round_trip import RoundTrip
from qglight.models.judge import Judge

OWN = '''
import torch
from qglight import RowMetric

class Letters(RowMetric):
    reads_context = False

    def __init__(self, factor: float = 1.0):
        super().__init__()
        self.factor = factor

    def build(self, device):
        self.layer = torch.nn.Linear(3, 3)

    def score(self, attempts):
        return [self.factor * len(one.prediction) for one in attempts]

class Place(RowMetric):
    def score(self, attempts):
        assert all(one.context.startswith(one.answer, one.answer_start) for one in attempts)
        return [len(one.context) + one.answer_start / 1000 for one in attempts]

class Faults(RowMetric):
    """3, 1, 2, 4, 5 in one validation after another."""

    higher_is_better = False

    def build(self, device):
        self.left = iter([3, 1, 2, 4, 5])

    def score(self, attempts):
        return [next(self.left)] * len(attempts)
'''


@pytest.fixture(autouse=True)
def own(in_empty_folder):
    Path("own.py").write_text(OWN)
    sys.path_importer_cache.pop("", None)
    yield
    sys.modules.pop("own", None)


@pytest.fixture
def compared(cli):
    return lambda *arguments: json.loads(cli("compare", *arguments, "--format=json").out)


def place(row):
    return len(row["context"]) + row["answer_start"] / 1000


def test_a_metric_in_a_loose_file_picks_the_checkpoint_and_stops_training(cli):
    stop = {"class_path": "EarlyStopping", "init_args": {"monitor": "val/faults", "patience": 2}}
    config = {"model": {"metrics": {"faults": {"class_path": "own.Faults"}}, "monitor": "faults"}}
    Path("own.yaml").write_text(yaml.safe_dump(config | {"trainer": {"callbacks": [stop]}}))
    finished = cli(*fit_flags(), "--config=own.yaml", "--trainer.max_epochs=9", "--run=run")
    assert logged("run", "val/faults") == [3, 1, 2, 4] and "faults 1.00" in finished.out + finished.err
    best, last = (torch.load(f"run/checkpoints/{name}.ckpt")["global_step"] for name in ("best", "last"))
    assert best == last / 2 == read_json("run/run.json")["result"]["step"]

    assert "chooses the best" in cli("fit", "--run=run", "--resume", "--model.monitor=bleu4", status=2).err
    Path("own.py").write_text(OWN.replace("[3,", "[6,"))
    assert "the code of own has changed" in cli("fit", "--run=run", "--resume", status=2).err


def test_metrics_see_whole_rows_and_leave_training_as_it_was(cli, trained):
    Path("more.yaml").write_text("model: {metrics: {place: {class_path: own.Place}}}")
    flags = ["--model.metrics.letters=own.Letters", "--model.metrics.letters.factor=2", "--config=more.yaml"]
    cli(*fit_flags(), *flags, "--run=run", "--trainer.max_epochs=1")
    cli("fit", "--run=run", "--resume", "--trainer.max_epochs=2")
    cli(*fit_flags(), "--run=plain", "--trainer.max_epochs=1")
    cli("fit", "--run=plain", "--resume", "--trainer.max_epochs=2")
    assert same_weights(last_weights("run"), last_weights("plain"))
    held_out = qglight.QuestionData(SAMPLE).splits()["val"]
    expected = fmean(len(row.context) + row.answer_start / 1000 for row in held_out)
    assert logged("run", "val/place") == pytest.approx([expected] * 2)

    out = cli("test", "--run=run", "--no-meteor").out
    rows, results = read_jsonl("run/predictions.jsonl"), read_json("run/metrics.json")
    assert [row["metrics"] for row in rows] == [
        {"letters": 2 * len(r["prediction"]), "place": place(r)} for r in rows
    ]
    assert results["place"] == pytest.approx(fmean(map(place, rows)))
    assert results["metrics"]["letters"].startswith("Letters|factor:2.0|code:")
    assert results["metrics"]["letters"] in out and "Letters|factor" in Path("run/report.html").read_text(
        "utf-8"
    )
    again = json.loads(
        cli("score", "--predictions=run/predictions.jsonl", "--metric=own.Place", "--json", "--no-meteor").out
    )
    assert (again["place"], again["metrics"]["place"]) == (results["place"], results["metrics"]["place"])


def test_a_metric_in_a_loose_file_ranks_a_sweep(cli, monkeypatch):
    monkeypatch.setattr(
        "qglight.studies.sweep.launch", lambda arguments, _: (main(["fit", *arguments]), None)
    )
    flags = [flag for flag in fit_flags() if "decoding" not in flag]
    sweep = {
        "method": "grid",
        "metric": {"name": "val/letters", "goal": "minimize"},
        "parameters": {"model.decoding.max_length": {"values": [12, 2]}},
        "command": [
            "qglight",
            *flags,
            "--trainer.max_epochs=1",
            "--model.metrics.letters=own.Letters",
            "${args}",
        ],
    }
    Path("own.yaml").write_text(yaml.safe_dump(sweep))
    table = [
        line.split("|")[1:3] for line in cli("sweep", "own.yaml").out.splitlines() if line.startswith("| ")
    ]
    assert table[0][1].strip() == "val/letters"
    (first, least), (second, most) = (map(float, row) for row in table[1:])
    assert (first, second) == (2, 12) and least < most


def test_a_later_test_keeps_the_scores_that_it_does_not_measure(cli, trained):
    shutil.copytree(trained, "run")
    cli("test", "--run=run", "--no-meteor", "--metric=own.Letters")
    cli("test", "--run=run", "--no-meteor", "--metric=where=own.Place")
    assert list(read_json("run/metrics.json")["metrics"]) == ["letters", "where"]
    assert list(read_jsonl("run/predictions.jsonl")[0]["metrics"]) == ["letters", "where"]


def test_compare_gives_stored_scores_intervals_and_refuses_unlike_ones(cli, compared, trained):
    for name, flags in {"long": [], "short": ["--beam=1"]}.items():
        cli("test", f"--run={trained}", "--no-meteor", "--metric=own.Letters", f"--output={name}", *flags)
    write_jsonl("short/predictions.jsonl", read_jsonl("short/predictions.jsonl")[::-1])
    stored, anew = (
        compared("long", "short", *flags)["systems"]["short"] for flags in ([], ["--metric=own.Letters"])
    )
    assert stored == anew and stored["against_baseline"]["letters"].keys() == {"difference", "low", "high"}
    assert "Δ letters" in cli("compare", "long", "short", "--columns=letters").out
    assert "letters" not in compared("long", trained)["systems"]["run"]["against_baseline"]

    Path("own.py").write_text(OWN.replace("len(one.prediction)", "0"))
    cli("test", f"--run={trained}", "--no-meteor", "--metric=own.Letters", "--output=edited")
    assert "measured in different ways" in cli("compare", "long", "edited", status=2).err
    cli("compare", "long", "edited", "--columns=bleu4")


@pytest.mark.parametrize("stored", ["format-1/finished", "format-2/finished"])
def test_compare_measures_stored_runs_and_files(compared, stored):
    shutil.copytree(ROOT / "tests/stored" / stored, "ours")
    rows = read_jsonl("ours/predictions.jsonl")
    write_jsonl(
        "longer.jsonl", [{"id": row["id"], "prediction": f"So {row['prediction']}"} for row in rows[::-1]]
    )
    found = compared("ours", "longer.jsonl", "--metric=own.Letters", "--metric=own.Place")["systems"][
        "longer"
    ]
    assert found["against_baseline"]["letters"] == pytest.approx({"difference": 3, "low": 3, "high": 3})
    assert found["against_baseline"]["place"]["difference"] == 0


def test_score_joins_contexts_by_id_and_the_judge_says_what_its_command_says(cli):
    tiny(Judge).save(Path("judge"))
    rows = [row | {"id": f"r{n}"} for n, row in enumerate(invented(4))]
    written = [
        {"id": row["id"], "prediction": f"When {row['id']}?" if n else ""} for n, row in enumerate(rows)
    ]
    files = [
        f"--predictions={write_jsonl('p.jsonl', written[::-1])}",
        f"--references={write_jsonl('r.jsonl', rows)}",
    ]
    metric = "--metric=judge={class_path: Judge, init_args: {model: judge}}"
    found = json.loads(cli("score", *files, metric, "--json", "--no-meteor").out)
    asked = [row | {"question": one["prediction"]} for row, one in zip(rows, written, strict=True)][1:]
    qualities = [row["quality"] for row in qglight.judge(asked, judge="judge")]
    assert found["judge"] == pytest.approx(100 * sum(qualities) / 4, abs=0.01)
    assert found["metrics"]["judge"].startswith("Judge|weights:")


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("own.Place", "place needs each row's context and answer"),
        ("own.Missing", "subclass of RowMetric"),
        ("Jugde", "subclass of RowMetric"),
        ("bleu4=own.Letters", "cannot be named"),
        ("round_trip=own.Letters", "cannot be named"),
        ("x={class_path: own.Letters, init_args: {factor: .nan}}", "factor|finite"),
        ("x={", "write --metric as"),
    ],
)
def test_a_metric_that_cannot_be_had_is_refused_in_few_words(cli, metric, message):
    Path("lines.txt").write_text("Who?\nWhen?\n")
    flags = ["score", "--predictions=lines.txt", "--references=lines.txt", "--no-meteor"]
    assert "letters        4.50" in cli(*flags, "--metric=own.Letters").out
    error = cli(*flags, f"--metric={metric}", status=2).err.partition("qglight score:")[2]
    assert any(part in error for part in message.split("|")) and len(error.splitlines()) <= 2


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--model.monitor=judge", "none of: bleu1"),
        ("--model.metrics.j={class_path: Judge, init_args: {model: gone}}", "not the folder of a judge"),
        ("--model.metrics.j.model=x", "subclass of RowMetric"),
    ],
)
def test_fit_refuses_before_it_makes_a_folder(cli, flag, message):
    assert message in cli(*fit_flags(), flag, "--run=run", status=2).err and not Path("run").exists()


class Given(RowMetric):
    def score(self, attempts):
        return [float(one.prediction) for one in attempts if one.prediction]


def test_it_is_a_torchmetrics_metric_whose_scores_are_checked():
    metric = Given()
    metric.update([Attempt("1"), Attempt("2")])
    metric.update([Attempt("6")])
    assert metric.compute() == 3
    for faulty in ("", "nan"):
        with pytest.raises(InputError, match="one finite number"):
            metric.update([Attempt("1"), Attempt(faulty)])


def test_a_stock_trainer_and_a_plain_loader_give_it_the_examples():
    class Source(RowMetric):
        def score(self, attempts):
            return [len(one.context) for one in attempts]

    examples = sample_examples(5)
    model = qglight.QuestionModel.from_pretrained(
        ROOT / "tests/stored/format-2/finished", metrics={"source": Source()}
    )
    loader = torch.utils.data.DataLoader(examples, 2, collate_fn=model.collate)
    [scores] = Trainer(logger=False, enable_progress_bar=False, accelerator="cpu").test(
        model, loader, verbose=False
    )
    assert scores["test/source"] == pytest.approx(fmean(len(example.text) for example in examples))


@pytest.mark.slow
def test_the_round_trip_passes_only_a_question_for_this_answer():
    context = "The canal opened in 1869. It was dug by a French company."
    questions = ["When did the canal open?", "Who dug the canal?", ""]
    metric = RoundTrip()
    assert metric.measure([Attempt(text, (), context, "1869", 20) for text in questions]) == [100, 0, 0]
    assert metric.signature().startswith("model:deepset/tinyroberta-squad2@")


@pytest.mark.slow
@pytest.mark.parametrize("model", ["sentence-transformers/all-MiniLM-L12-v2", "deepset/tinyroberta-squad2"])
def test_bertscore_equals_its_authors_package(model):
    from bert_score import BERTScorer
    from transformers import AutoTokenizer

    questions = [row.question for row in read_rows(SAMPLE, questions=True)]
    predictions = [*questions[:20], "Où est Beyoncé?  ", "why"]
    references = [tuple(questions[n + 1 : n + 2 + n % 3]) for n in range(len(predictions))]
    theirs = BERTScorer(model_type=model, num_layers=5)
    # The package asks for this space in a way that transformers 5 ignores.
    theirs._tokenizer = AutoTokenizer.from_pretrained(model, add_prefix_space=True)
    expected = 100 * theirs.score(predictions, references)[2]
    ours = BERTScore(model, layer=5).measure(
        [*map(Attempt, predictions, references), Attempt(" ", ("Why?",))]
    )
    assert ours == pytest.approx([*expected.tolist(), 0], abs=1e-3)
