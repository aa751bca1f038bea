import gzip
import json
import socket
from pathlib import Path

import datasets
import pyarrow
import pyarrow.parquet
import pytest
from helpers import write_jsonl

from qglight import InputError
from qglight.io.reader import read_records, read_rows
from qglight.text.rows import (
    AMBIGUOUS,
    MAX_CONTEXT_CHARACTERS,
    MOVED,
    Rejected,
    Row,
    Tally,
    make_row,
    rejected_question,
)

CONTEXT, QUESTION = "The Vasa sank in 1628, near Södermalm.", "When did the Vasa sink?"
FLAT = {"context": CONTEXT, "answer": "1628", "question": QUESTION}
HUB = {
    "id": "1",
    "context": CONTEXT,
    "question": QUESTION,
    "answers": {"text": ["1628"], "answer_start": [17]},
}
QA = {"id": 1, "question": QUESTION, "answers": [{"text": "1628", "answer_start": 17}]}
SQUAD = {"version": "1.1", "data": [{"paragraphs": [{"context": CONTEXT, "qas": [QA]}]}]}
ROW = Row("1", CONTEXT, "1628", 17, QUESTION)
HEADER, LINE = "context,answer,question", f'"{CONTEXT}",1628,{QUESTION}'


def read(name, content=None, names=None):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_rows(name, names, questions=True))


FILES = {
    "squad.json": json.dumps(SQUAD),
    "squad.json.gz": gzip.compress(json.dumps(SQUAD).encode()),
    "marked.json": "\ufeff" + json.dumps(SQUAD, indent=1).replace("\n", "\r\n"),
    "list.json": json.dumps([FLAT]),
    "flat.jsonl": json.dumps(FLAT) + "\r\n\r\n",
    "hub.jsonl.gz": gzip.compress(json.dumps(HUB).encode()),
    "numbers.jsonl": json.dumps(FLAT | {"answer": 1628, "answer_start": 17.0}),
    "clean.csv": f"{HEADER}\n{LINE}\n",
    "EXCEL.CSV": f"\ufeff{HEADER}\r\n{LINE}\r\n,,\r\n",
    "semicolons.csv": f"context;answer;question\n{CONTEXT};1628;{QUESTION}",
    "titled.csv": f"Ships, spring term\n\n{HEADER}\n\n{LINE}\n",
    "names.csv": f" Context ,ANSWER, Question,Answer Start,notes\n{LINE},17.0,x",
    "spaces.csv": f'context, answer, question\n"{CONTEXT}", "1628" , {QUESTION} '.replace('"1628" ', "1628 "),
    "from-r.csv": f"{HEADER},answer_start\n{LINE},NA",
    "wide-digits.csv": f"{HEADER},answer_start\n{LINE},１７",
    "tabs.tsv": f"context\tanswer\tquestion\n{CONTEXT}\t1628\t{QUESTION}\n",
}


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_gives_the_same_row(name):
    assert read(name, FILES[name]) == [ROW]


def test_parquet_in_the_hubs_schema_as_a_file_and_as_a_set():
    Path("squad").mkdir()
    for split, rows in (("train", [HUB, HUB]), ("validation", [HUB])):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), f"squad/{split}-00000-of-00001.parquet")
    assert read("squad/validation-00000-of-00001.parquet") == read("squad:validation") == [ROW]
    assert read("squad") == [ROW, ROW]


def test_a_hub_out_of_reach_is_not_waited_for(monkeypatch):
    waits = []
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(datasets.config, "HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr("time.sleep", waits.append)
        with pytest.raises(InputError, match=r"cannot get some/set .*out of reach.*\n.*--data.train FILE"):
            read("some/set")
    assert not waits and not datasets.config.HF_HUB_OFFLINE


def test_columns_can_be_mapped():
    content = f"Passage,span,question,answer\n{LINE},other"
    assert read("a.csv", content, {"context": "passage", "answer": "span"}) == [ROW]
    with pytest.raises(InputError, match=r"no column for context.*'Passage'.*\n.*--data.columns"):
        read("a.csv")


@pytest.mark.parametrize("answer", ["None", "N/A", "1990", "007", "1e5", "TRUE", "1.50"])
def test_cells_stay_text(answer):
    [row] = read("a.csv", f"id,{HEADER}\n007,It says {answer} here.,{answer},What?")
    assert (row.id, row.answer) == ("007", answer)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_a_json_number_keeps_its_digits(name):
    [row] = read(name, '{"context": "From 1.5 to 1.50.", "answer": 1.50, "question": "What?"}')
    assert (row.answer, row.answer_start) == ("1.50", 12)


def test_a_quotation_mark_in_an_unquoted_tsv_is_text():
    [row] = read("a.tsv", 'context\tanswer\tquestion\n"Go," said the pilot.\tpilot\tWho?')
    assert row.context == '"Go," said the pilot.'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("absent.csv", None, "no such file"),
        ("a.csv", "", "is empty"),
        ("a.csv", HEADER, "has no rows"),
        ("a.csv", f"{HEADER}\n{LINE}".encode("cp1252"), "not UTF-8"),
        ("a.csv", f"{HEADER}\n{LINE}".encode("utf-16"), "not UTF-8"),
        ("a.csv", f'{HEADER}\n"open,a,b\nc,d,e', "line 2: unbalanced quotation marks"),
        ("a.csv", f"{HEADER},Answer\n{LINE},x", "more than one column"),
        ("a.json", json.dumps(SQUAD)[:-5], "not valid JSON"),
        ("a.json.gz", FILES["squad.json.gz"][:-12], "not a whole gzip file"),
        ("a.parquet", "PAR1", "not a whole Parquet file"),
        ("a.xlsx", "PK", "not a whole Excel workbook"),
        ("a.ods", "PK", "save it as .csv"),
    ],
)
def test_an_unreadable_file_is_refused_with_its_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_every_record_is_accounted_for():
    records = [
        FLAT,
        FLAT | {"answer_start": 19},
        HUB | {"id": "v2", "answers": {"text": [], "answer_start": []}},
        FLAT | {"is_impossible": True},
        FLAT | {"answer": "Bergen"},
        FLAT | {"question": " "},
        FLAT | {"context": "x" * (MAX_CONTEXT_CHARACTERS + 1)},
    ]
    tally = Tally()
    for row in read("a.jsonl", "\n".join([*map(json.dumps, records), "{broken", "[1]"])):
        tally.add(row)
    assert (tally.total, tally.usable, tally.noted) == (9, 2, {MOVED: 1})
    assert "2 not used: the question is unanswerable (first: row v2)" in tally.describe()
    assert "1 not used: the context is longer than the limit of 1,000,000 characters" in tally.describe()


def test_an_unquoted_comma_does_not_shift_the_cells():
    [row] = read("a.csv", f"{HEADER}\n{CONTEXT},1628,{QUESTION}")
    assert "more cells than the header" in row.reason


TWICE = "Turin held the show in 1911, and the firm left Turin in 1930."


@pytest.mark.parametrize(
    ("context", "answer", "given", "start", "found", "note"),
    [
        (TWICE, "Turin", 47, 47, "Turin", ""),
        (TWICE, "Turin", None, 0, "Turin", AMBIGUOUS),
        (TWICE, "Turin", 44, 47, "Turin", MOVED),
        (TWICE, " Turin ", None, 0, "Turin", AMBIGUOUS),
        ("The crate held a rat.", "rat", None, 17, "rat", ""),
        ("In 1920 it had 20 cars.", "20", None, 15, "20", ""),
        ("The canal ends at Trieste.", "trieste", None, 18, "Trieste", ""),
        ("It is the miners’\nunion.", "miners' union", None, 10, "miners’\nunion", ""),
        ("A cafe\u0301 opened.", "café", None, 2, "cafe\u0301", ""),
        ("首都は東京です。", "東京", None, 3, "東京", ""),
    ],
)
def test_the_answer_is_found(context, answer, given, start, found, note):
    row = make_row({"context": context, "answer": answer, "answer_start": given}, 1, questions=False)
    assert (row.answer_start, row.answer, row.note) == (start, found, note)


@pytest.mark.parametrize(("answer", "reason"), [("Milan", "is not in the context"), ("", "is empty")])
def test_an_absent_answer_is_rejected(answer, reason):
    row = make_row({"context": TWICE, "answer": answer}, 7, questions=False)
    assert row == Rejected("7", f"the answer {reason}", answer)


@pytest.mark.parametrize("parallel", [False, True])
def test_marco_keeps_spans_of_selected_passages(parallel):
    def record(answers, selected=(0, 1)):
        texts = ["Bergen is wet.", CONTEXT]
        passages = [{"is_selected": s, "passage_text": t} for s, t in zip(selected, texts, strict=True)]
        lists = {"is_selected": selected, "passage_text": texts}
        return {
            "query_id": 1,
            "query": QUESTION,
            "answers": answers,
            "passages": lists if parallel else passages,
        }

    records = [
        record(["No idea", "1628."]),
        record(["Bergen"]),
        record(["Yes"]),
        record([]),
        record(["x"], (0, 0)),
    ]
    kept, *others = read(write_jsonl("marco.jsonl", records))
    assert kept == ROW
    assert [row.reason for row in others] == [
        "the answer is not a span of a selected passage",
        "the answer is yes or no",
        "the query has no answer",
        "no passage is selected",
    ]


def test_the_parallel_files_of_nqg_bring_their_own_tags():
    lines = {
        "source.txt": "vasa sank -lrb- in 1628 -rrb-",
        "target.txt": "when did vasa sink ?",
        "bio": "O O O B I O",
        "case": "UP LOW LOW LOW LOW LOW",
        "pos": "NNP VBD -LRB- IN CD -RRB-",
        "ner": "MISC O O O DATE O",
    }
    for ending, line in lines.items():
        Path(f"dev.{ending}").write_text(line + "\n")
    Path("dev.target.txt").write_text(lines["target.txt"] + "\n\n")
    [row] = read("dev.source.txt")
    assert (row.context, row.answer, row.answer_start) == ("Vasa sank ( in 1628 )", "in 1628", 12)
    assert row.tagged.entities == ["MISC", "", "", "", "DATE", ""]
    Path("dev.pos").write_text("")
    with pytest.raises(InputError, match=r"0 in dev\.pos"):
        read("dev.source.txt")


@pytest.mark.parametrize("file", ["a.json", "a.jsonl"])
@pytest.mark.parametrize("value", [[], [1, 2], [{"answer": "Vasa"}, {"x": 1}], [{"qas": [QA]}]])
@pytest.mark.parametrize("name", ["data", "Paragraphs", "qas"])
def test_a_rows_own_field_is_not_a_level_of_squad(name, value, file):
    assert read(file, json.dumps(FLAT | {name: value})) == [ROW]


def test_rows_under_data_are_still_unwrapped():
    assert read("a.json", json.dumps({"version": 1, "data": [FLAT]})) == [ROW]


def test_columns_that_disagree_are_not_chosen_between():
    records = [HUB | {"answer": "1628"}, HUB | {"answer": "Vasa"}, FLAT | {"Question": "Why?"}]
    agreed, *others = read(write_jsonl("a.jsonl", records))
    assert agreed == ROW
    assert [row.reason for row in others] == [
        f"two columns disagree about the {f}" for f in ("answer", "question")
    ]


def test_absurd_json_costs_only_its_own_row():
    number = "9" * 5000
    text = ["[" * 100_000, f'{{"context": "It is {number}.", "answer": {number}, "question": "What?"}}']
    deep, long = read("a.jsonl", "\n".join(text))
    assert "nested too deeply" in deep.reason and long.answer == number
    with pytest.raises(InputError, match="nested too deeply"):
        read("a.json", text[0])


@pytest.mark.parametrize(
    "fields",
    [
        {"passages": ["x"]},
        {"passages": None},
        {"passages": {"passage_text": ["x"], "is_selected": []}},
        {"passages": [{"passage_text": 1, "is_selected": 1}], "answers": ["1"]},
        {"passages": [], "answers": [None]},
        {"passages": [], "answers": 3},
    ],
)
def test_a_record_that_only_resembles_marco_is_rejected(fields):
    [row] = read("a.jsonl", json.dumps({"query": "q"} | fields))
    assert isinstance(row, Rejected)


def test_extra_columns_are_kept_only_if_asked_for():
    source = write_jsonl("a.jsonl", [FLAT | {"Reading Level": 0.5, "notes": "x"}, FLAT])
    rows = read_rows(source, questions=True, extra=("reading_level",))
    assert [row.extra for row in rows] == [{"reading_level": 0.5}, {"reading_level": None}]
    assert read(source)[0].extra == {}
    with pytest.raises(InputError, match=r"no column 'topic'; it has .*'notes'"):
        list(read_rows(source, questions=True, extra=("topic",)))


@pytest.mark.parametrize("ending", ["jsonl", "json", "csv", "tsv", "xlsx", "parquet"])
def test_a_rejected_question_is_optional_in_every_format(ending):
    import pandas

    table, name = pandas.DataFrame([FLAT] * 101 + [FLAT | {"Rejected ": "Is it, then?"}]), f"a.{ending}"
    match ending:
        case "jsonl":
            write_jsonl(name, [row.dropna().to_dict() for _, row in table.iterrows()])
        case "json":
            table.to_json(name, orient="records")
        case "csv" | "tsv":
            table.to_csv(name, sep=",\t"[ending == "tsv"], index=False)
        case "xlsx":
            table.to_excel(name, index=False)
        case "parquet":
            table.to_parquet(name)

    def found(names):
        rows = read_rows(name, names, questions=True, extra=["rejected"])
        return [rejected_question(row.extra["rejected"], row) for row in rows]

    assert found({}) == [""] * 101 + ["Is it, then?"] and found({"rejected": "worse"}) == [""] * 102
    assert found({"rejected": "context"}) == [FLAT["context"]] * 102


def test_a_rejected_cell_is_a_question_or_nothing():
    row = Row("7", "Ines came.", "Ines", 0, "Who came?")
    assert {
        rejected_question(cell, row) for cell in (None, float("nan"), " ", "N/A", "-", "Who  came? ")
    } == {""}
    for cell in (True, "FALSE", 1, ["Who?"], "Who" * 999):
        with pytest.raises(InputError, match=r"row 7: .*rejected"):
            rejected_question(cell, row)


def test_records_come_whole_beside_their_rows():
    line = json.dumps(FLAT | {"Score": 0.25, "tags": [1, None]})
    Path("a.jsonl").write_text(line.replace("0.25", "0.250") + "\n{broken")
    (record, row), (nothing, rejected) = read_records("a.jsonl", questions=True)
    assert (json.dumps(record), row, nothing, rejected.id) == (line, ROW, {}, "2")
    Path("a.csv").write_text(f"{HEADER},note,note\n{LINE},x,y")
    assert list(read_records("a.csv", questions=True)) == [(FLAT | {"note": "x", "note (5)": "y"}, ROW)]
