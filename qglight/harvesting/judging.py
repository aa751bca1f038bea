"""The third stage: each answer's best question, kept only if it is likely sound."""

from collections.abc import Sequence
from itertools import chain

from qglight.harvesting.candidates import Candidate
from qglight.harvesting.signs import shifted
from qglight.models.judge import Judge, Verdict
from qglight.models.verifier import Verifier
from qglight.text.rows import Row


def best_questions(
    judge: Judge, groups: Sequence[Sequence[Candidate]], min_quality: float
) -> list[Candidate]:
    """One candidate from each group. If none will do, it says why the best would not."""
    open_groups = [[candidate for candidate in group if not candidate.dropped] for group in groups]
    verdicts = iter(judge.verdicts([candidate.asked for candidate in chain.from_iterable(open_groups)]))
    best = []
    for group, candidates in zip(groups, open_groups, strict=True):
        judged = [_judged(candidate, next(verdicts), min_quality) for candidate in candidates]
        best.append(max(judged, key=lambda candidate: candidate.scores["quality"], default=group[0]))
    return best


def _judged(candidate: Candidate, verdict: Verdict, min_quality: float) -> Candidate:
    quality = shifted(verdict.quality, candidate.scores["evidence"])
    reason = f"the question is likely {verdict.fault}" if quality < min_quality else None
    return candidate.scored(quality=quality).drop(reason)


def verified(verifier: Verifier, candidates: Sequence[Candidate]) -> list[Candidate]:
    asked = [(Row("", c.passage.text, c.answer, c.span[0]), c.question) for c in candidates if not c.dropped]
    passes = iter(verifier.passes(asked))
    return [
        candidate if candidate.dropped or next(passes) else candidate.drop("the QA model gave another answer")
        for candidate in candidates
    ]
