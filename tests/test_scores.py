import json
import math
import random
import shutil
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import write_jsonl
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.rouge.rouge import Rouge

from qglight.metrics.diagnostics import Item, diagnose
from qglight.metrics.scoring import score, tokenize
from qglight.metrics.significance import paired_bootstrap, paragraph_sums, seed_luck


def sentences(count, seed):
    rng = random.Random(seed)
    return [" ".join(rng.choices(["a", "b", "é", "?"], k=rng.randint(2, 12))) for _ in range(count)]


@pytest.mark.parametrize(("protocol", "items"), [("single", 90), ("grouped", 40)])
def test_bleu_and_rouge_equal_the_scorer_that_the_papers_used(protocol, items):
    predictions, references = sentences(90, 0), sentences(90, 1)
    ours = score(
        predictions,
        references,
        [str(n % 40) for n in range(90)],
        protocol=protocol,
        tokenized=True,
        meteor=False,
    )
    wanted, written = (
        {n: references[n::items] for n in range(items)},
        {n: [predictions[n]] for n in range(items)},
    )
    assert [ours[f"bleu{n}"] / 100 for n in (1, 2, 3, 4)] == pytest.approx(
        Bleu().compute_score(wanted, written)[0]
    )
    assert ours["rouge_l"] / 100 == pytest.approx(Rouge().compute_score(wanted, written)[0])
    assert ours["signature"].startswith(f"protocol:{protocol}|items:{items}|")


def test_bleu_by_hand():
    scores = score(["Who built the old ship?"], ["Who built the old wooden ship?"], meteor=False)
    assert scores["bleu4"] == pytest.approx(
        100 * math.exp(1 - 7 / 6) * (6 / 6 * 4 / 5 * 2 / 4 * 1 / 3) ** 0.25
    )


def test_text_is_lower_cased_and_treebank_tokenised():
    assert tokenize("Didn't Noël’s Ariane-5 cost $3.50?") == "did n't noël 's ariane-5 cost $ 3.50 ?"
    assert tokenize("Didn't\xa0Bo's\tboat sink?") == "did n't bo 's boat sink ?"


def test_misaligned_files_are_refused_with_both_counts(cli):
    Path("p").write_text("a\n" * 100)
    Path("r").write_text("a\n" * 99)
    assert (
        "100 predictions, but 99 references"
        in cli("score", "--predictions=p", "--references=r", status=2).err
    )


@pytest.mark.parametrize("ends", [("", ""), ("\n\n", ""), ("", " \n"), ("\n", "\n")])
def test_blank_lines_at_the_end_are_no_rows_but_an_empty_prediction_is(cli, ends):
    Path("p").write_text("Who built it?\n\n" + ends[0])
    Path("r").write_text("Who built it?\nWhy?\n" + ends[1])
    out = cli("score", "--predictions=p", "--references=r", "--no-meteor", "--json").out
    assert json.loads(out)["rouge_l"] == 50


def test_without_java_the_rest_is_reported(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    write_jsonl("p.jsonl", [{"prediction": "Who built\nthe ship?"}, {"prediction": None}])
    Path("r").write_text("\ufeffWho built the ship?\r\nWhy?\r\n")
    out, err = cli("score", "--predictions=p.jsonl", "--references=r", "--json")
    assert json.loads(out)["rouge_l"] == 50 and json.loads(out)["meteor"] is None
    assert err == "METEOR is left out: it needs Java on the PATH and `pip install pycocoevalcap`.\n"


@pytest.mark.slow
def test_meteor_equals_its_wrappers_and_copes_with_odd_predictions():
    from pycocoevalcap.meteor.meteor import Meteor

    references = ["who built the ship ?", "when did the boat sink ?", "what is a b ?", "why ?"]
    ours = score(["who made\nthe ship ?", "when did it sink ?", "a ||| b", ""], references, tokenized=True)
    plain = ["who made the ship ?", "when did it sink ?", "a | | | b", ""]
    theirs = Meteor().compute_score(
        *({n: [text] for n, text in enumerate(texts)} for texts in (references, plain))
    )
    assert ours["meteor"] == pytest.approx(100 * theirs[0])


@pytest.mark.slow
def test_meteor_runs_from_a_path_with_a_space(monkeypatch, tmp_path):
    installed = Path(next(iter(find_spec("pycocoevalcap").submodule_search_locations)))
    shutil.copytree(installed / "meteor", tmp_path / "My Tools/meteor")
    moved = SimpleNamespace(submodule_search_locations=[tmp_path / "My Tools"])
    monkeypatch.setattr("qglight.metrics.meteor.find_spec", lambda name: moved)
    assert score(["Who built it?"], ["Who built it?"])["meteor"] == 100


def test_diagnostics_by_hand():
    text = "The yard built the Vasa in 1628."
    found = diagnose(
        [
            Item(text, text, "1628", "When was the Vasa built?", "Who built the Vasa?"),
            Item(text, text, "The yard", "Who made the Vasa?", "Who built the Vasa?"),
            Item(text, text, "Vasa", "What was built in 1628?", "What Vasa was built?"),
        ]
    )
    assert found["confusion"]["when"]["who"] == 1
    del found["confusion"]
    expected = {"question_word_accuracy": 2 / 3, "copy_precision": 4 / 6, "copy_recall": 4 / 5}
    expected |= {"answer_leak": 1 / 3, "same_question": 1 / 3}
    assert found == pytest.approx({name: 100 * share for name, share in expected.items()})


def test_only_references_with_a_question_word_count_towards_it():
    german, english = (Item("a", "a", "a", *pair) for pair in (("Wer?", "Wann?"), ("Who?", "When?")))
    assert diagnose([german])["question_word_accuracy"] is None
    assert diagnose([german, english])["question_word_accuracy"] == 0


def rows(predictions, references, a_paragraph=1):
    pairs = enumerate(zip(predictions, references, strict=True))
    return [
        {"paragraph": n // a_paragraph, "source": "", "prediction": p, "reference": r} for n, (p, r) in pairs
    ]


def test_the_bootstrap_tells_a_real_gain_from_luck():
    references, base, luck = sentences(300, 0), sentences(300, 1), sentences(300, 2)
    better = references[:60] + base[60:]
    sums = [[paragraph_sums(rows(system, references), "single")] for system in (base, luck, better)]
    chance, real = (paired_bootstrap(system, sums[0], 200)["bleu4"] for system in sums[1:])
    assert chance["low"] < 0 < chance["high"] and 0 < real["low"] < real["difference"] < real["high"]
    gain = score(better, references, meteor=False)["bleu4"] - score(base, references, meteor=False)["bleu4"]
    assert real["difference"] == pytest.approx(gain)


def test_a_gain_that_one_lucky_seed_makes_is_within_the_interval():
    references, base = sentences(100, 0), sentences(100, 1)
    plain, lucky = (paragraph_sums(rows(system, references), "single") for system in (base, references))
    steady, unsteady = (
        paired_bootstrap(runs, [plain] * 3, 100)["rouge_l"] for runs in ([lucky] * 3, [plain, plain, lucky])
    )
    assert steady == pytest.approx(paired_bootstrap([lucky], [plain], 100)["rouge_l"])
    assert steady["low"] > 0 > unsteady["low"] and unsteady["difference"] > 0


@pytest.mark.parametrize(("theirs", "quantile", "error"), [([5], 4.303, 1 / 3), ([4, 5, 6], 2.776, 2 / 3)])
def test_the_seeds_luck_is_that_of_a_t_table(theirs, quantile, error):
    luck = seed_luck(np.array([[1], [2], [3]]), np.array(theirs)[:, None], 100_000, np.random.default_rng(0))
    assert np.percentile(luck, 97.5) == pytest.approx(quantile * error**0.5, rel=0.03)


def test_repeating_rows_within_their_paragraphs_does_not_narrow_the_interval():
    def interval(copies):
        references, *systems = (np.repeat(sentences(50, seed), copies).tolist() for seed in range(3))
        sums = [[paragraph_sums(rows(system, references, copies), "single")] for system in systems]
        return paired_bootstrap(*sums, 100)["rouge_l"]

    assert interval(5) == pytest.approx(interval(1))
