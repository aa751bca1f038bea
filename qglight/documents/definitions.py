"""Glossary entries, worded as sentences that stand alone."""

import re

from qglight.documents.prose import FINISHED


def definition_text(term: str, meaning: str, language: str, in_glossary: bool) -> str:
    """ "Osmosis is the passage of water…". A meaning that may be a sentence itself follows a colon."""
    if re.match(rf"(?i)(?:an? |the )?{re.escape(term)} (?:is|are|means|refers)\b", meaning):
        return _closed(meaning)
    if term.endswith("?"):  # a question and its answer
        return f"{term} {meaning}"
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


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:] if re.match(r"[a-z-]+(?: |$)", text) else text


def _closed(text: str) -> str:
    return text if FINISHED.search(text) else f"{text.rstrip(';,')}."
