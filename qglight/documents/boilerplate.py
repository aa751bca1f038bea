"""Front and back matter, known by its wording and its heading.

A heading alone is seldom enough: "References" in a programming manual and "Exercises" in a physiotherapy
leaflet head real prose. So most sections lose only the blocks that look the part.
"""

import re
from collections.abc import Sequence

from qglight.documents.passage import (
    CAPTIONS,
    CODE,
    COPYRIGHT,
    EXERCISES,
    FORMULAS,
    FRAGMENTS,
    NAVIGATION,
    REFERENCES,
    LeftOut,
)
from qglight.documents.prose import FINISHED
from qglight.documents.sentences import sentence_spans


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NUMBERING = re.compile(r"^(?:(?:appendix|chapter|section) \w+[.:]?|[\d.]+|[ivx]+\.|[a-z]\.) ")
_WHOLE_SECTIONS = {
    EXERCISES: _any(
        r"(?:review|study|discussion|practice|self-check|test|critical thinking|comprehension) questions",
        r"(?:art|visual) connections?(?: questions)?|multiple[ -]choice(?: questions)?|free response",
        r"(?:review|practice|chapter|end-of-chapter) (?:exercises|problems|quiz)|true or false",
        r"(?:check|test) your(?:self| understanding| knowledge)|answer key|answers to (?:the )?\w+",
        r"questions for (?:review|discussion|study)|fill in the blanks?|self-test|learning (?:objectives|outcomes)",
    ),
    REFERENCES: _any(r"(?:selected? )?bibliography|(?:works|literature|references) cited|reference list"),
    CAPTIONS: _any(r"(?:picture|photo|image|illustration|figure|art) (?:credits|acknowledge?ments|sources)"),
    COPYRIGHT: _any(r"copyright page|colophon|imprint"),
    NAVIGATION: _any(r"list of (?:figures|tables|illustrations)"),
}
_REFERENCES = _any(
    r"references?|sources|citations|(?:end|foot)notes|notes and references|references and \w+(?: \w+)?",
    r"(?:further|suggested|recommended) readings?|external links",
)
_CONTENTS = _any(r"(?:table of )?contents|index|see also|on this page|related (?:pages|articles|links)")
_EXERCISES = _any(r"exercises?(?: [\d.]+)?|problems|problem set|questions|quiz|homework")
_CREDITS = _any(r"credits|acknowledge?ments?")
GLOSSARY = _any(r"glossary(?: of \w+)?|key (?:terms|words)|definitions|terminology|vocabulary")

_YEAR = r"\b(?:1[5-9]|20)\d\d[a-z]?\b"
_CITATION = re.compile(
    rf"(?:\[\d+\] )?[A-Z][\w’'-]+, (?:[A-Z]\.[ -]?)+"
    rf"(?:,? ?(?:&|and|et al\.|[A-Z][\w’'-]+,|[A-Z]\.)){{0,40}} ?\({_YEAR}\)[.,:]"
)
_CITES = re.compile(
    rf"{_YEAR}|https?://|www\.|\bdoi\b|ISBN|\bpp?\. ?\d|\b[Ii]bid\b|^\[\d+\]|^[A-Z]\w+, [A-Z]"
)
_TASK = re.compile(
    r"\?|_{3}|(?:^|\. )(?:Explain|Describe|Discuss|Define|Compare|Calculate|Compute|Prove|Show that|List|Name"
    r"|Write|Find|Solve|Identify|Give|State|Sketch|Draw|Estimate|Determine|Why|Answer|Choose|Match|Suppose)\b"
)
_OBJECTIVES = _any(
    r"(?:by the end of|after (?:reading|studying|completing)) this \w+,? (?:you|students|the reader) (?:will|should)"
)
_GAP = re.compile(r"(?:^| )_{4,}[ .,?]")
_NOTICE = _any(
    r"(?:(?:text |portions )?copyright|copr\.) ?(?:©|\(c\)|c \d|\d{4}\b(?! \w+ (?:is|was)\b))|©|\(c\) \d{4}",
    r"all rights reserved|ISBN(?:-1[03])?:? ?\d|library of congress (?:catalog|control)",
    r"no part of this (?:book|publication|work|document|manual|report) may",
    r"a (?:CIP )?catalog(?:ue)? record for this",
    r"(?:printed (?:and bound )?in|first (?:published|edition|printing)[,:]?)"
    r"(?-i:(?: (?:in|by|the|of|and|[A-Z\d&]\S*))+)\.?$",
    r"permission is (?:hereby granted, free of charge|granted to copy, distribute)",
    r"th(?:e|is) software is provided (?:by .{1,60})?.as is|redistribution and use in source and binary",
    r"(?:except where otherwise noted|this (?:work|book|page|text|content) is (?:licensed|available) under)",
)
_HINT = _any(r"©|\(c\)|copyright|rights reserved|(?:will|should) be able")
_LEGAL = _any(r"licen[cs]|rights|permi[st]|reproduc|publi[sc]|warrant|trademark|copyright|edition|liab|print")
_RESERVED = _any(r"all rights reserved\.?$", r"(?:©|\(c\)) ?\d{4}[^.]{0,80}\.?$")
CAPTION = re.compile(
    r"(?:Figure|Fig\.|FIGURE|Table|TABLE|Plate|Exhibit|Listing|Chart)"
    r" ?[A-Z]?\d+(?:[.-]\d+)*[a-z]?(?:[.:|]| [-–—]|) (?=[A-Z(])"
    r"|(?i:(?:photo(?:graph)?s?|images?|pictures?|illustrations?|cover(?: \w+)?)(?: credits?)?(?::| by | courtesy | ©)"
    r"|credits?:)"
)
_CREDIT = re.compile(
    r" ?\((?:credits?(?: \w{1,6})?:|(?:photo|image|picture)(?::| credit| by | courtesy)|©)(?:[^()]|\([^()]*\))*\)",
    re.I,
)
_LEADER = re.compile(r"(?<!\.)(?<!\. )(?:\. ?){5,}+(?:\d+|[ivxl]+)(?:$| [\dA-Z])")
_ATTRIBUTES = re.compile(r'(?:[\w-]+="[^"]*" ?)+')
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_][a-z]{2,}[.,:;]?(?!\S)")
_PAGER = re.compile(r"(?:Next|Previous): .{1,80}\b(?:Previous|Next|Up): |Skip to (?:main )?content$")
_ADDRESS = re.compile(r"\b[a-z]{2,8}://\S+")


def section_name(heading: str) -> str:
    return _NUMBERING.sub("", heading.lower()).strip(" .:")


def names_a_section(text: str) -> bool:
    """Whether a line with nothing else to mark it as a heading is the name of front or back matter."""
    known = (*_WHOLE_SECTIONS.values(), _REFERENCES, _CONTENTS, _EXERCISES, GLOSSARY)
    return len(text) < 60 and any(pattern.fullmatch(section_name(text)) for pattern in known)


def names_exercises(label: str) -> bool:
    name = section_name(label)
    return bool(
        _WHOLE_SECTIONS[EXERCISES].fullmatch(name) or re.fullmatch(r"exercise(?: [\d.]+)?|quiz", name)
    )


def trimmed(text: str) -> tuple[str, list[LeftOut]]:
    """A paragraph without the credits, notices and objectives that stand amid its prose."""
    text, credits = _CREDIT.subn("", text)
    left_out = [CAPTIONS] * credits
    if _HINT.search(text):
        sentences = [text[start:end] for start, end in sentence_spans(text)]
        kinds = [
            COPYRIGHT if _NOTICE.match(s) else EXERCISES if _OBJECTIVES.match(s) else None for s in sentences
        ]
        rest = " ".join(sentence for sentence, kind in zip(sentences, kinds, strict=True) if not kind)
        if any(kinds) and len(rest.split()) > 4 and not (COPYRIGHT in kinds and _LEGAL.search(rest)):
            return rest, left_out + [kind for kind in dict.fromkeys(kinds) if kind]
    return text, left_out


class Boilerplate:
    """Judges the blocks of one document in order."""

    def __init__(self) -> None:
        self._sections: list[str] = []
        self._in_exercises = False
        self._opener: LeftOut | None = None

    def enter(self, headings: Sequence[str]) -> None:
        self._sections = [section_name(heading) for heading in headings]
        self._in_exercises, self._opener = False, None

    def __call__(self, text: str, kind: str) -> LeftOut | None:
        if not re.search(r"[^\W\d_]{2}", _ADDRESS.sub("", text)) and kind != "item":
            return FRAGMENTS
        # A task or a notice takes the list below it along.
        listed = kind == "item" and self._opener
        if not listed:
            self._opener = (
                EXERCISES if _OBJECTIVES.match(text) or (len(text) < 400 and _GAP.search(text)) else None
            )
            if len(text) < 1200 and (_NOTICE.match(text) or (len(text) < 200 and _RESERVED.search(text))):
                self._opener = COPYRIGHT
        if opener := self._opener:
            self._opener = opener if opener == EXERCISES or text.endswith(":") or listed else None
            return opener
        if "=" in text and kind != "item" and len(_PLAIN_WORD.findall(text)) < len(text.split()) / 5:
            return FORMULAS
        if _CITATION.match(text):
            return REFERENCES
        if _ATTRIBUTES.fullmatch(text):
            return CODE
        if CAPTION.match(text):
            return CAPTIONS
        return (
            NAVIGATION
            if _LEADER.search(text) or _PAGER.match(text)
            else self._by_section(text, kind != "paragraph")
        )

    def _by_section(self, text: str, is_item: bool) -> LeftOut | None:
        # Whole sections are known by the two innermost headings, lest one misread heading take a whole book.
        for name in self._sections[-2:]:
            for kind, pattern in _WHOLE_SECTIONS.items():
                if pattern.fullmatch(name) and (name == self._sections[-1] or not _is_prose(text)):
                    return kind
            cites = _CITES.search(text) or not FINISHED.search(text)
            if _REFERENCES.fullmatch(name) and cites and not _is_prose(text, 60):
                return REFERENCES
        name = self._sections[-1] if self._sections else ""
        if _CONTENTS.fullmatch(name) and (
            not FINISHED.search(text) or (is_item and re.search(r"\d\.$", text))
        ):
            return NAVIGATION
        if _CREDITS.fullmatch(name) and re.search(
            r"(?i)thank|grateful|courtesy|©|photo|indebted|support", text
        ):
            return CAPTIONS
        if _EXERCISES.fullmatch(name):
            plain = name in (
                "problems",
                "questions",
            )  # as often troubleshooting, or questions with their answers
            task = bool(_TASK.search(text)) and (is_item or not plain)
            self._in_exercises = task or (self._in_exercises and (is_item or not plain))
        return EXERCISES if self._in_exercises else None


def _is_prose(text: str, words: int = 25) -> bool:
    """A long paragraph of mostly small letters, which no entry in a list of works is."""
    found = text.split()
    return len(found) >= words and sum(word.islower() for word in found) > 0.75 * len(found)
