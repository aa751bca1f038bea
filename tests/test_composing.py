"""Which items a quiz takes, and how much work that costs. Every input here is model-written."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from chat_server import chat_server
from helpers import CHAPTER, read_jsonl
from stand_ins import EchoWriter

import qglight
from qglight import LLM, Author, Item, Passage
from qglight.english.textbooks import asks_a_meaning, topics_in
from qglight.harvesting.quizzes import composer, giveaways
from qglight.harvesting.quizzes.giveaways import Shown, clues_of
from qglight.harvesting.quizzes.mix import kind_of
from qglight.harvesting.quizzes.stock import Stock
from qglight.harvesting.wanted import Wanted
from qglight.models.selector import Selector

TRADES = {
    "Ships": "The S{n} ship sailed across the ocean in {year}.",
    "Doctors": "The D{n} doctor opened a hospital in {year}.",
    "Mills": "The M{n} mill first ground wheat in {year}.",
}


def lines(name, count, first=0):
    return "\n\n".join(TRADES[name].format(n=n, year=1500 + n) for n in range(first, first + count))


BOOK = "# Trades\n\n" + "\n\n".join(
    f"## {name}\n\n{lines(name, 12, 20 * at)}" for at, name in enumerate(TRADES)
)


class Given(Author):
    """Asks the questions whose answer's sentence is in a passage."""

    judged = False

    def __init__(self, *asked):
        self.asked = asked

    def write(self, passages, wanted, counts):
        for passage in passages:
            found = (Item(passage, q, a) for sentence, q, a in self.asked if sentence in passage.text)
            yield {passage: list(found)}


@pytest.fixture(scope="module")
def harvester():
    return qglight.Harvester()


@pytest.fixture
def tried(monkeypatch):
    """The items for which options were sought. Each gets some, unless its question has a 7, and any is a statement."""
    items = []

    def finish(self, item, wanted):
        items.append(item)
        good = wanted.choices and "7" not in item.question
        return replace(item, choices=(item.answer, "x", "y", "z") if good else ()).scored(fairness=0.8)

    def statement(self, item, truth):
        said = {"question": f"So: {item.question}", "answer": str(truth), "answer_start": None}
        return replace(item, **said, kind="true-false", choices=("True", "False"), evidence=item.sentence)

    monkeypatch.setattr(Stock, "finish", finish)
    monkeypatch.setattr(Stock, "statement", statement)
    return items


@pytest.fixture
def written(monkeypatch):
    """The answers that the writer was asked about."""
    examples, write = [], EchoWriter.write
    monkeypatch.setattr(
        EchoWriter, "write", lambda self, some, *how: examples.extend(some) or write(self, some, *how)
    )
    return examples


@pytest.fixture
def make(harvester, tried, monkeypatch):
    parts = harvester._parts

    def run(text, count=10, author=None, journal=None, step=float, arrive=id, **wanted):
        Path("a.md").write_text(text)
        monkeypatch.setattr(harvester, "_parts", parts._replace(author=author or parts.author))
        wanted = Wanted(count, quiz=True, choices=4, **wanted)
        with harvester.run(harvester.read(["a.md"]), wanted, journal, step, arrive) as found:
            return list(found.items), found

    return run


def test_a_third_at_most_are_blanks_and_definitions(make, monkeypatch):
    monkeypatch.setattr(composer, "_value", lambda item, _: 0.1 if kind_of(item) == "question" else 1)
    items, found = make(f"{CHAPTER}\n{lines('Mills', 20)}", 9)
    assert Counter(map(kind_of, items))["question"] == 6 and len(items) == 9 and not found.summary.notes
    assert {item.kind for item in items} <= {"question", "blank"}
    assert "blank" not in {item.kind for item in make(f"{CHAPTER}\n{lines('Mills', 20)}", blanks=False)[0]}


def test_the_count_matters_more_than_the_third_and_it_says_so(make):
    items, found = make(CHAPTER, 6, Given(("Suez", "When did the Suez Canal open?", "1869")))
    assert len(items) == 6 and found.summary.notes == [
        "5 of the 6 items are blanks or definitions, since the text gave too few sound questions."
    ]


def test_named_kinds_share_the_count(make, written):
    assert [item.kind for item in make(CHAPTER, 4, kinds=("blank",))[0]] == ["blank"] * 4 and not written
    items, _ = make(
        f"{CHAPTER}\n{lines('Mills', 20)}", 8, kinds=("definition", "true-false", "blank", "question")
    )
    assert Counter(map(kind_of, items)) == dict.fromkeys(["question", "true-false", "blank", "definition"], 2)
    items, found = make(BOOK, 4, kinds=("question", "blank"))
    assert len(items) == 4 and found.summary.notes == [
        "Too few items of the kind “blank” were found: 0 of 2."
    ]


def test_half_of_the_statements_are_false_in_an_order_that_the_seed_decides(make):
    keys = [tuple(item.answer for item in make(BOOK, kinds=("true-false",), seed=s)[0]) for s in (0, 0, 1, 2)]
    assert all(key.count("False") == key.count("True") == 5 for key in keys)
    assert keys[0] == keys[1] and len(set(keys)) == 3
    assert 12 <= [item.answer for item in make(BOOK, None, kinds=("true-false",))[0]].count("False") <= 24


@pytest.mark.parametrize(
    ("question", "answer", "defines"),
    [
        ("What is a levee?", "a bank that floods build", True),
        ("In geology, what are river terraces?", "the old floors of a valley", True),
        ("What does erosion refer to?", "the wearing away of rock", True),
        ("What is erosion defined as?", "the wearing away of rock", True),
        ("What is the capital?", "Riga", False),
        ("What is the function of a levee?", "to hold floods back", False),
        ("What is a levee made of?", "sand and fine mud", False),
    ],
)
def test_a_bare_question_is_a_definition(question, answer, defines):
    assert asks_a_meaning(question, answer) == defines


def test_it_covers_the_sections_and_is_in_the_texts_order(make):
    arrived = []
    items, _ = make(BOOK, 6, arrive=arrived.append)
    assert [item.section.split(" > ")[-1] for item in items] == [name for name in TRADES for _ in range(2)]
    assert sorted(arrived, key=lambda item: item.line) == items


@pytest.mark.parametrize("lead", ["By the end of this section, you will be able to:\n\n", ""])
def test_it_covers_the_stated_objectives_and_asks_nothing_on_their_list(make, lead):
    aims = f"{lead}- Describe the hospital of a doctor\n- Explain how a ship sailed the ocean\n\n"
    text = "\n\n".join(
        [lines("Mills", 15), lines("Doctors", 1, 20), lines("Mills", 15, 30), lines("Ships", 1, 50)]
    )
    items, found = make(aims + text, 3)
    assert {"1520", "1550"} < {item.answer for item in items} and found.summary.covered == (2, 2)
    assert "2 of the 2 stated objectives" in str(found.summary)
    assert all(item.answer.isdigit() for item in make(aims + text, None)[0])


def test_what_the_summary_repeats_comes_before_an_example(make):
    facts = "Orla Fenn", "Ida Marsh", "Piet Vos"
    text = (
        "# Locks\n\nThe great canal was planned by Orla Fenn.\n\nThe tall bridge was painted by Ida Marsh.\n\n"
        "For example, the small boat was rowed by Piet Vos.\n\n## Summary\n\nFenn planned the great canal well."
    )
    asked = zip(
        facts,
        ["Who planned the canal?", "Who painted the bridge?", "Who rowed the boat?"],
        facts,
        strict=True,
    )
    author = Given(*asked)
    assert [{item.answer for item in make(text, n, author)[0]} for n in (1, 2)] == [
        {*facts[:1]},
        {*facts[:2]},
    ]


@pytest.mark.parametrize(
    ("focus", "sections"),
    [
        ("wheat", {"Mills"}),
        ("physicians", {"Doctors"}),
        ("Describe the vessels of the sea; hospitals", {"Ships", "Doctors"}),
    ],
)
def test_the_focus_may_be_in_other_words(make, written, focus, sections):
    items, found = make(BOOK, 4, focus=focus)
    assert {item.section.split(" > ")[-1] for item in items} == sections and not found.summary.notes
    assert len(written) <= 12 * len(sections)


def test_it_says_where_the_text_falls_short_of_the_focus(make):
    items, found = make(BOOK, 14, focus="wheat, the French Revolution")
    assert len(items) == 14 and sum("wheat" in item.question for item in items) == 12
    assert "nothing on “the French Revolution”" in found.summary.notes[0]
    assert found.summary.notes[1] == "The focus gave 12 of the items. The rest are on other parts."
    assert len(make(BOOK, None, focus="wheat")[0]) == 12
    assert "No item is on" in make(BOOK, 1, focus="wheat; hospitals")[1].summary.notes[0]


def test_a_focus_is_split_as_teachers_type_it():
    typed = "1. Compare ships, boats and rafts\r\n- tides, waves, and U.S. ports; Locks.\n\n• Weirs"
    assert topics_in(typed) == [
        "Compare ships, boats and rafts",
        "tides",
        "waves",
        "U.S. ports",
        "Locks",
        "Weirs",
    ]


@pytest.mark.parametrize("count", [3, None])
def test_no_item_answers_another(make, count):
    asked = [
        ("Heat ruins a catalyst.", "What ruins a catalyst?", "Heat"),
        ("Platinum is the catalyst in cars.", "Which metal is the catalyst in cars?", "Platinum"),
        ("Orla Fenn built the Brisk mill.", "Who built the Brisk mill?", "Orla Fenn"),
        ("Orla Fenn died of fever.", "Of what did Orla Fenn die?", "fever"),
    ]
    text = "A **catalyst** is a substance that speeds up a chemical reaction.\n\n"
    items, found = make(text + "\n\n".join(one[0] for one in asked), count, Given(*asked))
    for answer in ("catalyst", "Orla Fenn"):
        shown = [item for item in (*items, *found.spares) if answer in f"{item.question} {item.answer}"]
        assert shown and (len(shown) == 1 or answer not in {item.answer for item in shown})


def test_the_count_is_given_with_options_where_they_can_be_had(make):
    assert sum(bool(item.choices) for item in make(lines("Mills", 20), 18)[0]) == 18
    items, found = make(lines("Mills", 20), 30)
    assert len(items) == 20 and found.summary.notes[0].startswith("For 2 of the items, too few good options")


def test_a_question_that_hints_at_its_answer_gives_way(make):
    text = "The check valve checks the flow of water. The gate valve stops the flow of steam."
    asked = [
        ("valve", "Which valve checks the water?", "check valve"),
        ("valve", "Which valve stops the steam?", "gate valve"),
    ]
    for order in (asked, asked[::-1]):
        assert [item.answer for item in make(text, 1, Given(*order))[0]] == ["gate valve"]


def test_fairer_options_win(make, monkeypatch):
    def finish(self, item, wanted):
        return replace(item, choices=(item.answer, "x")).scored(fairness=0.9 if item.answer == fair else 0.1)

    monkeypatch.setattr(Stock, "finish", finish)
    for fair in ("1500", "1501"):
        assert [item.answer for item in make(lines("Mills", 2), 1)[0]] == [fair]


@pytest.mark.parametrize(("length", "count"), [(135, 5), (400, 5), (400, 20)])
def test_the_work_is_in_step_with_the_count_and_little_comes_before_the_first_item(
    make, written, tried, monkeypatch, length, count
):
    done, compared, told = [], [], giveaways.Clues.are_told_by
    monkeypatch.setattr(giveaways.Clues, "are_told_by", lambda *both: compared.append(1) or told(*both))
    monkeypatch.setattr(Selector, "_read", lambda self, passages: [[] for _ in passages])
    monkeypatch.setattr(Stock, "term", lambda self, item: None)
    items, _ = make(lines("Mills", length), count, arrive=lambda _: done.append((len(written), len(tried))))
    assert len(items) == count and done[0][0] == 4 and done[0][1] <= 3
    assert len(written) == 4 * count and len(tried) <= 2 * count and len(compared) <= count


def test_the_selector_reads_a_passage_once_while_it_is_held(harvester, monkeypatch):
    passages, read, real = [Passage(f"It rained {n} days.", "a") for n in range(3)], [], Selector._read
    monkeypatch.setattr(Selector, "_read", lambda self, some: read.append(len(some)) or real(self, some))
    assert harvester.selector.select(passages[:2]) == harvester.selector.select(passages)[:2]
    del passages
    harvester.selector.select([Passage("It rained 0 days.", "a")])
    assert read == [2, 1, 1]


def test_a_quiz_that_was_stopped_goes_on_and_writes_nothing_twice(make, written):
    shares = []
    whole, _ = make(BOOK, 6, step=shares.append)
    assert shares == sorted(shares) and shares[0] == 0 and 0.9 < shares[-1] <= 1
    once = len(written)

    def stop(share):
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        make(BOOK, 6, journal=Path("work"), step=stop)
    assert once < len(written) < 2 * once
    assert make(BOOK, 6, journal=Path("work"))[0] == whole and len(written) == 2 * once


def test_an_llm_gets_a_request_for_each_item(make):
    text = "\n\n".join(f"## Part {n}\n\nThe M{n * 10} Mill opened in {1500 + n}." for n in range(7))
    text += "\n\n" + text.replace("0 Mill", "1 Mill").replace("Part", "Later part")
    with chat_server() as server:
        items, _ = make(text, 5, LLM("tiny", server.url))
    assert (
        len(items) == len({re.search(r"M\d+", seen.text)[0] for seen in server.seen}) == len(server.seen) == 5
    )


def test_the_flags_make_a_quiz(cli, tried):
    Path("a.md").write_text(BOOK)
    flags = "--kinds=True/False, questions", "--focus=wheat", "--focus=volcanoes", "--count=4"
    assert "nothing on “volcanoes”" in cli("harvest", "a.md", "--output=a.jsonl", *flags).err
    rows = read_jsonl("a.jsonl")
    assert sorted(row["kind"] for row in rows) == ["question"] * 2 + ["true-false"] * 2
    assert all("wheat" in row["question"] for row in rows)
    assert "'essay' is no kind" in cli("harvest", "a.md", "--output=b.xml", "--kinds=essay", status=2).err
    assert (
        "turned off" in cli("harvest", "a.md", "--output=b.xml", "--kinds=blank", "--no-blanks", status=2).err
    )


def test_two_items_with_one_named_answer_give_each_other_away():
    def clues(text, question):
        return clues_of(
            Item(Passage(text, "a"), question, "the Orvane limit", text.index("the Orvane")), None
        )

    shown = Shown()
    shown.add(clues("A kiln cracks at the Orvane limit.", "At what point does a kiln crack?"))
    assert shown.clash(clues("The top heat is the Orvane limit.", "What is the top heat called?"))
