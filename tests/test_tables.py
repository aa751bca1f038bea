"""CSV, TSV and Excel files as people save them."""

import csv
import random
from datetime import datetime, time
from pathlib import Path

import openpyxl
import pytest

from qglight import InputError
from qglight.io.output import write_csv
from qglight.io.reader import read_records, read_rows
from qglight.io.sheets import shown
from qglight.text.rows import Row

FIELDS = ["context", "answer", "question"]
MIDDLE = [["Bo rowed home.", "Bo", "Who rowed?"], ["It opened in 1950", "1950", "When?"]]


def read(name):
    return list(read_rows(name, questions=True))


def unquoted(name, rows, delimiter):
    Path(name).write_text("".join(delimiter.join(cells) + "\n" for cells in [FIELDS, *rows]))
    return name


def with_strays(opening, closing, between):
    first, last = ["Stop said Ann", "Stop", "Stop what?"], ["The pipe is 12", "12", "Is it 12"]
    first[opening], last[closing] = f'"{first[opening]}', f'{last[closing]}"'
    return [first, *MIDDLE[:between], last]


@pytest.mark.parametrize("between", [0, 2])
@pytest.mark.parametrize("closing", range(3))
@pytest.mark.parametrize("opening", range(3))
def test_stray_quotes_never_merge_rows(opening, closing, between):
    rows = with_strays(opening, closing, between)
    for delimiter in (",", ";", ", "):
        with pytest.raises(InputError, match="line 2: unbalanced quotation marks"):
            read(unquoted("a.csv", rows, delimiter))
    records = read_records(unquoted("a.tsv", rows, "\t"), questions=True)
    assert [list(record.values()) for record, _ in records] == rows


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "context",
    [
        "Ann came, saw, and left.\nAnn slept.",
        "Ann paid 4,300 crowns, or 3,5 ducats\nto Bo.",
        "Ann,\nBo,\n\nand Cy; all three; ran",
        'Ann said "go"\r\nand went 12" further.',
    ],
)
def test_a_cell_may_have_several_lines(context, delimiter):
    with Path("a.csv").open("w", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([FIELDS, [context, "Ann", "Who?"], MIDDLE[0]])
    assert [row.context for row in read("a.csv")] == [context, MIDDLE[0][0]]


def test_what_is_written_is_safe_and_reads_back_as_it_was():
    rng, rows = random.Random(0), []
    for number in range(500):
        opening, answer = ("".join(rng.choices("''-=+@ \t\r\n\",a", k=rng.randint(0, 3))) for _ in range(2))
        answer = f"{answer}89".strip()
        context = f"{opening}{answer} and {answer}"
        start = rng.choice([len(opening), len(context) - len(answer)])
        rows.append(Row(f"{opening}{number}", context, answer, start, f"{answer}?"))
    names = ["id", *FIELDS, "answer_start"]
    write_csv(Path("a.csv"), [*names, "=x"], ({name: getattr(row, name) for name in names} for row in rows))
    assert read("a.csv") == rows
    with Path("a.csv").open(encoding="utf-8-sig", newline="") as stream:
        cells = [cell for line in csv.reader(stream) for cell in line]
    assert not [
        cell for cell in cells if cell.startswith(("\t", "\r")) or cell.lstrip().startswith(tuple("=+-@"))
    ]


@pytest.mark.parametrize("text", ["'Tis", "'90s", "'-ing'", "'=A1"])
def test_a_users_own_apostrophe_is_kept(text):
    [row] = read(unquoted("a.csv", [[f"{text} is written so.", text, f"{text}?"]], ","))
    assert row == Row("1", f"{text} is written so.", text, 0, f"{text}?")


def test_an_escape_that_a_spreadsheet_saved_again_is_known_by_the_answers_place():
    Path("a.csv").write_text(
        "context,answer,question,answer_start\nIt was -89.,'-89,What?,7\n'- Ann ran.,Ann,Who?,2\n"
    )
    assert read("a.csv") == [
        Row("1", "It was -89.", "-89", 7, "What?"),
        Row("2", "- Ann ran.", "Ann", 2, "Who?"),
    ]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def test_a_workbook_is_read_as_it_looks():
    context = "Agent 007 took 20% in 1990."
    rows = [
        ["Spring quiz"],
        [],
        ["Context", "Answer", "Question"],
        [context, 7, "Who?"],
        [None, 0.2, "How much?"],
    ]
    book = workbook(notes=[["Write a question for each."], ["Thanks"]], quiz=[*rows, [None, 1990.0, "When?"]])
    book["quiz"]["B4"].number_format, book["quiz"]["B5"].number_format = "000", "0%"
    book["quiz"].merge_cells("A4:A6")
    book.save("a.xlsx")
    assert [(row.context, row.answer) for row in read("a.xlsx")] == [
        (context, a) for a in ("007", "20%", "1990")
    ]


def test_rows_on_two_sheets_are_refused_until_one_is_hidden():
    book = workbook(train=[FIELDS, MIDDLE[0]], test=[FIELDS, MIDDLE[1]])
    book.save("a.xlsx")
    with pytest.raises(InputError, match="sheets 'train' and 'test'"):
        read("a.xlsx")
    book["train"].sheet_state = "hidden"
    book.save("a.xlsx")
    assert [row.answer for row in read("a.xlsx")] == ["1950"]


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        ("007", "@", "007"),
        ("two_x000D_\nlines", "General", "two\r\nlines"),
        (True, "General", "TRUE"),
        (0.1 + 0.2, "General", "0.3"),
        (0, "0", "0"),
        (1.5, "0.00", "1.50"),
        (2.5, "0", "3"),
        (-4300, "#,##0", "-4,300"),
        (-40, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($40.00)"),
        (40, "[$€-407]0", "€40"),
        (3.5, '0.0" km"', "3.5 km"),
        (0.125, "0.0%", "12.5%"),
        (0.5, "# ?/?", "0.5"),
        (datetime(1969, 7, 4), "[$-409]mmmm\\ d\\,\\ yyyy;@", "July 4, 1969"),
        (datetime(1969, 7, 4), "dd/mm/yyyy", "04/07/1969"),
        (datetime(1969, 7, 4), "mm-dd-yy", "1969-07-04"),
        (time(21, 5), "h:mm AM/PM", "9:05 PM"),
    ],
)
def test_a_cell_is_the_text_that_excel_shows(value, code, text):
    assert shown(value, code) == text
