"""The characters that the Symbol and Wingdings fonts draw in place of letters.

Office stores such a character as its code in the font, or as U+F000 plus that code. The second form survives
being copied into any other format.
"""

UNKNOWN = "\ufffd"


def _font(glyphs: dict[int, str]) -> dict[int, str]:
    """A table for `str.translate`, from runs of glyphs by their first code."""
    drawn = dict.fromkeys(range(0x21, 0x100), UNKNOWN) | {0x20: " ", 0xA0: " "}
    drawn |= {first + at: glyph for first, run in glyphs.items() for at, glyph in enumerate(run)}
    return drawn | {0xF000 + code: glyph for code, glyph in drawn.items()}


SYMBOL = _font(
    {
        0x21: "!∀#∃%&∋()∗+,−./0123456789:;<=>?",
        0x40: "≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_",
        0x61: "αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼",
        0xA1: "ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…",
        0xC0: "ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑",
        0xF1: "⟩∫",
    }
)
# Only its boxes, ticks, bullets and arrows. The rest are pictures.
WINGDINGS = _font(
    {
        0x4A: "☺",
        0x6C: "•••☐☐☐☐•••••☒",
        0x9E: "••",
        0xA7: "•☐",
        0xD8: "•",
        0xDF: "←→↑↓",
        0xE7: "←→",
        0xEF: "⇐⇒",
        0xFB: "✗✓☒☑",
    }
)
