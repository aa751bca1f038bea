"""How many harvested pairs are sound, by blind labelling.

python -m benchmarks.soundness draw WORK SEED FOLDER... [--rival PAIRS.jsonl]...
python -m benchmarks.soundness tally WORK

`draw` samples each folder's pairs, its best 20, and its candidates before any is dropped, and shuffles them with a
sample of each rival harvest into WORK/sheet.txt, which shows neither system nor score. A reader then writes
WORK/labels.txt, with a line such as `17 S+` for each item: S, C, V, W or J, and + if it is worth asking.
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import Any

import torch
from qglight.harvesting.authors.rules.answers import choose_answers
from qglight.harvesting.authors.rules.questions import write_questions
from qglight.harvesting.authors.rules.signs import with_signs
from torchmetrics.functional.classification import binary_auroc

import qglight
from qglight.harvesting.choosing import choose
from qglight.harvesting.stages import asked
from qglight.harvesting.wanted import Wanted
from qglight.io.files import read_json, read_lines, write_json, write_text
from qglight.models.judge import Judge
from qglight.models.runtimes import open_model
from qglight.models.selector import Selector
from qglight.studies.tables import markdown

_PAIRS, _BEST, _CANDIDATES, _RIVALS = 50, 20, 100, 60
_SCORES = ("quality", "with signs")

Item = dict[str, Any]


def draw(work: Path, seed: int, folders: Sequence[Path], rivals: Sequence[Path]) -> None:
    rng, harvester, items = Random(seed), qglight.Harvester(), list[Item]()
    for folder in folders:
        passages = list(qglight.read_documents(folder))
        with harvester.run(passages, Wanted()) as harvest:
            kept = list(harvest.items)
        pairs, best = ([item.pair for item in chosen] for chosen in (kept, choose(kept, _BEST)))
        words = sum(len(passage.text[passage.lead :].split()) for passage in passages)
        print(
            f"{folder}: {len(pairs)} pairs from {words:,} words, {1000 * len(pairs) / words:.1f} a thousand"
        )
        samples = {
            "random": map(asdict, rng.sample(pairs, min(_PAIRS, len(pairs)))),
            "best": map(asdict, best),
            "unfiltered": _candidates(passages, rng),
        }
        items += [
            item | {"sample": f"{folder.name}, {name}"} for name, found in samples.items() for item in found
        ]
    for rival in rivals:
        items += [
            json.loads(line) | {"sample": rival.stem} for line in rng.sample(read_lines(rival), _RIVALS)
        ]
    write_sheet(work, items, rng)


def write_sheet(work: Path, items: list[Item], rng: Random) -> None:
    shown = list({_shown(item): None for item in items})
    rng.shuffle(shown)
    write_text(work / "sheet.txt", "".join(f"#{number}\n{text}\n\n" for number, text in enumerate(shown, 1)))
    write_json(work / "key.json", [item | {"number": shown.index(_shown(item)) + 1} for item in items])


def _candidates(passages: list[qglight.Passage], rng: Random) -> Iterator[Item]:
    answers = choose_answers(Selector.load(), passages)
    groups = write_questions(open_model(None), rng.sample(answers, min(_CANDIDATES, len(answers))))
    chosen = list(map(rng.choice, groups))
    for c, verdict in zip(chosen, Judge.load().verdicts(list(map(asked, chosen))), strict=True):
        yield {
            "context": c.passage.text,
            "question": c.wording,
            "answer": c.answer,
            "quality": verdict.quality,
            "with signs": with_signs(verdict.quality, c),
        }


def _shown(item: Item) -> str:
    return "Passage: {}\nQuestion: {question}\nAnswer: {answer}".format(
        " ".join(item["context"].split()), **item
    )


def read_labelled(work: Path) -> list[tuple[str, Item]]:
    found = re.findall(r"^#?(\d+) ([SCVWJ]\+?)", "\n".join(read_lines(work / "labels.txt")), re.MULTILINE)
    labels = {int(number): label for number, label in found}
    return [(labels[item["number"]], item) for item in read_json(work / "key.json")]


def tally(work: Path) -> str:
    samples = defaultdict(list)
    for label, item in read_labelled(work):
        for name in [
            item["sample"],
            *[f"all, {item['sample'].rpartition(' ')[2]}"] * (", " in item["sample"]),
        ]:
            samples[name].append((label, item))
    rows = []
    for name, sample in sorted(samples.items(), key=lambda item: item[0].split()[::-1]):
        given, items = zip(*sample, strict=True)
        counts = [sum(mark in label for label in given) for mark in "S+CVWJ"]
        sound = torch.tensor(["S" in label for label in given])
        scores = [torch.tensor([item[key] for item in items]) for key in _SCORES if "unfiltered" in name]
        areas = [f"{binary_auroc(score, sound):.3f}" for score in scores] or ["", ""]
        rows.append([name, str(len(sample)), *map(str, counts), *areas])
    heads = ["", "Pairs", "Sound", "Worth asking", "Clumsy", "Vague", "Wrong", "Junk"]
    return markdown([*heads, *(f"AUC, {score}" for score in _SCORES)], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("job", choices=("draw", "tally"))
    parser.add_argument("work", type=Path)
    parser.add_argument("seed", type=int, nargs="?")
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--rival", type=Path, action="append", default=[])
    given = parser.parse_args()
    if given.job == "tally":
        print(tally(given.work))
    else:
        draw(given.work, given.seed, given.folders, given.rival)
