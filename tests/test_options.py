"""Wrong options and true/false statements: where they come from, and the checks that they pass."""

import re
from collections import Counter
from dataclasses import replace
from random import Random

import pytest
from stand_ins import EchoProposer, WordReader

import qglight
from qglight import Item
from qglight.english.figures import others_like
from qglight.english.options import flaw_of, stands_out, with_articles
from qglight.errors import InputError
from qglight.harvesting.inventory import Inventory
from qglight.harvesting.item import BLANK
from qglight.harvesting.options import maker
from qglight.harvesting.options.base import with_choices
from qglight.harvesting.options.maker import Models, OptionMaker, open_models
from qglight.harvesting.options.proposer import for_options
from qglight.io.model_hub import NotDownloaded
from qglight.models.judging import open_judge
from qglight.models.selector import Selector

MILL = "Orla Fenn built the mill. Tomas Reed ran the ferry. Ida Marsh kept the lock. Piet Vos dug the canal."


class Proposing(EchoProposer):
    def __init__(self, *options, statement=None):
        self.options, self.said, self.asked = options, statement, []

    def wrong(self, row, banned):
        self.asked.append((row, banned))
        return {option: -2 - at / 10 for at, option in enumerate(self.options)}

    def statement(self, row):
        return self.said or super().statement(row)


@pytest.fixture(scope="module")
def ask():
    """An item on a text, and that text's options."""
    selector = Selector.load()

    def asked(text, question, answer, models=None, **fields):
        passages = list(qglight.read_documents(texts=[text]))
        item = Item(passages[0], question, answer, passages[0].text.index(answer), **fields)
        models = models or Models(EchoProposer(), WordReader())
        return item, OptionMaker(Inventory(selector.eval(), passages), open_judge().encoder, lambda: models)

    return asked


@pytest.fixture(scope="module")
def wrong(ask):
    def options(*asked, count=3, **fields):
        item, source = ask(*asked, **fields)
        return source.wrong(item, count)[0]

    return options


@pytest.fixture(scope="module")
def real():
    return open_models()


@pytest.mark.parametrize(
    ("question", "answer", "right_too", "fair"),
    [
        (
            "How many did the ferry carry?",
            "more than 40 passengers",
            "more than 30 passengers",
            "fewer than 20 passengers",
        ),
        ("How tall is the dam?", "over 200 metres", "at least 150 metres", "about 90 metres"),
        ("How tall is the dam?", "over 200 metres", "210 metres", "120 metres"),
        ("How long is the trip?", "less than two hours", "under five hours", "more than three hours"),
        ("How old were the recruits?", "18 or older", "16 or older", "12 to 15"),
        ("How much aid was sent?", "$13 billion", "more than $10 billion", "$13 million"),
        ("What share voted?", "about 60%", "62 percent", "about 40%"),
        ("How many locks are there?", "twelve", "12", "twenty-one"),
        ("How deep is the lake?", "45 metres", "40 to 50 metres", "10 to 20 metres"),
        ("When must leave be booked?", "within 5 days", "within five days", "within 10 days"),
        ("What wears rock away?", "erosion", "wind erosion", "deposition"),
        ("Who signed?", "Senator Ida Marsh", "Marsh", "Senator Piet Vos"),
        ("What stores energy?", "adenosine tri phosphate", "ATP", "cyclic AMP"),
        ("What is bronze made of?", "copper and tin", "tin and copper", "copper and zinc"),
        ("Which way does heat flow?", "from hot to cold", "From hot to cold.", "from cold to hot"),
        ("When is the fee due?", "before the trip", "before a trip", "after the trip"),
    ],
)
def test_an_option_that_its_words_make_right_is_refused(question, answer, right_too, fair):
    assert (flaw_of(right_too, answer, question), flaw_of(fair, answer, question)) == ("right too", None)


@pytest.mark.parametrize(
    ("question", "answer", "odd", "fair"),
    [
        ("How many days a week is the mill open?", "six days", "10 days", "four days"),
        ("In a working week, how long may staff be remote?", "5 days", "9 days", "3 days"),
        ("How many hours a day do koalas sleep?", "20", "28", "12"),
        ("What is the pH of bleach?", "13", "17", "9"),
        ("How basic is the lake?", "pH 12.5", "pH 15.0", "pH 10.0"),
        ("What share passed?", "95%", "114%", "76%"),
        ("When is the fair?", "March 25", "March 35", "March 10"),
        ("When did the mill open?", "1902", "340", "1911"),
        ("When is the market held?", "on Tuesday", "on Mount Ida", "on Friday"),
        ("How many locks are there?", "14", "the canal", "9"),
    ],
)
def test_a_figure_or_a_day_that_cannot_be_is_refused_and_never_made(wrong, question, answer, odd, fair):
    assert (flaw_of(odd, answer, question), flaw_of(fair, answer, question)) == ("of another kind", None)
    made = wrong(f"It is {answer}.", question, answer)
    assert len(made) == 3 and not any(flaw_of(option, answer, question) for option in made)


@pytest.mark.parametrize(
    ("option", "flaw"),
    [
        ("none of the above", "broken"),
        ("its poverty and poverty", "broken"),
        ("ice", "of another length"),
        ("the lower reaches of a river", "in the question"),
    ],
)
def test_other_flaws(option, flaw):
    assert (
        flaw_of(option, "a fan of silt and fine sand", "What forms in the lower reaches of a river?") == flaw
    )


@pytest.mark.parametrize(
    ("answer", "plain"),
    [
        ("a slow shift", False),
        ("a slow shift of all the loose soil", True),
        ("a river shift", True),
        ("drift", True),
    ],
)
def test_an_answer_stands_out_by_length_echo_or_article(answer, plain):
    assert stands_out(answer, ["a sudden fall", "a deep cut"], "What does a river cause?") == plain


@pytest.mark.parametrize(
    ("figure", "like"),
    [
        ("1869", r"18\d\d"),
        ("$4,300", r"\$(\d,)?\d00"),
        ("0.25 litres", r"0\.\d\d litres"),
        ("1 hour", r"[2-7] hours"),
        ("Three days", r"[A-Z][a-z]+ days"),
        ("2 million", r"\d million"),
        ("in May", r"in [A-Z][a-z]+"),
    ],
)
def test_made_up_figures_look_like_the_answer(figure, like):
    others = others_like(figure, Random(0))
    assert len(others) >= 3 and figure not in others and all(re.fullmatch(like, other) for other in others)


@pytest.mark.parametrize("answer", ["a fall in one’s class", "one another", "no one", "one of the locks"])
def test_a_pronoun_is_no_figure(answer):
    assert not others_like(answer, Random(0))


def test_a_figure_has_no_fixed_rank_among_its_options():
    ranks = Counter(sum(int(o) < 45 for o in others_like("45", Random(seed))[:3]) for seed in range(200))
    assert len(ranks) == 4 and min(ranks.values()) > 30


def test_the_seed_changes_the_order_alone(ask):
    asked = ask("The mill opened in 1902.", "When did the mill open?", "1902")
    orders = [with_choices(*asked, 4, seed).choices for seed in (0, 0, 1, 2, 3)]
    assert orders[0] == orders[1] and len(set(orders)) > 1 and len(set(map(frozenset, orders))) == 1


@pytest.mark.parametrize(
    ("told", "right_too"),
    [
        ("Erosion, or denudation, is slow.", "denudation"),
        ("Erosion (abrasion) is slow.", "abrasion"),
        ("Abrasion is a kind of erosion.", "abrasion"),
        ("Wasting, also called slow erosion, goes on.", "wasting"),
        (
            "Scour is a kind of abrasion that rivers do. Abrasion is a kind of erosion that grit does.",
            "scour",
        ),
        ("Wind erosion is a process that moves sand.", "wind erosion"),
        ("Denudation is a process that wears rock away.", "denudation"),
    ],
)
def test_what_the_text_makes_right_too_is_no_option(wrong, told, right_too):
    text = "Erosion is a process that wears rock away. Erosion takes ages. Evaporation is a process that dries pools."
    text += f" {told} {right_too.capitalize()} is a process of note."
    text += f" Farmers fear {right_too}. Farmers like evaporation."
    models = Models(Proposing(right_too), WordReader())
    found = wrong(text, "What is a process that wears rock away?", "Erosion", models)
    assert found[0] == "Evaporation" and right_too.capitalize() not in found


def test_the_heading_above_the_answer_is_no_option(ask):
    text = "Abrasion scours rock with grit."
    item, options = ask(text, "What scours rock?", "Abrasion", Models(Proposing("Erosion", "Deposition")))
    item = replace(item, passage=replace(item.passage, headings=("Erosion by rivers",)))
    assert options.wrong(item, 2)[0] == ["Deposition"]


def test_the_proposer_is_shown_the_texts_phrases_and_kept_from_the_answers_own_word(wrong):
    text = "The pump has a brass valve. A rubber valve is cheap. A rubber valve wears out."
    proposer = Proposing("Steel valve", "a spinolar valve", "a steel tap", "an glass valve", "a valve")
    found = wrong(text, "What has the pump?", "a brass valve", Models(proposer, WordReader()), count=4)
    assert sorted(found) == ["a glass valve", "a rubber valve", "steel valve"]
    row, banned = proposer.asked[0]
    assert "a rubber valve" in row.context and banned == {"brass"}


def test_the_proposer_reads_the_question_the_answer_and_the_words_near_it():
    row = for_options("Who came?", "Ida", f"{'far ' * 30}Then Ida came {'on ' * 30}", ["Piet", "Orla"])
    assert row.context == f"Who came? Ida {'far ' * 15}Then _ came {'on ' * 7}Piet, Orla"
    assert row.context[row.answer_start :].startswith("Ida far")


def test_an_authors_options_are_kept_and_those_that_fail_are_replaced(wrong):
    own = ("Ada Voss", "Fenn", "Ivo Brandt", "ada voss")
    found = wrong(MILL, "Who built the mill?", "Orla Fenn", choices=own)
    assert found[:2] == ["Ada Voss", "Ivo Brandt"] and found[2] in MILL and "Fenn" not in found[2]


def test_the_reader_refuses_what_follows_from_the_answer_and_a_name_of_another_kind(wrong):
    class Knowing(WordReader):
        def entails(self, premise, claim):
            return float("Reed" in claim)

        def is_place(self, name):
            return float(name == "Lyon")

    found = wrong(
        MILL, "Who built the mill?", "Orla Fenn", Models(None, Knowing()), choices=("Lyon", "Tomas Reed")
    )
    assert sorted(found) == ["Ida Marsh", "Piet Vos"]


def test_options_in_another_language_are_not_checked_as_english(wrong):
    own = ("Orla", "Piet", "Ida")
    assert wrong(MILL, "Wer baute die Mühle?", "Orla Fenn", choices=own, language="de") == list(own)


def test_fairness_is_lower_where_the_answer_stands_out(ask):
    def fairness(*own):
        return with_choices(*ask(MILL, "Who built it?", "Orla Fenn", choices=own), 3, 0).scores["fairness"]

    assert fairness("Ada Voss", "Ivo Brandt") > 0.9 > 0.6 > fairness("Al", "Bo")


def test_a_machine_without_the_base_makes_options_from_the_text(wrong, monkeypatch, caplog):
    def offline():
        raise InputError("cannot open it") from NotDownloaded("the hub is out of reach")

    monkeypatch.setattr(maker, "Proposer", offline)
    monkeypatch.setattr(maker, "Reader", offline)
    found = wrong(MILL, "Who built the mill?", "Orla Fenn", open_models())
    assert sorted(found) == ["Ida Marsh", "Piet Vos", "Tomas Reed"] and "out of reach" in caplog.text


def test_a_false_statement_is_the_true_one_with_another_answer(ask):
    item, options = ask("It rained. The mill opened in 1902.", "The mill opened in what?", "1902")
    true, false = options.true_false(item, True), options.true_false(item, False)
    assert (true.question, true.answer, true.explanation) == ("The mill opened in 1902.", "True", "")
    assert (false.answer, false.explanation) == ("False", true.question)
    assert re.fullmatch(r"The mill opened in (?!1902)\d{4}\.", false.question)
    for one in (true, false):
        assert (one.kind, one.choices, one.answer_start) == ("true-false", ("True", "False"), None)
        assert one.sentence == one.evidence == true.question


def test_a_blank_becomes_a_statement_with_the_right_article(ask):
    question, fields = f"A(n) {BLANK} is a low dam.", {"kind": "blank", "choices": ("oxbow", "inlet")}
    item, options = ask("A weir is a low dam.", question, "weir", **fields)
    said = [options.true_false(item, truth).question for truth in (True, False)]
    assert said == ["A weir is a low dam.", "An oxbow is a low dam."]
    assert (
        with_articles("a hour, a unit, an hour, a eulogy, an MP")
        == "a hour, a unit, an hour, a eulogy, an MP"
    )


@pytest.mark.parametrize(
    ("statement", "kept"),
    [
        ("The old mill opened to visitors in 1902.", True),
        ("The mill opened in 1902.", False),
        ("The old mill opened to visitors.", False),
        ("The old mill never opened to visitors in 1902.", False),
        ("The old mill opened to visitors and cattle in 1902.", False),
        ("The old mill opened to visitors in 1902?", False),
    ],
)
def test_a_statement_says_all_that_the_pair_does_and_no_more(ask, statement, kept):
    text, models = (
        "The old mill opened to visitors and cattle in 1902.",
        Models(Proposing(statement=statement), WordReader()),
    )
    item, options = ask(text, "In what year did the old mill open to visitors?", "1902", models)
    assert bool(options.true_false(item, True)) == kept


def test_no_statement_is_made_that_the_reader_reads_otherwise(ask):
    text = "Orla Fenn built the mill, with help from Ida Marsh and from Piet Vos."
    item, options = ask(text, "What built the mill?", "Orla Fenn", choices=("Ida Marsh", "Piet Vos"))
    assert options.true_false(item, True) and not options.true_false(item, False)
    item, options = ask(text, "What burnt the mill?", "Orla Fenn")
    assert not options.true_false(item, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "question", "answer", "bad", "good"),
    [
        (
            "The colonists protested by refusing to buy British goods.",
            "How did the colonists protest?",
            "by refusing to buy British goods",
            "by boycotting British goods",
            "by burning British warships",
        ),
        (
            "The firm failed because it ran out of money.",
            "Why did the firm fail?",
            "it ran out of money",
            "it had no cash left",
            "its founder retired",
        ),
        (
            "Exercise makes the heart beat faster.",
            "What does exercise do?",
            "makes the heart beat faster",
            "raises the heart rate",
            "makes the bones grow longer",
        ),
        ("Marie Curie discovered radium.", "Who discovered radium?", "Marie Curie", "Paris", "Niels Bohr"),
        (
            "The treaty was signed in Vienna.",
            "Where was the treaty signed?",
            "Vienna",
            "Otto Brandt",
            "Lisbon",
        ),
    ],
)
def test_the_real_reader_refuses_a_rewording_and_another_kind(wrong, real, text, question, answer, bad, good):
    assert wrong(text, question, answer, real, count=1, choices=(bad, good)) == [good]


@pytest.mark.slow
def test_the_real_proposer_writes_options_and_statements_for_a_text_that_has_none(ask, real):
    item, options = ask(
        "The treaty was signed in Vienna.", "In which city was the treaty signed?", "Vienna", real
    )
    found = options.wrong(item, 3)[0]
    assert len(found) == 3 and all(real.reader.is_place(option) > 0.5 for option in found)
    true, false = (options.true_false(item, truth).question for truth in (True, False))
    assert true == item.context and false == true.replace("Vienna", found[0])


def test_more_is_hoped_of_a_figure_and_a_name_than_of_a_long_answer(ask):
    text = "Orla Fenn built the mill in 1902 to grind the corn of three parishes."
    answers = "1902", "Orla Fenn", "to grind the corn of three parishes"
    figure, name, long = (options.hope(item) for item, options in (ask(text, "", a) for a in answers))
    assert figure > name > long
