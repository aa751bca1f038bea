"""Which rows train, which validate and which test."""

import hashlib
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from qglight.errors import require
from qglight.io.files import read_lines
from qglight.io.reader import hub_set, read_rows
from qglight.text.rows import Row, Tally

log = logging.getLogger(__name__)

_SHARE = 0.1
_LEAST, _MOST = 0.5, 1.5  # how far whole articles may take a split from its share


@dataclass(frozen=True)
class SplitPlan:
    """`sources` and `titles` map "train", "val" and "test" to a file or hub set, and to a list of titles.

    Of `few` rows or fewer none is held out. Stored runs keep the rows that they had: those of format 1 were split
    without `bounded`, and those of formats 1 and 2 without `few`.
    """

    sources: Mapping[str, str]
    titles: Mapping[str, str]
    columns: Mapping[str, str]
    held_out: int
    seed: int
    bounded: bool = True
    few: int = 20

    def test_rows(self) -> list[Row]:
        """The test rows, without reading the training set if they do not come from it."""
        if "test" in self.sources and "test" not in self.titles:
            return self._read(self.sources["test"])
        return self.rows()["test"]

    def rows(self, extra: Sequence[str] = ()) -> dict[str, list[Row]]:
        """All three splits. Those with no source or list of their own are held out of the training rows.

        Rows that heads may meet get the `extra` columns.
        """
        sources = dict(self.sources)
        hub = hub_set(sources["train"])
        if "test" not in sources and hub and not hub.split and "validation" in hub.splits():
            sources["test"] = f"{sources['train']}:validation"
        splits = {
            name: self._read(source, extra if name != "test" or self.titles else ())
            for name, source in sources.items()
        }
        splits = self._by_titles(splits)
        if missing := [name for name in ("val", "test") if name not in splits]:
            splits |= self._hold_out(splits["train"], missing)
        require(splits["train"], "no training rows are left after the other splits took theirs")
        return splits

    def _read(self, source: str, extra: Sequence[str] = ()) -> list[Row]:
        tally, rows = Tally(), []
        for row in read_rows(source, self.columns, questions=True, extra=extra):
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
        """Hold out whole articles, or whole contexts where those are too coarse, whatever the rows' order."""
        wanted = min(self.held_out, _SHARE * len(rows))
        most = _MOST * _SHARE * len(rows) + 1 if self.bounded else len(rows)
        if len(rows) <= self.few:  # each is needed, and a score on one or two says nothing
            return _hold_none_out(rows, names, "rows")
        if len({row.title for row in rows} - {""}) > len(names):
            splits = self._deal(rows, [row.title or row.context for row in rows], names, wanted, most)
            if not self.bounded or all(_LEAST * wanted <= len(splits[name]) <= most for name in names):
                return splits
        contexts = [row.context for row in rows]
        if len(set(contexts)) > len(names):
            return self._deal(rows, contexts, names, wanted, most)
        return _hold_none_out(rows, names, "contexts")

    def _deal(
        self, rows: list[Row], groups: list[str], names: list[str], wanted: float, most: float
    ) -> dict[str, list[Row]]:
        """Give each split whole groups until it has `wanted` rows, passing over those that would exceed `most`."""
        sizes, owner = Counter(groups), dict[str, str]()
        queue = sorted(sizes, key=lambda group: hashlib.sha256(f"{self.seed} {group}".encode()).digest())
        for position, name in enumerate(names):
            free, taken = [group for group in queue if group not in owner], 0
            for group in free:
                if taken and (taken >= wanted or len(queue) - len(owner) <= len(names) - position):
                    break
                if taken + sizes[group] <= most:
                    owner[group] = name
                    taken += sizes[group]
            if not taken:
                owner[min(free, key=sizes.__getitem__)] = name
        return {
            name: [row for row, group in zip(rows, groups, strict=True) if owner.get(group, "train") == name]
            for name in ("train", *names)
        }


def _hold_none_out(rows: list[Row], names: list[str], lacking: str) -> dict[str, list[Row]]:
    log.warning(
        f"Too few {lacking} to hold any out: without --data.val the training rows also validate, "
        "and without --data.test nothing can be tested"
    )
    return {name: rows if name == "val" else [] for name in names}


def count_seen(rows: Sequence[Row], trained: Sequence[Row]) -> int:
    """How many of `rows` repeat the context and question of a `trained` row, in any case and spacing."""

    def plain(text: str) -> str:
        return "".join(text.casefold().split())

    questions = {plain(row.question) for row in rows}
    known = {(plain(row.context), asked) for row in trained if (asked := plain(row.question)) in questions}
    return sum((plain(row.context), plain(row.question)) in known for row in rows)
