"""The checks that every wrong option passes, whoever wrote it."""

import re
from functools import lru_cache

from qglight.english.answers import is_name, without_article
from qglight.english.figures import figure_in
from qglight.english.mentions import Mention, key_of
from qglight.english.options import flaw_of, is_short
from qglight.english.words import stems
from qglight.harvesting.inventory import Inventory
from qglight.harvesting.item import BLANK, Item
from qglight.models.reader import Reader

_LIKELY = 0.4  # the doubt about an option that only stands as the answer does
_ECHO = 0.75  # of the question's words
_CLEAR = 0.1  # an option that seems to follow from the answer less than this is read no further
_OTHER_KIND = 0.55  # between two names' chances of being a place
_FRAMING = stems("context called describe term mean name known type kind form example variant variation") | {
    BLANK
}
_SAME = re.compile(
    r"\W*(?:\(|, or(?=[^,.;]*,)|,? (?:also |often |sometimes )?(?:called|known as|termed)|,? (?:such as|including)"
    r"|(?:is|are)(?: an?| the| one)?(?: (?:type|kind|form|example|variant|variation)s? of)?|, an?)"
    r"\W*(?:an? |the )?"
)
_BESIDE = re.compile(r",? (?:and |or |like )?(?:an? |the )?")


class Checks:
    """Without a `reader`, only what the words and the text show is found."""

    def __init__(self, inventory: Inventory, reader: Reader | None) -> None:
        self._inventory, self._reader = inventory, reader
        self._is_place = reader and lru_cache(maxsize=256)(reader.is_place)

    def doubt(self, item: Item, option: str, enough: float) -> float:
        """From 0 to 1: how likely it is right too, or ruled out at a glance. The checks stop at `enough`."""
        plain = self._plain_doubt(item, option)
        return plain if plain >= enough else max(plain, self._read_doubt(item, option, enough))

    def _plain_doubt(self, item: Item, option: str) -> float:
        if flaw_of(option, item.answer, item.question):
            return 1
        ours, theirs = self._mentions(item.answer), self._mentions(option)
        if self._is_called(ours, option, 2) or self._is_called(theirs, item.answer, 2):
            return 1
        asked, here = stems(item.question) - _FRAMING, item.sentence
        listed = any(
            _follows(_BESIDE, mention, other)
            for mentions, other in ((ours, option), (theirs, item.answer))
            for mention in mentions
            if mention.before + mention.text + mention.after == here
        )
        echoed = bool(asked) and any(
            len(asked & stems(m.before + m.text + m.after)) >= _ECHO * len(asked) for m in theirs
        )
        titles = [words for words in map(stems, item.passage.titles) if not stems(item.answer) <= words]
        above = bool(stems(option)) and any(
            stems(option) <= words for words in titles
        )  # the answer is a case of it
        return _LIKELY * (listed or echoed or above)

    def _read_doubt(self, item: Item, option: str, enough: float) -> float:
        """Whether it is of another kind, or follows from the answer or is a case of it, alone and in its sentence."""
        answer, sentence = item.answer, item.sentence
        if not (self._reader and self._is_place) or _differ_in_figures(option, answer):
            return 0
        names = all(is_name(text) and not figure_in(text) for text in (answer, option))
        if names and abs(self._is_place(answer) - self._is_place(option)) > _OTHER_KIND:
            return 1
        alone = self._reader.entails(answer, option)
        siblings = " " in answer and (
            names or (is_short(answer) and key_of(answer)[-1:] == key_of(option)[-1:])
        )
        if alone < 2 * enough and not siblings:
            alone = max(alone, self._reader.entails(option, answer))
        if not _CLEAR <= alone < 2 * enough:
            return alone / 2
        if answer not in sentence:
            sentence = f"{item.question} {answer}."
        return (alone + self._reader.entails(sentence, sentence.replace(answer, option))) / 2

    def _mentions(self, text: str) -> list[Mention]:
        return self._inventory.mentions.get(key_of(without_article(text)), [])

    def _is_called(self, mentions: list[Mention], other: str, depth: int) -> bool:
        """Whether the text says that it is the other or a kind of that, directly or by way of a third."""
        for mention in mentions:
            if _follows(_SAME, mention, other):
                return True
            parent = re.match(
                r" is an? (?:type|kind|form) of ([\w -]+?)(?= that| which|[.,;])", mention.after
            )
            if parent and depth > 1 and self._is_called(self._mentions(parent[1]), other, depth - 1):
                return True
        return False


def _follows(link: re.Pattern[str], mention: Mention, other: str) -> bool:
    if not (found := link.match(mention.after)):
        return False
    named = re.split("[,;.)]| (?:of|in|to|for|from|by) ", mention.after[found.end() :])[0].split()
    return bool(stems(other)) and stems(other) <= stems(" ".join(named[: len(other.split()) + 1]))


def _differ_in_figures(option: str, answer: str) -> bool:
    """The reader is no judge of these."""
    ours, theirs = figure_in(answer), figure_in(option)
    return bool(ours and theirs and ours.unit == theirs.unit and ours.value != theirs.value)
