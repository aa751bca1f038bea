"""Which pairs a harvest keeps. Every input here is model-written."""

import re
from pathlib import Path

import pytest
from helpers import example

import qglight
from qglight.english.checks import fault_of
from qglight.harvesting.choosing import Offer, spread
from qglight.models.folder import SHIPPED, load_model


@pytest.fixture(scope="module")
def pairs():
    harvester = qglight.Harvester()
    return lambda *paths, text=(), **wanted: list(harvester.harvest(*paths, texts=text, **wanted))


@pytest.fixture
def learnt(real_harvester):
    """The pairs of the default models."""
    return lambda *paths, text=(), **wanted: list(real_harvester.harvest(*paths, texts=text, **wanted))


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What does this article present?", "the Orvane test"),
        ("Where are the yields listed?", "in Table 4"),
        ("What does Figure 2 show?", "the rig"),
    ],
)
def test_a_pair_that_points_at_the_document_is_dropped(question, answer):
    assert fault_of(question, answer) == "the question is about the document itself"


@pytest.mark.slow
def test_nothing_is_asked_about_the_document_itself(learnt):
    text = "This article presents the Orvane test. The yields are listed in Table 4. Figure 2 shows the rig."
    found = learnt(text=f"{text} The Orvane test takes forty minutes.", min_quality=0)
    assert found and not re.search(r"article|Table|Figure", " ".join(p.question + p.answer for p in found))


@pytest.mark.slow
def test_a_pronoun_becomes_the_name(learnt):
    found = learnt(text="Marie Curie was a physicist. She isolated radium in 1910.")
    questions = [pair.question for pair in found if re.search("radium|1910", pair.answer)]
    assert questions and all("Curie" in question for question in questions)


def test_a_pronoun_with_nothing_to_mean_gives_no_pair(pairs):
    assert pairs(text="Later he sold it in 1931.", min_quality=0) == []
    assert pairs(text="Later Orla Fenn sold her mill in 1931.", min_quality=0)


@pytest.mark.slow
def test_a_heading_names_the_subject(learnt):
    Path("a.md").write_text("# Tarvik Bridge\n\nIt was completed in 1908.\n")
    assert [("Tarvik Bridge" in pair.question, pair.answer[-4:]) for pair in learnt("a.md")] == [
        (True, "1908")
    ]


@pytest.mark.slow
def test_two_of_a_kind_are_each_named(learnt):
    text = "The Orn Ferry sails from Kelby. The ferry started in 1911.\n\n"
    text += "The Sella Ferry sails from Orsk. The ferry started in 1962."
    questions = {pair.answer[-4:]: pair.question for pair in learnt(text=text)}
    assert "Orn Ferry" in questions["1911"] and "Sella Ferry" in questions["1962"]


def test_the_same_fact_is_asked_once(pairs):
    text = "Tork Steel founded the Orn Foundry in 1921.\n\nThe Orn Foundry was established by Tork Steel in 1921."
    assert {pair.line for pair in pairs(text=text)} == {1}


@pytest.mark.slow
def test_no_question_is_about_the_sentence_before(learnt):
    found = learnt(
        text="The Selby Medal is named after a town. Mount Tarn lies in Orsk Province.", min_quality=0
    )
    questions = [pair.question for pair in found if "Orsk" in pair.answer]
    assert questions and all("Tarn" in question and "Selby" not in question for question in questions)


@pytest.mark.slow
def test_a_question_that_any_item_of_a_list_answers_is_dropped(learnt):
    Path("a.md").write_text("Visitors must bring:\n\n- a passport\n- a helmet, which costs ten euros\n")
    assert all("helmet" in pair.question or "euros" in pair.question for pair in learnt("a.md"))


@pytest.mark.slow
def test_an_answer_is_no_piece_of_an_address_and_closes_its_brackets(learnt):
    text = "Tenants pay at https://orn.example/pay?ref=FLAT_ID+code:north every month. "
    text += "The form needs the keyfile (path to the key file). Notices go to the owner(s) of the flat."
    answers = [pair.answer for pair in learnt(text=text, min_quality=0)]
    assert answers and all(answer.count("(") == answer.count(")") for answer in answers)
    assert all("https://" in answer for answer in answers if re.search("FLAT_ID|north", answer))


@pytest.mark.slow
def test_an_answer_that_opens_a_list_takes_in_the_rest(learnt):
    answers = [
        p.answer for p in learnt(text="The Orn Foundry casts pipes, valves and drain covers.", min_quality=0)
    ]
    assert "pipes, valves and drain covers" in answers and not {"pipes", "drain covers"} & set(answers)


@pytest.mark.slow
def test_an_answer_keeps_its_bound(learnt):
    answers = [pair.answer for pair in learnt(text="Guests may stay for up to ten nights.", min_quality=0)]
    assert answers and all("up to ten" in answer for answer in answers if "ten" in answer)


@pytest.mark.slow
@pytest.mark.xfail(reason="the writer leaves the unit out, and so the judge keeps no pair")
def test_a_figure_from_a_table_keeps_its_unit(learnt):
    Path("a.md").write_text("| Town | Population (thousands) |\n|---|---|\n| Kelby | 8.5 |\n| Orsk | 31 |\n")
    found = learnt("a.md")
    assert found and all("(thousands)" in pair.question for pair in found)


@pytest.mark.slow
def test_a_row_is_about_its_last_key_and_a_cell_under_both_its_heads(learnt):
    Path("a.html").write_text(
        "<table><tr><th rowspan=2>Town<th rowspan=2>Mill<th rowspan=2>Owner<th colspan=2>Year<tr><th>Built<th>Rebuilt"
        "<tr><td rowspan=2>Kelby<td>Brisk<td>Orla Fenn<td>1902<td>1955<tr><td>Tarn<td>Piet Vos<td>1911<td>1960</table>"
    )
    asked = {pair.answer: pair.question for pair in learnt("a.html")}
    mills = {
        "Orla Fenn": "Brisk",
        "1902": "Brisk",
        "1955": "Brisk",
        "Piet Vos": "Tarn",
        "1911": "Tarn",
        "1960": "Tarn",
    }
    assert asked.keys() & mills.keys() and all(
        mills[cell] in asked[cell] for cell in asked.keys() & mills.keys()
    )
    assert all(("rebuilt" in asked[year].lower()) == (year > "1950") for year in filter(str.isdigit, asked))


@pytest.mark.slow
def test_a_temperature_is_no_year(learnt):
    found = learnt(text="Stoneware is fired at 1250 degrees.", min_quality=0)
    assert found and not [pair for pair in found if pair.question.startswith(("When", "Where"))]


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


def test_choosing_takes_the_best_but_not_one_answer_again_and_again():
    offers = [Offer(0.9, "a", "", n, "tork") for n in range(5)] + [Offer(0.5, "a", "", 5, "rain")]
    offers += [Offer(0.1, "a", "", 6, "snow"), Offer(0.6, "a", "", 7, "hail")]
    assert [offers[at].answer for at in spread(offers, 3)] == ["tork", "rain", "hail"]
    assert spread(offers, 99) == list(range(8)) and spread([], 3) == []
