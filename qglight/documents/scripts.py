"""Superscripts and subscripts as plain text, and telling a power from the mark of a footnote."""

import re

_PLAIN = "0123456789+-−–=()"
_RAISED = dict(
    zip(_PLAIN + "abcdefghijklmnoprstuvwxyz", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ", strict=True)
)
_LOWERED = dict(zip(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎", strict=True))
_UNRAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")

# What follows a mass number, as in ¹⁴C. The words that open a footnote do not.
ISOTOPE = re.compile(
    r"m?(?!(?:A[nst]?|B[y]|I[fnt]|[NSTD]o|O[fnr]|We)\b|(?:I|He) [a-z]+ed\b)[A-Z][a-z]?(?![a-z])"
)
_LABELS = re.compile(r"\d{1,3}(?:(?:, ?|[–-])\d{1,3})*")
_SIGNS = re.compile(r"[*†‡§¶,]+|\[.*|[^[]*\]|:\d[\d,–-]*|\(\d{1,3}\)|\d{1,3}\)")
_YEAR = r"(?<![\w.,])(?:1[1-9]\d\d|20[0-3]\d|10[3-9]\d)s?"
_NUMBER = re.compile(r"(?<![\w.,])\d[\d.,]*$")
_UNIT = re.compile(
    r"(?i)(?:\d ?|/|\bper |[·⋅])(?:[a-zµμå]{1,2}|yds?|secs?|min|mol|rad|deg|inch(?:es)?|f[eo]{2}t|yards?|miles?"
    r"|seconds?|\w*met(?:er|re)s?)$|\b(?:[kcmdnµμ]m|ft|mi|yd|sin|cos|tan|log)$"
)
_VARIABLE = re.compile(r"(?:(?<![^\W\d_])[^\W\d_]{1,2}|[=+×·⋅/] ?[^\W\d_]{3}|[^\W\d_][₀-₉]+)$")
_SMALL_WORD = re.compile(r"\b(?:it|is|us|we|he|be|of|on|to|so|up|do|go|by|or|me|U[SKN]|EU)$")
_EXPRESSION = re.compile(r"[(\[](?![^()\[\]]*[a-z]{4})[^()\[\]]*[-−+/×·*.\w][)\]]$|[)\]]{2}$|\|$")
_TYPED = re.compile(rf"({_YEAR}|[a-z]{{3}}[.,;:!?][”\"]?)[⁰¹²³⁴-⁹]{{1,3}}(?=[.,;:)]?(?:\s(?!=)|\x1b|$))")


def raised(before: str, text: str) -> str:
    """ "6" is ⁶. What Unicode cannot raise follows a caret: e^(iπ)."""
    ordinal = before[-1:].isdigit() and text.lower() in ("st", "nd", "rd", "th")
    if text in ("TM", "SM"):
        return "™" if text == "TM" else "℠"
    if text == "o" and before.rstrip()[-1:].isdigit():
        return "°"
    if ordinal or re.fullmatch(r"[^\w+−–*-]+|[⁰¹²³⁴-⁹]+", text) or re.search(r"[a-z]{3} [a-z]{2}", text):
        return text
    return _set(text, _RAISED, "^")


def lowered(text: str) -> str:
    """ "2" is ₂. Letters follow an underscore: V_max."""
    small_print = re.search(r"[a-z]{2} \w+ \w", text) or re.fullmatch(r"[.,;:]|[₀-₉]+", text)
    return text if small_print else _set(text, _LOWERED, "_")


def _set(text: str, glyphs: dict[str, str], sign: str) -> str:
    core = text.rstrip(".,;")  # a typist often leaves the stop in the same type
    if all(character in glyphs for character in core.replace(" ", "")):
        return "".join(glyphs.get(character, "") for character in core) + text[len(core) :]
    return (f"{sign}{core}" if core.isalnum() else f"{sign}({core})") + text[len(core) :]


def unraised(text: str) -> str:
    return text.translate(_UNRAISED)


def is_note_mark(before: str, text: str, after: str, has_note: bool) -> bool | None:
    """Whether a raised text points to a note or a citation. None if it could as well be a power.

    Args:
        has_note: A footnote with this label is known.
    """
    if _SIGNS.fullmatch(text):
        return not (text[0] in "*(" and _VARIABLE.search(before) and not _SMALL_WORD.search(before))
    if not _LABELS.fullmatch(text):
        closed = bool(re.search(r"[a-z]{2}[.,;:]$", before)) and len(text) == 1 and text.isalpha()
        return closed or (has_note and (not _is_base(before) or bool(re.search(f"{_YEAR}$", before))))
    if re.match(r"[/⁄]\d", after):  # 2¹/₂
        return False
    if not before or before[-1].isspace() or before[-1] in "([/-–→+":
        return not (ISOTOPE.match(after) or after[:1] in ("√", "_"))
    if re.search(f"{_YEAR}$", before) and not after.lstrip().startswith("="):
        return True
    if number := _NUMBER.search(before.rstrip(".,") if before[-1].isdigit() else ""):
        if not text.isdigit():
            return True if number[0] != "10" else None
        calculated = re.search(r"[×x*·=+−^] ?$", before[: number.start()]) or re.match(r" ?[=×+−]", after)
        money = bool(re.search(r"[$£€¥] ?$", before[: number.start()]))
        if not calculated and number[0] != "10" and (money or text == "1" or "," in number[0]):
            return None if money and len(text) == 2 and not has_note else True  # perhaps the cents of a price
        if calculated or not has_note:
            return False
        return None if number[0] == "10" or len(number[0]) == 1 else True
    if _UNIT.search(before):
        return not text.isdigit() or (has_note and text not in ("2", "3"))
    if has_note and _is_base(before):
        return (
            None if re.search(r"[A-Z]$", before) and not _SMALL_WORD.search(before) else not _is_base(before)
        )
    return not _is_base(before)


def _is_base(before: str) -> bool:
    """Whether a text ends in something that can have a power."""
    found = before[-1:].isdecimal() or _VARIABLE.search(before) or _EXPRESSION.search(before)
    return bool(found) and not _SMALL_WORD.search(before)


def without_typed_note_marks(text: str) -> str:
    """A character such as ² is no power after a year or a stop."""
    return _TYPED.sub(r"\1", text)
