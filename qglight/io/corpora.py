"""Two research corpora with layouts of their own: MS MARCO 1.1 and the parallel files of NQG++."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from qglight.errors import InputError
from qglight.io.files import read_lines, without_blank_end
from qglight.text.answers import locate
from qglight.text.rows import Rejected, Row, Tagged, make_row

NQG_SUFFIX = ".source.txt"

_TREEBANK = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"}
_TREEBANK |= {"``": '"', "''": '"'}


class Checked(dict[str, Any]):
    """The record of a row that its own layout has already checked."""

    def __init__(self, row: Row | Rejected) -> None:
        names = ("id", "context", "answer", "answer_start", "question")
        super().__init__({name: getattr(row, name, None) for name in names})
        self.row = row


def is_marco(record: Mapping[str, Any]) -> bool:
    return {"query", "passages"} <= record.keys()


def marco_row(record: Mapping[str, Any], number: int, *, questions: bool) -> Row | Rejected:
    """Keep a row if one of its answers is a span of a selected passage, ignoring case and a final stop."""
    identifier = str(record.get("query_id", number))
    selected, answers = _selected(record["passages"]), record.get("answers") or []
    answers = [answers] if isinstance(answers, str) else answers
    if selected is None:
        return Rejected(identifier, "the passages lack MS MARCO's passage_text and is_selected")
    if not _all_text(answers):
        return Rejected(identifier, "the answers are not a list of texts")
    answers = [text for answer in answers if (text := answer.strip().rstrip(". "))]

    if not answers:
        return Rejected(identifier, "the query has no answer")
    if all(answer.lower() in ("yes", "no") for answer in answers):
        return Rejected(identifier, "the answer is yes or no", answers[0])
    if not selected:
        return Rejected(identifier, "no passage is selected", answers[0])
    for answer in answers:
        for passage in selected:
            if locate(passage, answer):
                fields = {"id": identifier, "context": passage, "answer": answer, "question": record["query"]}
                return make_row(fields, number, questions=questions)
    return Rejected(identifier, "the answer is not a span of a selected passage", answers[0])


def _selected(passages: Any) -> list[str] | None:
    """The hub stores parallel lists, and the original files a list of objects. Anything else gives None."""
    try:
        if isinstance(passages, Mapping):
            marked = list(zip(passages["passage_text"], passages["is_selected"], strict=True))
        else:
            marked = [(passage["passage_text"], passage.get("is_selected")) for passage in passages]
    except (KeyError, TypeError, ValueError):
        return None
    texts = [text for text, selected in marked if selected and selected != "0"]
    return texts if _all_text(texts) else None


def _all_text(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def nqg_rows(source: Path) -> Iterator[Row | Rejected]:
    """Read NAME.source.txt with NAME.target.txt, .bio, .case, .pos and .ner beside it, a row a line."""
    stem = source.name.removesuffix(NQG_SUFFIX)
    endings = (NQG_SUFFIX, ".target.txt", ".bio", ".case", ".pos", ".ner")
    texts = without_blank_end(*(read_lines(source.with_name(stem + ending)) for ending in endings))
    files = dict(zip(endings, texts, strict=True))
    if len({len(lines) for lines in files.values()}) > 1:
        counts = ", ".join(f"{len(lines)} in {stem}{ending}" for ending, lines in files.items())
        raise InputError(f"the parallel files differ in their numbers of lines: {counts}")

    for number, lines in enumerate(zip(*files.values(), strict=True), 1):
        words, question, bio, case, pos, entities = (line.split() for line in lines)
        if not len(words) == len(bio) == len(case) == len(pos) == len(entities):
            yield Rejected(str(number), "the tags do not line up with the words")
        elif "B" not in bio or not question:
            yield Rejected(str(number), "the question is empty" if "B" in bio else "no answer is marked")
        else:
            words = [_TREEBANK.get(word, word) for word in words]
            words = [
                word.capitalize() if tag == "UP" else word for word, tag in zip(words, case, strict=True)
            ]
            first = last = bio.index("B")
            while bio[last + 1 : last + 2] == ["I"]:
                last += 1
            yield Row(
                id=str(number),
                context=" ".join(words),
                answer=" ".join(words[first : last + 1]),
                answer_start=sum(len(word) + 1 for word in words[:first]),
                question=" ".join(_TREEBANK.get(word, word) for word in question),
                tagged=Tagged(pos, [tag if tag != "O" else "" for tag in entities]),
            )
