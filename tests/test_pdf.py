"""What a PDF shows only by its type, its place and the lines drawn on it. Every text is model-written."""

import textwrap

import document_files as make
import pytest
from document_files import Reading, column, drawn
from PIL import Image
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfdoc import PDFArray, PDFDictionary, PDFName
from reportlab.pdfbase.pdfmetrics import registerFont, stringWidth
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

MILL = "The Brisk Mill opened in 1902."
CANAL = "The Orsk canal was dug by seven hundred workers in 1888."
TIDES = (
    "A tide mill stands where a creek meets the sea. The rising tide pushes open a gate and fills a pond behind "
    "the dam, and the gate swings shut as soon as the water turns. Some hours later the miller opens a sluice, "
    "and the pond drives the wheel for 5 hours until the tide comes back. Millers therefore worked by the moon, "
    "and two shifts of five hours each moved round the clock in the course of a fortnight."
)
BROKEN = "sentences with a part that cannot be read"
BODY = ParagraphStyle("body", fontName="Helvetica", spaceAfter=8)
SMALL = ParagraphStyle("small", BODY, fontSize=8, leading=10, spaceAfter=0)
GRID = [("GRID", (0, 0), (-1, -1), 0.5, "black")]


def typeset(*story):
    """A string is a paragraph in ReportLab's markup."""
    SimpleDocTemplate("a.pdf").build(
        [Paragraph(part, BODY) if isinstance(part, str) else part for part in story]
    )
    return Reading("a.pdf")


def width(text):
    return stringWidth(text, "Helvetica", 10)


def sketched(draw, *lines):
    """Lines of text from (72, 700) down, 20 points apart, and whatever `draw` adds."""
    canvas = Canvas("a.pdf")
    canvas.setFont("Helvetica", 10)
    for number, line in enumerate(lines):
        canvas.drawString(72, 700 - 20 * number, line)
    draw(canvas)
    canvas.save()
    return Reading("a.pdf")


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("The ferry carries <strike>120</strike>85 people.", "The ferry carries 85 people."),
        ("Dogs are <strike>not</strike> allowed <u>on deck</u>.", "Dogs are allowed on deck."),
        (f"{MILL} <strike>{TIDES}</strike> {CANAL}", f"{MILL} {CANAL}"),
        ("The pond holds 10<super>6</super> litres.", "The pond holds 10⁶ litres."),
        ("The energy is E = mc<super>2</super>.", "The energy is E = mc²."),
        ("The park (300 mi<super>2</super>), is old.", "The park (300 mi²), is old."),
        ("Wood is dated by <super>14</super>C alone.", "Wood is dated by ¹⁴C alone."),
        ("<super>14</super>C decays slowly.", "¹⁴C decays slowly."),
        ("A set has 2<super>n</super> subsets.", "A set has 2ⁿ subsets."),
        ("It leaks 3 × 10<super>-4</super> litres.", "It leaks 3 × 10⁻⁴ litres."),
        ("It takes 2<super>1</super>/<sub>2</sub> hours.", "It takes 2¹/₂ hours."),
        (
            "CO<sub>2</sub>-rich air eats SO<sub>4</sub><super>2-</super> salts.",
            "CO₂-rich air eats SO₄²⁻ salts.",
        ),
        (
            "It closed on the 4<super>th</super> of May.<super>[3][14]:228</super>",
            "It closed on the 4th of May.",
        ),
        ("The dose is 50 <font face='Symbol'>μ</font>g a day.", "The dose is 50 µg a day."),
        (
            "It lies in 12<font face='Symbol'>±</font>3 at <font face='Symbol'>−</font>18 C.",
            "It lies in 12±3 at −18 C.",
        ),
    ],
)
def test_type_is_read_as_it_is_set(markup, text):
    assert [found.replace("μ", "µ") for found in typeset(markup).texts] == [text]


FERRY = "The ferry carries 12085 people."
START, END = 72 + width("The ferry carries "), 72 + width("The ferry carries 120")


def in_a_form(canvas):
    canvas.beginForm("stroke")
    canvas.line(0, 0, (END - START) / 2, 0)
    canvas.endForm()
    canvas.translate(START, 703)
    canvas.scale(2, 2)
    canvas.doForm("stroke")


def as_a_comment(canvas):
    corners = PDFArray([START, 709, END, 709, START, 698, END, 698])
    rect = PDFArray([START, 698, END, 709])
    canvas._addAnnotation(
        PDFDictionary({"Subtype": PDFName("StrikeOut"), "Rect": rect, "QuadPoints": corners})
    )


@pytest.mark.parametrize(
    "draw",
    [
        lambda canvas: canvas.line(START, 703, END, 703),
        lambda canvas: canvas.rect(START, 702.5, END - START, 0.7, stroke=0, fill=1),
        lambda canvas: canvas.lines([(72, 600, 300, 600), (START, 703, END, 703)]),
        in_a_form,
        as_a_comment,
    ],
)
def test_a_stroke_takes_only_the_letters_that_it_crosses(draw):
    found = sketched(draw, FERRY)
    assert found.texts == ["The ferry carries 85 people."] and found.left_out == {
        "comments and hidden texts": 1
    }


@pytest.mark.parametrize(
    "draw",
    [
        lambda canvas: canvas.line(START, 699, END, 699),
        lambda canvas: canvas.line(START, 709, END, 709),
        lambda canvas: canvas.line(40, 703, 500, 703),
        lambda canvas: canvas.lines([(x, 703, x + 40, 703) for x in range(40, 480, 40)]),
        lambda canvas: canvas.rect(START, 698, END - START, 11, stroke=0, fill=1),
    ],
    ids=["underline", "overline", "rule", "rule by the cell", "highlight"],
)
def test_other_lines_strike_nothing(draw):
    assert sketched(draw, FERRY).texts == [FERRY]


def test_white_type_is_read_only_where_it_shows():
    def white(canvas):
        canvas.rect(60, 590, 400, 30, fill=1)
        canvas.setFillColor("white")
        canvas.drawString(72, 600, CANAL)
        canvas.drawString(72, 500, FERRY)

    found = sketched(white, MILL)
    assert found.texts == [MILL, CANAL] and found.left_out == {"comments and hidden texts": 1}


def test_the_invisible_text_of_a_scan_is_read():
    def scan(canvas):
        canvas.drawInlineImage(Image.new("L", (8, 8)), 0, 0, 500, 650)
        canvas.drawString(72, 600, CANAL, mode=3)

    assert sketched(scan, MILL).texts == [MILL, CANAL]


def test_a_power_that_is_drawn_last_or_at_full_size_is_raised():
    def full_size(canvas):
        text = canvas.beginText(72, 700)
        for part, rise in (("The pond holds 10", 0), ("6", 4), (" litres.", 0)):
            text.setRise(rise)
            text.textOut(part)
        canvas.drawText(text)

    assert sketched(full_size).texts == ["The pond holds 10⁶ litres."]
    late = [
        (72, 100, "It covers 300 mi  in all."),
        (72, 112, MILL),
        (72 + width("It covers 300 mi"), 96, "2", "Helvetica", 6),
    ]
    assert " ".join(Reading(drawn(late)).texts) == f"It covers 300 mi² in all. {MILL}"


@pytest.mark.parametrize("note", ["<super>2</super> The deeds differ.", "2. The deeds differ."])
def test_a_footnotes_label_on_a_number_is_no_power(note):
    found = typeset(
        "It cost 450<super>2</super> crowns, and covers 9 m<super>2</super>.", CANAL, Paragraph(note, SMALL)
    )
    assert found.texts == ["It cost 450 crowns, and covers 9 m².", CANAL] and found.left_out == {
        "footnotes": 1
    }


def test_a_label_that_may_be_a_power_costs_its_sentence_and_an_endnote_counts_too():
    note = Paragraph("<super>2</super> The deeds differ.", SMALL)
    found = typeset(
        "It holds 10<super>2</super> sacks. It opened in 1888<super>2</super>.", PageBreak(), CANAL, note
    )
    assert found.texts == ["It opened in 1888.", CANAL] and found.left_out[BROKEN] == 1


def test_symbols_that_are_given_only_by_their_codes():
    font = TTFont("Coded", "Vera.ttf")
    font.face.name = b"SymbolMT"
    registerFont(font)
    found = typeset("Give 50 <font face='Coded'>m</font>g if it is <font face='Coded'>³</font>12 kg.")
    assert found.texts == ["Give 50 µg if it is ≥12 kg."]


@pytest.mark.parametrize("text", ["The dose is 50 @g a day.", "The depth @ the width holds."])
def test_a_glyph_with_no_letter_costs_its_sentence(text):
    path = drawn(column([f"{text} {MILL}"]), pageCompression=0)
    found = Reading(path, path.read_bytes().replace(b" @", b" \x05"))
    assert found.texts == [MILL] and found.left_out == {BROKEN: 1}


def test_a_character_that_the_font_lacked_costs_its_sentence():
    found = typeset(f"The pond holds 10⁶ litres. {MILL}")
    assert found.texts == [MILL] and found.left_out == {BROKEN: 1}


def test_a_stacked_fraction_keeps_its_bar():
    def fraction(canvas):
        x = 72 + width("The jug holds 2")
        canvas.setFont("Helvetica", 7)
        canvas.drawString(x + 1, 704, "3")
        canvas.drawString(x + 1, 696.5, "4")
        canvas.line(x + 1, 702.5, x + 5, 702.5)
        canvas.setFont("Helvetica", 10)
        canvas.drawString(x + 9, 700, "litres.")

    assert sketched(fraction, "The jug holds 2").texts == ["The jug holds 2 3/4 litres."]


def test_a_sentence_in_bold_is_a_passage():
    sentences = [
        "The maximum fine is £5,000.",
        "Never mix bleach with ammonia!",
        "DO NOT OPEN THE RED VALVE.",
    ]
    found = typeset("<b>Penalties</b>", *(f"<b>{text}</b>" for text in sentences), MILL)
    assert [(p.headings, p.text) for p in found.passages] == [(("Penalties",), t) for t in [*sentences, MILL]]


@pytest.mark.parametrize(("x", "step", "first"), [(40, 1, 1), (58, 1, 98), (40, 5, 1), (420, 1, 1)])
@pytest.mark.parametrize("numbers_last", [False, True])
def test_line_numbers_are_left_out(x, step, first, numbers_last):
    lines = textwrap.wrap(f"{TIDES} {CANAL}", 40)
    pages = []
    for start, part in ((first, lines[:-1]), (first + len(lines) - 1, lines[-1:])):
        numbers = [
            (x, 100 + 12 * n, str(start + n), "Helvetica", 7)
            for n in range(len(part))
            if (start + n) % step == 0
        ]
        both = column(part) + numbers
        pages.append(both if numbers_last else sorted(both, key=lambda line: (line[1], line[0])))
    assert " ".join(Reading(drawn(*pages)).texts) == f"{TIDES} {CANAL}"


def test_line_numbers_that_are_typed_into_their_lines_are_left_out():
    lines = [f"{number} {line}" for number, line in enumerate(textwrap.wrap(TIDES, 50), 7)]
    assert Reading(drawn(column(lines))).texts == [TIDES]


def test_numbers_that_head_rows_or_open_lines_stay():
    events = [
        "The board bought the old mill.",
        "A flood broke the lower dam.",
        "The wheel turned once again.",
    ]
    for first in (1, 1990):
        rows = [(72, 100 + 14 * n, str(first + n)) for n in range(3)] + [
            (120, 100 + 14 * n, e) for n, e in enumerate(events)
        ]
        found = Reading(drawn(sorted(rows, key=lambda line: line[1]))).texts
        assert [text.split(":")[0] for text in found] == [str(first + n) for n in range(3)]
    lines = [
        "The wheel of the old mill has in all some",
        "12 paddles of oak, and the new wheel has",
        "13 paddles of iron on its rim.",
    ]
    assert Reading(drawn(column(lines))).texts == [" ".join(lines)]


def test_the_pages_in_a_table_of_contents_are_no_line_numbers():
    page = column([f"how the mill was built {'. ' * 9}"] * 3) + column(["4", "5", "6"], 225)
    found = Reading(drawn(sorted(page, key=lambda line: line[1])))
    assert not found.texts and found.left_out == {"navigation and contents entries": 3}


def test_each_half_of_a_spread_is_read_once():
    canvas = Canvas("a.pdf", pagesize=(800, 500))
    for left in (0, 400):
        canvas.setCropBox((left, 0, left + 400, 500))
        canvas.drawString(30, 300, MILL)
        canvas.drawString(430, 300, CANAL)
        canvas.showPage()
    canvas.save()
    assert [(p.page, p.text) for p in Reading("a.pdf").passages] == [(1, MILL), (2, CANAL)]


@pytest.mark.parametrize(
    "corners",
    [
        ("3/14/24, 9:26 AM", "Mills of Kelby", "https://example.org/mills", "1/1"),
        ("Mills of Kelby", "file:///home/ann/mills.html", "1 of 1", "14.03.2024, 09:26"),
        ("14/03/2024", "Why did the mills close?", "about:blank", "Page 1 of 1"),
    ],
)
def test_a_browsers_stamps_on_one_page_are_left_out(corners):
    places = [(26, 24), (300, 24), (26, 824), (500, 824)]
    stamps = [(*place, text, "Helvetica", 8) for place, text in zip(places, corners, strict=True)]
    found = Reading(drawn([*stamps, *column([MILL], y=50)]))
    assert [(p.headings, p.text) for p in found.passages] == [((), MILL)]
    assert found.left_out == {"running headers and page numbers": 2}


ENTRIES = {
    "sluice": "a gate that holds water back until the miller wants it, and that is raised by a rack and pinion at dawn",
    "mill race": "the channel that feeds a wheel",
    "weir": "a low dam",
}


@pytest.mark.parametrize(
    ("term_as", "indent"),
    [("<b>{}</b> ", 0), ("<b>{}</b> ", 12), ("<b>{}</b><br/>", 0), ("<i>{}</i> ", 0), ("{}<br/>", 12)],
)
def test_a_glossary_without_colons(term_as, indent):
    style = ParagraphStyle("entry", BODY, spaceAfter=0, leftIndent=indent, firstLineIndent=-indent)
    entries = [Paragraph(term_as.format(term) + meaning, style) for term, meaning in ENTRIES.items()]
    found = typeset("<b>Key Terms</b>", *entries, "<br/><b>Afterword</b>", "<b>Kelby</b> a town of mills")
    assert found.texts == [
        *(f"{t.capitalize()} is {m}." for t, m in ENTRIES.items()),
        "Kelby a town of mills",
    ]


def test_entries_in_bold_stay_apart_where_no_heading_names_a_glossary():
    entries = [Paragraph(f"<b>{t}</b> {m}", ParagraphStyle("entry")) for t, m in reversed(ENTRIES.items())]
    assert typeset(MILL, *entries).texts == [MILL, *(f"{t} {m}" for t, m in reversed(ENTRIES.items()))]


@pytest.mark.parametrize("points", [("(a)", "(b)", "(c)"), ("(j)", "(k)", "(l)"), ("(i)", "(ii)", "(iii)")])
@pytest.mark.parametrize("indent", [24, 90])
def test_a_laws_points_are_items_under_their_lead_in(points, indent):
    duties = [f"keep a log of {'each and ' * 12}every crossing;", "carry two lifeboats; and", "pay the toll."]
    rows = [[point, Paragraph(duty, BODY)] for point, duty in zip(points, duties, strict=True)]
    found = typeset(
        "The operator shall—", Table(rows, (indent, 340), style=[("VALIGN", (0, 0), (-1, -1), "TOP")])
    )
    assert found.texts[1:] == [f"The operator shall: {duty}" for duty in duties]


def cells(found):
    return [[(*cell.heads, cell.text) for cell in passage.cells] for passage in found.passages]


@pytest.mark.parametrize("style", [[], GRID])
def test_a_table_without_a_header_keeps_its_first_row(style):
    rows = [["1066", "Battle of Hastings"], ["1215", "Magna Carta"], ["1415", "Battle of Agincourt"]]
    assert cells(typeset(Table(rows, style=style))) == [[(text,) for text in row] for row in rows]


@pytest.mark.parametrize(("style", "place"), [([], "TOP"), (GRID, "TOP"), (GRID, "MIDDLE"), (GRID, "BOTTOM")])
def test_a_merged_first_cell_holds_for_each_of_its_rows(style, place):
    rows = [
        ["Town", "Mill", "Owner"],
        ["Kelby", "Brisk", "Orla Fenn"],
        ["", "Varn", "Ivo Brandt"],
        ["Orsk", "Low", "Ann Roe"],
    ]
    found = typeset(
        Table(rows, style=[*style, ("SPAN", (0, 1), (0, 2)), ("VALIGN", (0, 0), (-1, -1), place)])
    )
    rows[2][0] = "Kelby"
    assert cells(found) == [list(zip(rows[0], row, strict=True)) for row in rows[1:]]


@pytest.mark.parametrize(("style", "place"), [([], "LEFT"), ([], "CENTER"), (GRID, "CENTER")])
def test_a_head_over_two_columns_holds_for_both(style, place):
    rows = [
        ["Mill", "Year", ""],
        ["", "Built", "Rebuilt"],
        ["Brisk", "1902", "1950"],
        ["Varn", "1888", "1931"],
    ]
    found = typeset(
        Table(rows, 70, style=[*style, ("SPAN", (1, 0), (2, 0)), ("ALIGN", (1, 0), (2, 0), place)])
    )
    assert cells(found) == [
        [("Mill", m), ("Year", "Built", b), ("Year", "Rebuilt", r)] for m, b, r in rows[2:]
    ]


def stroked_boxes(canvas):
    canvas.rect(58, 699, 9, 9)
    canvas.roundRect(58, 679, 9, 9, 2)
    canvas.lines([(58, 679, 67, 688), (58, 688, 67, 679)])


def typed_boxes(canvas):
    canvas.setFont("ZapfDingbats", 10)
    canvas.drawString(58, 700, "❏")
    canvas.drawString(58, 680, "✔")


def fields(canvas):
    for y, ticked in ((699, False), (679, True)):
        canvas.acroForm.checkbox(x=58, y=y, size=10, checked=ticked)


@pytest.mark.parametrize("draw", [stroked_boxes, typed_boxes, fields])
def test_nothing_unticked_is_a_fact(draw):
    found = sketched(draw, CANAL, MILL)
    assert found.texts == [MILL] and found.left_out == {"sentences with an unticked box": 1}


def test_a_title_is_kept_when_the_file_is_named_after_it():
    canvas = Canvas("Photosynthesis.pdf")
    canvas.setTitle("Photosynthesis")
    canvas.drawString(72, 500, MILL)
    canvas.save()
    assert Reading("Photosynthesis.pdf").passages[0].heading == "Photosynthesis"
    assert Reading(make.pdf([("p", MILL)], "Scan.pdf")).passages[0].heading == ""
