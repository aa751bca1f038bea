"""From documents to pairs, with the shipped models. Every input here is model-written."""

import re
import tracemalloc
from pathlib import Path

import pytest
import torch
from helpers import read_csv, read_json, read_jsonl, write_jsonl

import qglight
from qglight.harvesting import harvester, passages
from qglight.harvesting.markdown import plain_text
from qglight.io.files import ASSETS
from qglight.io.reader import SAMPLE, read_rows
from qglight.models.folder import SHIPPED, load_model
from qglight.models.selector import Sentence, SpanSelector
from qglight.models.verifier import DEFAULT_VERIFIER, Verifier, token_f1
from qglight.text.questions import contains_answer, plain_words
from qglight.text.rows import Row
from qglight.training.selector import label, train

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
    assert {
        pair["source"] for pair in pairs
    } == documents.keys() and "the same question was already asked" in err
    for pair in pairs:
        assert documents[pair["source"]].split("\n", pair["line"] - 1)[-1].startswith(pair["context"])
        assert pair["context"][pair["answer_start"] :].startswith(pair["answer"]) and pair["answer"]
        assert 0 < pair["score"] <= 1 and not contains_answer(pair["question"], pair["answer"])
    assert len({tuple(plain_words(pair["question"])) for pair in pairs}) == len(pairs)
    assert [{"id": p["id"], **vars(q)} for p, q in zip(pairs, qglight.harvest("docs"), strict=True)] == pairs
    assert sorted(path.name for path in Path().iterdir()) == ["docs", "pairs.jsonl"]


def test_markdown_gives_its_prose_alone():
    pairs = list(qglight.harvest(write("a.md", MARKDOWN)))
    assert {"1869", "1914"} <= {pair.answer for pair in pairs}
    assert not re.search(
        r"[*\[\]#`]|http|1984|1999|2001", " ".join(pair.question + pair.answer for pair in pairs)
    )
    assert plain_text("a_b_c is 2 * 3, _not_ `x`![y](z)")[0] == "a_b_c is 2 * 3, not x"


def test_windows_files_give_the_same_pairs():
    text = "\n\n".join(CONTEXTS[:2]).replace(". ", ".\n")
    clean = list(qglight.harvest(write("a.txt", text)))
    assert list(qglight.harvest(write("a.txt", "\ufeff" + text.replace("\n", "\r\n")))) == clean != []


def test_ten_pairs_come_from_all_over_the_text():
    text = " ".join(f"Bridge {n} was opened in {1850 + n}." for n in range(1, 61))
    pairs = list(qglight.harvest(texts=[text], count=10))
    places = [text.count(".", 0, pair.answer_start) for pair in pairs]
    assert len(pairs) == 10 and min(places) < 10 and max(places) >= 50
    everything = list(qglight.harvest(texts=[text]))
    assert max(everything, key=lambda pair: pair.score) in pairs


def test_twelve_sentences_give_ten_pairs_and_a_shortfall_has_its_reason(cli):
    write("a.txt", " ".join(CONTEXTS[:3]))
    cli("harvest", "a.txt", "--output=ten.jsonl", "--count=10")
    assert len(read_jsonl("ten.jsonl")) == 10
    assert "Fewer pairs than wanted" in cli("harvest", "a.txt", "--output=all.jsonl", "--count=500").err
    cli("harvest", "a.txt", "--output=two.jsonl", "--per-passage=2")
    scores = [sorted(pair["score"] for pair in read_jsonl(name)) for name in ("two.jsonl", "all.jsonl")]
    assert scores[0] == scores[1][-2:]


def test_bad_documents_are_named_and_the_rest_go_on(cli):
    for name, text in {"a.txt": CONTEXTS[0], "b.txt": " \n", "e.txt": CONTEXTS[1], "f.pdf": "%PDF"}.items():
        write(f"docs/{name}", text)
    err = cli("harvest", "docs", "--output=pairs.jsonl").err
    assert "docs/b.txt has no text" in err and "f.pdf" in err
    Path("docs/c.txt").write_bytes("Café".encode("cp1252"))
    write("docs/d.jsonl", '{broken\n{"words": "x"}\n')
    err = cli("harvest", "docs", "--output=pairs.jsonl", status=2).err
    assert "c.txt is not UTF-8" in err and "record 1: the line is not valid JSON" in err and "record 2" in err
    assert {pair["source"] for pair in read_jsonl("pairs.jsonl")} == {"docs/a.txt", "docs/e.txt"}


@pytest.mark.parametrize("sentence", ["The dam held well. ", "no stops at all ", "x"])
def test_one_endless_line_is_read_in_little_memory_and_nothing_is_lost(sentence):
    text = sentence * (2_000_000 // len(sentence))
    path, characters = Path(write("a.txt", text)), 0
    tracemalloc.start()
    for passage in passages.read_passages(path):
        assert len(passage.text) <= passages.MAX_CHARACTERS and passage.text.endswith(".") == (
            "." in sentence
        )
        characters += len(passage.text.replace(" ", ""))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert characters == len(text.replace(" ", "")) and peak < 200_000


@pytest.mark.parametrize("edited", [False, True])
def test_an_interrupted_harvest_goes_on_unless_the_text_has_changed(cli, monkeypatch, edited):
    monkeypatch.setattr(harvester, "_PASSAGES_A_CHUNK", 2)
    write("a.txt", "\n\n".join(CONTEXTS[:5] + CONTEXTS[:1]))
    real, calls = harvester.write_all, iter(range(9))

    def interrupted(*args):
        if next(calls) == 2:
            raise KeyboardInterrupt
        return real(*args)

    with monkeypatch.context() as patch:
        patch.setattr(harvester, "write_all", interrupted)
        cli("harvest", "a.txt", "--output=broken.jsonl", status=130)
    assert not Path("broken.jsonl").exists()
    if edited:
        write("a.txt", "\n\n".join(CONTEXTS[1:6]))
    assert ("Resuming after 4 passages" in cli("harvest", "a.txt", "--output=broken.jsonl").err) != edited
    cli("harvest", "a.txt", "--output=whole.jsonl")
    assert read_jsonl("broken.jsonl") == read_jsonl("whole.jsonl")


def test_all_formats_hold_the_same_pairs(cli):
    write("a.txt", "\n\n".join([f"=== {CONTEXTS[0]}", "Short.", CONTEXTS[1]]))
    for flags in (["p.jsonl"], ["p.json"], ["p.csv"], ["beir", "--format=beir"]):
        cli("harvest", "a.txt", "--output", *flags)
    pairs = read_jsonl("p.jsonl")
    expected = [(pair["id"], pair["question"], pair["answer"], "") for pair in pairs]
    for name in ("p.jsonl", "p.json", "p.csv"):
        assert [
            (row.id, row.question, row.answer, row.note) for row in read_rows(name, questions=True)
        ] == expected
    assert read_csv("p.csv")[0]["context"].startswith("'=== ") and len(read_json("p.json")["data"]) == 2

    corpus, queries = (
        {r["_id"]: r["text"] for r in read_jsonl(f"beir/{n}.jsonl")} for n in ("corpus", "queries")
    )
    header, *lines = (line.split("\t") for line in Path("beir/qrels/test.tsv").read_text().splitlines())
    assert header == ["query-id", "corpus-id", "score"] and len(corpus) == 3
    assert [(queries[q], corpus[p]) for q, p, _ in lines] == [
        (pair["question"], pair["context"]) for pair in pairs
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["absent.txt", "--output=p.jsonl"], "no such file"),
        (["docs", "--output=p.xlsx"], "must end in"),
        (["docs", "--output=docs/a.jsonl"], "among the documents"),
        (["docs/a.jsonl", "--output=docs/a.jsonl"], "overwrite"),
        (["docs", "--output=p.jsonl", "--count=0"], "at least 1"),
        (["docs", "--output=p.jsonl", "--verifier=./docs"], "cannot load"),
    ],
)
def test_mistakes(cli, flags, message):
    write("docs/a.jsonl", '{"text": "It rained in May."}')
    assert message in cli("harvest", *flags, status=2).err


def test_the_selector_learns_spans_and_ignores_padding():
    torch.manual_seed(0)
    labelled = label(list(read_rows(SAMPLE, questions=True))[:8])
    selector = SpanSelector(load_model(SHIPPED).core)
    train(selector, labelled, epochs=80)
    found = selector.select([sentence for sentence, _ in labelled], 2)
    for spans, (_, wanted) in zip(found, labelled, strict=True):
        assert {(span.first, span.last - span.first) for span in spans[: len(wanted)]} == set(wanted)
    short = Sentence(["It", "fell", "in", "May"], 0)
    torch.testing.assert_close(selector([short])[0], selector([short, labelled[0][0]])[0, :4])


def test_token_f1():
    assert token_f1("The Red Sea.", "red sea") == 1 and token_f1("ten long years", "ten years") == 0.8


@pytest.mark.slow
def test_the_verifier_tells_an_answerable_question_even_late_in_a_long_text():
    context = "1 2 3 4 5 6 7 8 9 " * 100 + CONTEXTS[1]
    row = Row("1", context, "1869", context.index("1869"))
    asked = [(row, "When did the canal open?"), (row, "Who nationalised the canal?")]
    assert Verifier(DEFAULT_VERIFIER, torch.device("cpu")).passes(asked) == [True, False]


@pytest.mark.slow
def test_verifying_keeps_exactly_the_pairs_that_pass_in_test(cli):
    write("a.txt", "\n\n".join(CONTEXTS[:8]))
    cli("harvest", "a.txt", "--output=all.json")
    assert "the QA model gave another answer" in cli("harvest", "a.txt", "--output=kept.json", "--verify").err
    found = {}
    for name in ("all", "kept"):
        cli(
            "test",
            f"--model={SHIPPED}",
            f"--data.test={name}.json",
            "--verify",
            "--no-meteor",
            f"--output={name}",
        )
        found[name] = read_json(f"{name}/metrics.json")
    assert found["kept"]["round_trip"] == 100 > found["all"]["round_trip"] > 50
