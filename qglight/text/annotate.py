"""From rows to examples: tokens, tags, and the window of text around the answer."""

import hashlib
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice, pairwise
from urllib.parse import unquote

from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Token

from qglight.errors import require
from qglight.text.example import Example, overlapping
from qglight.text.pipelines import tagger, tokenize
from qglight.text.rows import Row, Tagged

VERSION = 1  # part of every cache key: raise it when the same rows would give other examples

_BATCH = 32  # contexts that are tagged together
_RUN_ON = 100  # tokens in a "sentence" that must lack its full stops
_BLANK_LINE = re.compile(r"\n\s*\n")


@dataclass(frozen=True)
class Window:
    """What a model reads of a context.

    Args:
        pipeline: The spaCy pipeline for tokens and tags. `blank:en` needs no download and gives no tags.
        before: Tokens of the context to read before the answer's sentence.
        after: Tokens of the context to read after it.
        max_tokens: A longer source is cut to a window around the answer.
        title: Read the row's title too, which names what the text takes for granted. Only a pretrained core does.
    """

    pipeline: str = "blank:en"
    before: int = 0
    after: int = 0
    max_tokens: int = 100
    title: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        require(min(self.before, self.after) >= 0, "source.before and source.after cannot be negative")
        require(self.max_tokens >= 1, "source.max_tokens must be at least 1")


@dataclass(frozen=True)
class Document:
    """A context's tokens, without white space. `sentences` holds each sentence's first token, then the end."""

    id: str
    starts: list[int]
    ends: list[int]
    pos: list[str]
    entities: list[str]
    sentences: list[int]


class Annotator:
    """Any number of threads may share one, and memory stays flat over any amount of text."""

    def __init__(self, source: Window) -> None:
        self.source = source
        self._sentencizer = Sentencizer()
        with tagger(source.pipeline).borrow() as nlp:
            self._version = f"{nlp.meta['name']} {nlp.meta['version']}"

    def signature(self) -> str:
        """Everything but the rows and spaCy's version that decides the examples. Runs store a hash of this text."""
        window = repr(self.source).replace("Window", "Source", 1) + " title" * self.source.title
        return f"{VERSION} {window} {self._version}"

    def examples(self, rows: Iterable[Row]) -> Iterator[Example]:
        """One example a row, in order. Consecutive rows with one context share its annotation."""
        groups = (list(group) for _, group in groupby(rows, key=lambda row: (row.context, row.tagged)))
        while batch := list(islice(groups, _BATCH)):
            with tagger(self.source.pipeline).borrow() as nlp:
                contexts = (tokenize(nlp, "" if group[0].tagged else group[0].context) for group in batch)
                docs = list(nlp.pipe(contexts, batch_size=_BATCH))
            for doc, group in zip(docs, batch, strict=True):
                context, tagged = group[0].context, group[0].tagged
                document = _pretagged(context, tagged) if tagged else self._document(context, doc)
                for row in group:
                    yield self._example(row, document)

    def _document(self, text: str, doc: Doc) -> Document:
        opens = self._sentencizer.predict([doc])[0]
        tokens = [token for token in doc if not token.is_space]
        starts = [token.idx for token in tokens]
        ends = [token.idx + len(token) for token in tokens]
        sentences = {0, len(tokens)}
        sentences |= {bisect_left(starts, match.end()) for match in _BLANK_LINE.finditer(text)}
        for token in doc:
            if opens[token.i]:
                first = opener = bisect_left(starts, token.idx)
                # spaCy leaves an opening quotation mark or bracket with the sentence before it.
                while 0 < opener < len(tokens) and ends[opener - 1] == starts[opener]:
                    opener -= 1
                sentences.add(opener if all(t.is_punct for t in tokens[opener:first]) else first)
        for opening, closing in pairwise(sorted(sentences)):
            if closing - opening > _RUN_ON:
                sentences.update(
                    at for at in range(opening + 1, closing) if _may_open(tokens[at], tokens[at - 1])
                )
        pos = [token.tag_ or token.pos_ for token in tokens]
        return Document(_digest(text), starts, ends, pos, [t.ent_type_ for t in tokens], sorted(sentences))

    def _example(self, row: Row, document: Document) -> Example:
        answer_end = row.answer_start + len(row.answer)
        answer = overlapping(document.starts, document.ends, row.answer_start, answer_end)
        opening = document.sentences[bisect_right(document.sentences, answer.start) - 1]
        closing = document.sentences[bisect_left(document.sentences, answer.stop)]
        wanted = range(
            max(opening - self.source.before, 0), min(closing + self.source.after, len(document.ends))
        )
        window = _window(wanted, answer, self.source.max_tokens)

        keep = slice(window.start, window.stop)
        offset = document.starts[window.start]
        return Example(
            id=row.id,
            text=row.context[offset : document.ends[window[-1]]],
            offset=offset,
            starts=[start - offset for start in document.starts[keep]],
            ends=[end - offset for end in document.ends[keep]],
            pos=document.pos[keep],
            entities=document.entities[keep],
            answer_start=row.answer_start - offset,
            answer_end=answer_end - offset,
            sentence_start=document.starts[max(opening, window.start)] - offset,
            sentence_end=document.ends[min(closing, window.stop) - 1] - offset,
            paragraph_id=document.id,
            question=row.question,
            question_words=tagger(self.source.pipeline).words(row.question),
            title=readable(row.title) if self.source.title else "",
        )


def readable(title: str) -> str:
    """SQuAD's titles are the ends of Wikipedia's addresses, such as "Bill_%26_Melinda_Gates_Foundation"."""
    return title if " " in title else unquote(title).replace("_", " ")


def _may_open(token: Token, previous: Token) -> bool:
    """In text without full stops, a capital opens a sentence if it is on a word like "The", or on a new line."""
    on_new_line = any("\n" in space.text for space in token.doc[previous.i + 1 : token.i])
    return token.is_title and (on_new_line or (token.is_stop and len(token) > 1 and not previous.is_punct))


def _window(wanted: range, answer: range, limit: int) -> range:
    """At most `limit` of the wanted tokens, centred on the answer, which itself is never cut."""
    size = min(len(wanted), max(limit, len(answer)))
    start = answer.start - (size - len(answer)) // 2
    start = min(max(start, wanted.start), wanted.stop - size)
    return range(start, start + size)


def _pretagged(text: str, tagged: Tagged) -> Document:
    spans = [match.span() for match in re.finditer("[^ ]+", text)]
    starts, ends = [start for start, _ in spans], [end for _, end in spans]
    return Document(_digest(text), starts, ends, tagged.pos, tagged.entities, [0, len(spans)])


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
