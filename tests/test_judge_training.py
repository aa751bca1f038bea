"""Training a judge, and the labels that a review gives for it. Every input here is model-written."""

import csv
import json
import math
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from helpers import ROOT, write_jsonl
from small_encoders import tiny
from test_serve import serving

import qglight
from qglight.documents import Passage
from qglight.harvesting.item import Item
from qglight.io.files import ASSETS
from qglight.models.judge import Asked, Judge
from qglight.serve.store import Edit, Plan, Quiz, Store
from qglight.training.judge.data import hold_out, read_lessons
from qglight.training.judge.lessons import Lesson
from qglight.training.judge.module import calibrate, label_loss

ASKED = Asked("Why?", "It rained.", (3, 9))
FIT = ("fit-judge", "--config=judge.yaml", "--init=start", "--data.train=rows.jsonl", "--output=mine")


def labelled(passages):
    """This user likes questions about "it"."""
    return [
        {"context": f"The mill opened in {year}.", "answer": str(year), "question": question, "label": label}
        for year in range(1900, 1900 + passages)
        for question, label in (("When was it opened?", "kept"), ("When was the mill opened?", "rejected"))
    ]


@pytest.fixture
def start():
    tiny(Judge).save(Path("start"))
    write_jsonl("rows.jsonl", labelled(2))


def test_the_loss_of_a_label_of_several_and_of_a_teachers_chances():
    logits = torch.tensor([[1.0, 2, 3, 4]] * 4).log()
    chances = [Lesson.of(ASKED, label).chances for label in ("vague", "rejected", "matched")]
    found = label_loss(logits, torch.tensor([*chances, (0.5, 0, 0, 0.5)]))
    assert found.tolist() == pytest.approx([-math.log(p) for p in (0.3, 0.9, 0.6, math.sqrt(0.1 * 0.4))])


def calibrated(*groups):
    """Each group is log-odds, and how many of its rows are sound and how many are not."""
    rows = [
        (odds, label)
        for odds, *counts in groups
        for label, n in zip(("sound", "wrong"), counts, strict=True)
        for _ in range(n)
    ]
    logits = torch.tensor([[odds, 0, -99, -99] for odds, _ in rows])
    judge = SimpleNamespace(logits=lambda asked: logits, calibration=torch.tensor([1.0, 0.0]))
    calibrate(judge, [Lesson.of(ASKED, label) for _, label in rows])
    return judge.calibration.tolist()


def test_calibration_finds_the_line_through_the_shares_and_few_rows_move_it_little():
    assert calibrated((0.0, 1000, 3000), (4.0, 3000, 1000)) == pytest.approx(
        [math.log(9) / 4, -math.log(3)], abs=0.02
    )
    factor, offset = calibrated((0.0, 4, 0))  # at the least loss, 4 (1 - sigmoid(offset)) = 5 offset
    assert factor == pytest.approx(1) and offset == pytest.approx(0.334, abs=0.002)


def test_a_judge_learns_ones_labels_and_is_measured_on_other_passages(cli, start):
    write_jsonl("rows.jsonl", rows := labelled(40))
    out = cli(*FIT, "--model.lr=0.003", "--trainer.max_epochs=12").out
    before, after = map(float, re.search(r"16 held-out rows: (\S+) before, (\S+) after", out).groups())
    assert before < after == 1 and "trained on 64 rows" in out
    assert [row["quality"] > 0.5 for row in qglight.judge(rows, judge="mine")] == [True, False] * 40
    assert Judge.load("mine").calibration.tolist() != [1, 0]


def test_a_few_rows_all_train_and_move_it_little(cli, start):
    assert "No rows were held out" in cli(*FIT).out
    before, after = (
        [row["quality"] for row in qglight.judge(labelled(2), judge=j)] for j in ("start", "mine")
    )
    assert before != after == pytest.approx(before, abs=0.02)
    assert Judge.load("mine").calibration.tolist() == [1, 0] and sorted(Path().iterdir()) == [
        Path(name) for name in ("mine", "rows.jsonl", "start")
    ]


def test_no_epoch_only_calibrates(cli, start):
    write_jsonl("rows.jsonl", labelled(40))
    cli(*FIT, "--trainer.max_epochs=0")
    before, after = (Judge.load(folder).state_dict() for folder in ("start", "mine"))
    assert [name for name in before if not before[name].equal(after[name])] == ["calibration"]


def test_whole_passages_are_held_out_whatever_the_order():
    lessons = read_lessons(str(write_jsonl("rows.jsonl", labelled(50))), {})
    learnt, held = hold_out(lessons, 0.2)
    assert (len(learnt), len(held)) == (80, 20) and set(hold_out(lessons[::-1], 0.2)[1]) == set(held)
    assert not {one.asked.context for one in learnt} & {one.asked.context for one in held}
    assert hold_out(lessons[:48], 0.2) == (lessons[:48], [])


def test_labels_are_read_as_people_type_them_and_bad_rows_are_counted(cli, start):
    with Path("rows.csv").open("w", newline="") as stream:
        writer = csv.writer(stream, delimiter=";")
        writer.writerow(["Context", "Answer", "Question", " My Verdict"])
        for answer, label in [("1900", " Sound "), ("1900", "VAGUE"), ("1900", " "), ("Oslo", "sound")]:
            writer.writerow(["It opened in 1900.", answer, "When?", label])
    lessons = read_lessons("rows.csv", {"label": "my verdict"})
    assert [lesson.chances for lesson in lessons] == [(1, 0, 0, 0), (0, 0, 1, 0)]
    err = cli(*FIT, "--data.train=rows.csv", "--data.columns={label: my verdict}").err
    assert "4 rows, 2 usable" in err and "1 not used: the label is empty" in err


@pytest.mark.parametrize(
    ("changes", "flags", "cause"),
    [
        ({"label": "okay"}, [], "row 1: the label 'okay' is none of sound"),
        ({"label": "kept"}, [], "labelled clumsy, vague"),
        ({"label": "junk"}, [], "labelled sound or kept"),
        ({"label": None}, [], "the label is empty"),
        ({}, ["--data.columns={label: verdict}"], "no column 'verdict'"),
        ({}, ["--init=nowhere"], "not the folder of a judge"),
        ({}, ["--data.held_out=20"], "share of the rows"),
        ({}, ["--model.lr=1e30"], "diverged"),
        ({}, ["--output=rows.jsonl"], "is a file"),
        ({}, ["--output=rows.jsonl/judge"], "cannot write"),
        ({}, ["--output=."], "holds no judge"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(cli, start, changes, flags, cause):
    write_jsonl("rows.jsonl", [row | changes for row in labelled(2)])
    assert cause in cli(*FIT, *flags, status=2).err
    assert sorted(Path().iterdir()) == [Path("rows.jsonl"), Path("start")]


def test_only_a_judge_is_replaced_and_other_files_stay(cli, start):
    shutil.copytree(ROOT / "tests/stored/format-2/recurrent", "mine")
    assert "holds no judge" in cli(*FIT, status=2).err
    assert "qglight's own" in cli(*FIT, f"--output={ASSETS / 'mine'}", status=2).err
    Path("start/notes.txt").write_text("mine")
    before = Path("start/weights.safetensors").read_bytes()
    cli(*FIT, "--output=start")
    assert Path("start/weights.safetensors").read_bytes() != before and Path("start/notes.txt").exists()


def test_a_review_gives_labelled_rows_and_an_edit_rejects_the_original(start):
    passage = Passage("Orla Fenn opened the mill in 1902.", "a.md", title="Mills", headings=("Riga",))
    quiz = Quiz(name="a.md", suffix=".md", plan=Plan(), state="ready", passages=[passage])
    for status in ("kept", "rejected", "open", "spare", "replaced", "open"):
        quiz.add(Item(passage, f"{status}?", "1902", 29, quality=0.7, fault="vague"), status)
    quiz.add(Item(passage, "It opened in _____.", "1902", 29, kind="blank"), "kept")

    def reword(question, answer, status):
        quiz.edit(quiz.revision, [Edit(id=5, status=status, question=question, answer=answer, choices=())])
        return quiz.entries[5]

    unedited = quiz.entries[5]
    assert (
        reword("When?", "1902", "kept").item.quality is None and reword("open?", "1902", "open") == unedited
    )
    reword("When?", "1902", "kept")
    reword("Who opened the mill?", "Orla Fenn", "kept")
    Store(Path("data")).write(quiz)
    with serving(qglight.Harvester("qglight:squad", judge="start")) as client:
        text = client.get(f"/api/quizzes/{quiz.id}/export", params={"format": "labels"}).text
        assert client.get(f"/api/quizzes/{quiz.id}").json()["entries"][2]["item"]["fault"] == "vague"
    assert [
        (row["question"], row["answer_start"], row["label"]) for row in map(json.loads, text.splitlines())
    ] == [
        ("kept?", 29, "kept"),
        ("rejected?", 29, "rejected"),
        ("Who opened the mill?", 0, "kept"),
        ("open?", 29, "rejected"),
    ]
    Path("labels.jsonl").write_text(text)
    lessons = read_lessons("labels.jsonl", {})
    assert [one.sound for one in lessons] == [True, False] * 2 and lessons[0].asked.heading == "Mills: Riga"


@pytest.mark.slow
def test_the_page_names_a_doubt_until_the_card_is_decided_and_exports_the_labels(start):
    from playwright.sync_api import expect, sync_playwright

    passage = Passage("Orla Fenn opened the mill in 1902.", "a.md")
    quiz = Quiz(name="a.md", suffix=".md", plan=Plan(), state="ready", passages=[passage])
    for quality, fault in ((0.62, "vague"), (0.9, "wrong"), (0.62, None)):
        quiz.add(Item(passage, "When was it?", "1902", 29, quality=quality, fault=fault), "open")
    Store(Path("data")).write(quiz)
    program = shutil.which("chromium") or shutil.which("google-chrome")
    with (
        serving(qglight.Harvester("qglight:squad", judge="start")) as client,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program) as browser,
    ):
        (page := browser.new_page()).goto(f"{client.base_url}/#{quiz.id}")
        expect(page.locator("article .doubt")).to_have_text(
            ["Check this one. It may be unclear without the passage."]
        )
        page.get_by_role("button", name="Reject").first.click()
        expect(page.locator("article .doubt")).to_have_count(0)
        page.get_by_label("Format").select_option("labels")
        with page.expect_download() as download:
            page.get_by_role("button", name="Export").click()
        assert json.loads(download.value.path().read_text())["label"] == "rejected"
