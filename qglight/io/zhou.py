"""The rows of Zhou et al. 2017, which were released tokenised and in lower case, in SQuAD's own text."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from qglight.errors import require
from qglight.io.corpora import NQG_SUFFIX
from qglight.io.output import write_jsonl
from qglight.io.reader import read_rows
from qglight.text.rows import Rejected, Row, Tally

_FIELDS = ("id", "title", "context", "question", "answer", "answer_start")


def rebuild(source: str, squad: str, output: Path) -> Tally:
    """Write all the rows of a released `source` file, or none: a score on some of them would compare with nothing."""
    known = [row for row in read_rows(squad, questions=True) if isinstance(row, Row)]
    split, tally = Path(source).name.removesuffix(NQG_SUFFIX).rpartition(".")[2], Tally()
    rows = list(restore(read_rows(source, questions=True), known, split))
    for row in rows:
        tally.add(row)
    require(not tally.skipped, f"{tally.describe()}\nNothing was written. Is {squad} SQuAD 1.1 dev?")
    write_jsonl(output, ({name: getattr(row, name) for name in _FIELDS} for row in rows))
    return tally


def restore(released: Iterable[Row | Rejected], squad: Iterable[Row], split: str) -> Iterator[Row | Rejected]:
    """Each released row as the row of SQuAD with its question and its sentence, with its own answer marked there.

    A question is released once for each of its annotators' answers, so its id gets the split and its line, from 0.
    """
    by_question = defaultdict(list)
    for row in squad:
        by_question[_letters(row.question)[0]].append(row)
    for number, given in enumerate(released):
        if isinstance(given, Rejected):
            yield given
            continue
        found = (_placed(given, row) for row in by_question[_letters(given.question)[0]])
        matches = sorted(filter(None, found), key=lambda pair: pair[0])
        if matches:
            yield replace(matches[0][1], id=f"{matches[0][1].id}-{split}{number}", note="")
        else:
            yield Rejected(given.id, "SQuAD has no row with this question and sentence", given.answer)


def _placed(given: Row, row: Row) -> tuple[int, Row] | None:
    """The row with the given answer, after how far that is from its own."""
    letters, places = _letters(row.context)
    sentence, answer = _letters(given.context)[0], _letters(given.answer)[0]
    before = len(_letters(given.context[: given.answer_start])[0])
    starts = [found.start() + before for found in re.finditer(re.escape(sentence), letters)]
    if not starts:
        return None
    if not answer:  # it is a mark of punctuation
        start = row.context.find(given.answer, places[starts[0] - 1] if starts[0] else 0)
        return (0, replace(row, answer=given.answer, answer_start=start)) if start >= 0 else None
    first = min(starts, key=lambda at: abs(places[at] - row.answer_start))
    start, end = places[first], places[first + len(answer) - 1] + 1
    inner = _letters(given.answer)[1]
    start = _past(row.context, start - 1, -1, len(given.answer[: inner[0]].replace(" ", ""))) + 1
    end = _past(row.context, end, 1, len(given.answer[inner[-1] + 1 :].replace(" ", "")))
    return abs(start - row.answer_start), replace(row, answer=row.context[start:end], answer_start=start)


def _past(text: str, at: int, step: int, marks: int) -> int:
    """The place beyond so many more marks of punctuation."""
    ahead = at
    while marks and 0 <= ahead < len(text) and not text[ahead].isalnum():
        if not text[ahead].isspace():
            at, marks = ahead + step, marks - 1
        ahead += step
    return at


def _letters(text: str) -> tuple[str, list[int]]:
    """Its letters and figures, which tokenising keeps, and the place of each."""
    found = [
        (letter, at)
        for at, char in enumerate(text)
        for letter in unicodedata.normalize("NFKD", char).casefold()
        if letter.isalnum()
    ]
    return "".join(letter for letter, _ in found), [at for _, at in found]
