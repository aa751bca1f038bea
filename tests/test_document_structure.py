"""Tables, lists, headings and titles keep their shape in every format. Every text is model-written."""

from itertools import takewhile

import document_files as make
import docx
import pptx
import pytest
from document_files import Reading, write

from qglight.documents import MAX_CHARACTERS

LEFT, UP = "<", "^"  # a cell that is merged with the one beside or above it


def merges(grid):
    """The first row and column, and the last, of each cell."""
    for top, row in enumerate(grid):
        for left, text in enumerate(row):
            if text not in (LEFT, UP):
                wide = len(list(takewhile(LEFT.__eq__, row[left + 1 :])))
                high = len(list(takewhile(UP.__eq__, (below[left] for below in grid[top + 1 :]))))
                yield text, (top, left), (top + high, left + wide)


def html(grid):
    rows = [""] * len(grid)
    for text, (top, left), (bottom, right) in merges(grid):
        rows[top] += f"<td rowspan={bottom - top + 1} colspan={right - left + 1}>{text}"
    return write("a.html", "<table>" + "".join(f"<tr>{row}" for row in rows) + "</table>")


def filled(table, grid):
    for text, first, last in merges(grid):
        if first != last:
            table.cell(*first).merge(table.cell(*last))
        table.cell(*first).text = text


def word(grid):
    document = docx.Document()
    filled(document.add_table(len(grid), len(grid[0])), grid)
    document.save("a.docx")
    return "a.docx"


def slide(grid):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    filled(shapes.add_table(len(grid), len(grid[0]), 0, 0, 900, 900).table, grid)
    deck.save("a.pptx")
    return "a.pptx"


def markdown(grid):
    return make.markdown([("table", [[text.strip(LEFT + UP) for text in row] for row in grid])])


def text(grid):
    return make.text([("table", grid)])


def read(save, table):
    return Reading(save([row.split("|") for row in table.split(" / ")]))


MERGING = [html, word, slide]
EVERY = [*MERGING, markdown, text]


@pytest.mark.parametrize("save", EVERY)
@pytest.mark.parametrize(
    ("table", "texts"),
    [
        ("1066|Battle of Hastings / 1215|Magna Carta", ["1066: Battle of Hastings", "1215: Magna Carta"]),
        ("Brisk|9 m|Kelby / Varn|7.5 m|Orsk", ["Brisk: 9 m; Kelby", "Varn: 7.5 m; Orsk"]),
        ("Mill|Built / Brisk|1902 / Varn|1955", ["Mill: Brisk; Built: 1902", "Mill: Varn; Built: 1955"]),
        ("Ebb|Flood / The pond drains|The pond fills", ["Ebb: The pond drains; Flood: The pond fills"]),
        ("Mill|Owner / Brisk|Orla Fenn", ["Mill: Brisk; Owner: Orla Fenn"]),
        ("Town|2019|2020 / Kelby|1200|1350", ["Town: Kelby; 2019: 1200; 2020: 1350"]),
        ("|Mitosis|Meiosis / Divisions|1|2", ["Divisions; Mitosis: 1; Meiosis: 2"]),
    ],
)
def test_a_header_is_a_row_that_differs(save, table, texts):
    assert read(save, table).texts == texts


@pytest.mark.parametrize("save", [html, word, text])
@pytest.mark.parametrize(
    "table",
    [
        "Orla Fenn|Brisk Mill / Ivo Brandt|Varn Lock",
        "Owner|Orla Fenn / Built|1902 / Rebuilt|1955",
        "oak|tree / rye|grass",
        "Monday|Closed / Tuesday|9 am / Friday|10 am",
    ],
)
def test_an_unmarked_row_like_the_others_is_no_header(save, table):
    assert read(save, table).texts == table.replace("|", ": ").split(" / ")


def test_a_marked_header_is_one_whatever_it_says():
    for head in ("<th>Oak<th>9 m", "<td><b>Oak</b><td><b>9 m</b>"):
        assert Reading("a.html", f"<table><tr>{head}<tr><td>rye<td>7 m</table>").texts == [
            "Oak: rye; 9 m: 7 m"
        ]


def cells(passage):
    assert all(passage.text[slice(*cell.span)] == cell.text for cell in passage.cells)
    return [(cell.heads, cell.text, cell.is_key) for cell in passage.cells]


@pytest.mark.parametrize("save", MERGING)
def test_a_merged_first_column_leaves_the_next_to_name_the_row(save):
    found = read(save, "Town|Mill|Owner / Kelby|Brisk|Orla Fenn / ^|Varn|Ivo Brandt")
    assert cells(found.passages[1]) == [
        (("Town",), "Kelby", True),
        (("Mill",), "Varn", True),
        (("Owner",), "Ivo Brandt", False),
    ]


@pytest.mark.parametrize("save", [*MERGING, markdown])
def test_two_header_rows_give_each_cell_both_its_heads(save):
    [row] = read(save, "Mill|Year|< / ^|Built|Rebuilt / Brisk|1902|1955").passages
    assert row.text == "Mill: Brisk; Year, Built: 1902; Year, Rebuilt: 1955"
    assert cells(row)[2] == (("Year", "Rebuilt"), "1955", False)


@pytest.mark.parametrize("save", [markdown, slide])
@pytest.mark.parametrize(
    "table",
    [
        "Mitosis|Meiosis / Gives two cells|Gives four cells",
        "Pros|Cons / Cheap|Slow",
        "Tide mills|Wind mills / Wet|Dry",
    ],
)
def test_columns_that_compare_things_have_no_key(save, table):
    heads, texts = (row.split("|") for row in table.split(" / "))
    assert cells(read(save, table).passages[0]) == [
        ((h,), t, False) for h, t in zip(heads, texts, strict=True)
    ]


@pytest.mark.parametrize("save", MERGING)
def test_a_row_across_the_table_holds_for_those_below(save):
    assert read(save, "Drug|Dose / Adults|< / Orlin|20 mg / Children|< / Orlin|5 mg").texts == [
        "Adults; Drug: Orlin; Dose: 20 mg",
        "Children; Drug: Orlin; Dose: 5 mg",
    ]


@pytest.mark.parametrize("save", EVERY)
def test_an_unticked_row_is_no_fact(save):
    found = read(save, "Task|Done / Replace the boiler|☐ / Paint the gate|☒")
    assert found.texts == ["Task: Paint the gate; Done: ✓"]
    assert found.left_out == {"sentences with an unticked box": 1}


def test_each_part_of_a_long_row_has_its_key():
    found = read(markdown, f"Mill|History / Brisk|{'It was sold again. ' * 600}")
    assert " ".join(found.texts).count("sold") == 600
    assert all(len(p.text) <= MAX_CHARACTERS and cells(p)[0][1] == "Brisk" for p in found.passages)


POINTS = [
    "The keeper shall: open the lock;",
    "The keeper shall: record:",
    "The keeper shall: record: each boat.",
]


@pytest.mark.parametrize("save", [make.html, make.epub, make.word, make.markdown, make.text, make.slides])
def test_points_laid_out_as_rows_are_items(save):
    points = [["(a)", "open the lock;"], ["(b)", "record:"], ["(i)", "each boat."]]
    found = Reading(save([("h2", "Locks"), ("p", "The keeper shall:"), ("table", points)]))
    assert [(p.kind, p.text) for p in found.passages[1:]] == [("item", text) for text in POINTS]


def test_points_in_tables_within_tables_are_items():
    point = "<table><tr><td><p>({})</p><td><p>{}</p>{}</table>".format
    page = point("a", "open the lock;", "") + point("b", "record:", point("i", "each boat.", ""))
    assert Reading("a.html", f"<p>The keeper shall:</p>{page}").texts[1:] == POINTS


@pytest.mark.parametrize("save", [make.html, make.epub, make.word, make.markdown, make.text, make.slides])
@pytest.mark.parametrize(
    "clause",
    ["The tenant pays the rent monthly.", "Never mix bleach with ammonia!", "The deposit is 900 crowns"],
)
def test_a_heading_that_is_a_sentence_is_a_passage_too(save, clause):
    parts = [
        ("h1", "Lease"),
        ("h2", clause),
        ("p", "It rained."),
        ("h2", "How the rent is paid"),
        ("h2", "Keys"),
    ]
    assert [(p.text, p.headings) for p in Reading(save(parts)).passages] == [
        (clause, ("Lease",)),
        ("It rained.", ("Lease", clause)),
    ]


def test_clauses_styled_as_headings_keep_their_lead_in():
    found = Reading(
        "a.md", "## The tenant must not:\n### (a) keep a dog;\n### sublet the flat.\n## Keys\n- Two"
    )
    assert found.texts[1:] == [
        "The tenant must not: keep a dog;",
        "The tenant must not: sublet the flat.",
        "Two",
    ]


@pytest.mark.parametrize("save", [make.html, make.epub, make.word, make.markdown, make.text, make.slides])
def test_a_title_is_kept_though_the_file_has_its_name(save):
    name = "Photosynthesis" + save([("h1", "x")]).suffix
    [passage] = Reading(save([("h1", "Photosynthesis"), ("p", "It needs light.")], name)).passages
    assert passage.own_title and passage.titles[0] == "Photosynthesis"


def test_a_title_from_metadata_is_kept_and_a_mere_file_name_is_not():
    assert Reading("Mills.md", "---\ntitle: Mills\n---\nIt rained.").passages[0].heading == "Mills"
    assert Reading("Mills.md", "It rained.").passages[0].heading == ""


@pytest.mark.parametrize("layout", ["comparison", "text boxes", "bold first lines"])
def test_a_slides_columns_are_read_under_their_own_heads(layout):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[{"comparison": 4, "text boxes": 6}.get(layout, 3)])
    for at, (head, body) in enumerate(
        [("Tide mills", "Work at night\nNeed a creek"), ("Wind mills", "Stop in a calm")]
    ):
        if layout == "comparison":
            slide.placeholders[2 * at + 1].text, slide.placeholders[2 * at + 2].text = head, body
        elif layout == "text boxes":
            slide.shapes.add_textbox(500 * at, 100, 400, 50).text = head
            slide.shapes.add_textbox(500 * at, 160, 400, 300).text = body
        else:
            slide.placeholders[at + 1].text = f"{head}\n{body}"
            slide.placeholders[at + 1].text_frame.paragraphs[0].runs[0].font.bold = True
    deck.save("a.pptx")
    assert [p.text for p in Reading("a.pptx").passages if p.kind == "item"] == [
        "Tide mills: Work at night",
        "Tide mills: Need a creek",
        "Wind mills: Stop in a calm",
    ]
