"""Wrong options from the text: phrases like the answer that do not answer the question too."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from random import Random
from statistics import fmean

from qglight.english.figures import others_like
from qglight.english.mentions import Mention, key_of
from qglight.english.words import stems
from qglight.harvesting.inventory import Inventory
from qglight.harvesting.item import BLANK, Item
from qglight.harvesting.options.likeness import SHORT_FORMS, Likeness
from qglight.models.encoder import WordEncoder
from qglight.models.judge import Asked
from qglight.models.judging import Judging
from qglight.text.words import contains_answer, plain_words

# An option's sentence that has this share of the question's words goes to the judge; with that share, it is right too.
_NEAR, _ECHO = 0.3, 0.75
_RIGHT_TOO = 0.4  # the judge's quality
_UNKNOWN = 0.6  # the chance that a term of no known kinship is fair
_FRAMING = stems("context called describe term mean") | {BLANK}
_A_KIND_OF = re.compile(r"(?:type|kind|form|variant|variation) of ([\w -]+?)(?= that| which|[.,;]|$)")
_LINK = re.compile(
    r"\W*(?:\(|, or|or|,? (?:also |often |sometimes )?(?:called|known as|termed)|,? (?:such as|like|including)"
    r"|(?:is|are)(?: an?| the| one)?(?: (?:type|kind|form|example|variant|variation)s? of)?|, an?)"
    r"\W*(?:an? |the )?"
)


class PhraseOptions:
    """The `encoder` says which phrases are alike, and the `judge` whether one would be right too."""

    def __init__(self, inventory: Inventory, encoder: WordEncoder, judge: Judging) -> None:
        self._judge, self._inventory, self._likeness = judge, inventory, Likeness(encoder, inventory)

    def wrong(self, item: Item, count: int) -> tuple[list[str], float]:
        if not (answer := self._inventory.answer(item)):
            return [], 0
        question, figure, chosen = item.question, self._inventory.form(answer).kind == "figure", list[str]()
        told = f"{question} {answer.before} {answer.after}"
        made = others_like(answer.text, Random(question)) if figure else []
        for option in chain(
            self._phrases(question, answer), (t for t in made if not contains_answer(told, t))
        ):
            if not any(_overlap(option, other) for other in (answer.text, *chosen)):
                chosen.append(option)
            if len(chosen) == count:
                return chosen, self._fairness(answer, chosen)
        return chosen, 0

    def _fairness(self, answer: Mention, wrong: Sequence[str]) -> float:
        inventory = self._inventory
        if term := inventory.defined_by(answer):
            others = {said.text: other for other, said in inventory.definitions.items()}
            return fmean(1 if inventory.akin(term, others[choice]) else _UNKNOWN for choice in wrong)
        if (form := inventory.form(answer)).kind in ("adjective", "figure") or form.detail in (
            "person",
            "place",
        ):
            return 1
        keys = [key_of(choice.split(maxsplit=1)[-1] if answer.article else choice) for choice in wrong]
        terms = [inventory.mentions[key][0] for key in keys if key in inventory.terms]
        return sum(1 if inventory.akin(answer, other) else _UNKNOWN for other in terms) / len(wrong)

    def _phrases(self, question: str, answer: Mention) -> Iterator[str]:
        if term := self._inventory.defined_by(answer):
            for other in self._likeness.defined(term):
                option = self._inventory.definitions[other]
                if not self._are_linked(other, term) and not self._answers(option, question):
                    yield option.text
            return
        short = self._inventory.form(answer).kind in SHORT_FORMS
        for option in self._likeness.phrases(answer):
            # A plain word beside a term is often an example of it, and a term beside a term its opposite.
            near = [answer] if option.key in self._inventory.terms else self._inventory.like(answer)
            beside = short and any(stems(option.text) <= _around(mention) for mention in near)
            asked = stems(option.text) <= stems(question)
            if not (beside or asked or self._are_linked(option, answer) or self._answers(option, question)):
                yield self._worded(option, answer)

    def _are_linked(self, option: Mention, answer: Mention) -> bool:
        """Whether the text says that one is the other, or a kind or a part of it."""
        title = stems(answer.passage.title)
        under_title = title == stems(option.text) or (
            title == stems(answer.text) and option.key[-1:] == answer.key[-1:]
        )
        if under_title or _overlap(option.text, answer.text):
            return True
        for one, other in ((option, answer), (answer, option)):
            for mention in self._inventory.like(one):
                link = _LINK.match(mention.after)
                named = (
                    link and re.split("[,;.)]", mention.after[link.end() :])[0].split()[: len(other.key) + 1]
                )
                if named and stems(other.text) <= stems(" ".join(named)):
                    return True
            if any(stems(other.text) <= said for said in self._said_of(one, 2)):
                return True
        return False

    def _said_of(self, term: Mention, depth: int) -> Iterator[frozenset[str]]:
        """The words of its definitions, and of those of the terms that it is said to be a kind of."""
        for mention in self._inventory.like(term):
            if mention.definition:
                yield stems(mention.after)
                kinds = _A_KIND_OF.findall(mention.after)
                for key in map(key_of, kinds) if depth > 1 else ():
                    for parent in self._inventory.mentions.get(key, [])[:1]:
                        yield from self._said_of(parent, depth - 1)

    def _answers(self, option: Mention, question: str) -> bool:
        """Whether it does, in the sentence of its own that has most of the question's words."""
        asked = stems(question) - _FRAMING
        nearest = max(self._inventory.like(option), key=lambda mention: len(asked & _around(mention)))
        share = len(asked & _around(nearest)) / max(len(asked), 1)
        if not _NEAR <= share < _ECHO:
            return share >= _ECHO
        question = re.sub(rf"(?:\S*\(n\) |\b[Tt]he )?{BLANK}", "what", question).rstrip(".?") + "?"
        question = question[0].upper() + question[1:]
        [verdict] = self._judge.verdicts(
            [Asked(question, nearest.passage.text, nearest.span, nearest.passage.heading)]
        )
        return verdict.quality >= _RIGHT_TOO

    def _worded(self, option: Mention, answer: Mention) -> str:
        """With the answer's article and capital, so that neither tells them apart."""
        inside = self._inventory.inside
        text = inside(option.text if option.article and answer.article else option.bare)
        if answer.article and self._inventory.form(answer).kind in SHORT_FORMS:
            text = inside(option.bare)
            text = f"{'the' if answer.article == 'the' else 'an' if text[0] in 'aeiou' else 'a'} {text}"
        capital = inside(answer.text) != answer.text and text.split()[0].islower()
        return text[0].upper() + text[1:] if capital else text


def _around(mention: Mention) -> frozenset[str]:
    return stems(f"{mention.before} {mention.after}")


def _overlap(one: str, other: str) -> bool:
    """Whether they are the same, or one is a part of the other or its initials."""
    for short, long in ((one, other), (other, one)):
        words, initials = stems(long), "".join(word[0] for word in plain_words(long))
        within = (part in words or (len(part) > 4 and any(part in w for w in words)) for part in stems(short))
        if all(within) or short.lower() == initials:
            return True
    return False
