"""A BEIR corpus is the user's corpus. Every text is model-written."""

import csv
from pathlib import Path
from statistics import median

import document_files as make
import docx
import pytest
from document_files import write
from helpers import read_jsonl, write_jsonl

from qglight.documents import read_documents, sentence_spans
from qglight.documents.chunks import LONGEST, read_chunks
from qglight.errors import InputError
from qglight.export.beir import Corpus
from qglight.harvesting.item import Item

CODE = 'if depth < 9:\n    say("{{ name }} is $a$ ~~dry~~")'
GUIDE = f"# Locks\n\n## Filling\n\nIt needs:\n\n- a key\n- a pole\n\n```py\n{CODE}\n```\n\n## Tolls\n\nIt is free."
SENTENCES = [f"The lock at mile {n} was built by the county in {1700 + n}." for n in range(200)]


def texts(path):
    return [chunk.text for chunk in read_chunks([Path(path)])]


def test_a_chunk_has_its_headings_lists_and_code_as_typed():
    assert texts(write("a.md", GUIDE)) == [GUIDE.replace("```py", "```")]


def word_with_code():
    document = docx.Document(make.word([("h2", "Filling")]))
    document.styles.add_style("Code", docx.enum.style.WD_STYLE_TYPE.PARAGRAPH)
    for line in ("fill(9)", "    wait()"):
        document.add_paragraph(line, "Code")
    document.save("a.docx")
    return "a.docx"


@pytest.mark.parametrize(
    "save",
    [
        lambda: write("a.md", "Filling\n---\n\n> ```\n> fill(9)\n>     wait()\n> ```"),
        lambda: write("a.md", "## Filling\n\n    fill(9)\n        wait()"),
        lambda: write("a.html", "<h2>Filling</h2><pre><b>fill</b>(9)\n    wait()</pre>"),
        lambda: write("a.txt", "Filling\n\n  fill(9)\n      wait()"),
        word_with_code,
    ],
)
def test_code_stays_under_its_heading(save):
    assert texts(save()) == ["# Filling\n\n```\nfill(9)\n    wait()\n```"]


@pytest.mark.parametrize("between", [" ", "\n\n", "\n\n- "])
def test_chunks_are_of_a_retrievers_size_and_lose_nothing(between):
    lines = [f"fill({n})" for n in range(600)]
    found = texts(
        write("a.md", "\n".join(["# Locks\n## Miles", between.join(SENTENCES), "```", *lines, "```"]))
    )
    assert all(len(text) <= LONGEST and text.startswith("# Locks\n\n## Miles\n\n") for text in found)
    assert 150 < median(len(text.split()) for text in found) < 400
    assert all(sum(part in text for text in found) == 1 for part in SENTENCES + lines)


def test_a_pdfs_code_keeps_its_indents():
    code = [(72, 130, "if dry:", "Courier", 10), (96, 142, "fill(9)", "Courier", 10)]
    assert texts(make.drawn([(72, 100, SENTENCES[0]), *code])) == [
        f"{SENTENCES[0]}\n\n```\nif dry:\n    fill(9)\n```"
    ]


def exported(*paths):
    """A question on the last word of every sentence, and the corpus, queries and qrels that they make."""
    items = [
        Item(passage, f"When was {passage.text[start:end]}", passage.text[end - 5 : end - 1], end - 5)
        for passage in read_documents(*paths)
        for start, end in sentence_spans(passage.text)
    ]
    Corpus(list(map(Path, paths))).write(Path("out"), items, "en")
    with Path("out/qrels/test.tsv").open(encoding="utf-8", newline="") as stream:
        qrels = [(query, chunk) for query, chunk, _ in csv.reader(stream, delimiter="\t")][1:]
    corpus, queries = (
        {r["_id"]: r for r in read_jsonl(f"out/{name}.jsonl")} for name in ("corpus", "queries")
    )
    return corpus, queries, qrels


@pytest.mark.parametrize("between", [" ", "\n\n", "\n- "])
def test_each_query_points_at_the_chunk_with_its_answer(between):
    corpus, queries, qrels = exported(write("a.md", between.join(["They are these:", *SENTENCES])))
    assert [query for query, _ in qrels] == list(queries) and len(corpus) > 5
    for query, chunk in qrels:
        metadata = queries[query]["metadata"]
        assert corpus[chunk]["text"][metadata["answer_start"] :].startswith(metadata["answer"])


def test_the_users_chunks_keep_their_ids_and_text():
    own = {
        "p1": f"## Locks\r\n\r\n {SENTENCES[0]}  \n{SENTENCES[1]}",
        'a "b"\t#1': f"{SENTENCES[1]} {SENTENCES[2]}",
        0: "x = 1",
        "long": " ".join(SENTENCES[3:]),
    }
    write_jsonl("a.jsonl", [{"id": name, "text": text} for name, text in own.items()])
    corpus, queries, qrels = exported(write("a.txt", "It rained in 1902."), "a.jsonl")
    assert [(name, record["text"]) for name, record in corpus.items()] == [
        ("p2", "It rained in 1902."),
        *((str(name), text) for name, text in own.items()),
    ]
    assert {chunk for query, chunk in qrels if query == "q3"} == {"p1", 'a "b"\t#1'}  # they overlap
    assert all(queries[query]["metadata"]["answer"] in corpus[chunk]["text"] for query, chunk in qrels)
    assert not list(read_documents("out/corpus.jsonl"))


def test_ids_that_clash_are_refused_before_any_work(cli):
    write_jsonl("a.jsonl", [{"id": 7, "text": text} for text in SENTENCES[:2]])
    assert "have the id '7'" in cli("harvest", "a.jsonl", "--output=out", "--format=beir", status=2).err


def test_a_document_that_changes_gives_no_wrong_qrels():
    [passage] = read_documents(write("a.txt", SENTENCES[0]))
    with pytest.raises(InputError, match="changed"):
        Corpus([write("a.txt", SENTENCES[1])]).write(Path("out"), [Item(passage, "When?", "1700")], "en")
    assert not Path("out").exists()
