"""The server, on a port of loopback."""

import os
import re
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import uvicorn
from helpers import CHAPTER, read_jsonl, served
from stand_ins import COMMAND

import qglight
from qglight.io.reader import read_rows
from qglight.models.judging import open_judge
from qglight.serve.app import listen, make_app
from qglight.serve.guard import MAX_JSON, MAX_UPLOAD, Access
from qglight.serve.store import Store

ROW = {"context": "The Suez Canal opened in 1869.", "answer": "1869"}
TEXT = "The Suez Canal opened in 1869.\n\nOrla Fenn built the mill 🙂 in Riga in 1902."
TOKEN = "a-secret-of-some-length"


@pytest.fixture(scope="module")
def harvester():
    return qglight.Harvester()


@contextmanager
def serving(harvester, **access):
    app, listener = (
        make_app(harvester, Store(Path("data").absolute()), Access(**access)),
        listen("127.0.0.1", 0),
    )
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    (thread := threading.Thread(target=server.run, args=([listener],))).start()
    try:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture
def client(harvester):
    with serving(harvester) as client:
        yield client


def finished(client, name):
    for _ in range(1200):
        if (quiz := client.get(f"/api/quizzes/{name}").json())["state"] != "working":
            return quiz
        time.sleep(0.05)
    pytest.fail("the quiz was never finished")


def upload(client, text=TEXT, name="notes.txt"):
    return client.post("/api/quizzes", params={"name": name}, content=text).json()["id"]


def edit(client, quiz, **changes):
    first = quiz["entries"][0]
    fields = {name: first["item"][name] for name in ("question", "answer", "choices")}
    entries = [{"id": first["id"], "status": "kept", **fields, **changes}]
    return client.put(
        f"/api/quizzes/{quiz['id']}/entries", json={"revision": quiz["revision"], "entries": entries}
    )


def test_the_api_gives_what_the_library_gives_however_many_ask(client, harvester, monkeypatch):
    monkeypatch.setattr(harvester, "judge", open_judge())
    rows = [ROW | {"answer": answer} for answer in ("1869", "The Suez Canal", "Suez")]
    asked = [("generate", row) for row in rows] + [("judge", ROW | {"question": "When did it open?"})]
    asked.append(("harvest", {"text": TEXT}))

    def post(pair):
        return client.post(f"/api/{pair[0]}", json=pair[1]).json()

    *generated, judged, harvested = serial = list(map(post, asked))
    assert [r["prediction"] for r in generated] == [qglight.load().ask(**row) for row in rows]
    assert judged["quality"] == next(qglight.judge([asked[3][1]]))["quality"]
    assert (
        [p["question"] for p in harvested["pairs"]]
        == [p.question for p in harvester.harvest(texts=TEXT)]
        != []
    )
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(post, asked * 3)) == serial * 3
    assert len(post(("harvest", {"text": TEXT, "choices": 3}))["pairs"][0]["choices"]) == 3
    assert {"/api/generate", "/api/harvest", "/api/judge"} <= client.get("/openapi.json").json()[
        "paths"
    ].keys()


def test_harvests_under_way_hold_up_no_question(client, harvester, monkeypatch):
    begun, done = threading.Event(), threading.Event()
    monkeypatch.setattr(harvester.author, "write", lambda *given: (begun.set(), done.wait(60))[:0])
    with ThreadPoolExecutor(4) as pool:
        waiting = [pool.submit(client.post, "/api/harvest", json={"text": TEXT}) for _ in range(4)]
        assert begun.wait(60) and client.post("/api/generate", json=ROW).status_code == 200
        assert not any(harvest.done() for harvest in waiting)
        done.set()


def test_bad_input_gets_its_cause(client):
    json_type = {"Content-Type": "application/json"}
    for path, request, status, cause in [
        ("generate", {"json": ROW | {"answer": "Riga"}}, 422, "not in the context"),
        ("generate", {"json": {"context": "a"}}, 422, "answer: Field required"),
        ("generate", {"json": ROW | {"count": 0}}, 422, "count"),
        ("generate", {"content": b"{", "headers": json_type}, 422, "JSON"),
        (
            "generate",
            {"content": rb'{"context": "a \ud800", "answer": "a"}', "headers": json_type},
            422,
            "context",
        ),
        ("generate", {"data": ROW}, 422, "Content-Type"),
        ("generate", {"content": b" " * (MAX_JSON + 1)}, 413, "limit of 4 MB"),
        ("generate", {"content": iter([b" " * MAX_JSON, b" "])}, 413, "limit of 4 MB"),
        ("judge", {"json": ROW | {"question": " "}}, 422, "question is empty"),
        ("harvest", {"json": {"text": " "}}, 422, "no "),
        ("harvest", {"json": {"text": TEXT, "path": "a.txt"}}, 422, "path"),
        ("harvest", {"json": {"text": TEXT, "kinds": ["essay"]}}, 422, "'essay' is no kind of item"),
        ("quizzes?name=a.txt&kind=essay", {"content": b"a"}, 422, "'essay' is no kind of item"),
        (f"quizzes?name=a.txt&focus={'é' * 4001}", {"content": b"a"}, 422, "4,000 characters at most"),
        ("quizzes?name=a.exe", {"content": b"a"}, 422, "a.exe is not PDF"),
        ("quizzes?name=a.txt&choices=1", {"content": b"a"}, 422, "from 2 to 8"),
        ("quizzes?name=a.txt", {"content": iter([b" " * MAX_UPLOAD, b" "])}, 413, "limit of 50 MB"),
        (f"quizzes/{'0' * 32}/entries", {"json": {"passage": 0, "start": 0, "end": 1}}, 404, "no such quiz"),
    ]:
        response = client.post(f"/api/{path}", **request)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text
    assert list(Path("data").iterdir()) == []


def test_other_hosts_and_pages_are_refused(client):
    for headers in ({"Host": "example.org"}, {"Host": "localhost.example.org"}, {"Host": "192.0.2.1"}):
        assert client.get("/", headers=headers).status_code == 403
    for origin in ("http://example.org", "null", "http://127.0.0.1:1"):
        assert client.post("/api/generate", json=ROW, headers={"Origin": origin}).status_code == 403
    page = client.get("/", headers={"Host": "localhost:8000", "Origin": "http://localhost:8000"})
    assert page.status_code == 200 and "default-src 'self'" in page.headers["Content-Security-Policy"]


def test_beyond_loopback_a_token_is_needed(harvester, cli, monkeypatch):
    monkeypatch.delenv("QGLIGHT_TOKEN", raising=False)
    for flag in ("--host=0.0.0.0", "--host=", "--host=::", "--allow-host=quiz.example.org"):
        assert "QGLIGHT_TOKEN" in cli("serve", flag, status=2).err
    with serving(harvester, token=TOKEN, names=("quiz.example.org",)) as client:
        assert client.get("/", headers={"Host": "quiz.example.org"}).status_code == 200
        for given, status in (("", 401), (f"Bearer {TOKEN}x", 401), (f"Bearer {TOKEN}", 200)):
            assert client.get("/api/quizzes", headers={"Authorization": given}).status_code == status


def test_a_busy_port_or_folder_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert (
            "another --port" in cli("serve", "--data=data", f"--port={taken.getsockname()[1]}", status=2).err
        )
    with Store(Path("data")).held():
        assert "another server" in cli("serve", "--data=data", "--port=0", status=2).err


def test_an_uploads_name_is_only_a_label(client):
    Path("secret.txt").write_text("The vault opened in 1999.")
    name = str(Path("secret.txt").absolute())
    quiz = finished(client, upload(client, name=name))
    assert "vault" not in str(quiz) and Path(name).read_text() == "The vault opened in 1999."
    assert (quiz["passages"][0]["source"], quiz["passages"][0]["title"]) == (name, "secret")
    failed = finished(client, upload(client, b"not a PDF", "a.pdf"))
    assert (
        failed["state"] == "failed"
        and "a.pdf" in failed["notes"][0]
        and "data" not in failed["notes"][0].split("/")
    )
    assert client.delete(f"/api/quizzes/{failed['id']}").status_code == 204
    assert [listed["id"] for listed in client.get("/api/quizzes").json()] == [quiz["id"]]


def test_edits_outlive_the_server_and_come_out_as_rows(harvester):
    with serving(harvester) as client:
        quiz = finished(client, upload(client))
        export = f"/api/quizzes/{quiz['id']}/export"
        assert "keep some" in client.get(export, params={"format": "rows"}).json()["detail"]
        assert "must differ" in edit(client, quiz, choices=["1869", "1869"]).json()["detail"]
        assert edit(client, quiz, question="When was <it> dug?").json()["revision"] == 1
        assert edit(client, quiz, question="From an older tab?").status_code == 409
    with serving(harvester) as client:
        Path("rows.jsonl").write_bytes(client.get(export, params={"format": "rows"}).content)
        assert "When was &lt;it&gt; dug?" in client.get(export, params={"format": "html"}).text
        start = quiz["passages"][1]["text"].index("Riga")
        selection = {"passage": 1, "start": start + 1, "end": start + 3}
        item = client.post(f"/api/quizzes/{quiz['id']}/entries", json=selection).json()["item"]
        assert item["answer"] == "Riga" and re.search("[Ww]here|[Ww]hat", item["question"])
    [row] = read_rows("rows.jsonl", questions=True, extra=["rejected"])
    assert (row.question, row.answer) == ("When was <it> dug?", "1869")
    assert row.extra["rejected"] == quiz["entries"][0]["item"]["question"]


def test_a_quiz_that_was_being_made_is_finished_by_the_next_server(harvester, monkeypatch):
    with monkeypatch.context() as patch, serving(harvester) as client:
        patch.setattr("qglight.serve.drafting.Drafter.start", lambda self, quiz: None)
        name = upload(client)
    with serving(harvester) as client:
        assert finished(client, name)["entries"]


@pytest.mark.slow
def test_a_quiz_is_reviewed_in_a_browser():
    """With QGLIGHT_SCREENSHOTS set to a folder, it leaves a picture of each state there."""
    from playwright.sync_api import expect, sync_playwright
    from pypdfium2 import PdfDocument

    def picture(name):
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if folder := os.environ.get("QGLIGHT_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}.png"))

    Path("rivers.md").write_text(CHAPTER.replace("<script>alert(1)</script>", "`<img src=x>` 🙂"))
    program = shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        page, requests, errors = browser.new_page(viewport={"width": 1100, "height": 720}), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        expect.set_options(timeout=60_000)
        cards, asked = page.locator("article"), page.locator("article h2")
        with served(*COMMAND) as address:
            page.goto(address[0])
            page.get_by_role("button", name="Make the quiz").click()
            expect(page.get_by_role("status")).to_contain_text("Choose a file")
            picture("start")
            page.get_by_label("Drop a file").set_input_files("rivers.md")
            page.get_by_label("Questions", exact=True).fill("4")
            page.get_by_role("button", name="Make the quiz").click()
            expect(page.get_by_role("progressbar")).to_be_visible()
            picture("working")
            expect(page.get_by_role("progressbar")).to_be_hidden()
            expect(cards).to_have_count(4)
            first = asked.all_inner_texts()
            assert cards.first.locator("mark").inner_text() == cards.first.locator(".right").inner_text()

            page.keyboard.press("e")
            page.get_by_role("textbox", name="Question").fill("Is <b>this</b> & {that} mine?")
            picture("editing")
            page.keyboard.press("Enter")
            expect(asked.first).to_have_text("Is <b>this</b> & {that} mine?")
            for key in ("ArrowDown", "x", "r", "ArrowDown", "x", "u"):
                page.keyboard.press(key)
            cards.nth(3).get_by_role("button", name="Keep").click()
            expect(page.locator("#tally")).to_have_text("2 of 3 kept")
            assert asked.nth(2).inner_text() not in first
            picture("review")

            page.get_by_text("The whole text").click()
            page.locator("#whole .passage").last.evaluate(
                """(paragraph) => {
                    const text = paragraph.firstChild, at = text.data.indexOf("74");
                    getSelection().setBaseAndExtent(text, at, text, at + 2);
                }"""
            )
            expect(page.locator("#ask")).to_have_text("Ask about “74”")
            picture("selecting")
            page.locator("#ask").click()
            expect(cards.nth(4).locator("mark")).to_have_text("74")
            page.keyboard.press("a")
            page.get_by_label("Words of the passage").fill("suez canal")
            picture("asking")
            page.keyboard.press("Enter")
            expect(cards.nth(5).locator("mark")).to_have_text("Suez Canal")
            reviewed = asked.all_inner_texts()
            page.reload()
            expect(asked).to_have_text(reviewed)

        page.keyboard.press("x")
        expect(page.get_by_role("status")).to_contain_text("does not answer")
        picture("stopped")
        with served(*COMMAND, port=address[1]):
            page.reload()
            expect(asked).to_have_text(reviewed)
            page.set_viewport_size({"width": 360, "height": 720})
            picture("phone")
            page.get_by_label("Format").select_option("jsonl")
            with page.expect_download() as download:
                page.get_by_role("button", name="Export").click()
            exported = read_jsonl(download.value.path())
            page.get_by_label("Format").select_option("html")
            with page.expect_download() as download:
                page.get_by_role("button", name="Export").click()
            sheet = browser.new_page()
            sheet.set_content(download.value.path().read_text(encoding="utf-8"))
            *_, key = PdfDocument(sheet.pdf())
            assert key.get_textpage().get_text_range().startswith("Key")
            page.get_by_role("link", name="qglight").click()
            page.get_by_label("Or paste the text").fill(
                "Das ist ein deutscher Satz, und er ist nicht auf Englisch."
            )
            picture("phone-start")
            page.get_by_role("button", name="Make the quiz").click()
            expect(page.get_by_role("link", name="Try another document")).to_be_visible()
            picture("failed")
        assert not page.locator("img").count()
    assert [row["question"] for row in exported] == [reviewed[0], *reviewed[2:]] and reviewed[1] == first[1]
    assert not errors and all(url.removeprefix("blob:").startswith(address[0]) for url in requests)
