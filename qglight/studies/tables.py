"""Tables as Markdown and LaTeX. Cells are escaped, since a run's name is a user's text."""

import re
from collections.abc import Sequence

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"Δ": r"$\Delta$", "<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}"}
_LATEX |= {char: f"\\{char}" for char in "&%$#_{}"}


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    risky = r"[\\|<>*`&]|\](?=[(\[])|(?<![^\W_])_|_(?![^\W_])"
    cells = [[re.sub(risky, r"\\\g<0>", " ".join(cell.split())) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def latex(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [
        " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in (header, *rows)
    ]
    opening = r"\begin{tabular}{l" + "r" * (len(header) - 1) + "}"
    return "\n".join([opening, r"\hline", lines[0], r"\hline", *lines[1:], r"\hline", r"\end{tabular}"])
