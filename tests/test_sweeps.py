"""Sweep files, and running them without an account."""

import io
import json
import os
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from helpers import QGLIGHT, ROOT, fit_flags, read_json, shell
from wandb.proto.wandb_internal_pb2 import RunRecord
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

from qglight import InputError
from qglight.cli import main
from qglight.studies import sweep as sweep_module
from qglight.studies.launch import Ending
from qglight.studies.ranking import Ranking
from qglight.studies.trials import Sweep

ALPHA, BETA, LR = "model.heads.match.weight", "model.heads.position.weight", "model.optimizer.lr"
SEEDS = {"seed_everything": {"values": [1, 2, 3]}}
FLAGS = [*fit_flags()[2:], "--trainer.max_steps=1"]
GRIDS = [
    {"distribution": "int_uniform", "min": 1, "max": 4},
    {"min": -1, "max": 1},
    {"distribution": "q_uniform", "min": 16, "max": 64, "q": 16},
    {"distribution": "q_uniform", "min": 0.1, "max": 0.4, "q": 0.1},
    {"distribution": "q_uniform", "min": 0.25, "max": 1.0, "q": 0.5},
    {"distribution": "q_uniform", "min": 0, "max": 3},
]


def sweep_file(parameters, method="grid", **more):
    command = ["qglight", "fit", "--wandb=online", "--config=squad-fast.yaml", "${args}"]
    Path("s.yaml").write_text(
        yaml.safe_dump({"method": method, "parameters": parameters, "command": command} | more)
    )
    return Path("s.yaml")


def values_of(parameter, method="grid", **more):
    return [trial["a"] for trial in Sweep.read(sweep_file({"a": parameter}, method, **more)).trials]


def cells(table):
    return [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:] if "|" in line
    ]


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def with_wandbs_sweeps(code, given):
    """W&B's `sweeps` package pins an old numpy, so `make test-slow` gives it a folder of its own."""
    code = f"import json, sys, sweeps; given = json.load(sys.stdin); print(json.dumps({code}))"
    environment = os.environ | {"PYTHONPATH": str(ROOT / ".venv/sweeps")}
    return json.loads(shell(sys.executable, "-c", code, input=json.dumps(given), env=environment).out)


@pytest.fixture
def launched(monkeypatch):
    """Runs trials in this process, and lists their arguments."""
    commands = []

    def launch(arguments, defaults):
        commands.append(arguments)
        with redirect_stderr(io.StringIO()) as output, redirect_stdout(output):
            return Ending.of(main(["fit", *arguments]), output.getvalue())

    monkeypatch.setattr(sweep_module, "launch", launch)
    monkeypatch.setenv("PATH", "")  # no Java, so `--test` does not wait for METEOR
    return commands


@pytest.mark.parametrize(
    ("name", "trials"), [("sweep", 9), ("ablation", 15), ("heads", 15), ("sound", 12), ("baselines", 5)]
)
def test_the_shipped_sweeps_parse_and_a_trials_values_win(name, trials):
    sweep = Sweep.read(ROOT / f"configs/{name}.yaml")
    assert len({sweep.name(trial) for trial in sweep.trials}) == trials
    arguments = sweep.arguments(sweep.trials[-1], ["--data.train=mine.csv"])
    after = arguments[arguments.index("--data.train=mine.csv") + 1 :]
    assert after == [f"--{key}={value}" for key, value in sweep.trials[-1].items() if key != "config"]


@pytest.mark.slow
def test_the_shipped_sweeps_meet_wandbs_schema():
    files = [
        yaml.safe_load((ROOT / f"configs/{n}.yaml").read_text())
        for n in ("sweep", "ablation", "heads", "sound", "baselines")
    ]
    code = "[len(sweeps.config.schema_violations_from_proposed_config(file)) for file in given]"
    *shipped, wrong = with_wandbs_sweeps(code, [*files, files[0] | {"method": "guess"}])
    assert shipped == [0] * 5 and wrong


def test_a_grid_takes_int_uniform_and_q_uniform():
    expected = [[1, 2, 3, 4], [-1, 0, 1], [16, 32, 48], [0.1, 0.2, 0.3, 0.4], [0.25, 0.75], [0, 1, 2]]
    assert repr([values_of(parameter) for parameter in GRIDS]) == repr(expected)


@pytest.mark.slow
def test_grids_have_the_values_that_wandb_gives_them():
    files = [{"method": "grid", "parameters": {"a": parameter}} for parameter in GRIDS]
    code = "[[run.config['a']['value'] for run in sweeps.next_runs(file, [], n=99) if run] for file in given]"
    for parameter, theirs in zip(GRIDS, with_wandbs_sweeps(code, files), strict=True):
        assert values_of(parameter) == pytest.approx(theirs)


def test_a_random_sweep_draws_the_same_trials_again():
    parameters = {
        "a": {"min": 0, "max": 2},
        "b": {"min": 1e-4, "max": 0.1, "distribution": "log_uniform_values"},
    }
    path = sweep_file(parameters, "random", run_cap=40)
    trials = Sweep.read(path).trials
    assert trials == Sweep.read(path).trials and {trial["a"] for trial in trials} == {0, 1, 2}
    assert 8 < sum(trial["b"] < 1e-3 for trial in trials) < 22


@pytest.mark.parametrize("distribution", ["uniform", "log_uniform_values"])
@pytest.mark.parametrize(("low", "high"), [(0.9999, 0.99999), (1000.1, 1000.2), (1.23451e-9, 1.23459e-9)])
def test_draws_from_a_narrow_range_stay_inside_it_and_apart(distribution, low, high):
    values = values_of({"distribution": distribution, "min": low, "max": high}, "random", run_cap=50)
    assert len(values) > 45 and low <= min(values) and max(values) <= high


@pytest.mark.parametrize("distribution", ["q_uniform", "q_log_uniform_values"])
def test_quantised_draws_are_multiples_inside_the_range(distribution):
    parameter = {"distribution": distribution, "min": 1, "max": 15, "q": 4}
    assert repr(sorted(values_of(parameter, "random", run_cap=99))) == "[4, 8, 12]"


def test_fit_takes_values_as_a_wandb_agent_writes_them(cli):
    values = {
        "data.max_train_rows": None,
        "data.val": None,
        "model.core.words.vectors": None,
        "model.core.encoder.features": ["answer", "case"],
        "model.core.output.tied": False,
    }
    flags = create_sweep_command_args({"args": {name: {"value": v} for name, v in values.items()}})["args"]
    cli(*fit_flags(), "--trainer.max_steps=1", "--data.max_train_rows=20", *flags, "--run=run")
    config = yaml.safe_load(Path("run/config.yaml").read_text())
    core = config["model"]["core"]["init_args"]
    found = [core["words"]["vectors"], core["encoder"]["features"], core["output"]["tied"]]
    assert [config["data"]["max_train_rows"], config["data"]["val"], *found] == list(values.values())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "bayes"}, "grid or random"),
        ({"method": "random"}, "run_cap"),
        ({"command": ["python", "train.py"]}, "qglight, fit"),
        ({"parameters": {"a": [1, 2]}}, "values"),
        ({"parameters": {"a": {"min": 0.0, "max": 1.0}}}, "a grid takes"),
        ({"parameters": {"a": {"min": 2, "max": 1}}}, "less than max"),
        ({"parameters": {"a": {"min": 0, "max": 8, "q": 2}}}, "q_uniform"),
        ({"parameters": {"a": {"min": 0, "max": 10**12}}}, "at most 10,000 trials"),
        ({"command": ["qglight", "fit", "${args}"], "run_cap": 0}, "run_cap"),
        ({"early_terminate": {}}, "early_terminate"),
    ],
)
def test_a_sweep_that_cannot_run_here_says_why(settings, message):
    with pytest.raises(InputError, match=message):
        Sweep.read(sweep_file(**{"parameters": {"a": {"values": [1]}}} | settings))


def test_the_table_and_the_heat_map_average_seeds():
    sweep = Sweep.read(sweep_file({ALPHA: {"values": [0.0, 1.0]}, BETA: {"values": [0.0, 2.0]}} | SEEDS))
    scores = [1, 2, 9, 5, 6, 7, 2, None, 4, None, None, None]  # the best trial is not of the best setting
    ranking = Ranking(sweep, list(zip(sweep.trials, scores, strict=True)))
    assert cells(ranking.table()) == [
        ["0.0", "2.0", "3", "6.00 ± 1.00"],
        ["0.0", "0.0", "3", "4.00 ± 4.36"],
        ["1.0", "0.0", "2 of 3", "3.00 ± 1.41"],
        ["1.0", "2.0", "0 of 3", "failed"],
    ]
    assert texts(ranking.heat_map())[4:] == ["4.00 ± 4.36", "6.00 ± 1.00", "3.00 ± 1.41", "failed"]


def test_a_metric_to_minimise_is_ranked_so_and_alike_labels_stay_apart():
    sweep = Sweep.read(
        sweep_file({"config": {"values": ["a/x.yaml", "b/x.yaml"]}}, metric={"name": "val/loss"})
    )
    ranking = Ranking(sweep, list(zip(sweep.trials, [2, 1], strict=True)))
    assert cells(ranking.table()) == [["b/x.yaml", "1.00"], ["a/x.yaml", "2.00"]]
    assert texts(ranking.heat_map()) == ["a/x.yaml", "b/x.yaml", "val/loss", "2.00", "1.00"]


def test_a_sweep_outlives_a_failed_trial_and_does_not_repeat_the_others(cli, launched):
    path = sweep_file({ALPHA: {"values": [-1.0, 1.0]}, BETA: {"values": [0.0, 2.0]}})
    table = cli("sweep", path, *FLAGS, status=1).out
    [folder] = Path("runs").iterdir()
    assert table.count("failed") == 2 and len(launched) == 4
    assert "position.weight=2" in texts((folder / "heatmap.svg").read_text()) and not list(
        folder.rglob("wandb")
    )
    assert cli("sweep", path, *FLAGS, status=1).out == table and len(launched) == 6


def test_a_sweep_outlives_trials_whose_own_values_are_refused_in_the_same_words(cli, launched):
    table = cli("sweep", sweep_file({"data.batch_size": {"values": [0, 16, -1]}}), *FLAGS, status=1).out
    assert [row[1] == "failed" for row in cells(table)] == [False, True, True]


@pytest.mark.parametrize(
    ("name", "flag", "message"),
    [
        (LR, "--data.train=missing.csv", "missing.csv"),
        (LR, "--trainer.max_epoch=1", "max_epoch"),
        ("model.optimiser.lr", "--test", "optimiser"),
        ("model.core.dropuot", "--test", "dropuot"),
    ],
)
def test_a_sweep_stops_when_every_trial_would_fail_alike(cli, launched, name, flag, message):
    path = sweep_file({name: {"values": [0.1, 0.2, 0.3]}} | SEEDS)
    out, err = cli("sweep", path, *FLAGS, flag, status=2)
    assert len(launched) == 2 and not out and not Path("runs").exists()
    assert message in err.partition("every trial would fail alike")[2]


def test_a_sweep_does_not_mix_the_trials_of_an_edited_config(cli, launched):
    command = ["sweep", sweep_file({BETA: {"value": 1.0}}), "--config", "mine.yaml", *FLAGS]
    Path("mine.yaml").write_text("model: {optimizer: {lr: -1}}")
    cli(*command, status=2)
    Path("mine.yaml").write_text("model: {optimizer: {lr: 0.1}}")
    table = cli(*command).out
    Path("mine.yaml").write_text("model: {optimizer: {lr: 0.1}}  # a comment")
    assert cli(*command).out == table
    Path("mine.yaml").write_text("model: {optimizer: {lr: 0.2}}")
    for _ in range(2):
        assert "a config file has changed" in cli(*command, status=2).err


def test_a_sweep_tests_a_trial_again_once_it_has_been_trained_further(cli, launched):
    path = sweep_file({LR: {"value": 0.02}}, metric={"name": "test/rouge_l", "goal": "maximize"})
    command = ["sweep", path, *FLAGS, "--test"]
    before = cli(*command).out
    [run] = Path("runs").glob("*/trial-*")
    (run / "metrics.json").write_text(
        json.dumps(read_json(run / "metrics.json") | {"model": "an earlier one"})
    )
    assert cli(*command).out == before and launched[1][0] == "--resume"


def test_a_test_with_other_settings_never_takes_the_place_of_a_trials(cli, launched):
    path = sweep_file({LR: {"value": 0.02}}, metric={"name": "test/rouge_l", "goal": "maximize"})
    command = ["sweep", path, *FLAGS, "--test"]
    table = cli(*command).out
    [run] = Path("runs").glob("*/trial-*")
    own = read_json(run / "metrics.json")
    for flags in (["--protocol=grouped", "--beam=1"], ["--runtime=torch"]):
        cli("test", f"--run={run}", *flags)
    assert read_json(run / "metrics.json") == own and cli(*command).out == table and len(launched) == 1
    assert {folder.name for folder in run.glob("tests/*")} == {"protocol=grouped,beam=1", "runtime=torch"}

    (run / "tests/protocol=grouped,beam=1/metrics.json").replace(run / "metrics.json")  # as format 2 left it
    assert cli(*command).out == table and read_json(run / "metrics.json") == own


def test_an_interrupted_sweep_is_compared_under_its_final_names(cli, launched, monkeypatch):
    inline = sweep_module.launch

    def launch(*arguments):
        if len(launched) == 2:
            raise KeyboardInterrupt
        return inline(*arguments)

    monkeypatch.setattr(sweep_module, "launch", launch)
    cli("sweep", sweep_file({BETA: {"values": [0.0, 1.0, 2.0]}}), *FLAGS, "--test", status=130)
    out = cli("compare", *Path("runs").iterdir(), "--baseline=position.weight=1").out
    assert "Against position.weight=1," in out


def test_a_sweep_is_rated_by_its_arms(cli, launched):
    seeds = {"seed_everything": {"values": [1, 2]}}
    cli("sweep", sweep_file({BETA: {"values": [0.0, 2.0]}} | seeds), *FLAGS, "--test")
    cli("rate", "draw", *Path("runs").iterdir(), "--output=sheet")
    items = read_json("sheet.key.json")["items"].values()
    writers = {writer for item in items for writer in zip(item["systems"], item["runs"], strict=True)}
    assert writers == {(f"position.weight={weight}", run) for weight in (0, 2) for run in (0, 1)}


@pytest.mark.slow
def test_a_sweep_of_real_processes_gets_a_wandb_group_and_can_be_compared(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")  # no Java
    path = sweep_file({BETA: {"values": [0.0, 2.0]}}, project="the-files-project")
    cli("sweep", path, *FLAGS, "--test", "--wandb=offline")
    [folder] = Path("runs").iterdir()
    logs = [file.read_bytes() for file in folder.glob("*/wandb/offline-*/*.wandb")]
    group = RunRecord(run_group=folder.name).SerializeToString()
    assert len(logs) == 2 and all(group in log and b"the-files-project" in log for log in logs)
    out = cli("compare", folder, "--baseline=position.weight=2").out
    assert "Against position.weight=2" in out and out.count("position.weight=0") == 2


@pytest.mark.slow
def test_a_sweep_of_real_processes_stops_early(cli):
    err = cli("sweep", "ablation.yaml", *FLAGS, "--data.train=missing.csv", status=2).err
    assert err.count("qglight fit: ") == 2 and "missing.csv" in err.partition("fail alike")[2]


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows cannot ask a process to end")
def test_a_sweep_that_is_told_to_end_lets_its_trial_save():
    path = sweep_file({BETA: {"values": [0.0, 2.0]}})
    command = [*QGLIGHT, "sweep", path, *fit_flags()[2:], "--trainer.max_epochs=9999"]
    with subprocess.Popen([*command, "--trainer.enable_progress_bar=true"], stderr=subprocess.PIPE) as sweep:
        next(line for line in sweep.stderr if b"Epoch" in line)
        sweep.send_signal(signal.SIGTERM)
        assert b"--resume" in sweep.stderr.read() and sweep.wait() == 143
    assert len(list(Path("runs").glob("*/*/checkpoints/last.ckpt"))) == 1
