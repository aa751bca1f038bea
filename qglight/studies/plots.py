"""Curves and heat maps as SVG elements, to be saved as files or set into a page."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qglight.studies.tables import printable

_BLUE, _RED = "#2166ac", "#d6604d"
_SHADES = LinearSegmentedColormap.from_list("shades", ["#f6f9fc", "#4f8fcc"])  # black text reads on both
_LONGEST_LABEL = 60
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text: the viewer's fonts draw it, in any script
    "svg.hashsalt": "qglight",  # the same picture gives the same file
    "text.parse_math": False,  # "$5 or $6" is no formula
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_DRAWING = Lock()  # matplotlib's settings belong to the whole process


def curves(title: str, lines: Mapping[str, Sequence[tuple[float, float]]]) -> str:
    """One chart, with a line for each named series of (step, value)."""
    with _figure(3.4, 2.2) as figure:
        axes = figure.add_axes((0.18, 0.18, 0.77, 0.7), title=printable(title), xlabel="step")
        for name, line in lines.items():
            colour, marker = _BLUE if name == "train" else _RED, "." if len(line) < 30 else ""
            axes.plot(*zip(*line, strict=True), label=name, color=colour, marker=marker, linewidth=1)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.legend(frameon=False)
        return _svg(figure)


def heat_map(
    rows: Sequence[str],
    columns: Sequence[str],
    shades: Sequence[Sequence[float | None]],
    texts: Sequence[Sequence[str]] | None = None,
) -> str:
    """`shades` run from 0 to 1, and None leaves a gap. With `texts`, cells are large enough to hold them."""
    if not (rows and columns):
        return ""
    longest = max((len(text) for row in texts or () for text in row), default=0)
    width, height = (max(0.5, 0.1 + 0.07 * longest), 0.3) if texts else (0.16, 0.16)
    with _figure(width * len(columns), height * len(rows)) as figure:
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        axes.imshow(np.array(shades, float), _SHADES, vmin=0, vmax=1, aspect="auto", interpolation="none")
        # Labels are plain texts, since a hundred ticks take several times as long to draw.
        gap, style = 0.06, {"va": "center_baseline", "rotation_mode": "anchor"}
        for y, label in enumerate(rows):
            axes.text(-0.5 - gap / width, y, _short(label), style, ha="right")
        for x, label in enumerate(columns):
            axes.text(x, -0.5 - gap / height, _short(label), style, rotation=45 if texts else 90)
        for y, row in enumerate(texts or ()):
            for x, text in enumerate(row):
                axes.text(x, y, text, style, ha="center")
        return _svg(figure, bbox_inches="tight")


@contextmanager
def _figure(width: float, height: float) -> Iterator[Figure]:
    """A figure that owes nothing to the user's matplotlibrc, and leaves their settings as they were."""
    with _DRAWING, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield Figure((width, height))


def _svg(figure: Figure, **options: Any) -> str:
    stream = io.StringIO()
    figure.savefig(
        stream, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")), **options
    )
    document = stream.getvalue()
    return document[document.index("<svg") :]


def _short(label: str) -> str:
    label = printable(label)
    return label if len(label) <= _LONGEST_LABEL else f"…{label[1 - _LONGEST_LABEL :]}"
