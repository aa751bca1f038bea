"""The judge's agreement with people, beside BLEU's: `python -m benchmarks.ratings RATINGS.jsonl SQUAD_TRAIN [ROWS]`.

A row has `context`, `answer`, `question` and `system`, and its ratings as numbers. BLEU-4 is smoothed, for each
sentence. Its reference is the question of the file's own "reference" system, or else SQuAD's for that answer.
ROWS is the size of a seeded sample.
"""

import json
import sys
from pathlib import Path
from random import Random

import torch
from sacrebleu import sentence_bleu
from torchmetrics.functional import pearson_corrcoef, spearman_corrcoef

import qglight
from qglight.io.files import read_lines
from qglight.io.reader import read_rows
from qglight.studies.tables import markdown
from qglight.text.rows import Row


def main(ratings: str, squad: str, most: str = "") -> None:
    rows = list(map(json.loads, read_lines(Path(ratings))))
    asked = [
        (r.context, r.answer, r.question) for r in read_rows(squad, questions=True) if isinstance(r, Row)
    ]
    asked += [(r["context"], r["answer"], r["question"]) for r in rows if r["system"].endswith("reference")]
    references = {(context[:80], answer): question for context, answer, question in asked}
    usable = [
        r
        for r in rows
        if not r["system"].endswith("reference") and (r["context"][:80], r["answer"]) in references
    ]
    usable = Random(0).sample(usable, int(most)) if most else usable
    judged = [row for row in qglight.judge(usable) if row["quality"] is not None]
    bleu = [
        sentence_bleu(row["question"], [references[row["context"][:80], row["answer"]]], lowercase=True).score
        for row in judged
    ]
    metrics, table = torch.tensor([[row["quality"] for row in judged], bleu]), []
    for name in (name for name, value in rows[0].items() if isinstance(value, float)):
        people = torch.tensor([float(row[name]) for row in judged])
        found = (
            agreement(scores, people)
            for agreement in (pearson_corrcoef, spearman_corrcoef)
            for scores in metrics
        )
        table.append([name, *(f"{value:.2f}" for value in found)])
    print(f"{len(judged):,} of {len(rows):,} rows")
    print(markdown(["", "Judge, Pearson", "BLEU-4, Pearson", "Judge, Spearman", "BLEU-4, Spearman"], table))


if __name__ == "__main__":
    main(*sys.argv[1:])
