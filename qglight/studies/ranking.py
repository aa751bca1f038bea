"""A sweep's table and heat map. Trials that differ only in their seed are averaged."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from qglight.studies.parameters import Trial
from qglight.studies.tables import format_spread, markdown, spread
from qglight.studies.trials import SEED, Sweep, as_text, label


class Ranking:
    """`values` holds each trial's value of the metric, or None where it has none."""

    def __init__(self, sweep: Sweep, values: Sequence[tuple[Trial, float | None]]) -> None:
        self.sweep, self.names = sweep, [name for name in sweep.varied if name != SEED]
        self.seeds: dict[tuple[str, ...], list[float | None]] = {}
        for trial, value in values:
            self.seeds.setdefault(tuple(as_text(trial[name]) for name in self.names), []).append(value)
        scored = {key: [v for v in seeds if v is not None] for key, seeds in self.seeds.items()}
        self.scores = {key: scores for key, scores in scored.items() if scores}
        self.merits = {key: fmean(s) if sweep.maximize else -fmean(s) for key, s in self.scores.items()}

    def table(self) -> str:
        """The best comes first."""
        seeded, rows = SEED in self.sweep.varied, []
        for key in sorted(self.seeds, key=lambda key: -self.merits.get(key, float("-inf"))):
            done, wanted = len(self.scores.get(key, ())), len(self.seeds[key])
            count = str(done) if done == wanted else f"{done} of {wanted}"
            rows.append([*key, *[count] * seeded, self._cell(key)])
        return markdown([*self.names, *["Seeds"] * seeded, self.sweep.metric], rows)

    def heat_map(self) -> str | None:
        """For one or two parameters besides the seed. Darker is better."""
        if not (self.scores and len(self.names) in (1, 2)):
            return None
        from qglight.studies.plots import heat_map  # only now: a refused sweep need not wait for matplotlib

        rows = self._axis(self.names[0])
        columns = self._axis(self.names[1]) if len(self.names) == 2 else {(): self.sweep.metric}
        worst, best = min(self.merits.values()), max(self.merits.values())
        shades = {key: (merit - worst) / (best - worst or 1) for key, merit in self.merits.items()}
        grid = [[row + column for column in columns] for row in rows]
        return heat_map(
            list(rows.values()),
            list(columns.values()),
            [[shades.get(key) for key in line] for line in grid],
            [[self._cell(key) if key in self.seeds else "" for key in line] for line in grid],
        )

    def _cell(self, key: tuple[str, ...]) -> str:
        return format_spread(spread(self.scores[key])) if key in self.scores else "failed"

    def _axis(self, name: str) -> dict[tuple[str, ...], str]:
        """A label for each value. Configs of one name in two folders keep their paths."""
        values: list[Any] = [trial[name] for trial in self.sweep.trials]
        values = sorted(values) if all(isinstance(value, int | float) for value in values) else values
        labels: dict[tuple[str, ...], str] = {(as_text(value),): label(name, value) for value in values}
        return labels if len(set(labels.values())) == len(labels) else {key: key[0] for key in labels}
