"""A quiz that is reviewed while it is being made, and the spares that replace its items."""

import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from test_serve import edit, finished, harvester, serving, upload  # noqa: F401

from qglight import Item, Passage
from qglight.harvesting.pipeline import Harvest
from qglight.harvesting.quizzes.stock import Stock
from qglight.harvesting.summary import Summary
from qglight.serve.store import Plan, Quiz, Store

LOCKS = "\n\n".join(f"The Brisk Lock {n} opened in {1900 + n}." for n in range(6))
FACTS = [
    "The Suez Canal opened in 1869.",
    "The Kelby Mill employed 140 weavers.",
    "The Orsk ferry carries 85 passengers.",
    "The Tessel Bridge fell in 1931.",
]


class Script:
    """Makes a quiz on five `LOCKS`, out of order, with the sixth as a spare. A step waits until it is `let`."""

    def __init__(self, harvester, monkeypatch):  # noqa: F811
        self.real, self.steps, self.begun, self.fault = (
            harvester.run,
            threading.Semaphore(0),
            threading.Event(),
            None,
        )
        self.let = self.steps.release
        monkeypatch.setattr(
            harvester, "run", lambda *given: (self.run if given[1].count else self.real)(*given)
        )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.let(99)

    @contextmanager
    def run(self, passages, wanted, journal, step, arrive):
        self.wanted = wanted
        self.begun.set()
        items = [
            Item(passage, f"When did Lock {n} open?", str(1900 + n), len(passage.text) - 5)
            for n, passage in enumerate(passages)
        ]
        for done, n in enumerate((4, 1, 3, 0, 2, None)):
            while not self.steps.acquire(timeout=0.02):
                step(done / 6)
            step(done / 6)
            if self.fault:
                raise self.fault
            if n is not None:
                arrive(items[n])
        summary = Summary(wanted, notes=["The text does not cover “tides”."])
        yield Harvest(iter(items[:5]), iter(passages), summary, items[5:])


@pytest.fixture
def script(harvester, monkeypatch):  # noqa: F811
    with Script(harvester, monkeypatch) as script:
        yield script


@pytest.fixture
def client(harvester, script):  # noqa: F811
    with serving(harvester) as client:
        yield client


def begun(client, script):
    """The quiz once two items have arrived, the first of which is then rewritten."""
    name = upload(client, LOCKS)
    script.let(2)
    for _ in range(1200):
        if len((quiz := client.get(f"/api/quizzes/{name}").json())["entries"]) == 2:
            edit(client, quiz, question="Mine?").raise_for_status()
            return name
        time.sleep(0.02)
    pytest.fail("no items arrived")


def locks(quiz):
    return [entry["passage"] for entry in quiz["entries"] if entry["status"] != "spare"]


def spare(client, name, number=0):
    return client.post(f"/api/quizzes/{name}/entries", json={"instead_of": number})


def test_what_the_reviewer_adds_meanwhile_stays_behind_its_item_and_nothing_conflicts(client, script):
    name = begun(client, script)
    added = client.post(f"/api/quizzes/{name}/entries", json={"passage": 5, "words": "Brisk"}).json()
    edit(client, {"id": name, "revision": 1, "entries": [added]}, after=1).raise_for_status()
    script.let(4)
    quiz = finished(client, name)
    assert locks(quiz) == [0, 1, 5, 2, 3, 4] and quiz["revision"] == 2
    assert quiz["entries"][5]["item"]["question"] == "Mine?"


def test_the_next_server_goes_on_without_repeating_or_losing_an_item(harvester, script):  # noqa: F811
    with serving(harvester) as client:
        name = begun(client, script)
    with serving(harvester) as client:
        script.let(99)
        quiz = finished(client, name)
    assert locks(quiz) == [0, 1, 2, 3, 4] and quiz["entries"][4]["item"]["question"] == "Mine?"


@pytest.mark.parametrize("cause", ["You stopped", "The LLM does not answer"])
def test_a_quiz_that_is_cut_short_keeps_what_has_arrived(client, script, cause):
    name = begun(client, script)
    if "LLM" in cause:
        script.fault = ConnectionError(cause)
    else:
        client.post(f"/api/quizzes/{name}/stop").raise_for_status()
    script.let(4)
    client.post(
        "/api/harvest", json={"text": LOCKS}
    ).raise_for_status()  # it waits for the quiz's work to end
    quiz = finished(client, name)
    assert (quiz["state"], locks(quiz)) == ("ready", [1, 4]) and quiz["notes"][0].startswith(cause)
    assert "Mine?" in client.get(f"/api/quizzes/{name}/export?format=html").text
    assert [path.name for path in Path("data").iterdir()] == [f"{name}.json"]


def test_a_spare_gets_options_once_and_more_are_written(client, script, harvester, monkeypatch):  # noqa: F811
    asked = []

    def finish(passages, item, wanted):
        asked.append(item.answer)
        assert item.passage in passages
        return replace(item, choices=() if item.answer == "1900" else (item.answer, "1066"))

    monkeypatch.setattr(harvester, "finish", finish)
    name = begun(client, script)
    assert "once the quiz is made" in spare(client, name).json()["detail"]
    client.post(f"/api/quizzes/{name}/stop")
    assert "unknown" in spare(client, name, 99).json()["detail"]
    given = []
    for revision in range(1, 5):
        entry = spare(client, name, 1).json()
        assert spare(client, name, 1).json() == entry
        edit(client, {"id": name, "revision": revision, "entries": [entry]}).raise_for_status()
        given.append((entry["passage"], bool(entry["item"]["choices"])))
    assert given == [(2, True), (3, True), (5, True), (0, False)] and asked.count("1902") == 1
    assert "no other question" in spare(client, name, 1).json()["detail"]


def test_a_finished_quizs_own_spares_come_first(client, script):
    script.let(6)
    name = finished(client, upload(client, LOCKS))["id"]
    assert spare(client, name).json()["item"]["question"] == "When did Lock 5 open?"


def test_kinds_and_a_focus_reach_the_quiz_and_a_statement_is_replaced(harvester, monkeypatch):  # noqa: F811
    def statement(stock, item, truth):
        fields = {"kind": "true-false", "choices": ("True", "False"), "evidence": item.sentence}
        return Item(item.passage, "Not so: " * (not truth) + item.sentence, str(truth), score=1, **fields)

    monkeypatch.setattr(Stock, "statement", statement)
    text, focus = "\n\n".join(FACTS), "ferry; quantum chromodynamics"
    with serving(harvester) as client:
        asked = {"text": text, "count": 1, "kinds": ["true-false"], "focus": focus}
        found = client.post("/api/harvest", json=asked).raise_for_status().json()
        assert [(item["kind"], item["context"]) for item in found["pairs"]] == [("true-false", FACTS[2])]
        assert "quantum chromodynamics" in found["notes"][0]

        query = {"name": "a.txt", "count": 1, "kind": "true-false", "focus": focus}
        quiz = finished(client, client.post("/api/quizzes", params=query, content=text).json()["id"])
        assert quiz["notes"] == found["notes"] and locks(quiz) == [2]
        item = spare(client, quiz["id"]).raise_for_status().json()["item"]
        assert (item["kind"], item["choices"]) == ("true-false", ["True", "False"]) and item[
            "context"
        ] != FACTS[2]


def test_a_new_spare_answers_no_item_that_stays(harvester):  # noqa: F811
    texts = [
        FACTS[0],
        "A wheel was built for Orla Fenn.",
        "A weir held back the river for Orla Fenn in 1830.",
        FACTS[3],
    ]
    quiz = Quiz(
        name="a", suffix="", plan=Plan(), state="ready", passages=[Passage(text, "a") for text in texts]
    )
    quiz.add(Item(quiz.passages[0], "When did the canal open?", "1869"), "open")
    quiz.add(Item(quiz.passages[1], "Who got a wheel?", "Orla Fenn", 22), "open")
    Store(Path("data")).write(quiz)
    with serving(harvester) as client:
        assert spare(client, quiz.id).json()["passage"] == 3
        assert len(client.get(f"/api/quizzes/{quiz.id}").json()["entries"]) == 3
