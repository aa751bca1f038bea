"""How often each writer's question is sound on the same answers, and how easily BM25 finds its passage.

python -m benchmarks.writers WORK SEED FOLDER... [--rival MODEL]...
python -m benchmarks.soundness tally WORK

The answers are the selector's, and nothing is filtered. Labels go in WORK/labels.txt, as for `benchmarks.soundness`.
"""

import argparse
from pathlib import Path
from random import Random

from qglight.harvesting.authors.rules.answers import choose_answers
from rank_bm25 import BM25Okapi

import qglight
from benchmarks.soundness import Item, write_sheet
from qglight.models.folder import BUNDLED
from qglight.models.selector import Selector
from qglight.text.words import plain_words

_ANSWERS = 100  # from each folder


def main(work: Path, seed: int, folders: list[str], rivals: list[str]) -> None:
    rng, sets = Random(seed), [list(qglight.read_documents(folder)) for folder in folders]
    answers = [rng.sample(choose_answers(Selector.load(), passages), _ANSWERS) for passages in sets]
    texts = list({passage.text: None for passages in sets for passage in passages})
    index, items = BM25Okapi(list(map(plain_words, texts))), list[Item]()
    rows = [
        {"context": a.passage.text, "answer": a.answer, "answer_start": a.span[0], "title": a.passage.heading}
        for group in answers
        for a in group
    ]
    for name in (*BUNDLED, *rivals):
        questions = [result.questions[0].text for result in qglight.load(name, device="cpu").generate(rows)]
        items += [row | {"question": q, "sample": name} for row, q in zip(rows, questions, strict=True)]
        firsts = [texts[index.get_scores(plain_words(question)).argmax()] for question in questions]
        found = sum(first == row["context"] for first, row in zip(firsts, rows, strict=True))
        print(f"{name}: BM25 puts the passage first, of {len(texts):,}, for {found} of {len(rows)} questions")
    write_sheet(work, items, rng)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("seed", type=int)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--rival", dest="rivals", action="append", default=[])
    main(**vars(parser.parse_args()))
