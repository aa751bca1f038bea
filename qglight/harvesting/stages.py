"""The stages that check what an author wrote. Each takes items and gives items, and leaves a dropped one be."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from qglight.english.words import stems
from qglight.harvesting.item import Item
from qglight.harvesting.wanted import MIN_QUALITY
from qglight.models.judge import Asked
from qglight.models.judging import Judging
from qglight.models.verifier import Verifier
from qglight.text.answers import locate
from qglight.text.rows import Row
from qglight.text.words import contains_answer

_GOOD_ENOUGH = 0.85
_TOPICAL, _INCIDENTAL = 0.9, 0.8  # against 1 for an item on a marked term


def ground(items: Iterable[Item]) -> list[Item]:
    """Find each answer, or else its evidence, in the passage, and give it the passage's own spelling."""
    return [item if item.dropped else _grounded(item) for item in items]


def _grounded(item: Item) -> Item:
    if not (item.question.strip() and item.answer.strip()):
        return item.drop("the question or its answer is empty")
    if contains_answer(item.question, item.answer):
        return item.drop("the question contains its answer")
    text = item.context
    quoted = locate(text, item.evidence, start if (start := text.find(item.evidence)) >= 0 else None)
    within = quoted and item.answer_start is None and locate(text[quoted.start : quoted.end], item.answer)
    found = locate(text, item.answer, quoted.start + within.start if quoted and within else item.answer_start)
    item = replace(item, evidence=text[quoted.start : quoted.end] if quoted else "", answer_start=None)
    if not found:
        return item if quoted else item.drop("neither the answer nor its evidence is in the passage")
    answer = text[found.start : found.end]
    choices = tuple(answer if choice == item.answer else choice for choice in item.choices)
    return replace(item, answer=answer, answer_start=found.start, choices=choices)


def judge(items: Sequence[Item], model: Judging, min_quality: float) -> list[Item]:
    """Give each its `quality`, and keep each answer's best. If none will do, it says why the best would not.

    An answer's questions are read in their order, until one is so good that the rest need not be.
    """
    groups = [list(g) for _, g in groupby(items, lambda item: (item.passage, item.answer_start, item.answer))]
    best, unread = [group[0] for group in groups], [deque(filter(_is_open, group)) for group in groups]
    while turn := [(at, queue.popleft()) for at, queue in enumerate(unread) if queue]:
        verdicts = model.verdicts([Asked(i.question, i.context, i.span, i.heading) for _, i in turn])
        for (at, item), (quality, fault) in zip(turn, verdicts, strict=True):
            if quality > (best[at].quality or -1):
                reason = f"the question is likely {fault}" if quality < min_quality else None
                best[at] = replace(item, quality=quality, fault=fault, dropped=reason)
            if quality >= max(_GOOD_ENOUGH, min_quality):
                unread[at].clear()
    return best


def doubt(items: Iterable[Item], min_quality: float) -> list[Item]:
    """The less "sure" an author is of a question, the more `quality` it needs: that score multiplies its odds.

    A `min_quality` above the default raises only the judge's own line.
    """
    line = min(min_quality, MIN_QUALITY)

    def is_doubtful(item: Item) -> bool:
        quality = 1 if item.quality is None else item.quality
        return item.scores.get("sure", 1) * quality * (1 - line) < (1 - quality) * line

    return [
        item.drop("the writer and the judge both doubt it") if is_doubtful(item) else item for item in items
    ]


def verify(items: Sequence[Item], verifier: Verifier) -> list[Item]:
    """Drop an item unless a QA model recovers its answer."""
    rows = [(Row("", i.context, i.answer, i.span[0]), i.question) for i in items if _is_open(i)]
    passes = iter(verifier.passes(rows))
    failed = "the QA model gave another answer"
    return [item.drop(failed) if _is_open(item) and not next(passes) else item for item in items]


def _is_open(item: Item) -> bool:
    """The judge and the QA model know only English."""
    return not item.dropped and item.language == "en"


def rank(items: Iterable[Item]) -> list[Item]:
    """Give each its `score`, and put the best first."""
    ranked = sorted(((_importance(item), item) for item in items), key=lambda found: -found[0])
    return [
        replace(i, score=round(score, 4), quality=i.quality and round(i.quality, 4)) for score, i in ranked
    ]


def _importance(item: Item) -> float:
    """From 0 to 1: its quality, less as far as it is not what its passage is about."""
    if item.dropped:
        return 0
    passage, words = item.passage, stems(f"{item.question} {item.answer}")
    if any(stems(term) and stems(term) <= words for term in passage.terms):
        weight = 1.0
    else:
        weight = _TOPICAL if words & stems(" ".join(passage.headings or [passage.title])) else _INCIDENTAL
    quality = 1 if item.quality is None else item.quality
    return quality**3 * min(max(item.scores.get("worth", 1), 0), 1) ** 0.5 * weight
