"""Authors of one's own, and what the pipeline does for any author. Every input here is model-written."""

import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, replace
from pathlib import Path

import pytest
from helpers import ROOT, read_jsonl
from lxml import etree, html

import qglight
from qglight import Author, Item, Passage
from qglight.harvesting.journal import open_journal
from qglight.harvesting.stages import ground
from qglight.harvesting.wanted import Wanted
from qglight.io.reader import read_rows
from qglight.models.judge import Verdict

MILLS = [f"The {name} Mill opened in {1900 + n}." for n, name in enumerate(["Orn", "Sella", "Tarn", "Brisk"])]
GERMAN = "Die alte Mühle am Fluss wurde im Jahre 1902 von einer reichen Familie aus der Stadt gebaut."


class Counting(Author):
    """Asks in parallel, and is interrupted once it has yielded so many passages."""

    judged = False
    asked, patience = Counter(), None

    def write(self, passages, wanted, counts):
        with ThreadPoolExecutor(2) as pool:
            for number, done in enumerate(as_completed([pool.submit(self.items, p) for p in passages])):
                if number == self.patience:
                    raise KeyboardInterrupt
                self.asked.update(passage.text for passage in done.result())
                counts["requests"] += 1
                yield done.result()

    def items(self, passage):
        found = re.findall(r"The (\w+) Mill opened in (\d+)", passage.text)
        return {passage: [Item(passage, f"When did the {name} Mill open?", year) for name, year in found]}


class Saying(Author):
    """Says the same of every passage."""

    judged = False

    def __init__(self, *said, **fields):
        self.said, self.fields = said, fields

    def write(self, passages, wanted, counts):
        return ({passage: [Item(passage, *self.said, **self.fields)]} for passage in passages)


def text_of(element, path):
    return html.fromstring(element.findtext(path)).text_content()


@pytest.fixture
def mills(monkeypatch):
    monkeypatch.setattr(Counting, "asked", Counter())
    Path("a.txt").write_text("\n\n".join(MILLS))
    return ["harvest", "a.txt", "--author=test_authors.Counting", "--output=p.jsonl"]


@pytest.mark.parametrize("name", ["years.Years", "years", "Years"])
def test_the_author_in_the_docs_gives_a_moodle_quiz(cli, mills, monkeypatch, name):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/authors.md").read_text(), re.DOTALL)[1]
    assert len(code.splitlines()) <= 20
    Path("years.py").write_text(code)
    if "." not in name:
        Path("mine-1.dist-info").mkdir()
        Path("mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
        Path("mine-1.dist-info/entry_points.txt").write_text("[qglight.authors]\nyears = years:Years\n")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "years", raising=False)
    cli("harvest", "a.txt", f"--author={name}", "--output=quiz.xml")
    questions = etree.parse("quiz.xml").findall("question[@type='multichoice']")
    assert [text_of(q, "answer[@fraction='100']/text") for q in questions] == ["1900", "1901", "1902", "1903"]
    assert text_of(questions[0], "questiontext/text") == "The Orn Mill opened in which year?"
    assert {len(question.findall("answer")) for question in questions} == {4}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Nobody", "give its class"),
        ("absent.Author", "PYTHONPATH"),
        ("json.Absent", "no attribute"),
        ("json.JSONDecoder", "no subclass"),
        ("qglight.Author", "no `write`"),
        ("qglight.harvesting.authors.learned.LearnedAuthor", "missing a required argument"),
        ("my-file.py", "cannot load"),
    ],
)
def test_an_author_that_cannot_be_had(cli, mills, name, message):
    assert message in cli(*mills, f"--author={name}", status=2).err


def test_after_an_interruption_only_new_or_changed_passages_are_asked_about(cli, mills, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Counting, "patience", 3)
        cli(*mills, status=130)
    assert not Path("p.jsonl").exists()
    changed = next(iter(Counting.asked))
    Path("a.txt").write_text("\n\n" + "\n\n".join(MILLS + MILLS[:1]).replace(changed, f"{changed} It shut."))
    err = cli(*mills).err
    assert (
        "2 done before an interruption" in err and "requests: 2" in err and "1 dropped: the same fact" in err
    )
    assert list(Counting.asked.values()) == [1] * 5
    assert [(row["line"], row["answer"]) for row in read_jsonl("p.jsonl")] == [
        (3 + 2 * n, str(1900 + n)) for n in range(4)
    ]
    assert [row.note for row in read_rows("p.jsonl", questions=True)] == [""] * 4


def test_work_under_other_settings_is_not_used(cli, mills, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Counting, "patience", 3)
        cli(*mills, status=130)
    monkeypatch.setattr(Counting, "settings", lambda self: "for children")
    assert "requests: 4" in cli(*mills).err


def test_a_damaged_or_busy_journal_has_its_cause_and_remedy(cli, mills):
    with open_journal(partial := Path(".p.jsonl.partial")):
        assert "Another harvest has the same output" in cli(*mills, status=2).err
    for content in (b"Not a database, though long enough. " * 9, partial.read_bytes()[:5000]):
        partial.write_bytes(content)
        err = cli(*mills, status=2).err
        assert partial.name in err and "damaged: delete it" in err
    partial.unlink()
    cli(*mills)


@pytest.mark.parametrize(
    ("said", "evidence", "got"),
    [
        (("Who shut it?", "orla  fenn"), "", ("Orla Fenn", 0, None)),
        (("Who shut it?", "Orla Fenn"), "orla fenn shut it", ("Orla Fenn", 21, None)),
        (("Who shut it?", "Orla Fenn", 22), "", ("Orla Fenn", 21, None)),
        (("Who shut it?", "Its builder", 3), "Orla Fenn shut it.", ("Its builder", None, None)),
        (("Who shut it?", "Piet Vos"), "Piet Vos shut it.", ("Piet Vos", None, "neither")),
        (("Who shut it?", "Piet Vos"), "", ("Piet Vos", None, "neither")),
        (("Did Orla Fenn shut it?", "Orla Fenn"), "", ("Orla Fenn", None, "contains")),
        ((" ", "Orla Fenn"), "", ("Orla Fenn", None, "empty")),
    ],
)
def test_an_answer_or_its_evidence_must_be_in_the_passage(said, evidence, got):
    [item] = ground([Item(Passage("Orla Fenn built it.  Orla Fenn shut it.", "a"), *said, evidence=evidence)])
    assert (item.answer, item.answer_start) == got[:2]
    assert got[2] in item.dropped if got[2] else not item.dropped


def test_an_authors_own_options_and_explanation_reach_the_key():
    fields = {"choices": ["Never", "never ", "Late", "", "Soon"], "explanation": "Mills open early."}
    author = Saying("When did it open?", "Early", evidence=MILLS[0], **fields)
    [item] = qglight.quiz(texts=MILLS[0], author=author)
    assert sorted(item.choices) == ["Early", "Late", "Never", "Soon"] and item.quality is None
    assert asdict(item).keys() >= asdict(item.pair).keys() | {"kind", "choices"}
    qglight.save_quiz([item], "quiz.xml")
    assert text_of(etree.parse("quiz.xml"), ".//generalfeedback/text") == f"Mills open early. “{MILLS[0]}”"
    with pytest.raises(qglight.InputError, match="with the answer among them"):
        qglight.save_quiz([replace(item, answer="Other")], "quiz.xml")


def test_another_language_is_passed_over_by_the_english_stages():
    author = Saying("Wann wurde die Mühle gebaut?", "1902", language="de")
    author.judged, author.language = True, "any"
    harvester = qglight.Harvester(author=author)
    with harvester.run(harvester.read([], GERMAN), Wanted(quiz=True, choices=4)) as found:
        assert [(item.quality, item.choices) for item in found.items] == [(None, ())]
    assert "1 not in English, so passed over by the judge" in str(found.summary)


def test_the_judge_and_the_options_can_be_swapped():
    class Fussy:
        def verdicts(self, asked):
            return [Verdict(0.9 if "Orn" in one.question else 0.1, "vague") for one in asked]

    class Fixed:
        def __init__(self, passages):
            self.number = str(len(passages))

        def wrong(self, item, count):
            return [self.number], 1

    author = Counting()
    author.judged = True
    harvester = qglight.Harvester(author=author, judge=Fussy(), options=Fixed)
    [item] = qglight.quiz(texts=MILLS, choices=2, harvester=harvester)
    assert (item.quality, sorted(item.choices)) == (0.9, ["1900", "4"])
