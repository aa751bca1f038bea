"""Quizzes and their files. The chapter is model-written."""

import json
import os
import sqlite3
import sys
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import pytest
from bs4 import BeautifulSoup
from helpers import CHAPTER, ROOT, read_csv, read_jsonl, shell
from lxml import etree

import qglight
from qglight import Item, Passage
from qglight.english.figures import figure_in
from qglight.english.mentions import key_of
from qglight.english.spans import is_whole
from qglight.harvesting.inventory import Inventory
from qglight.harvesting.item import BLANK

ODD = """<b>1 < 2 &amp; "R&D" 'x' {1:MC:=a} {{Answer}} [sound:a.mp3] ]]> a*b</b>"""
PASSAGE = Passage(f"It rains. So {ODD}.", "a.md", 1, 7, f"On {ODD}")
CHOICE = Item(PASSAGE, f"Is {ODD}?", f"A {ODD}", 13, choices=("No", f"A {ODD}", f"B {ODD}"))
SHORT = replace(CHOICE, question=f"{BLANK} is {ODD}.", choices=(), kind="blank")


@pytest.fixture(scope="module")
def harvester():
    return qglight.Harvester()


@pytest.fixture(scope="module")
def items(harvester, tmp_path_factory):
    (path := tmp_path_factory.mktemp("quiz") / "rivers.md").write_text(CHAPTER)
    return qglight.quiz(path, count=None, harvester=harvester)


def text_of(html):
    return BeautifulSoup(html, "html.parser").get_text()


def test_items_point_into_the_text_and_their_options_come_from_it(items):
    assert {item.kind for item in items} == {"question", "blank"}
    assert len({item.sentence for item in items}) == len(items)
    assert sum(len(item.choices) == 4 for item in items) >= 6
    for item in items:
        assert item.context[item.answer_start :].startswith(item.answer) and item.answer in item.sentence
        assert item.answer.lower() not in item.question.lower() and (BLANK in item.question) == (
            item.kind == "blank"
        )
        assert figure_in(item.answer) or all(
            c.lower().removeprefix("the ") in CHAPTER.lower() for c in item.choices
        )
    assert len({item.choices.index(item.answer) for item in items if item.choices}) > 1


def test_a_terms_options_are_terms_of_its_kind(items):
    [item] = [item for item in items if item.sentence.startswith("Deposition")]
    assert sorted(item.choices) == ["Deposition", "Erosion", "Evaporation", "Infiltration"]


def test_a_terms_meaning_is_asked_among_other_definitions(harvester):
    text = CHAPTER.partition("**Infiltration**")[0] + "A **levee** is a natural bank that floods build."
    Path("a.md").write_text(text)
    item = qglight.quiz("a.md", kinds=["definition"], harvester=harvester)[-1]
    assert (item.question, item.answer) == (
        "What does the term “levee” mean?",
        "a natural bank that floods build",
    )
    assert sum(choice.startswith("a process that") for choice in item.choices) == 3


def test_terms_are_found_in_text_that_marks_none(harvester):
    inventory = Inventory(harvester.selector, list(qglight.read_documents(texts=[CHAPTER.replace("**", "")])))
    assert set(map(key_of, ["erosion", "deposition", "meander"])) <= inventory.terms


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        ("the two are matched", "clause"),
        ("two valves", "figure"),
        ("copper, tin and red lead", "list"),
        ("a heavy iron wheel and several small brass weights", "description"),
    ],
)
def test_only_a_short_phrase_is_a_figure_or_a_list(harvester, answer, kind):
    text = "The pump has two valves, and the two are matched. It is made of copper, tin and red lead. "
    text += "It is driven by a heavy iron wheel and several small brass weights."
    inventory, start = Inventory(harvester.selector, [Passage(text, "")]), text.index(answer)
    assert inventory.form(inventory.at(0, (start, start + len(answer)))).kind == kind


def test_an_answer_does_not_begin_inside_a_quotation():
    text = "It means “true kernel” or “true nucleus” in Greek."
    assert is_whole(text, text.index("“"), text.index(" in"))
    assert not is_whole(text, text.index("true"), text.index("” in"))


def test_moodle_gets_text_and_one_right_answer():
    qglight.save_quiz([CHOICE, replace(SHORT, answer="A <b>&amp; a*b")], "quiz.xml")
    _, choice, short = etree.parse("quiz.xml").getroot()
    assert (choice.get("type"), short.get("type")) == ("multichoice", "shortanswer")
    assert text_of(choice.findtext("questiontext/text")) == CHOICE.question
    assert text_of(choice.findtext("generalfeedback/text")) == f"So {ODD}."
    answers = [(text_of(answer.findtext("text")), answer.get("fraction")) for answer in choice.iter("answer")]
    assert answers == list(zip(CHOICE.choices, ("0", "100", "0"), strict=True))
    escaped = r"<b>&amp; a\*b"
    assert [answer.findtext("text") for answer in short.iter("answer")] == [f"A {escaped}", escaped]


def test_qti_gets_text_and_one_right_answer():
    qglight.save_quiz([CHOICE, replace(SHORT, answer="<b>&amp; ]]>")], "quiz.zip")
    with ZipFile("quiz.zip") as archive:
        name = etree.fromstring(archive.read("imsmanifest.xml")).find(".//{*}file").get("href")
        choice, short = etree.fromstring(archive.read(name)).iter("{*}item")
    assert text_of(choice.findtext("{*}presentation/{*}material/{*}mattext")) == CHOICE.question
    options = {
        label.get("ident"): label.findtext(".//{*}mattext") for label in choice.iter("{*}response_label")
    }
    assert (
        tuple(options.values()) == CHOICE.choices
        and options[choice.findtext(".//{*}varequal")] == CHOICE.answer
    )
    assert short.findtext(".//{*}varequal") == "<b>&amp; ]]>"


def test_anki_gets_text():
    qglight.save_quiz([CHOICE], "quiz.apkg")
    with ZipFile("quiz.apkg") as archive:
        [(fields,)] = sqlite3.connect(archive.extract("collection.anki2")).execute("SELECT flds FROM notes")
    front, back = map(text_of, fields.split("\x1f"))
    assert CHOICE.question in front and CHOICE.sentence in back and "[sound:" not in fields


@pytest.mark.slow
def test_ankis_own_importer_reads_the_deck_and_adds_nothing_twice():
    qglight.save_quiz([CHOICE, SHORT], "quiz.apkg")
    script = """
import json, os
from anki.collection import Collection, ImportAnkiPackageRequest
found = Collection(os.path.abspath("mine.anki2"))
for _ in range(2):
    found.import_anki_package(ImportAnkiPackageRequest(package_path=os.path.abspath("quiz.apkg")))
print(json.dumps([(card.answer(), len(card.answer_av_tags())) for card in map(found.get_card, found.find_cards(""))]))
"""
    out = shell(sys.executable, "-c", script, env=os.environ | {"PYTHONPATH": str(ROOT / ".venv/anki")}).out
    for item, (html, sounds) in zip((CHOICE, SHORT), json.loads(out.splitlines()[-1]), strict=True):
        assert item.question in text_of(html) and item.answer in text_of(html) and not sounds


def test_the_sheet_keeps_its_key_apart():
    qglight.save_quiz([CHOICE, replace(SHORT, answer="Riga")], "quiz.html")
    page = BeautifulSoup(Path("quiz.html").read_text(), "html.parser")
    questions, key = (page.find(id=name).get_text() for name in ("questions", "key"))
    assert CHOICE.question in questions and "Riga" not in questions and page.title.text == CHOICE.title
    assert f"B. {CHOICE.answer}" in key and "Riga" in key and f"So {ODD}. (page 7)" in key


def test_a_control_character_breaks_no_xml():
    qglight.save_quiz([replace(CHOICE, question="Who\x0bran\x00?")], "quiz.xml")
    assert text_of(etree.parse("quiz.xml").findtext(".//questiontext/text")) == "Who ran ?"


def test_the_command_makes_a_quiz_and_never_replaces_a_document(cli):
    Path("notes").mkdir()
    Path("notes/a.txt").write_text("The Suez Canal opened in 1869.")
    for name in ("quiz.jsonl", "quiz.csv", "notes/quiz.html"):
        assert "with options: 1" in cli("harvest", "notes", "--choices=4", "--count=1", "--output", name).err
    [row], [cells] = read_jsonl("quiz.jsonl"), read_csv("quiz.csv")
    assert len(row["choices"]) == 4 and cells["choices"].split("\n") == row["choices"]
    Path("notes/quiz.html").write_text("<p>My own page.</p>")
    assert "replace it with --force" in cli("harvest", "notes", "--output=notes/quiz.html", status=2).err


def test_the_command_and_the_function_make_the_same_quiz_by_default(cli):
    Path("a.txt").write_text(" ".join(f"Lock {n} was opened in {1850 + n}." for n in range(1, 13)))
    for flags, arguments in [([], {}), (["--count=all", "--choices=0"], {"count": None, "choices": None})]:
        cli("harvest", "a.txt", "--output=command.xml", *flags)
        qglight.save_quiz(items := qglight.quiz("a.txt", **arguments), "function.xml")
        assert Path("command.xml").read_text() == Path("function.xml").read_text()
        assert (len(items), len(items[0].choices)) == ((12, 0) if flags else (10, 4))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--choices=1", "--output=a.xml"], "from 2 to 8"),
        (["--choices=4", "--output=a.json"], "a quiz can be saved as"),
        (["--format=anki", "--output=a.txt"], "must end in .apkg"),
    ],
)
def test_mistakes(cli, flags, message):
    assert message in cli("harvest", ".", *flags, status=2).err
