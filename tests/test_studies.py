"""Tables, plots and the report."""

from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import pytest
from helpers import write_jsonl

from qglight.studies.plots import curves, heat_map
from qglight.studies.tables import latex, markdown


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_in_tables():
    names = ["a|<b>", "007", "1e3", "$x$ ~~y~~", "two\nlines", "\x1b[2J", "\x01"]
    lines = markdown(["run"], [[name] for name in names]).splitlines()[2:]
    expected = [r"a\|\<b\>", "007", "1e3", r"\$x\$ \~\~y\~\~", "two lines", "\ufffd[2J", "\ufffd"]
    assert [line[1:-1].strip() for line in lines] == expected
    lines = latex(["run", "n"], [[r"\input{x} 5%_a", "1.50"], ["*[b]", "007"]]).splitlines()
    assert lines[0] == r"\begin{tabular}{lr}"
    assert [line.split() for line in lines[4:6]] == [
        [r"\textbackslash{}input\{x\}", r"5\%\_a", "&", "1.50", "\\\\"],
        ["{*}{[}b{]}", "&", "007", "\\\\"],
    ]


@pytest.mark.filterwarnings("error")
def test_labels_stay_text_in_plots_whatever_the_users_matplotlib_settings():
    labels = ["$5 or $6", r"$\frac{$", "</text><b>&", "東京", "नमस्ते", "🙂", "a\x00b"]

    def draw():
        return heat_map(labels, ["x"], [[0.5]] * len(labels)), curves(labels[1], {"train": [(1, 2.0)]})

    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path", "svg.image_inline": False}):
        settings, pictures = dict(matplotlib.rcParams.copy().items()), draw()
        assert dict(matplotlib.rcParams.copy().items()) == settings
    rows, chart = (
        [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")] for svg in pictures
    )
    assert rows == [*labels[:-1], "a\ufffdb", "x"] and labels[1] in chart
    assert draw() == pictures


def test_the_report_stands_alone_and_keeps_text_as_text(cli, trained):
    markup = "<script>alert(1)</script> <img src=x> {{ 7 * 7 }} $a$ 東京"
    context = f"See <i>this</i> {markup} and <i>that</i>"
    rows = write_jsonl("rows.jsonl", [{"context": context, "answer": markup, "question": f"{markup}?"}])
    cli("test", f"--run={trained}", f"--data.test={rows}", "--no-meteor", "--output=<i>out")
    page = Page("<i>out/report.html")
    assert not page.tags & {"script", "img", "i", "link"}
    assert page.links and all(link.startswith(("#", "data:image/png")) for link in page.links)
    for text in (context, "<i>out", "match/accuracy", "(copy gate)", "how many", "Answer in the question"):
        assert text in page.text
    assert (trained / "report.html").stat().st_size < 250_000
