"""Markdown: CommonMark, with the tables, definition lists, notes and template tags of site generators."""

import re
import textwrap
import tomllib
from functools import cache
from pathlib import Path

import yaml
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from qglight.documents.blocks import Block, Blocks
from qglight.documents.decoding import NOT_TEXT, open_text
from qglight.documents.furniture import Furniture
from qglight.documents.html import Walker, parse, styles_of
from qglight.documents.html_marks import UNSEEN
from qglight.documents.limits import MAX_MARKDOWN, MAX_NESTING, check_nesting, check_size
from qglight.documents.markdown_tags import without_tags
from qglight.documents.marks import with_notes
from qglight.documents.passage import FURNITURE
from qglight.errors import require

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?\n)??(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_CONTAINER = re.compile(
    r"</?(?:div|section|details|summary|figure|figcaption|aside|center|[A-Z][a-z]\w*)\b[^<>]*>\s*$"
)
_OPENING = re.compile(r"^\s*<[A-Za-z][\w.-]*(?=[\s>])")
_PROSE_FENCE = re.compile(
    r"\{(?:note|tip|hint|warning|caution|important|attention|danger|admonition|seealso)\}"
)


def read(path: Path) -> Blocks:
    with open_text(path) as stream:
        text = stream.read(MAX_MARKDOWN + 1)
    check_size(len(text), MAX_MARKDOWN)
    require("\0" not in text, NOT_TEXT)
    title, text = _front_matter(text)
    yield Block("title", without_tags(title))
    lines = text.split("\n")
    for index in Furniture().find(lines):  # Markdown that was converted from a PDF has them too
        if re.match(r"\f?(?:\w|[-–—] ?\d+ ?[-–—]\s*$)", lines[index]):  # not in a table, a list or code
            lines[index] = "\u200b"  # a line that shows nothing, and does not end its paragraph
            yield FURNITURE
    markup = _html(without_tags("\n".join(lines)), text.split("\n"))
    root = parse(f"<body>{markup}")
    yield from with_notes(Walker(styles_of(root), "data-line").children(root))


def _front_matter(text: str) -> tuple[str, str]:
    """The title, and the text with its front matter blanked. Prose between two rules is not front matter."""
    match = _FRONT_MATTER.match(text)
    if not match:
        return "", text
    block = match[2] or ""
    try:
        fields = tomllib.loads(block) if match[1] == "+++" else yaml.load(block, yaml.BaseLoader)
    except (tomllib.TOMLDecodeError, yaml.YAMLError):
        fields = dict(re.findall(r"(?m)^([a-z_]+) ?[:=] *[\"']?(.*?)[\"']?$", block))
    keyed = isinstance(fields, dict) and any(" " not in key for key in fields)
    if match[1] == "---" and block.strip() and (not keyed or re.match(r"\s*\n[^a-z]", block)):
        return "", text
    title = next((value for key, value in (fields or {}).items() if key.lower() == "title"), "")
    return title if isinstance(title, str) else "", "\n" * match[0].count("\n") + text[match.end() :]


def _html(text: str, typed: list[str], first_line: int = 1) -> str:
    """`typed` has the lines as they were before their tags were removed, which is how code must stay."""
    parser, references = _parser(), dict[str, object]()
    tokens = parser.parse(text, references)
    closed = set(re.findall(r"</([a-z][\w.-]*)", text.lower()))
    for token in tokens:
        check_nesting(token.level + 2)
        line = token.map[0] + first_line if token.map else 0
        if token.type == "fence" and _PROSE_FENCE.match(token.info):
            token.type, token.content = "html_block", _html(token.content, typed, line + 1)
        elif token.type in ("fence", "code_block"):
            start = line - (token.type == "code_block")
            code = "\n".join(typed[start : start + token.content.count("\n")])
            quoted = typed[line - 1].lstrip().startswith(">") and token.level
            token.content = textwrap.dedent(re.sub(r"(?m)^ *>", "", code) if quoted else code)
        elif token.type == "html_block":
            lines = enumerate(token.content.split("\n"), line)
            token.content = "\n".join(_OPENING.sub(rf'\g<0> data-line="{n}"', text, 1) for n, text in lines)
        elif token.nesting == 1 and line:
            token.attrSet("data-line", line)
        if token.type == "table_open":  # Markdown has no table without a header
            token.attrSet("data-presumed", "")
        for child in token.children or ():
            if child.type == "html_inline" and _is_text(child, closed, token.content):
                child.type = "text"
    markup = str(parser.renderer.render(tokens, parser.options, references))
    # An embedded frame or film that is never closed would hide the rest of the file.
    unclosed = "|".join(UNSEEN - closed - {"script", "style"})
    return re.sub(rf"(?i)<(?:{unclosed})(?:\s[^<>]*)?>", "", markup) if unclosed else markup


def _is_text(tag: Token, closed: set[str], paragraph: str) -> bool:
    """In "a List<Token>" or "the <title> element" the brackets are prose: nothing closes them."""
    bare = re.fullmatch(r"<([\w-]+)[^=/]*>", tag.content)
    if not bare or (name := bare[1].lower()) in ("br", "hr", "wbr", "p", "li"):
        return False
    swallows = name in UNSEEN or name == "pre"
    return f"</{name}" not in paragraph.lower() if swallows else name not in closed


def _html_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """As CommonMark's, but the Markdown inside a <div> needs no blank line before it."""
    line = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]]
    if line.startswith("<") and not re.match(r"(?i)<(?:!|\?|pre|script|style|textarea)", line):
        for number in range(start, end):
            if state.isEmpty(number):
                break
            text = state.src[state.bMarks[number] : state.eMarks[number]]
            if re.search(r"(?i)<(?:!--|pre|script|style|table)", text):
                break
            if _CONTAINER.search(text) and state.sCount[number + 1] - state.blkIndent < 4:
                end = number + 1
                break
    return html_block(state, start, end, silent)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).enable(["table", "strikethrough"])
    parser.block.ruler.at("html_block", _html_block, {"alt": ["paragraph", "reference", "blockquote"]})
    return parser.use(admon_plugin).use(deflist_plugin).use(footnote_plugin)
