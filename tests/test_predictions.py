"""Scoring the right texts against each other."""

import json
from pathlib import Path

import pytest

from qglight import InputError
from qglight.io.output import write_csv
from qglight.io.predictions import Prediction, read_predictions
from qglight.metrics.scoring import score

A, B, OTHER = "When did the canal open?", "Who wrote the famous book?", "In what year did it open?"


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def files(*contents):
    for name, text in contents:
        Path(name).write_text(text)
    return [name for name, _ in contents]


def pairs(*contents, names=None):
    return [(row.prediction, *row.references) for row in read_predictions(*files(*contents), names=names)]


PREDICTIONS = ("p.jsonl", lines({"id": "a", "prediction": A}, {"id": "b", "prediction": B}))
REFERENCES = ("r.txt", f"{A}\n{B}\n")
QAS = [{"id": "b", "question": B, "answers": []}, {"id": "a", "question": A, "answers": []}]


@pytest.mark.parametrize(
    "references",
    [
        ("r.jsonl", lines(*QAS)),
        ("r.ndjson", lines({"ID": "b", "Reference": B}, {"ID": "a", "Reference": A})),
        ("r.json", json.dumps({"data": [{"paragraphs": [{"context": "Text.", "qas": QAS}]}]})),
        ("r.tsv", f"id\tquestion\nb\t{B}\na\t{A}\n"),
        ("r.txt", f"id\tquestion\nb\t{B}\na\t{A}\n"),
        ("r.csv", f"Gold\n\nquestion;id\n{B};b\n{A};a\n"),
        ("r.json", json.dumps([A, B])),
        ("r.jsonl", lines({"question": A}, {"question": B})),
        REFERENCES,
    ],
)
def test_rows_are_joined_by_id_or_else_in_order(references):
    assert pairs(PREDICTIONS, references) == [(A, A), (B, B)]


def test_ids_under_another_name_join_too():
    predictions = ("p.jsonl", lines({"qid": 7, "prediction": A}, {"qid": 8, "prediction": B}))
    assert pairs(predictions, ("r.csv", f"QID,question\n8,{B}\n7,{A}")) == [(A, A), (B, B)]
    assert pairs(predictions, ("r.csv", f"index,id,question\n0,8,{B}\n1,7,{A}")) == [(A, A), (B, B)]
    assert [row.id for row in read_predictions("p.jsonl", "r.csv")] == ["7", "8"]
    with pytest.raises(InputError, match="the ids differ"):
        pairs(predictions, ("r.csv", f"id,question\n8,{B}\n9,{A}"))


def test_row_numbers_from_generate_are_no_obstacle_to_pairing_in_order():
    predictions = ("p.csv", f"id,prediction\n1,{A}\n2,{B}")
    assert pairs(predictions, ("r.csv", f"qid,question\nx,{A}\ny,{B}")) == [(A, A), (B, B)]


@pytest.mark.parametrize(
    "references",
    [
        ("r.jsonl", lines({"question": [OTHER, A]})),
        ("r.jsonl", lines({"references": [OTHER, None, A]})),
        ("r.csv", f'question\n"{[OTHER, A]}"'),
        ("r.csv", f"question\n['{OTHER}' '{A}']"),
    ],
)
def test_a_list_is_several_references(references, cli):
    assert pairs(("p", A), references) == [(A, OTHER, A)]
    out = cli("score", "--predictions=p", f"--references={references[0]}", "--no-meteor", "--json").out
    assert json.loads(out)["bleu4"] == pytest.approx(100)


def test_the_prediction_is_never_the_question_beside_it():
    assert pairs(("p.jsonl", lines({"question": A, "Prediction": "zzz"})), ("r", A)) == [("zzz", A)]
    assert pairs(("p.jsonl", lines({"question": A, "prediction": None})), ("r", A)) == [("", A)]
    mapped = pairs(("p.jsonl", lines({"question": A, "out": "zzz"})), ("r", A), names={"prediction": "out"})
    assert mapped == [("zzz", A)]


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        (PREDICTIONS, ("r.jsonl", lines(QAS[0], {"id": "c", "question": A})), "the ids differ.*'a'"),
        (PREDICTIONS, ("r.jsonl", lines(*QAS, {"id": "c", "question": A})), "2 predictions, but 3 ref.*'c'"),
        (PREDICTIONS, ("r.jsonl", lines(*QAS, QAS[0])), "'b' occurs 2 times in the references"),
        (
            PREDICTIONS,
            ("r.jsonl", lines(QAS[0], {"id": "a", "question": None})),
            "row a: the reference is empty",
        ),
        (PREDICTIONS, ("r.jsonl", lines(QAS[0], {"id": "a", "question": {"text": A}})), "is not text"),
        (PREDICTIONS, ("r.jsonl", lines(QAS[0]) + "{broken"), "row 2: the line is not valid JSON"),
        (PREDICTIONS, ("r.tsv", f"a\t{A}\nb\t{B}\n"), "has columns, but no header"),
        (PREDICTIONS, ("r.txt", f"a\t{A}\nb\t{B}\n"), "has columns, but no header"),
        (PREDICTIONS, ("r.csv", f"a,{A}\nb,{B}\nc,{B}\n"), "no column for the reference"),
        (PREDICTIONS, ("r.txt", lines(*QAS)), "holds JSON"),
        (("p.jsonl", lines({"prediction": A}, {"question": B})), REFERENCES, "row 2: there is no prediction"),
        (("p.jsonl", lines({"prediction": [A, B]})), ("r", A), "there are 2 predictions"),
        (("p.jsonl", lines({"prediction": A, "Prediction": B})), ("r", A), "two columns disagree"),
        (("p.jsonl", lines({"question": A, "generated": "zzz"})), ("r", A), "'question' or 'generated'"),
        (("p.csv", f"id,prediction\n2,{B}\n1,{A}"), ("r.csv", f"question\n{A}\n{B}"), "out of order"),
    ],
)
def test_what_is_ambiguous_is_refused(predictions, references, message):
    with pytest.raises(InputError, match=message):
        pairs(predictions, references)


def test_a_mapping_for_one_file_leaves_the_other_alone():
    predictions = ("p.csv", f"row,question,system\na,{A},ours\nb,{B},ours")
    names = {"id": "row", "prediction": "question"}
    assert pairs(predictions, ("r.jsonl", lines(*QAS)), names=names) == [(A, A), (B, B)]
    with pytest.raises(InputError, match="no reference column is named 'gold'"):
        pairs(predictions, REFERENCES, names={"reference": "gold"})


def test_sources_that_nobody_asked_for_are_no_obstacle():
    assert pairs(("p.jsonl", lines({"prediction": A, "context": ["x", "y"]})), ("r", A)) == [(A, A)]


def test_a_prediction_in_our_csv_has_no_escape():
    write_csv(Path("p.csv"), ["prediction", "reference"], [{"prediction": "-5 is what?", "reference": A}])
    assert read_predictions("p.csv") == [Prediction(None, "-5 is what?", (A,))]


def test_a_harvest_is_grouped_by_its_contexts(cli):
    rows = [{"id": n, "source": "notes.md", "context": f"Text {n // 2}.", "question": A} for n in range(4)]
    files(("h.jsonl", lines(*rows)), ("s.jsonl", lines(*rows[1:], rows[0])))
    assert [row.source for row in read_predictions("h.jsonl", None, "s.jsonl")] == [
        r["context"] for r in rows
    ]
    flags = ["--predictions=h.jsonl", "--references=h.jsonl", "--sources=h.jsonl", "--protocol=grouped"]
    assert "|items:2|" in cli("score", *flags, "--no-meteor").out


@pytest.mark.parametrize("protocol", ["single", "grouped"])
def test_the_predictions_of_a_format_1_run_score_as_they_are(cli, protocol):
    path = Path(__file__).parent / "stored/format-1/finished/predictions.jsonl"
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    columns = ([row[name] for row in rows] for name in ("prediction", "reference", "source"))
    expected = score(*columns, protocol=protocol, meteor=False)
    for others in ([], [f"--references={path}", f"--sources={path}"]):
        out = cli(
            "score", f"--predictions={path}", *others, f"--protocol={protocol}", "--no-meteor", "--json"
        ).out
        assert json.loads(out) == expected


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        (["One.", " ", "Two."], "1 of the 3 sources are blank"),
        (["Same.", "Same. "], "2 of the 2 rows have the same source"),
        (["n/a"] * 12 + ["One.", "Two."], "12 of the 14 rows"),
        (["a.md", "my notes.pdf", "a.md"], "name files"),
        (["wiki", "news", "books"] * 30, "90 rows have only 3 different sources"),
    ],
)
def test_a_degenerate_grouping_is_refused(sources, message):
    with pytest.raises(InputError, match=message):
        score([A] * len(sources), [A] * len(sources), sources, protocol="grouped", meteor=False)
