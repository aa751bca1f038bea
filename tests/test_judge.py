"""The judge and the selector: as shipped, and how they are trained. Every input here is model-written."""

import json
from collections import Counter
from pathlib import Path
from random import Random

import pytest
import torch
from helpers import ROOT, read_json, read_jsonl, write_jsonl
from qglight.harvesting.authors.rules.answers import choose_answers
from qglight.training.bundled import judge as judge_training
from qglight.training.bundled import selector as selector_training
from qglight.training.bundled.corpus import Entry, Labelled, read_corpus
from qglight.training.bundled.lessons import from_sound
from qglight.training.bundled.mixture import write_whole

import qglight
from qglight.documents import Passage
from qglight.io.files import ASSETS
from qglight.models.judge import Asked, Judge, Mark, reading
from qglight.models.selector import Selector, sentences_in
from qglight.text.rows import Row

TEXT = "Tork Steel built the Orn Dam in 1911. The dam holds ninety million litres."
GOOD = {"context": TEXT, "answer": "1911", "question": "When was the Orn Dam built?"}


def quality(**changes):
    [row] = qglight.judge([GOOD | changes])
    return row["quality"]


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
def test_each_kind_of_fault_lowers_the_quality(changes):
    assert 0 <= quality(**changes) < 0.5 < quality() <= 1


def test_the_command_writes_the_same_rows_in_order_and_a_bad_one_keeps_its_place(cli):
    rows = [GOOD | {"id": 7, "mine": [1]}, GOOD | {"answer": "Oslo"}, GOOD | {"question": "Who?"}]
    err = cli("judge", "--input", write_jsonl("in.jsonl", rows), "--output=out.jsonl", status=2).err
    first, bad, last = judged = read_jsonl("out.jsonl")
    assert (
        first == rows[0] | {"quality": pytest.approx(quality(), abs=2e-4)}
        and last["quality"] < first["quality"]
    )
    assert (
        bad == rows[1] | {"quality": None, "error": "the answer is not in the context"}
        and "1 not used" in err
    )
    assert list(qglight.judge(rows)) == judged
    assert "would overwrite" in cli("judge", "--input=in.jsonl", "--output=in.jsonl", status=2).err


def test_the_flag_that_a_missing_column_names_works(cli):
    write_jsonl("in.jsonl", [{"context": TEXT, "answer": "1911", "asked": GOOD["question"]}])
    assert "--data.columns" in cli("judge", "--input=in.jsonl", status=2).err
    judged = json.loads(cli("judge", "--input=in.jsonl", "--data.columns={question: asked}").out)
    assert judged["quality"] == pytest.approx(quality(), abs=2e-4)


def test_a_harvests_output_can_be_judged_again(cli):
    Path("a.md").write_text(f"# Dams\n\n## Orn\n\n{TEXT}")
    cli("harvest", "a.md", "--output=p.jsonl")
    judged = list(map(json.loads, cli("judge", "--input=p.jsonl").out.splitlines()))
    assert [row["question"] for row in judged] == [pair["question"] for pair in read_jsonl("p.jsonl")]
    assert judged and all(row["quality"] > 0.3 for row in judged)


@pytest.mark.parametrize(
    "changes",
    [
        {"context": "zqxjv " * 9000 + TEXT + " zqxjv" * 9000},
        {"context": "x, " * 1500, "answer": "x, " * 1400 + "x", "question": "zqxjvk " * 140},
        {"context": "東京 \u200b 👩‍👧 [SEP] 1911", "question": "\u0301"},
        {"answer": "91", "answer_start": 33},
    ],
)
def test_odd_rows_are_judged_as_they_are_alone(changes):
    together = [row["quality"] for row in qglight.judge([GOOD, GOOD | changes])]
    assert together == pytest.approx([quality(), quality(**changes)], abs=2e-4)


def test_what_the_judge_reads():
    read = reading(Asked("What do the Orn dams hold?", TEXT, (52, 73), (38, 74)))
    first, last = read.place((52, 73))
    assert [word.text for word in read.words[first : last + 1]] == ["ninety", "million", "litres"]
    marks = {word.text: word.mark for word in read.words if not word.segment}
    assert (marks["What"], marks["the"], marks["dams"]) == (Mark.UNMATCHED, Mark.SAME_WORD, Mark.SAME_STEM)


def test_reranking_chooses_among_the_beam_in_generate_and_test_alike(cli):
    rows = [row | qa for row in read_jsonl(ASSETS / "sample.jsonl")[:6] for qa in row.pop("qas")]
    flags = ["--model=qglight:squad", "--data.test", write_jsonl("rows.jsonl", rows), "--no-meteor"]
    cli("test", *flags, "--rerank", "--output=out")
    cli("generate", "--input=rows.jsonl", "--rerank", "--output=best.jsonl")
    best = [row["prediction"] for row in read_jsonl("best.jsonl")]
    assert best == [row["prediction"] for row in read_jsonl("out/predictions.jsonl")]
    beams = [[q.text for q in result.questions] for result in qglight.load().generate(rows, count=5)]
    assert best != [beam[0] for beam in beams] and read_json("out/metrics.json")["decoding"]["rerank"]
    assert sum(question in beam for question, beam in zip(best, beams, strict=True)) >= len(rows) - 1


@pytest.mark.parametrize(
    ("text", "terms", "answer"),
    [
        ("Tenants must return the keys within five working days.", (), "within five working days"),
        (
            "Clay is dried slowly because fast drying makes it crack.",
            (),
            "because fast drying makes it crack",
        ),
        ("A pot's first firing is called the bisque firing.", ("bisque firing",), "bisque firing"),
        ("That said, there is more to it than that.", (), None),
    ],
)
def test_the_selector_takes_whole_phrases_and_passes_over_filler(text, terms, answer):
    found = [
        candidate.answer for candidate in choose_answers(Selector.load(), [Passage(text, "", terms=terms)])
    ]
    assert answer in found if answer else not found


def test_the_corpus_is_whole_and_no_held_out_passage_trains():
    corpus = read_corpus(ROOT / "corpus")
    labels = Counter(row.label for entry in corpus for row in entry.labelled)
    assert (
        len(corpus) >= 300 and sum(len(entry.written) for entry in corpus) >= 1500 and labels.total() >= 2000
    )
    assert labels.keys() <= {"sound", "clumsy", "vague", "wrong", "junk"}
    held, trained = ({e.passage.text for e in corpus if e.held_out is side} for side in (True, False))
    assert len(held) > 50 and not held & trained
    for path in (ROOT / "corpus/passages").iterdir():
        for passage in read_jsonl(path):
            assert all(
                passage["context"].startswith(qa["answer"], qa["answer_start"]) for qa in passage["qas"]
            )


def test_the_small_writer_learns_sound_questions_once_and_no_validation_article():
    text = "Ines opened the mill."
    squad = [Row(str(n), text, "Ines", 0, f"Who {n}?", title) for n, title in enumerate("AAB")]
    written, sound, wrong = (Asked(question, text, (12, 20), (0, 21)) for question in ("W?", "S?", "X?"))
    labelled = [Labelled(written, "sound"), Labelled(sound, "sound"), Labelled(wrong, "clumsy")]
    write_whole(Path("rows"), squad, squad[:1], [Entry(Passage(text, "mills"), [written], labelled)])
    found = [(row["question"], row["answer"]) for row in read_jsonl("rows/train.jsonl")]
    assert found == [("Who 2?", "Ines"), ("W?", "the mill"), ("S?", "the mill")]
    assert [row["question"] for row in read_jsonl("rows/val.jsonl")] == ["Who 0?"]


def tiny(kind):
    torch.manual_seed(0)
    model = kind(read_json(ASSETS / "selector/model.json")["settings"]["pieces"], size=32, heads=2, layers=1)
    for table in (model.encoder.pieces, model.encoder.positions):
        torch.nn.init.normal_(table.weight)
    return model


def test_a_judge_learns_to_match_and_to_find_answers_and_survives_its_folder():
    sound = [Asked("When was the Orn Dam built?", TEXT, (32, 36), (0, 37))]
    sound.append(Asked("Who built the Orn Dam?", TEXT, (0, 10), (0, 37)))
    crossed = [Asked(a.question, TEXT, b.answer, b.sentence) for a, b in (sound, sound[::-1])]
    judge, rng = tiny(Judge), Random(0)
    judge_training.teach(judge, list(from_sound(sound, 0, rng)) * 1200, 3e-3, rng)
    judge_training.calibrate(
        judge, [*(Labelled(a, "sound") for a in sound), *(Labelled(a, "wrong") for a in crossed)]
    )
    judge.save(Path("judge"))
    verdicts = Judge.load(Path("judge")).verdicts(sound + crossed)
    assert [round(verdict.quality) for verdict in verdicts] == [1, 1, 0, 0] and verdicts[2].fault == "wrong"
    read = reading(sound[1])
    position = judge([read], torch.zeros(1, 1, 2, dtype=torch.long)).position
    assert tuple(position[0].argmax(dim=0).tolist()) == read.place(sound[1].answer)
    with pytest.raises(qglight.InputError, match="holds no selector"):
        Selector.load(Path("judge"))


def test_tuning_ends_between_the_old_weights_and_the_new_and_replaces_the_folder(monkeypatch):
    def teach(judge, lessons, *_):
        assert {lesson.labels[0] for lesson in lessons} >= {0, 3}
        judge.flaw.bias.data += 1

    judge = tiny(Judge)
    judge.save(Path("judge"))
    monkeypatch.setattr(judge_training, "teach", teach)
    before = judge.flaw.bias.item()
    judge_training.tune(judge, read_corpus(ROOT / "corpus")[:3], Random(0))
    judge.save(Path("judge"))
    assert Judge.load(Path("judge")).flaw.bias.item() == pytest.approx(before + 0.85)


def test_a_spoilt_question_is_never_the_sound_one():
    sound = [asked for entry in read_corpus(ROOT / "corpus")[::8] for asked in entry.written]
    lessons = list(from_sound(sound, 1, Random(0)))
    assert {lesson.labels[0] for lesson in lessons} >= {1, 2, 3}
    for asked, lesson in zip(sound, lessons, strict=True):
        assert (lesson.reading.words == reading(asked).words) == (lesson.labels[0] == 0)
        assert all(lesson.reading.words[at].segment == 0 for at in lesson.flaws)


def test_a_selector_learns_spans_and_tags_and_ignores_padding():
    first, second = sentences_in(TEXT, [(0, 37), (38, 74)])
    lessons = [
        selector_training.Lesson(first, [3] * 9, [range(3, 6)]),
        selector_training.Lesson(second, [1] * 7, []),
    ]
    selector = tiny(Selector)
    selector_training.teach(selector, lessons * 800, 3e-3, Random(0))
    chosen, passed = selector.select([first, second], 1)
    assert chosen.spans[0].words == range(3, 6) and chosen.spans[0].worth > 0.8 > 0.2 > passed.spans[0].worth
    assert (set(chosen.tags), set(passed.tags)) == ({"DT"}, {"CC"})
    assert selector.select([second], 1)[0].spans[0].worth == pytest.approx(passed.spans[0].worth, abs=1e-5)
