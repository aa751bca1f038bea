"""A file in, clean passages out.

A reader turns its format into blocks (`blocks.py`). Every format then takes one path (`assembly.py`): the
blocks are mended and cleaned, boilerplate is left out, and what remains becomes passages.
"""

from qglight.documents.files import find_files, is_document, read_documents, read_file, read_files, read_text
from qglight.documents.passage import MAX_CHARACTERS, Cell, LeftOut, Passage, Problem
from qglight.documents.sentences import sentence_spans

__all__ = [
    "MAX_CHARACTERS",
    "Cell",
    "LeftOut",
    "Passage",
    "Problem",
    "find_files",
    "is_document",
    "read_documents",
    "read_file",
    "read_files",
    "read_text",
    "sentence_spans",
]
