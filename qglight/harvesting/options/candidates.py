"""Where wrong options come from: the text's own phrases and definitions, made-up figures, and the proposer."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import islice
from random import Random

from qglight.english.answers import without_article
from qglight.english.figures import figure_in, others_like
from qglight.english.mentions import Mention, key_of
from qglight.english.options import is_short, with_articles, worded
from qglight.english.words import stem, stems
from qglight.harvesting.inventory import Inventory
from qglight.harvesting.item import Item
from qglight.harvesting.options.likeness import Likeness
from qglight.harvesting.options.proposer import Proposer, for_options
from qglight.models.encoder import WordEncoder
from qglight.text.words import contains_answer, plain_words

Fits = dict[str, float]  # for each option, about the chance that it could be believed

_PHRASES, _HINTS, _SHORT = 12, 7, 3
_SURE = 0.88
_AWKWARD = 0.7  # other figures for a bound, which leave the answer the loosest, or for one in a name or a long answer
_LOOSE = 0.08  # what is proposed for a plain description is often a rewording of it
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
            bounded, named = (
                figure and math.isinf(figure.high - figure.low),
                re.search("[a-z] [A-Z]", item.answer),
            )
            fit = (
                _AWKWARD
                if bounded or (named and not item.answer[-1].isdigit()) or len(stems(item.answer)) > _SHORT
                else _SURE
            )
            return {other: fit for other in others if not contains_answer(told, other)}
        if not (answer := self._inventory.answer(item)):
            return {}
        if term := self._inventory.defined_by(answer):
            alike = islice(self._likeness.defined(term).items(), _PHRASES)
            said = {
                self._inventory.definitions[other].text: 0.5 + 0.3 * like + 0.12 * (other.genus == term.genus)
                for other, like in alike
            }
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
        fits, loose = Fits(), _LOOSE * (is_short(item.answer) and not self.is_named(item.answer))
        for text, log_prob in proposer.wrong(row, banned).items():
            if all(word in self._known or word.isdigit() for word in plain_words(text)):
                option = self.worded(with_articles(text), item)
                fit = self._proposed_fit(option, item.answer, log_prob) - loose
                fits.setdefault(option, min(max(fit, at_hand.get(option, 0) + 0.1), _SURE))
        return fits

    def worded(self, option: str, item: Item) -> str:
        return worded(option, item.answer, self.is_name(option))

    def is_name(self, option: str) -> bool:
        return self._inventory.inside(option)[0].isupper()

    def is_named(self, answer: str) -> bool:
        """Whether it is a key term or has a name in it."""
        bare = without_article(answer)
        return key_of(bare) in self._inventory.terms or not self._inventory.inside(bare).islower()

    def _fit(self, phrase: Mention, likeness: float) -> float:
        if (form := self._inventory.form(phrase)).kind not in _SHORT_FORMS:
            return 0.2 + 0.35 * likeness
        if form.detail in ("person", "place"):
            return 0.5 + 0.45 * likeness
        return (0.3 if phrase.key in self._inventory.terms else 0.2) + 0.5 * likeness

    def _proposed_fit(self, option: str, answer: str, log_prob: float) -> float:
        """One that keeps the answer's modifier, or nearly spells one of its words, is seldom any good."""
        key, ours, theirs = key_of(without_article(option)), stems(answer), stems(option)
        known, akin = key in self._inventory.mentions, _head(option) == _head(answer)
        garbled = any(
            one[:4] == other[:4] or SequenceMatcher(None, one, other).ratio() > 0.7
            for one in theirs - ours
            for other in ours - theirs
        )
        return (
            (0.82 + 0.1 * akin if is_short(answer) else 0.66)
            + 0.09 * log_prob / max(len(ours), 2)
            + 0.05 * (known + (key in self._inventory.terms))
            - 0.15 * (bool(ours & theirs - {_head(answer)}) and not akin)
            - 0.25 * (garbled and key not in self._inventory.terms)
        )

    def misfit(self, option: str, item: Item) -> float:
        """What it loses for being of another kind or number, too general, or of another length or echo."""
        answer, asked = item.answer, stems(item.question)
        loss = 0.15 * max(abs(math.log(len(option) / len(answer))) - 0.3, 0)
        loss += 0.08 * (bool(stems(answer) & asked) and not stems(option) & asked)
        if not is_short(answer) or figure_in(answer) or _head(option) == _head(answer):
            return loss
        key, genus = key_of(without_article(option)), self._genus(option)
        general = _head(option) in asked or (
            _head(option) in self._genera and key not in self._inventory.terms
        )
        kinds = {self._genus(answer), *key_of(item.question)[:4]}
        kinship = 0 if not genus else 0.1 if genus in kinds else -0.1 * bool(self._genus(answer))
        return loss + 0.25 * general + 0.15 * (_ending(option) != _ending(answer)) - kinship

    def _genus(self, phrase: str) -> str:
        mentions = self._inventory.mentions.get(key_of(without_article(phrase)), [])
        return next((stem(mention.genus) for mention in reversed(mentions) if mention.genus), "")

    @cached_property
    def _genera(self) -> set[str]:
        """The words that name a whole kind: those that terms are defined by, and those that end many phrases."""
        heads = Counter(key[-1] for key in self._inventory.mentions if len(key) == 2)
        defining = {stem(term.genus) for term in self._inventory.definitions}
        return defining | {head for head, count in heads.items() if count > 3}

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


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d]+", text) if stems(word)]


def _head(phrase: str) -> str:
    return "".join(map(stem, _words(_AFTER_THE_HEAD.sub("", phrase))[-1:]))


def _ending(phrase: str) -> str:
    """That of a plural or a possessive, if it has one."""
    found = re.search(r"(?:['’]|(?<![siu]))s$", _AFTER_THE_HEAD.sub("", phrase))
    return found[0] if found else ""


def _telling(item: Item) -> set[str]:
    """The answer's words that an option must do without: "Geiger" of "Geiger tube", and most of a long one."""
    words = _words(item.answer)
    if not is_short(item.answer):
        return {word for word in words if stem(word) not in stems(item.question)}
    return set([word for word in words if stem(word) != _head(item.answer)][:1] or words)
