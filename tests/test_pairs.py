"""Which pairs a harvest keeps. Every input here is model-written."""

import re
from pathlib import Path

import pytest
from helpers import example
from qglight.harvesting.authors.rules.rows import row_items

import qglight
from qglight.english.facts import Fact
from qglight.harvesting.choosing import Offer, spread
from qglight.models.folder import SHIPPED, load_model


@pytest.fixture(scope="module")
def pairs():
    harvester = qglight.Harvester()
    return lambda *paths, text=(), **wanted: list(harvester.harvest(*paths, texts=text, **wanted))


def test_nothing_is_asked_about_the_document_itself(pairs):
    text = "This article presents the Orvane test. The yields are listed in Table 4. Figure 2 shows the rig."
    found = pairs(text=f"{text} The Orvane test takes forty minutes.", min_quality=0)
    assert found and not re.search(r"article|Table|Figure", " ".join(p.question + p.answer for p in found))


def test_a_pronoun_becomes_the_name_or_gives_no_pair(pairs):
    found = pairs(text="Marie Curie was a physicist. She isolated radium in 1910.")
    questions = [pair.question for pair in found if re.search("radium|1910", pair.answer)]
    assert questions and all("Curie" in question for question in questions)
    assert not [
        p
        for p in pairs(text="Later he sold it in 1931.", min_quality=0)
        if re.search(r"\b(he|it)\b", p.question)
    ]


def test_a_heading_names_the_subject(pairs):
    Path("a.md").write_text("# Tarvik Bridge\n\nIt was completed in 1908.\n")
    assert [("Tarvik Bridge" in pair.question, pair.answer[-4:]) for pair in pairs("a.md")] == [
        (True, "1908")
    ]


def test_two_of_a_kind_are_each_named(pairs):
    text = "The Orn Ferry sails from Kelby. The ferry started in 1911.\n\n"
    text += "The Sella Ferry sails from Orsk. The ferry started in 1962."
    questions = {pair.answer[-4:]: pair.question for pair in pairs(text=text)}
    assert "Orn Ferry" in questions["1911"] and "Sella Ferry" in questions["1962"]


def test_the_same_fact_is_asked_once(pairs):
    text = "Tork Steel founded the Orn Foundry in 1921.\n\nIn 1921, Tork Steel established the Orn Foundry."
    assert {pair.line for pair in pairs(text=text)} == {1}


def test_no_question_is_about_the_sentence_before(pairs):
    found = pairs(
        text="The Selby Medal is named after a town. Mount Tarn lies in Orsk Province.", min_quality=0
    )
    questions = [pair.question for pair in found if "Orsk" in pair.answer]
    assert questions and all("Tarn" in question and "Selby" not in question for question in questions)


def test_a_question_that_any_item_of_a_list_answers_is_dropped(pairs):
    Path("a.md").write_text("Visitors must bring:\n\n- a passport\n- a helmet, which costs ten euros\n")
    found = pairs("a.md", min_quality=0)
    assert found and all("helmet" in pair.question or "euros" in pair.question for pair in found)


def test_an_answer_is_no_piece_of_an_address_and_closes_its_brackets(pairs):
    text = "Tenants pay at https://orn.example/pay?ref=FLAT_ID+code:north every month. "
    text += "The form needs the keyfile (path to the key file). Notices go to the owner(s) of the flat."
    answers = [pair.answer for pair in pairs(text=text, min_quality=0)]
    assert answers and all(answer.count("(") == answer.count(")") for answer in answers)
    assert all("https://" in answer for answer in answers if "FLAT_ID" in answer)


def test_an_answer_that_opens_a_list_takes_in_the_rest(pairs):
    answers = [
        p.answer for p in pairs(text="The Orn Foundry casts pipes, valves and drain covers.", min_quality=0)
    ]
    assert "pipes, valves and drain covers" in answers and not {"pipes", "drain covers"} & set(answers)


def test_an_answer_keeps_its_bound(pairs):
    answers = [pair.answer for pair in pairs(text="Guests may stay for up to ten nights.", min_quality=0)]
    assert answers and all("up to ten" in answer for answer in answers if "ten" in answer)


def test_a_figure_from_a_table_keeps_its_unit(pairs):
    Path("a.md").write_text("| Town | Population (thousands) |\n|---|---|\n| Kelby | 8.5 |\n| Orsk | 31 |\n")
    found = pairs("a.md")
    assert found and all("(thousands)" in pair.question for pair in found)


@pytest.mark.parametrize(
    ("table", "asked"),
    [
        (
            ["Mill|Built|Owner|Sails", "Brisk|1902|Orla Fenn|four"],
            {
                "When was the mill Brisk built?": "1902",
                "Who is the owner of the mill Brisk?": "Orla Fenn",
                "What are the sails of the mill Brisk?": "four",
            },
        ),
        (["Name|Designed by|Open?", "Orn Dam|Ida Marsh|yes"], {"Who was Orn Dam designed by?": "Ida Marsh"}),
        ([" |Urban|Rural", "Grade 2|$40|none"], {"What is the amount for Grade 2 under Urban?": "$40"}),
        (["Planet|Moons", "Orvane|3"], {"What is the number of moons of the planet Orvane?": "3"}),
        (["Mill|Rebuilt", "Brisk|twice"], {}),
    ],
)
def test_a_row_is_asked_about_by_its_heads(table, asked):
    head, row = table
    Path("a.md").write_text(f"|{head}|\n|{'---|' * len(head.split('|'))}\n|{row}|\n")
    [passage] = qglight.read_documents("a.md")
    assert {item.question: item.answer for item in row_items(passage) if not item.dropped} == asked


def test_a_row_is_about_its_last_key_and_a_cell_under_both_its_heads(pairs):
    Path("a.html").write_text(
        "<table><tr><th rowspan=2>Town<th rowspan=2>Mill<th rowspan=2>Owner<th colspan=2>Year<tr><th>Built<th>Rebuilt"
        "<tr><td rowspan=2>Kelby<td>Brisk<td>Orla Fenn<td>1902<td>1955<tr><td>Tarn<td>Piet Vos<td>1911<td>1960</table>"
    )
    asked = {pair.answer: pair.question for pair in pairs("a.html")}
    assert asked["Orla Fenn"] == "Who is the owner of the mill Brisk?"
    assert asked["1960"] == "When was the mill Tarn rebuilt?"


@pytest.mark.parametrize(
    ("headings", "opening"),
    [
        ("# Roof repairs", "In the context of roof repairs, when"),
        ("# Roof repairs\n\n## Summary", "In the context of roof repairs, when"),
        ("# Invoices", "When"),
        ("# Working days", "When"),
    ],
)
def test_a_short_question_names_its_topic_unless_it_has_it_or_the_answer_does(pairs, headings, opening):
    Path("a.md").write_text(f"{headings}\n\nInvoices must be paid within ten working days.\n")
    assert [pair.question for pair in pairs("a.md")] == [f"{opening} must invoices be paid?"]


def test_a_temperature_is_no_year(pairs):
    found = pairs(text="Stoneware is fired at 1250 degrees.", min_quality=0)
    assert found and not [pair for pair in found if pair.question.startswith(("When", "Where"))]


def test_fragments_give_no_pair(pairs):
    assert pairs(text="Orn Foundry\nBuilt in 1921\nStaff of 45\nOwner of the foundry", min_quality=0.5) == []


def test_a_count_draws_on_every_file(pairs):
    Path("docs").mkdir()
    Path("docs/long.txt").write_text(" ".join(f"Lock {n} was opened in {1850 + n}." for n in range(1, 41)))
    for name, year in (("Orn", 1911), ("Sella", 1962), ("Tarn", 1975)):
        Path(f"docs/{name}.txt").write_text(f"The {name} Dam was completed in {year}.")
    found = pairs("docs", count=8)
    assert len(found) == 8 and len({pair.source for pair in found}) == 4


def test_ask_does_not_give_the_answer_away():
    text = "The 1931 Orn Games were held in 1931."
    [[plain]] = load_model(SHIPPED).write([example(text, "1931", start=32)], 1, 1)
    assert "1931" in plain.text and "1931" not in qglight.load().ask(text, "1931", 32)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (("Who built the Orn Dam?", "Tork"), ("Who constructed the Orn Dam in 1911?", "Tork"), True),
        (("What is a weir?", "a low dam"), ("What is a low dam called?", "weir"), True),
        (("Who built the Orn Dam?", "Tork"), ("Who built the Sella Dam?", "Tork"), False),
        (("When did Lock 3 open?", "1911"), ("When did Lock 4 open?", "1911"), False),
        (("Who built the Orn Dam?", "Tork"), ("When did the Orn Dam open?", "1911"), False),
        (("How long is sick leave?", "ten days"), ("How much notice must tenants give?", "ten days"), False),
    ],
)
def test_what_counts_as_the_same_fact(one, other, same):
    assert Fact.of(*one).repeats(Fact.of(*other)) is Fact.of(*other).repeats(Fact.of(*one)) is same


def test_choosing_takes_the_best_but_not_one_answer_again_and_again():
    offers = [Offer(0.9, "a", "", n, "tork") for n in range(5)] + [Offer(0.5, "a", "", 5, "rain")]
    offers += [Offer(0.1, "a", "", 6, "snow"), Offer(0.6, "a", "", 7, "hail")]
    assert [offers[at].answer for at in spread(offers, 3)] == ["tork", "rain", "hail"]
    assert spread(offers, 99) == list(range(8)) and spread([], 3) == []
