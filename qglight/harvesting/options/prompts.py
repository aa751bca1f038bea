"""What qglight:options reads. Its training rows are made here too, so that it is asked as it was taught."""

from qglight.text.rows import Row

SEPARATOR = " | "  # between the options that it writes
_BEFORE, _AFTER = 16, 8  # words of the evidence around the answer


def for_options(question: str, answer: str, evidence: str) -> Row:
    before, found, after = evidence.partition(answer)
    before_words, after_words = before.split(), after.split()
    near = (
        [*before_words[-_BEFORE:], "_", *after_words[:_AFTER]] if found else before_words[: _BEFORE + _AFTER]
    )
    return _row("Wrong answers", question, answer, " ".join(near))


def for_statement(question: str, answer: str) -> Row:
    return _row("As a statement", question, answer, "")


def _row(task: str, question: str, answer: str, evidence: str) -> Row:
    return Row("", f"{question} {answer} {evidence}".rstrip(), answer, len(question) + 1, title=task)
