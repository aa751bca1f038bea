"""The prose in Markdown, found without moving a character, so that offsets stay those of the file."""

import re
from collections.abc import Iterable, Iterator

_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_NOT_PROSE = re.compile(r"\s*(#{1,6}\s|\||[-=*_ ]{3,}\s*$|\[[^\]]+\]:\s|<[^>]*>\s*$)")
_ITEM = re.compile(r"^[ \t]*(?:[-*+]|\d{1,2}[.)])[ \t]+", re.MULTILINE)
_MARKUP = re.compile(
    r"""!\[[^\]]*\]\([^)]*\)                                  # an image
    | \[\^[^\]]*\]                                            # a footnote mark
    | \[(?=[^\[\]]*\][(\[]) | \](?:\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\])   # a link, but for its text
    | (?<![\w*])[*_]{1,3}(?=[^\s*_]) | (?<=[^\s*_])[*_]{1,3}(?![\w*])     # emphasis
    | `+ | </?[a-zA-Z][^<>]*> | ^[ \t]*>+[ \t]?""",
    re.VERBOSE | re.MULTILINE,
)


def prose_lines(lines: Iterable[str]) -> Iterator[str]:
    """Blank the lines of front matter, fenced code, headings and tables."""
    closing, line_is_new, skip = "", True, False
    for number, line in enumerate(lines):
        if line_is_new:
            skip = True
            if closing:
                closing = "" if line.strip().startswith(closing) else closing
            elif fence := _FENCE.match(line):
                closing = fence[1]
            elif number == 0 and line.strip() == "---":
                closing = "---"
            else:
                skip = bool(_NOT_PROSE.match(line))
        line_is_new = line.endswith("\n")
        yield "\n" * line_is_new if skip else line


def plain_text(text: str) -> tuple[str, list[int]]:
    """The text without its markup, and where each of its characters stands in `text`.

    A list item gets a blank line before it, which makes it a sentence of its own.
    """
    pieces = list(text)
    for match in _MARKUP.finditer(text):
        pieces[match.start() : match.end()] = [""] * len(match[0])
    for match in _ITEM.finditer(text):
        pieces[match.start() : match.end()] = ["\n"] + [""] * (len(match[0]) - 1)
    return "".join(pieces), [index for index, piece in enumerate(pieces) if piece]
