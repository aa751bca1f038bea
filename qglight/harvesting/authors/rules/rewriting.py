"""Turning a clause round into a question by rule.

Such a question keeps the clause's words, so it is grammatical where a small writer's often is not: on an
instruction, a reason, or a verb in the present tense. It is one more candidate for the judge.
"""

import re
from collections.abc import Iterator, Sequence

from qglight.english.phrases import FINITE, GAP, NOUNS, Phrase, Token, find, has_gap, main_verb, text_of
from qglight.harvesting.authors.rules.clauses import Clause
from qglight.harvesting.authors.rules.verbs import from_past, from_singular, singular

_DO = {"VBZ": "does", "VBP": "do", "VBD": "did"}
_REACH = 6  # words from the verb to an answer that "what" can stand for
_BE = ("is", "are", "was", "were")
_TIME = r"(?:second|minute|hour|day|week|month|year|decade|fortnight)s?|centur(?:y|ies)"
_DATE = (
    r"\b(?:1[0-9]|20)\d\ds?\b(?! ?[°%]| (?!and |or |to )[a-z])"  # a year, and not "1200 degrees"
    r"|\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?\b|\b[ap]\.?m\b|\d:\d\d|\b(?:Jan|Febr)uary\b"
    r"|\b(?:March|April|May|June|July|August|(?:Septem|Octo|Novem|Decem)ber|noon|midnight|spring|summer|autumn|winter)\b"
)
# The first pattern that the answer matches, with the preposition before it, gives the question's opening.
_OPENINGS = {
    r"(?i:because|since|so|in order|due to|owing to)\b|to VB": "why",
    r"(?i:by) \w+ing\b|(?i:through|via|using)\b": "how",
    r"(?i:every|once an?|twice|\w+ times an?|(?:annual|dai|week|month|year|quarter)ly)\b": "how often",
    r"(?i:(?:only )?(?:if|when|after)|whenever|before|as soon as|within|during|while|no later)\b|(?i:once) ": "when",
    r"(?i:until)\b": "until when",
    rf"(?i:for) (?:\S+ ){{1,4}}(?:{_TIME})$": "how long",
    rf"(?i:in|on|at|by) (?:\S+ ){{0,5}}(?:{_DATE}|(?:{_TIME})\b)": "when",
    r"(?i:in|inside|on|at|under|near|behind|beneath|above|below|between|along|outside)\b": "where",
}
# After these, a preposition or "to" belongs to the verb, and says neither where nor why.
_BOUND = re.compile(
    r"(?:depend|rel[yi]|base|focus|result|consist|specialis|involve|participat|look|aim|need|want|ha[sv]|tend|tr[yi]"
    r"|used$|function|serv(?:e|es|ed)$|expect|trust|requir|allow|able|agree|ask|encourag|begin|continu|fail|seem|appear|likely|free)"
)
_NUMBER = r"(?i:(?:about|around|roughly|nearly|only|at least|at most|up to|more than|less than|over) )?"
_DURATION = re.compile(rf"{_NUMBER}\S+(?: \S+){{0,2}} (?:{_TIME})")


def turned(clause: Clause, answer: Phrase, person: bool) -> Iterator[str]:
    """The clause's questions, the likeliest first. `person` says that the answer is one."""
    front, main = clause
    gap, verb = find(main, lambda token: token.tag == GAP), 0 if main[0].tag == "VB" else main_verb(main)
    if main[0].tag in ("IN", "WRB") or (main[0].tag == "RB" and main[1:] and main[1].tag == "IN"):
        found = []  # no main clause
    elif has_gap(front):
        movable = len(front) <= 2 and verb < len(main)
        found = _about_the_predicate(main + front, verb, answer, person) if movable else []
    elif answer[0].tag in FINITE and gap:
        auxiliary = _DO.get(answer[0].tag)
        acts = auxiliary and verb == len(main) and answer[0].word not in (*_BE, "has", "have")
        found = [f"what {auxiliary} {text_of(main[:gap])} do"] if acts else []
    elif answer[0].tag == "VB" and not gap:
        found = ["what should you do"] if front else []
    elif gap < verb:
        found = _about_the_subject(main, gap, verb, answer, person)
    else:
        found = _about_the_predicate(main, verb, answer, person)
    for question in found:
        question = f"{question} {'' if has_gap(front) else text_of(front)}".strip()
        yield f"{question[0].upper()}{question[1:]}?"


def as_a_term(question: str, terms: Sequence[str]) -> str:
    """A glossary gives its nouns no article, and "What is weir?" is no English."""
    term = next((term for term in terms if question.lower() == f"what is {term.lower()}?"), None)
    return f"What does the term {question[8:-1]} mean?" if term and question[8].islower() else question


def _about_the_subject(main: Phrase, gap: int, verb: int, answer: Phrase, person: bool) -> list[str]:
    before, between, predicate = main[:gap], main[gap + 1 : verb], main[verb:]
    if not predicate or [token.tag for token in before] not in ([], ["DT"]):
        return []
    if answer[-1].tag == "CD" and between and between[0].tag in (*NOUNS, "JJ"):
        return [f"how many {text_of(between + predicate)}"]
    if any(token.tag != "RB" for token in between):
        return []
    if predicate[0].tag == "VBP" and predicate[0].word != "are":  # "what" is singular
        verbs = [0, *(at for at in range(1, len(predicate)) if _is_second_verb(predicate, at))]
        predicate = [
            t._replace(text=singular(t.word)) if at in verbs else t for at, t in enumerate(predicate)
        ]
    return [f"{'who' if person else 'what'} {text_of(between + predicate)}"]


def _is_second_verb(predicate: Phrase, at: int) -> bool:
    joined = (
        predicate[at - 1].tag == "CC" and predicate[at].tag in ("VB", "VBP") and predicate[at].word != "are"
    )
    return joined and not any(token.tag in (*FINITE, "VB") for token in predicate[1:at])


def _about_the_predicate(main: Phrase, verb: int, answer: Phrase, person: bool) -> list[str]:
    gap = find(main, lambda token: token.tag == GAP)
    subject, before, after = main[:verb], main[verb:gap], main[gap + 1 :]
    for loose in (["only"], ["in", "order"]):
        if [token.word for token in before[-len(loose) :]] == loose:
            before = before[: -len(loose)]
    if measure := _about_a_measure(subject, before, answer):
        return [measure]
    if subject[:1] and subject[0].tag == "EX":
        return []
    if not before or _is_embedded(before) or not (inverted := _inverted(subject, before)):
        return []
    if before[-1].tag in ("DT", "PRP$") and len(before) > 1:
        inverted, before = inverted[:-1], before[:-1]
    if answer[-1].tag == "CD" and after and after[0].tag in ("NNS", "JJ"):
        counted = find(after, lambda token: token.tag not in ("JJ", *NOUNS))
        return [f"how many {text_of(after[:counted] + inverted + _kept(after[counted:]))}"]
    if amount := _about_an_amount(answer, after, inverted):
        return [amount]
    if (before[-1].tag == "JJ" and answer[0].tag in NOUNS) or (after and after[0].tag in NOUNS):
        return []  # the answer is only part of a phrase

    rest, said = _kept(after), text_of(answer)
    opens = answer[0].tag in ("IN", "TO", "WRB", "RB") or before[-1].tag not in ("IN", "TO")
    adverbial = said if opens else f"{before[-1].word} {said}"
    if [token.tag for token in answer[:2]] == ["TO", "VB"]:
        adverbial = "to VB"
    copula = before[-1].word in _BE
    bound = copula or any(_BOUND.match(token.word) for token in before[-(1 if opens else 3) :])
    opening = next((found for pattern, found in _OPENINGS.items() if re.match(pattern, adverbial)), None)
    measured = any(token.tag == "CD" for token in answer[:2]) and answer[-1].tag != "NNP"
    if ((bound or measured) and opening == "where") or (bound and adverbial == "to VB"):
        opening = None
    questions = [f"{opening} {text_of((inverted if opens else inverted[:-1]) + rest)}"] if opening else []
    if before[-1].word == "that":
        inverted = inverted[:-1]
    if adverbial == "to VB" and bound and not copula:
        inverted, answer = [*inverted, answer[0]], answer[1:]
    if _DURATION.fullmatch(said) and opens and not opening and not copula:
        questions.append(f"how long {text_of(inverted + rest)}")
    elif len(before) > _REACH or any(token.tag == "CC" for token in before):
        pass  # "what" cannot be pulled out from there
    elif copula and answer[0].tag == "JJ" and answer[-1].tag not in NOUNS:
        pass  # a quality says nothing of what a thing is
    elif answer[0].tag == "VB":
        questions.append(f"what {text_of([*inverted, Token('do', 'VB'), *rest])}")
    elif before[-1].tag in (*NOUNS, "CC"):  # the verb has its object already
        pass
    elif answer[0].tag == "WRB" or (
        answer[0].tag not in ("IN", "TO", "VBN", *FINITE) and not (opening and opens)
    ):
        questions.append(f"{_asking_for(answer, person, copula)} {text_of(inverted + rest)}")
    return questions


def _about_a_measure(subject: Phrase, before: Phrase, answer: Phrase) -> str:
    """For "has a capacity of [40 litres]" and "pays a bonus of [$200]"."""
    article = find(before, lambda token: token.word in ("a", "an"))
    verbs, name = before[:article], before[article + 1 : -1]
    figure = any(token.tag == "CD" or token.text[-1].isdigit() for token in answer[:3])
    if not (subject and verbs and name and figure and before[-1].word == "of") or len(verbs) > 2:
        return ""
    if any(token.tag not in (*NOUNS, "JJ") for token in name) or verbs[-1].word in _BE:
        return ""
    tense = "was" if verbs[0].tag == "VBD" else "is"
    if verbs[0].word in ("has", "have", "had") and len(verbs) == 1:
        return f"what {tense} the {text_of(name)} of {text_of(subject)}"
    asking = _asking_for(answer, person=False, copula=False).partition(" many")[0]
    return (
        f"{'what' if asking == 'how' else asking} {tense} the {text_of(name)} that {text_of(subject + verbs)}"
    )


def _about_an_amount(answer: Phrase, after: Phrase, inverted: Phrase) -> str:
    """For "[ten days] of leave", "[ten days of leave]" and "[ten days] in advance"."""
    words = answer + after
    unit = find(answer, lambda token: token.tag == "CD") + 1
    if (
        unit > min(3, len(answer) - 1)
        or words[unit].tag not in ("NN", "NNS")
        or inverted[-1].tag in ("IN", "TO")
    ):
        return ""
    following = [token.word for token in words[unit + 1 : unit + 3]]
    if following == ["in", "advance"]:
        return f"how far in advance {text_of(inverted)}"
    end = find(words, lambda token: token.tag not in (*NOUNS, "JJ", "VBN", "VBG"), unit + 2)
    thing = words[unit + 2 : end]
    if following[:1] != ["of"] or not thing or thing[-1].tag != "NN":
        return ""
    return f"how much {text_of(thing + inverted + _kept(words[max(end, len(answer)) :]))}"


def _is_embedded(before: Phrase) -> bool:
    """Whether another clause has begun between the verb and the answer, so that the answer belongs to that."""
    between = before[1:-1] if before[-1].word == "that" else before[1:]
    return any(
        token.tag in (*FINITE, "WDT", "WP", "WRB") or token.word in ("that", "if") for token in between
    )


def _asking_for(answer: Phrase, person: bool, copula: bool) -> str:
    said = text_of(answer)
    if copula:
        return "who" if person else "what"
    if _DURATION.fullmatch(said):
        return "how long"
    if re.match(rf"{_NUMBER}[$€£]", said):
        return "how much"
    if [token.tag for token in answer[-2:]] == ["CD", "NNS"] and re.fullmatch(rf"{_NUMBER}\S+ \S+", said):
        return f"how many {answer[-1].text}"
    return "who" if person else "what"


def _kept(after: Phrase) -> Phrase:
    """What follows the answer, if it belongs to the verb and not to the answer."""
    if not after or after[0].tag not in ("IN", "TO", "WRB", "RP", "RB") or after[0].word in ("of", "that"):
        return []
    return after[: find(after, lambda token: token.word in ("because", "but"))]


def _inverted(subject: Phrase, predicate: Phrase) -> Phrase:
    """The auxiliary, the subject and the rest. It is empty if the verb's plain form is not known."""
    verb, *rest = predicate
    if not subject:
        advice = [Token("should", "MD"), Token("you", "PRP"), verb._replace(spaced=True), *rest]
        return advice if verb.tag == "VB" else []
    perfect = verb.word in ("has", "have", "had") and any(token.tag == "VBN" for token in rest[:2])
    if verb.tag == "MD" or verb.word in _BE or perfect or verb.word in ("does", "do", "did"):
        return [verb, *subject, *rest]
    plain = {"VBZ": from_singular, "VBD": from_past}.get(verb.tag, str)(verb.word)
    if verb.tag not in _DO or not plain or verb.word in ("called", "named", "termed"):  # often participles
        return []
    return [Token(_DO[verb.tag], verb.tag), *subject, Token(plain, "VB"), *rest]
