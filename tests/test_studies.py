"""Sweeps, comparisons and the report."""

import json
import os
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from statistics import fmean, stdev

import pytest
import yaml
from helpers import ROOT, fit_flags, invented, read_json, shell, write_jsonl

from qglight import InputError
from qglight.cli import main
from qglight.studies import sweep as sweep_module
from qglight.studies.tables import latex, markdown
from qglight.studies.trials import Sweep

ALPHA, BETA = "model.heads.match.weight", "model.heads.position.weight"


def sweep_file(parameters, method="grid", **more):
    command = ["qglight", "fit", "--wandb=online", "--config=squad-fast.yaml", "${args}"]
    Path("s.yaml").write_text(
        yaml.safe_dump({"method": method, "parameters": parameters, "command": command} | more)
    )
    return Path("s.yaml")


@pytest.fixture
def launched(monkeypatch):
    """Runs trials in this process, and lists them."""
    commands = []

    def run(command, **options):
        commands.append(command)
        return subprocess.CompletedProcess(command, main(command[3:]))

    monkeypatch.setattr("qglight.studies.sweep.subprocess", type("Inline", (), {"run": run}))
    return commands


@pytest.mark.parametrize(("name", "trials"), [("sweep", 9), ("ablation", 15), ("baselines", 5)])
def test_the_shipped_sweeps_parse_and_a_trials_values_win(name, trials):
    sweep = Sweep.read(ROOT / f"configs/{name}.yaml")
    assert len({sweep.name(trial) for trial in sweep.trials}) == trials
    arguments = sweep.arguments(sweep.trials[-1], ["--data.train=mine.csv"])
    after = arguments[arguments.index("--data.train=mine.csv") + 1 :]
    assert after == [f"--{key}={value}" for key, value in sweep.trials[-1].items() if key != "config"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sweep", "ablation", "baselines"])
def test_the_shipped_sweeps_meet_wandbs_schema(name):
    """W&B's `sweeps` package pins an old numpy, so `make test-slow` gives it a folder of its own."""
    code = "import json, sys, sweeps.config as c; print(c.schema_violations_from_proposed_config(json.load(sys.stdin)))"

    def violations(settings):
        environment = os.environ | {"PYTHONPATH": str(ROOT / ".venv/sweeps")}
        return shell(sys.executable, "-c", code, input=json.dumps(settings), env=environment).out.strip()

    settings = yaml.safe_load((ROOT / f"configs/{name}.yaml").read_text())
    assert violations(settings) == "[]" != violations(settings | {"method": "guess"})


def test_a_random_sweep_draws_the_same_trials_again():
    parameters = {
        "a": {"min": 0, "max": 2},
        "b": {"min": 1e-4, "max": 0.1, "distribution": "log_uniform_values"},
    }
    path = sweep_file(parameters, "random", run_cap=40)
    trials = Sweep.read(path).trials
    assert trials == Sweep.read(path).trials and {trial["a"] for trial in trials} == {0, 1, 2}
    assert 8 < sum(trial["b"] < 1e-3 for trial in trials) < 22


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "bayes"}, "grid or random"),
        ({"method": "random"}, "run_cap"),
        ({"command": ["python", "train.py"]}, "qglight, fit"),
        ({"parameters": {"a": [1, 2]}}, "values"),
        ({"early_terminate": {}}, "early_terminate"),
    ],
)
def test_a_sweep_that_cannot_run_here_says_why(settings, message):
    with pytest.raises(InputError, match=message):
        Sweep.read(sweep_file(**{"parameters": {"a": {"values": [1]}}} | settings))


def test_a_sweep_outlives_a_failed_trial_and_does_not_repeat_the_others(cli, launched):
    path = sweep_file({ALPHA: {"values": [-1.0, 1.0]}, BETA: {"values": [0.0, 2.0]}})
    command = ["sweep", path, *fit_flags()[2:], "--trainer.max_steps=1"]
    table = cli(*command, status=1).out
    [folder] = Path("runs").iterdir()
    assert table.count("failed") == 2 and len(launched) == 4
    assert "position.weight=2" in (folder / "heatmap.svg").read_text() and not list(folder.rglob("wandb"))
    assert cli(*command, status=1).out in table and len(launched) == 6


def test_an_interrupted_sweep_is_compared_under_its_final_names(cli, launched, monkeypatch):
    inline = sweep_module.subprocess.run

    def run(command, **options):
        if len(launched) == 2:
            raise KeyboardInterrupt
        return inline(command, **options)

    monkeypatch.setattr(sweep_module.subprocess, "run", run)
    with pytest.raises(KeyboardInterrupt):
        sweep_module.run_sweep(sweep_file({BETA: {"values": [0.0, 1.0, 2.0]}}), [*fit_flags()[2:], "--test"])
    out = cli("compare", *Path("runs").iterdir(), "--baseline=position.weight=1").out
    assert "Against position.weight=1," in out


@pytest.mark.slow
def test_a_sweep_of_real_processes_can_be_compared(cli):
    cli("sweep", sweep_file({BETA: {"values": [0.0, 2.0]}}), *fit_flags()[2:], "--test")
    out = cli("compare", *Path("runs").iterdir(), "--baseline=position.weight=2").out
    assert "Against position.weight=2" in out and out.count("position.weight=0") == 2


def test_compare_groups_seeds_and_refuses_unlike_tests(cli):
    for name, weight, seed in [("off-seed1", 0, 1), ("off-seed2", 0, 2), ("on", 2, 1)]:
        cli(*fit_flags(), f"--{BETA}={weight}", f"--seed_everything={seed}", f"--run={name}")
        cli("test", f"--run={name}", "--no-meteor")
    runs = ["off-seed1", "off-seed2", "on"]
    scores = [read_json(f"{run}/metrics.json")["rouge_l"] for run in runs]
    systems = json.loads(cli("compare", *runs, "--format=json").out)["systems"]
    assert systems["off"]["scores"]["rouge_l"] == {"mean": fmean(scores[:2]), "deviation": stdev(scores[:2])}
    gain = systems["on"]["against_baseline"]["rouge_l"]["difference"]
    assert gain == pytest.approx(scores[2] - fmean(scores[:2]), abs=1e-4)
    assert "Against on" in cli("compare", *runs, "--baseline=on").out
    assert r"$\pm$" in cli("compare", *runs, "--format=latex").out

    cli("test", "--run=on", "--no-meteor", "--protocol=grouped")
    assert "different protocols" in cli("compare", *runs, status=2).err
    cli("test", "--run=on", "--no-meteor", "--data.test", write_jsonl("rows.jsonl", invented(4)))
    assert "different rows" in cli("compare", *runs, status=2).err


def test_names_stay_text_in_tables():
    assert markdown(["run"], [["a|<b>"]]).splitlines()[2] == r"| a\|\<b\> |"
    assert r"\textbackslash{}input\{x\} 5\%\_a \\" in latex(["run"], [[r"\input{x} 5%_a"]])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_keeps_text_as_text(cli, trained):
    markup = "<script>alert(1)</script> <img src=x>"
    context = f"See <i>this</i> {markup} and <i>that</i>"
    rows = write_jsonl("rows.jsonl", [{"context": context, "answer": markup, "question": f"{markup}?"}])
    shutil.copytree(trained, "<i>run")
    cli("test", "--run=<i>run", f"--data.test={rows}", "--no-meteor")
    page = Page("<i>run/report.html")
    assert not page.tags & {"script", "img", "i", "link"} and not page.attributes & {"src", "href"}
    for text in (context, "<i>run", "match/accuracy", "(copy gate)", "how many", "Answer in the question"):
        assert text in page.text
