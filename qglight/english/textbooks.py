"""What the wording of a textbook says of its parts: objectives, summaries, asides and definitions."""

import re

from qglight.documents import Passage
from qglight.documents.boilerplate import section_name

_TASK = re.compile(
    r"(?i)(?:analy[sz]e|apply|assess|calculate|classify|compare(?: and contrast)?|contrast|define|describe|determine"
    r"|differentiate|discuss|distinguish|evaluate|examine|explain|identify|list|name|outline|recogni[sz]e|relate"
    r"|state|summari[sz]e|understand)\b"
)
_AIMS = re.compile(r"(?i)\bobjectives\b|\blearning goals\b|\bwill (?:learn|be able)\b")
_SUMMARY = re.compile(
    r"(?:(?:chapter|section|lesson|unit) )?(?:summary|review|recap)|in summary"
    r"|(?:key|main) (?:points|concepts|ideas|takeaways)(?: and summary)?"
)
_ASIDE = re.compile(
    r"(?:worked )?examples?\b.*|strategy\b.*|solution(?: (?:for|to) .*)?|discussion(?: (?:for|of) .*)?"
    r"|further (?:research|exploration)|for further \w+|did you know\??"
)
_ILLUSTRATES = re.compile(
    r"(?i:\bfor (?:example|instance)\b|^(?:suppose|imagine|consider|let’s|let us)\b|\bweb ?site\b|\bvideo\b)"
    r"|\b(?:I|[Mm]y)\b(?<![a-z] I)|^“|="
)
_ASKS_A_NAME = re.compile(
    r"\b(?:called|known as|termed|referred to as)\?|\b[Ww]hat term\b|\b(?:term|name) for\b"
)
_THING = r"(?:(?:an?|the) )?“?(?:(?!of |in |for )[\w’'-]+ ){0,2}[\w’'-]+”?"
_ASKS_A_MEANING = re.compile(
    rf"(?:^|, )(?:[Ww]hat (?:is|are|was|were) (?:meant by |the (?:definition|meaning) of )?{_THING}"
    r"(?<!ed)(?<! of)(?<! for)(?<! in)(?<! from)(?<! to)(?<! by)"
    rf"|[Ww]hat (?:does|do) (?:the term )?{_THING} (?:mean|refer to)"
    rf"|(?:[Hh]ow|[Ww]hat) (?:is|are) {_THING} defined(?: as)?)(?: in [\w ]+)?\?"
)


def is_objective(passage: Passage, opens: bool) -> bool:
    """Whether it is a list's item that sets a task, and `opens` its document or is introduced as an aim."""
    introduced = _AIMS.search(" ".join([*passage.headings[-1:], passage.text[: passage.lead]]))
    return passage.kind == "item" and bool(_TASK.match(passage.text, passage.lead) and (opens or introduced))


def subject_of(objective: str) -> str:
    """It without its task: "the stages of mitosis", for "Describe the stages of mitosis"."""
    found = _TASK.match(objective)
    return objective[found.end() :] if found and objective[found.end() :].strip(" .") else objective


def topics_in(focus: str) -> list[str]:
    """A line or a sentence each. Semicolons part them too, and so do the commas of a list of short topics."""
    topics = list[str]()
    for line in re.split(r"[\n\r;•]|(?<=\w{3}[.?]) (?=[A-Z])", focus):
        line = re.sub(r"^\s*(?:[-*–]|\d+[.)])\s", "", line).strip()
        parts = re.split(r", (?:and )?", line)
        short = not _TASK.match(line) and all(len(part.split()) <= 5 for part in parts)
        topics += (part.strip(" .,") for part in (parts if short else [line]))
    return list(dict.fromkeys(filter(None, topics)))


def is_summary(passage: Passage) -> bool:
    return any(_SUMMARY.fullmatch(section_name(heading)) for heading in passage.headings[-2:])


def is_aside(passage: Passage) -> bool:
    """Whether it is under the heading of a worked example, or of something that need not be learnt."""
    return any(_ASIDE.fullmatch(section_name(heading)) for heading in passage.headings[-1:])


def illustrates(sentence: str) -> bool:
    """Whether it gives an instance, a quotation or a sum, and not the point itself."""
    return bool(_ILLUSTRATES.search(sentence))


def asks_a_meaning(question: str, answer: str) -> bool:
    """ "What is a levee?" does, and "What is the capital?", with its short answer, does not."""
    return len(answer.split()) > 2 and bool(_ASKS_A_MEANING.search(question))


def asks_a_name(question: str) -> bool:
    """Whether it asks what something is called."""
    return bool(_ASKS_A_NAME.search(question))
