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


def is_marco(record: Mapping[str, Any]) -> bool:
    return {"query", "passages"} <= record.keys()


def marco_row(record: Mapping[str, Any], number: int, *, questions: bool) -> Row | Rejected:
    """Keep a row if one of its answers is a span of a selected passage, ignoring case and a final stop."""
    identifier = str(record.get("query_id", number))
    passages = record["passages"]
    if isinstance(passages, Mapping):  # the hub stores parallel lists, the original files a list of objects
        passages = [
            dict(zip(passages, values, strict=True)) for values in zip(*passages.values(), strict=True)
        ]
    selected = [passage["passage_text"] for passage in passages if passage.get("is_selected")]
    answers = [text for answer in record.get("answers") or [] if (text := answer.strip().rstrip(". "))]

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
