"""A sentence is read as its author meant it, or is left out whole and counted. Every text is model-written."""

import json
import random
import re
from zipfile import ZipFile

import document_files as make
import docx
import marked_files
import pptx
import pytest
from document_files import Reading, write
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from marked_files import FORMATS

from qglight.documents.formulas import from_tex
from qglight.documents.passage import BROKEN, HIDDEN, UNTICKED

RAIN = "It rained in May."


@pytest.mark.parametrize("save", FORMATS)
@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("The ferry carries <struck>120</>85 passengers.", "The ferry carries 85 passengers."),
        ("Dogs are <struck>not</> allowed <hidden>at night</>.", "Dogs are allowed."),
        ("The fee is <struck>£12.</>£8.", "The fee is £8."),
        ("The pond holds 10<raised>6</> litres.", "The pond holds 10⁶ litres."),
        ("A tree has 2<raised>n</> leaves.", "A tree has 2ⁿ leaves."),
        ("It takes 2<raised>1</>/<lowered>2</> hours.", "It takes 2¹/₂ hours."),
        ("It has <raised>14</>C in its CO<lowered>2</>.", "It has ¹⁴C in its CO₂."),
        ("The 3<raised>rd</> field covers 300 mi<raised>2</>.", "The 3rd field covers 300 mi²."),
        ("The lock opened in 1888<raised>2</>.", "The lock opened in 1888."),
        ("Give 50 <symbol>m</>g at <symbol>-</>18 degrees.", "Give 50 µg at −18 degrees."),
    ],
)
def test_marked_type_is_read_as_it_was_meant(save, typed, meant):
    assert Reading(save(typed)).texts == [meant]


@pytest.mark.parametrize("save", FORMATS)
def test_a_raised_figure_with_a_note_is_its_mark(save):
    found = Reading(save("The lock cost 450<raised>2</> crowns.", RAIN, "<raised>2</> So the deeds say."))
    assert found.texts == ["The lock cost 450 crowns.", RAIN] and found.left_out == {"footnotes": 1}


@pytest.mark.parametrize("save", FORMATS)
def test_what_may_be_a_power_or_a_notes_mark_takes_its_sentence_along(save):
    found = Reading(save(f"It has 10<raised>3</> gates. {RAIN}", "<raised>3</> So the deeds say."))
    assert found.texts == [RAIN] and found.left_out[BROKEN.kind] == 1


@pytest.mark.parametrize("save", FORMATS)
def test_a_struck_paragraph_is_counted(save):
    found = Reading(save("<struck>The lock is shut.</>", RAIN))
    assert found.texts == [RAIN] and found.left_out == {HIDDEN.kind: 1}


# Each phrase as it is typed, and as it is meant.
PHRASES = [
    ("<struck>{a}</>{b} boats", "{b} boats"),
    ("{a}<struck>{b}</> boats", "{a} boats"),
    ("<hidden>{a}</>{b} gates", "{b} gates"),
    ("<struck>no</> locks", "locks"),
    ("{a} × 10<raised>{d}</> litres", "{a} × 10{up} litres"),
    ("10<raised>-{d}</> grams", "10⁻{up} grams"),
    ("10<raised>1</><raised>{d}</> cells", "10¹{up} cells"),
    ("10<struck>{b}</><raised>{d}</> cells", "10{up} cells"),
    ("{a} m<raised>2</> of land", "{a} m² of land"),
    ("{d}<raised>k</> paths", "{d}ᵏ paths"),
    ("some N<lowered>{d}</>O", "some N{down}O"),
    ("{a} <symbol>m</>g of salt", "{a} µg of salt"),
    ("{a}<symbol>±</>{d} volts", "{a}±{d} volts"),
    ("a coil of {a} <symbol>W</>", "a coil of {a} Ω"),
    ("a weir from 18{b}<raised>{d}</>", "a weir from 18{b}"),
    ("{a} barges<raised>{d}</>", "{a} barges"),
]


def random_sentence(rng):
    typed, meant = [], []
    for phrase in rng.sample(PHRASES, rng.randint(1, 3)):
        d = rng.randint(2, 9)
        values = {"a": rng.randint(11, 999), "b": rng.randint(10, 99), "d": d}
        values |= {"up": "⁰¹²³⁴⁵⁶⁷⁸⁹"[d], "down": "₀₁₂₃₄₅₆₇₈₉"[d]}
        typed.append(phrase[0].format(**values))
        meant.append(phrase[1].format(**values))
    return [f"The town has {' and '.join(phrases)}." for phrases in (typed, meant)]


@pytest.mark.parametrize("save", FORMATS)
@pytest.mark.parametrize("notes", [[], ["<raised>4</> So the deeds say."]], ids=["plain", "with a note"])
def test_a_sentence_comes_back_true_or_not_at_all(save, notes):
    rng = random.Random(0)
    typed, meant = zip(*(random_sentence(rng) for _ in range(150)), strict=True)
    found = Reading(save(*typed, *notes))
    remaining = iter(meant)
    assert [text for text in found.texts if text not in remaining] == []  # each is true, and in its place
    assert len(found.texts) + found.left_out.get(BROKEN.kind, 0) == len(meant)
    assert len(found.texts) >= (0.9 if notes else 1) * len(meant)


def record(parts):
    return write("a.jsonl", json.dumps({"text": make.text(parts).read_text(encoding="utf-8")}))


TYPED = [make.text, record, make.markdown, make.html, make.epub, make.word, make.slides]


@pytest.mark.parametrize("save", TYPED)
def test_characters_that_need_no_markup_are_settled_in_every_format(save):
    kept = [
        "The valid range is [1, 100].",
        "The call returns [3, 4].",
        "Scores fall in the band [10, 20].",
        "The path has {system.arch} and {n=2} in it.",
    ]
    typed = [
        "Give 50 \uf06dg at \uf02d18 degrees.",
        "It opened in 1888² and cost 450³ crowns.",
        "³ So they say.",
    ]
    found = Reading(save([("h2", "Locks"), *(("p", text) for text in kept + typed)]))
    assert found.texts == [*kept, "Give 50 µg at −18 degrees.", "It opened in 1888 and cost 450 crowns."]


@pytest.mark.parametrize("save", TYPED)
def test_nothing_unticked_is_a_fact(save):
    parts = [("h2", "Jobs"), ("li", "[ ] Ivo replaced the boiler."), ("li", "[x] Orla mended the gate.")]
    found = Reading(save([*parts, ("p", f"It is owned by ☐ the county ☒ Norvik Ltd. {RAIN}")]))
    assert found.texts == ["Orla mended the gate.", RAIN] and found.left_out[UNTICKED.kind] == 2


def test_the_items_of_a_lead_in_that_is_left_out_go_with_it():
    found = Reading(
        "a.md",
        f"{RAIN} Users of {{{{ app }}}} must not:\n\n- smoke\n\n***\n\n{RAIN}\n\n- [ ] Paint.\n  - It is red.",
    )
    assert found.texts == [RAIN, RAIN] and found.left_out == {BROKEN.kind: 2, UNTICKED.kind: 2}


def within(found):
    """What "It takes … litres." was read with, or None if that sentence was left out and counted."""
    [text] = found.texts
    if text == RAIN:
        assert found.left_out == {BROKEN.kind: 1}
        return None
    return re.fullmatch(rf"It takes (.*) litres\. {RAIN}", text)[1]


FRACTION = "<math><mfrac><mn>3</mn><mn>4</mn></mfrac></math>"
TWELVE = "<math><semantics><mn>12</mn><annotation>12</annotation></semantics></math>"


@pytest.mark.parametrize("name", ["a.html", "a.md"])
@pytest.mark.parametrize(
    ("markup", "meant"),
    [
        (FRACTION, "3/4"),
        (f"2{FRACTION}", "2 3/4"),
        ("<math><msqrt><mn>2</mn></msqrt></math>", "√2"),
        ("<math><msup><mn>1500</mn><mn>2</mn></msup></math>", "1500²"),
        ("<math><mtable><mtr><mtd><mn>1</mn></mtd></mtr></mtable></math>", None),
        (
            f'<span class="katex"><span class="katex-mathml">{TWELVE}</span><span class="katex-html">12</span></span>',
            "12",
        ),
        ('<span class="katex"><span class="katex-html">34</span></span>', None),
        (
            f'<span class="mwe-math-element"><span style="display:none">{FRACTION}</span><img alt="x"></span>',
            "3/4",
        ),
        ('<span class="MathJax">34</span><script type="math/tex">\\frac34</script>', "3/4"),
        ('<img class="math" alt="10^6">', "10⁶"),
        ("\\(10^{-3}\\)", "10⁻³"),
        ('<span class="frac">2<span class="num">1</span>⁄<span class="den">2</span></span>', "2¹⁄₂"),
        ('10<span style="position:relative; top:-4pt">6</span>', "10⁶"),
        ('10<span style="vertical-align: 40%">6</span>', "10⁶"),
        ("2<sup>n -\n1</sup>", "2ⁿ⁻¹"),
        ("2<sup>2<sup>n</sup></sup>", "2^2ⁿ"),
        ('<img src="twelve.png">', None),
        ("<button>nine</button>", "nine"),
        ('<font face="Symbol">4<span style="font-family: Times">m</span></font>', "4m"),
    ],
)
def test_html_within_a_sentence(name, markup, meant):
    assert within(Reading(name, f"It takes {markup} litres. {RAIN}")) == meant


@pytest.mark.parametrize(
    ("markup", "meant"),
    [
        ("{{ site.volume }}", None),
        ("\n{{ site.volume }}\n", None),
        ('{{< param "volume" >}}', None),
        ("{% data variables.volume %}", None),
        ("{% if big %}9{% else %}2{% endif %}", None),
        ("$\\frac{3}{4}$", "3/4"),
        ("$a*b*c$", "a*b*c"),
        ("$\\mine{3}$", None),
        ("$5 or $6 for", "$5 or $6 for"),
        ("$HOME/$USER", "$HOME/$USER"),
        ("10^6^ H~2~O", "10⁶ H₂O"),
        ("~5 to ~9", "~5 to ~9"),
        ("~5~ 9", "9"),
        ("{~~5~>9~~}", "9"),
        ("`{a}` or `{b}`", "{a} or {b}"),
    ],
)
def test_markdown_within_a_sentence(markup, meant):
    assert within(Reading("a.md", f"It takes {markup} litres. {RAIN}".replace(" \n", "\n"))) == meant


@pytest.mark.parametrize(
    ("tex", "line"),
    [
        (r"\frac{a+b}{2c}", "(a+b)/(2c)"),
        (r"\frac{1}{2}mv^2", "(1/2)mv²"),
        (r"1/\frac{a}{b}", "1/(a/b)"),
        (r"2\frac{3}{4}", "2 3/4"),
        (r"\sqrt{x+1}\,y", "√(x+1) y"),
        (r"\sqrt{2}x", "(√2)x"),
        (r"{a+b}^2", "(a+b)²"),
        (r"E=mc^2", "E = mc²"),
        (r"e^{i\pi}", "e^iπ"),
        (r"v_{max}t", "v_max t"),
        (r"\sin x", "sin x"),
        (r"90^\circ", "90°"),
        (r"\binom{5}{2}", ""),
        (r"\sum_{i=1}^n i", ""),
        (r"\frac{1", ""),
    ],
)
def test_a_formula_on_one_line_means_the_same(tex, line):
    assert from_tex(tex) == line


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def word(markup):
    document = docx.Document()
    document.styles.add_style("Old", docx.enum.style.WD_STYLE_TYPE.CHARACTER).font.strike = True
    document.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w', 'm')}>{markup}</w:p>"))
    document.save("a.docx")
    return "a.docx"


QUARTERS = "<m:oMath><m:f><m:num><m:r><m:t>3</m:t></m:r></m:num><m:den><m:r><m:t>4</m:t></m:r></m:den></m:f></m:oMath>"


@pytest.mark.parametrize(
    ("markup", "meant"),
    [
        (run(120, "<w:dstrike/>") + run(85, '<w:strike w:val="0"/>'), "85"),
        (run(120, '<w:rStyle w:val="Old"/>') + run(85), "85"),
        (run(12) + '<w:r><w:sym w:font="Symbol" w:char="F0B1"/></w:r>' + run(3), "12±3"),
        (run(12) + '<w:r><w:sym w:font="Webdings" w:char="F0B1"/></w:r>' + run(3), None),
        (run(10) + run(6, '<w:position w:val="8"/>'), "10⁶"),
        (run(2) + QUARTERS, "2 3/4"),
        ("<m:oMath><m:nary><m:e><m:r><m:t>x</m:t></m:r></m:e></m:nary></m:oMath>", None),
        ("<w:r><w:object/></w:r>", None),
        (
            f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Click here')}</w:sdtContent></w:sdt>",
            None,
        ),
        (f"<w:sdt><w:sdtPr/><w:sdtContent>{run(9)}</w:sdtContent></w:sdt>", "9"),
    ],
)
def test_word_within_a_sentence(markup, meant):
    assert within(Reading(word(run("It takes ") + markup + run(f" litres. {RAIN}")))) == meant


def test_the_boxes_of_forms_are_boxes():
    field = "<w:r><w:fldChar><w:ffData><w:checkBox><w:default w:val='{}'/></w:checkBox></w:ffData></w:fldChar></w:r>"
    for path in (
        word(field.format(0) + run(" It snowed. ") + field.format(1) + run(RAIN)),
        write(
            "a.html", f"<ul><li><input type=checkbox><p>It snowed.<li><input type=radio checked><label>{RAIN}"
        ),
    ):
        found = Reading(path)
        assert found.texts == [RAIN] and found.left_out == {UNTICKED.kind: 1}


def test_a_struck_cell_keeps_its_place_and_a_struck_key_takes_its_row():
    rows = (
        "<tr><td>Brisk<td style='text-decoration:line-through'>1901<td>9 m<tr><td><s>Varn</s><td>1955<td>7 m"
    )
    found = Reading("a.html", f"<table><tr><th>Mill<th>Built<th>Height{rows}</table>")
    assert found.texts == ["Mill: Brisk; Height: 9 m"] and found.left_out == {HIDDEN.kind: 2}


@pytest.mark.parametrize(
    "folded",
    [
        "<details><summary>Was it wet?</summary>{}</details>",
        '<details class="dropdown"><summary>Weather</summary>{}</details>',
        "<h3><button aria-expanded=false>Weather</button></h3><div hidden>{}</div>",
        '<h3>Was it wet?</h3><p style="display:none">{}</p>',
        '<div class="accordion-body" style="display: none">{}</div>',
        "<style>.more { display: none }</style><div class=more>{}</div>",
        "<style>@media print { p { display: none } } p:hover { display: none }</style><p>{}</p>",
    ],
)
def test_what_a_click_unfolds_is_read(folded):
    hidden = (
        "<style>.hidden { display: none }</style><h2>Keys</h2><p hidden>One</p><div class=hidden>Two</div>"
    )
    found = Reading("a.html", folded.replace("{}", RAIN) + hidden)
    assert found.texts[-1] == RAIN and found.left_out == {HIDDEN.kind: 2}


def rewritten(path, change):
    with ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, change(content.decode()) if name.endswith((".xml", ".rels")) else content)
    return path


@pytest.mark.parametrize("save", [marked_files.word, marked_files.slide])
def test_a_strict_file_is_read(save):
    usual = r"http://schemas.openxmlformats.org/(officeDocument|\w+ml)/2006/"
    path = rewritten(save(RAIN), lambda markup: re.sub(usual, r"http://purl.oclc.org/ooxml/\1/", markup))
    assert Reading(path).texts == [RAIN]


def test_a_slides_box_with_an_equation_is_read_once():
    math = f'<a14:m xmlns:a14="http://schemas.microsoft.com/office/drawing/2010/main" {nsdecls("m")}>{QUARTERS}</a14:m>'
    both = (
        '<mc:AlternateContent xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006">'
        '<mc:Choice Requires="a14">{}</mc:Choice><mc:Fallback>{}</mc:Fallback></mc:AlternateContent>'
    )

    def with_equation(box):
        return both.format(box[0].replace("@", f"</a:t></a:r>{math}<a:r><a:t>"), box[0])

    path = marked_files.slide(f"It takes @ litres. {RAIN}")
    rewritten(
        path, lambda markup: re.sub("<p:sp>.*</p:sp>", with_equation, markup) if "takes" in markup else markup
    )
    assert within(Reading(path)) == "3/4"


def test_a_hidden_group_on_a_slide_is_left_out():
    deck = pptx.Presentation(marked_files.slide(RAIN))
    group = deck.slides[0].shapes.add_group_shape()
    group.shapes.add_textbox(0, 0, 9, 9).text = "The password is hunter2."
    group.element.xpath("*/p:cNvPr")[0].set("hidden", "1")
    deck.save("a.pptx")
    found = Reading("a.pptx")
    assert found.texts == [RAIN] and found.left_out == {HIDDEN.kind: 1}


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("a.html", f"<p>It takes as much as</p><p>{FRACTION}</p><p>litres. {RAIN}</p>", "as much as 3/4"),
        ("a.md", f"It takes as much as\n\n$$\n\\sum_i x_i\n$$\n\nlitres. {RAIN}", None),
        ("a.md", f"It takes {FRACTION}\n\n, or more, litres. {RAIN}", "3/4, or more,"),
    ],
)
def test_a_formula_on_its_own_line_stays_in_its_sentence(name, typed, meant):
    assert within(Reading(name, typed)) == meant


def test_a_notes_mark_is_known_by_a_list_of_notes_or_by_a_figure_that_takes_no_power():
    page = "<p>It hired 45<sup>2</sup> staff for £900<sup>7</sup>.<ol class=footnotes><li>So.<li>Or so.</ol>"
    assert Reading("a.html", page).texts == ["It hired 45 staff for £900."]


def test_a_tick_within_a_text_is_text():
    [passage] = Reading("a.md", "# Done ✅\n\nIt runs on Linux ✅ but not Plan 9 ❌.").passages
    assert passage.headings == ("Done ✅",) and "✅" in passage.text
