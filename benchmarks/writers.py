"""How easily BM25 finds the passage of each writer's question: `python -m benchmarks.writers SEED FOLDER...`.

All ask about the same answers, which are the selector's, and nothing is filtered. `--rival MODEL` adds a writer.
"""

import argparse
from random import Random

from rank_bm25 import BM25Okapi

import qglight
from qglight.models.folder import BUNDLED
from qglight.models.selector import Selector
from qglight.text.words import plain_words
from tools import pool

_ANSWERS = 100  # from each folder


def main(seed: int, folders: list[str], rivals: list[str]) -> None:
    rng, sets = Random(seed), [list(qglight.read_documents(folder)) for folder in folders]
    found = [pool.answers(Selector.load(), passages) for passages in sets]
    answers = [answer for group in found for answer in rng.sample(group, min(_ANSWERS, len(group)))]
    texts = list({passage.text: None for passages in sets for passage in passages})
    index = BM25Okapi(list(map(plain_words, texts)))
    rows = [
        {
            "context": a.context,
            "answer": a.context[slice(*a.answer)],
            "answer_start": a.answer[0],
            "title": a.heading,
        }
        for a in answers
    ]
    for name in (*BUNDLED, *rivals):
        questions = [result.questions[0].text for result in qglight.load(name, device="cpu").generate(rows)]
        firsts = [texts[index.get_scores(plain_words(question)).argmax()] for question in questions]
        hits = sum(first == answer.context for first, answer in zip(firsts, answers, strict=True))
        print(f"{name}: BM25 puts the passage first, of {len(texts):,}, for {hits} of {len(rows)} questions")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--rival", dest="rivals", action="append", default=[])
    main(**vars(parser.parse_args()))
