"""The two scoring protocols, and the signature that says how a score came about."""

import hashlib
import json
import logging
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

from nltk.tokenize import TreebankWordTokenizer
from torchmetrics import Metric

from qglight.errors import InputError, require
from qglight.metrics.meteor import Meteor, MeteorUnavailable
from qglight.metrics.overlap import Bleu, RougeL
from qglight.text.words import key

log = logging.getLogger(__name__)

Protocol = Literal["single", "grouped"]

LABELS = {
    "bleu1": "BLEU-1",
    "bleu2": "BLEU-2",
    "bleu3": "BLEU-3",
    "bleu4": "BLEU-4",
    "rouge_l": "ROUGE-L",
    "meteor": "METEOR",
    "length_ratio": "Length ratio",
}

_TREEBANK = TreebankWordTokenizer()
_MOST_ROWS_AN_ITEM = 20  # on average. SQuAD has about 2 a sentence, and 5 a paragraph.
_FILE_NAME = re.compile(
    r"\.(md|markdown|rst|txt|pdf|docx?|pptx|epub|html?|jsonl?|csv)([:#]\S*)?$|^https?://\S+$", re.I
)


def tokenize(text: str) -> str:
    """Lower case and Penn Treebank tokens, with curly quotation marks read as straight ones."""
    return " ".join(_TREEBANK.tokenize(" ".join(key(text).split())))


def items_of(
    predictions: Sequence[str],
    references: Sequence[str | Sequence[str]],
    sources: Sequence[str] | None,
    protocol: Protocol,
    tokenized: bool = False,
) -> dict[int, tuple[str, list[str]]]:
    """Each item's tokenised prediction and references, by its first row.

    Under "single" each row is an item. Under "grouped" the rows with one source are one item, with all their
    references and the first row's prediction. A row has one reference, or a list of them.
    """
    require(
        len(predictions) == len(references),
        f"{len(predictions)} predictions, but {len(references)} references",
    )
    require(predictions, "there is nothing to score")
    groups: Sequence[object] = range(len(predictions))
    if protocol == "grouped":
        require(
            sources is not None, "the grouped protocol needs each row's source sentence: pass --sources FILE"
        )
        groups = [" ".join(source.split()) for source in sources or ()]
        require(len(groups) == len(predictions), f"{len(predictions)} predictions, but {len(groups)} sources")

    prepare = (lambda text: " ".join(text.lower().split())) if tokenized else tokenize
    items: dict[int, tuple[str, list[str]]] = {}
    firsts: dict[object, int] = {}
    for row, group in enumerate(groups):
        _, wanted = items.setdefault(firsts.setdefault(group, row), (prepare(predictions[row]), []))
        given = references[row]
        wanted.extend(map(prepare, [given] if isinstance(given, str) else given))
    return items


def check_grouping(sources: Sequence[str]) -> None:
    """Refuse sources that are not each row's sentence: one prediction would stand for many unrelated rows."""
    sizes = Counter(" ".join(source.split()) for source in sources)
    [(commonest, most)] = sizes.most_common(1)
    if sizes[""]:
        fault = f"{sizes['']:,} of the {len(sources):,} sources are blank"
    elif all(map(_FILE_NAME.search, sizes)):
        fault = f"the sources name files, such as {commonest[:60]!r}"
    elif most == len(sources) > 1 or most > max(len(sources) / 2, 10):
        fault = f"{most:,} of the {len(sources):,} rows have the same source, {commonest[:60]!r}"
    elif len(sources) > _MOST_ROWS_AN_ITEM * len(sizes):
        fault = f"{len(sources):,} rows have only {len(sizes):,} different sources"
    else:
        return
    raise InputError(f"cannot group the rows: {fault}. Give each row's sentence, or use --protocol single.")


def score(
    predictions: Sequence[str],
    references: Sequence[str | Sequence[str]],
    sources: Sequence[str] | None = None,
    *,
    protocol: Protocol = "single",
    tokenized: bool = False,
    meteor: bool = True,
) -> dict[str, Any]:
    """Return the scores in `LABELS`, from 0 to 100, and a "signature". METEOR is None if it cannot be had."""
    items = items_of(predictions, references, sources, protocol, tokenized)
    if protocol == "grouped" and sources:
        check_grouping(sources)
    written, wanted = zip(*items.values(), strict=True)

    def measure(metric: Metric) -> dict[str, float]:
        metric.update(written, wanted)
        return {name: value.item() for name, value in metric.compute().items()}

    scores: dict[str, Any] = dict.fromkeys(LABELS)
    scores |= measure(Bleu(sync_on_compute=False)) | measure(RougeL(sync_on_compute=False))
    try:
        scores |= measure(Meteor(sync_on_compute=False)) if meteor else {}
    except MeteorUnavailable as error:
        log.warning(error)
    digest = hashlib.sha256(json.dumps(wanted).encode()).hexdigest()[:8]
    tokens = "given" if tokenized else "treebank"
    signature = (
        f"protocol:{protocol}|items:{len(items)}|refs:{digest}|case:lower|tok:{tokens}|smooth:none|v:1"
    )
    return scores | {"signature": signature}


def format_scores(scores: dict[str, Any]) -> str:
    lines = [f"{label:<13}{scores[name]:6.2f}" for name, label in LABELS.items() if scores[name] is not None]
    own = [f"{name:<12} {scores[name]:6.2f}  {signed}" for name, signed in scores.get("metrics", {}).items()]
    return "\n".join([*lines, scores["signature"], *own])
