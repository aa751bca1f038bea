from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from helpers import example, invented, write_jsonl

from qglight import InputError
from qglight.io.reader import SAMPLE
from qglight.text.annotate import Annotator, Window
from qglight.text.rows import Row
from qglight.training.data.batching import Shard, TrainingBatches
from qglight.training.data.cache import digest
from qglight.training.data.module import QuestionData
from qglight.training.data.pairs import sample_pairs
from qglight.training.data.splits import SplitPlan

LENGTHS = np.random.default_rng(0).integers(3, 60, (1001, 2))


def splits(seed=0, titles=None, **sources):
    return SplitPlan(sources, titles or {}, {}, 2000, seed).rows()


def batches(epoch=0, groups=None, shard=None, seed=1):
    draws = TrainingBatches(LENGTHS, groups, 16, seed, shard or Shard()).epoch(epoch)
    return [draw.indices for draw in draws]


@pytest.mark.parametrize("unit", ["title", "context"])
def test_held_out_splits_share_no_article_or_context(unit):
    source = SAMPLE if unit == "title" else write_jsonl("rows.jsonl", invented(120))
    found = splits(train=source)
    groups = [{getattr(row, unit) for row in rows} for rows in found.values()]
    assert [len(rows) for rows in found.values()] == [96, 12, 12]
    assert sum(map(len, groups)) == len(set.union(*groups))
    assert found == splits(train=source) != splits(seed=1, train=source)


def titled(sizes, per_context=2):
    rows = [
        {"title": f"T{title}", "context": f"Gate {title} {row // per_context} is shut.", "answer": "shut"}
        | {"question": f"How is it {row}?"}
        for title, size in enumerate(sizes)
        for row in range(size)
    ]
    return write_jsonl("rows.jsonl", rows)


@pytest.mark.parametrize("sizes", [[96, 2, 2], [300] * 3, [95, 105] * 5, [500, *[10] * 50], [70, 10, 10, 10]])
def test_about_a_tenth_is_held_out_however_coarse_the_titles(sizes):
    source = titled(sizes)
    for seed in range(4):
        found = splits(seed, train=source)
        assert all(0.05 <= len(found[name]) / sum(sizes) <= 0.16 for name in ("val", "test"))
        contexts = [{row.context for row in rows} for rows in found.values()]
        assert sum(map(len, contexts)) == len(set.union(*contexts))


@pytest.mark.parametrize(("rows", "trained"), [(8, 8), (20, 20), (22, 14)])
def test_a_few_rows_all_train(rows, trained):
    assert len(splits(train=write_jsonl("rows.jsonl", invented(rows)))["train"]) == trained


def test_a_large_article_or_context_is_passed_over_rather_than_split():
    for seed in range(8):
        found = splits(seed, train=titled([500, *[10] * 50]))
        assert sum(row.title == "T0" for row in found["train"]) == 500
        assert len(splits(seed, train=titled([96, 2, 2], per_context=96))["train"]) == 96


def test_fine_titles_are_split_as_they_were_in_format_1():
    plan = SplitPlan({"train": titled(np.random.default_rng(0).integers(2, 30, 150))}, {}, {}, 60, 0)
    assert plan.rows() == replace(plan, bounded=False).rows()


def test_a_hub_sets_validation_split_is_the_test_set():
    Path("squad").mkdir()
    for split, rows in (("train", invented(40)), ("validation", invented(6, seed=1))):
        for row in rows:
            text = row.pop("answer")
            row |= {
                "title": row["context"],
                "answers": {"text": [text], "answer_start": [row["context"].index(text)]},
            }
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), f"squad/{split}-00000-of-00001.parquet")
    assert {name: len(rows) for name, rows in splits(train="squad").items()} == {
        "train": 36,
        "val": 4,
        "test": 6,
    }


def test_lists_of_titles_choose_the_splits():
    Path("val.txt").write_text("Mars\r\n\r\n")
    Path("test.txt").write_text("Tides\nChess\n")
    found = splits(titles={"val": "val.txt", "test": "test.txt"}, train=SAMPLE)
    assert {row.title for row in found["test"]} == {"Tides", "Chess"} and len(found["train"]) == 108
    Path("val.txt").write_text("Venus")
    with pytest.raises(InputError, match="'Venus', but no row has that title"):
        splits(titles={"val": "val.txt"}, train=SAMPLE)


def test_the_cache_is_reused_until_the_rows_or_the_settings_change(monkeypatch):
    def texts(**source):
        data = QuestionData("rows.jsonl", test="rows.jsonl", source=Window(**source), cache_dir="cache")
        data.setup("test")
        return [example.text for example in data.examples["test"]]

    write_jsonl(
        "rows.jsonl", [{"context": "One is here. Two is there.", "answer": "Two", "question": "What?"}]
    )
    assert texts() == ["Two is there."]
    with monkeypatch.context() as patch:
        patch.delattr(Annotator, "examples")
        assert texts() == ["Two is there."]
    assert texts(before=2) == ["here. Two is there."]
    Path("rows.jsonl").write_text(Path("rows.jsonl").read_text().replace("there", "where"))
    assert texts() == ["Two is where."]


def test_the_fingerprint_outlives_an_upgrade_of_spacy_but_the_cache_does_not(monkeypatch):
    def fingerprint(version):
        monkeypatch.setattr("spacy.about.__version__", version)
        (data := QuestionData(test=SAMPLE, cache_dir="cache")).setup("test")
        return data.examples["test"].fingerprint

    assert fingerprint("3.8.2") == fingerprint("3.8.99") and len(list(Path("cache").glob("*.arrow"))) == 2
    monkeypatch.setattr("qglight.training.data.cache.FileLock", None)  # a read-only cache can have no lock
    assert fingerprint("3.8.2")


@pytest.mark.parametrize(
    "change",
    [{"id": "2"}, {"context": "a a b."}, {"answer": "a a"}, {"answer_start": 2}, {"question": "Who?"}],
)
def test_any_change_to_a_row_changes_the_cache_key(change):
    row = Row("1", "a a b", "a", 0, "What?")
    assert digest([row]) == digest([replace(row)]) != digest([replace(row, **change)])


def test_an_epoch_has_every_row_once_in_batches_of_like_length():
    found = batches()
    assert sorted(row for batch in found for row in batch) == list(range(1001))
    assert sum(LENGTHS[batch, 0].max() * len(batch) for batch in found) < 1.1 * LENGTHS[:, 0].sum()
    assert found == batches() and found not in (batches(epoch=1), batches(seed=2))


@pytest.mark.parametrize("size", [2, 5])
def test_ranks_get_disjoint_batches_in_equal_number(size):
    ranks = [batches(shard=Shard(rank, size)) for rank in range(size)]
    assert len({len(found) for found in ranks}) == 1
    assert sorted(row for found in ranks for batch in found for row in batch) == list(range(1001))


def test_rows_of_one_sentence_can_be_kept_together():
    def together(groups):
        return sum(row ^ 1 in batch for batch in batches(groups=groups) for row in batch) / 1001

    assert together(np.arange(1001) // 2) > 0.9 > 0.1 > together(None)


def test_pairs_are_real_mismatches():
    rows = [
        example("Ice melts at noon.", "Ice", "What melts?"),
        example("Ice melts at noon.", "Ice", "What turns to water?"),  # the same sentence and answer
        example("Snow melts.", "Snow", "What melts?"),  # the same question
        example("Ice melts at noon.", "noon", "When does ice melt?"),
        example("Rain falls.", "Rain", "What falls?"),
    ]
    drawn = [sample_pairs(rows, seed) for seed in range(30)]
    assert {other for pairs in drawn for other in pairs.in_batch[0].tolist()} == {3, 4}
    assert {other for pairs in drawn for other in pairs.same_sentence[0].tolist()} == {3}
    assert sample_pairs(rows[:2], 0).in_batch.tolist() == [[-1, -1], [-1, -1]]
