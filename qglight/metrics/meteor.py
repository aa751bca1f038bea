"""METEOR 1.5, through the Java program that pycocoevalcap carries."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat


class MeteorUnavailable(RuntimeError):
    """Says in one line why METEOR cannot be had, and how to get it."""


def _command() -> tuple[list[str], Path]:
    """The command, and the table of paraphrases, which the jar cannot find if its path has a space."""
    package, java = find_spec("pycocoevalcap"), shutil.which("java")
    if not (package and package.submodule_search_locations and java):
        raise MeteorUnavailable(
            "METEOR is left out: it needs Java on the PATH and `pip install pycocoevalcap`."
        )
    folder = Path(next(iter(package.submodule_search_locations))) / "meteor"
    options = ["-Xmx2G", "-Dfile.encoding=UTF-8", "-Duser.language=en"]
    return [java, *options, "-jar", str(folder / "meteor-1.5.jar")], folder / "data" / "paraphrase-en.gz"


class Meteor(Metric):
    """The corpus score with `-l en -norm`. The state is the items themselves, as bytes that ranks can gather."""

    full_state_update = False
    items: list[Tensor]

    def __init__(self, sync_on_compute: bool = True) -> None:
        super().__init__(sync_on_compute=sync_on_compute)
        self.command, self.paraphrases = _command()
        self.add_state("items", [], dist_reduce_fx="cat")

    def update(self, predictions: Sequence[str], references: Sequence[Sequence[str]]) -> None:
        lines = "".join(json.dumps(item) + "\n" for item in zip(predictions, references, strict=True))
        self.items.append(torch.frombuffer(bytearray(lines.encode()), dtype=torch.uint8).to(self.device))

    def compute(self) -> dict[str, Tensor]:
        items = [json.loads(line) for line in dim_zero_cat(self.items).cpu().numpy().tobytes().splitlines()]
        # METEOR wants equally many references for every item. It takes the best, so repeats change nothing.
        most = max(len(references) for _, references in items)
        predictions = [prediction for prediction, _ in items]
        padded = [references[index % len(references)] for _, references in items for index in range(most)]
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, "predictions"), Path(folder, "references")]
            for file, lines in zip(files, (predictions, padded), strict=True):
                file.write_text("".join(" ".join(line.split()) + "\n" for line in lines), "utf-8", "replace")
            arguments = [*map(str, files), "-l", "en", "-norm", "-r", str(most), "-a", str(self.paraphrases)]
            result = subprocess.run(
                [*self.command, *arguments], capture_output=True, stdin=subprocess.DEVNULL
            )
        if not (match := re.search(rb"^Final score:\s+(\S+)", result.stdout, re.MULTILINE)):
            cause = (result.stderr or result.stdout).decode(errors="replace").strip().partition("\n")[0]
            raise MeteorUnavailable(f"METEOR is left out: Java failed: {cause}")
        return {"meteor": 100 * torch.tensor(float(match[1]), dtype=torch.float64).nan_to_num()}
