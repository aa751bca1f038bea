"""Prose that looks like front or back matter, and the reverse. Every text is model-written."""

import document_files as make
import pytest
from document_files import Reading

MILL = "The Brisk Mill opened in 1902."
FORMATS = [make.text, make.markdown, make.html, make.epub, make.word, make.slides, make.pdf]
PROSE = [
    ("Sources", "p", "The spring at Varn was first mapped in 1888."),
    ("Sources", "p", "Kelby drew most of its water from wells until 1931."),
    ("Sources", "li", "Natural gas"),
    ("References", "p", "Since March 3, 2021, managers give references in writing."),
    ("References", "p", "Voss (2004) showed that the tide turns the wheel twice a day."),
    ("References", "p", "Employers send their requests to https://example.org/staff."),
    ("Contents", "li", "4 steel bolts"),
    ("Contents", "li", "One Allen key, size 5"),
    ("Contents", "li", "Rubber feet x 4"),
    ("Credits", "p", "A photography course earns six credits, with the support of a tutor."),
    ("Exercises", "p", "State law requires two fire drills a year."),
    ("Exercises", "p", "Why stretch? It keeps the joints supple."),
    ("Questions", "li", "Can leave be carried over? Yes, up to five days."),
    ("Knee Exercises", "li", "Bend the knee slowly."),
    ("Answers to Objections", "p", "The weir costs less than a dam."),
    ("Soil", "p", "Cover crops: clover and vetch fix nitrogen."),
    ("Ledgers", "p", "Credit: an entry on the right side of an account."),
    ("Servers", "p", "Images by default expire after a week."),
    ("Servers", "p", "Image: A copy of a whole disk."),
    ("Courses", "p", "The course (credits: 15) runs for one term."),
]
MATTER = [
    ("Sources", "p", "Roe, Ann. Wheels of the north. Kelby: Marrow Press, 1999."),
    ("Sources", "p", "Kelby Water Board. Annual report, 2021."),
    ("References", "p", "I. Voss, “Tides are free,” Mill Studies, vol. 4, 2004."),
    ("References", "p", "Annual report of the water board (2021). Kelby."),
    ("Further reading", "li", "A Short Account of the Tide Mills"),
    ("Contents", "li", "Tide mills 14"),
    ("Contents", "p", "Chapter 2: Wheels"),
    ("Credits", "p", "We thank the millers of Kelby."),
    ("Ledgers", "p", "Credit: Ann Roe/Marrow Press"),
    ("Ledgers", "p", "Cover design by Ann Roe."),
    ("Exercises", "p", "A wheel turns 4 times a minute. How often does it turn in a day?"),
    ("Physics End of Chapter Exercises", "p", "Open the sluice and watch the wheel."),
    ("Chapter 3 Exercises", "li", "Open the sluice and watch the wheel."),
    ("Unit 2 Review Questions", "p", "A weir is a kind of mill."),
    ("Problems & Exercises", "p", "A wheel weighs 400 kg."),
    ("Section Quiz", "li", "A weir is a kind of mill."),
    ("Exercises for Section 2.1", "p", "Open the sluice."),
]


def chapter(cases):
    sections = [[("h2", heading), (kind, text)] for heading, kind, text in cases]
    return [("h1", "Mills"), ("p", MILL), *(part for section in sections for part in section)]


@pytest.mark.parametrize("save", FORMATS)
def test_prose_stays_whatever_heads_it(save):
    assert Reading(save(chapter(PROSE))).texts == [MILL, *(text for _, _, text in PROSE)]


@pytest.mark.parametrize("save", FORMATS)
def test_what_looks_the_part_is_left_out_and_counted(save):
    found = Reading(save(chapter(MATTER)))
    assert found.texts == [MILL]
    assert (found.left_out["references"], found.left_out["exercises and objectives"]) == (5, 7)


def test_a_task_takes_its_options_along_but_not_the_prose_after_it():
    text = f"## Exercises\n\nWhich is a dam?\n\n- A weir is.\n- A wheel is.\n\n{MILL}"
    assert Reading("a.md", text).texts == [MILL]


def test_the_answers_under_questions_stay():
    text = "## Questions\n\n1. When does it run?\n   - It runs at noon.\n2. Can I bring a dog?\n\n   Dogs go free."
    found = " ".join(Reading("a.md", text).texts)
    assert "It runs at noon." in found and "Can I bring a dog?" in found and "Dogs go free." in found


def test_an_english_row_is_kept_after_a_paragraph_in_another_language():
    german = "Die Mühle wurde im letzten Jahrhundert gebaut und mahlte viele Jahre lang das Korn der Bauern."
    table = [
        ["Country", "Population (millions)", "Capital", "Language"],
        ["Austria", "8.9", "Vienna", "German"],
    ]
    [row] = Reading(make.html([("p", german), ("table", table)])).passages
    assert "Vienna" in row.text
