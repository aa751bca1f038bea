"""A paired bootstrap over paragraphs, since questions on one paragraph are not independent."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qglight.english.questions import asks_alike
from qglight.metrics.overlap import bleu_counts, bleu_from, rouge_l
from qglight.metrics.scoring import Protocol, items_of

TESTED = ("bleu1", "bleu2", "bleu3", "bleu4", "rouge_l", "question_word_accuracy")


def paragraph_sums(rows: Sequence[Mapping[str, Any]], protocol: Protocol) -> np.ndarray:
    """[paragraphs, 14]: BLEU's ten counts, then ROUGE-L and items, then question words right and wanted.

    A row has a "paragraph", a "source", a "prediction" and a "reference". Of a list of references, the first
    gives the question word.
    """
    numbers = {
        paragraph: index for index, paragraph in enumerate(dict.fromkeys(row["paragraph"] for row in rows))
    }
    sums = np.zeros((len(numbers), 14))
    predictions, references, sources = (
        [row[name] for row in rows] for name in ("prediction", "reference", "source")
    )
    for first, item in items_of(predictions, references, sources, protocol).items():
        sums[numbers[rows[first]["paragraph"]], :12] += [*bleu_counts(*item), rouge_l(*item), 1]
    for row in rows:
        reference = row["reference"] if isinstance(row["reference"], str) else row["reference"][0]
        if (right := asks_alike(row["prediction"], reference)) is not None:
            sums[numbers[row["paragraph"]], 12:] += [100 * right, 1]
    return sums


def paired_bootstrap(
    system: Sequence[np.ndarray], baseline: Sequence[np.ndarray], resamples: int = 1000
) -> dict[str, dict[str, float]]:
    """For each score in `TESTED`: the difference of the two means over seeds, and its 95% interval.

    Every run is scored on the same resampled paragraphs. The seeds stay fixed, so the interval shows the
    luck of the test set alone. One paragraph cannot show that, and gives the difference only.
    """
    paragraphs = len(baseline[0])
    draws = np.random.default_rng(0).multinomial(paragraphs, np.full(paragraphs, 1 / paragraphs), resamples)
    weights = np.vstack([np.ones(paragraphs), draws])

    def mean_scores(runs: Sequence[np.ndarray]) -> np.ndarray:
        return np.mean([[_scores(totals) for totals in weights @ sums] for sums in runs], axis=0)

    differences = mean_scores(system) - mean_scores(baseline)
    columns = zip(TESTED, differences[0], *np.percentile(differences[1:], [2.5, 97.5], axis=0), strict=True)
    return {
        name: {"difference": float(d)} | ({"low": float(low), "high": float(high)} if paragraphs > 1 else {})
        for name, d, low, high in columns
    }


def _scores(totals: np.ndarray) -> tuple[float, ...]:
    counts = totals[:10].astype(int).tolist()
    return (
        *(bleu_from(counts, order) for order in (1, 2, 3, 4)),
        totals[10] / max(totals[11], 1),
        totals[12] / max(totals[13], 1),
    )
