"""Sets on the hub, and folders in their layout."""

import json
from pathlib import Path

import datasets
import pyarrow
import pyarrow.parquet
import pytest

from qglight import InputError
from qglight.io import hub
from qglight.io.files import write_text
from qglight.io.hub import HubSet
from qglight.io.reader import hub_set, read_rows

CSV = "context,answer\nAgent 007 left.,007\nIt was 1990.,1990\nIt said N/A.,N/A\n"


def answers(source):
    return [row.answer for row in read_rows(source, questions=False)]


@pytest.mark.parametrize(
    ("source", "parts"),
    [
        ("some/set@v1.0", (None, None, "v1.0")),
        ("some/set:train[:100]", (None, "train[:100]", None)),
        (
            "some/set/v1.1@refs/convert/parquet:test[10%:20%]+train",
            ("v1.1", "test[10%:20%]+train", "refs/convert/parquet"),
        ),
    ],
)
def test_a_name_may_have_a_revision_and_a_slice(source, parts):
    assert hub_set(source) == HubSet("some/set", *parts)


def test_text_in_a_folder_stays_text():
    write_text(Path("csv/train.csv"), CSV)
    write_text(Path("json/train.jsonl"), json.dumps({"context": "On 2020-01-02.", "answer": "2020-01-02"}))
    assert answers("csv") == ["007", "1990", "N/A"] and answers("json") == ["2020-01-02"]


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
def test_slices(kind):
    rows = [{"context": f"It is {n}.", "answer": str(n)} for n in range(10)]
    write_text(Path(f"set/train.{kind}"), "\n".join(map(json.dumps, rows)))
    if kind == "parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "set/train.parquet")
    assert answers("set:train[:2]") == ["0", "1"]
    assert answers("set:train[50%:70%]+train[-1:]") == ["5", "6", "9"]
    for split, message in (("test[:2]", "no split 'test'"), ("train[2]", r"write train\[:100\]")):
        with pytest.raises(InputError, match=message):
            answers(f"set:{split}")


def test_a_hub_set_is_asked_for_by_revision_and_its_csv_stays_text(monkeypatch, tmp_path):
    write_text(Path("remote/train.csv"), CSV)
    real, asked = datasets.load_dataset_builder, []

    def builder(name, config, revision, cache_dir):
        asked.append((name, revision, cache_dir))
        return real(str(tmp_path / "remote"))

    monkeypatch.setattr(datasets, "load_dataset_builder", builder)
    monkeypatch.setattr(hub, "_answers", lambda endpoint: True)
    assert answers("some/set@v1") == answers("some/set@v2") == answers("some/set") == ["007", "1990", "N/A"]
    names, revisions, caches = zip(*asked, strict=True)
    assert set(names) == {"some/set"} and revisions == ("v1", "v2", None) and len(set(caches)) == 3


def test_offline_the_cached_copy_is_read_but_never_for_another_revision(monkeypatch, tmp_path):
    Path("set").mkdir()
    table = pyarrow.Table.from_pylist([{"context": "Ann ran.", "answer": "Ann"}])
    pyarrow.parquet.write_table(table, "set/train.parquet")
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    assert answers("set") == ["Ann"]
    Path("cache/set").rename("cache/some___set")
    assert answers("some/set") == ["Ann"]
    with pytest.raises(InputError, match="no usable copy is cached"):
        answers("some/set@v1")
