"""Kinds of question that harvests have got wrong, each in several wordings. Every input here is model-written."""

import re
from pathlib import Path

import pytest

import qglight
from qglight import Item, Passage
from qglight.harvesting.repeats import deduplicate
from qglight.harvesting.wanted import MIN_QUALITY

DOUBTED = "the writer asks a sound question, and the judge doubts it"
REWORDED = "the judge doubts a sound question that shares few words with its passage"


def missed(*case, why):
    """A case that the shipped models get wrong. It is mended with training rows, and not with a rule."""
    return pytest.param(*case, marks=pytest.mark.xfail(reason=why, raises=AssertionError))


def kept(*pairs):
    items = [Item(Passage(answer, "a", line), asked, answer, 0) for line, (asked, answer) in enumerate(pairs)]
    return sum(not item.dropped for item in deduplicate(items))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            ("How does a catalyst increase the reaction rate?", "by lowering the activation energy"),
            ("How can a catalyst increase the rate of a reaction?", "by providing another pathway"),
        ),
        (
            ("Why does the kiln's door crack?", "because it cools too fast"),
            ("Why would the door of a kiln crack?", "uneven shrinking"),
        ),
        (("What do tenants pay for?", "heating"), ("What does a tenant pay for?", "the gas that they burn")),
        (("Who built the Orn Dam?", "Tork"), ("Who constructed the Orn Dam in 1911?", "Tork")),
        (("When does the night shift begin?", "10 pm"), ("When does the night shift start?", "10 pm")),
        (("What is a weir?", "a low dam"), ("What is a low dam called?", "weir")),
    ],
)
def test_one_fact_is_asked_once(one, other):
    assert kept(one, other) == kept(other, one) == 1


@pytest.mark.parametrize(
    ("one", "other", "answer"),
    [
        ("What is the maximum dose for adults?", "What is the maximum dose for children?", "20 mg"),
        (
            "What is the maximum daily adult dose?",
            "What is the maximum daily dose for a small child?",
            "20 mg",
        ),
        ("How much leave may interns carry over?", "How much leave may managers carry over?", "five days"),
        ("What is the fare before noon?", "What is the fare after noon?", "two crowns"),
        (
            "Who approves travel for contractors?",
            "Who approves travel for employees?",
            "the finance director",
        ),
        ("How hot should the front oven be?", "How hot should the back oven be?", "220 degrees"),
        ("Who built the Orn Dam?", "Who built the Sella Dam?", "Tork"),
        ("When did Lock 3 open?", "When did Lock 4 open?", "1911"),
        ("How long is sick leave?", "How much notice must tenants give?", "ten days"),
    ],
)
def test_two_facts_with_one_answer_are_both_asked(one, other, answer):
    assert kept((one, answer), (other, answer)) == kept((other, answer), (one, answer)) == 2


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("What do bees eat?", "What eats bees?"),
        ("What is a catalyst?", "What does a catalyst do?"),
        ("What must visitors bring?", "What may visitors bring?"),
        ("What may visitors bring?", "What may visitors not bring?"),
        ("When was the mill built?", "Where was the mill built?"),
        ("Who built the Orn Dam?", "When did the Orn Dam open?"),
    ],
)
def test_two_questions_in_nearly_the_same_words_are_both_asked(one, other):
    assert kept((one, "nectar"), (other, "hornets")) == kept((other, "hornets"), (one, "nectar")) == 2


@pytest.fixture
def asked(real_harvester):
    """Each pair that the default models give, as its question and its answer in one line."""

    def harvest(markdown, **options):
        Path("a.md").write_text(markdown)
        return [f"{pair.question} {pair.answer}" for pair in real_harvester.harvest("a.md", **options)]

    return harvest


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "fact", "limit"),
    [
        ("The Brisk Mill was built before 1850.", "1850", "before"),
        ("The Kelby Lock was finished no later than 1790.", "1790", "no later than"),
        ("Guests of the Tarn Hostel may stay for up to ten nights.", "ten", "up to|maximum|longest|at most"),
        ("The Orn Ferry charges 8 crowns, except on Sundays.", "8 crowns", "Sunday"),
        (
            "Parking at Sella Station costs 3 euros, unless you have a season ticket.",
            "3 euros",
            "season ticket",
        ),
        ("Visitors to the Brisk Mill pay 12 crowns, but only on Sundays.", "12 crowns", "Sunday"),
        ("Tork Steel pays a bonus of 400 euros, but only to night staff.", "400 euros", "night"),
    ],
)
def test_a_limit_is_in_the_question_or_the_answer(asked, text, fact, limit):
    """Whether or not the judge would keep the pair."""
    pairs = [pair for pair in asked(text, min_quality=0) if fact in pair]
    assert pairs and [pair for pair in pairs if not re.search(limit, pair)] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("It is a myth that Orla Fenn founded the Brisk Mill.", "Fenn"),
        ("Historians once thought that Piet Vos dug the Kelby Canal.", "Vos"),
        ("Myth: The Tarn Bridge was built in 1701.", "1701"),
        ("It is not true that copper bracelets cure arthritis.", "copper"),
        ("Legend has it that Tom Garrow hid the abbey's silver under the Orn Mill.", "Garrow"),
        ("Many people wrongly believe that Ida Marsh invented the steam pump.", "Marsh"),
    ],
)
def test_a_denial_is_kept_or_there_is_no_pair(asked, text, claim):
    denial = re.compile(r"myth|legend|thought|think|believe|not true|false|wrongly|mistaken", re.IGNORECASE)
    assert [pair for pair in asked(text) if claim in pair and not denial.search(pair)] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "least"),
    [
        ("Nadia flew to Lima in 2010.", 1),
        ("Tomas Reed moved to Riga in 1987.", 1),
        ("The Sella Dam is 94 metres high.", 1),
        missed(
            "If a device is lost or stolen, the loss must be reported at once as an incident.", 1, why=DOUBTED
        ),
        missed("If a freezer fails overnight, its contents must be thrown away.", 1, why=DOUBTED),
        (
            "Orla Fenn founded the Brisk Mill in 1821. Piet Vos bought the mill in 1850. A flood destroyed its wheel "
            "in 1877. Ida Marsh turned the mill into a school in 1904. The town of Kelby has owned it since 1962.",
            4,
        ),
        (
            "The Orn Railway opened in 1868. Its chief engineer was Tomas Reed. The line reached Sella in 1874. "
            "Tork Steel took over the railway in 1921. The last passenger train ran in 1959.",
            4,
        ),
    ],
)
def test_plain_facts_are_asked(asked, text, least):
    assert len(asked(text)) >= least


@pytest.mark.slow
@pytest.mark.parametrize(
    ("context", "answer", "question"),
    [
        missed(
            "Password length must be at least a 15 character minimum.",
            "at least a 15 character minimum",
            "How long must a password be?",
            why=REWORDED,
        ),
        missed(
            "Ladder height is limited to a maximum of six metres.",
            "six metres",
            "How tall may a ladder be?",
            why=REWORDED,
        ),
        missed(
            "The retention period for invoices is seven years.",
            "seven years",
            "How long must invoices be kept?",
            why=REWORDED,
        ),
    ],
)
def test_a_good_question_in_other_words_is_sound(context, answer, question):
    [judged] = qglight.judge([{"context": context, "answer": answer, "question": question}])
    assert judged["quality"] >= MIN_QUALITY


@pytest.mark.slow
@pytest.mark.parametrize(
    ("heading", "text", "subject"),
    [
        ("Policy", "Expense claims must be submitted within thirty days.", "claim"),
        ("Remotely", "A VPN is required for access to the payroll system.", "payroll"),
        ("Overview", "The Kelby Reservoir holds nine million litres of water.", "Kelby"),
    ],
)
def test_a_question_names_its_subject_and_no_heading_is_pasted_on(asked, heading, text, subject):
    pairs = asked(f"# {heading}\n\n{text}\n")
    assert pairs and all(subject in pair.partition("?")[0] for pair in pairs)
    assert not re.search(rf"context of|\b{heading}[,:]", " ".join(pairs), re.IGNORECASE)
