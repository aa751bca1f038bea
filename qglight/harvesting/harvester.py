"""Documents in, pairs worth keeping out: select, write, judge, deduplicate, choose."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from qglight.documents import LeftOut, Passage, Problem, find_files, read_files, read_text
from qglight.errors import require
from qglight.harvesting.answers import choose_answers, given_answer
from qglight.harvesting.candidates import Candidate
from qglight.harvesting.journal import Journal, Pair, open_journal
from qglight.harvesting.judging import best_questions, verified
from qglight.harvesting.questions import write_questions
from qglight.models.judge import Judge
from qglight.models.judging import require_english
from qglight.models.runtimes import Runtime, open_writer
from qglight.models.selector import Selector
from qglight.models.verifier import DEFAULT_VERIFIER, Verifier
from qglight.progress import progress

log = logging.getLogger(__name__)

MIN_QUALITY = 0.6

_PASSAGES_A_CHUNK, _NAMED = 64, 10


@dataclass(frozen=True)
class Wanted:
    count: int | None = None
    per_passage: int | None = None
    min_quality: float = MIN_QUALITY

    def __post_init__(self) -> None:
        for name in ("count", "per_passage"):
            require(getattr(self, name) is None or getattr(self, name) >= 1, f"{name} must be at least 1")
        require(0 <= self.min_quality <= 1, "min_quality must be from 0 to 1")


@dataclass
class Reading:
    """What was not read: `lost` counts the documents that could not be, or not to their end."""

    lost: int = 0
    left_out: Counter[str] = field(default_factory=Counter)

    def passages(self, items: Iterable[Passage | Problem | LeftOut]) -> Iterator[Passage]:
        for item in items:
            if isinstance(item, Problem):
                log.warning(item.message)
                self.lost += item.lost
            elif isinstance(item, LeftOut):
                self.left_out[item.kind] += item.count
            else:
                yield item


class Harvester:
    """Loads its models once, for any number of harvests. Threads may share it.

    Args:
        model: The model that writes the questions. By default, the shipped one.
        verify: Keep a pair only if a QA model recovers its answer. A string names that model.
        device: By default, a GPU if there is one.
        runtime: "torch" or, on a CPU, "int8".
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        verify: bool | str = False,
        device: str | None = None,
        runtime: Runtime | None = None,
    ) -> None:
        self.writer = writer = open_writer(model, device, runtime)
        require_english(writer.source, "harvest")
        self.selector = Selector.load().to(writer.device)
        self.judge = Judge.load().to(writer.device)
        verifier = DEFAULT_VERIFIER if verify is True else verify
        self._verifier = Verifier(verifier, writer.device) if verifier else None

    def harvest(
        self,
        *paths: str | Path,
        texts: Iterable[str] = (),
        count: int | None = None,
        per_passage: int | None = None,
        min_quality: float = MIN_QUALITY,
    ) -> Iterator[Pair]:
        """Question-answer pairs from files, from folders of them, and from `texts`, in the text's order.

        A document that cannot be read is named in the log, and the rest go on.

        Args:
            count: Give only so many pairs: the most important, from all over the documents.
            per_passage: Keep at most so many pairs a passage.
            min_quality: Keep a pair only if it has at least this chance of being sound.
        """
        wanted, given = Wanted(count, per_passage, min_quality), [texts] if isinstance(texts, str) else texts
        from_texts = (item for n, text in enumerate(given, 1) for item in read_text(text, f"text {n}"))
        with open_journal() as journal:
            reading = self.fill(journal, chain(read_files(find_files(paths)), from_texts), wanted)
            if journal.pair_count < (count or 1):
                log.warning(account(journal, reading, wanted))
            yield from (pair for _, pair in journal.pairs(count))

    def fill(self, journal: Journal, items: Iterable[Passage | Problem | LeftOut], wanted: Wanted) -> Reading:
        """Go on from wherever the journal got to."""
        reading = Reading()
        if done := journal.passage_count:
            log.info(f"Resuming after {done:,} passages")
        passages = iter(progress(islice(reading.passages(items), done, None), "Harvest", unit="passage"))
        while chunk := list(islice(passages, _PASSAGES_A_CHUNK)):
            self.add(journal, chunk, wanted)
        return reading

    def add(self, journal: Journal, passages: Sequence[Passage], wanted: Wanted) -> None:
        found = self._candidates(passages, wanted.min_quality)
        journal.add(((p, [c for c in found if c.passage is p]) for p in passages), wanted.per_passage)

    def ask(self, passage: Passage, span: tuple[int, int]) -> Candidate:
        """The best question on words that someone chose, however poor it is."""
        written = write_questions(self.writer, [given_answer(self.selector, passage, span)])
        return best_questions(self.judge, written, 0)[0]

    def _candidates(self, passages: Sequence[Passage], min_quality: float) -> list[Candidate]:
        written = write_questions(self.writer, choose_answers(self.selector, passages))
        best = best_questions(self.judge, written, min_quality)
        return verified(self._verifier, best) if self._verifier else best


def harvest(
    *paths: str | Path,
    texts: Iterable[str] = (),
    count: int | None = None,
    per_passage: int | None = None,
    min_quality: float = MIN_QUALITY,
    verify: bool | str = False,
    model: str | Path | None = None,
    device: str | None = None,
    runtime: Runtime | None = None,
) -> Iterator[Pair]:
    """Question-answer pairs from documents. It is one call of a `Harvester`, which has the arguments."""
    harvester = Harvester(model, verify=verify, device=device, runtime=runtime)
    return harvester.harvest(
        *paths, texts=texts, count=count, per_passage=per_passage, min_quality=min_quality
    )


def account(journal: Journal, reading: Reading, wanted: Wanted) -> str:
    lines = [f"{_so_many(journal.passage_count, 'passage')} gave {_so_many(journal.pair_count, 'pair')}"]
    lines += [f"  {count:,} dropped: {reason}" for reason, count in journal.dropped.items()]
    lines += [f"  {count:,} left out: {kind}" for kind, count in reading.left_out.most_common()]
    if journal.pair_count and (barren := journal.barren):
        more = f" and {len(barren) - _NAMED:,} more" * (len(barren) > _NAMED)
        lines.append(f"No pair was good enough, or new, in {', '.join(barren[:_NAMED])}{more}")
    if journal.pair_count < (wanted.count or 1):
        doubtful = any("is likely" in reason for reason in journal.dropped)
        advice = f" that are likely sound. A --min-quality below {wanted.min_quality:g} gives more" * doubtful
        lines.append(f"Fewer pairs than wanted: the text has no more{advice}.")
    return "\n".join(lines)


def _so_many(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
