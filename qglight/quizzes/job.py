"""A quiz into a file, which can be interrupted as a harvest can."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from qglight.documents import Passage
from qglight.errors import require
from qglight.harvesting.harvester import Wanted
from qglight.harvesting.job import Models, harvesting
from qglight.quizzes.formats import quiz_format, save_quiz
from qglight.quizzes.items import Plan
from qglight.quizzes.maker import QuizMaker

log = logging.getLogger(__name__)


def quiz_to_file(
    paths: Sequence[Path], output: Path, kind: str | None, wanted: Wanted, models: Models, plan: Plan
) -> int:
    """Write the quiz to `output`, and return how many documents could not be read."""
    kind, passages = quiz_format(output, kind), list[Passage]()

    def noting(read: Iterable[Any]) -> Iterator[Any]:
        for item in read:
            passages.extend([item] if isinstance(item, Passage) else [])
            yield item

    with harvesting(paths, output, kind, wanted, models, noting) as (harvester, journal, reading):
        items, _ = QuizMaker(harvester, passages, plan).compose(journal)
        if items:
            save_quiz(items, output, kind)
            blanks, options = sum(item.kind == "blank" for item in items), sum(bool(i.choices) for i in items)
            log.info(f"Wrote {len(items):,} to {output} (blanks: {blanks:,}; with options: {options:,})")
    require(items, f"no questions were found, so nothing was written to {output}")
    if len(items) < (plan.count or 0):
        log.info(
            f"Fewer than wanted: the text has no more. A --min-quality below {wanted.min_quality:g} may add some."
        )
    return reading.lost
