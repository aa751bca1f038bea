"""Quizzes that a released server stored open with every edit."""

import json
import shutil

import pytest
from helpers import ROOT, read_json, read_jsonl
from test_serve import edit, finished, harvester, serving  # noqa: F401

STORED = ROOT / "tests/stored/format-2"
REVIEWED, UNMADE = "1cae8a553ad94142af9fa4ce3dabb243", "4786e52082fd4898be8afcdf4ffd0001"


@pytest.fixture
def client(harvester):  # noqa: F811
    shutil.copytree(STORED / "quizzes", "data")
    with serving(harvester) as client:
        yield client


def exported(client, format):
    answer = client.get(f"/api/quizzes/{REVIEWED}/export", params={"format": format})
    return answer.raise_for_status().text


def pick(rows, *fields):
    return [[row[field] for field in fields] for row in rows]


def test_a_reviewed_quiz_opens_with_every_entry_in_its_order(client):
    then, now = read_json(STORED / f"quizzes/{REVIEWED}.json"), client.get(f"/api/quizzes/{REVIEWED}").json()
    assert pick([now], "name", "state", "made") == pick([then], "name", "state", "made")
    assert pick(now["passages"], "text") == pick(then["passages"], "text")
    assert pick(now["entries"], "id", "status") == pick(then["entries"], "id", "status")
    items = [[entry["item"] for entry in quiz["entries"]] for quiz in (now, then)]
    fields = ("question", "answer", "choices", "kind")
    assert pick(items[0], *fields) == pick(items[1], *fields)


def test_a_reviewed_quiz_exports_with_every_edit(client):
    items, rows = ([json.loads(line) for line in exported(client, f).splitlines()] for f in ("jsonl", "rows"))
    fields = ("question", "answer", "choices", "kind", "context", "source", "line", "title", "section")
    assert pick(items, *fields) == pick(read_jsonl(STORED / "quiz-export.jsonl"), *fields)
    fields = ("title", "context", "question", "answer", "answer_start")
    assert pick(rows, *fields) == pick(read_jsonl(STORED / "quiz-rows.jsonl"), *fields)
    for format in ("moodle", "html", "csv"):
        text = exported(client, format)
        assert "sold to Zoë Marsh?" in text and "1911" in text and "“deposition” mean" not in text


def test_a_reviewed_quiz_keeps_every_edit_when_it_is_stored_in_todays_format(client):
    before, quiz = exported(client, "jsonl"), client.get(f"/api/quizzes/{REVIEWED}").json()
    assert quiz["format"] == 1 and edit(client, quiz).is_success
    now = read_json(f"data/{REVIEWED}.json")
    assert pick(now["entries"], "id", "status", "item") == pick(quiz["entries"], "id", "status", "item")
    assert now["format"] == 2 and exported(client, "jsonl") == before


def test_a_quiz_that_was_not_yet_made_is_made(client):
    quiz = finished(client, UNMADE)
    assert quiz["state"] == "ready" and quiz["entries"] and "Orla Fenn" in quiz["passages"][0]["text"]
