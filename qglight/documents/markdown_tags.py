"""What site generators add to Markdown, turned into HTML or removed. Every line keeps its number."""

import re
from html import escape

from qglight.documents.formulas import from_tex
from qglight.documents.marks import HOLE, Mark, marked
from qglight.documents.prose import FINISHED

_ENCLOSED = re.compile(
    r"^[ \t]*(?:\{%-?\s*(highlight|comment|capture)\b(?:(?!\{%-?\s*\1).)*?\{%-?\s*end\1\s*-?%\}"
    r"|\{\{[<%]\s*(highlight|mermaid)\b(?:(?!\{\{[<%]\s*\2).)*?\{\{[<%]\s*/\2\s*[>%]\}\}"
    r"|\$\$(?:(?!\n\n|\$\$).)+\$\$[ \t]*$)",
    re.DOTALL | re.MULTILINE,
)
_TAG = re.compile(
    r"""(?=[`<\]{$\\~^ \[:]|^)(?:
      (?P<code>(?<!`)(?P<ticks>`+)(?!`)[^\n]{1,500}?(?<!`)(?P=ticks)(?!`) | \\[$~^] | \]\([^\s(){}]*\)
        | <(?P<raw>math|script|style)\b(?:(?!<(?P=raw))[\s\S]){0,20000}?</(?P=raw)>)
    | \{%-?\s*comment\s*-?%\}[^\n]{0,2000}?\{%-?\s*endcomment\s*-?%\}
    | \{::comment\}[\s\S]{0,2000}?\{:/(?:comment)?\}
    | (?P<template>\{%(?:(?!\n\n|\{%)[\s\S]){0,1000}?%\} | \{\{(?:(?!\n\n|\{\{)[\s\S]){0,1000}?\}\}\}?)
    | \{\#\s[^{}]{0,2000}\#\} | \{/\*[^{}]{0,2000}\*/\}                      # their comments, and MDX's
    | \{:[^{}\n]{0,300}\}                                                     # attributes
    | (?:(?<=[)\]*_`])|(?=\{[ ]?(?:[\#.]|[\w-]+=[\"'])[^\n]{0,300}\}[ ]*$))
      \{[ ]?(?:[\#.][A-Za-z]|[\w-]+=)[^{}\n]{0,300}\}
    | (?<![`\w])\{[a-z:]{2,20}\}(?=`[^`\s])                                   # MyST's roles
    | \$\$(?P<display>[^$\n]{1,300})\$\$ | \$`(?P<quoted>[^`\n]{1,300})`\$
    | (?<![\w$/])\$(?P<tex>[^\s$(`](?:[^$\n`]{0,300}?[^\s$\\(`])??)\$(?![\w$\{])
    | \\\\?\((?P<bracketed>(?=[^\n)]{0,100}(?:\\\w|[\^_=]))[^\n]{1,300}?)\\\\?\)
    | (?<!~)~~(?P<struck>[^\s~](?:[^~\n]{0,500}?[^\s~])?)~~
    | (?<=[\w)])\^(?P<sup>[-−+]?\w{1,8})\^ | (?<=[A-Za-z)])~(?P<sub>\w{1,8})~
    | (?<!\S)~(?P<crossed>[^\s~/][^\s~]{0,40}(?<![-–]))~(?![/~])
    | \{--(?P<deleted>[^{}\n]{1,500})--\} | \{\+\+(?P<added>[^{}\n]{1,500})\+\+\}  # CriticMarkup
    | \{~~[^{}\n]{1,500}?~>(?P<replacement>[^{}\n]{0,500})~~\} | \{>>[^{}\n]{0,500}<<\}
    | (?<=>)[ ]?\[![A-Za-z]+\][+-]?                                           # GitHub's alerts
    | (?<!^)\[\^[^\]\s]{1,40}\]                                               # footnote marks
    | (?<![\w:/]):(?:material|octicons|fontawesome|simple)-[\w-]+:            # icons
    | ^[ \t]*(?::::+[^\n]*(?:\n[ \t]+:\w[^\n]*)* | \^ | \[\[?_?TOC_?\]?\] | \*\[[^\]\n]+\]:[^\n]* | -+8<-+[^\n]*
      | import[ ][^\n]+[ ]from[ ]['"][^\n]+ | ///[^\n]*)[ \t]*$)""",
    re.VERBOSE | re.MULTILINE,
)
_ELEMENTS = {"struck": "del", "crossed": "del", "deleted": "del", "sup": "sup", "sub": "sub"}
_ELEMENTS |= {"added": "ins", "replacement": "ins"}
# Tags of Liquid, Jinja and Hugo that write nothing themselves.
_CONTROL = re.compile(r"\{%-?\s*(?:end|if|unless|for|raw|assign|set|case|block|with)|\{\{[<%]\s*/")
_TAG_NAME = re.compile(r"\{[{%][-<%]?\s*(\w+)")
_CLOSING = re.compile(r"\{(?:%-?\s*end|\{[<%]\s*/)(\w+)")
_BRANCH = re.compile(r"\{%-?\s*(?:else|elsif|elif|when)\b")
_REMOVED = "\ufdd1"
_TAB = re.compile(r'^([ \t]*)===\+? "[^"\n]*"[ \t]*$', re.MULTILINE)
_TIGHT_HEADING = re.compile(
    r"^(#{1,6})(?=[A-Z][^\n#]{0,80}(?<![.,])$)", re.MULTILINE
)  # as older sites allowed
_WIKI_LINK = re.compile(r"(?<![\w\]`])\[\[(?:[^\[\]|\n]+\|)?([^\W\d][^\[\]|\n]*)\]\]")


def without_tags(text: str) -> str:
    paired = set(_CLOSING.findall(text))
    text = _TAG.sub(lambda tag: _replacement(tag, paired), _ENCLOSED.sub(_enclosed, text))
    if _REMOVED in text:
        # A tag takes a space along, lest it leave one before a comma, or an indent that would make a line code.
        gone = f"{_REMOVED}+"
        text = re.sub(rf"(?m)(?<=\S) {gone}(?=[.,;:!?)](?:\s|$))|(?:^|(?<= )){gone} |{gone}", "", text)
    return _WIKI_LINK.sub(r"\1", _TAB.sub(r"\1!!! note", _TIGHT_HEADING.sub(r"\1 ", text)))


def _enclosed(match: re.Match[str]) -> str:
    lines = match[0].split("\n")
    if match[1] == "highlight" or match[2]:
        mark = f"<pre>{'&#10;'.join(map(escape, lines[1:-1]))}</pre>".replace("{", "&#123;")
    else:
        mark = "<!-- -->" if match[1] else '<div class="equation"></div>'
    return mark + "\n" * (len(lines) - 1)


def _replacement(tag: re.Match[str], paired: set[str]) -> str:
    kind, lines = tag.lastgroup, "\n" * tag[0].count("\n")
    if kind == "code" or (kind == "tex" and _is_money(tag[kind])):
        return tag[0]
    if kind in ("tex", "display", "quoted", "bracketed"):
        return re.sub(
            r"[*_<>&\[\]|`~]", lambda sign: f"&#{ord(sign[0])};", marked(from_tex(tag[kind]), Mark.FORMULA)
        )
    if kind in _ELEMENTS:
        return f"<{_ELEMENTS[kind]}>{without_tags(tag[kind])}</{_ELEMENTS[kind]}>"
    return (HOLE if kind == "template" and _leaves_a_hole(tag, paired) else _REMOVED) + lines


def _is_money(tex: str) -> bool:
    """As in "from $5 to 9$"."""
    return bool(re.search(r"\b[a-z]{2,} [a-z\d]|^\d[\d.,]*[-–/]$", tex)) and not re.search(r"[\\^_=]", tex)


def _leaves_a_hole(tag: re.Match[str], paired: set[str]) -> bool:
    """Whether a template's tag writes words of a sentence, or chooses between two wordings of one."""
    text, name = tag.string, _TAG_NAME.match(tag[0])
    if _CONTROL.match(tag[0]) or (name and name[1] in paired and not re.match(r"\{\{-?\s*\w", tag[0])):
        return False
    before = re.split(r"\n[ \t]*\n", text[max(tag.start() - 200, 0) : tag.start()])[-1].rstrip(" \t")
    after = text[tag.end() : tag.end() + 200].lstrip(" \t")
    opens = (
        not before.strip() or bool(FINISHED.search(before.rstrip())) or before.rstrip().endswith(("}", ">"))
    )
    if _BRANCH.match(tag[0]):
        return not (opens and re.match(r"\s*[^a-z\s]", after))
    return not (opens and before[-1:] in ("", "\n") and re.match(r"$|\n\s*(?:[^a-z\s]|$)", after))
