"""Paragraphs with marked type, saved in every format that has such type.

In a paragraph, <struck>120</> is a marked run. The marks are struck, hidden, raised, lowered and symbol.
"""

import re
from html import escape

import document_files as make
import docx
import pptx
from document_files import write
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Paragraph, SimpleDocTemplate

CSS = {
    "struck": "text-decoration: underline line-through",
    "hidden": "display: none",
    "raised": "vertical-align: super",
    "lowered": "vertical-align: sub",
    "symbol": "font-family: 'Symbol', serif",
}
SHEET = "".join(f"p span.c{at}, .other {{ {style} }}\n" for at, style in enumerate(CSS.values()))
TAGS = {
    "struck": "s",
    "hidden": "span hidden",
    "raised": "sup",
    "lowered": "sub",
    "symbol": "font face=Symbol",
}
CLASSES = {mark: f'span class="c{at}"' for at, mark in enumerate(CSS)}


def runs(paragraph):
    """Each run's text and its mark, which is "" for plain type."""
    found = re.findall(r"<(\w+)>(.*?)</>|([^<]+)", paragraph)
    return [(text or plain, mark) for mark, text, plain in found]


def _tagged(paragraph, tags):
    return "".join(
        f"<{tags[mark]}>{escape(text)}</{tags[mark].split()[0]}>" if mark else escape(text)
        for text, mark in runs(paragraph)
    )


def _body(paragraphs, tags):
    return "".join(f"<p>{_tagged(paragraph, tags)}</p>" for paragraph in paragraphs)


def html(*paragraphs):
    return write("a.html", _body(paragraphs, TAGS))


def styled_html(*paragraphs):
    return write("a.html", _body(paragraphs, {mark: f'span style="{style}"' for mark, style in CSS.items()}))


def html_with_a_sheet(*paragraphs):
    return write("a.html", f"<style>{SHEET}</style>{_body(paragraphs, CLASSES)}")


def epub(*paragraphs):
    chapter = (
        f'<html><head><link href="../style/a.css"/></head><body>{_body(paragraphs, CLASSES)}</body></html>'
    )
    return make.epub([], extra={"book/a.xhtml": chapter, "style/a.css": SHEET})


def markdown(*paragraphs):
    return write("a.md", "\n\n".join(re.sub("</?s>", "~~", _tagged(text, TAGS)) for text in paragraphs))


def word(*paragraphs):
    document = docx.Document()
    for text in paragraphs:
        paragraph = document.add_paragraph()
        for part, mark in runs(text):
            font = paragraph.add_run(part).font
            if mark == "symbol":
                font.name = "Symbol"
            elif mark:
                setattr(
                    font,
                    {"struck": "strike", "raised": "superscript", "lowered": "subscript"}.get(mark, mark),
                    True,
                )
    document.save("a.docx")
    return "a.docx"


def slide(*paragraphs):
    """A slide has no hidden type, so that is struck out."""
    deck = pptx.Presentation()
    frame = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 9, 9).text_frame
    for text in paragraphs:
        paragraph = frame.add_paragraph()
        for part, mark in runs(text):
            run = paragraph.add_run()
            run.text, run.font.name = part, "Symbol" if mark == "symbol" else None
            if mark in ("raised", "lowered"):
                run.font._element.set("baseline", "30000" if mark == "raised" else "-25000")
            elif mark in ("struck", "hidden"):
                run.font._element.set("strike", "sngStrike")
    deck.save("a.pptx")
    return "a.pptx"


def pdf(*paragraphs):
    """On one long page, with hidden type in white."""
    tags = {"struck": "strike", "hidden": "font color='white'", "raised": "super", "lowered": "sub"}
    glyphs = str.maketrans("mW-", "µ\u2126−")
    story = [
        Paragraph(_tagged(typed, tags | {"symbol": "font face='Symbol'"}), ParagraphStyle("p", spaceAfter=8))
        for text in paragraphs
        for typed in [re.sub("(?<=<symbol>)[^<]+", lambda codes: codes[0].translate(glyphs), text)]
    ]
    SimpleDocTemplate("a.pdf", pagesize=(500, 400 + 32 * len(story))).build(story)
    return "a.pdf"


FORMATS = [html, styled_html, html_with_a_sheet, epub, markdown, word, slide, pdf]
