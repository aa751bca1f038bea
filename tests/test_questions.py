"""Kinds of question that harvests have got wrong, each in several wordings. Every input here is model-written."""

import pytest

from qglight import Item, Passage
from qglight.harvesting.repeats import deduplicate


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
