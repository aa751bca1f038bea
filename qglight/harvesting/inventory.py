"""The phrases of a document that could be answers, their grammatical forms, and its key terms."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from qglight.documents import Passage
from qglight.english.figures import figure_in
from qglight.english.mentions import ARTICLES, Mention, key_of
from qglight.english.phrases import NOUNS, Phrase, Token, find, main_verb
from qglight.english.spans import completed, is_whole
from qglight.english.words import stems
from qglight.harvesting.item import Item
from qglight.models.selector import Selection, Selector
from qglight.text.example import overlapping

_SHORT, _MIN_WORTH = 4, 0.05
_PLACING = ("in", "on", "at", "inside", "within")
_RELATIVE = {
    *"other another same different many several such first second certain various".split(),
    *"own most more less lower higher larger smaller".split(),
}
_ADJECTIVE = re.compile(r".*(?:ic|ous|ive|[ai]ble|al|ar|ent)")
_LANDMARK = re.compile(
    r"^(?:Mount|Lake|Cape|Fort|Port|New|(?:North|South|East|West)(?:ern)?) | (?:River|Islands?|City)$"
)
_LEANING = re.compile(r"^\w+ ones?\b|^(?:\S+ ){2,5}(?:it|they|them)\b")
_PLACED = re.compile(r"\b(?:[Ii]n|[Aa]t|near|into|across|from|to) $")


class Form(NamedTuple):
    """Phrases of one form can stand in one another's place."""

    kind: str
    detail: object = None


class Inventory:
    """What a set of passages mentions.

    Attributes:
        mentions: By their keys, which a phrase's inflections share.
        terms: The keys that the author marked or, in a source that marks none, that the text defines.
        definitions: By the mentions of the terms that they define.
    """

    def __init__(self, selector: Selector, passages: Sequence[Passage]) -> None:
        self.passages = passages
        self.mentions = defaultdict[tuple[str, ...], list[Mention]](list)
        self._sentences = defaultdict[int, list[tuple[Phrase, list[int], list[int]]]](list)
        self._tags = defaultdict[str, Counter[str]](Counter)
        self._inner = Counter[str]()  # words as they are spelt after a sentence's first
        for number, selections in enumerate(selector.select(passages)):
            self._read(number, selections)
        self.terms = self._terms()
        found = {
            term: self.at(term.number, term.definition)
            for key in sorted(self.terms)
            for term in self.mentions[key]
            if term.definition and not term.article
        }
        self.definitions = {term: said for term, said in found.items() if _is_a_phrase(said)}
        self._defined = {(said.passage, said.span): term for term, said in self.definitions.items()}
        self._numbers = {passages[number]: number for number in reversed(self._sentences)}

    def _read(self, number: int, selections: Sequence[Selection]) -> None:
        passage = self.passages[number]
        for selection in selections:
            phrase, sentence = _tagged(selection), selection.sentence
            self._sentences[number].append((phrase, sentence.starts, sentence.ends))
            self._inner.update(token.text for token in phrase[1:])
            for token in phrase:
                self._tags[token.word][token.tag] += 1
            chosen = [completed(phrase, words) for words, worth in selection.spans if worth >= _MIN_WORTH]
            marked = _runs("".join(str(int(word.mark)) for word in sentence.words), "1+")
            for words in dict.fromkeys([*chosen, *marked, *_noun_phrases(phrase)]):
                span = sentence.starts[words[0]], sentence.ends[words[-1]]
                if is_whole(passage.text, *span) and stems((found := self.at(number, span)).text):
                    self.mentions[found.key].append(found)

    def _terms(self) -> set[tuple[str, ...]]:
        marked = {key_of(term) for passage in self.passages for term in passage.terms} & self.mentions.keys()
        plain = {p.source for p in self.passages} - {p.source for p in self.passages if p.terms}
        return marked | {
            key
            for key, found in self.mentions.items()
            if any(m.passage.source in plain and m.is_defined and self.form(m).kind == "noun" for m in found)
        }

    def at(self, number: int, span: tuple[int, int]) -> Mention:
        phrase, starts, ends = next(found for found in self._sentences[number] if span[0] < found[2][-1])
        words, whole = overlapping(starts, ends, *span), (starts[0], max(ends[-1], span[1]))
        return Mention(self.passages[number], number, span, whole, phrase[words.start : words.stop])

    def answer(self, item: Item) -> Mention | None:
        """The item's answer, if it is English and stands in one of the passages."""
        known = item.language == "en" and item.answer_start is not None and item.passage in self._numbers
        return self.at(self._numbers[item.passage], item.span) if known else None

    def defined_by(self, phrase: Mention) -> Mention | None:
        """The term whose definition it is."""
        return self._defined.get((phrase.passage, phrase.span))

    def like(self, mention: Mention) -> list[Mention]:
        """Wherever the phrase stands."""
        return self.mentions.get(mention.key, [mention])

    def inside(self, text: str) -> str:
        """As it is spelt inside a sentence."""
        first, second, *_ = *text.split(), ""
        named = second.istitle() or self._tags[first.lower()] == {"NNP": 1}
        lead = self._inner[first.lower()] - self._inner[first]
        common = first[1:] == first[1:].lower() and (lead > 0 or (lead == 0 and not named))
        return text[0].lower() + text[1:] if common or first.lower() in ARTICLES else text

    def form(self, mention: Mention) -> Form:
        words = mention.words[bool(mention.article) :]
        first, last, tags = words[0], words[-1].word, self._tags[words[-1].word]
        [(usual, _)] = tags.most_common(1)
        has_verb = len(words) > 2 and main_verb(words) < len(words)
        if not has_verb and figure_in(mention.text):
            return Form("figure")
        if first.tag in ("IN", "TO", "WRB") and not mention.article:
            return Form("adverbial", "in" if first.word in _PLACING else first.word)
        if first.tag.startswith("VB") and first.tag != "VBN" and words[2:] and not mention.article:
            return Form("verb", first.tag)
        if has_verb:
            return Form("clause")
        items = re.split(r",? (?:and|or) |, ", mention.bare)
        if any(token.word in ("and", "or") for token in words) and all(i.count(" ") < 2 for i in items):
            return Form("list", usual == "JJ")
        if not mention.is_marked and (words[_SHORT:] or any(token.tag in ("IN", "TO") for token in words)):
            return Form("description", bool(mention.article))
        if first.word in _RELATIVE or first.tag in ("DT", "PRP", "PRP$"):
            return Form("other", mention.text)
        if usual in ("JJ", "VBN") or (_ADJECTIVE.fullmatch(last) and tags["JJ"]):
            return Form("adjective")
        if all(word[0].isupper() for word in self.inside(mention.bare).split()):
            return Form("name", self._named(mention))
        return Form("noun", usual == "NNS" and not last.endswith(("is", "us", "ss")))

    def _named(self, name: Mention) -> str:
        """What kind of name it is, by the words that come before it."""
        if name.bare.isupper():
            return "initials"
        if any(mention.determiner for mention in self.like(name)):
            return "things" if re.search("[^suy]s$", name.bare) else "thing"
        if _LANDMARK.search(name.bare):
            return "place"
        return "place" if any(_PLACED.search(mention.before) for mention in self.like(name)) else "person"


def _tagged(selection: Selection) -> Phrase:
    words, starts, ends = selection.sentence
    spaced = (start != end for start, end in zip(starts, [-1, *ends], strict=False))
    return list(map(Token, (word.text for word in words), selection.tags, spaced))


def _is_a_phrase(definition: Mention) -> bool:
    """What follows "In a covalent bond," is a clause, and "the ones" or "it" leans on what came before."""
    words = definition.words
    opening = words[: find(words, lambda token: token.word in ("that", "which", "who", "when", "where", ","))]
    return not _LEANING.search(definition.text) and not any(
        t.word in ("is", "are", "was", "were") for t in opening
    )


def _noun_phrases(phrase: Phrase) -> Iterator[range]:
    letters = dict.fromkeys(NOUNS, "n") | {"JJ": "j", "CD": "c"}
    shape = "".join("x" if token.word in _RELATIVE else letters.get(token.tag, "x") for token in phrase)
    return _runs(shape, "c+j?n?|j*n+")


def _runs(letters: str, pattern: str) -> Iterator[range]:
    return (range(*found.span()) for found in re.finditer(pattern, letters))
