"""`qglight rate`: what raters see, and what is made of their labels."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from helpers import read_csv, read_json, read_jsonl, write_jsonl

from qglight.metrics.shares import Share, agreement, difference, paired_p


def rows(word, count=12, **more):
    return [
        {"context": f"Bridge {n} opened in {1900 + n}.", "answer": str(1900 + n), "question": f"{word} {n}?"}
        | more
        for n in range(count)
    ]


def fill(name, label, sheet="sheet"):
    """`label` gives a row's marks from the two parts of its question."""
    asked = {row["id"]: row["question"].rstrip("?").split() for row in read_jsonl(f"{sheet}/sheet.jsonl")}
    write_jsonl(name, [{"id": id_} | label(word, int(n)) for id_, (word, n) in asked.items()])


def tallied(cli, *sheets):
    return json.loads(cli("rate", "tally", "sheet.key.json", *sheets, "--format=json").out)


@pytest.fixture
def drawn(cli):
    write_jsonl("old.jsonl", rows("What", score=0.25))
    write_jsonl("new.jsonl", rows("When", quality=0.75))
    cli("rate", "draw", "old.jsonl", "new.jsonl", "--output=sheet")


def by_number(word, n):
    sound = n < (10 if word == "When" else 4)
    return {"label": "sound" if sound else "vague", "worth": "yes" if n % 2 else "no"}


def test_the_raters_folder_names_no_system_and_no_score(drawn):
    assert sorted(path.name for path in Path("sheet").iterdir()) == ["guide.md", "sheet.csv", "sheet.jsonl"]
    sheet, key = read_csv("sheet/sheet.csv"), read_json("sheet.key.json")["items"]
    assert list(sheet[0]) == ["id", "heading", "passage", "question", "answer", "label", "worth", "comment"]
    order = [key[row["id"]]["systems"] for row in sheet]
    assert order == [["new" if row["question"].startswith("When") else "old"] for row in sheet]
    assert len(order) == 24 and order not in (sorted(order), sorted(order)[::-1], order[:2] * 12)
    assert "one_right" not in Path("sheet/guide.md").read_text(encoding="utf-8")


def test_systems_with_the_same_answers_are_drawn_on_the_same_ones(cli):
    write_jsonl("a.jsonl", rows("What", 60))
    write_jsonl("b.jsonl", rows("When", 60)[::-1])
    answers = []
    for folder, seed in (("one", 0), ("same", 0), ("other", 1)):
        cli("rate", "draw", "a.jsonl", "b.jsonl", f"--output={folder}", "--count=5", f"--seed={seed}")
        answers.append([row["answer"] for row in read_jsonl(f"{folder}/sheet.jsonl")])
    assert len(answers[0]) == 10 and len(set(answers[0])) == 5
    assert answers[0] == answers[1] and set(answers[0]) != set(answers[2])


def test_a_question_that_two_systems_wrote_is_rated_once_for_both(cli):
    write_jsonl("a.jsonl", rows("What", 3))
    write_jsonl("b.jsonl", rows("What", 2))
    cli("rate", "draw", "one=a.jsonl", "two=b.jsonl", "two=a.jsonl", "--output=sheet")
    fill("filled.jsonl", lambda word, n: {"label": "S"})
    assert len(read_jsonl("filled.jsonl")) == 3
    assert {name: s["rated"] for name, s in tallied(cli, "filled.jsonl")["systems"].items()} == {
        "one": 3,
        "two": 5,
    }


def test_predictions_and_failures_are_rated_and_references_are_not(cli):
    given = rows("Reference", 3)
    written = [given[0] | {"prediction": "Ours?"}, given[1] | {"prediction": None}]
    write_jsonl("a.jsonl", [*written, given[2] | {"prediction": "Why?", "answer": "in other words"}])
    write_jsonl("rows.jsonl", [row | {"id": f"r{n}"} for n, row in enumerate(given)])
    write_jsonl("b.jsonl", [{"id": f"r{n}", "prediction": f"Is it {n}?"} for n in (2, 0, 1)])
    cli("rate", "draw", "a.jsonl", "--output=a")
    cli("rate", "draw", "b.jsonl", "--rows=rows.jsonl", "--output=b")
    a, b = ({row["answer"]: row["question"] for row in read_jsonl(f"{name}/sheet.jsonl")} for name in "ab")
    assert a == {"1900": "Ours?", "1901": "", "in other words": "Why?"}
    assert b == {"1900": "Is it 0?", "1901": "Is it 1?", "1902": "Is it 2?"}
    assert "--rows FILE" in cli("rate", "draw", "b.jsonl", "--output=c", status=2).err


def test_a_spreadsheet_runs_and_converts_no_text(cli):
    write_jsonl(
        "a.jsonl", [{"context": "=1+1 is not 1/2", "answer": "1/2", "question": "@SUM(A1)", "title": "-x"}]
    )
    cli("rate", "draw", "a.jsonl", "--output=sheet")
    [row] = read_csv("sheet/sheet.csv")
    shown = [row[name] for name in ("heading", "passage", "question", "answer")]
    assert shown == ["'-x", "'=1+1 is not 1/2", "'@SUM(A1)", "“1/2”"]


def test_the_tally_is_that_of_a_hand_count(cli, drawn):
    fill("filled.jsonl", by_number)
    found = tallied(cli, "filled.jsonl")
    old, new = found["systems"].values()
    assert old["labels"] == {"sound": 4, "clumsy": 0, "vague": 8, "wrong": 0, "junk": 0}
    assert [new["shares"][kind]["share"] for kind in new["shares"]] == pytest.approx([1000 / 12, 500 / 12])
    against = new["against_baseline"]
    assert against["paired"] == {"answers": 12, "better": 6, "worse": 0, "p": 2 / 2**6}
    assert 0 < against["sound"]["low"] < against["sound"]["difference"] == pytest.approx(50)
    assert found["agreement"] is None
    table = cli("rate", "tally", "sheet.key.json", "filled.jsonl", "--baseline=new").out
    assert "83.3% [55.2, 95.3]" in table and "0 better, 6 worse of 12, p = 0.031" in table


@pytest.mark.parametrize("sound", [(20, 20, 20), (10, 20, 30)])
def test_the_intervals_cover_the_seeds(cli, sound):
    words = dict(zip(("Who", "Why", "How"), sound, strict=True)) | {"What": 10}
    for word in words:
        write_jsonl(f"{word}.jsonl", rows(word, 40))
    cli(
        "rate",
        "draw",
        "What.jsonl",
        *(f"new={w}.jsonl" for w in list(words)[:3]),
        "--output=sheet",
        "--count=120",
    )
    fill("filled.jsonl", lambda word, n: {"label": "S" if n < words[word] else "W"})
    new = tallied(cli, "filled.jsonl")["systems"]["new"]
    assert new["seeds"] == [2.5 * count for count in sound]
    pooled = Share.of([(str(n), n < count) for count in sound for n in range(40)])
    rows_alone = 25 - difference(pooled, share(10, 40))["low"]
    seeds_alone = (
        4.303 * np.std(new["seeds"], ddof=1) / math.sqrt(3)
    )  # Student's t, with 2 degrees of freedom
    found = new["against_baseline"]["sound"]
    assert found["difference"] - found["low"] == pytest.approx(math.hypot(rows_alone, seeds_alone), rel=0.02)
    assert "seeds of new (" in cli("rate", "tally", "sheet.key.json", "filled.jsonl").out


def test_files_on_other_answers_are_pooled_and_are_no_seeds(cli):
    write_jsonl("a.jsonl", rows("What")[:6])
    write_jsonl("b.jsonl", rows("What")[6:])
    cli("rate", "draw", "one=a.jsonl", "one=b.jsonl", "--output=sheet")
    fill("filled.jsonl", by_number)
    assert tallied(cli, "filled.jsonl")["systems"]["one"]["seeds"] == [pytest.approx(400 / 12)]


def test_a_sheet_as_a_spreadsheet_saves_it_gives_the_same_tally(cli, drawn):
    fill("plain.jsonl", by_number)
    marks = {row["id"]: row for row in read_jsonl("plain.jsonl")}
    sheet = sorted(read_csv("sheet/sheet.csv"), key=lambda row: row["question"])
    typed = [
        row
        | {"label": f" {marks[row['id']]['label'][0].upper()}", "worth": marks[row["id"]]["worth"] == "yes"}
        for row in sheet
    ]
    cells = [[name.title() for name in typed[0]], *(list(row.values()) for row in typed), [""] * 8]
    with Path("saved.csv").open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream, delimiter=";").writerows(cells)
    book = openpyxl.Workbook()
    for line in cells:
        book.active.append(line)
    book.save("saved.xlsx")
    assert tallied(cli, "saved.csv") == tallied(cli, "saved.xlsx") == tallied(cli, "plain.jsonl")


def test_raters_are_averaged_and_may_each_take_a_part(cli, drawn):
    fill("one.jsonl", by_number)
    fill("two.jsonl", lambda word, n: {"label": "wrong" if n < 2 else ""})
    found = tallied(cli, "one.jsonl", "two.jsonl")
    assert found["systems"]["old"]["rated"] == 12
    assert found["systems"]["old"]["shares"]["sound"]["share"] == pytest.approx(100 * 3 / 12)
    assert found["agreement"] == {"raters": 2, "questions": 4, "sound": -0.75, "labels": -0.75}
    assert "20 of the 24 questions have no label" in cli("rate", "tally", "sheet.key.json", "two.jsonl").err


def test_a_share_is_not_taken_over_only_those_that_were_marked(cli, drawn):
    fill("filled.jsonl", lambda word, n: {"label": "sound", "worth": "yes" if n else ""})
    finished = cli("rate", "tally", "sheet.key.json", "filled.jsonl")
    assert "worth" not in finished.out and "2 questions lack a mark" in finished.err


def test_a_quiz_is_rated_on_its_options_too(cli):
    write_jsonl("quiz.jsonl", [row | {"choices": [row["answer"], "1066"]} for row in rows("When", 4)])
    cli("rate", "draw", "quiz.jsonl", "--output=sheet")
    assert read_csv("sheet/sheet.csv")[0]["options"].endswith("\n• 1066")
    assert "one_right" in Path("sheet/guide.md").read_text(encoding="utf-8")
    marks = {"label": "sound", "worth": "y"}
    fill("filled.jsonl", lambda _, n: marks | {"one_right": n > 0, "believable": n > 1, "guessable": n == 0})
    shares = tallied(cli, "filled.jsonl")["systems"]["quiz"]["shares"]
    assert {kind: s["share"] for kind, s in shares.items()} == {
        "sound": 100,
        "worth": 100,
        "usable": 50,
        "guessable": 25,
    }


def test_a_statement_is_rated_and_each_item_is_seen_within_its_quiz(cli):
    truth = {"answer": "False", "answer_start": None, "choices": ["True", "False"], "kind": "true-false"}
    write_jsonl("a.jsonl", rows("What", 4, **truth))
    write_jsonl("b.jsonl", rows("When", 4, **truth))
    cli("rate", "draw", "all=a.jsonl", "all=b.jsonl", "--output=sheet", "--count=5")
    quizzes = {part[:4]: part for part in Path("sheet/quizzes.txt").read_text("utf-8").split("# Quiz ")[1:]}
    assert [part.count("• True") for part in quizzes.values()] == [4, 4]
    sheet = read_jsonl("sheet/sheet.jsonl")
    assert all(row["question"] in quizzes[row["quiz"]] and row["answer"] == "False" for row in sheet)
    marks = [{"guessable": n == 0, "given_away": n in (1, 2)} for n in range(5)]
    write_jsonl("filled.jsonl", [row | {"label": "s"} | own for row, own in zip(sheet, marks, strict=True)])
    shares = tallied(cli, "filled.jsonl")["systems"]["all"]["shares"]
    assert (shares["guessable"]["share"], shares["given_away"]["share"]) == (60, 40)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": "good"}, "the label is 'good'"),
        ({"label": "", "worth": "yes"}, "the label is ''"),
        ({"worth": "maybe"}, "not yes or no"),
        ({"id": "zzzz1"}, "another draw"),
        ({"label": "junk"}, "twice"),
    ],
)
def test_a_faulty_sheet_is_refused(cli, drawn, change, message):
    fill("filled.jsonl", by_number)
    filled = read_jsonl("filled.jsonl")
    write_jsonl("filled.jsonl", [*filled, filled[0] | change])
    assert message in cli("rate", "tally", "sheet.key.json", "filled.jsonl", status=2).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("draw old.jsonl --output=sheet --key=other.json", "exists"),
        ("draw old.jsonl --output=other --key=sheet.key.json", "exists"),
        ("draw old.jsonl --output=other --key=other/key.json", "outside"),
        ("draw old.jsonl ./old.jsonl --output=other", "NAME=FILE"),
        ("tally sheet.key.json sheet/sheet.csv", "no labels"),
        ("tally sheet/sheet.csv sheet.key.json", "key first"),
        ("tally sheet.key.json sheet/sheet.csv ./sheet/sheet.csv", "twice"),
    ],
)
def test_mistakes_are_refused_and_change_nothing(cli, drawn, arguments, message):
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    assert message in cli("rate", *arguments.split(), status=2).err
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


def share(right, total, name="", each=1):
    return Share.of([(f"{name}{n}", n < right) for n in range(total)] * each)


def test_intervals_are_those_of_newcombes_examples():
    assert (share(81, 263).low, share(81, 263).high) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    found = difference(share(56, 70, "a"), share(48, 80, "b"))
    assert found == pytest.approx({"difference": 20, "low": 5.24, "high": 33.39}, abs=0.01)


def test_repeats_within_a_passage_are_no_new_evidence():
    assert share(7, 20, each=5).low == pytest.approx(share(7, 20).low)
    changes = [(str(n), 1) for n in range(4)]
    assert paired_p(changes * 5) == paired_p(changes) == 2 / 2**4


def test_the_interval_of_a_difference_covers_the_truth():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        ease = rng.uniform(0, 0.8, (30, 1))
        one, other = (
            Share.of(
                [(str(p), v) for p, row in enumerate(rng.random((30, 3)) < ease + gain) for v in row.tolist()]
            )
            for gain in (0.1, 0)
        )
        found = difference(one, other)
        covered += found["low"] <= 10 <= found["high"]
    assert 0.93 <= covered / 400 <= 0.99


def test_sampled_swaps_agree_with_the_sign_test():
    exact = 2 * sum(math.comb(40, k) for k in range(14)) / 2**40
    assert paired_p([(str(n), 1 if n >= 13 else -1) for n in range(40)]) == pytest.approx(exact, abs=0.005)
    assert paired_p([("a", 0)]) == 1


def test_alpha_is_that_of_a_hand_calculation():
    """Of 8 paired values, 2 disagree with their partner. By chance, 2 · 5 · 3 of the 8 · 7 ordered pairs do."""
    one, other = dict(zip("abcde", "xxxyy", strict=True)), dict(zip("abcd", "xxyy", strict=True))
    assert agreement([one, other]) == pytest.approx(1 - (2 / 8) / (30 / 56))
    assert agreement([{"a": "x", "b": "y"}, {"a": "x"}]) is None
