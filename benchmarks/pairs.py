"""The quality of harvested pairs.

python -m benchmarks.pairs answers dev-v1.1.json      the selector against spaCy's entities and noun chunks
python -m benchmarks.pairs harvested FILE             the round trip of each paragraph's top three pairs
python -m benchmarks.pairs human FILE                 the round trip of 2,000 of the file's own questions
"""

import random
import re
import sys
from collections.abc import Iterable
from statistics import fmean

import spacy

import qglight
from qglight.hardware import choose_device, reuse_freed_memory
from qglight.harvesting.answers import choose_answers
from qglight.io.reader import read_rows
from qglight.models.folder import SHIPPED, load_model
from qglight.models.selector import SpanSelector
from qglight.models.verifier import DEFAULT_VERIFIER, Verifier
from qglight.studies.tables import markdown
from qglight.text.questions import plain_words
from qglight.text.rows import Row


def _distinct(answers: Iterable[str]) -> set[str]:
    """Answers match as in SQuAD: without case, punctuation or articles."""
    return {re.sub(r"\b(a|an|the) ", "", " ".join(plain_words(answer))) for answer in answers} - {""}


def answers(rows: list[Row]) -> str:
    """Each question's first answer is the one that its writer chose."""
    chosen: dict[str, list[str]] = {}
    for row in rows:
        chosen.setdefault(row.context, []).append(row.answer)
    selected = choose_answers(SpanSelector.load(load_model(SHIPPED).core), list(chosen))  # type: ignore[arg-type]
    docs = list(spacy.load("en_core_web_sm").pipe(chosen))
    systems = {
        "Span selector": [
            [text[a.start : a.end] for a in found] for text, found in zip(chosen, selected, strict=True)
        ],
        "spaCy's entities": [[span.text for span in doc.ents] for doc in docs],
        "spaCy's noun chunks": [[span.text for span in doc.noun_chunks] for doc in docs],
        "Entities and noun chunks": [[span.text for span in (*doc.ents, *doc.noun_chunks)] for doc in docs],
    }
    wanted, table = list(map(_distinct, chosen.values())), []
    for name, found in systems.items():
        offered = list(map(_distinct, found))
        right = sum(len(ours & theirs) for ours, theirs in zip(offered, wanted, strict=True))
        precision, recall = (100 * right / sum(map(len, sets)) for sets in (offered, wanted))
        figures = (fmean(map(len, offered)), precision, recall, 2 * precision * recall / (precision + recall))
        table.append([name, *(f"{figure:.1f}" for figure in figures)])
    return markdown(["", "Answers a paragraph", "Precision", "Recall", "F1"], table)


def harvested(rows: list[Row]) -> str:
    contexts = list(dict.fromkeys(row.context for row in rows))
    best: dict[str, list[qglight.Pair]] = {}
    for pair in qglight.harvest(texts=contexts):
        best[pair.source] = sorted([*best.get(pair.source, []), pair], key=lambda pair: -pair.score)[:3]
    asked = [
        (Row("", p.context, p.answer, p.answer_start), p.question) for pairs in best.values() for p in pairs
    ]
    return f"{len(contexts):,} paragraphs. {_round_trip(asked)}"


def human(rows: list[Row]) -> str:
    return _round_trip([(row, row.question) for row in random.Random(0).sample(rows, min(len(rows), 2000))])


def _round_trip(asked: list[tuple[Row, str]]) -> str:
    passed = Verifier(DEFAULT_VERIFIER, choose_device()).passes(asked, "Round trip")
    return f"{sum(passed):,} of {len(passed):,} questions pass: {fmean(passed):.1%}"


if __name__ == "__main__":
    reuse_freed_memory()
    job = {"answers": answers, "harvested": harvested, "human": human}[sys.argv[1]]
    print(job([row for row in read_rows(sys.argv[2], questions=True) if isinstance(row, Row)]))
