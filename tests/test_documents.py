"""From text, Markdown and JSON lines to passages. Every input here is model-written."""

import gzip
import json
import subprocess
import sys
import textwrap
import tracemalloc
from pathlib import Path

import pytest
from document_files import Reading, write
from hypothesis import given, settings
from hypothesis import strategies as st

from qglight.documents import (
    MAX_CHARACTERS,
    Passage,
    Problem,
    find_files,
    plain,
    read_documents,
    read_file,
    read_files,
    read_text,
    sentence_spans,
)
from qglight.errors import InputError

MILL = "The Brisk Mill opened in 1902."
CANAL = "The Orsk canal was dug by seven hundred workers in 1888."


def md(text):
    return Reading("a.md", text)


def txt(text):
    return Reading("a.txt", text)


@pytest.mark.parametrize(
    ("before", "first"),
    [
        ("```pip``` installs it.", "pip installs it."),
        ("- ```sh\n  make all\n  ```\n- Then wait.", "Then wait."),
        ("---\n\nIt rained in May.", "It rained in May."),
        ("---\nIt rained in May.\n\n---", "It rained in May."),
        ("---\n\nWarning: it rained in May.\n\n---", "Warning: it rained in May."),
        ("Put it in the <title> or <script> element.", "Put it in the <title> or <script> element."),
        ("It rained in May.\n\n</body></html>", "It rained in May."),
        ('<div markdown="1">\nIt **rained** in May.\n</div>', "It rained in May."),
        ('<iframe src="film.html">\n\nIt rained in May.', "It rained in May."),
        ("It costs $5, or $$ in the guide.", "It costs $5, or $$ in the guide."),
    ],
)
def test_no_prose_is_lost(before, first):
    assert md(f"{before}\n\n{MILL}\n").texts == [first, MILL]


@pytest.mark.parametrize(
    "hidden",
    [
        "<!-- the admin password is hunter2 -->",
        "<!--\n\nThe admin password is hunter2.\n\n-->",
        "<style>\np { content: 'hunter2' }\n\n</style>",
        "<script>\nvar password = 'hunter2'\n</script>",
        '+++\npassword = "hunter2"\n+++',
        "---\npassword: hunter2\n---",
        "---\ntitle: Broken: yaml\npassword: hunter2\n---",
        "<div hidden>\n\nThe password is hunter2.\n\n</div>",
        '<p style="display: none">The password is hunter2.</p>',
        "{% comment %}\nThe password is hunter2.\n\nKeep it.\n{% endcomment %}",
        "{# The password is hunter2. #}",
        "~~The password is hunter2.~~",
        "[//]: # (The password is hunter2.)",
    ],
)
def test_hidden_text_is_never_read(hidden):
    assert md(f"{hidden}\n\nThe Brisk Mill <!-- hunter2 --> opened in 1902.").texts == [MILL]


def test_code_blocks_are_skipped_and_spans_stay_whole():
    found = md(
        "Call `__init__` on a List<Token>, then `Response.aclose()` or `{{ x }}`.\n\n"
        "    The secret was set in 1984.\n\n~~~\nIt was reset in 1985.\n~~~\n\n"
        "{% highlight c %}\nint year = 1986;\n{% endhighlight %}\n\n`make all`\n"
    )
    assert found.texts == ["Call __init__ on a List<Token>, then Response.aclose() or {{ x }}."]
    assert found.left_out == {"code blocks": 4}


@pytest.mark.parametrize(
    "marked",
    [
        "{% if beta %}The Brisk Mill opened in 1902.{% endif %}",
        "{{< alert >}}\nThe Brisk Mill opened in 1902.\n{{< /alert >}}",
        "The [Brisk Mill]({{ site.url }}/mill) opened in 1902.",
        '!!! note "History"\n    The Brisk Mill opened in 1902.',
        "??? tip\n\n    The Brisk Mill opened in 1902.",
        '=== "History"\n\n    The Brisk Mill opened in 1902.',
        "::: mills.Brisk\n    :docstring:\n\nThe Brisk Mill opened in 1902.",
        ":::tip Dates\nThe Brisk Mill opened in 1902.\n:::",
        "```{note}\nThe Brisk Mill opened in 1902.\n```",
        'The **Brisk Mill**{: data-type="term"} opened in 1902.\n{: .lead}',
        "The Brisk&nbsp;Mill opened in &#49;902.[^1]\n\n[^1]: So the deeds say.",
        "> [!NOTE]\n> The Brisk Mill opened in 1902.",
        "The [[mills/brisk|Brisk Mill]] opened in 1902.",
        'import Tabs from "@theme/Tabs"\n\n<Tabs kind="a">\nThe *Brisk Mill* opened in 1902.\n</Tabs>',
        r"The Brisk Mill ([\[link\]](#fig-1)**a**) opened in 1902. ([\[link\]](#fig-2)).",
        "The Brisk Mill opened in 1902. ![A mill](mill.png)",
        '<x-pi>class="summary" title="Mills"</x-pi>\n\nThe Brisk Mill opened in 1902.',
    ],
)
def test_site_markup_leaves_its_prose(marked):
    assert md(marked).texts == [MILL]


def test_front_and_back_matter_is_skipped_and_counted():
    found = md(
        f"Copyright © 2019 Marrow Press.\n\nAll rights reserved.\n\n# Mills\n\n{MILL} (credit: Ann Roe)\n\n"
        "Figure 2. The wheel in 1950.\n\nPhoto by Ann Roe.\n\n"
        "## Exercises\n\n1. When did the mill open?\n   1. 1902\n   2. 1955\n\n"
        "## References\n\nVoss, I. (2004). Tidal mills of the north.\n\n- Roe, Ann. Wheels. Kelby, 1999.\n\n"
        f"## Canals\n\n{CANAL}"
    )
    assert found.texts == [MILL, CANAL]
    assert found.left_out == {
        "copyright notices": 2,
        "captions and credits": 3,
        "exercises and objectives": 3,
        "references": 2,
    }


@pytest.mark.parametrize(
    "text",
    [
        f"Copyright © 2019 Marrow Press.\n{CANAL}",
        f"{CANAL} © 2019 Marrow Press. All rights reserved.",
        f"By the end of this section, you will be able to date a canal. {CANAL}",
    ],
)
def test_boilerplate_in_a_paragraph_does_not_take_its_prose_along(text):
    found = txt(text)
    assert found.texts == [CANAL] and sum(found.left_out.values()) == 1


def test_back_matter_in_plain_text_ends_at_the_next_heading():
    text = (
        f"{MILL}\n\nReview Questions\n\n1. Who built it?\nA) Orla Fenn\nB) Ivo Brandt\n\nThe Canal\n\n{CANAL}"
    )
    assert txt(text + "\n\nReferences\nVoss I. Tidal mills. Kelby; 2004.").texts == [MILL, CANAL]


@pytest.mark.parametrize(
    ("heading", "prose"),
    [
        ("References", "A reference borrows a value without owning it."),
        ("References", "We give a reference to any employer who asks within two years."),
        ("Exercises", "Squats strengthen the thighs."),
        ("Questions", "Can I carry leave over? Yes, up to five days."),
        ("Index", "An index makes a query faster."),
        ("Law", "Copyright lasts for seventy years after the author's death."),
        ("Results", "Table 2 shows that the yield rose by a third."),
        ("Novel", "First published in 1851, the novel sold badly."),
        ("Tea", "Wait.... 5 minutes is enough."),
        ("Speed", "The default is timeout=5, which suits most servers."),
    ],
)
def test_prose_that_resembles_boilerplate_stays(heading, prose):
    assert md(f"## {heading}\n\n{prose}").texts == [prose]


@pytest.mark.parametrize(
    "turn",
    [
        "\nKelby Water Board Annual Report 2021\nPage {} of 30\n",
        "\n\n{}\n\n\fKelby Water Board\n\n",
        "\n- {} -\nAnnual report of the board, 2021\n",
        "\nKelby Water Board | Page {}\n",
        "\nKelby Water Board Annual Report\n",
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_page_furniture_is_dropped_from_saved_text(turn, name):
    text = f"The Orsk canal was dug by{turn.format(4)}seven hundred workers in 1888."
    text += f"\n\nThe Brisk Mill{turn.format(5)}opened in 1902."
    found = Reading(name, text)
    assert found.texts == [CANAL, MILL] and found.left_out["running headers and page numbers"] >= 2


def test_lines_that_only_resemble_page_furniture_stay():
    assert txt("The mill was sold in\n1902\nto the\nKelby Water Board\nand closed.").texts == [
        "The mill was sold in 1902 to the Kelby Water Board and closed."
    ]
    facts = [f"Tower {n} was finished in {1800 + n}." for n in range(1, 9)]
    for text in ("\n\f".join(facts), " ".join(facts).replace("was ", "was\n\f").replace(". ", ".\n")):
        assert " ".join(txt(text).texts) == " ".join(facts)


@pytest.mark.parametrize(
    ("broken", "whole"),
    [
        (
            "The obser-\nvatory was de-\nsigned by Helga Lind-\nqvist in 1911.",
            "The observatory was designed by Helga Lindqvist in 1911.",
        ),
        ("The ﬁrst ofﬁce had a ﬂat roof.", "The first office had a flat roof."),
        ("The obser\xadvatory was de\xad\nsigned in 1911.", "The observatory was designed in 1911."),
        ("The observatory was\n\ndesigned in 1911.", "The observatory was designed in 1911."),
        ("It was designed by\n\nHelga Voss in 1911.", "It was designed by Helga Voss in 1911."),
        ("It was an obser-\n\nvatory until 1911.", "It was an observatory until 1911."),
        ("A well-\nknown Anglo-\nSaxon made 3-\nmetre oars.", "A well-known Anglo-Saxon made 3-metre oars."),
        ("It \x1b[32mopened\x1b[0m in May.", "It opened in May."),
        ("It has pre-\nand post-war wings.", "It has pre- and post-war wings."),
        ("They re-sign yearly, and re-\nsign in May.", "They re-sign yearly, and re-sign in May."),
        ("Cafe\u0301 Orsk\u200b opened.[3] It shut [4, 5].", "Café Orsk opened. It shut."),
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_broken_words_and_sentences_read_as_the_clean_text(broken, whole, name):
    assert Reading(name, broken).texts == [whole]


@pytest.mark.parametrize(
    "text",
    [
        "Kelby Mill\nBuilt in 1820\nEmploys 45 people\nClosed in 1971",
        "Kelby Mill • Built in 1820 • Employs 45 people • Closed in 1971",
        "Kelby Mill:\n- Built in 1820\n- Employs 45 people\n- Closed in 1971",
        "Kelby Mill:\n\n1. Built in 1820\n\n2. Employs 45\n   people\n\n3. Closed in 1971",
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_an_item_is_a_passage_that_reads_with_its_lead_in(text, name):
    assert [(p.kind, p.text[: p.lead], p.text[p.lead :]) for p in Reading(name, text).passages[1:]] == [
        ("item", "Kelby Mill: ", item) for item in ("Built in 1820", "Employs 45 people", "Closed in 1971")
    ]


def test_a_lead_in_is_one_sentence_and_ends_with_its_list():
    found = md(
        f"{MILL} Visitors need:\n\n- boots, such as:\n  - waders\n- a pass\n\n{CANAL}\n\n- It is deep."
    )
    assert found.texts[1:] == [
        "Visitors need: boots, such as:",
        "Visitors need: boots, such as: waders",
        "Visitors need: a pass",
        CANAL,
        "It is deep.",
    ]


def test_links_alone_are_navigation_unless_a_sentence_leads_into_them():
    found = md("[Home](/) - [About us](/a)\n\nStaff must read these first:\n\n- [The safety code](s.md)")
    assert found.texts[1:] == ["Staff must read these first: The safety code"]
    assert found.left_out == {"navigation and contents entries": 1}


def test_a_row_reads_with_its_heads():
    found = md(
        "| Moon | Discovered | Discoverer | Has air? |\n|---|---|---|---|\n"
        "| Titan | 1655 | **Huygens** | Yes |\n| Rhea | | Cassini | |\n| Others | | | |"
    )
    assert [(p.kind, p.line, p.text) for p in found.passages] == [
        ("row", 3, "Moon: Titan; Discovered: 1655; Discoverer: Huygens; Has air?: Yes"),
        ("row", 4, "Moon: Rhea; Discoverer: Cassini"),
    ]
    assert found.left_out == {"table rows that do not read as prose": 1}


@pytest.mark.parametrize("entry", ["weir\n: a low dam", "**weir**: a low dam", "- Weir – A low dam."])
def test_a_glossary_entry_reads_as_a_sentence(entry):
    [passage] = md(f"## Glossary\n\n{entry}").passages
    assert (passage.kind, passage.text, passage.terms) == ("definition", "Weir is a low dam.", ("Weir",))


def test_terms_are_what_the_author_marked_but_not_labels_or_stress():
    found = md("**Note:** a **mill race** is **not** a <dfn>weir</dfn>. **Keep away from the edge.**")
    assert found.passages[0].terms == ("mill race", "weir")


def test_a_passage_knows_its_title_headings_and_line():
    text = f"# Water\n\n## Mills {{#mills}}\n\n### Brisk\n\n{MILL}\n\n##Canals\n\n**In Orsk**\n\n{CANAL}"
    assert [(p.title, p.headings, p.line) for p in md(text).passages] == [
        ("Water", ("Water", "Mills", "Brisk"), 7),
        ("Water", ("Water", "Canals", "In Orsk"), 13),
    ]
    [first, _] = md(f"---\ntitle: 1999\n---\n{text}").passages
    assert (first.title, first.line) == ("1999", 10)
    assert txt(f"\n\n{MILL}").passages == [Passage(MILL, "a.txt", line=3, title="a")]


@pytest.mark.parametrize(
    "sentences",
    [
        ["The dam (see Fig. 4) holds ca. 90 million litres.", "It is full."],
        ["Dr. Okafor measured approx. 3.5 litres, e.g. Lock No. 5 in St. Ives.", "She said no.", "It fell."],
        ["J. R. Voss joined the U.S. Army.", "He left the U.S.", "Then he took vitamin C.", "It helped."],
        ['"Is it shut?" she asked.', '"It is."', "(So it was.)", "Roe et al. (2004) agree."],
        ["It takes 5 ms.", "Call `close()`, etc.", "The rest is in Vol. II, pp. 4–9.", "httpx.get is slow."],
        ["It boils at 100 °C.", "Steam rises."],
    ],
)
def test_sentences(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


GERMAN = "Die Brücke von Talheim wurde 1908 von Greta Lindner gebaut. Sie ist 240 Meter lang."


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (GERMAN, "German"),
        (GERMAN.replace(". ", ".\n\n"), "German"),
        ("Le pont de Talheim a été construit en 1908 par Greta Lindner.", "French"),
        ("El puente fue construido en 1908 por Greta Lindner.", "Spanish"),
        ("De brug is in 1908 door Greta Lindner gebouwd en is 240 meter lang.", "Dutch"),
        ("Мост был построен в 1908 году.", "Russian"),
        ("这座桥建于1908年，全长240米。", "Chinese"),
    ],
)
def test_another_language_is_skipped_and_named(text, name):
    found = txt(text)
    assert not found.texts and found.problems == [
        Problem(f"a.txt is in {name}, skipped: the model reads English")
    ]


def test_short_or_technical_english_stays_and_the_language_is_the_models():
    english = [
        "Run kubectl apply, then helm upgrade via sudo.",
        "Escherichia coli ferments lactose.",
        "Jürgen Müller visited São Paulo.",
        "Serve coq au vin with crème fraîche.",
        "Pay: per diem, pro rata.",
        'Luther wrote two hymns, "Dies sind die heilgen Zehn Gebot" and "Mensch, willst du leben seliglich".',
    ]
    found = txt("\n\n".join([*english, GERMAN, MILL]))
    assert found.texts == [*english, MILL] and not found.problems[0].lost
    assert Reading("a.txt", f"{GERMAN}\n\n{CANAL}", "de").texts == [GERMAN]


def test_files_as_windows_saves_them_read_the_same():
    text = f"Mills\n\n{MILL}\n{CANAL}\n\nIt needs:\n- water\n- grain\n"
    for name in ("a.txt", "a.md"):
        clean = Reading(name, text).passages
        assert Reading(name, "\ufeff" + text.replace("\n", "\r\n")).passages == clean != []
        assert Reading(f"{name}.gz", gzip.compress(text.encode())).texts == [p.text for p in clean]


@pytest.mark.parametrize("sentence", [f"{CANAL} ", "no stops at all ", "x", f"{CANAL}\n"])
def test_endless_text_is_read_in_little_memory_and_nothing_is_lost(sentence, monkeypatch):
    monkeypatch.setattr(plain, "_STRETCH", 5000)

    text = sentence * (400_000 // len(sentence))
    txt(sentence * 300)  # loads what is loaded once
    path, characters = write("a.txt", text), 0
    tracemalloc.start()
    for passage in read_file(path):
        assert len(passage.text) <= MAX_CHARACTERS and passage.text.endswith(".") == ("." in sentence)
        characters += len(passage.text.replace(" ", ""))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert characters == len("".join(text.split())) and peak < len(text)


WORDS = st.sampled_from(
    "the mill of Orsk was built in 1902, and Greta Voss ran it well-known by water".split()
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.lists(WORDS, min_size=3, max_size=25), min_size=1, max_size=6), st.integers(40, 100))
def test_wrapping_lines_changes_nothing(sentences, width):
    text = " ".join(f"It was {' '.join(words)} then." for words in sentences)
    assert [item.text for item in read_text(textwrap.fill(text, width, break_on_hyphens=False))] == [text]


def test_records_have_their_own_sources_and_titles():
    records = [{"id": "x", "title": "Mills", "text": MILL}, {"Text": f"{MILL}\n\n{CANAL}"}, {"words": "x"}]
    found = Reading(
        "a.jsonl", "\n".join([*map(json.dumps, records), "{broken", "[" * 100_000, json.dumps(records[0])])
    )
    assert [(p.source, p.line, p.title) for p in found.passages[:3]] == [
        ("a.jsonl#x", 1, "Mills"),
        ("a.jsonl#2", 1, "a"),
        ("a.jsonl#2", 3, "a"),
    ]
    assert "record 3: it has no" in found.problems[0].message and "record 4" in found.problems[1].message


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("pairs.jsonl", {"id": "q1", "context": MILL, "question": "When did it open?", "answer": "1902"}),
        ("asked.jsonl", {"_id": "q1", "text": "When did it open?", "metadata": {"answer": "1902"}}),
        ("queries.jsonl", {"_id": "7", "text": "When did it open?"}),
        ("corpus.jsonl", {"_id": "p1", "text": MILL, "metadata": {"source": "a.txt"}}),
    ],
)
def test_a_harvests_output_is_never_a_document(name, record):
    write("queries.jsonl", "")
    found = Reading(name, json.dumps(record))
    [problem] = found.problems
    assert not found.texts and name in problem.message and not problem.lost
    assert Reading("corpus.jsonl", json.dumps({"_id": "d1", "text": MILL})).texts == [MILL]


def test_a_folder_goes_on_past_every_bad_file_and_names_it(caplog):
    files = {"a.txt": MILL, "b.txt": " \n", "c.txt": b"\0\1\2", "d.pdf": "%PDF", "e.doc": "x"}
    files |= {"f.png": "x", "g.png": "x", ".git/h.txt": MILL, "~$i.docx": "x", "z/j.MD": CANAL}
    for name, text in files.items():
        write(f"docs/{name}", text)
    assert [p.text for p in read_documents("docs", "docs/a.txt", texts="It rained.")] == [
        MILL,
        CANAL,
        "It rained.",
    ]
    problems = [item for item in read_files(find_files(["docs"])) if isinstance(item, Problem)]
    expected = [("f.png, docs/g.png", False), ("b.txt has no text", False), ("c.txt: it is not text", True)]
    expected += [("d.pdf: it is damaged", True), ("e.doc: it is not PDF", True)]
    for problem, (words, lost) in zip(problems, expected, strict=True):
        assert words in problem.message and problem.lost == lost and problem.message in caplog.text


def test_a_missing_path_is_refused_before_any_reading():
    with pytest.raises(InputError, match="no such file"):
        read_documents(write("a.txt", MILL), "absent")


def test_reading_text_imports_nothing_heavy():
    code = (
        "import sys; from qglight.documents import read_documents; list(read_documents(texts=['It is wet.']));"
        "print(*{'torch', 'spacy', 'lxml', 'pypdfium2', 'docx', 'pptx', 'py3langid'} & set(sys.modules))"
    )
    run = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        check=True,
        cwd=Path(__file__).parent.parent,
    )
    assert not run.stdout.strip()
