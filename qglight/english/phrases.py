"""Tagged words, and the little grammar that harvesting needs: where a clause's subject and its verb are."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from qglight.text.words import key

FINITE = ("MD", "VBD", "VBP", "VBZ")
NOUNS = ("NN", "NNS", "NNP")
GAP = "GAP"

_RELATIVES = ("that", "which", "who", "whose", "whom", "where")
_OPEN_ADVERBIALS = ("IN", "TO", "WRB")


class Token(NamedTuple):
    """A word with its part of speech, and whether a space comes before it. An answer is one token, the `GAP`."""

    text: str
    tag: str
    spaced: bool = True

    @property
    def word(self) -> str:
        """What rules match. The gap matches none, whatever its text."""
        return "" if self.tag == GAP else key(self.text)


Phrase = list[Token]


def text_of(phrase: Sequence[Token]) -> str:
    return "".join(" " * token.spaced + token.text for token in phrase).strip()


def find(phrase: Sequence[Token], wanted: Callable[[Token], object], start: int = 0) -> int:
    """The place of the first wanted token, or the phrase's length."""
    return next((at for at in range(start, len(phrase)) if wanted(phrase[at])), len(phrase))


def has_gap(phrase: Sequence[Token]) -> bool:
    return any(token.tag == GAP for token in phrase)


def lowered(phrase: Phrase) -> Phrase:
    """The phrase as it stands inside a sentence: without an opening capital that is no name's."""
    if not phrase:
        return phrase
    first, *rest = phrase
    named = first.tag in ("NNP", GAP) or first.text == "I" or first.text[1:] != first.text[1:].lower()
    return [first._replace(text=first.text if named else first.text.lower(), spaced=True), *rest]


def without_asides(phrase: Phrase) -> Phrase:
    """Drop what stands in round brackets, unless the answer does."""
    kept, aside = list[Token](), list[Token]()
    for token in phrase:
        if aside or (token.word == "(" and token.spaced):
            aside.append(token)
            if sum((t.word == "(") - (t.word == ")") for t in aside) == 0:
                kept, aside = kept + aside * has_gap(aside), []
        else:
            kept.append(token)
    return kept + aside


def split(phrase: Phrase, cuts: Callable[[int], object]) -> list[Phrase]:
    """The stretches between the tokens at which `cuts` holds."""
    parts: list[Phrase] = [[]]
    for at, token in enumerate(phrase):
        if cuts(at):
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]


def with_a_verb(sentence: Phrase) -> Phrase:
    """A full sentence has a main verb. If the tagger saw none, it took it for another form, or for a plural."""
    if sentence[-1].word != "." or main_verb(sentence) < len(sentence):
        return sentence
    has_verbs = any(token.tag in (*FINITE, "VB") for token in sentence)
    for at, (before, token, after) in enumerate(zip(sentence, sentence[1:], sentence[2:], strict=False), 1):
        if before.tag not in (*NOUNS, "PRP") or after.word in ("by", "of"):
            continue
        if has_verbs:
            tag = "VBP" if token.tag == "VB" and sentence[0].tag != "VB" else ""
        elif token.tag == "NNS":
            tag = "VBZ" if before.tag != "NNS" and after.tag in ("IN", "DT", "TO", "CD", "JJ", "NNS") else ""
        else:
            tag = "VBD" if token.tag == "VBN" or (token.text.endswith("ed") and token.text.islower()) else ""
        if tag:
            return [*sentence[:at], token._replace(tag=tag), *sentence[at + 1 :]]
    return sentence


def main_verb(clause: Phrase) -> int:
    """The place of the first finite verb that no relative clause claims, or the clause's length."""
    claims = 0
    for at, token in enumerate(clause):
        if at and token.word in _RELATIVES:
            claims += 1
        elif token.tag in FINITE:
            if not claims:
                return at
            claims -= 1
    return len(clause)


def is_adverbial(phrase: Phrase) -> bool:
    """Whether it can stand before a comma and the subject, as "In winter" and "However" do."""
    opens = phrase[0].tag in _OPEN_ADVERBIALS or phrase[0].word == "once"
    participle = phrase[0].tag in ("VBG", "VBN") and main_verb(phrase) == len(phrase)
    return opens or participle or all(token.tag in ("RB", "CC") for token in phrase)


def subject_of(sentence: Phrase) -> Phrase:
    """The main clause's subject, without any words in apposition. It is empty if none is found."""
    sentence = without_asides(sentence)
    parts = split(sentence, lambda at: sentence[at].word == ",")
    while len(parts) > 1 and is_adverbial(parts[0]):
        parts.pop(0)
    if not parts or not any(token.tag in FINITE for part in parts for token in part):
        return []
    subject = parts[0][: main_verb(parts[0])]
    subject = subject[: find(subject, lambda token: token.word in _RELATIVES, 1)]
    while subject and subject[-1].tag == "RB":
        subject.pop()
    return subject if subject and subject[-1].tag in (*NOUNS, "PRP", "CD") and subject[0].tag != "VB" else []
