"""Sentences, windows and features, and the way back from tokens to text."""

from pathlib import Path

import pytest
import torch
from helpers import example, sample_examples
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from qglight import InputError
from qglight.cores.recurrent.core import Recurrent
from qglight.cores.recurrent.settings import Encoder, Words
from qglight.cores.recurrent.vocabulary import END, PAD, UNKNOWN
from qglight.text.annotate import Annotator, Window
from qglight.text.rows import Row
from qglight.text.surface import write_question

CORE = Recurrent(8, words=Words(size=8), encoder=Encoder(("answer", "distance", "case"))).build(
    sample_examples()
)
CORE.eval()


@pytest.mark.parametrize(
    ("context", "answer", "sentence"),
    [
        ("It rained. The dam held. Nobody left.", "dam", "The dam held."),
        (
            "It rained. He shut it. Then he ran off. Nobody left.",
            "it. Then he",
            "He shut it. Then he ran off.",
        ),
        (
            "Go. Mt. Etna rose 2.5 metres near St. Alfio. End.",
            "2.5",
            "Mt. Etna rose 2.5 metres near St. Alfio.",
        ),
        ('It rained. "The dam held," they said.', "dam", '"The dam held," they said.'),
        ("A heading\n\nThe dam\nheld", "dam", "The dam\nheld"),
    ],
)
def test_the_source_is_the_answers_sentence(context, answer, sentence):
    found = example(context, answer)
    assert (found.text, found.answer, found.offset) == (sentence, answer, context.index(sentence))


def test_another_language_has_its_own_abbreviations():
    sentence = "Sie hält bzw. hielt seit 1901."
    assert example(f"Da ist sie. {sentence}", "1901", pipeline="blank:de").text == sentence


def test_neighbours_can_be_read_too():
    found = example("It rained hard. The dam held. Nobody left.", "dam", before=2, after=1)
    assert (found.text, found.sentence) == ("hard. The dam held. Nobody", "The dam held.")


def test_text_without_full_stops_is_split_at_telling_capitals():
    found = example("Crates hold Tarvik bottles " * 30 + "The dam near Riga held\nNobody left", "dam")
    assert found.text == "The dam near Riga held"


def test_a_long_sentence_is_windowed_around_the_answer():
    found = example(" ".join(f"w{n}x" for n in range(5000)), "w4000x", max_tokens=5)
    assert found.text == "w3998x w3999x w4000x w4001x w4002x"


def test_features():
    tensors = CORE.codec.encode([example("NASA flew Apollo 11 in 1969", "Apollo 11")])
    assert tensors.feature("answer")[0, :6].tolist() == [0, 0, 2, 1, 0, 0]
    assert (tensors.feature("distance")[0, :6] - 16).tolist() == [-2, -1, 0, 0, 1, 2]
    assert tensors.feature("case")[0, :6].tolist() == [2, 0, 1, 5, 0, 4]


def test_special_tokens_in_the_text_are_text():
    found = example("The log has <pad> and </s> and <unknown word> in it.", "log", "What has </s> in it?")
    tensors = CORE.codec.encode([found])
    assert set(tensors.words[0, : len(found.words)].tolist()) & {PAD, END} == set()
    assert CORE.codec.decode(tensors.targets[0, :-1].tolist(), found) == "What has </s> in it?"


@st.composite
def rows(draw):
    pieces = st.text(max_size=8) | st.sampled_from(
        [". ", " ", "\n\n", "The ", '"', "İ", "ß", "\u0301", "👩‍👧", "\x1c"]
    )
    before, answer, after = ("".join(draw(st.lists(pieces, max_size=12))) for _ in range(3))
    assume(answer.strip())
    return before + answer + after, answer, len(before)


@settings(derandomize=True, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck))
@given(rows())
def test_any_span_of_any_text_is_marked_whatever_the_batch(row):
    context, answer, start = row
    found = example(context, answer, "Why?", start, max_tokens=12)
    start += len(answer) - len(answer.lstrip())
    assert (found.answer, found.offset + found.answer_start) == (answer.strip(), start)
    assert context[found.offset :].startswith(found.text)

    alone = CORE.batch([found])
    marked = alone.tensors.feature("answer")[0, : len(found.starts)] > 0
    spans = zip(found.starts, found.ends, strict=True)
    assert marked.tolist() == [end > found.answer_start and first < found.answer_end for first, end in spans]
    assert marked.any()
    company = CORE.batch([example("so " * 30 + "long", "long", "What is it then?"), found])
    torch.testing.assert_close(CORE(company).loss[1], CORE(alone).loss[0])


@pytest.mark.parametrize(
    ("source", "question"),
    [
        ("ESA's Ariane-5 rocket used 20% of its fuel.", "When did ESA's Ariane-5 use 20% of its fuel?"),
        (
            "Noël’s crêperie sold Whiskit™ pans for €25.",
            "What did Noël’s crêperie do with Whiskit™ pans for €25?",
        ),
        ("The iPhone sold well.", "When was the iPhone sold?"),
        ("Workers left Quenvarth early.", "Why did workers leave Quenvarth?"),
        ("Quenvarth grew fast.", "How did Quenvarth grow?"),
        ("The WHO met at noon.", "Who met at noon?"),
        ("It was called a dhow.", 'What does "dhow" mean?'),
        ("Ships (mostly dhows) came.", "What didn't the ships (mostly dhows) do?"),
    ],
)
def test_questions_come_out_as_a_person_writes_them(source, question):
    found = example(source, source.split()[1], question)
    keys = [word.lower().replace("’", "'") for word in found.question_words]
    assert write_question(keys, found, {"workers": "workers", "ships": "ships"}.get) == question


@pytest.mark.parametrize(
    ("tokens", "question"),
    [
        ("what did ships ( mostly dhows ?", "What did ships (mostly dhows)?"),
        ("what are dhows ) ?", "What are dhows?"),
        ('what is " old ?', 'What is "old"?'),
    ],
)
def test_brackets_and_quotation_marks_are_balanced(tokens, question):
    found = example('Then ships (mostly dhows) came to "old port".', "came")
    assert write_question(tokens.split(), found, {}.get) == question


def test_a_quotation_closes_in_the_style_that_opened_it():
    found = example("Ships came to the “old port, we hear,” at noon.", "Ships")
    keys = ["what", "came", "to", "the", '"', "old", "port", '"', "?"]
    assert write_question(keys, found, {}.get) == "What came to the “old port”?"


def test_glove_vectors_reach_words_that_training_never_saw():
    Path("glove.txt").write_text("the 1 0 0\nzebra 0 1 0\n. . . 0 0 1\nwhat 0 1 1\n")
    core = Recurrent(4, words=Words("glove.txt")).build(sample_examples(4))
    words = core.codec.encode([example("zebra okapi", "zebra")]).words[0]
    assert words[0] > UNKNOWN == words[1]
    assert core.embedding(words)[0].argmax() == 1
    Path("glove.txt").write_text("the 1 0 0\nzebra 0 x 0\n")
    with pytest.raises(InputError, match="line 2"):
        Recurrent(4, words=Words("glove.txt")).build(sample_examples(4))


def test_a_missing_pipeline_says_how_to_get_it():
    with pytest.raises(InputError, match="python -m spacy download xx_nothing"):
        Annotator(Window("xx_nothing"))


@pytest.mark.slow
def test_a_tagger_gives_parts_of_speech_and_entities():
    [found] = Annotator(Window("en_core_web_sm")).examples(
        [Row("1", "She visited Paris in 1990.", "Paris", 12)]
    )
    assert found.pos == ["PRP", "VBD", "NNP", "IN", "CD", "."]
    assert found.entities == ["", "", "GPE", "", "DATE", ""]


TRIP = "Ann left Riga. The party saw art in Riga, and Bo paid. Nobody minded."


@pytest.mark.parametrize(
    ("answer", "start"), [("art", None), ("Riga", 36), ("Riga", 9), ("Bo paid", None), ("paid. Nobody", None)]
)
def test_another_answer_gives_the_example_that_its_row_would(answer, start):
    first = example(TRIP, "party", "Who saw art?", before=20, after=20)
    expected = example(TRIP, answer, "Who saw art?", start, before=20, after=20)
    assert first.with_answer(answer, start) == first.with_answer(expected.answer_tokens) == expected


@pytest.mark.parametrize(
    ("answer", "start"), [("Oslo", None), ("par", None), ("", None), ("art", 3), (range(99), None)]
)
def test_another_answer_must_be_whole_tokens_of_the_source(answer, start):
    with pytest.raises(InputError, match="is not in"):
        example(TRIP, "party").with_answer(answer, start)


def test_another_question_gives_the_example_that_its_row_would():
    first, expected = (example(TRIP, "party", question) for question in ("Who saw art?", "Who didn't pay?"))
    assert first.with_question("Who didn't pay?") == expected
    assert first.with_question(example("Bo ran.", "Bo", "Who didn't pay?")) == expected
