"""Finding an answer: whole tokens, and in linear time."""

import random
import re
import time

import pytest

from qglight.text.answers import _occurrences, locate


@pytest.mark.parametrize(
    ("marked", "answer"),
    [
        ("The hall seats 4,300 people and has |300 lamps.", "300"),
        ("The hall seats 4,300 people on |4 floors.", "4"),
        ("It seats 4\u202f300 people and has |300 lamps.", "300"),
        ("It weighs 3.5 tonnes and has |5 wheels.", "5"),
        ("It weighs 3.5 tonnes and has |3 wheels.", "3"),
        ("A gap of .5 mm lasted |5 days.", "5"),
        ("It was -5 outside and |5 inside.", "5"),
        ("The B52 flew for |52 years.", "52"),
        ("Vega-2 carried |2 probes.", "2"),
        ("At 10:30 there were |30 guests.", "30"),
        ("In the 1990s, and first in |1990.", "1990"),
        ("O'Neill met |Neill.", "Neill"),
        ("|Ann's dog found Ann.", "Ann"),
        ("They ran |5km.", "5"),
        ("An |Oslo-based firm.", "Oslo"),
        ("人口は|300人です。", "300"),
    ],
)
def test_the_whole_token_is_chosen(marked, answer):
    assert locate(marked.replace("|", ""), answer).start == marked.index("|")


@pytest.mark.parametrize(
    ("context", "answer"), [("4,300 seats", "300"), ("3.5 t", "3"), ("a B52", "52"), ("café", "cafe")]
)
def test_part_of_a_token_is_no_match(context, answer):
    assert locate(context, answer) is None


def test_only_a_near_offset_points_into_a_number():
    context = "The hall seats 4,300 people and has 300 lamps."
    assert [locate(context, "300", offset).start for offset in (17, 18, 5)] == [17, 17, 36]


def test_spans_are_of_the_context_however_it_is_folded():
    context = "Große  \n İzmir cafe\u0301s, “Große  Straße”."
    place = locate(context, '"grosse strasse"')
    assert context[place.start : place.end] == "“Große  Straße”"


def test_occurrences_are_those_of_an_exhaustive_search():
    rng = random.Random(0)
    for _ in range(3000):
        text, wanted = ("".join(rng.choices("aab", k=rng.randint(1, most))) for most in (40, 6))
        assert list(_occurrences(text, wanted)) == [
            match.start() for match in re.finditer(f"(?={wanted})", text)
        ]


def test_a_run_of_overlapping_matches_is_not_compared_again_for_each():
    class Counted(str):
        searches = 0

        def find(self, *arguments):
            self.searches += 1
            return super().find(*arguments)

    text = Counted("a " * 5000)
    assert len(list(_occurrences(text, "a " * 1000))) == 4001 and text.searches == 3


@pytest.mark.parametrize("offset", [None, 7])
def test_a_long_near_miss_at_every_place(offset):
    started = time.thread_time()  # not the clock, which a busy machine would stretch
    assert locate("a " * 400_000, "a " * 2000 + "b", offset) is None
    assert time.thread_time() - started < 3
