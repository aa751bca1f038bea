"""Running headers and page numbers in text that was saved from pages."""

import re
from collections import Counter
from collections.abc import Sequence

from qglight.documents.prose import FINISHED, HANGING, MARKER, is_title_case, runs_on

_LABEL = re.compile(r"(?i)[-–—\[ ]*(?:page \d+(?: ?(?:of|/) ?\d+)?|\d+ of \d+)[-–—\] ]*|[-–—] ?\d+ ?[-–—]")
_LABELLED = re.compile(
    r"(?i)(?:^page \d+(?: of \d+)?\s*[|·•–—-]|(?:[|·•–—-]|\s\s)\s*page \d+(?: of \d+)?$|page \d+ of \d+$)"
)


def pattern_of(line: str) -> str:
    """What stays the same in a header from page to page."""
    return re.sub(r"\d+", "#", " ".join(line.lower().split()))


class Furniture:
    """Finds them a stretch of lines at a time, and remembers the headers that it has met."""

    def __init__(self) -> None:
        self._seen = Counter[str]()

    def find(self, lines: Sequence[str]) -> set[int]:
        """The indices of the lines to leave out."""
        filled = [index for index, line in enumerate(lines) if line.strip()]
        texts = [lines[index].strip() for index in filled]
        numbers = {at for at, text in enumerate(texts) if is_page_label(text)} | _counting(texts)
        turns = {
            at
            for at, index in enumerate(filled)
            if any("\f" in line for line in lines[filled[at - 1] + 1 if at else 0 : index + 1])
        }
        edges = {at + step for at in numbers for step in (-2, -1, 1, 2)}
        edges |= {at + step for at in turns for step in (-2, -1, 0, 1)} | ({0} if turns else set())
        numbers |= {
            at for at in turns | {at - 1 for at in turns} if at >= 0 and re.fullmatch(r"\d{1,3}", texts[at])
        }

        possible = {at for at, text in enumerate(texts) if at not in numbers and _may_be_header(text)}
        repeats = Counter(texts[at] for at in possible)
        intruders = {at for at in possible if _interrupts(texts, at, numbers)}
        self._seen.update(pattern_of(texts[at]) for at in possible & edges)
        for at in intruders:
            if repeats[texts[at]] > 1 or {at - 1, at + 1} & numbers:
                self._seen[pattern_of(texts[at])] += 2
        self._seen = Counter(dict(self._seen.most_common(200)))
        headers = {
            at
            for at in possible
            if self._seen[pattern_of(texts[at])] > 1
            and (at in edges or (repeats[texts[at]] > 1 and is_title_case(texts[at])))
        }
        return {filled[at] for at in numbers | headers}


def is_page_label(text: str) -> bool:
    return len(text) < 120 and bool(_LABEL.fullmatch(text) or _LABELLED.search(text))


def _counting(texts: Sequence[str]) -> set[int]:
    """Numbers that stand alone and count up, with text between them."""
    alone = [(at, int(text)) for at, text in enumerate(texts) if re.fullmatch(r"\d{1,3}", text)]
    return {
        at
        for index, (first, number) in enumerate(alone)
        for second, later in alone[index + 1 : index + 4]
        if later == number + 1 and second > first + 1
        for at in (first, second)
    }


def _may_be_header(text: str) -> bool:
    verb = re.search(r"\b(?:is|are|was|were|has|have|had)\b", text)
    sentence = verb or HANGING.search(text) or (FINISHED.search(text) and not is_title_case(text))
    return len(text) <= 120 and not (text[0].islower() or sentence or MARKER.match(text))


def _interrupts(texts: Sequence[str], at: int, numbers: set[int]) -> bool:
    """Whether a line in capitals stands in the middle of a sentence."""
    before, after = at - 1 - (at - 1 in numbers), at + 1 + (at + 1 in numbers)
    return (
        before >= 0
        and after < len(texts)
        and is_title_case(texts[at])
        and sum(word[0].isupper() for word in texts[at].split()) > max(1, len(texts[at].split()) * 0.6)
        and runs_on(texts[before], texts[after])
    )
