"""Hard negatives for the judge: a sound question with one of the faults that writers make."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from spacy.lang.en.stop_words import STOP_WORDS

from qglight.english.words import stem

_AUXILIARIES = ("is", "are", "was", "were", "does", "do", "did", "has", "have")
_DANGLING = ("the", "a", "of", "and", "that", "is", "which", "be", "when", "to")


class Edit(NamedTuple):
    """Put `words` in the place of the question's from `start` up to `stop`."""

    label: str
    start: int
    stop: int
    words: list[str]


class Material(NamedTuple):
    """A question without its question mark, the words of its sentence, and those of the sentences before."""

    question: list[str]
    sentence: list[str]
    before: list[str]


Fault = Callable[[Material, Random], Edit | None]


def spoil(material: Material, rng: Random) -> tuple[list[str], str, range] | None:
    """The question with a fault, its label, and the words at which the fault shows."""
    if len(material.question) <= 3:
        return None
    for fault in rng.choices(list(_FAULTS), list(_FAULTS.values()), k=6):
        if edit := fault(material, rng):
            words = [*material.question[: edit.start], *edit.words, *material.question[edit.stop :], "?"]
            if words[:-1] != material.question:
                return words, edit.label, range(edit.start, edit.start + len(edit.words) + 1)
    return None


def _run(words: list[str], most: int, rng: Random) -> list[str]:
    start = rng.randrange(len(words))
    return words[start : start + rng.randint(1, most)]


def _any(words: list[str], wanted: Callable[[str], object], rng: Random) -> int:
    """The place of a wanted word other than the first, or 0 if there is none."""
    return rng.choice([at for at, word in enumerate(words) if at and wanted(word)] or [0])


def _lost_word(material: Material, rng: Random) -> Edit | None:
    at = _any(
        material.question, lambda word: word in (*_AUXILIARIES, "of", "to", "in", "for", "be", "by"), rng
    )
    return Edit("clumsy", at, at + 1, []) if at else None


def _other_auxiliary(material: Material, rng: Random) -> Edit | None:
    if not (at := _any(material.question, _AUXILIARIES.__contains__, rng)):
        return None
    others = ("is", "are", "was") if material.question[at].startswith("d") else ("does", "do", "did")
    return Edit("clumsy", at, at + 1, [rng.choice(others)])


def _inflected_verb(material: Material, rng: Random) -> Edit | None:
    """As in "When does the bond forms?": the verb is copied as the sentence has it."""
    question = material.question
    forms = {stem(word): word for word in material.sentence if word.islower() and word.endswith(("s", "ed"))}
    at = _any(question, lambda word: word.islower() and len(forms.get(stem(word), "")) > len(word), rng)
    if at and {"do", "does", "did", "can", "will"} & set(question[:at]):
        return Edit("clumsy", at, at + 1, [forms[stem(question[at])]])
    return None


def _stutter(material: Material, rng: Random) -> Edit | None:
    again = _run(material.question[2:], 2, rng)
    at = rng.choice([len(material.question), material.question.index(again[0], 2) + len(again)])
    return Edit("clumsy", at, at, again)


def _cut_short(material: Material, rng: Random) -> Edit | None:
    at = _any(material.question, lambda word: word in ("the", "a", "an", "and", "that", "their", "its"), rng)
    size = len(material.question)
    return Edit("clumsy", at + 1, size, []) if at > 2 else Edit("clumsy", size, size, [rng.choice(_DANGLING)])


def _moved_words(material: Material, rng: Random) -> Edit | None:
    start, middle, stop = sorted(rng.sample(range(1, len(material.question) + 1), 3))
    return Edit("clumsy", start, stop, material.question[middle:stop] + material.question[start:middle])


def _spliced(material: Material, rng: Random) -> Edit | None:
    """The writer loses its place, and goes on copying elsewhere in the sentence."""
    size = len(material.question)
    at = rng.randint(2, size)
    copied = [word for word in _run(material.sentence, 5, rng) if word != "."]
    if not copied:
        return None
    return Edit("wrong", at, rng.choice([size, min(at + rng.randint(0, 2), size)]), copied)


def _name(words: list[str], rng: Random) -> range:
    """A run of capitalised words, with its article."""
    if not (start := _any(words, lambda word: word[0].isupper() and word.lower() not in STOP_WORDS, rng)):
        return range(0)
    stop = start + 1
    while start > 1 and (words[start - 1][0].isupper() or words[start - 1] == "the"):
        start -= 1
    while stop < len(words) and words[stop][0].isupper():
        stop += 1
    return range(start, stop)


def _lost_subject(material: Material, rng: Random) -> Edit | None:
    name = _name(material.question, rng)
    stand_in = rng.choice(["it", "they", "he", "she", "this", "these", "this one", "the latter"])
    return Edit("vague", name.start, name.stop, stand_in.split()) if name else None


def _other_subject(material: Material, rng: Random) -> Edit | None:
    """The question is about something from the sentence before."""
    name, other = _name(material.question, rng), _name(material.before, rng)
    words = material.before[other.start : other.stop]
    stranger = words and words[-1] not in material.sentence + material.question
    named = name and material.question[name[-1]] in material.sentence
    return Edit("wrong", name.start, name.stop, words) if stranger and named else None


_FAULTS: dict[Fault, float] = {
    _lost_word: 2,
    _other_auxiliary: 2,
    _inflected_verb: 5,
    _stutter: 0.7,
    _cut_short: 1,
    _moved_words: 1,
    _spliced: 3.5,
    _lost_subject: 1,
    _other_subject: 2,
}
