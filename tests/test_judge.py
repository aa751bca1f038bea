"""The judge: what it reads, how it is used, and that `quality` has one meaning. Every input here is model-written."""

import json
import math
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import ROOT, read_json, read_jsonl, write_jsonl
from small_encoders import tiny
from test_serve import serving

import qglight
from qglight.documents import Passage
from qglight.harvesting import stages
from qglight.harvesting.item import Item
from qglight.io.files import ASSETS
from qglight.io.predictions import read_predictions
from qglight.io.tested import read_questions
from qglight.models.judge import Asked, Judge, Mark, Verdict, reading
from qglight.models.judging import heading_of, shipped_judge

TEXT = "Tork Steel built the Orn Dam in 1911. The dam holds ninety million litres."
GOOD = {"context": TEXT, "answer": "1911", "question": "When was the Orn Dam built?"}
DOCUMENT = (
    f"# Dams of Norland\n\n## Concrete\n\n### =Orn\n\n{TEXT}\n\nOrla Fenn opened the mill in Riga in 1902."
)
ODD = [
    {"context": "zqxjv " * 9000 + TEXT + " zqxjv" * 9000},
    {
        "context": "x, " * 1500,
        "answer": "x, " * 1400 + "x",
        "question": "zqxjvk " * 140,
        "title": "qz " * 900,
    },
    {"context": "東京 \u200b 👩‍👧 [SEP] 1911", "question": "\u0301"},
    {"context": "\u200b", "answer": "\u200b"},
    {"answer": "91", "answer_start": 33},
]
EXACT = 1.5e-4  # `quality` is rounded to four places


def qualities(rows, **options):
    return [row["quality"] for row in qglight.judge(rows, **options)]


def judged_by(cli, *flags):
    return list(map(json.loads, cli("judge", *flags).out.splitlines()))


@pytest.fixture
def own():
    """The folder of an untrained judge, whose quality changes with every word that it reads."""
    tiny(Judge).save(Path("own"))
    return "own"


def answer_in(read):
    return [word.text for word in read.words[read.places[2] : read.places[3] + 1]]


def test_what_the_judge_reads():
    read = reading(Asked("What do the Orn millions hold?", TEXT, (52, 73), "Dams: Orn"))
    asked, opening, *_ = read.places
    assert answer_in(read) == ["ninety", "million", "litres"] and read.words[opening].text == "Tork"
    assert [word.text for word in read.words[asked : opening - 1]] == ["Dams", ":", "Orn"]
    marks = {word.text: word.mark for word in read.words[:asked]}
    found = [marks[word] for word in ("What", "millions", "the", "Orn")]
    assert found == [Mark.UNMATCHED, Mark.SAME_ROOT, Mark.SAME_WORD, Mark.SAME_PAIR]


@pytest.mark.parametrize(("answer", "first"), [(0, 0), (150, 0), (2500, 2300), (4999, 4700)])
def test_of_a_long_context_it_reads_300_words_around_the_answer(answer, first):
    words = [f"w{number:04}" for number in range(5000)]
    read = reading(Asked("Why?", " ".join(words), (6 * answer, 6 * answer + 5)))
    assert [word.text for word in read.words[read.places[1] : -1]] == words[first : first + 300]
    assert answer_in(read) == [words[answer]]


def test_a_heading_is_the_title_and_the_two_nearest():
    assert heading_of("Orn_Dam", "A > B > C") == "Orn Dam: B: C"
    assert heading_of("Dams", "Dams > Orn") == "Dams: Orn" and heading_of("", "") == ""


@pytest.mark.parametrize(
    "changes",
    [
        {"answer": "Tork Steel"},
        {"question": "Who built the Orn Dam?"},
        {"question": "When did the Orn Dam built the?"},
        {"question": "When was it built?"},
        {"question": "When was the Orn Dam built in 1911?"},
    ],
    ids=["another answer", "another question", "broken grammar", "no subject", "gives it away"],
)
def test_the_shipped_judge_passes_a_sound_question_and_no_faulty_one(changes):
    good, bad = qualities([GOOD, GOOD | changes])
    assert 0 <= bad < 0.6 <= good <= 1


def test_a_row_is_judged_as_it_is_alone_however_odd_its_neighbours(own):
    rows = [GOOD, *(GOOD | changes for changes in ODD), GOOD | {"question": "Who?"}]
    together = qualities(rows, judge=own)
    assert together == pytest.approx([qualities([row], judge=own)[0] for row in rows], abs=EXACT)
    assert all(0 <= quality <= 1 for quality in together)


def sample_rows(passages):
    return [row | qa for row in read_jsonl(ASSETS / "sample.jsonl")[:passages] for qa in row.pop("qas")]


def test_in_int8_a_batch_has_no_say_and_fp32_agrees():
    questions = [
        GOOD["question"],
        "When was it built?",
        "Who built the Orn Dam?",
        "When did Tork Steel build a dam?",
    ]
    asked = [Asked(question, TEXT * times, (32, 36)) for question in questions for times in (1, 2, 3)]
    int8, fp32 = (
        [v.quality for v in judge.verdicts(asked)] for judge in (shipped_judge("cpu"), Judge.load())
    )
    assert int8 == pytest.approx(fp32, abs=0.1)
    assert int8 == pytest.approx(
        [shipped_judge("cpu").verdicts([one])[0].quality for one in asked], abs=EXACT
    )


def test_quality_is_the_calibrated_odds_of_sound_and_the_fault_is_the_likeliest_other():
    judge = tiny(Judge)
    judge.label.weight.data.zero_()
    judge.label.bias.data = torch.tensor([6.0, 1, 2, 1]).log()  # odds of 6 to 4
    asked = [Asked("Why?", TEXT, (32, 36))]
    assert judge.verdicts(asked) == [(pytest.approx(0.6), "vague")]
    judge.calibration.copy_(torch.tensor([2, math.log(4)]))  # 1.5² × 4 = 9 to 1
    judge.save(Path("judge"))
    assert Judge.load("judge").verdicts(asked) == [(pytest.approx(0.9), "vague")]


def test_the_command_writes_the_same_rows_in_order_and_a_bad_one_keeps_its_place(cli):
    rows = [GOOD | {"id": 7, "mine": [1]}, GOOD | {"answer": "Oslo"}, GOOD | {"question": "Who?"}]
    err = cli("judge", "--input", write_jsonl("in.jsonl", rows), "--output=out.jsonl", status=2).err
    first, bad, _ = judged = read_jsonl("out.jsonl")
    assert first == rows[0] | {"quality": first["quality"], "fault": first["fault"]}
    assert 0 <= first["quality"] <= 1 and first["fault"] in ("clumsy", "vague", "wrong")
    assert bad == rows[1] | {"quality": None, "fault": None, "error": "the answer is not in the context"}
    assert list(qglight.judge(rows)) == judged and "1 not used" in err
    assert "would overwrite" in cli("judge", "--input=in.jsonl", "--output=in.jsonl", status=2).err


def test_the_flag_that_a_missing_column_names_works(cli):
    write_jsonl("in.jsonl", [{"context": TEXT, "answer": "1911", "asked": GOOD["question"]}])
    assert "--data.columns" in cli("judge", "--input=in.jsonl", status=2).err
    [judged] = judged_by(cli, "--input=in.jsonl", "--data.columns={question: asked}")
    assert [judged["quality"]] == qualities([GOOD])


def test_a_folder_that_is_no_whole_judge_is_refused(cli, own):
    write_jsonl("in.jsonl", [GOOD])
    Path(own, "weights.safetensors").write_bytes(b"cut")
    for folder, cause in [
        ("none", "not the folder of"),
        (ASSETS / "selector", "holds no judge"),
        (own, "damaged"),
    ]:
        assert cause in cli("judge", "--input=in.jsonl", "--judge", folder, status=2).err


class Years(qglight.Author):
    def write(self, passages, wanted, counts):
        for passage in passages:
            found = re.finditer(r"([A-Z][^.]+) in (\d{4})", passage.text)
            yield {passage: [Item(passage, f"{one[1]} when?", one[2]) for one in found]}


@pytest.mark.parametrize(
    ("ending", "author", "judge"),
    [
        ("jsonl", "--model=qglight:squad", []),
        ("jsonl", f"--author={__name__}.Years", ["--judge=own"]),
        ("csv", f"--author={__name__}.Years", []),
    ],
)
def test_judging_a_harvest_again_gives_the_quality_that_it_wrote(cli, real_judge, own, ending, author, judge):
    Path("a.md").write_text(DOCUMENT)
    cli("harvest", "a.md", f"--output=p.{ending}", author, "--min-quality=0", *judge)
    written = [record for record, _ in read_questions(f"p.{ending}", {})]
    again = judged_by(cli, f"--input=p.{ending}", *judge)
    assert written and all("Concrete" in row["section"] for row in written)
    assert [row["quality"] for row in again] == [float(row["quality"]) for row in written]


def test_python_and_the_server_mean_the_same_by_quality_with_a_judge_of_ones_own(own):
    Path("a.md").write_text(DOCUMENT)
    pairs = list(qglight.harvest("a.md", author=Years(), judge=own, min_quality=0))
    fields = ("context", "answer", "answer_start", "question", "title", "section")
    rows = [{name: getattr(pair, name) for name in fields} for pair in pairs]
    judged = list(qglight.judge(rows, judge=own))
    assert pairs and [p.quality for p in pairs] == pytest.approx([r["quality"] for r in judged], abs=EXACT)
    assert qualities([row | {"section": ""} for row in rows], judge=own) != pytest.approx(
        [pair.quality for pair in pairs], abs=EXACT
    )
    with serving(qglight.Harvester("qglight:squad", judge=own)) as client:
        answers = [client.post("/api/judge", json=row).json() for row in rows]
    assert answers == [
        {"quality": pytest.approx(r["quality"], abs=EXACT), "fault": r["fault"]} for r in judged
    ]


def test_reranking_adds_the_quality_of_the_whole_row(cli, own):
    row = {"context": TEXT, "answer": "1911", "title": "Dams", "section": "Norland > Orn"}
    [plain], [reranked] = (qglight.load(judge=judge).generate([row], count=3) for judge in (None, own))
    scores = {q.text: q.score for q in plain.questions}
    shared = [q for q in reranked.questions if q.text in scores]
    added = [math.exp(q.score - scores[q.text]) for q in shared]
    assert shared and added == pytest.approx(
        qualities([row | {"question": q.text} for q in shared], judge=own), abs=EXACT
    )
    written = cli("generate", "--input", write_jsonl("in.jsonl", [row]), "--count=3", "--judge", own).out
    assert json.loads(written)["score"] == round(reranked.questions[0].score, 4)


def test_generate_and_test_rerank_alike_and_the_predictions_are_judged_as_they_are(cli):
    rows = sample_rows(1)
    flags = ["--model=qglight:squad", "--data.test", write_jsonl("rows.jsonl", rows), "--no-meteor"]
    cli("test", *flags, "--rerank", "--output=out")
    cli("generate", "--input=rows.jsonl", "--rerank", "--output=best.jsonl")
    best, tested = read_jsonl("best.jsonl"), read_jsonl("out/predictions.jsonl")
    assert [(row["prediction"], row["score"]) for row in tested] == [
        (row["prediction"], pytest.approx(row["score"], abs=0.02)) for row in best
    ]
    assert read_json("out/metrics.json")["decoding"]["rerank"]

    finished = cli("judge", "--input=out/predictions.jsonl", "--output=judged.jsonl")
    wanted = qglight.judge(row | {"question": p["prediction"]} for row, p in zip(rows, tested, strict=True))
    assert read_jsonl("judged.jsonl") == [
        row | {"quality": w["quality"], "fault": w["fault"]} for row, w in zip(tested, wanted, strict=True)
    ]
    assert "moved" not in finished.err and list(qglight.judge(tested)) == read_jsonl("judged.jsonl")
    sources = [row.source for row in read_predictions("out/predictions.jsonl")]
    assert sources == [row["source"] for row in tested] != [row["context"] for row in tested]


@pytest.mark.parametrize("stored", ["format-1", "format-2"])
def test_a_stored_runs_predictions_are_judged_on_their_sentences(cli, own, stored):
    rows = read_jsonl(shutil.copy(ROOT / f"tests/stored/{stored}/finished/predictions.jsonl", "old.jsonl"))
    for flags, column in (([], "prediction"), (["--columns={question: reference}"], "reference")):
        finished = cli("judge", "--input=old.jsonl", "--judge", own, "--output=out.jsonl", *flags)
        plain = [{"context": r["source"], "answer": r["answer"], "question": r[column]} for r in rows]
        assert [row["quality"] for row in read_jsonl("out.jsonl")] == qualities(plain, judge=own)
        assert [row["answer_start"] for row in read_jsonl("out.jsonl")] == [r["answer_start"] for r in rows]
        assert "moved" not in finished.err


class Listening:
    """A question is its own quality."""

    def __init__(self):
        self.read = []

    def verdicts(self, asked):
        self.read.append([one.question for one in asked])
        return [Verdict(float(one.question), "vague") for one in asked]


def items(answer, *questions):
    return [Item(Passage(TEXT, ""), question, answer, TEXT.index(answer)) for question in questions]


def test_an_answers_questions_are_read_until_one_is_good_enough():
    dropped, *rest = items("Orn Dam", "1", "0.3", "0.5", "0.4")
    given = [
        *items("1911", "0.7", "0.86", "0.99"),
        dropped.drop("broken"),
        *rest,
        *items("Tork", "0.85", "1"),
    ]
    best = stages.judge(given, judge := Listening(), 0.6)
    assert judge.read == [["0.7", "0.3", "0.85"], ["0.86", "0.5"], ["0.4"]]
    assert [(item.quality, item.dropped) for item in best] == [
        (0.86, None),
        (0.5, "the question is likely vague"),
        (0.85, None),
    ]


def test_a_higher_least_quality_is_read_on_for_and_another_language_is_not_read():
    french = replace(items("Tork", "0.1")[0], language="fr")
    best = stages.judge([*items("1911", "0.86", "0.95", "0.99"), french], judge := Listening(), 0.9)
    assert judge.read == [["0.86"], ["0.95"]] and [item.quality for item in best] == [0.95, None]


@pytest.mark.parametrize(
    ("quality", "scores", "line", "kept"),
    [
        (0.61, {}, 0.6, True),
        (0.76, {"sure": 0.5}, 0.6, True),  # half of odds of 3 to 1 are those of 0.6
        (0.74, {"sure": 0.5}, 0.6, False),
        (0.76, {"sure": 0.5}, 0.75, True),
        (0.68, {"sure": 0.5}, 0.5, True),
        (0.01, {"sure": 0.001}, 0, True),
        (None, {"sure": 0.001}, 0.6, True),
    ],
)
def test_an_unsure_authors_question_needs_more_quality(quality, scores, line, kept):
    item = qglight.Item(qglight.Passage("In May.", "a"), "When?", "May", quality=quality, scores=scores)
    [after] = stages.doubt([item], line)
    assert (after.dropped is None) == kept and after.quality == quality
