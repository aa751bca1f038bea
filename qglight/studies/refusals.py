"""Telling a mistake that every trial of a sweep would share from one in a trial's own values."""

import re
from collections.abc import Sequence

from qglight.studies.parameters import Trial
from qglight.studies.trials import Sweep, flag

_NO_SUCH_OPTION = re.compile("unrecognized arguments|is not accepted")


class Refusals:
    """The trials that `fit` has refused, for as long as every trial has been refused in the same words."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self.alike = sweep, True
        self.complaints: set[str] = set()
        self.refused: set[str] = set()  # the flags of their values

    def record(self, trial: Trial, complaint: str | None) -> None:
        """`complaint` is None for a trial that ended in any other way."""
        flags = {name: flag(name, value) for name, value in trial.items()}
        self.refused.update(flags.values())
        if complaint is not None:
            for name, text in flags.items():
                complaint = complaint.replace(text, f"--{name}")
            self.complaints.add(complaint)
        self.alike = self.alike and complaint is not None and len(self.complaints) == 1

    def next_of(self, trials: Sequence[Trial]) -> Trial:
        """The first, or after refusals the last of those least like them, which is the likeliest to pass."""
        if not (self.alike and self.complaints):
            return trials[0]
        return min(reversed(trials), key=lambda t: sum(flag(*item) in self.refused for item in t.items()))

    @property
    def shared(self) -> str | None:
        """The complaint, once it is clear that no parameter is its cause."""
        if not (self.alike and self.complaints):
            return None
        [complaint] = self.complaints
        return complaint if all(self._cleared(name, complaint) for name in self.sweep.varied) else None

    def _cleared(self, name: str, complaint: str) -> bool:
        """Two of its values were refused, or all of them if the complaint may be about its value."""
        values = {flag(name, trial[name]) for trial in self.sweep.trials}
        words = re.escape(name.rpartition(".")[2]).replace("_", "[_ ]")
        suspect = re.search(rf"\b{words}\b", complaint, re.IGNORECASE) and not _NO_SUCH_OPTION.search(
            complaint
        )
        return len(values & self.refused) >= (len(values) if suspect else 2)
