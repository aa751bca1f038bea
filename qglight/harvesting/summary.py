"""What a harvest read, kept and dropped. Everything is counted here."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from qglight.documents import LeftOut, Passage, Problem
from qglight.documents.passage import EXERCISES
from qglight.harvesting.item import Item
from qglight.harvesting.wanted import Wanted

log = logging.getLogger(__name__)

_NAMED = 10
_ENGLISH_ONLY = "the judge, --verify, the search for reworded repeats, blanks, and options from the text"


@dataclass
class Summary:
    """`lost` counts the documents that could not be read to their end, and `counts` is the author's.

    `spared` counts each source's passages that were not written on, since others gave enough.
    `notes` tell where a quiz is not what was asked for, each in a sentence.
    `objectives` are those that the readers left out, and `covered` is how many a quiz is on, of how many.
    """

    wanted: Wanted
    passages: int = 0
    resumed: int = 0
    lost: int = 0
    foreign: int = 0
    by_source: Counter[str] = field(default_factory=Counter)
    spared: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    objectives: list[str] = field(default_factory=list)
    covered: tuple[int, int] = (0, 0)

    def reading(self, read: Iterable[Passage | Problem | LeftOut]) -> Iterator[Passage]:
        for found in read:
            if isinstance(found, Problem):
                log.warning(found.message)
                self.lost += found.lost
            elif isinstance(found, LeftOut):
                self.left_out[found.kind] += found.count
                if found.kind == EXERCISES.kind and found.text:
                    self.objectives.append(found.text)
            else:  # a file's name need not be UTF-8
                source, title = (
                    name.encode(errors="replace").decode() for name in (found.source, found.title)
                )
                self.by_source[source] += 0
                yield replace(found, source=source, title=title)

    def kept(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            self.foreign += item.language != "en"
            if item.dropped:
                self.dropped[item.dropped] += 1
            else:
                self.by_source[item.source] += 1
                yield item

    @property
    def is_short(self) -> bool:
        return self.by_source.total() < (self.wanted.count or 1)

    def __str__(self) -> str:
        lines = [f"{_so_many(self.passages, 'passage')} gave {_so_many(self.by_source.total(), 'pair')}"]
        lines += [f"  {_so_many(self.spared.total(), 'passage')} not needed for so few"] * bool(self.spared)
        lines += [f"  {self.resumed:,} done before an interruption"] * bool(self.resumed)
        lines += [f"  {count:,} dropped: {reason}" for reason, count in self.dropped.most_common()]
        lines += [f"  {count:,} left out: {kind}" for kind, count in self.left_out.most_common()]
        lines += [f"  {name}: {count:,}" for name, count in self.counts.items()]
        lines += [f"  {self.foreign:,} not in English, so passed over by {_ENGLISH_ONLY}"] * bool(
            self.foreign
        )
        lines += ["The quiz is on {:,} of the {:,} stated objectives".format(*self.covered)] * bool(
            self.covered[1]
        )
        barren = [name for name, pairs in self.by_source.items() if not pairs and name not in self.spared]
        if self.by_source.total() and barren and not self.wanted.quiz:
            more = f" and {len(barren) - _NAMED:,} more" * (len(barren) > _NAMED)
            lines.append(f"No pair was good enough, or new, in {', '.join(barren[:_NAMED])}{more}")
        if self.is_short and not self.wanted.quiz:
            advice = f" that are likely sound. A --min-quality below {self.wanted.min_quality:g} gives more"
            doubtful = any("is likely" in reason for reason in self.dropped)
            lines.append(f"Fewer pairs than wanted: the text has no more{advice * doubtful}.")
        return "\n".join(lines)


def _so_many(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
