"""What the page relies on, without a browser."""

from dataclasses import replace
from pathlib import Path

import pytest
from test_serve import client, finished, harvester  # noqa: F401

from qglight import Item, Passage
from qglight.errors import InputError
from qglight.serve.api import Card
from qglight.serve.entries import Edit, Entry
from qglight.serve.labels import labelled_rows, training_rows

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


def reviewed(status, question, answer="Orla Fenn", rewritten=None, **more):
    entry = Entry(id=0, status="open", passage=0, item=Card.of(Item(MILL, question, answer, **more)))
    question, answer = rewritten or (question, answer)
    return entry.edited(
        Edit(id=0, status=status, question=question, answer=answer, choices=entry.item.choices)
    )


@pytest.mark.parametrize(
    ("entries", "pairs"),
    [
        ([("kept", "Good?")], [("Good?", "")]),
        ([("kept", "Bad?", "Orla Fenn", ("Mine?", "Orla Fenn"))], [("Mine?", "Bad?")]),
        ([("kept", "Bad?", "Orla Fenn", ("Mine?", "Fenn"))], [("Mine?", "Bad?")]),
        ([("kept", "Fine?", "Orla Fenn", ("Mine?", "1902"))], [("Mine?", "")]),
        ([("kept", "Same?", "Orla Fenn", ("Same?", "Fenn"))], [("Same?", "")]),
        ([("rejected", "A?"), ("kept", "Good?"), ("rejected", "B?")], [("Good?", "A?"), ("Good?", "B?")]),
        ([("kept", "Good?"), ("rejected", "Good?"), ("replaced", "A?"), ("open", "B?")], [("Good?", "")]),
        ([("kept", "Good?"), ("rejected", "Bad?", "1902")], [("Good?", "")]),
        ([("rejected", "Bad?"), ("open", "Unread?")], []),
        ([("rejected", "Bad?", "Orla Fenn", ("Mine?", "Orla Fenn"))], []),
    ],
)
def test_a_kept_question_is_paired_with_those_that_it_was_preferred_to(entries, pairs):
    rows = training_rows([reviewed(*entry) for entry in entries])
    assert [(row["question"], row["rejected"]) for row in rows] == pairs


def test_a_blank_is_not_what_a_question_was_preferred_to():
    entry = reviewed("kept", CARD.question, rewritten=("Who built it?", "Orla Fenn"), kind="blank")
    assert [row["rejected"] for row in training_rows([entry])] == [""]


def test_a_statement_stays_one_and_teaches_no_model_though_its_passage_has_the_word():
    passage = Passage("Both words are keywords. True and False are values.", "a.md")
    item = Item(
        passage, "A?", "True", kind="true-false", choices=("True", "False"), evidence=passage.text[:24]
    )
    entry = Entry(id=0, status="open", passage=0, item=Card.of(item))
    edit = Edit(id=0, status="kept", question="Neither is a keyword.", answer="False", choices=item.choices)
    entry = entry.edited(edit)
    assert (entry.item.kind, entry.item.item().sentence) == ("true-false", item.evidence)
    assert not [*training_rows([entry]), *labelled_rows([entry])]
    with pytest.raises(InputError, match="True and False"):
        entry.edited(edit.model_copy(update={"choices": ("False", "Unsure")}))
