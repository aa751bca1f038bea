"""Table rows and glossary entries, worded as sentences that stand alone."""

import re
from collections.abc import Sequence

from qglight.documents.prose import FINISHED

_UNNAMED = ("name", "item", "term", "#", "no.", "id")
_ACTIONS = ("function", "description", "purpose", "role", "effect", "action", "what it does")
_YES_OR_NO = re.compile(r"(?i)yes|no|true|false|n/a|[✓✔✗✘x]")
_PARTICIPLE = re.compile(
    r"(?i)(\w{2,}[^e\W]ed|built|born|made|written|sold|held|found)( (?:by|in|on|at|from))?"
)
_NOUN = re.compile(r"(?i)(?!(?:is|has|can|does|when|what|how|who|where|why)\b)[^\W\d_][^?:]{0,50}")
_PREPOSITION = re.compile(r"(?i)\b(?:by|in|on|at|to|for|from|with)$")


def row_text(cells: Sequence[tuple[str, str]], language: str) -> str:
    """A sentence a cell, each naming its column and the row's first cell. A row with one cell gives ""."""
    cells = [(name.rstrip(":"), text) for name, text in cells if re.search(r"[\w✓✔✗✘]", text)]
    if len(cells) < 2 or not any(character.isalpha() for cell in cells for character in "".join(cell)):
        return ""
    (kind, first), *rest = cells
    if not any(name for name, _ in rest):
        return _closed(f"{first.rstrip(':')}: {'; '.join(text for _, text in rest)}")
    if language != "en" or len(first.split()) > 8:
        return _closed("; ".join(f"{name}: {text}" if name else text for name, text in cells))
    shapes = {re.sub(r"\d[\d,.]*", "0", text) for _, text in rest}
    if not kind and len(rest) > 1 and len(shapes) == 1 and re.fullmatch(r"[$€£]0\w?|0 ?%", min(shapes)):
        # One quantity throughout: the columns are cases, as the rows are, and name no property.
        return " ".join(f"The figure for {first} under {name} is {text}." for name, text in rest)
    named = (
        kind[:1].isalpha() and kind.lower().split()[-1] not in _UNNAMED and kind.lower() not in first.lower()
    )
    subject = f"the {_lowered(kind)} {first}" if named else first
    sentences = [_closed(_cell(subject, name, text)) for name, text in rest]
    return " ".join(_capitalised(sentence) if named else sentence for sentence in sentences)


def _cell(subject: str, name: str, text: str) -> str:
    if name.lower() in _ACTIONS and re.match(
        r"(?!This|Its|Yes)[A-Z][a-z]*[^\Wsui]s,? (?!of |for |in |are )[a-z]", text
    ):
        return f"{subject} {text[0].lower()}{text[1:]}"
    if not (_YES_OR_NO.fullmatch(text) or (FINISHED.search(text) and len(text.split()) > 3)):
        if verb := _PARTICIPLE.fullmatch(name):
            if verb[2] or re.fullmatch(r"(?:[A-Z][a-z]+ )?\d{4}", text):
                return f"{subject} was {name.lower()}{'' if verb[2] else ' in'} {text}"
        elif _NOUN.fullmatch(name) and not _PREPOSITION.search(name):
            return f"The {_lowered(name)} of {subject} {'are' if _is_plural(name) else 'is'} {text}"
    return f"{subject}, {_lowered(name).rstrip('?')}: {text}" if name else f"{subject}: {text}"


def definition_text(term: str, meaning: str, language: str, in_glossary: bool) -> str:
    """ "Osmosis is the passage of water…". A meaning that may be a sentence itself follows a colon."""
    if re.match(rf"(?i)(?:an? |the )?{re.escape(term)} (?:is|are|means|refers)\b", meaning):
        return _closed(meaning)
    if aside := re.match(r"(\([^()]*\)) (?=\w)", meaning):
        term, meaning = f"{term} {aside[1]}", meaning[aside.end() :]
    if re.match(r"(?:describes|refers to|means|denotes|is|are) ", meaning):
        return _closed(f"{_capitalised(term)} {meaning}")
    article = re.match(r"(?i)(?:an?|the|any|one) ", meaning)
    clause = re.match(
        r"(?i)(?:(?!that |which |who |where |when )\S+ ){1,6}(?:is|are|has|can|will|must) ", meaning
    )
    phrase = in_glossary or meaning[0].islower() or not FINISHED.search(meaning)
    if language != "en" or clause or not phrase or not (article or (in_glossary and meaning[0].islower())):
        return _closed(f"{term}: {meaning}")
    verb = ("are" if _is_plural(term) else "is") if article else "means"
    return _closed(f"{_capitalised(term)} {verb} {meaning[0].lower()}{meaning[1:]}")


def _is_plural(name: str) -> bool:
    head = re.split(r" (?:of|per|in|for) | ?\(", name)[0]
    return bool(re.search(r"[a-z]{2}[^isua\W]s$", head)) and not head.endswith(
        ("ics", "species", "series", "lens")
    )


def _lowered(name: str) -> str:
    """Words that have a capital only for heading a column lose it. "ID" and "PyPI" stay."""
    return re.sub(r"(?<![\w(°])[A-Z][a-z]+\b", lambda word: word[0].lower(), name)


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:] if re.match(r"[a-z-]+(?: |$)", text) else text


def _closed(text: str) -> str:
    return text if FINISHED.search(text) else f"{text.rstrip(';,')}."
