"""An Anki deck."""

from collections.abc import Sequence
from pathlib import Path

from qglight.export.markup import NOT_IN_XML, digest, render
from qglight.harvesting.item import Item
from qglight.io.files import atomic

_NOTE_TYPE = 1_739_462_118  # Anki knows a note type by this number, so it must stay


def write(path: Path, items: Sequence[Item], title: str) -> None:
    import genanki

    card = {"name": "Card", "qfmt": "{{Question}}", "afmt": '{{FrontSide}}<hr id="answer">{{Answer}}'}
    style = ".card { font: 20px sans-serif; max-width: 40em; margin: 1em auto }"
    kind = genanki.Model(_NOTE_TYPE, "qglight", [{"name": "Question"}, {"name": "Answer"}], [card], style)
    deck = genanki.Deck(2**30 + int(digest(title)[:7], 16), NOT_IN_XML.sub(" ", title).replace("::", ": "))
    for item in items:
        # Anki reads "[sound:…]" and "[latex]" in a field as instructions.
        sides = [render("card.html", item=item, back=back).replace("[", "&#91;") for back in (False, True)]
        deck.add_note(genanki.Note(kind, sides, guid=digest(item.question, item.answer)))
    with atomic(path) as draft:
        genanki.Package(deck).write_to_file(draft)
