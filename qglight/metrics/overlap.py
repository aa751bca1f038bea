"""BLEU and ROUGE-L as the question-generation literature computes them, over tokenised text."""

from collections.abc import Sequence

import torch
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics.bleu import BLEU
from torch import Tensor
from torchmetrics import Metric

_BLEU = BLEU(tokenize="none", smooth_method="none", force=True)
_BETA = 1.2


class _Whitespace:
    """rouge-score's own tokeniser drops punctuation and every letter outside ASCII."""

    tokenize = staticmethod(str.split)


_ROUGE = RougeScorer(["rougeL"], tokenizer=_Whitespace())


def bleu_counts(prediction: str, references: Sequence[str]) -> list[int]:
    """Ten numbers that add up over a corpus: both lengths, then matched and total n-grams for n = 1 to 4."""
    score = _BLEU.corpus_score([prediction], [[reference] for reference in references])
    return [score.sys_len, score.ref_len, *score.counts, *score.totals]


def bleu_from(counts: Sequence[int], order: int = 4) -> float:
    matched, total = list(counts[2 : 2 + order]), list(counts[6 : 6 + order])
    return BLEU.compute_bleu(matched, total, counts[0], counts[1], "none", max_ngram_order=order).score


def rouge_l(prediction: str, references: Sequence[str]) -> float:
    """From 0 to 100. The best precision and the best recall may come from different references."""
    scores = [_ROUGE.score(reference, prediction)["rougeL"] for reference in references]
    precision, recall = max(score.precision for score in scores), max(score.recall for score in scores)
    return 100 * (1 + _BETA**2) * precision * recall / (recall + _BETA**2 * precision) if precision else 0.0


class Bleu(Metric):
    """Corpus BLEU-1 to 4 without smoothing, and the output's length over that of the closest references."""

    full_state_update = False
    counts: Tensor

    def __init__(self, sync_on_compute: bool = True) -> None:
        super().__init__(sync_on_compute=sync_on_compute)
        self.add_state("counts", torch.zeros(10, dtype=torch.long), dist_reduce_fx="sum")

    def update(self, predictions: Sequence[str], references: Sequence[Sequence[str]]) -> None:
        rows = [bleu_counts(*item) for item in zip(predictions, references, strict=True)]
        self.counts += self.counts.new_tensor(rows).sum(dim=0)

    def compute(self) -> dict[str, Tensor]:
        counts = self.counts.tolist()
        scores = {f"bleu{order}": bleu_from(counts, order) for order in (1, 2, 3, 4)}
        scores["length_ratio"] = counts[0] / max(counts[1], 1)
        return {name: torch.tensor(score, dtype=torch.float64) for name, score in scores.items()}


class RougeL(Metric):
    """The mean ROUGE-L of the items, with β = 1.2."""

    full_state_update = False
    total: Tensor
    items: Tensor

    def __init__(self, sync_on_compute: bool = True) -> None:
        super().__init__(sync_on_compute=sync_on_compute)
        self.add_state("total", torch.tensor(0.0), dist_reduce_fx="sum")
        self.add_state("items", torch.tensor(0), dist_reduce_fx="sum")

    def update(self, predictions: Sequence[str], references: Sequence[Sequence[str]]) -> None:
        self.total += sum(rouge_l(*item) for item in zip(predictions, references, strict=True))
        self.items += len(predictions)

    def compute(self) -> dict[str, Tensor]:
        return {"rouge_l": self.total / self.items}
