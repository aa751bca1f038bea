"""Getting questions from the shipped model. Every input here is model-written."""

import io
import itertools
import re
import sys
import weakref
from pathlib import Path

import pytest
from helpers import read_csv, read_jsonl, shell, write_jsonl

import qglight
from qglight.io.files import ASSETS
from qglight.text import pipelines
from qglight.text.words import plain_words

MILL = "Brenholt Steel opened the Tarvik mill in 1964."
TWICE = "Turin held the show in 1911, and the firm left Turin in 1930."


@pytest.fixture(scope="module")
def model():
    return qglight.load()


def test_one_question_from_the_command_line(cli):
    out, err = cli("generate", "--context", MILL, "--answer", "Brenholt Steel")
    assert re.fullmatch(r"(Who|What|Which).* opened the Tarvik mill.*\?\n", out) and err == ""


def test_the_shipped_weights_stay_small():
    def megabytes(folder):
        return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6

    assert megabytes(ASSETS / "squad") <= 25 and megabytes(ASSETS) <= 75


@pytest.mark.parametrize("stop", [".", ""])
def test_the_end_of_a_long_text_is_asked_about(model, stop):
    text = " ".join(f"Crate {n} holds green bottles{stop}" for n in range(150))
    assert "cellar" in model.ask(
        f"{text} The cellar was locked by Tarvik Security in 1958{stop}", "Tarvik Security"
    )


def test_an_offset_is_honoured_and_a_guess_is_announced(model):
    with pytest.warns(UserWarning, match=r"more than once.*\(character 0\)"):
        guessed = model.ask(TWICE, "Turin")
    assert guessed == model.ask(TWICE, "Turin", 0) != model.ask(TWICE, "Turin", 47)


@pytest.mark.parametrize(
    ("context", "answer", "words"),
    [
        ("Qwyxel Vrombat built the Zulmarth tunnel in 1908.", "1908", "Zulmarth tunnel"),
        ("Noël’s crêperie sold Whiskit™ pans for €25.", "€25", "Noël’s crêperie"),
        ("ESA's Ariane-5 rocket used 20% of its fuel in June.", "June", "ESA's Ariane-5 rocket"),
        ("Seven ships left Riga. The file has <pad> and </s> twice.", "Riga", "ships"),
    ],
)
def test_copied_words_keep_their_characters(model, context, answer, words):
    question = model.ask(context, answer)
    assert words in question and re.fullmatch(r"[A-Z][^<]*\S\?", question)


def test_no_trigram_is_repeated(model):
    for question in model.questions(
        "The cost of the cost sheet of the sheet shop fell in June.", "June", count=5
    ):
        words = plain_words(question.text)
        assert len(set(zip(words, words[1:], words[2:], strict=False))) == len(words) - 2


@pytest.mark.parametrize("batch_size", [1, 2, 64])
def test_each_row_gets_its_own_distinct_questions_in_any_company(model, batch_size):
    rows = [{"id": answer, "context": MILL, "answer": answer} for answer in ("1964", "Brenholt Steel")]
    rows.insert(1, {"id": "long", "context": "It is " + "very " * 60 + "cold.", "answer": "cold"})
    alone = {
        row["id"]: [q.text for q in model.questions(row["context"], row["answer"], count=3)] for row in rows
    }
    assert len({text for texts in alone.values() for text in texts}) == 9
    for order in (rows, rows[::-1]):
        results = qglight.load(batch_size=batch_size).generate(order, count=3)
        assert [(r.id, [q.text for q in r.questions]) for r in results] == [
            (r["id"], alone[r["id"]]) for r in order
        ]


def test_rows_are_read_only_as_they_are_needed():
    endless = itertools.repeat({"context": MILL, "answer": "1964"})
    assert next(qglight.load(batch_size=1).generate(endless)).answer_start == 41


def test_new_words_are_not_remembered(model, monkeypatch):
    monkeypatch.setattr(pipelines, "_NEW_STRINGS", 0)
    pipelines.tagger.cache_clear()
    with pipelines.tagger("blank:en").borrow() as nlp:
        known, first = len(nlp.vocab.strings), weakref.ref(nlp)
    del nlp
    names = " ".join(f"Xq{number}z" for number in range(known))
    assert "Xqzvorth" in model.ask(f"{names}. Xqzvorth Plymvek opened in 1964.", "1964")
    with pipelines.tagger("blank:en").borrow() as nlp:
        assert len(nlp.vocab.strings) < known + 10 and first() is None
    pipelines.tagger.cache_clear()


def test_bad_rows_keep_their_place_and_the_rest_are_done(cli):
    answers = ["tarvik", "Oslo", "", "1964"]
    write_jsonl("in.jsonl", [{"id": f"r{n}", "context": MILL, "answer": a} for n, a in enumerate(answers)])
    err = cli("generate", "--input=in.jsonl", "--output=out.jsonl", status=2).err
    rows = read_jsonl("out.jsonl")
    assert [(row["id"], row["answer"], row["answer_start"], row.get("error")) for row in rows] == [
        ("r0", "Tarvik", 26, None),
        ("r1", "Oslo", None, "the answer is not in the context"),
        ("r2", "", None, "the answer is empty"),
        ("r3", "1964", 41, None),
    ]
    assert rows[3]["prediction"].endswith("?") and rows[3]["score"] < 0
    assert "1 not used: the answer is not in the context (first: row r1)" in err


def test_a_context_past_the_limit_is_refused(model):
    with pytest.raises(qglight.InputError, match="limit of 1,000,000 characters"):
        model.ask("a " * 500_001, "a")


def test_a_spreadsheet_gets_no_formulas(cli):
    write_jsonl("in.jsonl", [{"id": "@cmd", "context": "The cell holds =SUM(A1) now.", "answer": "=SUM(A1)"}])
    cli("generate", "--input=in.jsonl", "--output=out.csv", "--count=2")
    [row] = read_csv("out.csv")
    assert (
        (row["id"], row["answer"]) == ("'@cmd", "'=SUM(A1)")
        and float(row["score"]) < 0
        and row["alternatives"]
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--context=x"], "give either"),
        (["--context=x", "--answer=y"], "not in the context"),
        (["--context=x", "--answer=x", "--count=0"], "count must be"),
        (["--context=x", "--answer=x", "--device=abacus"], "cannot use the device"),
        (["--input=in.jsonl", "--output=in.jsonl"], "would overwrite"),
        (["--input=in.jsonl", "--output=out.xlsx"], ".jsonl or .csv"),
        (["--input=in.jsonl", "--columns=passage"], "write it as"),
    ],
)
def test_mistakes(cli, flags, message):
    before = Path(write_jsonl("in.jsonl", [{"context": MILL, "answer": "1964"}])).read_text()
    assert message in cli("generate", *flags, status=2).err
    assert Path("in.jsonl").read_text() == before


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import qglight.cli.generate", {"torch", "spacy"}),
        (
            "import qglight; qglight.load().ask('It fell in May.', 'May')",
            {"pytorch_lightning", "torchmetrics"},
        ),
    ],
)
def test_light_work_imports_nothing_heavy(code, heavy):
    modules = shell(sys.executable, "-c", f"{code}; import sys; print(*sys.modules)").out.split()
    assert set(modules) & {*heavy, "datasets", "wandb", "transformers"} == set()


def test_output_is_utf8_whatever_the_locale(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    cli("generate", "--input", write_jsonl("rows.jsonl", [{"context": "Tea cost €4.", "answer": "€4"}]))
    assert '"€4"' in sys.stdout.buffer.getvalue().decode()
