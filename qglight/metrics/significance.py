"""Intervals that cover the luck of the test paragraphs and of the training seeds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qglight.english.questions import asks_alike
from qglight.metrics.overlap import bleu_counts, bleu_from, rouge_l
from qglight.metrics.scoring import Protocol, items_of

TESTED = ("bleu1", "bleu2", "bleu3", "bleu4", "rouge_l", "question_word_accuracy")

_SEED_DRAWS = 20  # for each resample of the paragraphs: they cost nothing, and t has long tails


def paragraph_sums(
    rows: Sequence[Mapping[str, Any]], protocol: Protocol, own: Sequence[Sequence[float]] = ()
) -> np.ndarray:
    """[paragraphs, 14]: BLEU's ten counts, then ROUGE-L and items, then question words right and wanted.

    A row has a "paragraph", a "source", a "prediction" and a "reference". Of a list of references, the first
    gives the question word. Each list of rows' scores in `own` adds two columns: its sum, and the rows.
    """
    numbers = {
        paragraph: index for index, paragraph in enumerate(dict.fromkeys(row["paragraph"] for row in rows))
    }
    sums = np.zeros((len(numbers), 14 + 2 * len(own)))
    predictions, references, sources = (
        [row[name] for row in rows] for name in ("prediction", "reference", "source")
    )
    for first, item in items_of(predictions, references, sources, protocol).items():
        sums[numbers[rows[first]["paragraph"]], :12] += [*bleu_counts(*item), rouge_l(*item), 1]
    for row in rows:
        reference = row["reference"] if isinstance(row["reference"], str) else row["reference"][0]
        if (right := asks_alike(row["prediction"], reference)) is not None:
            sums[numbers[row["paragraph"]], 12:14] += [100 * right, 1]
    for row, *scores in zip(rows, *own, strict=True):
        sums[numbers[row["paragraph"]], 14:] += [part for score in scores for part in (score, 1)]
    return sums


def paired_bootstrap(
    system: Sequence[np.ndarray],
    baseline: Sequence[np.ndarray],
    resamples: int = 1000,
    own: Sequence[str] = (),
) -> dict[str, dict[str, float]]:
    """For each score in `TESTED` and `own`: the difference of the two means over seeds, and its 95% interval.

    Every run is scored on the same resamples of whole paragraphs, whose questions are not independent. One
    paragraph gives the difference only. A side with one run adds nothing for its seed.
    """
    paragraphs, rng = len(baseline[0]), np.random.default_rng(0)
    draws = rng.multinomial(paragraphs, np.full(paragraphs, 1 / paragraphs), resamples)
    weights = np.vstack([np.ones(paragraphs), draws])
    ours, theirs = (  # [runs, 1 + resamples, scores]
        np.array([[_scores(totals) for totals in weights @ sums] for sums in runs])
        for runs in (system, baseline)
    )
    differences = ours.mean(axis=0) - theirs.mean(axis=0)
    drawn = np.repeat(differences[1:], _SEED_DRAWS, axis=0)
    drawn += seed_luck(ours[:, 0], theirs[:, 0], len(drawn), rng)
    columns = zip((*TESTED, *own), differences[0], *np.percentile(drawn, [2.5, 97.5], axis=0), strict=True)
    return {
        name: {"difference": float(d)} | ({"low": float(low), "high": float(high)} if paragraphs > 1 else {})
        for name, d, low, high in columns
    }


def seed_luck(ours: np.ndarray, theirs: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """[draws, scores]: how far other seeds might move the difference of the means of two [runs, scores].

    It is drawn from Welch's t. Drawing the runs themselves again would understate it, since there are few.
    """
    sides = [
        (side.var(axis=0, ddof=1) / len(side), len(side) - 1) for side in (ours, theirs) if len(side) > 1
    ]
    variance = sum((part for part, _ in sides), np.zeros(ours.shape[1]))
    doubt = sum((part**2 / freedom for part, freedom in sides), np.zeros_like(variance))
    freedom = np.divide(variance**2, doubt, out=np.ones_like(variance), where=doubt > 0)
    return np.sqrt(variance) * rng.standard_t(freedom, (draws, len(variance)))


def _scores(totals: np.ndarray) -> tuple[float, ...]:
    counts = totals[:10].astype(int).tolist()
    return (
        *(bleu_from(counts, order) for order in (1, 2, 3, 4)),
        *(totals[10::2] / np.maximum(totals[11::2], 1)),
    )
