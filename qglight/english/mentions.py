"""A phrase where it stands in a document, and what its sentence says of it."""

import re
from dataclasses import dataclass
from functools import cached_property

from qglight.documents import Passage
from qglight.english.phrases import Phrase
from qglight.english.words import stem
from qglight.text.words import plain_words

ARTICLES = ("a", "an", "the")

_NAMING = r"(?:called|known as|termed|referred to as) (?:an? |the )?[“\"]?$"
_STATED = re.compile(
    r" (?:(?:is|are) defined as |(?:is|are) (?=(?:an?|the) )|refers? to |means (?!that)|describes )([^;]+?)(?:;|\.?$)"
)
_LISTED = re.compile(r" (?:is|are) ([^;]+?)(?:;|\.?$)")  # in a glossary
_BESIDE = re.compile(
    r"(?:, (?:or |which (?:is|are) )?| ?— ?)"
    r"((?:an?|the) (?:[^,;:—]|, (?!and |but |so |which |that )(?=\w+ \w))+?)(?:[;—]|\.$)"
)
_BETWEEN = re.compile(r", ((?:an?|the) [^,;:]+), ")
_GENUS = re.compile(
    r"(?:an? |the )?(?:(?:type|kind|form|variant|variation|group) of )?(?:[\w,-]+ )*?([\w-]+)"
    r"(?:$| (?:that|which|who|where|of|in|inside|by|to|for|with|between|from|on|capable|\w{4,}ed|\w{3,}ing)\b)"
)


@dataclass(frozen=True, eq=False)
class Mention:
    """A phrase at `span` of the document's `number`th passage, within `sentence`."""

    passage: Passage
    number: int
    span: tuple[int, int]
    sentence: tuple[int, int]
    words: Phrase

    @property
    def text(self) -> str:
        return self.passage.text[slice(*self.span)]

    @property
    def before(self) -> str:
        return self.passage.text[self.sentence[0] : self.span[0]]

    @property
    def after(self) -> str:
        return self.passage.text[self.span[1] : self.sentence[1]]

    @property
    def article(self) -> str:
        return self.words[0].word if self.words[0].word in ARTICLES and self.words[1:] else ""

    @property
    def bare(self) -> str:
        return self.text[len(self.article) :].strip()

    @property
    def determiner(self) -> str:
        """Its article, or the one before it."""
        last = "".join(self.before.lower().split()[-1:])
        return self.article or (last if last in ARTICLES else "")

    @cached_property
    def key(self) -> tuple[str, ...]:
        return key_of(self.bare)

    @property
    def opens(self) -> bool:
        return self.before in ("", "A ", "An ", "The ")

    @property
    def is_marked(self) -> bool:
        return self.text in self.passage.terms

    @cached_property
    def definition(self) -> tuple[int, int] | None:
        """The span that says what it is, as after "A weir is", or after "a weir," if the author marked that."""
        patterns = [_STATED, *[_LISTED] * (self.passage.kind == "definition")] if self.opens else []
        patterns += [_BETWEEN if self.opens else _BESIDE] if self.is_marked else []
        for pattern in patterns:
            if (found := pattern.match(self.after)) and len(found[1].split()) >= 4:
                return self.span[1] + found.start(1), self.span[1] + found.end(1)
        return None

    @property
    def is_defined(self) -> bool:
        """Whether its sentence says what it is, or what is called so."""
        return bool(self.definition or (re.search(_NAMING, self.before) and not self.after[1:2].isalpha()))

    @cached_property
    def genus(self) -> str:
        """The kind of thing that its sentence calls it: "dam", for "A weir is a low dam that"."""
        found = self.definition and _GENUS.match(self.passage.text[slice(*self.definition)])
        found = found or re.search(rf"(\w+)(?<! is)(?<! are),? {_NAMING}", self.before)
        return found[1] if found else ""


def key_of(text: str) -> tuple[str, ...]:
    return tuple(map(stem, plain_words(text)))
