"""Several questions for each answer."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from qglight.english.checks import fault_of
from qglight.english.phrases import GAP, Phrase, find, main_verb, text_of, without_asides
from qglight.english.questions import question_word
from qglight.english.words import stems
from qglight.harvesting.authors.rules.candidates import Candidate
from qglight.harvesting.authors.rules.clauses import Clause, clause_of
from qglight.harvesting.authors.rules.rewriting import as_a_term, turned
from qglight.harvesting.authors.rules.signs import SMALL, TITLED, Weights, signs_of
from qglight.harvesting.authors.rules.topics import placed
from qglight.harvesting.item import Item
from qglight.models.writer import Writer
from qglight.text.annotate import Annotator
from qglight.text.example import Question
from qglight.text.rows import Row
from qglight.text.words import plain_words

_A_SOURCE, _AN_ANSWER, _BATCH = 4, 3, 64
_MEASURE = re.compile(r"[-−]?\d[\d.,]* ?(?:°\w?|%|degrees(?: [CF]\w*)?|per ?cent|volts|bar|psi|rpm)")


def write_questions(writer: Writer, answers: Sequence[Candidate]) -> list[list[Item]]:
    """Each answer's most promising few."""
    clauses = [clause_of(answer.statement) for answer in answers]
    sources = [_sources(writer, answer, clause) for answer, clause in zip(answers, clauses, strict=True)]
    examples = list(Annotator(writer.source).examples(chain.from_iterable(sources)))
    beams = iter(writer.write(examples, _A_SOURCE, _BATCH))
    weights = TITLED if writer.source.title else SMALL
    return [
        _items(answer, clause, [question for _ in rows for question in next(beams)], weights)
        for answer, clause, rows in zip(answers, clauses, sources, strict=True)
    ]


def _sources(writer: Writer, answer: Candidate, clause: Clause | None) -> list[Row]:
    """A writer that reads no title gets the answer's clause and its sentence alone, or it would ask about others."""
    if writer.source.title:
        return [Row("", answer.passage.text, answer.answer, answer.span[0], title=answer.passage.heading)]
    return list(
        dict.fromkeys(map(_row, [*([clause.words] if clause else []), without_asides(answer.statement)]))
    )


def _items(answer: Candidate, clause: Clause | None, written: list[Question], weights: Weights) -> list[Item]:
    written.sort(key=lambda question: -question.score)
    ruled = list(turned(clause, answer.words, question_word(written[0].text) == "who")) if clause else []
    if answer.passage.kind == "definition":
        ruled = [as_a_term(question, answer.passage.terms) for question in ruled]
        written = [Question(as_a_term(q.text, answer.passage.terms), q.score) for q in written]
    scores = {_wording(question.text): question.score for question in reversed(written)}
    found, own = dict[str, Item](), clause.words if clause else answer.statement
    quantity = len(answer.words) > 1 and any(token.tag == "CD" for token in answer.words)
    for text in (*ruled, *(question.text for question in written)):
        signs = signs_of(text, text in ruled, scores.get(_wording(text)), answer.statement, own)
        known = {name: value for name, value in signs._asdict().items() if value is not None}
        known |= {"worth": answer.worth, "quantity": quantity, "signs": weights.evidence(signs)}
        item = Item(
            answer.passage, text, answer.answer, answer.span[0], scores=known, dropped=_fault(text, answer)
        )
        found.setdefault(_wording(text), item)
    best = sorted(found.values(), key=lambda item: (bool(item.dropped), -item.scores["signs"]))[:_AN_ANSWER]
    sentence = answer.passage.text[slice(*answer.sentence)]
    return [replace(i, question=placed(i.question, answer), bare=i.question, evidence=sentence) for i in best]


def _fault(question: str, candidate: Candidate) -> str | None:
    text, lead = candidate.passage.text, candidate.passage.lead
    if not question.endswith("?") or _keeps_its_tense(question, candidate.statement):
        return "the question is broken"
    if question.startswith(("When", "Where")) and _MEASURE.fullmatch(candidate.answer):
        return "the question is likely wrong"
    own = stems(text[lead:]) - stems(text[:lead]) - stems(candidate.answer)
    unowned = "any item of the list would answer the question" if lead and not own & stems(question) else None
    return fault_of(question, candidate.answer) or unowned


def _keeps_its_tense(question: str, statement: Phrase) -> bool:
    """As in "Why does ice floats?", where the main verb is copied although "does" has taken its ending."""
    words, verb = plain_words(question), statement[main_verb(statement) :][:1]
    if not verb or verb[0].tag != "VBZ" or verb[0].word in ("is", "has", "does"):
        return False
    return verb[0].word in words[2:] and not {"do", "does", "did"}.isdisjoint(words[:3])


def _wording(question: str) -> str:
    return " ".join(plain_words(question))


def _row(statement: Phrase) -> Row:
    gap, text = find(statement, lambda token: token.tag == GAP), text_of(statement)
    answer = statement[gap].text
    start = len(text_of(statement[: gap + 1])) - len(answer)
    text = text[0].upper() + text[1:] if start and statement[0].text.isalpha() else text
    return Row("", text, answer, start)
