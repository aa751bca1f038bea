"""What Moodle, Canvas and Anki make of a quiz: typed answers, names and ids."""

import json
import os
import re
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import pytest
from helpers import ROOT, read_csv, read_jsonl, shell
from lxml import etree, html

from qglight import Item, Passage, save_quiz
from qglight.errors import InputError
from qglight.export.typed import accepted, marking

CELLS = Passage("A gamete is haploid (n). Cells divide because they grow too large.", "a.md", title="Cells")
GAMETE = Item(CELLS, "What is a gamette (n)?", "haploid (n)", 12, choices=("haploid (n)", "diploid (2n)"))
BLANK = Item(CELLS, "A _____ is haploid (n).", "gamete", 2, kind="blank")
WHY = Item(CELLS, "Why do cells divide?", "because they grow too large", 38)
FALSE = Item(
    CELLS,
    "A gamete is <diploid>.",
    "False",
    kind="true-false",
    choices=("True", "False"),
    evidence="A gamete is haploid (n).",
    explanation="It is haploid.",
)
TRUE = replace(FALSE, question="A gamete is haploid.", answer="True", explanation="")


def moodle(*items, **options):
    save_quiz(items, "quiz.xml", **options)
    return etree.parse("quiz.xml").getroot()


def qti(*items):
    save_quiz(items, "quiz.zip")
    with ZipFile("quiz.zip") as archive:
        return etree.fromstring(archive.read(archive.namelist()[1]))


def ids(*items):
    """The quiz's and its items' in Canvas, and the notes' in Anki."""
    save_quiz(items, "quiz.apkg")
    with (
        ZipFile("quiz.apkg") as archive,
        closing(sqlite3.connect(archive.extract("collection.anki2"))) as deck,
    ):
        guids = [guid for (guid,) in deck.execute("SELECT guid FROM notes ORDER BY id")]
    return [node.get("ident") for node in qti(*items).iter("{*}assessment", "{*}item")] + guids


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        ("O’Rourke", ["O'Rourke"], []),
        ("O'Rourke", ["O’Rourke"], []),
        ("10–20", ["10-20", "10 to 20"], ["1020"]),
        ("1914 — 1918", ["1914-1918", "1914 - 1918"], ["1,914-1,918"]),
        ("4,300", ["4300"], []),
        ("the 4,300–5,000 km", ["4300-5000 km"], []),
        ("1\u202f250\u202f000", ["1250000", "1 250 000", "1,250,000"], []),
        ("43000", ["43,000"], []),
        ("3.14159", [], ["3.14,159"]),
        ("−18\u00a0°C", ["-18 °C", "-18 C"], ["18 C"]),
        ("Zoë Sørensen", ["Zoe Sorensen"], []),
        ("CO₂", ["CO2"], []),
        ("10⁻¹² m²", ["10^-12 m^2", "10^-12 m2"], ["10-12 m2"]),
        ("10⁶", ["10^6"], ["106"]),
        ("2½", ["2 1/2"], ["21/2"]),
        ("50 µg", ["50 ug"], ["50 g"]),
        ("“Norvik Ltd.”", ['"Norvik Ltd."', "Norvik Ltd"], []),
    ],
)
def test_a_keyboards_spellings_are_right_too(answer, right, wrong):
    item = replace(BLANK, answer=answer)
    in_moodle = [node.text for node in moodle(item).iterfind(".//answer[@fraction='100']/text")]
    assert in_moodle == [node.text for node in qti(item).iter("{*}varequal")]
    assert in_moodle[0] == answer and set(right) <= set(in_moodle) and not set(wrong) & set(in_moodle)


def test_in_other_languages_accents_and_commas_count():
    assert accepted(replace(BLANK, answer="l’été 4,300", language="fr")) == ["l’été 4,300", "l'été 4,300"]


@pytest.mark.parametrize(
    ("question", "answer", "marked"),
    [
        ("What forms?", "a wide river delta", "typed"),
        ("Who won?", "the United States of America", "typed"),
        ("How many fell?", "74 dredgers", "typed"),
        ("What is a levee?", "a bank that floods build", "essay"),
        ("What happens?", "it melts", "essay"),
        ("How did they protest?", "with boycotts", "essay"),
        ("What was their way?", "by boycotting tea", "essay"),
    ],
)
def test_what_can_be_worded_in_many_ways_is_for_a_person_to_mark(question, answer, marked):
    assert marking(replace(WHY, question=question, answer=answer)) == marked


def test_the_marker_of_an_essay_has_the_answer():
    _, essay = moodle(WHY)
    assert essay.get("type") == "essay" and WHY.answer in essay.findtext("graderinfo/text")
    item = qti(WHY).find(".//{*}item")
    assert item.findtext(".//{*}fieldentry") == "essay_question" and item.find(".//{*}varequal") is None
    assert item.findtext("{*}itemfeedback//{*}mattext").startswith(WHY.answer)


@pytest.mark.parametrize(("item", "fractions"), [(TRUE, ["100", "0"]), (FALSE, ["0", "100"])])
def test_a_statement_is_of_moodles_and_canvass_own_true_false_type(item, fractions):
    _, question = moodle(item)
    answers = [(answer.findtext("text"), answer.get("fraction")) for answer in question.iter("answer")]
    assert question.get("type") == "truefalse"
    assert answers == list(zip(["true", "false"], fractions, strict=True))
    assert FALSE.evidence in question.findtext("generalfeedback/text")

    found = qti(item).find(".//{*}item")
    labels = {
        label.get("ident"): label.findtext(".//{*}mattext") for label in found.iter("{*}response_label")
    }
    assert found.findtext(".//{*}fieldentry") == "true_false_question"
    assert list(labels.values()) == ["True", "False"]
    assert [labels[right.text] for right in found.iter("{*}varequal")] == [item.answer]


def test_a_statement_is_on_the_sheet_on_a_card_and_in_rows():
    for ending in ("html", "apkg", "jsonl", "csv"):
        save_quiz([FALSE], f"quiz.{ending}")
    asked, key = (" ".join(part.text_content().split()) for part in html.parse("quiz.html").iter("section"))
    assert asked.endswith("A gamete is <diploid>. True False")
    assert key == "Key: Cells False It is haploid. “A gamete is haploid (n).”"
    with (
        ZipFile("quiz.apkg") as archive,
        closing(sqlite3.connect(archive.extract("collection.anki2"))) as deck,
    ):
        front, back = deck.execute("SELECT flds FROM notes").fetchone()[0].split("\x1f")
    assert "True or false?" in front and "&lt;diploid&gt;" in front and "<li>" not in front
    assert "<b>False</b>" in back and "It is haploid." in back
    for [row] in (read_jsonl("quiz.jsonl"), read_csv("quiz.csv")):
        assert (row["kind"], row["answer"], row["evidence"]) == ("true-false", "False", FALSE.evidence)
    assert ids(FALSE) == ids(TRUE)


@pytest.mark.parametrize("choices", [(), ("False", "True"), ("True", "False", "Unsure")])
def test_a_statement_with_other_options_is_refused(choices):
    with pytest.raises(InputError, match="the options True and False"):
        moodle(replace(FALSE, choices=choices))


def test_an_explanation_that_is_the_source_sentence_is_given_once():
    _, question = moodle(replace(FALSE, explanation=FALSE.evidence))
    assert question.findtext("generalfeedback/text").count(FALSE.evidence) == 1


def test_moodle_makes_no_picture_of_any_text():
    texts = [node.text for node in moodle(GAMETE, BLANK, WHY).iterfind(".//*[@format='html']/text")]
    assert len(texts) == 9 and all(re.fullmatch('<span class="nolink">[^<]+</span>', text) for text in texts)


@pytest.mark.parametrize("answer", ["ion", "deoxyribonucleic acid polymerase"])
def test_moodles_box_has_room_for_the_answer(answer):
    box = re.search("_{5,}", moodle(replace(BLANK, answer=answer)).findtext(".//questiontext/text"))[0]
    assert len(box) >= max(len(answer), 20)


def test_moodles_category_and_names_come_from_the_title():
    category, question = moodle(WHY, title="Acids/bases & <salts>")
    assert category.findtext("category/text") == "$course$/top/Acids//bases & ‹salts›"
    assert question.findtext("name/text") == "Acids/bases & ‹salts› 001: Why do cells divide?"
    assert len(moodle(replace(WHY, question="Why " * 99), title="Long " * 99)[1].findtext("name/text")) < 250


def test_mending_a_typo_changes_no_id():
    before = ids(GAMETE, BLANK)
    mended = replace(CELLS, text=CELLS.text.replace("large", "big"))
    for item in (
        replace(GAMETE, question="What is a gamete?"),
        replace(GAMETE, answer="haploid", choices=("diploid", "haploid")),
        replace(GAMETE, passage=mended),
    ):
        assert ids(item, BLANK) == before


def test_other_items_and_other_quizzes_have_other_ids():
    elsewhere = replace(GAMETE, passage=replace(CELLS, title="Germs"))
    found = ids(GAMETE, replace(GAMETE, question="And what else?"), BLANK, WHY) + ids(elsewhere)
    assert len(set(found)) == len(found) == 12


def test_no_deck_is_left_in_the_temporary_folder(monkeypatch):
    Path("temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("temporary").absolute()))
    save_quiz([GAMETE], "quiz.apkg")
    assert not list(Path("temporary").iterdir())


@pytest.mark.slow
def test_ankis_own_importer_mends_the_note():
    save_quiz([GAMETE], "first.apkg")
    time.sleep(1.1)  # Anki takes the newer note, by whole seconds
    save_quiz([replace(GAMETE, question="What is a gamete?")], "second.apkg")
    script = """
import json, os
from anki.collection import Collection, ImportAnkiPackageRequest
found = Collection(os.path.abspath("mine.anki2"))
for name in ("first.apkg", "second.apkg"):
    found.import_anki_package(ImportAnkiPackageRequest(package_path=os.path.abspath(name)))
print(json.dumps([found.get_card(card).question() for card in found.find_cards("")]))
"""
    out = shell(sys.executable, "-c", script, env=os.environ | {"PYTHONPATH": str(ROOT / ".venv/anki")}).out
    [front] = json.loads(out.splitlines()[-1])
    assert "What is a gamete?" in front
