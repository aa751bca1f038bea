"""Front and back matter, known by its wording and its heading.

A heading alone is seldom enough: "References" in a programming manual and "Exercises" in a physiotherapy
leaflet head real prose. So most sections lose only the blocks that look the part.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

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
from qglight.documents.prose import FINISHED, is_title_case
from qglight.documents.sentences import sentence_spans


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NUMBERING = re.compile(
    r"^(?:(?:appendix|chapter|section) (?:\d[\d.]*|[ivx]+|[a-z])[.:]?|[\d.]+|[ivx]+\.|[a-z]\.) "
)
_SET_WORK = r"(?:(?:exercises?|problems?|questions?|quiz|activities)(?: (?:and|&) )?){1,2}"
_PART = r"(?:chapter|section|lesson|(?:unit|module|week)(?= \d))(?: [\d.]+)?"
_WHOLE_SECTIONS = {
    EXERCISES: _any(
        # What the work is for tells it from a physiotherapist's exercises, or a customer's questions.
        rf"(?:.* )?(?:end.of.(?:chapter|section|unit|lesson|module)|chapter.end|{_PART}|review|revision|homework"
        rf"|(?<!best )practice|critical thinking|comprehension|self.(?:check|test|study)) {_SET_WORK}(?: [\d.]+)?",
        r"(?:study|discussion|test|exam|conceptual|interactive link|check|thought|essay|short.answer) questions",
        rf"{_SET_WORK} (?:for|on|to) (?:{_PART}|review|discussion|study|thought)",
        r"(?:problems?|questions) (?:and |& )?exercises|exercises (?:and|&) (?:problems|questions)",
        r"(?:art|visual) connections?(?: questions)?|multiple[ -]choice(?: questions)?|free response",
        r"(?:check|test) your(?:self| understanding| knowledge| learning)|true or false|knowledge check",
        rf"answer key|answers to (?:the |selected )?{_SET_WORK}",
        r"fill in the blanks?|self-test|learning (?:objectives|outcomes)",
    ),
    REFERENCES: _any(r"(?:selected? )?bibliography|(?:works|literature|references) cited|reference list"),
    CAPTIONS: _any(r"(?:picture|photo|image|illustration|figure|art) (?:credits|acknowledge?ments|sources)"),
    COPYRIGHT: _any(r"copyright page|colophon"),
    NAVIGATION: _any(r"list of (?:figures|tables|illustrations)"),
}
_FURTHER = r"(?:further|suggested|recommended) readings?|external links"
_REFERENCES = _any(
    r"references?|sources|citations|(?:end|foot)notes|notes and references|references and \w+(?: \w+)?",
    _FURTHER,
)
_CONTENTS = _any(r"contents|index")  # or what is in a box
_LINKS = _any(r"table of contents|see also|on this page|related (?:pages|articles|links)")
_EXERCISES = _any(r"exercises?(?: [\d.]+)?|problems|problem set|questions|quiz|homework")
_CREDITS = _any(r"credits|acknowledge?ments?")
GLOSSARY = _any(r"glossary(?: of \w+)?|key (?:terms|words)|definitions|terminology|vocabulary")

_YEAR = r"\b(?:1[5-9]|20)\d\d[a-z]?\b"
_CITATION = re.compile(
    rf"(?:\[\d+\] )?[A-Z][\w’'-]+, (?:[A-Z]\.[ -]?)+"
    rf"(?:,? ?(?:&|and|et al\.|[A-Z][\w’'-]+,|[A-Z]\.)){{0,40}} ?\({_YEAR}\)[.,:]"
)
_AUTHOR = re.compile(
    r"\[\d+\]|[A-Z][\w’'-]+,? (?:[A-Z]\.|[A-Z]{1,3},|et al\b)|[A-Z][\w’'-]+, [A-Z]\w+(?: [A-Z]\.?)?(?:\.|, and| \()"
    r"|(?:[A-Z]\. ?){1,3}[A-Z][\w’'-]+(?:,| and [A-Z]\.)"
)
_CITES = re.compile(rf"{_YEAR}|https?://|www\.|\bdoi\b|ISBN|\bpp?\. ?\d|\b[Ii]bid\b|\bn\.d\.|Press\b")
_IMPRINT = re.compile(
    rf"(?<!\d)[,;.] \(?{_YEAR}\)?[.,;:]|\({_YEAR}\)[.,:]|\bdoi\b|ISBN|\bpp\. ?\d|\b(?:Retrieved|Accessed)\b"
    r"|\. (?:https?://|www\.)"
)
_OPENING = re.compile(r"(?:[^.“\"]|\.(?! )|(?<=\b[A-Z])\.|(?<=\b(?:Dr|Mr|St))\.){1,300}")
_LINKING = re.compile(r"an?|and|at|by|for|from|in|of|on|the|to|with|de|v[ao]n|et|al|vs?|eds?|pp?|vol|no")
_VERB = re.compile(
    r"\b(?:is|are|was|were|has|have|had|can|may|must|will|[a-z]{3,}(?<!edit)(?<!revis)(?<!access)(?<!retriev)ed)\b"
)
_ENTRY = re.compile(
    r"^(?:\d+\.\d+|(?i:chapter|part|appendix) \w+)[.:]? |(?<![x×:#=]) (?:\d+|[ivxl]+(?<! x))\.?$"
)
_MEASURE = _any(r"\b(?:size|no\.?|number|type|model|qty\.?|quantity|of) \d+\.?$")
_THANKS = re.compile(
    r"(?i:\b(?:we|I|authors?|publishers?|editors?)(?: \w+){0,4} (?:thanks?|acknowledges?)\b|\b(?:grateful|indebted)"
    r"|\b(?:special|many|my|our) thanks|\bthank you|\bthanks (?:also|go|are)|courtesy of|©"
    r"|\b(?:work|research|project|study|book) (?:was|is|has been) (?:\w+ )?(?:supported|funded))"
    r"|[Tt]hanks to [A-Z]|\b(?i:photo\w*|illustrat\w+|design\w*|icons?|artwork) by [A-Z]"
)
# A question that is left open, a gap to fill, or an order. "State law…" and "List prices…" give none.
_TASK = re.compile(
    r"\?(?:\W*$| \(?[a-dA-D][.)] )|_{3}|(?:^|[.?] )(?:Explain|Describe|Discuss|Define|Compare|Calculate|Compute"
    r"|Prove|Show that|Solve|Identify|Determine|Suppose|(?:List|Name|Write|Find|Give|State|Sketch|Draw|Estimate"
    r"|Answer|Choose|Match) (?:an?|the|all|each|some|one|two|three|four|five|down|wh\w+|how|\d+))\b"
)
_OWN_QUESTION = re.compile(r"\b(?:I|[Mm]y|me|[Ww]e|[Oo]ur)\b")
_OBJECTIVES = _any(
    r"(?:by the end of|after (?:reading|studying|completing)) this \w+,? (?:you|students|the reader) (?:will|should)"
)
_AIMS = _any(r"learning (?:objectives|outcomes)")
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
# Who made a picture: names, and no phrase such as follows the colon in "Credit: an entry on the right".
_MAKER = (
    r"[A-Z©]\S*(?:\s+(?:[^a-z\s]\S*|of|and|the|via|for|by|from|on|at|de|v[ao]n|\S+\.(?:com|org)\S*))*\s*$"
)
_PICTURE = r"(?:cover )?(?:photo(?:graph)?|image|picture|illustration)s?|cover (?:art|design)"
CAPTION = re.compile(
    r"(?:Figure|Fig\.|FIGURE|Table|TABLE|Plate|Exhibit|Listing|Chart)"
    r" ?[A-Z]?\d+(?:[.-]\d+)*[a-z]?(?:[.:|]| [-–—]|) (?=[A-Z(])"
    rf"|(?i:(?:{_PICTURE})(?: credits?:| courtesy | ©))|(?i:(?:{_PICTURE}) by )[A-Z]"
    rf"|(?i:{_PICTURE}|credits?):\s(?:{_MAKER}|(?i:courtesy|modification of|adapted from|©|https?:))"
)
_CREDIT = re.compile(
    r" ?\((?:credits?(?: \w{1,6})?:(?! ?\d)|(?:photo|image|picture)(?:: (?-i:[A-Z©])| credit| by | courtesy)|©)"
    r"(?:[^()]|\([^()]*\))*\)",
    re.I,
)
_LEADER = re.compile(r"(?<!\.)(?<!\. )(?:\. ?){5,}+(?:\d+|[ivxl]+)(?:$| [\dA-Z])")
_ATTRIBUTES = re.compile(r'(?:[\w-]+="[^"]*" ?)+')
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_][a-z]{2,}[.,:;]?(?!\S)")
_PAGER = re.compile(r"(?:Next|Previous): .{1,80}\b(?:Previous|Next|Up): |Skip to (?:main )?content$")
_ADDRESS = re.compile(r"\b[a-z]{2,8}://\S+")


def section_name(heading: str) -> str:
    """A heading without its number. "Chapter 3 Exercises" keeps it, as it says whose exercises they are."""
    name = heading.lower().strip(" .:")
    return name if re.fullmatch(f"{_PART} {_SET_WORK}", name) else _NUMBERING.sub("", name)


def names_a_section(text: str) -> bool:
    """Whether a line with nothing else to mark it as a heading is the name of front or back matter."""
    known = (*_WHOLE_SECTIONS.values(), _REFERENCES, _CONTENTS, _LINKS, _EXERCISES, GLOSSARY)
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
        self._wholly: list[LeftOut | None] = []  # what each of them is, if its name leaves no doubt
        self._in_exercises = self._aims = False
        self._opener: LeftOut | None = None

    def enter(self, headings: Sequence[str]) -> None:
        # Only the two innermost headings count, lest one that is misread take a whole book.
        self._sections = [section_name(heading) for heading in headings[-2:]]
        self._wholly = [
            next((kind for kind, pattern in _WHOLE_SECTIONS.items() if pattern.fullmatch(name)), None)
            for name in self._sections
        ]
        self._in_exercises, self._opener = False, None

    def __call__(self, text: str, kind: str) -> LeftOut | None:
        if not re.search(r"[^\W\d_]{2}", _ADDRESS.sub("", text)) and kind != "item":
            return FRAGMENTS
        # A task or a notice takes the list below it along.
        listed = kind == "item" and self._opener
        if not listed:
            self._aims = bool(_OBJECTIVES.match(text))
            self._opener = (
                EXERCISES if _OBJECTIVES.match(text) or (len(text) < 400 and _GAP.search(text)) else None
            )
            if len(text) < 1200 and (_NOTICE.match(text) or (len(text) < 200 and _RESERVED.search(text))):
                self._opener = COPYRIGHT
        if opener := self._opener:
            self._opener = opener if opener == EXERCISES or text.endswith(":") or listed else None
            return replace(opener, text=text) if self._aims and listed else opener
        if "=" in text and kind != "item" and len(_PLAIN_WORD.findall(text)) < len(text.split()) / 5:
            return FORMULAS
        if _CITATION.match(text):
            return REFERENCES
        if _ATTRIBUTES.fullmatch(text):
            return CODE
        if CAPTION.match(text):
            return CAPTIONS
        return NAVIGATION if _LEADER.search(text) or _PAGER.match(text) else self._by_section(text, kind)

    def _by_section(self, text: str, kind: str) -> LeftOut | None:
        name = self._sections[-1] if self._sections else ""
        for section, matter in zip(self._sections, self._wholly, strict=True):
            if matter and (section == name or not _is_prose(text) or _TASK.search(text)):
                return replace(matter, text=text) if kind == "item" and _AIMS.fullmatch(name) else matter
            if _REFERENCES.fullmatch(section) and _is_reference(text, section == name != "sources"):
                return REFERENCES
        if re.fullmatch(_FURTHER, name) and not FINISHED.search(text):
            return REFERENCES
        if _LINKS.fullmatch(name) and (
            not FINISHED.search(text) or (kind != "paragraph" and _is_entry(text))
        ):
            return NAVIGATION
        if _CONTENTS.fullmatch(name) and _is_entry(text) and (kind == "item" or not _says_something(text)):
            return NAVIGATION
        if _CREDITS.fullmatch(name) and _THANKS.search(text):
            return CAPTIONS
        if _EXERCISES.fullmatch(name):
            self._in_exercises = self._is_exercise(text, kind != "paragraph", name)
        return EXERCISES if self._in_exercises else None

    def _is_exercise(self, text: str, is_item: bool, section: str) -> bool:
        """A task takes the items below it along, which are its options."""
        if section not in ("problems", "questions"):
            return bool(_TASK.search(text)) or (self._in_exercises and is_item)
        # These head troubleshooting as often, or questions with their answers.
        option = self._in_exercises and not FINISHED.search(text)
        return is_item and (option or bool(_TASK.search(text) and not _OWN_QUESTION.search(text)))


def _is_reference(text: str, titles_too: bool) -> bool:
    """An entry in a list of works opens with its author or its title, and prose with a sentence."""
    if _is_prose(text, 60):
        return False
    if re.search(r"[-–—:,] https?://\S+$", text):
        return True
    if _AUTHOR.match(text) and (_CITES.search(text) or not _says_something(text)):
        return True
    if _says_something(text):
        return False
    return bool(_CITES.search(text)) or (titles_too and not FINISHED.search(text) and is_title_case(text))


def _says_something(text: str) -> bool:
    """Whether a text opens with a sentence: it has a verb, or small letters, a stop and no publisher's date."""
    opening = _OPENING.match(_ADDRESS.sub("", text))
    words = opening[0].split() if opening else []
    small = [word for word in words if word[0].islower() and not _LINKING.fullmatch(word)]
    if _VERB.search(" ".join(small)):
        return True
    return len(small) > 1 and bool(FINISHED.search(text)) and not _IMPRINT.search(text)


def _is_entry(text: str) -> bool:
    """Whether a line has a section's number, or a page's."""
    return bool(_ENTRY.search(text)) and not _MEASURE.search(text)


def _is_prose(text: str, words: int = 25) -> bool:
    """A long paragraph of mostly small letters, which no entry in a list of works is."""
    found = text.split()
    return len(found) >= words and sum(word.islower() for word in found) > 0.75 * len(found)
