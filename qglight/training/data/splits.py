"""Which rows train, which validate and which test."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from qglight.errors import require
from qglight.io.files import read_lines
from qglight.io.reader import hub_set, read_rows
from qglight.text.rows import Row, Tally

log = logging.getLogger(__name__)

_MAX_SHARE = 0.1


@dataclass(frozen=True)
class SplitPlan:
    """`sources` and `titles` map "train", "val" and "test" to a file or hub set, and to a list of titles."""

    sources: Mapping[str, str]
    titles: Mapping[str, str]
    columns: Mapping[str, str]
    held_out: int
    seed: int

    def test_rows(self) -> list[Row]:
        """The test rows, without reading the training set if they do not come from it."""
        if "test" in self.sources and "test" not in self.titles:
            return self._read(self.sources["test"])
        return self.rows()["test"]

    def rows(self) -> dict[str, list[Row]]:
        """All three splits. Those with no source or list of their own are held out of the training rows."""
        sources = dict(self.sources)
        hub = hub_set(sources["train"])
        if "test" not in sources and hub and not hub.split and "validation" in hub.splits():
            sources["test"] = f"{sources['train']}:validation"
        splits = {name: self._read(source) for name, source in sources.items()}
        splits = self._by_titles(splits)
        if missing := [name for name in ("val", "test") if name not in splits]:
            splits |= self._hold_out(splits["train"], missing)
        require(splits["train"], "no training rows are left after the other splits took theirs")

        trained = {(row.context, row.question) for row in splits["train"]}
        if seen := sum((row.context, row.question) in trained for row in splits["test"]):
            log.warning(f"{seen:,} test rows are also training rows, so test scores will flatter the model")
        return splits

    def _read(self, source: str) -> list[Row]:
        tally, rows = Tally(), []
        for row in read_rows(source, self.columns, questions=True):
            tally.add(row)
            if isinstance(row, Row):
                rows.append(row)
        require(rows, f"{source}: {tally.describe()}")
        log.info(f"{source}: {tally.describe()}")
        return rows

    def _by_titles(self, splits: dict[str, list[Row]]) -> dict[str, list[Row]]:
        """A list takes its articles from whichever source has them, and out of every other split."""
        pool = list({(r.id, r.context, r.question): r for rows in splits.values() for r in rows}.values())
        present, owner = {row.title for row in pool}, dict[str, str]()
        for name, file in self.titles.items():
            titles = {line.strip() for line in read_lines(Path(file))} - {""}
            require(titles, f"{file} lists no titles")
            for title in sorted(titles):
                require(title in present, f"{file} lists {title!r}, but no row has that title")
                require(owner.setdefault(title, name) == name, f"{title!r} is listed for two splits")
        kept = {name: [row for row in rows if row.title not in owner] for name, rows in splits.items()}
        listed = {name: [row for row in pool if owner.get(row.title) == name] for name in self.titles}
        return {name: rows for name, rows in kept.items() if rows or name == "train"} | listed

    def _hold_out(self, rows: list[Row], names: list[str]) -> dict[str, list[Row]]:
        """Hold out whole articles, or else whole contexts. The choice does not depend on the rows' order."""
        by_title = len({row.title for row in rows} - {""}) > len(names)
        group: Callable[[Row], str] = lambda row: (by_title and row.title) or row.context  # noqa: E731
        sizes = Counter(map(group, rows))
        if len(sizes) <= len(names):
            log.warning(
                "Too few contexts to hold any out: without --data.val the training rows also validate, "
                "and without --data.test nothing can be tested"
            )
            return {name: rows if name == "val" else [] for name in names}

        queue = sorted(sizes, key=lambda name: hashlib.sha256(f"{self.seed} {name}".encode()).digest())
        wanted, owner = min(self.held_out, _MAX_SHARE * len(rows)), {}
        for position, name in enumerate(names):
            taken = 0
            while not taken or (taken < wanted and len(queue) > len(names) - position):
                owner[queue[0]] = name
                taken += sizes[queue.pop(0)]
        return {name: [r for r in rows if owner.get(group(r), "train") == name] for name in ("train", *names)}
