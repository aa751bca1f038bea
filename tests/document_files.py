"""Small documents in every format, made from one description: a list of (kind, content).

The kinds are h1, h2, p, li and table. In a content, **stars** mark bold.
"""

import re
from html import escape
from itertools import groupby
from pathlib import Path
from zipfile import ZipFile

import docx
import pptx
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from qglight.documents import LeftOut, Passage, Problem, read_file


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(name)


class Reading:
    """All that reading one file gives, sorted."""

    def __init__(self, name, text=None, language="en"):
        items = list(read_file(Path(name) if text is None else write(name, text), language))
        self.passages = [item for item in items if isinstance(item, Passage)]
        self.texts = [passage.text for passage in self.passages]
        self.problems = [item for item in items if isinstance(item, Problem)]
        self.left_out = {}
        for item in items:
            if isinstance(item, LeftOut):
                self.left_out[item.kind] = self.left_out.get(item.kind, 0) + item.count


def _runs(text):
    return [(part, number % 2 == 1) for number, part in enumerate(text.split("**")) if part]


def _tagged(text):
    return re.sub(r"\*\*(.*?)\*\*", r"<b>\1</b>", escape(text, quote=False))


def text(parts, name="a.txt"):
    def typed(kind, content):
        if kind == "table":
            return "\n".join("\t".join(row) for row in content)
        underline = {"h1": "=", "h2": "-"}.get(kind)
        return f"{content}\n{underline * len(content)}" if underline else "- " * (kind == "li") + content

    return write(name, "\n\n".join(typed(*part) for part in parts).replace("**", ""))


def markdown(parts, name="a.md"):
    def typed(kind, content):
        if kind == "table":
            return "\n".join(
                f"| {' | '.join(row)} |" for row in [content[0], ["---"] * len(content[0]), *content[1:]]
            )
        return {"h1": "# ", "h2": "## ", "li": "* ", "p": ""}[kind] + content

    return write(name, "\n\n".join(typed(*part) for part in parts))


def _body(parts):
    body = ""
    for kind, group in groupby(parts, lambda part: part[0]):
        for _, content in (group := list(group)) if kind == "table" else ():
            rows = (
                "".join(f"<t{'dh'[not n]}>{cell}</t{'dh'[not n]}>" for cell in row)
                for n, row in enumerate(content)
            )
            body += "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>\n"
        if kind != "table":
            lines = "".join(f"<{kind}>{_tagged(content)}</{kind}>\n" for _, content in group)
            body += f"<ul>{lines}</ul>" if kind == "li" else lines
    return body


def html(parts, name="a.html"):
    menu = '<nav><a href="/">Home</a></nav>'
    return write(name, f"<!doctype html><body>{menu}{_body(parts)}<footer>Made in Kelby.</footer></body>")


def epub(parts, name="a.epub", title="", extra=None):
    """The first half of the parts is stored last."""
    half = next(
        (at for at, (kind, _) in enumerate(parts) if kind == "h2" and at >= len(parts) / 2), len(parts)
    )
    files = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
        '<rootfiles><rootfile full-path="book/content.opf"/></rootfiles></container>',
        "book/content.opf": '<package xmlns="http://www.idpf.org/2007/opf">'
        f'<metadata><title xmlns="http://purl.org/dc/elements/1.1/">{title}</title></metadata><manifest>'
        '<item id="two" href="a.xhtml"/><item id="one" href="z%201.xhtml"/></manifest>'
        '<spine><itemref idref="one"/><itemref idref="two"/></spine></package>',
    }
    for file, chapter in (("a", parts[half:]), ("z 1", parts[:half])):
        files[f"book/{file}.xhtml"] = (
            '<?xml version="1.0" encoding="UTF-8"?><html xmlns="http://www.w3.org/1999/xhtml">'
            f'<head><title/><script src="a.js"/></head><body>{_body(chapter)}</body></html>'
        )
    with ZipFile(name, "w") as archive:
        for file, content in (files | (extra or {})).items():
            archive.writestr(file, content)
    return Path(name)


def word(parts, name="a.docx"):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Kelby Water Board"
    for kind, content in parts:
        if kind == "table":
            table = document.add_table(len(content), len(content[0]))
            for row, texts in zip(table.rows, content, strict=True):
                for cell, text in zip(row.cells, texts, strict=True):
                    cell.text = text
            continue
        paragraph = document.add_paragraph(
            style={"h1": "Heading 1", "h2": "Heading 2", "li": "List Bullet"}.get(kind)
        )
        for text, bold in _runs(content):
            paragraph.add_run(text).bold = bold or None
    document.save(name)
    return Path(name)


def slides(parts, name="a.pptx"):
    deck = pptx.Presentation()
    for kind, content in parts:
        if kind in ("h1", "h2"):
            slide = deck.slides.add_slide(deck.slide_layouts[kind == "h2"])
            slide.shapes.title.text = content
        elif kind == "table":
            table = slide.shapes.add_table(
                len(content), len(content[0]), 0, 5_000_000, 9_000_000, 1_000_000
            ).table
            for row, texts in zip(table.rows, content, strict=True):
                for cell, text in zip(row.cells, texts, strict=True):
                    cell.text = text
        else:
            paragraph = slide.placeholders[1].text_frame.add_paragraph()
            if kind == "p":
                properties = paragraph._p.get_or_add_pPr()
                properties.append(properties.makeelement(properties.tag.replace("pPr", "buNone")))
            for text, bold in _runs(content):
                run = paragraph.add_run()
                run.text, run.font.bold = text, bold
    deck.save(name)
    return Path(name)


def pdf(parts, name="a.pdf", justified=False):
    """On pages so small that paragraphs run over them, under a header and above a page number."""

    def furniture(canvas, _):
        canvas.setFont("Helvetica", 7)
        canvas.drawString(30, 222, "Kelby Water Board")
        canvas.drawString(150, 12, str(canvas.getPageNumber()))

    body = ParagraphStyle("p", fontName="Times-Roman", spaceAfter=6, bulletIndent=4, alignment=4 * justified)
    styles = {
        "p": body,
        "li": ParagraphStyle("li", body, leftIndent=16),
        "h1": ParagraphStyle("h1", body, fontName="Helvetica-Bold", fontSize=16, leading=20, alignment=0),
        "h2": ParagraphStyle("h2", body, fontName="Helvetica-Bold", fontSize=12, leading=15, spaceBefore=8),
    }
    story = [
        Table(content, spaceAfter=8)
        if kind == "table"
        else Paragraph(_tagged(content), styles[kind], "•" * (kind == "li") or None)
        for kind, content in parts
    ]
    margins = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), 30)
    SimpleDocTemplate(name, pagesize=(300, 240), **margins).build(story, furniture, furniture)
    return Path(name)


def drawn(*pages, name="a.pdf", **options):
    """A PDF of A4 pages, each a list of (x, y from the top, text, and perhaps a font and a size), drawn in order."""
    canvas = Canvas(name, **options)
    for page in pages:
        for x, y, text, *font in page:
            canvas.setFont(*font or ("Helvetica", 10))
            canvas.drawString(x, 842 - y, text)
        canvas.showPage()
    canvas.save()
    return Path(name)


def column(lines, x=72, y=100):
    return [(x, y + 12 * number, line) for number, line in enumerate(lines)]
