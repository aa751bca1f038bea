"""PDF, DOCX, PPTX, HTML and EPUB, on small files made here. Every text is model-written."""

import textwrap
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZIP_DEFLATED, ZipFile

import document_files as make
import docx
import pptx
import pytest
from document_files import Reading, column, drawn, write
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from qglight.documents import limits

MILL = "The Brisk Mill opened in 1902."
CANAL = "The Orsk canal was dug by seven hundred workers in 1888."
TIDES = (
    "A tide mill stands where a creek meets the sea. The rising tide pushes open a gate and fills a pond behind "
    "the dam, and the gate swings shut as soon as the water turns. Some hours later the miller opens a sluice, "
    "and the pond drives the wheel until the tide comes back. Millers therefore worked by the moon, and two "
    "shifts of five hours each moved round the clock in the course of a fortnight."
)
WHEELS = (
    "An overshot wheel takes its water at the top and is turned by its weight. Orla Fenn built the first one in "
    "Kelby in 1820, & it ground 40% more flour than its well-known rival at Varn did in the same wet year."
)
CHAPTER = [
    ("h1", "Water Mills"),
    (
        "p",
        "Mills turned the flow of rivers into work for two thousand years. Zoë’s café now fills the last one.",
    ),
    ("h2", "Tide Mills"),
    ("p", TIDES.replace("tide mill", "**tide mill**")),
    ("p", "Three things decided the site. A tide mill needs:"),
    ("li", "a range of at least two metres between high and low water on most days of the year"),
    ("li", "a sheltered creek"),
    ("h2", "Wheels"),
    ("p", WHEELS.replace("overshot wheel", "**overshot wheel**")),
    ("table", [["Mill", "Built", "Owner"], ["Brisk", "1902", "Orla Fenn"], ["Varn", "1955", "Ivo Brandt"]]),
    ("h2", "Glossary"),
    ("p", "**sluice**: a gate that holds water back"),
    ("p", "**weir**: a low dam across a river"),
    ("h2", "Review Questions"),
    ("p", "Why did millers work by the moon?"),
    ("h2", "References"),
    ("p", "Voss, I. (2004). Tidal mills of the north."),
]
PASSAGES = [
    ("paragraph", (), CHAPTER[1][1], ()),
    ("paragraph", ("Tide Mills",), TIDES, ("tide mill",)),
    ("paragraph", ("Tide Mills",), CHAPTER[4][1], ()),
    ("item", ("Tide Mills",), f"A tide mill needs: {CHAPTER[5][1]}", ()),
    ("item", ("Tide Mills",), "A tide mill needs: a sheltered creek", ()),
    ("paragraph", ("Wheels",), WHEELS, ("overshot wheel",)),
    ("row", ("Wheels",), "Mill: Brisk; Built: 1902; Owner: Orla Fenn", ()),
    ("row", ("Wheels",), "Mill: Varn; Built: 1955; Owner: Ivo Brandt", ()),
    ("definition", ("Glossary",), "Sluice is a gate that holds water back.", ("Sluice",)),
    ("definition", ("Glossary",), "Weir is a low dam across a river.", ("Weir",)),
]


def justified_pdf(parts):
    return make.pdf(parts, justified=True)


@pytest.mark.parametrize(
    "save", [make.text, make.markdown, make.html, make.epub, make.word, make.slides, make.pdf, justified_pdf]
)
def test_one_chapter_gives_the_same_passages_in_every_format(save):
    found = Reading(save(CHAPTER))
    assert not found.problems
    assert [(p.kind, p.title, p.headings, p.text, p.terms) for p in found.passages] == [
        # Plain text has no bold.
        (
            kind,
            "Water Mills",
            ("Water Mills", *headings),
            text,
            terms * (save != make.text or kind == "definition"),
        )
        for kind, headings, text, terms in PASSAGES
    ]
    assert found.left_out["references"] == found.left_out["exercises and objectives"] == 1


def test_pages_and_slides_are_numbered_from_one():
    assert [p.page for p in Reading(make.slides(CHAPTER)).passages] == [1, 2, 2, 2, 2, 3, 3, 3, 4, 4]
    assert [(p.page, p.line) for p in Reading(drawn(column([MILL]), [], column([CANAL]))).passages] == [
        (1, None),
        (3, None),
    ]


@pytest.mark.parametrize("order", ["in turn", "right first", "across"])
@pytest.mark.parametrize("drop", [0, 5])
def test_columns_are_read_in_order_however_they_are_drawn(order, drop):
    lines = textwrap.wrap(TIDES, 45)
    left, right = column(lines[:5], 72, 130), column(lines[5:], 310, 130 + drop)
    both = {
        "in turn": left + right,
        "right first": right + left,
        "across": sorted(left + right, key=lambda line: line[1]),
    }
    title = (150, 100, "A Short Account of the Tide Mills", "Helvetica-Bold", 18)
    found = Reading(drawn([title, *both[order], *column(textwrap.wrap(WHEELS, 100), y=220)]))
    assert found.texts == [TIDES, WHEELS] and found.passages[0].headings == (title[2],)


def test_a_sentence_goes_on_past_a_footnote_a_header_and_a_caption():
    small = ("Helvetica", 7)
    pages = [
        [
            (72, 40, f"{number + 11}" if number % 2 else section, *small),
            (400, 40, section if number % 2 else f"{number + 11}", *small),
            (72, 810, "Printed for the Kelby Water Board.", *small),
            *body,
        ]
        for number, (section, body) in enumerate(
            [
                ("Mills", column(textwrap.wrap(TIDES, 90))),
                (
                    "Canals",
                    [
                        *column(["In the dry years the Orsk canal was dug by seven hun-"], y=700),
                        (72, 757, "1", "Helvetica", 5),
                        (75, 760, "The deeds give a later year.", *small),
                    ],
                ),
                ("Locks", [(72, 100, "Figure 3. The lock in winter"), (72, 140, "dred workers from Varn.")]),
            ]
        )
    ]
    found = Reading(drawn(*pages))
    assert found.texts == [
        TIDES,
        "In the dry years the Orsk canal was dug by seven hundred workers from Varn.",
    ]
    assert found.left_out == {
        "running headers and page numbers": 6,
        "footnotes": 1,
        "captions and credits": 1,
    }


def test_a_header_in_the_body_type_is_dropped_but_lines_that_differ_by_a_number_stay():
    facts = [[f"Tower {page}{n} was finished in 18{page}{n}." for n in range(4)] for page in range(1, 5)]
    pages = [
        column(["Kelby Water Board Annual Report", *lines, f"Page {n} of 4"], y=50)
        for n, lines in enumerate(facts, 1)
    ]
    assert " ".join(Reading(drawn(*pages)).texts) == " ".join(fact for lines in facts for fact in lines)


def test_back_matter_is_found_where_headings_have_no_type_of_their_own():
    found = Reading(drawn(column([MILL, "References", "Roe, Ann. Wheels. Kelby, 1999."])))
    assert found.texts == [MILL] and found.left_out == {"references": 1}


def test_code_contents_and_marks_in_a_pdf():
    page = [
        (72, 70, "Mills . . . . . . . . . . . . 4"),
        *[(72, 100, "The pond covers 90 m"), (170, 96, "2", "Helvetica", 6), (174, 100, " in spring.")],
        (217, 96, "7", "Helvetica", 6),
        (72, 130, "pond.fill(90)", "Courier", 10),
    ]
    found = Reading(drawn(page))
    assert found.texts == ["The pond covers 90 m² in spring."]
    assert found.left_out == {"navigation and contents entries": 1, "code blocks": 1}


def test_a_turned_page_is_read_and_a_watermark_is_not():
    canvas = Canvas("a.pdf")
    canvas.setTitle("Microsoft Word - mills.docx")
    canvas.drawString(200, 400, "DRAFT")
    canvas.rotate(90)
    for number, line in enumerate(textwrap.wrap(WHEELS, 80)):
        canvas.drawString(72, -100 - 14 * number, line)
    canvas.save()
    assert [(p.text, p.title) for p in Reading("a.pdf").passages] == [(WHEELS, "a")]


def test_threads_read_pdfs_as_one_thread_does():
    path = make.pdf(CHAPTER)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: Reading(path).passages, range(8))) == [Reading(path).passages] * 8


@pytest.mark.parametrize(("typed", "lost"), [(0, True), (2, False)])
def test_scanned_pages_are_named(typed, lost):
    canvas = Canvas("a.pdf")
    canvas.drawInlineImage(Image.new("L", (8, 8)), 0, 0, 500, 800)
    for text in [MILL, CANAL][:typed]:
        canvas.showPage()
        canvas.drawString(72, 500, text)
    canvas.save()
    found = Reading("a.pdf")
    [problem] = found.problems
    assert "scanned" in problem.message and ("page 1 of" in problem.message) != lost == problem.lost
    assert len(found.texts) == typed


def test_encrypted_files_are_named():
    drm = '<encryption><CipherReference URI="book/{}"/></encryption>'
    for path in (
        drawn(column([MILL]), encrypt="secret"),
        write("a.docx", b"\xd0\xcf\x11\xe0" + bytes(600)),
        make.epub(CHAPTER, extra={"META-INF/encryption.xml": drm.format("a.xhtml")}),
    ):
        [problem] = Reading(path).problems
        assert f"{path}: it is encrypted" in problem.message and problem.lost
    assert Reading(make.epub(CHAPTER, extra={"META-INF/encryption.xml": drm.format("font.otf")})).texts


@pytest.mark.parametrize("save", [make.pdf, make.word, make.slides, make.epub])
def test_a_damaged_file_is_named(save):
    path = save(CHAPTER)
    [problem] = Reading(path, path.read_bytes()[:300]).problems
    assert f"{path}: it is damaged" in problem.message and problem.lost


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.html", "<div>" * 5000 + MILL), ("a.md", ">" * 5000 + MILL), ("a.md", "- " * 5000 + MILL)],
    ids=["html", "quotes", "lists"],
)
def test_nesting_past_the_limit_is_refused_and_below_it_is_read(name, text):
    assert "nested over the limit" in Reading(name, text).problems[0].message
    assert Reading(name, text[-len(MILL) - 100 :]).texts == [MILL]


@pytest.mark.parametrize(
    ("name", "limit"),
    [("a.pdf", limits.MAX_FILE), ("a.html", limits.MAX_HTML), ("a.md", limits.MAX_MARKDOWN)],
)
def test_size_past_the_limit_is_refused(name, limit):
    with write(name, "").open("r+b") as stream:
        stream.truncate(limit + 1)  # a sparse file
    assert f"over the limit of {limit >> 20:,} MB" in Reading(name).problems[0].message


@pytest.mark.parametrize(("limit", "part"), [("MAX_UNPACKED", "film.bin"), ("MAX_MARKUP", "more.xml")])
@pytest.mark.parametrize("save", [make.word, make.slides, make.epub])
def test_unpacked_size_past_the_limit_is_refused(monkeypatch, limit, part, save):
    monkeypatch.setattr(limits, limit, 2 * limits.MEGABYTE)
    with ZipFile(path := save(CHAPTER[:2]), "a", ZIP_DEFLATED) as archive:
        archive.writestr(part, bytes(2 * limits.MEGABYTE))
    assert "unpacked size" in Reading(path).problems[0].message


def test_no_entity_or_link_is_fetched():
    secret = write("secret.txt", "The password is hunter2.").resolve().as_uri()
    doctype = f'<!DOCTYPE x [<!ENTITY leak SYSTEM "{secret}">]>'
    page = f'{doctype}<html><body><p>{MILL}</p><p>It says &leak;</p><iframe src="{secret}"></iframe></body></html>'
    paths = [write("a.xhtml", page)]
    for path, part, old in (
        (make.epub([("p", MILL)], title="LEAK"), "book/content.opf", "<package"),
        (make.word([("p", MILL), ("p", "It says LEAK")]), "word/document.xml", "<w:document"),
    ):
        with ZipFile(path) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        parts[part] = parts[part].decode().replace(old, doctype + old, 1).replace("LEAK", "&leak;")
        with ZipFile(path, "w") as archive:
            for name, content in parts.items():
                archive.writestr(name, content)
        paths.append(path)
    for found in map(Reading, paths):
        assert MILL in found.texts and "hunter2" not in repr(found.passages)


def test_a_web_page_gives_its_content_without_the_site_around_it():
    page = f"""<html><head><meta charset="windows-1252"><title>Mills | Kelby Wiki</title></head><body>
    <header><p>The free guide to Kelby</p></header><div class="cookie-banner">We use cookies.</div>
    <ul><li><a href="/">Home</a><li><a href="/about">About us</a></ul>
    <form><h1>Mills<a class="headerlink" href="#m">¶</a></h1>
    <p>The Brisk Mill opened in 1902.<sup><a href="#n1">[1]</a></sup>
    <p>Zoë’s pond covers 9 km<sup>2</sup>.<br><br>It is<br>deep.
    <figure><img src="a.png"><figcaption>The wheel was new in 1950.</figcaption></figure>
    <dl><dt>Weir<dd>A low dam</dl>
    <table><tr><th>Opened<td>1902<tr><th>Owners<td><ul><li>Orla Fenn<li>Ivo Brandt</ul></table>
    <table><tr><td><h2>Canals</h2><td><p>{CANAL}<tr><td><td></table></form></body></html><p>It rained."""
    found = Reading("a.html", page.encode("cp1252"))
    assert [(p.line, p.text) for p in found.passages] == [
        (5, MILL),
        (6, "Zoë’s pond covers 9 km²."),
        (6, "It is deep."),
        (8, "Weir is a low dam."),
        (9, "Opened: 1902"),
        (9, "Owners: Orla Fenn, Ivo Brandt"),
        (10, CANAL),
        (10, "It rained."),
    ]
    assert found.passages[0].title == "Mills"
    assert found.left_out == {"navigation and contents entries": 4, "captions and credits": 1}


def test_cells_that_span_rows_and_columns_stay_under_their_names():
    table = """<table><tr><th rowspan=2>Town<th colspan=2>Mill<tr><th>Name<th>Height
    <tr><td rowspan=2>Kelby<td>Brisk<td>9 m<tr><td>Varn<td>7 m</table>"""
    assert Reading("a.html", table).texts == [
        f"Town: Kelby; Mill, Name: {name}; Mill, Height: {height}"
        for name, height in (("Brisk", "9 m"), ("Varn", "7 m"))
    ]


def test_word_is_read_as_it_shows():
    document = docx.Document()
    document.core_properties.title = "Mills of Kelby"
    run = '<w:r><w:t xml:space="preserve">{}</w:t></w:r>'.format
    paragraph = (
        f"<w:p>{run('The ')}<w:hyperlink>{run('Brisk Mill')}</w:hyperlink>{run(' opened in ')}"
        f"<w:del><w:r><w:delText>1901</w:delText></w:r></w:del><w:ins>{run('1902')}</w:ins>{run('.')}"
        "<w:r><w:rPr><w:vanish/></w:rPr><w:t>The password is hunter2.</w:t></w:r>"
        f"<w:r><w:pict><w:txbxContent><w:p>{run(CANAL)}</w:p></w:txbxContent></w:pict></w:r></w:p>"
    )
    document.element.body.insert(
        0, parse_xml(f"<w:sdt {nsdecls('w')}><w:sdtContent>{paragraph}</w:sdtContent></w:sdt>")
    )
    document.add_paragraph("The wheel was new in 1950.", "Caption")
    document.add_table(1, 1).cell(0, 0).text = WHEELS
    document.save("a.docx")
    found = Reading("a.docx")
    assert found.texts == [MILL, CANAL, WHEELS] and found.passages[0].title == "Mills of Kelby"
    assert found.left_out == {"comments and hidden texts": 1, "captions and credits": 1}


def test_slides_give_grouped_boxes_in_order_and_notes_but_no_hidden_slide():
    deck = pptx.Presentation(
        make.slides([("h2", "Secrets"), ("p", "The password is hunter2."), ("h2", "Mills")])
    )
    deck.slides[0].element.set("show", "0")
    slide = deck.slides[1]
    slide.shapes.add_textbox(0, 2_000_000, 9, 9).text = CANAL
    slide.shapes.add_group_shape().shapes.add_textbox(0, 1_000_000, 9, 9).text = MILL
    slide.notes_slide.notes_text_frame.text = WHEELS
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 9, 9).text = "It rained."
    deck.save("a.pptx")
    assert [(p.page, p.headings, p.text) for p in Reading("a.pptx").passages] == [
        *((2, ("Mills",), text) for text in (MILL, CANAL, WHEELS)),
        (3, (), "It rained."),
    ]
