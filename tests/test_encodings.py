"""Documents in the encodings that people save them in. Every text is model-written."""

import gzip
import json

import document_files as make
import pytest
from document_files import Reading, write

from qglight.errors import InputError
from qglight.io.files import read_lines

CAFE = "Zoë’s café charged €5 — or £4 — in 2002."
FARE = "The ferry costs £5."
MILL = "The Brisk Mill opened in 1902."
WRAPPED = {
    "a.txt": str,
    "a.md": str,
    "a.html": "<p>{}</p>".format,
    "a.jsonl": lambda text: json.dumps({"text": text}, ensure_ascii=False),
}


@pytest.mark.parametrize("name", WRAPPED)
@pytest.mark.parametrize("text", [CAFE, FARE, "The dose is 50 µg, or ½ a tablet."])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_an_encoding_changes_nothing(name, text, encoding):
    content = ("\ufeff" * (encoding == "utf-16-be") + WRAPPED[name](text)).encode(encoding)
    assert Reading(name, content).texts == [text]


def test_the_first_accent_may_come_late_in_a_gzipped_text():
    for encoding in ("utf-8", "cp1252"):
        content = gzip.compress(("\n" * 20_000 + CAFE).encode(encoding))
        assert Reading("a.txt.gz", content).texts == [CAFE]


@pytest.mark.parametrize("label", ["iso-8859-1", "latin1", "us-ascii"])
def test_a_page_declared_latin_1_is_windows_1252(label):
    assert Reading("a.html", f'<meta charset="{label}"><p>{CAFE}'.encode("cp1252")).texts == [CAFE]


def test_a_tag_that_a_text_quotes_declares_nothing():
    assert Reading("a.md", f'```\n<meta charset="koi8-r">\n```\n\n{CAFE}').texts == [CAFE]


def test_a_stray_byte_costs_no_more_than_its_sentence():
    page = f'<meta charset="utf-8"><p>{CAFE} It sold 1'.encode() + b"\xff2 cakes a day."
    book = make.epub([], extra={"book/a.xhtml": page})
    for found in (Reading("a.html", page), Reading(book)):
        assert found.texts == [CAFE]
        assert found.left_out == {"sentences with a part that cannot be read": 1}


@pytest.mark.parametrize("name", ["a.txt", "a.html"])
def test_misread_accents_are_never_kept(name):
    found = Reading(name, f"{CAFE} {MILL} ".encode() + b"\xa0")
    assert found.texts == [MILL] and found.left_out == {"sentences with a part that cannot be read": 1}
    assert Reading(name, "SÃO PAULO has a château, and Å’s harbour has none.").texts


def test_only_a_spreadsheet_gets_advice_on_excel():
    [problem] = Reading("a.txt", MILL.encode("utf-16-le")).problems
    assert "Save it as UTF-8." in problem.message
    for name in ("a.csv", "a.yaml"):
        with pytest.raises(InputError, match="Save it as UTF-8") as error:
            read_lines(write(name, CAFE.encode("cp1252")))
        assert ("Excel" in str(error.value)) == (name == "a.csv")
