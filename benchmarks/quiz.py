"""Quizzes of ten on a chapter's worth of each textbook, and what they cost beside a full harvest.

python -m benchmarks.quiz WORK SEED BOOK... [--chapters N] [--timed N] [--counts N...] [--words N] [--replies FILE]

A BOOK is a folder with a file for each section. A chapter is a run of neighbours by name, of about 10,000 words.
WORK gets each chapter's files, and its quiz as JSON lines for `qglight rate draw`. The first `--timed` chapters are
also harvested in full, and quizzed at the other `--counts`. Times are CPU seconds, with the models loaded.

With `--replies` an LLM writes, whose replies are that file's lines, as in `benchmarks.llm`. A request that has none
goes to WORK/requests.jsonl. Answer those and run it again, until there are no more.
"""

import argparse
import json
import re
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import qglight
from benchmarks.common import machine
from benchmarks.llm import serving
from qglight.documents import Passage
from qglight.english.textbooks import is_aside, is_summary
from qglight.harvesting.item import Item
from qglight.harvesting.quizzes.mix import kind_of
from qglight.harvesting.summary import Summary
from qglight.harvesting.wanted import QUIZ_CHOICES, QUIZ_COUNT, Wanted
from qglight.io.files import read_lines
from qglight.io.output import write_jsonl
from qglight.studies.tables import markdown

_NO_SECTION = re.compile(r"(?i)preface|further reading|appendix|references|index|answer key")
_SHORTEST = 500  # words of a section
_WARMING = "A **levee** is a natural bank that floods build beside a channel. The Suez Canal opened in 1869."


class Timed(NamedTuple):
    items: list[Item]
    summary: Summary
    first: float
    whole: float


def words_in(*files: Path) -> int:
    return sum(len(passage.text[passage.lead :].split()) for passage in qglight.read_documents(*files))


def chapters_of(book: Path, words: int) -> Iterator[list[Path]]:
    """A run ends where it comes nearest to so many words."""
    run, total = list[Path](), 0
    for file in sorted(book.rglob("*.md")):
        if (size := words_in(file)) < _SHORTEST or _NO_SECTION.match(
            next(qglight.read_documents(file)).title
        ):
            continue
        if run and total + size / 2 > words:
            yield run
            run, total = [], 0
        run.append(file)
        total += size
    if total > 0.7 * words:
        yield run


def timed(harvester: qglight.Harvester, folder: Path, wanted: Wanted, name: str) -> Timed:
    """Each run has its passages under a `name` of its own, so that it reuses nothing of an earlier one."""
    start, arrivals = time.process_time(), list[float]()
    read = (
        replace(found, source=f"{name}{found.source}") if isinstance(found, Passage) else found
        for found in harvester.read([folder])
    )
    with harvester.run(read, wanted, arrive=lambda _: arrivals.append(time.process_time())) as found:
        items = list(found.items)
    end = time.process_time()
    return Timed(items, found.summary, min(arrivals, default=end) - start, end - start)


def described(folder: Path, quiz: Timed) -> list[str]:
    """Sections are counted by file, and by the first heading below that. The objectives are the quiz's own count."""
    passages = list(qglight.read_documents(folder))
    prose = [p for p in passages if p.kind != "definition" and not is_summary(p) and not is_aside(p)]
    asked, kinds = [item.passage for item in quiz.items], list(map(kind_of, quiz.items))
    files, parts = {p.source for p in prose}, {(p.source, p.headings[:1]) for p in prose}
    return [
        *(f"{n:,}" for n in (words_in(folder), len(kinds), sum(bool(item.choices) for item in quiz.items))),
        str(len(kinds) - kinds.count("question")),
        f"{len(files & {p.source for p in asked})} of {len(files)}",
        f"{len(parts & {(p.source, p.headings[:1]) for p in asked})} of {len(parts)}",
        "{} of {}".format(*quiz.summary.covered),
    ]


def replayed(replies: Path, work: Path, **others: Any) -> None:
    lines = read_lines(replies) if replies.exists() else ()
    known, unanswered = {row["id"]: row["reply"] for row in map(json.loads, lines)}, list[dict[str, Any]]()

    def answer(name: str, request: Any) -> object:
        if name not in known:
            unanswered.append({"id": name, "request": request})
        return known.get(name, {"items": []})

    with serving(answer) as url:
        main(work, author=qglight.LLM("replayed", url, parallel=1), **others)
    write_jsonl(work / "requests.jsonl", unanswered)
    print(f"\n{len(unanswered)} requests have no reply")


def main(
    work: Path,
    seed: int,
    books: list[Path],
    chapters: int,
    times: int,
    counts: list[int],
    words: int,
    author: qglight.Author | None = None,
) -> None:
    rng, harvester, quizzes, speeds = (
        Random(seed),
        qglight.Harvester(author=author, device="cpu"),
        [],
        list[list[str]](),
    )
    wanted = Wanted(QUIZ_COUNT, quiz=True, choices=QUIZ_CHOICES)
    qglight.quiz(texts=_WARMING, harvester=harvester)
    drawn = [rng.sample(found := list(chapters_of(book, words)), min(chapters, len(found))) for book in books]
    for number in range(chapters):
        for book, files in ((b, runs[number]) for b, runs in zip(books, drawn, strict=True) if runs[number:]):
            (folder := work / f"{book.name}-{number + 1}").mkdir(parents=True)
            for file in files:
                shutil.copy(file, folder)
            quiz = timed(harvester, folder, wanted, "")
            qglight.save_quiz(quiz.items, work / f"{folder.name}.jsonl")
            quizzes.append([folder.name, *described(folder, quiz), f"{quiz.first:.1f}", f"{quiz.whole:.1f}"])
            if len(speeds) < times:
                full = timed(harvester, folder, Wanted(), "full ").whole
                others = [timed(harvester, folder, replace(wanted, count=n), f"{n} ") for n in counts]
                shares = (f"{part:.1f} ({part / full:.0%})" for part in (quiz.first, quiz.whole))
                given = (f"{one.whole:.1f} (gave {len(one.items)})" for one in others)
                speeds.append([folder.name, f"{full:.1f}", *shares, *given])
    sizes = [
        "Words",
        "Items",
        "With options",
        "Blanks and definitions",
        "Sections",
        "Subsections",
        "Objectives",
    ]
    print(machine(), markdown(["", *sizes, "First item", "All ten"], quizzes), sep="\n\n")
    if speeds:
        print(
            "\n"
            + markdown(["", "Full harvest", "First item", "All ten", *(f"{n} items" for n in counts)], speeds)
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("seed", type=int)
    parser.add_argument("books", type=Path, nargs="+")
    parser.add_argument("--chapters", type=int, default=3)
    parser.add_argument("--timed", type=int, default=1, dest="times")
    parser.add_argument("--counts", type=int, nargs="*", default=[5, 20])
    parser.add_argument("--words", type=int, default=10_000)
    parser.add_argument("--replies", type=Path)
    given = vars(parser.parse_args())
    if replies := given.pop("replies"):
        replayed(replies, **given)
    else:
        main(**given)
