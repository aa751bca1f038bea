"""Rebuild a bundled model, in a clone: `python -m qglight.training.bundled judge SQUAD_TRAIN FOLDER`.

`squad` and `t5` write only the rows on which `fit` then trains that writer.
"""

import argparse
from pathlib import Path
from random import Random

from pytorch_lightning import seed_everything

from qglight.hardware import reuse_freed_memory
from qglight.io.reader import read_rows
from qglight.models.judge import Judge
from qglight.models.selector import Selector
from qglight.text.rows import Row
from qglight.training.bundled import judge, selector
from qglight.training.bundled.common import pretrained
from qglight.training.bundled.corpus import read_corpus
from qglight.training.bundled.mixture import write_sample, write_whole
from qglight.training.data.module import QuestionData


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=("judge", "selector", "squad", "t5"))
    parser.add_argument("squad", help="SQuAD's training set: a file, or rajpurkar/squad")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--corpus", type=Path, default=Path("corpus"))
    parser.add_argument("--sample", type=int, default=8000, help="how many of SQuAD's rows t5 gets")
    given = parser.parse_args()

    reuse_freed_memory()
    seed_everything(0)
    corpus = read_corpus(given.corpus)
    training = [entry for entry in corpus if not entry.held_out]
    squad = [row for row in read_rows(given.squad, questions=True) if isinstance(row, Row)]
    if given.model == "squad":
        write_whole(given.folder, squad, QuestionData(given.squad).splits()["val"], training)
    elif given.model == "t5":
        write_sample(given.folder, squad, training, given.sample, Random(0))
    elif given.model == "selector":
        model = pretrained(Selector, layers=3, pieces=12_000)
        selector.train(model, squad, training, Random(0))
        model.save(given.folder)
    else:
        critic = pretrained(Judge, layers=6, pieces=24_000)
        judge.ground(critic, squad, Random(0))
        judge.tune(critic, training, Random(0))
        judge.calibrate(critic, [row for entry in corpus if entry.held_out for row in entry.labelled])
        critic.save(given.folder)


if __name__ == "__main__":
    main()
