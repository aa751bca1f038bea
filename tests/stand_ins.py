"""Models of a few lines each, for tests whose subject is not the real ones.

conftest.py puts them in the place of the bundled ones, in every `Harvester` that names no other.
Run as a program, this file is the `qglight` command with them in place.
"""

import re
import sys
from contextlib import contextmanager
from unittest.mock import patch
from zlib import crc32

from qglight.cli import main
from qglight.documents import sentence_spans
from qglight.english.words import stems
from qglight.harvesting import harvester
from qglight.harvesting.authors.learned import LearnedAuthor
from qglight.harvesting.options.maker import Models, open_models
from qglight.models.folder import AUTHOR
from qglight.models.judge import Verdict
from qglight.models.judging import open_judge
from qglight.models.runtimes import open_writer
from qglight.models.selector import Selection, Span, stretches_in
from qglight.text.annotate import Window
from qglight.text.example import Question, overlapping

COMMAND = [sys.executable, __file__]


class LastSelector:
    """One answer a sentence: its last figure, or else its last name, or else its last word."""

    patterns = (r"-?\d+(?:[.,]\d+)*(?: [a-z]+(?=\.))?", r"(?<= )[A-Z]\w+(?: [A-Z]\w+)*", r"\w+")

    def select(self, passages):
        return [
            [
                self._selection(p.text, sentence)
                for stretch in stretches_in(p)
                for sentence in stretch.sentences
            ]
            for p in passages
        ]

    def _selection(self, text, sentence):
        _, starts, ends = sentence
        found = (list(re.compile(pattern).finditer(text, starts[0], ends[-1])) for pattern in self.patterns)
        last = next(filter(None, found), [])[-1:]
        return Selection(sentence, [], [Span(overlapping(starts, ends, *one.span()), 0.9) for one in last])


class EchoWriter:
    """The answer's sentence with "what" in its place: "The Suez Canal opened in what?"."""

    source = Window()

    def write(self, examples, count, batch_size):
        return [[Question(self._echo(example), 0.0)] for example in examples]

    def _echo(self, example):
        before = example.text[example.sentence_start : example.answer_start]
        after = example.text[example.answer_end : example.sentence_end].rstrip(".!? ")
        return f"{before}{'what' if before else 'What'}{after}?"


class WordJudge:
    """From 0.9 to 1 if the question has two content words or more, all in the answer's sentence, or else 0.1."""

    def verdicts(self, asked):
        return [Verdict(self._quality(one), "vague") for one in asked]

    def _quality(self, asked):
        sentences = (asked.context[a:b] for a, b in sentence_spans(asked.context) if asked.answer[0] < b)
        words = stems(asked.question)
        sound = len(words) >= 2 and words <= stems(next(sentences, ""))
        return 0.9 + crc32(ascii(asked.question).encode()) % 100 / 1000 if sound else 0.1


class EchoProposer:
    """It has no options of its own, and makes a statement by putting the answer in the place of "what"."""

    def wrong(self, row, banned):
        return {}

    def statement(self, row):
        question = row.context[: row.answer_start].rstrip("? ")
        return re.sub(r"\b[Ww]hat\b", lambda _: row.answer, question, count=1) + "."


class WordReader:
    """A claim follows if the premise has all its words."""

    def entails(self, premise, claim):
        return float(frozenset() < stems(claim) <= stems(premise))

    def is_place(self, name):
        return 0.0


@contextmanager
def standing_in(author=True, judge=True):
    """A `Harvester` that is made within has these stand-ins, and the real models for the rest."""

    def opened_writer(name, *how):
        return EchoWriter() if author and name == AUTHOR else open_writer(name, *how)

    def opened_judge(folder, *how):
        return WordJudge() if judge and folder is None else open_judge(folder, *how)

    def learned(selector, writer, folder):
        return LearnedAuthor(LastSelector() if isinstance(writer, EchoWriter) else selector, writer, folder)

    def opened_models():
        return Models(EchoProposer(), WordReader()) if author else open_models()

    openers = {"open_writer": opened_writer, "open_judge": opened_judge, "open_models": opened_models}
    with patch.multiple(harvester, LearnedAuthor=learned, **openers):
        yield


if __name__ == "__main__":
    with standing_in():
        sys.exit(main(sys.argv[1:]))
