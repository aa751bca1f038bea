"""Curves and heat maps as SVG. Every label is escaped, since it may be a user's text."""

from collections.abc import Mapping, Sequence
from html import escape

_COLOURS = ("#2166ac", "#d6604d")
_FONT = 'font-family="sans-serif" font-size="11"'
_LETTER = 6.5  # a generous width for a character of that font


def curves(title: str, lines: Mapping[str, Sequence[tuple[float, float]]]) -> str:
    """One chart with a line for each of up to two named series of (step, value)."""
    points = [point for line in lines.values() for point in line]
    last, low, high = max(x for x, _ in points), min(y for _, y in points), max(y for _, y in points)

    def place(step: float, value: float) -> tuple[float, float]:
        return round(50 + 240 * step / (last or 1), 1), round(
            140 - 110 * (value - low) / (high - low or 1), 1
        )

    parts = [_text(50, 14, title), '<path d="M50 25V145H295" fill="none" stroke="#999"/>']
    parts += [_text(45, 34, f"{high:.3g}", "end"), _text(45, 144, f"{low:.3g}", "end")]
    parts.append(_text(295, 160, f"step {last + 1:,.0f}", "end"))
    for index, (name, line) in enumerate(lines.items()):
        colour, places = _COLOURS[name != "train"], [place(*point) for point in line]
        path = " ".join(f"{x},{y}" for x, y in places)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}"/>')
        parts += [f'<circle cx="{x}" cy="{y}" r="2" fill="{colour}"/>' for x, y in places if len(places) < 30]
        parts.append(f'<g fill="{colour}">{_text(50 + 45 * index, 160, name)}</g>')
    return _svg(300, 168, parts)


def heat_map(
    rows: Sequence[str],
    columns: Sequence[str],
    shades: Sequence[Sequence[float | None]],
    texts: Sequence[Sequence[str]] | None = None,
) -> str:
    """`shades` run from 0 to 1. With `texts`, cells are large enough to hold them."""
    width, height = (52, 28) if texts else (15, 15)
    rows, columns = ([label[:45] for label in labels] for labels in (rows, columns))
    left, top = (round(12 + _LETTER * max(map(len, labels), default=0)) for labels in (rows, columns))
    parts = [_text(left - 5, top + (y + 0.5) * height + 4, label, "end") for y, label in enumerate(rows)]
    for x, label in enumerate(columns):
        turn = f"translate({left + (x + 0.5) * width + 4} {top - 5}) rotate(-90)"
        parts.append(f'<g transform="{turn}">{_text(0, 0, label)}</g>')
        for y, row in enumerate(shades):
            shade, corner = row[x], (left + x * width, top + y * height)
            box = f'x="{corner[0]}" y="{corner[1]}" width="{width - 1}" height="{height - 1}"'
            if shade is not None:
                parts.append(f'<rect {box} fill="{_COLOURS[0]}" opacity="{0.04 + 0.7 * shade:.2f}"/>')
            if texts:
                parts.append(_text(corner[0] + width / 2, corner[1] + height / 2 + 4, texts[y][x], "middle"))
    return _svg(left + width * len(columns) + 2, top + height * len(rows) + 2, parts)


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def _svg(width: int, height: int, parts: Sequence[str]) -> str:
    size = f'width="{width}" height="{height}"'
    background = f'<rect {size} fill="white"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {_FONT}>{background}{"".join(parts)}</svg>'
