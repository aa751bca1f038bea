"""From documents to pairs, with stand-ins for the writer and the judge. Every input here is model-written."""

import re
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from helpers import read_csv, read_json, read_jsonl, write_jsonl

import qglight
from qglight.harvesting.wanted import MIN_QUALITY
from qglight.io.files import ASSETS
from qglight.io.reader import read_rows
from qglight.models.folder import SHIPPED
from qglight.models.judge import Judge
from qglight.models.verifier import DEFAULT_VERIFIER, Verifier, token_f1
from qglight.text.rows import Row
from qglight.text.words import contains_answer, plain_words

CONTEXTS = [record["context"] for record in read_jsonl(ASSETS / "sample.jsonl")]
MARKDOWN = """---
title: Notes from 1999
---
# Canals

The **Suez Canal** opened in [1869](https://example.org/a_(b)) after ten years of digging.

```python
opened = "The secret code was written in 1984."

print(opened)
```

- The Panama Canal was finished in *1914*
- The Kiel Canal is 98 kilometres long

| The table was made in 2001 | b |
"""


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode())
    return name


def test_every_pair_points_into_its_document(cli):
    documents = {"docs/a.txt": "\n\n".join(CONTEXTS[:3]), "docs/b.md": MARKDOWN}
    for name, text in documents.items():
        write(name, text)
    write_jsonl(
        "docs/c.jsonl", [{"id": "x", "text": CONTEXTS[3]}, {"Text": CONTEXTS[3] + "\n\n" + CONTEXTS[4]}]
    )
    documents |= {"docs/c.jsonl#x": CONTEXTS[3], "docs/c.jsonl#2": CONTEXTS[3] + "\n\n" + CONTEXTS[4]}
    err = cli("harvest", "docs", "--output=pairs.jsonl").err
    pairs = read_jsonl("pairs.jsonl")
    assert {pair["source"] for pair in pairs} == documents.keys() and "the same fact was already asked" in err
    for pair in pairs:
        assert pair["answer"] in documents[pair["source"]].split("\n")[pair["line"] - 1]
        assert pair["quality"] >= MIN_QUALITY
        assert pair["context"][pair["answer_start"] :].startswith(pair["answer"]) and pair["answer"]
        assert 0 < pair["score"] <= 1 and not contains_answer(pair["question"], pair["answer"])
    assert len({tuple(plain_words(pair["question"])) for pair in pairs}) == len(pairs)
    assert [{"id": p["id"], **vars(q)} for p, q in zip(pairs, qglight.harvest("docs"), strict=True)] == pairs
    assert sorted(path.name for path in Path().iterdir()) == ["docs", "pairs.jsonl"]


def test_markdown_gives_its_prose_alone():
    pairs = list(qglight.harvest(write("a.md", MARKDOWN)))
    assert {"1869", "1914"} <= set(plain_words(" ".join(f"{pair.question} {pair.answer}" for pair in pairs)))
    assert not re.search(
        r"[*\[\]#`]|http|1984|1999|2001", " ".join(pair.question + pair.answer for pair in pairs)
    )
    assert {pair.title for pair in pairs} == {"Notes from 1999"}


def test_windows_files_give_the_same_pairs():
    text = "\n\n".join(CONTEXTS[:2]).replace(". ", ".\n")
    clean = list(qglight.harvest(write("a.txt", text)))
    assert list(qglight.harvest(write("a.txt", "\ufeff" + text.replace("\n", "\r\n")))) == clean != []


def test_ten_pairs_come_from_all_over_the_text():
    text = " ".join(f"Bridge {n} was opened in {1850 + n}." for n in range(1, 61))
    pairs = list(qglight.harvest(texts=[text], count=10))
    places = [text.count(".", 0, pair.answer_start) for pair in pairs]
    assert len(pairs) == 10 and min(places) < 10 and max(places) >= 50
    assert max(pair.score for pair in qglight.harvest(texts=[text])) in {pair.score for pair in pairs}


def test_a_count_is_met_and_a_shortfall_has_its_reason(cli):
    write("a.txt", " ".join(CONTEXTS[:3]))
    cli("harvest", "a.txt", "--output=five.jsonl", "--count=5")
    assert len(read_jsonl("five.jsonl")) == 5
    cli("harvest", "a.txt", "--output=ten.jsonl", "--count=10", "--min-quality=0")
    assert len(read_jsonl("ten.jsonl")) == 10
    assert "Fewer pairs than wanted" in cli("harvest", "a.txt", "--output=all.jsonl", "--count=500").err
    cli("harvest", "a.txt", "--output=two.jsonl", "--per-passage=2")
    scores = [sorted(pair["score"] for pair in read_jsonl(name)) for name in ("two.jsonl", "all.jsonl")]
    assert scores[0] == scores[1][-2:]


def test_a_document_that_gives_no_pair_is_named(cli):
    write("docs/a.txt", CONTEXTS[0])
    write("docs/b.txt", "That said, there is more to it than that.")
    assert (
        "No pair was good enough, or new, in docs/b.txt\n" in cli("harvest", "docs", "--output=p.jsonl").err
    )


def test_bad_documents_are_named_and_the_rest_go_on(cli):
    for name, text in {"a.txt": CONTEXTS[0], "b.txt": " \n", "e.txt": CONTEXTS[1], "f.png": "PNG"}.items():
        write(f"docs/{name}", text)
    err = cli("harvest", "docs", "--output=pairs.jsonl").err
    assert "docs/b.txt has no text" in err and "f.png" in err
    Path("docs/c.txt").write_bytes(bytes(9))
    write("docs/d.jsonl", '{broken\n{"words": "x"}\n')
    err = cli("harvest", "docs", "--output=pairs.jsonl", status=2).err
    assert (
        "c.txt: it is not text" in err and "record 1: the line is not valid JSON" in err and "record 2" in err
    )
    assert {pair["source"] for pair in read_jsonl("pairs.jsonl")} == {"docs/a.txt", "docs/e.txt"}


def test_all_formats_hold_the_same_pairs(cli):
    write("a.txt", "\n\n".join([f"=1 is old. {CONTEXTS[0]}", "It is short.", CONTEXTS[1]]))
    for flags in (["p.jsonl"], ["p.json"], ["p.csv"], ["beir", "--format=beir"]):
        cli("harvest", "a.txt", "--output", *flags)
    pairs = read_jsonl("p.jsonl")
    expected = [(pair["id"], pair["question"], pair["answer"], "") for pair in pairs]
    for name in ("p.jsonl", "p.json", "p.csv"):
        assert [
            (row.id, row.question, row.answer, row.note) for row in read_rows(name, questions=True)
        ] == expected
    assert read_csv("p.csv")[0]["context"].startswith("'=1 ") and len(read_json("p.json")["data"]) == 2

    corpus, queries = (
        {r["_id"]: r["text"] for r in read_jsonl(f"beir/{n}.jsonl")} for n in ("corpus", "queries")
    )
    header, *lines = (line.split("\t") for line in Path("beir/qrels/test.tsv").read_text().splitlines())
    assert header == ["query-id", "corpus-id", "score"] and "It is short." in " ".join(corpus.values())
    assert [queries[q] for q, _, _ in lines] == [pair["question"] for pair in pairs]
    assert all(pair["context"] in corpus[p] for pair, (_, p, _) in zip(pairs, lines, strict=True))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["absent.txt", "--output=p.jsonl"], "no such file"),
        (["docs", "--output=p.xlsx"], "must end in"),
        (["docs", "--output=docs/a.jsonl"], "in a folder that is being read"),
        (["docs/a.jsonl", "--output=docs/a.jsonl"], "overwrite"),
        (["docs", "--output=p.jsonl", "--count=0"], "at least 1"),
        (["docs", "--output=p.jsonl", "--min-quality=60"], "from 0 to 1"),
        (["docs", "--output=p.jsonl", "--verifier=./docs"], "cannot load"),
    ],
)
def test_mistakes(cli, flags, message):
    write("docs/a.jsonl", '{"text": "It rained in May."}')
    assert message in cli("harvest", *flags, status=2).err


@pytest.mark.parametrize("content", [b"", b"It is so.", "Café".encode("cp1252")])
@pytest.mark.parametrize("flags", [["p.jsonl"], ["beir", "--format=beir"]])
def test_a_harvest_that_finds_nothing_leaves_the_last_ones_output(cli, content, flags):
    cli("harvest", write("a.txt", CONTEXTS[0]), "--output", *flags)
    Path("a.txt").write_bytes(content)
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert "nothing was written" in cli("harvest", "a.txt", "--output", *flags, status=2).err
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("m/my.csv", []),
        ("m/deep/my.json", []),
        ("m/.hidden.jsonl", []),
        ("m/quiz.xml", []),
        ("m/queries.jsonl", ["--output=m", "--format=beir"]),
        ("m/my.csv", ["--output=link/my.csv"]),
        ("m/my.csv", ["--output=link.csv"]),
    ],
)
def test_a_file_in_a_folder_that_is_read_is_replaced_only_by_force(cli, name, flags):
    write("m/a.txt", "The Suez Canal opened in 1869.")
    theirs = Path(write(name, "context,answer,question\n"))
    Path("link").symlink_to("m")
    Path("link.csv").symlink_to("m/my.csv")
    command = ["harvest", "m", *(flags or [f"--output={name}"])]
    assert "--force" in cli(*command, status=2).err and theirs.read_text() == "context,answer,question\n"
    cli(*command, "--force")
    assert "Suez" in theirs.read_text()


def test_elsewhere_the_output_is_overwritten_but_never_a_named_input(cli):
    write("m/a.txt", "The Suez Canal opened in 1869.")
    cli("harvest", "m", "--output", write("m/../mine.jsonl", '{"text": "Mine."}'))
    cli("harvest", "m/a.txt", "--output", write("m/mine.csv", "mine"))
    assert "Suez" in Path("mine.jsonl").read_text() and "Suez" in Path("m/mine.csv").read_text()
    assert "an input" in cli("harvest", "mine.jsonl", "--output=mine.jsonl", "--force", status=2).err


def test_a_harvest_into_its_own_folder_is_never_input(cli):
    write("notes/a.txt", CONTEXTS[0])
    cli("harvest", "notes", "--output=notes/pairs.jsonl")
    first = read_jsonl("notes/pairs.jsonl")
    Path("notes/pairs.jsonl").chmod(0o600)
    cli("harvest", "notes", "--output=notes/pairs.jsonl", "--force")
    assert stat.S_IMODE(Path("notes/pairs.jsonl").stat().st_mode) == 0o600
    for _ in range(2):
        cli("harvest", "notes", "--output=notes/beir", "--format=beir", "--force")
    cli("harvest", "notes", "--output=notes/more.jsonl")
    assert read_jsonl("notes/pairs.jsonl") == read_jsonl("notes/more.jsonl") == first


def test_an_answer_like_a_formula_is_kept_and_reads_back(cli):
    write("a.txt", "The lowest temperature recorded at Orsk Station is -71 degrees.")
    for name in ("p.jsonl", "p.csv"):
        cli("harvest", "a.txt", "--output", name)
        assert [(row.answer, row.note) for row in read_rows(name, questions=True)] == [("-71 degrees", "")]
    assert read_csv("p.csv")[0]["answer"] == "'-71 degrees"


def test_the_journal_asks_nothing_of_sqlite_that_version_3_26_lacks(monkeypatch):
    statements, connect = [], sqlite3.connect

    def traced(*args, **options):
        database = connect(*args, **options)
        database.set_trace_callback(statements.append)
        return database

    monkeypatch.setattr(sqlite3, "connect", traced)
    list(qglight.harvest(texts=[CONTEXTS[0]] * 2, count=2))
    assert any("INTO finished" in statement for statement in statements)
    assert not re.search(
        r"CONFLICT DO UPDATE|RETURNING|DROP COLUMN|STRICT|MATERIALIZED", " ".join(statements)
    )


def test_a_harvester_loads_its_models_once_and_threads_may_share_it(monkeypatch):
    harvester = qglight.Harvester()
    monkeypatch.setattr(Judge, "load", None)
    serial = [list(harvester.harvest(texts=text)) for text in CONTEXTS[:4]]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: list(harvester.harvest(texts=text)), CONTEXTS[:4])) == serial
    assert all(serial)


def test_min_quality_moves_the_line_and_the_summary_counts_what_fell_below_it(cli):
    write("a.md", "\n\n".join([*CONTEXTS[:8], "```\nx = 1\n```"]))
    cli("harvest", "a.md", "--output=all.jsonl", "--min-quality=0")
    qualities = sorted(pair["quality"] for pair in read_jsonl("all.jsonl"))
    line = qualities[len(qualities) // 2] - 1e-4
    err = cli("harvest", "a.md", "--output=some.jsonl", f"--min-quality={line}").err
    kept = [pair["quality"] for pair in read_jsonl("some.jsonl")]
    assert min(kept) >= line and len(kept) < len(qualities) and "1 left out: code blocks" in err
    assert sum(map(int, re.findall(r"(\d+) dropped: the question is likely", err))) >= len(qualities) - len(
        kept
    )


def test_token_f1():
    assert token_f1("The Red Sea.", "red sea") == 1 and token_f1("ten long years", "ten years") == 0.8


@pytest.mark.slow
def test_the_verifier_tells_an_answerable_question_even_late_in_a_long_text():
    context = "1 2 3 4 5 6 7 8 9 " * 100 + CONTEXTS[1]
    row = Row("1", context, "1869", context.index("1869"))
    asked = [(row, "When did the canal open?"), (row, "Who nationalised the canal?")]
    verifier = Verifier(DEFAULT_VERIFIER, torch.device("cpu"))
    assert verifier.passes(asked) == [True, False]
    assert verifier.answers(["When did the railway close?"], ["The canal opened in 1869."]) == [""]


@pytest.mark.slow
def test_verifying_keeps_exactly_the_pairs_that_pass(cli):
    write("a.txt", "\n\n".join(CONTEXTS[:12]))
    flags = ["harvest", "a.txt", "--min-quality=0"]
    cli(*flags, "--output=all.jsonl")
    assert "the QA model gave another answer" in cli(*flags, "--output=kept.jsonl", "--verify").err
    verifier = Verifier(DEFAULT_VERIFIER, torch.device("cpu"))
    passed = {
        name: verifier.passes([(row, row.question) for row in read_rows(f"{name}.jsonl", questions=True)])
        for name in ("all", "kept")
    }
    assert all(passed["kept"]) and len(passed["kept"]) >= sum(passed["all"]) > len(passed["all"]) / 2
    cli("test", f"--model={SHIPPED}", "--data.test=kept.jsonl", "--verify", "--no-meteor", "--output=out")
    assert 50 < read_json("out/metrics.json")["round_trip"] <= 100
