"""From any format's blocks to passages."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from qglight.documents.blocks import Block, Blocks
from qglight.documents.boilerplate import (
    GLOSSARY,
    Boilerplate,
    names_a_section,
    section_name,
    trimmed,
)
from qglight.documents.definitions import definition_text
from qglight.documents.joining import joined
from qglight.documents.language import LanguageCheck, language_name
from qglight.documents.marks import HOLE, settled, whole
from qglight.documents.passage import (
    CODE,
    FOREIGN,
    MAX_CHARACTERS,
    UNTICKED,
    Cell,
    LeftOut,
    Passage,
    Problem,
)
from qglight.documents.prose import (
    BULLETS,
    FINISHED,
    Cleaner,
    is_sentence,
    is_title_case,
    reads_as_heading,
    runs_on,
)
from qglight.documents.rows import row_texts, true_cells
from qglight.documents.sentences import pieces, sentence_spans

_MAX_LEAD = 300
_MAX_HEADING = 300
_INNERMOST = 10_000  # the level of a heading that is only a line in bold
_PLACEHOLDER = re.compile(
    r"(?i)untitled(?: \w+)?|\(?(?:anonymous|unspecified|unknown)\)?|"
    r"(?:word )?document ?\d*|(?:powerpoint )?presentation ?\d*"
    r"|slide 1|title|microsoft \w+ - .*|.*\.(?:docx?|pptx?|pdf|dvi|tex|indd|qxd|odt|html?)"
)
_BULLET = re.compile(rf"(?:^|\s)[{BULLETS}]\s")
_POINT = re.compile(r"\(?[a-z]{1,4}\) |(?=[a-z])")
_INTRODUCES = re.compile(r"(?i)\b(?:the following|as follows|these (?:\w+ )?(?:steps|rules|ways)|below)\b")
_ENTRY = re.compile(r"([^.:]{2,60}?)(?::| [-–—]|—) ?(\S.*)")
_LABEL = re.compile(
    r"(?i)(?:notes?|nb|warning|caution|important|tip|hint|example|danger|description|resolution|solution|cause|answer|question"
    r"|remember|attention|summary|optional"
    r"|required|default|new|not|no|never|always|all|only|must|must not|do not|don['’]t|and|or|step \d+)"
)


def passages(blocks: Blocks, source: str, name: str, language: str) -> Iterator[Passage | Problem | LeftOut]:
    """`name` is the title if the document has none."""
    document = _Document(source, name, language)
    kept = said = False
    for block in joined(settled(blocks)):
        if isinstance(block, LeftOut) and block == CODE:
            block = replace(block, headings=tuple(document.headings.values()))
        for item in document.read(block) if isinstance(block, Block) else [block]:
            kept, said = kept or isinstance(item, Passage), said or isinstance(item, Problem)
            document.left_out = document.left_out or isinstance(item, LeftOut)
            yield item
    if document.foreign:
        [(other, _)], count = document.foreign.most_common(1), document.foreign.total()
        what = f"has {count:,} passage{'s' * (count > 1)}" if kept else "is"
        reads = f"the model reads {language_name(language)}"
        yield Problem(f"{source} {what} in {language_name(other)}, skipped: {reads}", lost=not kept)
    elif not kept and not said:
        yield Problem(f"{source} has no {'prose' if document.left_out else 'text'}", lost=False)


class _Document:
    """The state of reading: the title, the open headings, and the lead-in for each depth of list."""

    def __init__(self, source: str, name: str, language: str) -> None:
        self.source, self.name, self.language = source, name, language
        self.clean, self.boilerplate, self.language_of = (
            Cleaner(language),
            Boilerplate(),
            LanguageCheck(language),
        )
        self.title, self.started, self.left_out, self.in_glossary = "", False, False, False
        self.headings: dict[int, str] = {}
        self.leads: dict[int, str | LeftOut] = {}
        self.lead_level = _INNERMOST  # of the heading that leads into a list, if one does
        self.foreign = Counter[str]()

    def read(self, block: Block) -> Iterator[Passage | LeftOut]:
        if block.kind == "paragraph" and (parts := _typed_list(block.text)):
            yield from self.read(replace(block, text=parts[0]))
            for part in parts[1:]:
                yield from self.read(replace(block, kind="item", text=part, level=1))
            return
        text = self.clean(block.text)
        if block.kind == "row":
            yield from self._row(block)
        elif block.kind == "heading":
            yield from self._heading(block, text)
        elif block.kind == "title":
            self.title = "" if _PLACEHOLDER.fullmatch(text) or HOLE in text else text
        elif block.kind == "label":
            yield from self._passages(replace(block, kind="paragraph"), text) if is_sentence(text) else []
            self.leads = {}
        elif block.kind == "paragraph" and self._is_unmarked_heading(block, text):
            self._open(_INNERMOST, text)
        elif text:
            yield from self._passages(*self._defined(block, text))

    def _heading(self, block: Block, text: str) -> Iterator[Passage | LeftOut]:
        """A heading that is a sentence is a passage too, as are the clauses of a contract that are styled so."""
        point = _POINT.match(text)
        if point and self.leads.get(0) and block.level > self.lead_level:
            yield from self._passages(replace(block, kind="item"), text[point.end() :])
            return
        name, lost = whole(text)
        name = "" if lost or len(name) > _MAX_HEADING else name
        if not is_sentence(text) or names_a_section(text):
            self._open(block.level, name)
            return
        self._open(block.level, "")
        if block.level <= 1 and not self.started:
            self.title = self.title or name
        yield from self._passages(replace(block, kind="paragraph"), text)
        leads = self.leads if text.endswith(":") else {}
        self._open(block.level, name)
        self.leads, self.lead_level = leads, block.level

    def _row(self, block: Block) -> Iterator[Passage | LeftOut]:
        self.leads = {}
        cleaned = [Cell(self.clean(c.text), tuple(map(self.clean, c.heads)), c.is_key) for c in block.cells]
        cells, left_out = true_cells(cleaned)
        yield from left_out
        for text, placed in row_texts(cells) if cells else ():
            yield self._unwanted(text, "row") or replace(self._passage(block, text), cells=placed)

    def _is_unmarked_heading(self, block: Block, text: str) -> bool:
        if not reads_as_heading(text):
            return False
        bold = any(self.clean(term) == text for term in block.terms)
        # A section that only its name marked must not run on to the end of the document.
        after_one = (
            block.guessed and names_a_section(self.headings.get(_INNERMOST, "")) and is_title_case(text)
        )
        return bool(bold or names_a_section(text) or after_one)

    def _open(self, level: int, heading: str) -> None:
        if not self.title and not self.started and not names_a_section(heading):
            self.title = heading
        self.headings = {depth: text for depth, text in self.headings.items() if depth < level}
        self.headings |= {level: heading} if heading else {}
        self.leads, self.lead_level = {}, _INNERMOST
        self.in_glossary = any(GLOSSARY.fullmatch(section_name(text)) for text in self.headings.values())
        self.boilerplate.enter(list(self.headings.values()))

    def _defined(self, block: Block, text: str) -> tuple[Block, str]:
        """A glossary's entries are definitions, however they are typed."""
        if block.kind == "definition":
            term = self.clean(block.terms[0]).rstrip(":")
        elif self.in_glossary and (entry := _ENTRY.fullmatch(text)) and len(entry[1].split()) <= 5:
            term, text = entry[1], entry[2]
        else:
            return block, text
        defined = replace(block, kind="definition", terms=(term, *block.terms))
        return defined, definition_text(term, text, self.language, self.in_glossary)

    def _passages(self, block: Block, text: str) -> Iterator[Passage | LeftOut]:
        depth = block.level if block.kind == "item" else 0
        self.leads = {level: lead for level, lead in self.leads.items() if level < depth}
        lead = self.leads[max(self.leads)] if self.leads else ""
        if isinstance(lead, LeftOut):  # without its "… must not:", an item would say the opposite
            yield lead
            return
        given = text
        text, broken = whole(text)
        if broken and (lost := _lost_lead(given, text, broken[-1], block.kind)):
            self.leads[depth] = lost
        text, left_out = trimmed(text)
        yield from broken + left_out
        if not text:
            return
        if unwanted := self._unwanted(text, block.kind):
            yield unwanted
            return
        if block.kind in ("paragraph", "item") and depth not in self.leads:
            own = _lead_in(text)
            self.leads[depth] = lead + own if len(lead + own) <= _MAX_LEAD else own
        for piece in pieces(text.strip(), MAX_CHARACTERS - len(lead)):
            yield self._passage(block, piece, lead)

    def _unwanted(self, text: str, kind: str) -> LeftOut | None:
        if boilerplate := self.boilerplate(text, kind):
            return boilerplate
        if (language := self.language_of(text)) != self.language:
            self.foreign[language] += 1
            return FOREIGN
        return None

    def _passage(self, block: Block, text: str, lead: str = "") -> Passage:
        self.started = True
        return Passage(
            text=lead + text,
            source=self.source,
            line=block.line,
            page=block.page,
            title=self.title or self.name,
            headings=tuple(self.headings.values()),
            terms=_terms(map(self.clean, block.terms), text, block.kind == "definition"),
            kind=block.kind,  # type: ignore[arg-type]
            lead=len(lead),
            own_title=bool(self.title),
        )


def _typed_list(text: str) -> list[str]:
    """The lead-in and items of a list that is typed as one paragraph, with bullets or a fragment a line."""
    parts = _BULLET.split(text)
    if len(parts) > 2 or (len(parts) == 2 and not parts[0]):
        return parts
    lines = [line.strip() for line in text.strip().split("\n")]
    apart = (not runs_on(line, after) and not FINISHED.search(after) for line, after in pairwise(lines))
    return lines if len(lines) > 2 and max(map(len, lines)) < 45 and all(apart) else []


def _lead_in(text: str) -> str:
    """What the items of a list below this text would each begin with."""
    tail = text[-2 * _MAX_LEAD :]
    if tail.endswith(".") and not tail.endswith("...") and not _INTRODUCES.search(tail):
        return ""
    last = tail[sentence_spans(tail)[-1][0] :] if tail.strip() else ""
    if not last or len(last) > _MAX_LEAD:
        return ""
    if not FINISHED.search(last):
        return f"{last.rstrip(',;—– ')}: "
    return f"{last} " if last.endswith((":", "...", "…")) or _INTRODUCES.search(last) else ""


def _lost_lead(given: str, kept: str, cause: LeftOut, kind: str) -> LeftOut | None:
    """Why a list below this text cannot be read, if its lead-in was left out or its box is not ticked."""
    lead = _lead_in(given).strip(": ")
    if kind == "item" and cause == UNTICKED and not kept:
        return cause
    return cause if re.search(r"\w", lead) and lead[-20:] not in kept[-_MAX_LEAD:] else None


def _terms(marked: Iterable[str], text: str, defines: bool) -> tuple[str, ...]:
    """The marked stretches that are terms, as `text` spells them: not stress, labels or whole sentences."""
    terms = []
    for number, mark in enumerate(marked):
        term = mark.strip(' .,:;!?“”"')
        pattern = rf"(?<!\w){re.escape(term)}(?!\w)"
        if defines and number == 0:
            found = re.search(pattern, text, re.IGNORECASE)
        else:
            sentence = len(term.split()) > 5 or (len(term.split()) > 2 and mark.endswith((".", "!", "?")))
            label = mark.endswith(":") or _LABEL.fullmatch(term) or term == text.rstrip(".:!?")
            found = None if sentence or label or len(term) < 2 else re.search(pattern, text)
        terms += [found[0]] if found and term else []
    return tuple(dict.fromkeys(terms))
