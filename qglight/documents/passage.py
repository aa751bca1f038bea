"""What reading a document gives: passages, and an account of what it did not give."""

from dataclasses import dataclass, field
from typing import Literal

MAX_CHARACTERS = 4000


@dataclass(frozen=True)
class Cell:
    """A cell of a table's row.

    Args:
        heads: Those of its column, outermost first. A table without a header has none.
        is_key: It says what the row is about. Columns that compare things have no key.
        start: Where `text` starts in the passage's text.
    """

    text: str
    heads: tuple[str, ...] = ()
    is_key: bool = False
    start: int = 0

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.start + len(self.text)


@dataclass(frozen=True)
class Passage:
    """A paragraph, a list item, a table's row or a glossary entry, as clean prose with single spaces.

    Args:
        source: The file, with `#id` after it for a record of JSON lines.
        line: The line on which it starts, in text, Markdown and HTML.
        page: The page or slide on which it starts, counted from 1.
        title: The document's own title or first heading; failing those, the file's name.
        headings: The headings that it stands under, outermost first.
        terms: The words in `text` that the author marked as terms.
        lead: How many characters at the start of `text` repeat a lead-in from an earlier passage.
        cells: Those of a row that are not empty.
        own_title: The document gives `title` itself, even if its file has the same name.
    """

    text: str
    source: str
    line: int | None = None
    page: int | None = None
    title: str = ""
    headings: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()
    kind: Literal["paragraph", "item", "row", "definition"] = "paragraph"
    lead: int = 0
    cells: tuple[Cell, ...] = ()
    own_title: bool = False

    @property
    def titles(self) -> tuple[str, ...]:
        """The title and the headings. A title that is only the source's name says nothing of the subject."""
        named = self.own_title or self.title not in self.source
        return (self.title, *self.headings) if named else self.headings

    @property
    def heading(self) -> str:
        """The outermost of the `titles` and the two nearest, as one line."""
        return ": ".join(dict.fromkeys([*self.titles[:1], *self.titles[-2:]]))


@dataclass(frozen=True)
class Problem:
    """A document that gave no passages, or not all of them. Nothing was `lost` with an empty one."""

    message: str
    lost: bool = True


@dataclass(frozen=True)
class LeftOut:
    """Text that is left out on purpose. `kind` is a plural that reads after the count: "3 code blocks".

    A code block has its `text` and `headings`, which a retrieval corpus keeps. A formula may have its `text`,
    and a learning objective has its own, which a quiz is to cover.
    """

    kind: str
    count: int = 1
    text: str = field(default="", compare=False)
    headings: tuple[str, ...] = field(default=(), compare=False)


BROKEN = LeftOut("sentences with a part that cannot be read")
CAPTIONS = LeftOut("captions and credits")
CHARTS = LeftOut("charts and diagrams")
CODE = LeftOut("code blocks")
COPYRIGHT = LeftOut("copyright notices")
EXERCISES = LeftOut("exercises and objectives")
FOOTNOTES = LeftOut("footnotes")
FORMULAS = LeftOut("formulas")
FOREIGN = LeftOut("passages in another language")
FRAGMENTS = LeftOut("fragments without words")
FURNITURE = LeftOut("running headers and page numbers")
HIDDEN = LeftOut("comments and hidden texts")
NAVIGATION = LeftOut("navigation and contents entries")
PAIRS = LeftOut("records that harvest wrote")
REFERENCES = LeftOut("references")
TABLE_ROWS = LeftOut("table rows that do not read as prose")
UNTICKED = LeftOut("sentences with an unticked box")
