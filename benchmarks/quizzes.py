"""How good ten-question quizzes are, by blind labelling.

python -m benchmarks.quizzes draw WORK CHAPTER...
python -m benchmarks.quizzes tally WORK

`draw` shuffles the chapters' quizzes into WORK/sheet.txt. A reader then writes WORK/labels.txt, with a line such as
`17 S term one fair` for each item: S, C, V, W or J; `term` if it is about a key term of its subject; `one` if
exactly one option is right; and `fair` if grammar or kind rules none of them out.
"""

import sys
from dataclasses import asdict
from pathlib import Path
from random import Random

import qglight
from qglight.io.files import read_json, read_lines, write_json, write_text
from qglight.studies.tables import markdown

_MARKS = {"Sound": "S", "On a key term": "term", "Exactly one right": "one", "None given away": "fair"}


def draw(work: Path, chapters: list[str]) -> None:
    harvester = qglight.Harvester()
    items = [
        asdict(item) | {"chapter": Path(chapter).stem}
        for chapter in chapters
        for item in qglight.quiz(chapter, harvester=harvester)
    ]
    Random(0).shuffle(items)
    form = "#{}\nPassage: {context}\nQuestion: {question}\nAnswer: {answer}\nOptions: {}\n\n"
    shown = (form.format(n, " | ".join(item["choices"]) or "none", **item) for n, item in enumerate(items, 1))
    write_text(work / "sheet.txt", "".join(shown))
    write_json(work / "key.json", items)


def tally(work: Path) -> str:
    labels = {int(number): marks for number, *marks in map(str.split, read_lines(work / "labels.txt"))}
    items, rows = list(enumerate(read_json(work / "key.json"), 1)), []
    for title in sorted({item["chapter"] for _, item in items}):
        quiz = [(labels[number], item) for number, item in items if item["chapter"] == title]
        counts = [len(quiz), sum(bool(item["choices"]) for _, item in quiz)]
        counts += [sum(mark in marks for marks, _ in quiz) for mark in _MARKS.values()]
        rows.append([title, *map(str, counts)])
    return markdown(["", "Items", "With options", *_MARKS], rows)


if __name__ == "__main__":
    job, work, *chapters = sys.argv[1:]
    print(tally(Path(work))) if job == "tally" else draw(Path(work), chapters)
