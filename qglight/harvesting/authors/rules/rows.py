"""Questions on a table's row, from its cells and their heads."""

import re
from collections.abc import Iterator

from qglight.documents import Cell, Passage
from qglight.english.checks import fault_of
from qglight.harvesting.authors.rules.signs import ON_A_ROW
from qglight.harvesting.item import Item

_MAX_KEY, _MAX_ANSWER = 8, 12  # words
_WORTH = 0.3  # one cell of many is seldom a main point
_UNNAMED = ("name", "item", "term", "#", "no.", "id")
_TICK = re.compile(r"(?i)yes|no|true|false|n/a|x|\W*")
_PARTICIPLE = re.compile(
    r"(?:year |date )?(\w{2,}[^e\W]ed|\w*built|born|made|written|sold|held)( by| in| on)?"
)
_NOUN = re.compile(
    r"(?!(?:is|has|can|does|when|what|how|who|where|why)\b)[^\W\d_][^?:]{0,50}(?<! by| in| on| to)"
)
_PEOPLE = re.compile(r"(?:owner|author|manager|founder|director|designer|contact|chair|president)s?")


def row_items(row: Passage) -> Iterator[Item]:
    """One for each short cell, if the row says what it is about and the cell's heads can be put in words."""
    key = next((cell for cell in reversed(row.cells) if cell.is_key), None)
    for cell in row.cells if key and len(key.text.split()) <= _MAX_KEY else ():
        said = not (cell.is_key or _TICK.fullmatch(cell.text)) and len(cell.text.split()) <= _MAX_ANSWER
        if key and said and cell.heads and (question := _question(key, cell)):
            scores, fault = {"worth": _WORTH, "signs": ON_A_ROW}, fault_of(question, cell.text)
            yield Item(row, question, cell.text, cell.start, evidence=row.text, scores=scores, dropped=fault)


def _question(key: Cell, cell: Cell) -> str:
    if not key.heads:  # under an empty corner, it is not known whether rows or columns name the things
        figure = re.fullmatch(r"[$€£]?\d[\d.,]* ?%?", cell.text)
        return f"What is the amount for {key.text} under {', '.join(cell.heads)}?" if figure else ""
    kind, (*outer, head) = _lowered(key.heads[-1]), map(_lowered, cell.heads)
    named = kind[:1].isalpha() and kind.split()[-1] not in _UNNAMED and kind not in key.text.lower()
    subject = f"the {kind} {key.text}" if named else key.text
    if verb := _PARTICIPLE.fullmatch(head):
        dated = re.search(r"\b(?:1\d|20)\d\d$", cell.text)
        by = verb[2] == " by"
        return f"Who was {subject} {verb[1]} by?" if by else f"When was {subject} {verb[1]}?" if dated else ""
    name, case = (outer[-1], f" ({cell.heads[-1]})") if outer else (head, "")
    plural = re.search(r"[a-z]{2}[^isua\W]s$", re.split(r" (?:of|per|in|for) | ?\(", name)[0])
    if plural and re.fullmatch(r"[a-z]+", name) and re.fullmatch(r"[\d,]+", cell.text):
        name, plural = f"number of {name}", None
    opening = f"{'Who' if _PEOPLE.fullmatch(name) else 'What'} {'are' if plural else 'is'}"
    whose = f"in {key.text}" if kind == "year" else f"of {subject}"
    return f"{opening} the {name}{case} {whose}?" if _NOUN.fullmatch(name) else ""


def _lowered(head: str) -> str:
    """Words that have a capital only for heading a column lose it. "ID" and "PyPI" stay."""
    return re.sub(r"(?<![\w(°])[A-Z][a-z]+\b", lambda word: word[0].lower(), head.rstrip(":"))
