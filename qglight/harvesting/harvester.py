"""Passages in, checked and scored pairs out."""

import hashlib
import logging
import math
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from qglight import __version__
from qglight.errors import InputError, require
from qglight.harvesting.answers import choose_answers
from qglight.harvesting.journal import Found, Journal, Pair
from qglight.harvesting.markdown import plain_text
from qglight.harvesting.passages import (
    Passage,
    Problem,
    find_files,
    is_document,
    read_passages,
    text_passages,
)
from qglight.harvesting.writers import WRITERS, output_format
from qglight.io.files import as_cell
from qglight.models.folder import SHIPPED, describe_model, load_model
from qglight.models.generator import open_model, write_all
from qglight.models.selector import SpanSelector
from qglight.models.verifier import DEFAULT_VERIFIER, Verifier
from qglight.progress import progress
from qglight.text.annotate import Annotator
from qglight.text.questions import contains_answer
from qglight.text.rows import Row

__all__ = ["Pair", "harvest"]

log = logging.getLogger(__name__)

_PASSAGES_A_CHUNK = 64


@dataclass(frozen=True)
class Options:
    model: str | Path | None = None
    verify: str | None = None
    per_passage: int | None = None
    count: int | None = None
    device: str | None = None

    def __post_init__(self) -> None:
        for name in ("per_passage", "count"):
            require(getattr(self, name) is None or getattr(self, name) >= 1, f"{name} must be at least 1")


class Harvester:
    def __init__(self, options: Options) -> None:
        self.options, self.model = options, open_model(options.model, device=options.device)
        shipped = self.model if options.model is None else load_model(SHIPPED)
        self.selector = SpanSelector.load(shipped.core)  # type: ignore[arg-type]
        self.annotator = Annotator(self.model.source)
        self.verifier = Verifier(options.verify, self.model.core.device) if options.verify else None
        self.lost = 0  # documents that could not be read, or not to their end

    def fill(self, journal: Journal, items: Iterable[Passage | Problem]) -> None:
        """Go on from wherever the journal got to."""
        if done := journal.passage_count:
            log.info(f"Resuming after {done:,} passages")
        passages = iter(progress(islice(self._reporting(items), done, None), "Harvest", unit="passage"))
        while chunk := list(islice(passages, _PASSAGES_A_CHUNK)):
            dropped = Counter[str]()
            journal.add(
                zip(chunk, self._pairs(chunk, dropped), strict=True), dropped, self.options.per_passage
            )
        if journal.pair_count < (self.options.count or 1):
            log.warning(f"Fewer pairs than wanted: the text has no more. {account(journal)}")

    def _reporting(self, items: Iterable[Passage | Problem]) -> Iterator[Passage]:
        for item in items:
            if isinstance(item, Passage):
                yield item
            else:
                log.warning(item.message)
                self.lost += item.lost

    def _pairs(self, passages: Sequence[Passage], dropped: Counter[str]) -> list[list[Found]]:
        plain = [plain_text(p.text) if p.markdown else (p.text, range(len(p.text))) for p in passages]
        candidates = []
        for number, answers in enumerate(choose_answers(self.selector, [text for text, _ in plain])):
            text, places = plain[number]
            for start, end, likelihood in answers:
                if places[end - 1] - places[start] != end - 1 - start:
                    dropped["the answer has markup inside it"] += 1
                elif as_cell(text[start:end]) != text[start:end]:  # it could not be written to CSV as it is
                    dropped["the answer starts like a formula"] += 1
                else:
                    candidates.append((number, Row("", text, text[start:end], start), likelihood))

        with self.annotator.forgetting():
            examples = list(self.annotator.examples(row for _, row, _ in candidates))
        asked = []
        for (number, row, likelihood), [question] in zip(
            candidates, write_all(self.model, examples, 1, 64), strict=True
        ):
            if contains_answer(question.text, row.answer):
                dropped["the question contains its answer"] += 1
            else:
                asked.append((number, row, question.text, rank(likelihood, question.score)))
        if self.verifier:
            passed = self.verifier.passes([(row, question) for _, row, question, _ in asked])
            dropped["the QA model gave another answer"] += passed.count(False)
            asked = [item for item, passes in zip(asked, passed, strict=True) if passes]

        found: list[list[Found]] = [[] for _ in passages]
        for number, row, text, score in asked:
            found[number].append((row.answer, plain[number][1][row.answer_start], text, score))
        return found


def rank(answer: float, question: float) -> float:
    """A pair's score, from the log-probability of its answer and the search score of its question."""
    return round(math.exp((answer + 4 * question) / 5), 4)


def harvest(
    *paths: str | Path,
    texts: Iterable[str] = (),
    count: int | None = None,
    per_passage: int | None = None,
    verify: bool | str = False,
    model: str | Path | None = None,
    device: str | None = None,
) -> Iterator[Pair]:
    """Question-answer pairs from text, Markdown and JSON-lines files, from folders of them, and from `texts`.

    A document that cannot be read is named in the log, and the rest go on.

    Args:
        count: Give only the best so many pairs, spread over the text.
        per_passage: Keep at most so many pairs a paragraph.
        verify: Keep a pair only if a QA model recovers its answer. A string names that model.
        model: The model that writes the questions. By default, the shipped one.
    """
    verifier = DEFAULT_VERIFIER if verify is True else verify or None
    harvester, files = Harvester(Options(model, verifier, per_passage, count, device)), _documents(paths)
    given = (
        text_passages(f"text {n}", text)
        for n, text in enumerate([texts] if isinstance(texts, str) else texts, 1)
    )
    with _opened(None, "") as journal:
        harvester.fill(journal, chain.from_iterable(chain(map(read_passages, files), given)))
        yield from (pair for _, pair in journal.pairs(count))


def harvest_to_file(paths: Sequence[Path], output: Path, kind: str | None, options: Options) -> int:
    """Write the pairs to `output`, and return how many documents could not be read."""
    write = WRITERS[output_format(output, kind)]
    require(output.resolve() not in {path.resolve() for path in paths}, "--output would overwrite an input")
    files = _documents(paths)
    inside = [file for file in files if output.resolve() in (file.resolve(), *file.resolve().parents)]
    require(not inside, f"{output} is among the documents to read: choose an --output outside their folder")
    harvester, partial = Harvester(options), output.with_name(f".{output.name}.partial")
    output.parent.mkdir(parents=True, exist_ok=True)
    with _opened(partial, _fingerprint(files, options)) as journal:
        harvester.fill(journal, chain.from_iterable(map(read_passages, files)))
        write(output, journal, options.count)
        log.info(
            f"{account(journal)}\nWrote {min(options.count or math.inf, journal.pair_count):,} to {output}"
        )
    partial.unlink()
    return harvester.lost


def account(journal: Journal) -> str:
    lines = [f"{journal.passage_count:,} passages gave {journal.pair_count:,} pairs"]
    return "\n".join(lines + [f"  {count:,} dropped: {reason}" for reason, count in journal.dropped.items()])


def _documents(paths: Sequence[str | Path]) -> list[Path]:
    files = find_files(paths)
    if others := [file for file in files if not is_document(file)]:
        log.warning(
            f"{len(others):,} files are left out, being neither text, Markdown nor JSON lines (first: {others[0]})"
        )
    return list(filter(is_document, files))


def _fingerprint(files: Sequence[Path], options: Options) -> str:
    model = sorted(describe_model(options.model or SHIPPED)[0].iterdir())
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in (*files, *model)]
    return hashlib.sha256(
        ascii([__version__, stamps, options.verify, options.per_passage]).encode()
    ).hexdigest()


@contextmanager
def _opened(path: Path | None, fingerprint: str) -> Iterator[Journal]:
    try:
        with closing(Journal(path, fingerprint)) as journal:
            yield journal
    except sqlite3.DatabaseError as error:  # a full disk, a damaged file, or another harvest's lock
        raise InputError(f"cannot keep the work in {path or 'a temporary file'}: {error}") from error
