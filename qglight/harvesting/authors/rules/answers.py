"""From passages to the answers worth asking about."""

import re
from collections.abc import Iterator, Sequence

from qglight.documents import Passage
from qglight.english.phrases import FINITE, Phrase, text_of, with_a_verb
from qglight.english.spans import completed, ends_a_list, is_whole
from qglight.errors import InputError, require
from qglight.harvesting.authors.rules.candidates import Candidate
from qglight.harvesting.authors.rules.subjects import Subjects, with_subject
from qglight.harvesting.authors.rules.topics import topic_of
from qglight.harvesting.tagging import sentences_of, tagged
from qglight.models.selector import Selection, Selector, Sentence, sentences_in
from qglight.text.example import overlapping

_MIN_WORDS = 4
_MIN_WORTH, _MIN_NAMED_WORTH = 0.2, 0.01  # a name or a figure is a fair second choice
_REFERS = re.compile(r"(?:^See|^Refer to|, see)\b|\b[Ff]or (?:more|further) (?:info|detail)")


def choose_answers(selector: Selector, passages: Sequence[Passage]) -> list[Candidate]:
    """Each passage's answers, in the text's order."""
    sentences = list(map(sentences_of, passages))
    titles = {title: None for passage in passages for title in passage.titles[::-1]}
    headings = {
        title: found for title in titles for found in list(sentences_in(title, [(0, len(title))]))[:1]
    }
    everything = [*headings.values(), *(sentence for group in sentences for sentence in group)]
    read = tagged(selector, everything)
    phrases = {title: next(read)[0] for title in headings}

    candidates = list[Candidate]()
    for passage, group in zip(passages, sentences, strict=True):
        above = [phrases[title] for title in passage.titles[::-1] if title in phrases]
        subjects, topic = Subjects(above), topic_of(above)
        for _ in group:
            candidates += (found._replace(topic=topic) for found in _answers(passage, *next(read), subjects))
    return candidates


def given_answer(selector: Selector, passage: Passage, span: tuple[int, int]) -> Candidate:
    """The whole words that `span` touches, as an answer."""
    titles = [sentence for title in passage.titles[::-1] for sentence in sentences_of(Passage(title, ""))]
    above = [phrase for phrase, _, _ in tagged(selector, titles)]
    subjects = Subjects(above)
    for phrase, sentence, _ in tagged(selector, sentences_of(passage)):
        vague, full = subjects.meant(phrase := with_a_verb(phrase))
        if words := overlapping(sentence.starts, sentence.ends, *span):
            require(not passage.text[sentence.ends[-1] : span[1]].strip(), "choose words within one sentence")
            while words and phrase[words[-1]].text in ".,;:":
                words = words[:-1]
            require(words and len(words) < len(phrase) - 1, "choose some words of the sentence, and not all")
            span, whole = (
                (sentence.starts[words[0]], sentence.ends[words[-1]]),
                (sentence.starts[0], sentence.ends[-1]),
            )
            statement, answer = with_subject(phrase, words, vague, full), phrase[words.start : words.stop]
            return Candidate(passage, span, whole, statement, answer, 1, topic_of(above))
    raise InputError("choose some words of the passage")


def _answers(
    passage: Passage, phrase: Phrase, sentence: Sentence, selection: Selection, subjects: Subjects
) -> Iterator[Candidate]:
    phrase = with_a_verb(phrase)
    vague, full = subjects.meant(phrase)
    has_verb = any(token.tag in (*FINITE, "VB") for token in phrase)
    if len(phrase) < _MIN_WORDS or phrase[-1].text == "?" or not has_verb or _REFERS.search(text_of(phrase)):
        return
    if passage.cells and not any(
        c.start <= sentence.starts[0] < sentence.ends[-1] <= c.span[1] for c in passage.cells
    ):
        return  # of a row, only the sentences within a cell are prose
    for words, worth in sorted(selection.spans, key=lambda span: span.words.start):
        words = completed(phrase, words)
        span, answer = (sentence.starts[words[0]], sentence.ends[words[-1]]), phrase[words.start : words.stop]
        said = any(token.text[-1].isalnum() for token in answer) and len(words) < len(phrase) - 1
        wanted = worth >= (_MIN_NAMED_WORTH if answer[-1].tag in ("NNP", "CD") else _MIN_WORTH)
        alone = is_whole(passage.text, *span) and not ends_a_list(phrase, words)
        if said and wanted and alone and span[0] >= passage.lead:
            statement = with_subject(phrase, words, vague, full)
            whole = sentence.starts[0], sentence.ends[-1]
            yield Candidate(passage, span, whole, statement, answer, worth)
