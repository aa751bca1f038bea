"""The server on a full disk, among damaged files, on Windows and on Apple's GPU. All four are simulated."""

import errno
import mimetypes
import shutil
import threading
from pathlib import Path

import pytest
import torch
from helpers import hold_open
from test_serve import ROW, TEXT, edit, finished, harvester, serving, upload  # noqa: F401
from test_stored_quizzes import REVIEWED, STORED, UNMADE

from qglight.harvesting.harvester import Harvester
from qglight.models.generator import QuestionGenerator
from qglight.serve import store

FILE, ADDRESS = Path(f"data/{REVIEWED}.json"), f"/api/quizzes/{REVIEWED}"


@pytest.fixture
def client(harvester):  # noqa: F811
    shutil.copytree(STORED / "quizzes", "data", ignore=shutil.ignore_patterns(f"{UNMADE}*"))
    with serving(harvester) as client:
        yield client


def fill_disk(patch):
    def refuse(path, text):
        raise OSError(errno.ENOSPC, "No space left on device", str(path))

    patch.setattr(store, "write_text", refuse)


def test_on_a_full_disk_a_change_is_refused_with_the_cause_and_nothing_is_lost(client, monkeypatch):
    quiz = client.get(ADDRESS).json()
    with monkeypatch.context() as patch:
        fill_disk(patch)
        for answer in (edit(client, quiz), client.post("/api/quizzes?name=notes.txt", content=TEXT)):
            assert answer.status_code == 507 and "disk is full" in answer.json()["detail"]
    assert client.get(ADDRESS).json() == quiz and list(Path("data").iterdir()) == [FILE]
    assert edit(client, quiz).is_success


def test_a_quiz_that_cannot_be_stored_has_failed_until_the_next_server_makes_it(harvester, monkeypatch):  # noqa: F811
    shutil.copytree(STORED / "quizzes", "data")
    with monkeypatch.context() as patch:
        fill_disk(patch)
        with serving(harvester) as client:
            quiz = finished(client, UNMADE)
            assert quiz["state"] == "failed" and "Free some space" in quiz["notes"][0]
            assert [listed["state"] for listed in client.get("/api/quizzes").json()] == ["failed", "ready"]
    with serving(harvester) as client:
        assert finished(client, UNMADE)["state"] == "ready"


@pytest.mark.parametrize(
    ("damage", "named", "advice"),
    [
        (lambda content: content[: content.index("🙂".encode()) + 2], True, "Restore it"),
        (lambda content: b"", False, "Restore it"),
        (lambda content: b"[]", False, "Restore it"),
        (lambda content: content.replace(b'"format":1', b'"format":99'), True, "Upgrade"),
    ],
)
def test_a_damaged_quiz_stays_on_the_list_and_untouched_until_it_is_deleted(client, damage, named, advice):
    quiz = client.get(ADDRESS).json()
    FILE.write_bytes(content := damage(FILE.read_bytes()))
    [listed] = client.get("/api/quizzes").json()
    assert (listed["id"], listed["state"], listed["name"] == "valley.md") == (REVIEWED, "failed", named)
    assert advice in client.get(ADDRESS).json()["notes"][0] and advice in edit(client, quiz).json()["detail"]
    assert FILE.read_bytes() == content
    assert client.delete(ADDRESS).is_success and client.get("/api/quizzes").json() == []


def test_a_quiz_that_is_open_elsewhere_is_stored_once_it_is_closed(client, monkeypatch):
    quiz = client.get(ADDRESS).json()
    hold_open(monkeypatch, FILE.name, times=6)  # more than one request's attempts, and less than two's
    assert "Close any program" in edit(client, quiz, question="Why?").json()["detail"]
    assert edit(client, quiz, question="Why?").is_success
    assert client.get(ADDRESS).json()["entries"][0]["item"]["question"] == "Why?"


def test_the_page_has_its_types_whatever_the_system_says(harvester, monkeypatch):  # noqa: F811
    mimetypes.init()
    for ending in (".js", ".css", ".html"):
        monkeypatch.setitem(mimetypes.types_map, ending, "text/plain")
    with serving(harvester) as client:
        found = [
            client.get(path).headers["content-type"] for path in ("/page/app.js", "/page/style.css", "/")
        ]
    assert [kind.partition(";")[0] for kind in found] == ["text/javascript", "text/css", "text/html"]


def test_on_apples_gpu_the_models_run_on_one_thread(harvester, monkeypatch):  # noqa: F811
    threads = []

    def watch(kind, name):
        def watched(*arguments, real=getattr(kind, name), **options):  # noqa: B008
            threads.append(threading.get_ident())
            return real(*arguments, **options)

        monkeypatch.setattr(kind, name, watched)

    for method in ((QuestionGenerator, "generate"), (Harvester, "run"), (Harvester, "ask")):
        watch(*method)
    monkeypatch.setattr(harvester, "device", torch.device("mps"))
    with serving(harvester) as client:
        quiz = finished(client, upload(client))
        selection = {"passage": 0, "start": 25, "end": 29}
        client.post(f"/api/quizzes/{quiz['id']}/entries", json=selection).raise_for_status()
        client.post("/api/generate", json=ROW).raise_for_status()
    assert len(threads) >= 3 and len(set(threads)) == 1
