"""Tables as Markdown and LaTeX. Cells are escaped, since a run's name is a user's text."""

import re
from collections.abc import Sequence
from statistics import fmean, stdev

from tabulate import tabulate

Spread = dict[str, float | None]

_MARKDOWN = re.compile(r"[\\|<>*`&~$]|\](?=[(\[])|(?<![^\W_])_|_(?![^\W_])")
# tabulate's own rules leave out "|", and "[" or "*", which a row's "\\" would take as its argument.
_LATEX = str.maketrans(
    {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"±": r"$\pm$", "Δ": r"$\Delta$"}
    | {char: f"${char}$" for char in "<>|"}
    | {char: f"{{{char}}}" for char in "[]*"}
    | {char: f"\\{char}" for char in "&%$#_{}"}
)


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    cells = [[_MARKDOWN.sub(r"\\\g<0>", printable(cell)) for cell in row] for row in (header, *rows)]
    return tabulate(cells[1:], cells[0], "github", disable_numparse=True)


def latex(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    cells = [[printable(cell).translate(_LATEX) for cell in row] for row in (header, *rows)]
    alignment = ["left", *["right"] * (len(header) - 1)]
    return tabulate(cells[1:], cells[0], "latex_raw", disable_numparse=True, colalign=alignment)


def printable(text: str) -> str:
    """One line, without the control characters that a terminal obeys and XML forbids."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", " ".join(text.split()))


def spread(values: Sequence[float]) -> Spread:
    """A score over seeds. One seed has no deviation."""
    return {"mean": fmean(values), "deviation": stdev(values) if len(values) > 1 else None}


def format_spread(score: Spread) -> str:
    return f"{score['mean']:.2f}" + ("" if score["deviation"] is None else f" ± {score['deviation']:.2f}")
