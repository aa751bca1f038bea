"""Cutting a sentence down to the clause that holds its answer, since a writer loses its way in a long one."""

import re
from itertools import takewhile
from typing import NamedTuple

from qglight.english.phrases import (
    FINITE,
    GAP,
    NOUNS,
    Phrase,
    Token,
    find,
    has_gap,
    is_adverbial,
    lowered,
    main_verb,
    split,
    subject_of,
    without_asides,
)

_STOPS = (";", ":", "—", "–", "-")
_JOINERS = "and but or so yet while whereas although though because since as".split()
_OPENS = (*NOUNS, "DT", "PRP", "PRP$", "VB")
_RELATIVES = ("which", "who")
_SIGNPOSTS = (
    "for example, for instance, in addition, in fact, in contrast, by contrast, in general, in other words, "
    "as a result, of course, on the other hand, in short, in practice, that is, at the same time, in particular, "
    "in turn, as such, in this case, in this way, in summary"
).split(", ")
_FILLERS = ("also", "therefore", "thus", "however", "then", "simply", "just", "actually", "please", "instead")
_REASON = re.compile(r"(?:because|since|so|to|in order|if|when|unless|by|until|after|before|within)\b")
_PREAMBLES = ("note", "remember", "recall", "notice", "mind", "aware")


class Clause(NamedTuple):
    """What comes before the subject's comma, such as "In winter", and the rest. One of them has the gap."""

    front: Phrase
    main: Phrase

    @property
    def words(self) -> Phrase:
        return [*self.front, *[Token(",", "X", False)] * bool(self.front), *self.main, Token(".", "X", False)]


def clause_of(sentence: Phrase) -> Clause | None:
    """None if the answer is in no clause that could stand alone."""
    words = [token for token in without_asides(sentence) if token.word not in _FILLERS]
    while words[-1].word in (".", "!", ":", ";", ",", "…"):
        words.pop()
    that = find(words[:5], lambda token: token.word == "that")
    if 0 < that < min(5, len(words)) and words[that - 1].word in _PREAMBLES and has_gap(words[that:]):
        words = words[that + 1 :]

    parts = split(words, lambda at: _parts_clauses(words, at))
    at = next(at for at, part in enumerate(parts) if has_gap(part))
    if parts[at][-1].tag == GAP and (relative := parts[at + 1 :][:1]) and relative[0][0].word in _RELATIVES:
        said = relative[0][1:]  # what the sentence goes on to say of a name tells more than what came before
        if said and said[0].tag in FINITE and parts[at][-1].text.count(" ") < 3:
            return Clause([], [parts[at][-1], *said[: find(said, lambda token: token.word == ",")]])
    clause = _completed(parts[at], parts[:at])
    chunks = [c for c in split(clause, lambda at: _parts_phrases(clause, at)) if not _is_signpost(c)]
    front: Phrase = []
    while len(chunks) > 1 and _is_front(chunks):
        front = front if has_gap(front) else chunks[0]
        chunks.pop(0)
    if not chunks:
        return None
    main, *rest = chunks
    if main[0].tag == "RB" and main[0].word not in ("only", "not") and main[1:] and main[1].tag in _OPENS:
        main = main[1:]  # "Ideally", without its comma
    if main_verb(main) == len(main) and main[0].tag != "VB" and rest:  # an aside comes before the verb
        predicate = next((chunk for chunk in rest if chunk[0].tag in FINITE), None)
        if predicate is None:
            return None
        main, rest = main + predicate, rest[rest.index(predicate) + 1 :]
    last = [token for token in (rest[0] if rest else ()) if token.tag != "RB"]
    if len(last) == 1 and last[0].tag == GAP:
        if re.match(r"(?i:an?|the) ", last[0].text) and (term := _last_noun_phrase(main)):  # in apposition
            return Clause([], [*lowered(term), Token("are" if term[-1].tag == "NNS" else "is", "VBZ"), *last])
        main += last if _REASON.match(last[0].text) else []
    elif _goes_on_as_a_list(main, rest):
        main = main + [token for chunk in rest for token in (Token(",", "X", False), *chunk)]
    return Clause(lowered(front), lowered(main)) if has_gap(front + main) else None


def _parts_clauses(words: Phrase, at: int) -> bool:
    following = words[at + 1 : at + 9]
    if words[at].word in _STOPS:
        return words[at].word != "-" or words[at].spaced
    if words[at].word == "," and following and following[0].word in (*_JOINERS, *_RELATIVES):
        comma = find(following, lambda token: token.word == ",")
        return any(token.tag in (*FINITE, "VB") for token in following[:comma]) or following[0].word == "but"
    if words[at].word in ("and", "but") and following and following[0].tag in FINITE:  # a second predicate
        first = list(takewhile(lambda token: token.word != ",", reversed(words[:at])))
        return sum(token.tag in FINITE for token in first) == 1 and first[0].tag not in FINITE
    return False


def _parts_phrases(clause: Phrase, at: int) -> bool:
    """A comma does, unless it stands between adjectives, as in "a flat, dry floor"."""
    around = [token.tag for token in clause[max(at - 1, 0) : at + 2]]
    return clause[at].word == "," and not (around[0] == "JJ" and around[-1] == "JJ")


def _completed(part: Phrase, earlier: list[Phrase]) -> Phrase:
    """A later clause borrows its subject, and what follows a colon its lead-in."""
    if len(part) > 1 and part[0].word in _JOINERS and (earlier or part[0].tag == "CC"):
        part = part[1:]
    if not earlier:
        return part
    if part[0].word in _RELATIVES:
        return _last_noun_phrase(earlier[-1]) + part[1:] if len(part) > 1 else part
    if part[0].tag in FINITE:
        return subject_of(earlier[0]) + part
    if part[0].tag != "VB" and not any(token.tag in FINITE for token in part):
        return earlier[-1] + lowered(part)
    return part


def _last_noun_phrase(phrase: Phrase) -> Phrase:
    start = len(phrase)
    while start and phrase[start - 1].tag in (*NOUNS, "JJ", "DT", "CD"):
        start -= 1
        if phrase[start].tag == "DT":
            break
    return phrase[start:]


def _is_signpost(chunk: Phrase) -> bool:
    return " ".join(t.word for t in chunk) in _SIGNPOSTS or all(t.tag in ("RB", "CC") for t in chunk)


def _is_front(chunks: list[Phrase]) -> bool:
    first, second = chunks[:2]
    if first[0].tag == GAP and len(first) == 1:  # "[If it rains], stay in", but not "[Rain], a kind of..."
        return (main_verb(second) < len(second) and second[0].tag not in FINITE) or second[0].tag == "VB"
    return is_adverbial(first)


def _goes_on_as_a_list(main: Phrase, rest: list[Phrase]) -> bool:
    nouns = not any(token.tag in FINITE for chunk in rest for token in chunk)
    last = bool(rest) and any(token.word in ("and", "or") for token in rest[-1][:4])
    return nouns and last and main[-1].tag != GAP and sum(map(len, rest)) <= 12
