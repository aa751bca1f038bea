"""The second stage: several questions for each answer."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from qglight.harvesting.candidates import Candidate
from qglight.harvesting.checks import fault_in
from qglight.harvesting.clauses import clause_of
from qglight.harvesting.phrases import GAP, Phrase, find, text_of, without_asides
from qglight.harvesting.rewriting import turned
from qglight.models.writer import Writer
from qglight.text.annotate import Annotator
from qglight.text.questions import plain_words, question_word
from qglight.text.rows import Row

_A_SOURCE, _AN_ANSWER, _BATCH = 4, 5, 64


def write_questions(writer: Writer, answers: Sequence[Candidate]) -> list[list[Candidate]]:
    """Each answer's candidates, of which at most a few are not dropped at sight.

    The writer reads the sentence alone, so it cannot ask about the one before, and then the answer's clause.
    """
    clauses = [clause_of(answer.statement) for answer in answers]
    sources = [
        list(
            dict.fromkeys(map(_row, [*([clause.words] if clause else []), without_asides(answer.statement)]))
        )
        for answer, clause in zip(answers, clauses, strict=True)
    ]
    examples = list(Annotator(writer.source).examples(chain.from_iterable(sources)))
    beams, groups = iter(writer.write(examples, _A_SOURCE, _BATCH)), []
    for answer, clause, rows in zip(answers, clauses, sources, strict=True):
        written = [
            question.text
            for rank in zip_longest(*(next(beams) for _ in rows))
            for question in rank
            if question
        ]
        person = question_word(written[0]) == "who"
        questions = [*(turned(clause, answer.words, person) if clause else ()), *written]
        distinct = {tuple(plain_words(question)): question for question in reversed(questions)}
        asked = [replace(answer, question=q) for q in dict.fromkeys(questions) if q in distinct.values()]
        checked = [candidate.drop(fault_in(candidate)) for candidate in asked]
        groups.append(sorted(checked, key=lambda candidate: bool(candidate.dropped))[:_AN_ANSWER])
    return groups


def _row(statement: Phrase) -> Row:
    gap, text = find(statement, lambda token: token.tag == GAP), text_of(statement)
    answer = statement[gap].text
    start = len(text_of(statement[: gap + 1])) - len(answer)
    text = text[0].upper() + text[1:] if start and statement[0].text.isalpha() else text
    return Row("", text, answer, start)
