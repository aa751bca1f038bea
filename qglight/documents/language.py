"""Telling which passages are not in the model's language."""

import re

from qglight.documents.prose import dictionary

_NAMES = dict(
    pair.split(":")
    for pair in "ar:Arabic cs:Czech da:Danish de:German el:Greek en:English es:Spanish fi:Finnish fr:French "
    "he:Hebrew hi:Hindi hu:Hungarian id:Indonesian it:Italian ja:Japanese ko:Korean la:Latin nl:Dutch "
    "no:Norwegian pl:Polish pt:Portuguese ro:Romanian ru:Russian sv:Swedish tr:Turkish uk:Ukrainian "
    "vi:Vietnamese zh:Chinese".split()
)
_ENGLISH = set(
    "the and of that with from this these which are were been has have is it its by you your not or can should "
    "must when they their there be to".split()
)
_WORD = re.compile(r"(?<![\w./\\=-])[^\W\d_]+(?![\w/\\=(]|\.\w)")  # not a part of a path or an identifier
_QUOTED = re.compile(r'"[^"]*"|“[^“”]*”')
_MARGIN = 20.0  # how much likelier, in nats, another language must be


def language_name(code: str) -> str:
    return _NAMES.get(code, f"the language {code!r}")


class LanguageCheck:
    """Judges the passages of one document in order. One that is too short to tell goes with those before it."""

    def __init__(self, language: str) -> None:
        self.language = self._current = language

    def __call__(self, text: str) -> str:
        if self.language == "any":
            return self.language
        text = re.sub(r"\d+", " ", text[:1000])
        unquoted = _WORD.findall(_QUOTED.sub(" ", text))  # a sentence may quote another language
        words = unquoted if len(unquoted) > 3 else _WORD.findall(text)
        english = [word for word in words if word.lower() in _ENGLISH]
        if self.language == "en" and len(english) > len(words) / 10 and {*english} - {"is", "to", "of", "by"}:
            self._current = "en"
            return "en"
        # Names say nothing of a language, so a text needs some other words to be judged.
        telling = sum(1 if word.isascii() else 1 + len(word) // 4 for word in words if not word[0].isupper())
        if not words or (telling < 3 and self._current == self.language):
            return self.language

        small = [word for word in words if word.islower()]
        if self._current == self.language and sum(
            word in dictionary(self.language) for word in small
        ) > 0.85 * len(small):
            return self.language  # which spares most documents the loading of the identifier

        known = (word.lower() in dictionary(self.language) for word in words)
        if telling < 3 and len(words) > 7 and sum(known) > 0.85 * len(words):
            return self.language  # a table's row, whose heads have capitals

        import py3langid

        scores = {
            code: score for code, score in py3langid.rank(" ".join(words)) if code != "zxx"
        }  # no language
        best = max(scores, key=scores.__getitem__)
        margin = scores[best] - scores.get(self.language, scores[best])
        if margin > _MARGIN or (not margin and telling >= 3):
            self._current = best if margin else self.language
        return self._current if margin else self.language
