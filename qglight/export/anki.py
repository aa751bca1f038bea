"""An Anki deck."""

import sqlite3
import time
from contextlib import closing
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from qglight.export.markup import NOT_IN_XML, render
from qglight.export.quiz import Quiz, digest
from qglight.io.files import atomic

_NOTE_TYPE = 1_739_462_118  # Anki knows a note type by this number, so it must stay


def write(path: Path, quiz: Quiz) -> None:
    import genanki

    card = {"name": "Card", "qfmt": "{{Question}}", "afmt": '{{FrontSide}}<hr id="answer">{{Answer}}'}
    style = ".card { font: 20px sans-serif; max-width: 40em; margin: 1em auto }"
    kind = genanki.Model(_NOTE_TYPE, "qglight", [{"name": "Question"}, {"name": "Answer"}], [card], style)
    name = NOT_IN_XML.sub(" ", quiz.title).replace("::", ": ")
    deck = genanki.Deck(2**30 + int(digest(quiz.title)[:7], 16), name)
    for item, guid in zip(quiz.items, quiz.item_ids, strict=True):
        # Anki reads "[sound:…]" and "[latex]" in a field as instructions.
        sides = [render("card.html", item=item, back=back).replace("[", "&#91;") for back in (False, True)]
        deck.add_note(genanki.Note(kind, sides, guid=guid))
    # genanki's own `write_to_file` leaves a copy of the deck in the temporary folder.
    with TemporaryDirectory() as scratch, atomic(path) as draft:
        collection, now = Path(scratch, "collection.anki2"), time.time()
        with closing(sqlite3.connect(collection)) as database, database:
            genanki.Package(deck).write_to_db(database.cursor(), now, count(int(1000 * now)))
        with ZipFile(draft, "w", ZIP_DEFLATED) as archive:
            archive.write(collection, collection.name)
            archive.writestr("media", "{}")
