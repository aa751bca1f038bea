"""An item's wrong options, chosen among all candidates, and the true/false item that it can become."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from statistics import geometric_mean
from typing import NamedTuple

from qglight.english.figures import figure_in
from qglight.english.options import is_short, overlap, stands_out
from qglight.english.words import stems
from qglight.errors import InputError
from qglight.harvesting.inventory import Inventory
from qglight.harvesting.item import Item
from qglight.harvesting.options.base import Options, distinct
from qglight.harvesting.options.candidates import Candidates, Fits
from qglight.harvesting.options.checks import Checks
from qglight.harvesting.options.proposer import Proposer
from qglight.harvesting.options.statements import as_item, falsified, statement_of
from qglight.io.model_hub import NotDownloaded
from qglight.models.encoder import WordEncoder
from qglight.models.reader import Reader

log = logging.getLogger(__name__)

# An author that writes options is seldom mistaken, so it takes more doubt to refuse one of those.
_DOUBT, _DOUBT_OF_AN_AUTHORS = 0.2, 0.5
_ROUNDS = (
    0.85,
    0.68,
    0.6,
    0.35,
)  # the least fit that is taken before the proposer is asked, and after each time
_GOOD = 0.8  # a fit
_HOPED = {"sure": 0.95, "one of several": 0.85, "named": 0.6, "definition": 0.5, "short": 0.35, "long": 0.1}
_STANDS_OUT = 0.5
_TRUE, _FALSE, _TRIES = 0.6, 0.15, 2  # the chances that a statement follows from the text


class Models(NamedTuple):
    proposer: Proposer | None = None
    reader: Reader | None = None


def open_models() -> Models:
    """Neither, on a machine that cannot get their base."""
    try:
        return Models(Proposer(), Reader())
    except InputError as error:
        if not isinstance(cause := error.__cause__ or error, NotDownloaded):
            raise
        log.warning(f"Wrong options come from the text alone, and are checked less: {cause}")
        return Models()


class OptionMaker:
    """The `Options` of one set of passages.

    Args:
        models: Is called only when they are needed.
        other: Takes the place of all but the author's own options, and is not checked.
    """

    def __init__(
        self,
        inventory: Inventory,
        encoder: WordEncoder,
        models: Callable[[], Models],
        other: Options | None = None,
    ) -> None:
        self._inventory, self._models, self._other = inventory, models, other
        self._candidates = Candidates(inventory, encoder)
        self._families = Counter(term[-1:] for term in inventory.terms)

    def wrong(self, item: Item, count: int) -> tuple[list[str], float]:
        """The author's own that pass the checks, and then the best others that do."""
        chosen = self._authors(item, count)
        if self._other and len(chosen) < count:
            return self._other.wrong(item, count)
        if item.language == "en" and len(chosen) < count:
            for option, fit in self._passing(item, chosen):
                chosen[option] = fit
                if len(chosen) == count:
                    break
        if not chosen:
            return [], 0
        plain = item.language == "en" and stands_out(item.answer, list(chosen), item.question)
        return list(chosen), _fairness(chosen.values()) * (_STANDS_OUT if plain else 1)

    def hope(self, item: Item) -> float:
        """The fairness that its options are likely to have. It takes no time, and needs only the answer."""
        if item.choices or self._other or (figure_in(item.answer) and is_short(item.answer)):
            return _HOPED["sure"]
        if answer := self._inventory.answer(item):
            if self._inventory.defined_by(answer):
                return _HOPED["definition"]
            named = answer.key[1:] and self._inventory.form(answer).detail in ("person", "place")
            if named or (answer.key in self._inventory.terms and self._families[answer.key[-1:]] > 2):
                return _HOPED["one of several"]
        if not is_short(item.answer):
            return _HOPED["long"]
        return _HOPED["named" if self._candidates.is_named(item.answer) else "short"]

    def true_false(self, item: Item, truth: bool) -> Item | None:
        """A question or a blank as a statement that is true or false, as asked, if the reader agrees that it is."""
        proposer, reader = self._models()
        if item.language != "en" or not (statement := statement_of(item, proposer)):
            return None
        told = item.context[max(item.support[0] - 200, 0) : item.support[1]]

        def follows(claim: str) -> float:
            return reader.entails(told, claim) if reader else float(claim == statement)

        if (sure := follows(statement)) < _TRUE:
            return None
        if truth:
            return as_item(item, statement, statement).scored(fairness=sure * self.hope(item))
        wrong, fairness = self.wrong(item, _TRIES)
        for option in wrong:
            claim = falsified(statement, item, option, self._candidates.is_name(option))
            if (doubt := follows(claim)) < _FALSE:
                return as_item(item, claim, statement).scored(fairness=(sure - doubt) * fairness)
        return None

    def _authors(self, item: Item, count: int) -> Fits:
        chosen, own = Fits(), distinct(item.answer, item.choices)
        if item.language != "en":
            return dict.fromkeys(own[:count], 1)
        for option in own:
            if len(chosen) == count or any(overlap(option, other) for other in chosen):
                continue
            if (doubt := self._checks.doubt(item, option, _DOUBT_OF_AN_AUTHORS)) < _DOUBT_OF_AN_AUTHORS:
                chosen[self._candidates.worded(option, item)] = 1 - doubt / 4
        return chosen

    def _passing(self, item: Item, chosen: Fits) -> Iterator[tuple[str, float]]:
        """The best first, and none like those that are `chosen` meanwhile."""
        at_hand, proposer = self._candidates.at_hand(item), self._models().proposer
        fits, tried = dict(at_hand), set[str]()
        for number, least in enumerate(_ROUNDS):
            if proposer and 0 < number < len(_ROUNDS) - 1:
                fits |= self._candidates.proposed(item, proposer, at_hand, list(chosen))
            fits_now = {option: fit - self._candidates.misfit(option, item) for option, fit in fits.items()}
            for option in sorted(fits_now, key=lambda option: -fits_now[option]):
                if fits_now[option] < least or option in tried:
                    continue
                tried.add(option)
                own = (
                    frozenset()
                    if option in at_hand
                    else stems(option) - stems(f"{item.answer} {item.question}")
                )
                if any(overlap(option, other) or own & stems(other) for other in chosen):
                    continue
                if (doubt := self._checks.doubt(item, option, _DOUBT)) < _DOUBT:
                    yield option, min(fits_now[option], 1) * (1 - doubt)

    @cached_property
    def _checks(self) -> Checks:
        return Checks(self._inventory, self._models().reader)


def _fairness(fits: Iterable[float]) -> float:
    """About the chance that the options are all wrong and could all be believed."""
    return min((geometric_mean(fits) / _GOOD) ** 4, 1)
