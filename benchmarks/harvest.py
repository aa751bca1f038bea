"""What `harvest` gives on the sources that are set aside, and what it costs.

python -m benchmarks.harvest PROSE WORK SEED [--rival CHECKOUT] [--model NAME]...

It draws whole files of each kind of source, and harvests them with the default settings, with each `--model`, and
with another checkout that has its own `.venv`. WORK/samples gets 60 random pairs of each harvest, and all those of
`--count 20`, for `qglight rate`.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path
from random import Random

from benchmarks.common import machine, measure
from qglight.documents import read_documents
from qglight.io.files import read_lines
from qglight.io.output import write_jsonl
from qglight.studies.tables import markdown
from tools.corpus import sources

_KINDS = {"textbook": ("psychology", "astronomy"), "manual": ("pip",), "handbook": ("incident-response",)}
_WORDS, _LONGEST, _SAMPLE = 6500, 3000, 60  # words of a kind and of a file, and pairs


def draw(folders: list[Path], into: Path, rng: Random) -> int:
    """Copy files until there is enough prose, and say how many words that is."""
    files, total = sorted(file for folder in folders for file in folder.rglob("*.md")), 0
    for file in rng.sample(files, len(files)):
        words = sum(len(passage.text[passage.lead :].split()) for passage in read_documents(file))
        if total < _WORDS and 0 < words <= _LONGEST:
            (copy := into / file.relative_to(folders[0].parent)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
            total += words
    return total


def main(prose: Path, work: Path, seed: int, rival: Path | None, model: list[str]) -> None:
    sources(prose)
    ours, rng, table = (Path(sys.executable), "-m", "qglight", "harvest"), Random(seed), []
    systems: dict[str, tuple[Path, *tuple[Path | str, ...]]] = {"default": ours} | {
        Path(name).name.replace(":", "-"): (*ours, f"--model={name}") for name in model
    }
    if rival:
        systems[rival.name] = (rival / ".venv/bin/python", rival / ".venv/bin/qglight", "harvest")
    (work / "samples").mkdir(parents=True)
    for kind, names in _KINDS.items():
        words = draw([prose / name for name in names], work / kind, rng)
        for system, (python, *command) in systems.items():
            for flags in [[], ["--count=20"]][: 2 if system == "default" else 1]:
                output = work / f"{system}-{kind}{'-20' * bool(flags)}.jsonl"
                run = measure(
                    *command, work / kind, "--device=cpu", f"--output={output}", *flags, python=python
                )
                pairs = list(map(json.loads, read_lines(output)))
                write_jsonl(work / "samples" / output.name, rng.sample(pairs, min(_SAMPLE, len(pairs))))
                figures = 1000 * len(pairs) / words, run.cpu_seconds, run.gigabytes
                table.append([output.stem, f"{words:,}", f"{len(pairs):,}", *(f"{f:.1f}" for f in figures)])
    header = ["", "Words", "Pairs", "For 1,000 words", "CPU seconds", "Peak GB"]
    print(machine(), markdown(header, table), sep="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    for name, kind in (("prose", Path), ("work", Path), ("seed", int), ("--rival", Path)):
        parser.add_argument(name, type=kind)
    parser.add_argument("--model", action="append", default=[])
    main(**vars(parser.parse_args()))
