"""`qglight compare`: runs, folders of results and other systems' files."""

import json
import shutil
from pathlib import Path
from statistics import fmean, stdev

import pytest
import yaml
from helpers import ROOT, fit_flags, invented, read_json, read_jsonl, rewrite_json, write_jsonl

from qglight.training.run import Run

STORED = ROOT / "tests/stored/format-1/finished"


@pytest.fixture
def ours():
    """A tested run, and its rows."""
    shutil.copytree(STORED, "ours")
    return read_jsonl("ours/predictions.jsonl")


@pytest.fixture
def systems(cli):
    return lambda *arguments: json.loads(cli("compare", *arguments, "--format=json").out)["systems"]


def write_lines(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))
    return name


def pick(rows, **fields):
    return [{name: row[field] for name, field in fields.items()} for row in rows]


def copy_run(name, **settings):
    config = Path(shutil.copytree("ours", name), "config.yaml")
    config.write_text(yaml.safe_dump(yaml.safe_load(config.read_text()) | settings))
    return name


def test_compare_groups_seeds_and_refuses_unlike_tests(cli, systems):
    for name, weight, seed in [("off-seed1", 0, 1), ("off-seed2", 0, 2), ("on", 2, 1)]:
        cli(
            *fit_flags(),
            f"--model.heads.position.weight={weight}",
            f"--seed_everything={seed}",
            f"--run={name}",
        )
        cli("test", f"--run={name}", "--no-meteor")
    runs = ["off-seed1", "off-seed2", "on"]
    scores = [read_json(f"{run}/metrics.json")["rouge_l"] for run in runs]
    found = systems(*runs)
    assert found["off"]["scores"]["rouge_l"] == {"mean": fmean(scores[:2]), "deviation": stdev(scores[:2])}
    gain = found["on"]["against_baseline"]["rouge_l"]["difference"]
    assert gain == pytest.approx(scores[2] - fmean(scores[:2]), abs=1e-4)
    assert "Against on" in cli("compare", *runs, "--baseline=on").out
    assert "Against off" in cli("compare", "on", *runs, "--baseline=off-seed2").out
    assert r"$\pm$" in cli("compare", *runs, "--format=latex").out

    cli("test", "--run=on", "--no-meteor", "--protocol=grouped", "--output=grouped")
    assert "different protocols" in cli("compare", *runs, "grouped", status=2).err
    rows = write_jsonl("rows.jsonl", invented(4))
    cli("test", "--run=on", "--no-meteor", f"--data.test={rows}", "--output=other")
    assert "different rows" in cli("compare", *runs, "other", status=2).err

    again = systems("grouped", shutil.copy("grouped/predictions.jsonl", "again.jsonl"))
    assert again["again"]["scores"]["rouge_l"] == again["grouped"]["scores"]["rouge_l"]


def test_scores_are_refused_once_the_run_has_been_trained_further(cli, systems, trained):
    shutil.copytree(trained, "run")
    before = systems("run")["run"]["scores"]
    cli("fit", "--run=run", "--resume", "--trainer.max_epochs=8", "--model.optimizer.lr=0.05")
    assert "qglight test --run run" in cli("compare", "run", trained, status=2).err
    cli("test", "--run=run", "--no-meteor")
    assert systems("run")["run"]["scores"] != before


def test_a_run_of_format_1_is_one_system_with_a_new_run_of_its_recipe(cli, systems, ours, monkeypatch):
    monkeypatch.setattr("spacy.about.__version__", "3.8.99")  # not the stored run's
    sizes = ["size=8", "words.size=8", "words.written=60", "words.vectors=null"]
    heads = ["match.size=2", "position.size=2"]
    cli(
        *fit_flags()[:4],
        "--config=studies/plain.yaml",
        *(f"--model.core.{size}" for size in sizes),
        *(f"--model.heads.{size}" for size in heads),
        *("--model.optimizer.lr=0.05", "--model.decoding.beam=2", "--model.decoding.max_length=8"),
        *("--data.batch_size=16", "--trainer.max_epochs=6", "--seed_everything=2", "--run=new"),
    )
    cli("test", "--run=new", "--no-meteor")
    assert [list(system["runs"]) for system in systems("ours", "new").values()] == [["ours", "new"]]


def test_a_class_that_has_moved_does_not_part_two_seeds(systems, ours):
    for seed, package in enumerate(("inference", "models")):
        core = {"class_path": f"qglight.{package}.folder.Saved", "init_args": {"folder": "qglight:squad"}}
        copy_run(package, seed_everything=seed, model={"core": core})
    assert len(systems("inference", "models")) == 1


def test_the_table_says_whose_seeds_an_interval_covers(cli, ours):
    copy_run("second", seed_everything=2)
    others = [copy_run(f"other-seed{seed}", seed_everything=seed, model={"core": None}) for seed in (1, 2)]
    one, some, both = (
        cli("compare", *runs)
        for runs in (["ours", others[0]], ["ours", *others], ["ours", "second", *others])
    )
    assert "rows, not seeds" in one.out and "training seed for ours, other:" in one.err
    assert "seeds of other only" in some.out and "training seed for ours:" in some.err
    assert "rows and seeds" in both.out and "training seed" not in both.err


def test_one_seed_is_never_two_runs(cli, systems, ours):
    copy_run("copy", wandb="offline")
    copy_run("second", seed_everything=2)
    [system] = systems("ours", "./ours/", "copy", "second", "--baseline=copy").values()
    assert list(system["runs"]) == ["ours", "second"]
    write_jsonl("copy/predictions.jsonl", [row | {"prediction": "Why?"} for row in ours])
    assert "ours and copy have one recipe and one seed" in cli("compare", "ours", "copy", status=2).err


def test_results_that_runs_keep_on_other_rows_are_grouped_and_go_stale(cli, systems, ours):
    folders = [Path(copy_run(f"run-seed{seed}", seed_everything=seed), "tests/other") for seed in (1, 2)]
    for folder in folders:
        shutil.copytree("ours", folder, ignore=shutil.ignore_patterns("run.json"))
        rewrite_json(folder / "metrics.json", model=Run(Path("ours")).model_digest())
    assert len(systems(*folders)["run"]["runs"]) == 2
    rewrite_json(folders[1] / "metrics.json", model="an earlier one")
    assert "trained further" in cli("compare", *folders, status=2).err


def test_an_unfinished_run_is_no_seed_of_a_finished_one(systems, ours):
    facts = read_json(f"{copy_run('broken', seed_everything=2)}/run.json")
    Path("broken/run.json").write_text(
        json.dumps({name: facts[name] for name in ("format", "data", "test_rows")})
    )
    assert list(systems("ours", "broken")) == ["ours", "broken"]


def test_runs_and_systems_of_one_name_stay_apart(systems, ours):
    found = systems(copy_run("a/run"), copy_run("b/run", seed_everything=2), "ours/predictions.jsonl")
    assert list(found["run"]["runs"]) == [str(Path("a/run")), str(Path("b/run"))]
    file = write_lines("ours.txt", [row["prediction"] for row in ours])
    assert list(systems("ours", file)) == ["ours", "ours.txt"]


def test_the_same_predictions_score_the_same_in_any_form(systems, ours):
    Path("output").mkdir()
    shutil.copy("ours/metrics.json", "output")
    write_jsonl("output/predictions.jsonl", ours[::-1])
    by_id = write_jsonl("by-id.jsonl", pick(ours[::-1], id="id", prediction="prediction"))
    by_line = write_lines("by-line.txt", [row["prediction"] for row in ours] + [""])
    by_qid = write_jsonl("by-qid.jsonl", pick(ours[::-1], qid="id", prediction="prediction"))
    found = systems(by_line, "ours", "output", by_id, by_qid, "--baseline=ours")
    expected = found.pop("ours")["scores"]
    assert list(found) == ["by-line", "output", "by-id", "by-qid"]
    for system in found.values():
        for name in ("bleu4", "rouge_l", "question_word_accuracy"):
            assert system["against_baseline"][name] == {"difference": 0, "low": 0, "high": 0}
            assert system["scores"][name]["mean"] == pytest.approx(expected[name]["mean"])
        assert system["scores"]["answer_leak"] == expected["answer_leak"]


def test_a_file_gets_the_same_interval_from_a_folder_as_from_references(cli, systems, ours):
    perfect = write_lines("perfect.txt", [row["reference"] for row in ours])
    found = systems("ours", perfect)["perfect"]["against_baseline"]
    assert found["bleu4"]["difference"] == pytest.approx(100 - read_json("ours/metrics.json")["bleu4"])
    assert 0 < found["bleu4"]["low"] < found["bleu4"]["high"]

    mine = write_jsonl("mine.jsonl", pick(ours, id="id", prediction="prediction"))
    references = write_jsonl("refs.jsonl", pick(ours, id="id", context="paragraph", question="reference"))
    assert systems(mine, perfect, f"--references={references}")["perfect"]["against_baseline"] == found
    assert "every row to be independent" in cli("compare", mine, perfect, f"--references={perfect}").err


def test_lines_follow_the_references_and_not_the_folder(systems, ours):
    references = write_jsonl("refs.jsonl", pick(ours[::-1], id="id", question="reference"))
    lines = write_lines("lines.txt", [row["prediction"] for row in ours[::-1]])
    found = systems("ours", lines, f"--references={references}")["lines"]
    assert found["against_baseline"]["rouge_l"] == {"difference": 0, "low": 0, "high": 0}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: pick(rows[1:], prediction="prediction"), "11 predictions, but 12"),
        (lambda rows: pick(rows[1:], id="id", prediction="prediction"), "ids differ"),
        (lambda rows: [row | {"id": f"x{row['id']}"} for row in rows], "ids differ"),
        (lambda rows: pick(rows + rows[:1], id="id", prediction="prediction"), "occurs 2 times"),
        (lambda rows: pick(rows[::-1], prediction="prediction", reference="reference"), "different rows"),
        (lambda rows: pick(rows[::-1], prediction="prediction", question="reference"), "different rows"),
        (lambda rows: pick(rows[::-1], prediction="prediction", context="source"), "different rows"),
        (lambda rows: [row | {"reference": "Why?"} for row in rows], "different rows"),
        (lambda rows: pick(rows, id="id", output="prediction"), "no column for the prediction"),
    ],
)
def test_a_file_about_other_rows_is_refused(cli, ours, change, message):
    err = cli("compare", "ours", write_jsonl("theirs.jsonl", change(ours)), status=2).err
    assert message in err and "theirs.jsonl" in err and "--columns" not in err


def test_what_cannot_be_compared_is_refused(cli, ours):
    def refusal(*arguments):
        return cli("compare", *arguments, status=2).err

    lines = write_lines("lines.txt", [row["reference"] for row in ours[::-1]])
    assert "--references FILE" in refusal(lines)
    assert "different rows" in refusal("ours", lines, f"--references={lines}")
    assert "by the single protocol" in refusal("ours", lines, "--protocol=grouped")
    assert "no such file or folder: gone" in refusal("ours", "gone")
    assert "not a run folder" in refusal("ours/model")
    assert "one of: ours" in refusal("ours", "--baseline=theirs")
    write_jsonl(f"{copy_run('cut', seed_everything=2)}/predictions.jsonl", ours[1:])
    assert "has 11" in refusal("ours", "cut")
    for run, verifier in (("ours", "a"), (copy_run("second", seed_everything=2), "b")):
        rewrite_json(f"{run}/metrics.json", verifier=verifier, round_trip=50.0)
    assert "different models" in refusal("ours", "second")


def test_one_paragraph_gives_no_interval(cli):
    references = write_jsonl("refs.jsonl", [{"context": "Ann ran.", "question": "Who ran?"}] * 2)
    files = write_lines("a.txt", ["Why", "Why"]), write_lines("b.txt", ["Who ran?", "Who ran?"])
    out = cli("compare", *files, f"--references={references}", "--columns=rouge_l").out
    assert "+100.00" in out and "[" not in out


def test_columns_can_be_chosen(cli, systems, ours):
    perfect = write_lines("perfect.txt", [row["reference"] for row in ours])
    out = cli("compare", "ours", perfect, "--columns", "ROUGE-L,bleu1", "answer_leak").out
    headers = [
        [cell.strip() for cell in table.splitlines()[0].split("|")[2:-1]] for table in out.split("\n\n")
    ]
    assert headers == [
        ["Runs", "ROUGE-L", "BLEU-1", "Answer in the question"],
        ["Δ ROUGE-L", "Δ BLEU-1", "Covers"],
    ]
    found = systems("ours", perfect, "--columns=bleu2")["perfect"]["against_baseline"]
    assert list(found) == ["bleu2"]
    assert found["bleu2"]["difference"] == pytest.approx(100 - read_json("ours/metrics.json")["bleu2"])
    assert "choose from bleu1" in cli("compare", "ours", "--columns=blue", status=2).err
    assert "scored for round_trip" in cli("compare", "ours", "--columns=round_trip", status=2).err
