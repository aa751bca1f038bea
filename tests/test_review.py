"""What the page relies on, without a browser."""

from dataclasses import replace
from pathlib import Path

from test_serve import client, finished, harvester  # noqa: F401

from qglight import Item, Passage
from qglight.serve.api import Card
from qglight.serve.entries import Edit, Entry

MILL = Passage("Orla Fenn built the mill. Ivo Brandt sold the mill in 1902.", "a.md")
CARD = Card.of(Item(MILL, "_____ built the mill.", "Orla Fenn", 0, kind="blank", evidence=MILL.text[:25]))


def test_several_documents_come_in_one_body(client):  # noqa: F811
    texts = ["Zoë Marsh opened the lock in 1869.", "", "The Orsk Bridge fell in 1931."]
    names, sizes = ["a.txt", "empty.md", "a.txt"], [len(text.encode()) for text in texts[:-1]]

    def post(**query):
        return client.post(
            "/api/quizzes", params={"name": names, "size": sizes} | query, content="".join(texts)
        )

    for query in ({"size": [1]}, {"size": [-1, 0]}, {"size": [999, 0]}, {"name": ["a.txt", "b.exe", "c.md"]}):
        assert post(**query).status_code == 422
    assert not list(Path("data").iterdir())
    quiz = finished(client, post().json()["id"])
    assert [passage["text"] for passage in quiz["passages"]] == texts[::2]
    assert quiz["notes"][0] == "empty.md has no text"


def test_an_edit_that_a_release_stored_gets_its_own_kind_and_sentence():
    stored = replace(CARD, question="Who sold the mill?", answer="Ivo Brandt")
    item = Entry(id=0, status="kept", passage=0, item=stored).item.item()
    assert (item.kind, item.sentence) == ("question", "Ivo Brandt sold the mill in 1902.")


def test_an_answer_that_the_passage_lacks_keeps_the_old_sentence_and_going_back_undoes_all():
    def edited(entry, question, answer):
        return entry.edited(Edit(id=0, status="kept", question=question, answer=answer, choices=()))

    entry = edited(Entry(id=0, status="open", passage=0, item=CARD), "Who built it?", "Mrs Fenn")
    assert entry.item.item().sentence == "Orla Fenn built the mill."
    entry = edited(entry, CARD.question, CARD.answer)
    assert (entry.item, entry.original) == (CARD, None)
