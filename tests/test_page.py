"""The page, in Chromium. One browser and one server, with the stand-in author and judge, serve all the tests.

With QGLIGHT_SCREENSHOTS set to a folder, they leave pictures there.
"""

import json
import os
import re
import shutil
import threading
from contextlib import chdir
from pathlib import Path
from zipfile import ZipFile

import pytest
from helpers import ROOT
from playwright.sync_api import expect, sync_playwright
from test_arriving import LOCKS, Script
from test_serve import finished, serving

import qglight
from qglight import Item, Passage
from qglight.documents.files import _READERS
from qglight.serve.store import Plan, Quiz, Store

pytestmark = pytest.mark.slow

MILL = Passage("Orla Fenn built the mill in 1821. Ivo Brandt sold the mill in 1902.", "a.md", title="Valley")
CELLS = Passage("All organisms grow by 10–20 cells. Each organ has a task. A cell’s wall is stiff.", "a.md")
BUILT, TASK = "Who built the mill?", "Each _____ has a task."
ITEMS = [
    Item(MILL, BUILT, "Orla Fenn", 0, choices=("Ada Voss", "Orla Fenn", "Ivo Brandt"), quality=0.9),
    Item(CELLS, TASK, "organ", CELLS.text.index("organ "), kind="blank"),
    Item(MILL, "When was the mill sold?", "1902", MILL.text.index("1902"), quality=0.9),
]
SPARES = [Item(MILL, f"Spare {n}?", "1821", MILL.text.index("1821")) for n in range(3)]
CANAL, BRIDGE = "The Suez Canal opened in 1869.", "The Orsk Bridge fell in 1931."


@pytest.fixture(scope="module")
def harvester():
    return qglight.Harvester()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def client(harvester, folder):
    with chdir(folder), serving(harvester) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@pytest.fixture
def page(browser, client):
    """The first page, of a server with no quizzes."""
    for listed in client.get("/api/quizzes").json():
        client.delete(f"/api/quizzes/{listed['id']}")
    with browser.new_context(
        base_url=str(client.base_url), viewport={"width": 1100, "height": 760}
    ) as context:
        errors = []
        context.on("weberror", lambda failure: errors.append(failure.error))
        (page := context.new_page()).goto("/")
        expect(page.locator("#new")).to_be_visible()
        yield page
    assert not errors


@pytest.fixture
def quiz(page, folder):
    """The id of a quiz of `ITEMS`, which the page has open."""
    quiz = Quiz(name="a.md", suffix=".md", plan=Plan(), state="ready", passages=[MILL, CELLS])
    for item in ITEMS + SPARES:
        quiz.add(item, "open" if item in ITEMS else "spare")
    Store(folder / "data").write(quiz)
    page.goto(f"/#{quiz.id}")
    expect(cards(page)).to_have_count(3)
    return quiz.id


def picture(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("QGLIGHT_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def cards(page):
    return page.locator("article")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def field(within, name):
    return within.get_by_role("textbox", name=name)


def says(page, words):
    expect(page.get_by_role("status")).to_contain_text(words)


def home(page):
    page.get_by_role("link", name="qglight").click()
    expect(page.locator("#new")).to_be_visible()


def make(page, text=None):
    if text:
        field(page, "Or paste the text").fill(text)
    button(page, "Make the quiz").click()


def reads(page, *passages):
    expect(page.locator("#whole .passage")).to_have_text(list(passages))


def written(name, text):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    Path(name).write_text(text)
    return str(Path(name).absolute())


def drop(page, *paths):
    """As the system's file manager does, since a script cannot drop a folder."""
    session, data = page.context.new_cdp_session(page), {"items": [], "files": paths, "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 500, "y": 220, "data": data})


def edit(page, number, save=True, **texts):
    button(card := cards(page).nth(number), "Edit").click()
    for name, text in texts.items():
        card.locator(f"[name={name}]").fill(text)
    if save:
        button(card, "Save").click()
        expect(card.locator("form")).to_have_count(0)


def exported(page, format):
    page.get_by_label("Format").select_option(format)
    with page.expect_download() as download:
        button(page, "Export").click()
    return download.value.path()


def rows(page, format):
    return [json.loads(line) for line in exported(page, format).read_text("utf-8").splitlines()]


def ask(page, number, words):
    cards(page).nth(number).focus()
    page.keyboard.press("a")
    page.get_by_label("Words of the passage").fill(words)
    page.keyboard.press("Enter")


def test_a_file_can_be_removed_and_what_will_be_used_is_plain(page):
    chooser, used = page.get_by_label("Drop a file"), page.locator("#used")
    assert set(chooser.get_attribute("accept").split(",")) == set(_READERS)
    chooser.set_input_files([written("old.doc", "?"), written("canal.txt", CANAL)])
    says(page, "Markdown or text: old.doc")
    field(page, "Or paste the text").fill(BRIDGE)
    expect(used).to_have_text("The quiz will be on canal.txt and the pasted text.")
    picture(page, "sources")
    button(page, "Remove canal.txt").click()
    expect(used).to_have_text("The quiz will be on the pasted text.")
    make(page)
    reads(page, BRIDGE)


def test_dropped_files_a_folder_and_pasted_text_are_all_used(page):
    texts = [f"The Brisk Lock opened in {1900 + n}." for n in range(4)]
    names = ("one.txt", "unit/2.md", "unit/10/deep.txt", "two.html")
    one, _, _, two = map(written, names, texts)
    written("unit/.hidden.txt", CANAL), written("unit/photo.jpg", "?")
    drop(page, one, str(Path("unit").absolute()), two)
    expect(page.locator("#files span")).to_have_text([Path(name).name for name in names])
    says(page, "photo.jpg")
    make(page, BRIDGE)
    reads(page, *texts, BRIDGE)
    expect(page.locator("#name")).to_have_text("one.txt and 4 more")


@pytest.mark.parametrize("change", [lambda path: os.utime(path, (1, 1)), os.remove])
def test_a_file_that_has_changed_since_it_was_chosen_is_named(page, change):
    drop(page, path := written("canal.txt", CANAL))
    expect(page.locator("#files li")).to_have_count(1)
    change(path)
    make(page)
    says(page, "canal.txt was changed or moved after you chose it")
    drop(page, written("canal.txt", BRIDGE))
    expect(page.locator("#files li")).to_have_count(1)
    make(page)
    reads(page, BRIDGE)


@pytest.mark.parametrize("delay", [0, 150])
def test_a_double_click_acts_once(page, quiz, client, delay):
    button(cards(page).first, "Replace").dblclick(delay=delay)
    button(cards(page).last, "Reject").dblclick(delay=delay)
    expect(page.locator("#tally")).to_have_text("0 of 2 kept")
    expect(page.locator("article h2")).to_have_text(["Spare 0?", TASK, ITEMS[2].question])
    home(page)
    field(page, "Or paste the text").fill(CANAL)
    button(page, "Make the quiz").dblclick(delay=delay)
    reads(page, CANAL)
    page.go_back()
    expect(page.locator("#earlier li")).to_have_count(2)
    expect(field(page, "Or paste the text")).to_have_value("")


def test_the_list_has_names_times_counts_and_states_and_a_quiz_can_be_renamed(page):
    make(page, f"# Canals\n\n{CANAL}")
    button(cards(page).first, "Keep").click()
    home(page)
    make(page, german := "Das ist ein deutscher Satz, und er ist nicht auf Englisch.")
    expect(button(page, "Change the pasted text")).to_be_visible()
    picture(page, "failed")
    button(page, "Change the pasted text").click()
    expect(field(page, "Or paste the text")).to_have_value(german)
    listed = [
        r"^Das ist ein deutscher Satz, und er ist…Failed · .*\d:\d\d",
        r"^Canals1 question, 1 kept · .*\d:\d\d",
    ]
    expect(page.locator("#earlier li")).to_have_text(list(map(re.compile, listed)))
    picture(page, "list")
    button(page, "Rename Canals").click()
    page.keyboard.type("Week <3>\n")
    page.get_by_role("link", name="Week <3>").click()
    button(page, "Rename").click()
    page.keyboard.type("Keep & mark\n")
    expect(page.locator("#name")).to_have_text("Keep & mark")
    assert "<h1>Keep &amp; mark</h1>" in exported(page, "html").read_text("utf-8")


@pytest.mark.parametrize("how", ["Cancel", "Delete"])
def test_a_quiz_that_is_being_made_stops(page, client, harvester, folder, monkeypatch, how):
    begun, held, go_on, questions = [], threading.Event(), threading.Event(), harvester.author.questions

    def slowly(answers):
        begun.append(answers[0].context)
        held.set()
        assert go_on.wait(60)
        return questions(answers)

    monkeypatch.setattr(harvester.author, "questions", slowly)
    make(page, text := "\n\n".join(f"The Brisk Lock {n} opened in {1900 + n}." for n in range(20)))
    expect(page.get_by_role("progressbar")).to_have_attribute("value", re.compile(r"^0\.\d"))
    assert held.wait(60)
    picture(page, "working")
    if how == "Cancel":
        button(page, "Cancel").click()
        expect(field(page, "Or paste the text")).to_have_value(text)
    else:
        home(page)
        expect(page.locator("#earlier li")).to_contain_text("Being made")
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Delete").click()
    expect(page.locator("#new")).to_be_visible()
    expect(page.locator("#earlier li")).to_have_count(0)
    go_on.set()
    later = finished(client, client.post("/api/quizzes?name=a.txt", content=CANAL).json()["id"])
    assert begun[1:] == [CANAL] and {path.name[:32] for path in (folder / "data").iterdir()} == {later["id"]}


@pytest.fixture
def script(harvester, monkeypatch):
    with Script(harvester, monkeypatch) as script:
        yield script


def asks(page, *numbers):
    expect(page.locator("article .passage")).to_contain_text([f"Lock {n} " for n in numbers])
    expect(cards(page)).to_have_count(len(numbers))


def test_items_are_reviewed_as_they_arrive_and_typing_goes_on_through_it_all(page, script):
    make(page, LOCKS)
    script.let(2)
    asks(page, 4, 1)
    page.keyboard.press("k")
    expect(page.locator("#tally")).to_have_text("1 of 2 kept")
    button(cards(page).last, "Replace").click()
    says(page, "once the quiz is made")
    edit(page, 0, save=False, question="Wh?")
    page.keyboard.press("ArrowLeft")
    script.let(2)
    asks(page, 4, 1, 3, 0)
    picture(page, "arriving")
    page.keyboard.type("en did")
    top = field(page, "Question").bounding_box()["y"]
    script.let(2)
    asks(page, 0, 1, 2, 3, 4)
    expect(page.get_by_role("progressbar")).to_be_hidden()
    expect(page.locator("#notes")).to_contain_text("The text does not cover “tides”.")
    assert field(page, "Question").bounding_box()["y"] == pytest.approx(top, abs=50)  # now the last card
    says(page, "now in the text's order. There is a note")
    picture(page, "arrived")
    page.keyboard.type(" it open\n")
    expect(page.locator("article.kept h2")).to_have_text("When did it open?")
    for question, tally in (
        ("When did Lock 4 open?", "1 of 5 kept"),
        ("When did Lock 4 open?", "0 of 5 kept"),
    ):
        button(page, "Undo").click()
        expect(page.locator("article h2").last).to_have_text(question)
        expect(page.locator("#tally")).to_have_text(tally)
    page.reload()
    asks(page, 0, 1, 2, 3, 4)


def test_an_arrival_leaves_selected_words_selected_and_an_untouched_quiz_starts_at_its_top(page, script):
    make(page, LOCKS)
    script.let(1)
    page.locator("article mark").dblclick()
    script.let(1)
    asks(page, 4, 1)
    expect(page.locator("#ask")).to_have_text("Ask about “1904”")
    script.let(4)
    asks(page, 0, 1, 2, 3, 4)
    expect(cards(page).first).to_be_focused()
    assert page.evaluate("scrollY") == 0


def test_stopping_keeps_what_has_arrived_with_its_typing_and_replace_still_works(page, script):
    make(page, LOCKS)
    script.let(2)
    asks(page, 4, 1)
    edit(page, 0, save=False, question="Mine?")
    button(page, "Stop here").click()
    asks(page, 1, 4)
    expect(page.locator("#notes")).to_contain_text("You stopped this quiz")
    expect(field(page, "Question")).to_have_value("Mine?")
    script.let(4)
    button(cards(page).first, "Replace").click()
    asks(page, 0, 4)
    picture(page, "stopped-here")
    assert [row["question"] for row in rows(page, "jsonl")][1:] == ["Mine?"]


def test_kinds_and_a_focus_are_sent_and_the_focus_comes_back_with_a_cancel(page, script):
    field(page, "Focus").fill(focus := "locks & weirs\ntides")
    page.reload()
    page.get_by_label("True or false").check()
    page.get_by_label("Definitions").check()
    picture(page, "kinds")
    make(page, LOCKS)
    expect(page.locator("#focus")).to_have_text("Focus: locks & weirs; tides")
    assert script.begun.wait(60)
    assert (script.wanted.kinds, script.wanted.focus) == (("true-false", "definition"), focus)
    button(page, "Cancel").click()
    expect(field(page, "Focus")).to_have_value(focus)


def test_a_statement_is_flipped_edited_and_replaced_by_another(page, folder):
    def statement(text, answer, **more):
        return Item(MILL, text, answer, kind="true-false", choices=("True", "False"), evidence=sold, **more)

    sold = "Ivo Brandt sold the mill in 1902."
    quiz = Quiz(name="a.md", suffix=".md", plan=Plan(), state="ready", passages=[MILL])
    quiz.add(statement("Ada Voss sold the mill.", "False", explanation="It was Ivo Brandt."), "open")
    quiz.add(SPARES[0], "spare"), quiz.add(statement("The mill was sold in 1902.", "True"), "spare")
    Store(folder / "data").write(quiz)
    page.goto(f"/#{quiz.id}")
    card = cards(page).first
    expect(card.locator("mark")).to_have_text(sold)
    picture(page, "statement")
    button(card, "Flip").click()
    expect(card.locator(".right")).to_have_text("True")
    expect(card.locator(".explanation")).to_have_count(0)
    page.keyboard.press("f")
    expect(card.locator(".right, .explanation")).to_have_text(["False", "It was Ivo Brandt."])
    edit(page, 0, save=False, question="Ivo Brandt sold the ___ mill.")
    card.get_by_label("True").check()
    page.reload()
    expect(card.get_by_label("True")).to_be_checked()
    expect(field(card, "Explanation")).to_have_value("")
    picture(page, "statement-editing")
    [row] = rows(page, "jsonl")
    assert (row["kind"], row["answer"], row["explanation"]) == ("true-false", "True", "")
    for format in ("rows", "labels"):
        page.get_by_label("Format").select_option(format)
        button(page, "Export").click()
        says(page, "make no rows")
        expect(page.locator("#left-out li")).to_contain_text("it is true/false")
    button(card, "Replace").click()
    expect(card.locator("h2")).to_have_text("The mill was sold in 1902.")
    button(page, "Undo").click()
    expect(card.locator("h2")).to_have_text(row["question"])
    page.set_viewport_size({"width": 360, "height": 720})
    picture(page, "statement-phone")


def test_the_first_words_of_pasted_text_give_no_answer_away(page):
    make(page, CANAL)
    expect(page.locator("#name")).to_have_text(CANAL)
    expect(cards(page)).to_have_count(1)
    assert re.search(r"<h1>Quiz of [-\d :]+</h1>", exported(page, "html").read_text("utf-8"))


def test_typed_words_are_those_words(page, quiz):
    for typed, found in (
        ("organ", "organ"),
        ("cell's", "cell’s"),
        ("10-20", "10–20"),
        (" EACH  organ", "Each organ"),
    ):
        count = cards(page).count()
        ask(page, 1, typed)
        expect(cards(page)).to_have_count(count + 1)
        expect(cards(page).nth(2).locator("mark")).to_have_text(found)
    ask(page, 1, "organis")
    expect(page.get_by_role("alert")).to_contain_text("does not have the whole word “organis”")
    expect(page.get_by_label("Words of the passage")).to_have_value("organis")
    picture(page, "asking")


def test_a_broken_question_is_marked_as_doubtful(page, quiz, harvester, monkeypatch):
    monkeypatch.setattr(harvester.author.writer, "_echo", lambda example: "Who sold the the")
    ask(page, 0, "Ivo Brandt")
    expect(page.locator("article .doubt")).to_have_text("Check this one. The question is broken.")
    page.reload()
    expect(cards(page).nth(1).locator(".doubt")).to_be_visible()


def test_a_new_answer_is_quoted_with_its_own_sentence(page, quiz):
    edit(page, 2, question="What did Ivo Brandt sell?", answer="the mill")
    edit(page, 0, question="Who sold the mill?", answer="Ivo Brandt")
    assert cards(page).nth(2).locator("mark").evaluate("mark => mark.nextSibling.data") == " in 1902."
    for format in ("html", "moodle"):
        text = exported(page, format).read_text("utf-8")
        assert text.count("Ivo Brandt sold the mill in 1902.") == 2 and "built" not in text


def test_a_blank_that_is_rewritten_is_a_question_and_the_other_way_round(page, quiz):
    edit(page, 1, question="What has a task?")
    edit(page, 2, question="The mill was sold in ___.")
    assert [row["kind"] for row in rows(page, "jsonl")] == ["question", "question", "blank"]
    assert re.search(r'a task\?</p>\s*<p class="line">', exported(page, "html").read_text("utf-8"))
    assert [row["question"] for row in rows(page, "rows")] == ["What has a task?"]


def test_the_page_says_which_questions_make_no_row_and_why(page, quiz):
    button(cards(page).nth(1), "Keep").click()
    edit(page, 2, answer="nineteen-two")
    page.get_by_label("Format").select_option("rows")
    button(page, "Export").click()
    says(page, "Keep some questions first")
    expect(page.locator("#left-out li").first).to_have_text("Question 1: it is not kept yet.")
    button(cards(page).first, "Keep").click()
    for format in ("rows", "labels"):
        assert rows(page, format)[0]["question"] == BUILT
        expect(page.locator("#left-out li")).to_contain_text(
            ["Question 2: it is a blank", "Question 3: its answer is not"]
        )
    picture(page, "left-out")


def test_typing_outlasts_every_way_of_leaving(page, quiz):
    edit(page, 2, save=False, question="Half a thou", wrong="1903\n19")
    picture(page, "editing")

    def is_kept(page):
        expect(field(page, "Question")).to_have_value("Half a thou")
        expect(field(page, "Wrong options")).to_have_value("1903\n19")

    page.go_back()
    expect(page.locator("#earlier li")).to_contain_text("an edit is not saved")
    field(page, "Or paste the text").fill(CANAL)
    page.reload()
    expect(field(page, "Or paste the text")).to_have_value(CANAL)
    page.go_forward()
    is_kept(page)
    home(page)
    page.get_by_role("link", name="a.md").click()
    is_kept(page)
    page.keyboard.press("Escape")
    button(page, "Undo").click()
    is_kept(page)
    page.close()
    (page := page.context.new_page()).goto(f"/#{quiz}")
    is_kept(page)
    assert rows(page, "jsonl")[2]["question"] == "Half a thou"
    page.reload()
    expect(page.locator("article h2").last).to_have_text("Half a thou")


@pytest.mark.parametrize("elsewhere", ["Keep", "Replace"])
def test_typing_outlasts_a_conflict(page, quiz, elsewhere):
    (other := page.context.new_page()).goto(f"/#{quiz}")
    expect(cards(other)).to_have_count(3)
    edit(page, 0, save=False, question="Mine?")
    button(cards(other).first, elsewhere).click()
    expect(button(other, "Undo")).to_be_enabled()
    button(page, "Save").click()
    says(page, "changed elsewhere")
    expect(field(page, "Question")).to_have_value("Mine?")
    button(page, "Save").click()
    expect(page.locator("article h2").first).to_have_text("Mine?")


def test_a_slow_answer_takes_no_keys_from_an_editor(page, quiz):
    held = []
    page.route("**/entries", lambda route: held.append(route), times=1)
    button(cards(page).first, "Replace").click()
    edit(page, 2, save=False, question="Wh")
    held.pop().continue_()
    expect(page.locator("article h2").first).to_have_text("Spare 0?")
    page.keyboard.type("ere, exactly?")
    expect(field(page, "Question")).to_have_value("Where, exactly?")


def test_what_was_rejected_or_replaced_comes_back_as_it_was(page, quiz):
    edit(page, 0, question="Mine?")
    edit(page, 2, question="Mine too?")
    button(cards(page).first, "Reject").click()
    button(cards(page).last, "Replace").click()
    expect(page.locator("#tally")).to_have_text("0 of 2 kept")
    page.reload()
    page.get_by_text("Replaced questions (1)").click()
    picture(page, "replaced")
    button(page, "Restore").click()
    button(page, "Bring back").click()
    expect(page.locator("article.kept h2")).to_have_text(["Mine?", "Mine too?"])


def test_options_are_easy_to_change(page, quiz):
    card, options = cards(page).first, cards(page).first.locator(".right, li span")
    card.get_by_text("Ada Voss").hover()
    picture(page, "options")
    button(card, "Make “Ada Voss” the answer").click()
    expect(card.locator(".right")).to_have_text("Ada Voss")
    edit(page, 0, answer="Ivo Brandt")
    expect(card.locator(".right")).to_have_text("Ivo Brandt")
    expect(options).to_have_text(list(ITEMS[0].choices))
    edit(page, 0, answer="CO", wrong="Co\nco")
    expect(options).to_have_text(["Co", "co", "CO"])
    button(card, "Edit").click()
    for wrong, refusal in (
        ("\n".join("abcdefgh"), "from 2 to 8 options with the answer among them, or none. This one has 9."),
        ("a\n a", "“a” is there twice"),
        ("a" * 5001, "5,000 characters at most"),
    ):
        field(card, "Wrong options").fill(wrong)
        button(card, "Save").click()
        says(page, refusal)
        expect(field(card, "Wrong options")).to_have_value(wrong)
    button(card, "Cancel").click()
    page.set_viewport_size({"width": 360, "height": 720})
    picture(page, "phone")


def test_an_edit_changes_no_id_in_an_export(page, quiz):
    def idents():
        with ZipFile(exported(page, "qti")) as archive:
            return re.findall(rb'<(?:assessment|item) ident="(\w+)"', archive.read(archive.namelist()[1]))

    before = idents()
    edit(page, 0, question="Who sold it?", answer="Ivo Brandt")
    button(cards(page).nth(1), "Reject").click()
    assert idents() == [*before[:2], before[3]]


def test_a_released_quiz_opens_and_can_be_changed(page, folder):
    stored = next((ROOT / "tests/stored/format-2/quizzes").glob("1*.json"))
    shutil.copy(stored, folder / "data")
    entries = json.loads(stored.read_text("utf-8"))["entries"]
    page.goto(f"/#{stored.stem}")
    button(cards(page).last, "Reject").click()
    button(cards(page).last, "Restore").click()
    expect(cards(page).last).to_have_class("kept")
    shown = [entry["item"]["question"] for entry in entries if entry["status"] not in ("spare", "replaced")]
    expect(page.locator("article h2")).to_have_text(shown)
