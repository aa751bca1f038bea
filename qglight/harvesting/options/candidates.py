"""Where wrong options come from: the text's own phrases and definitions, made-up figures, and the proposer."""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from random import Random

from qglight.english.answers import without_article
from qglight.english.figures import figure_in, others_like
from qglight.english.mentions import Mention, key_of
from qglight.english.options import with_articles, worded
from qglight.english.words import stem, stems
from qglight.harvesting.inventory import Inventory
from qglight.harvesting.item import Item
from qglight.harvesting.options.likeness import Likeness
from qglight.harvesting.options.proposer import Proposer, for_options
from qglight.models.encoder import WordEncoder
from qglight.text.words import contains_answer, plain_words

Fits = dict[str, float]  # for each option, about the chance that it could be believed

_PHRASES, _HINTS, _SHORT = 12, 7, 3
_SURE, _BOUNDED = 0.93, 0.75
_SHORT_FORMS = ("noun", "adjective", "name", "list")
_AFTER_THE_HEAD = re.compile(r" (?:of|in|on|for|to|from|with|between|that|which) .*")


class Candidates:
    """The `encoder` says which phrases are alike, and which words exist."""

    def __init__(self, inventory: Inventory, encoder: WordEncoder) -> None:
        self._inventory, self._encoder = inventory, encoder

    def at_hand(self, item: Item) -> Fits:
        """Those that need no proposer, the best first."""
        asked = any(word.isdigit() for word in stems(item.answer) & stems(item.question))
        if not asked and (others := others_like(item.answer, Random(item.question))):
            figure, told = figure_in(item.answer), f"{item.question} {item.sentence}"
            fit = _BOUNDED if figure and math.isinf(figure.high - figure.low) else _SURE
            return {other: fit for other in others if not contains_answer(told, other)}
        if not (answer := self._inventory.answer(item)):
            return {}
        if term := self._inventory.defined_by(answer):
            alike = islice(self._likeness.defined(term).items(), _PHRASES)
            said = {self._inventory.definitions[other].text: 0.55 + 0.3 * like for other, like in alike}
        else:
            alike = islice(self._likeness.phrases(answer).items(), _PHRASES)
            said = {self._with_article(other, answer): self._fit(other, like) for other, like in alike}
        return {self.worded(text, item): min(fit, _SURE) for text, fit in said.items()}

    def proposed(self, item: Item, proposer: Proposer, at_hand: Fits, chosen: Sequence[str]) -> Fits:
        """Others than those `chosen`. It is shown those `at_hand`, and one that it takes up is the surer."""
        hints = [o for o in at_hand if len(stems(o)) <= _SHORT and not stems(o) <= stems(item.answer)][
            :_HINTS
        ]
        row = for_options(item.question, item.answer, item.sentence, hints)
        banned = _telling(item) | {
            word for option in chosen for word in _words(option) if stem(word) not in stems(item.answer)
        }
        fits = Fits()
        for text, log_prob in proposer.wrong(row, banned).items():
            if all(word in self._known or word.isdigit() for word in plain_words(text)):
                option = self.worded(with_articles(text), item)
                fit = self._proposed_fit(option, item.answer, log_prob)
                fits.setdefault(option, min(max(fit, at_hand.get(option, 0) + 0.15), _SURE))
        return fits

    def worded(self, option: str, item: Item) -> str:
        return worded(option, item.answer, self.is_name(option))

    def is_name(self, option: str) -> bool:
        return self._inventory.inside(option)[0].isupper()

    def _fit(self, phrase: Mention, likeness: float) -> float:
        if (form := self._inventory.form(phrase)).kind not in _SHORT_FORMS:
            return 0.2 + 0.35 * likeness
        if form.detail in ("person", "place"):
            return 0.5 + 0.45 * likeness
        return (0.3 if phrase.key in self._inventory.terms else 0.2) + 0.5 * likeness

    def _proposed_fit(self, option: str, answer: str, log_prob: float) -> float:
        key, size = key_of(without_article(option)), max(len(stems(answer)), 2)
        kept = stems(option) & stems(answer) - {_head(answer)}
        garbled = any(
            one[:4] == other[:4]
            for one in stems(option) - stems(answer)
            for other in stems(answer) - stems(option)
        )
        return (
            0.8
            + 0.09 * log_prob / size
            + 0.1 * (_head(option) == _head(answer))
            + 0.08 * ((key in self._inventory.mentions) + (key in self._inventory.terms))
            - 0.1 * (size > _SHORT)
            - 0.15 * (bool(kept) and _head(option) != _head(answer))
            - 0.25 * (garbled and key not in self._inventory.terms)
        )

    def _with_article(self, phrase: Mention, answer: Mention) -> str:
        """The answer's, so that it does not tell them apart."""
        form = self._inventory.form(answer)
        if answer.article and form.kind in _SHORT_FORMS:
            return with_articles(f"{answer.article} {self._inventory.inside(phrase.bare)}")
        return phrase.text if answer.article else phrase.bare

    @cached_property
    def _likeness(self) -> Likeness:
        return Likeness(self._encoder, self._inventory)

    @cached_property
    def _known(self) -> set[str]:
        """The proposer makes up words, such as "spinolar"."""
        return {word for p in self._inventory.passages for word in plain_words(p.text)} | {*self._encoder.ids}


def is_short(answer: str) -> bool:
    """Whether it is a term, a name or the like, for which the proposer is at its best."""
    return len(_words(answer)) <= _SHORT and not re.search(r",| and | or |^(?:to|by|because) ", answer)


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d]+", text) if stems(word)]


def _head(phrase: str) -> str:
    return "".join(map(stem, _words(_AFTER_THE_HEAD.sub("", phrase))[-1:]))


def _telling(item: Item) -> set[str]:
    """The answer's words that an option must do without: "Geiger" of "Geiger tube", and most of a long one."""
    words = _words(item.answer)
    if not is_short(item.answer):
        return {word for word in words if stem(word) not in stems(item.question)}
    return set([word for word in words if stem(word) != _head(item.answer)][:1] or words)
