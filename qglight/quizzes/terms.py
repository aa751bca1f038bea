"""Items on key terms: a sentence with its term left out, or a question for what the term means."""

import re
from collections.abc import Iterator

from qglight.english.checks import fault_of
from qglight.english.words import stems
from qglight.quizzes.inventory import Form, Inventory
from qglight.quizzes.items import BLANK
from qglight.quizzes.mentions import Mention

_MIN_CLUES, _MAX_WORDS = 3, 45
_GLOSSARY, _DEFINED, _MARKED = 0.8, 0.7, 0.45  # what a term's sentence is worth
_CONFUSABLE = 0.5
_LEANS = re.compile(
    r"(?:Such|Both|Each|Another|Other|However|But|And|So|Thus|Therefore|Instead|Then|Also|Similarly|Likewise|Finally"
    r"|Recall|Notice|For example|For instance|In contrast|In addition|That|\w+ of that)\b"
    r"|(?:\S+ ){0,3}(?i:it|its|they|their|them|he|his|she|her|else)\b"
)
_REFERENCE = re.compile(r" ?\((?:see )?(?:Figure|Fig\.|Table) ?[\d.]*[a-z]?\)")
# A glossary's note on the plural, or an abbreviation in brackets, would give the term away.
_OTHER_FORM = re.compile(r"[;,(] ?\(?(?:plural|singular|abbreviated)\b[^.)]*\)?|^ \([A-Z]+s?\)")


def blanks(inventory: Inventory) -> Iterator[tuple[str, Mention, float]]:
    """For each term that has one, its best sentence with the blank, the term there, and its worth from 0 to 1."""
    for key in sorted(inventory.terms):
        usable = [m for m in inventory.mentions[key] if not m.article and _worth(inventory, m)]
        found = [(text, m, _worth(inventory, m)) for m in usable if (text := _blanked(inventory, m))]
        if found:
            text, term, worth = max(found, key=lambda blank: blank[2])
            yield text, term, worth * (_CONFUSABLE if _is_confusable(inventory, term) else 1)


def meanings(inventory: Inventory) -> Iterator[tuple[str, Mention, float]]:
    """The same, with a question whose answer is the term's definition."""
    for term, definition in inventory.definitions.items():
        question = f"What does the term “{inventory.inside(term.bare)}” mean?"
        if not fault_of(question, definition.text) and _blanked(inventory, term):
            yield question, definition, _worth(inventory, term)


def _is_confusable(inventory: Inventory, term: Mention) -> bool:
    """Whether another term is defined in nearly its words, or it is an adjective that its sentence makes a noun."""
    if term not in inventory.definitions:
        return False
    said = stems(inventory.definitions[term].text)
    others = (stems(found.text) for other, found in inventory.definitions.items() if other.key != term.key)
    adjective = inventory.form(term).kind == "adjective" and term.after.startswith(" is ")
    return adjective or any(len(said - words) <= 1 for words in others)


def _worth(inventory: Inventory, term: Mention) -> float:
    if term.is_defined and (term.definition is None or term in inventory.definitions):
        return _GLOSSARY if term.passage.kind == "definition" else _DEFINED
    return _MARKED * term.is_marked


def _blanked(inventory: Inventory, term: Mention) -> str | None:
    """A definition that stands beside its term becomes a sentence of its own, which leans on no other."""
    before, after = term.before, term.after
    if term.definition and term in inventory.definitions and after.lstrip()[0] in ",—":
        verb = "are" if inventory.form(term) == Form("noun", True) else "is"
        before = f"{term.determiner.capitalize()} ".lstrip()
        after = f" {verb} {term.passage.text[slice(*term.definition)]}."
    elif term.passage.kind == "definition":
        after = re.sub("^ means ", ": ", after)  # an entry often lacks the article that "means" needs
    before = re.sub(r"\b([Aa])n? $", r"\1(n) ", before)
    text = _REFERENCE.sub("", f"{before}{BLANK}{_OTHER_FORM.sub('', after)}")
    whole = text.endswith(".") and len(text.split()) <= _MAX_WORDS and len(stems(text)) > _MIN_CLUES
    named = fault_of(f"What is {text.replace(BLANK, 'thing')}", term.text) is None
    return text if whole and named and not _LEANS.match(text) else None
