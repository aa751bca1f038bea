"""What rebuilds and measures the bundled weights. Every input here is model-written."""

from pathlib import Path
from random import Random

import pytest
import torch
from small_encoders import tiny
from torchmetrics.functional.classification import binary_auroc

from benchmarks.judge import auc, style_auc
from qglight.documents import Passage
from qglight.io.files import read_lines
from qglight.models.judge import Asked
from qglight.models.selector import Selector
from qglight.text.rows import Row
from qglight.training.judge.lessons import MEANINGS
from tools.corpus import MODEL, Entry, Labelled, read_corpus
from tools.judge import balanced
from tools.pointers import follow, point
from tools.rows import for_squad
from tools.study import pairs

SOURCE = "# Mills\n\nThe **mill** in\nRiga opened   in 1902 🙂.\n\n- It ground [rye](rye.md).\n"


def test_a_pointer_holds_no_run_of_the_text_and_gives_it_back(tmp_path):
    (file := tmp_path / "a.md").write_text(SOURCE, encoding="utf-8")
    pointer = point(text := "The mill in Riga opened in 1902 🙂. It ground rye.", file)
    assert follow(pointer, file) == text and pointer[0] == [8, 12]
    assert all(len(part) < 5 for part in pointer if isinstance(part, str))
    rng = Random(0)
    for _ in range(200):
        parts = [SOURCE[(at := rng.randrange(len(SOURCE))) : at + rng.randrange(12)] for _ in range(5)]
        text = rng.choice(["", " ", "é\n"]).join(parts)
        assert follow(point(text, file), file) == text


def test_the_invented_passages_are_whole_and_no_held_out_one_trains():
    corpus = read_corpus(None)
    rows = [row for entry in corpus for row in entry.labelled]
    assert len(rows) > 10_000 and {row.label for row in rows} <= MEANINGS.keys()
    assert all(0 <= row.asked.answer[0] < row.asked.answer[1] <= len(row.asked.context) for row in rows)
    held, trained = ({e.passage.text for e in corpus if e.split == split} for split in ("val", "train"))
    assert len(held) > 50 and not held & trained


def test_the_small_writer_learns_sound_questions_once_and_no_validation_article():
    text = "Ines opened the mill."
    squad = [Row(str(n), text, "Ines", 0, f"Who {n}?", title) for n, title in enumerate("AAB")]
    given = [("S?", "sound"), ("S?", "sound"), ("X?", "clumsy")]
    rows = [Labelled(Asked(question, text, (12, 20)), label, MODEL, True) for question, label in given]
    for_squad(Path("rows"), squad, squad[:1], [Entry(Passage(text, "mills"), rows, "train", False, True)])
    [first, second], [val] = (read_lines(Path(f"rows/{name}.jsonl")) for name in ("train", "val"))
    assert "Who 2?" in first and "S?" in second and "Who 0?" in val


def test_a_pair_has_one_answer_writable_questions_and_the_small_writers_own_fault():
    text, ines, mill = "Ines opened the mill.", (0, 4), (12, 20)
    given = [
        ("Plain?", mill, "sound", "draft"),
        ("Rare?", mill, "sound", MODEL),
        ("Good?", mill, "sound", MODEL),
        ("Spoilt?", mill, "wrong", MODEL),
        ("Plain?", mill, "vague", "small"),  # its labels disagree
        ("Own?", mill, "clumsy", "small"),
        ("Alone?", ines, "wrong", "small"),
    ]
    rows = [Labelled(Asked(question, text, at), label, by, True) for question, at, label, by in given]
    found = pairs(Entry(Passage(text, ""), rows, "train", True, True), lambda a: a.question != "Rare?")
    assert [(good.asked.question, bad.asked.question) for good, bad in found] == [("Good?", "Own?")]


def test_the_selector_reads_a_passage_as_it_does_alone():
    selector, short = tiny(Selector), Passage("It opened in 1902.", "")
    [alone], [together, _] = (
        selector.select([short]),
        selector.select([short, Passage("The mill. " * 30, "")]),
    )
    assert [(span.words, pytest.approx(span.worth, abs=1e-5)) for span in alone[0].spans] == together[0].spans


def test_the_benchmarks_auc_counts_ties_and_weights():
    torch.manual_seed(0)
    scores, sound, weights = (
        torch.randint(10, (200,)) / 10,
        torch.rand(200) < 0.4,
        torch.randint(1, 4, (200,)),
    )
    repeated = binary_auroc(scores.repeat_interleave(weights), sound.repeat_interleave(weights))
    assert auc(scores, sound, weights) == pytest.approx(float(repeated))


def test_the_weights_hide_a_writer_who_gives_the_label_away():
    rows = [
        Labelled(Asked("Why?", f"Passage {n}.", (0, 7)), label, writer, True)
        for n in range(50)
        for writer, usual, rare in (("good", "sound", "vague"), ("poor", "wrong", "sound"))
        for label in (usual, usual, usual, rare)
    ]
    weights = torch.tensor([lesson.weight for lesson in balanced(rows)])
    assert weights[:4].tolist() == pytest.approx([2 / 3, 2 / 3, 2 / 3, 2])
    assert style_auc(rows, torch.ones(400)) == pytest.approx(0.75)
    assert style_auc(rows, weights) == pytest.approx(0.5, abs=0.01)
