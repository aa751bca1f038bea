"""Items on key terms: a sentence with its term left out, or a question for what the term means."""

import re
from collections.abc import Iterator
from itertools import cycle

from qglight.english.checks import fault_of
from qglight.english.mentions import Mention
from qglight.english.words import stems
from qglight.harvesting.inventory import Form, Inventory
from qglight.harvesting.item import BLANK, Item, Kind

_MIN_CLUES, _MAX_WORDS = 3, 45
_GLOSSARY, _DEFINED, _MARKED = 0.55, 0.5, 0.3  # what a term's sentence is worth
_CONFUSABLE, _VARIETY = 0.5, 0.7
_LEANS = re.compile(
    r"(?:Such|Both|Each|Another|Other|However|But|And|So|Thus|Therefore|Instead|Then|Also|Similarly|Likewise|Finally"
    r"|Recall|Notice|For example|For instance|In contrast|In addition|That|\w+ of that)\b"
    r"|(?:\S+ ){0,3}(?i:it|its|they|their|them|he|his|she|her|else)\b"
)
_REFERENCE = re.compile(r" ?\((?:see )?(?:Figure|Fig\.|Table) ?[\d.]*[a-z]?\)")
# A glossary's note on the plural, or an abbreviation in brackets, would give the term away.
_OTHER_FORM = re.compile(r"[;,(] ?\(?(?:plural|singular|abbreviated)\b[^.)]*\)?|^ \([A-Z]+s?\)")


def blanks(inventory: Inventory) -> Iterator[Item]:
    """For each term that has one, its best sentence with a blank in its place."""
    for key in sorted(inventory.terms):
        usable = [m for m in inventory.mentions[key] if not m.article and _worth(inventory, m)]
        found = [(text, m, _worth(inventory, m)) for m in usable if (text := _blanked(inventory, m))]
        if found:
            text, term, worth = max(found, key=lambda blank: blank[2])
            yield _item(text, term, "blank", worth * (_CONFUSABLE if _is_confusable(inventory, term) else 1))


def meanings(inventory: Inventory) -> Iterator[Item]:
    """Questions whose answer is a term's definition. Every other one is worth less, and so goes to a blank."""
    shares = cycle((1, _VARIETY))
    for term, definition in inventory.definitions.items():
        question = f"What does the term “{inventory.inside(term.bare)}” mean?"
        if not fault_of(question, definition.text) and _blanked(inventory, term):
            yield _item(question, definition, "question", _worth(inventory, term) * next(shares)).scored(
                defines=1
            )


def _item(question: str, answer: Mention, kind: Kind, worth: float) -> Item:
    return Item(answer.passage, question, answer.text, answer.span[0], kind=kind, score=round(worth, 4))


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
