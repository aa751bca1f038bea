"""How often each writer's question is sound on the same answers, and how easily BM25 finds its passage.

python -m benchmarks.writers WORK SEED FOLDER...
python -m benchmarks.soundness tally WORK

The answers are the selector's, and nothing is filtered. Labels go in WORK/labels.txt, as for `benchmarks.soundness`.
"""

import sys
from pathlib import Path
from random import Random

from rank_bm25 import BM25Okapi

import qglight
from benchmarks.soundness import write_sheet
from qglight.harvesting.answers import choose_answers
from qglight.models.folder import BUNDLED
from qglight.models.selector import Selector
from qglight.text.questions import plain_words

_LABELLED, _SEARCHED = 30, 100  # answers from each folder


def main(work: Path, seed: int, folders: list[str]) -> None:
    rng, sets = Random(seed), [list(qglight.read_documents(folder)) for folder in folders]
    answers = [rng.sample(choose_answers(Selector.load(), passages), _SEARCHED) for passages in sets]
    texts = list({passage.text: None for passages in sets for passage in passages})
    index, items = BM25Okapi(list(map(plain_words, texts))), []
    rows = [
        {"context": a.passage.text, "answer": a.answer, "answer_start": a.span[0], "title": a.passage.heading}
        for group in answers
        for a in group
    ]
    for name in BUNDLED:
        questions = [result.questions[0].text for result in qglight.load(name, device="cpu").generate(rows)]
        asked = [row | {"question": q, "sample": name} for row, q in zip(rows, questions, strict=True)]
        firsts = [texts[index.get_scores(plain_words(question)).argmax()] for question in questions]
        found = sum(first == row["context"] for first, row in zip(firsts, rows, strict=True))
        print(f"{name}: BM25 puts the passage first, of {len(texts):,}, for {found} of {len(rows)} questions")
        items += [item for number, item in enumerate(asked) if number % _SEARCHED < _LABELLED]
    write_sheet(work, items, rng)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
