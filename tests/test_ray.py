"""The docs' recipe for Ray Data, on two local workers."""

import os
import re
import sys
from pathlib import Path

import pytest
from helpers import ROOT, read_jsonl, shell

import qglight
from qglight.io.files import ASSETS
from qglight.models.folder import SHIPPED

# Ray stays on loopback and reports nothing. The workers take a CPU each, and writing needs a third.
START = "import ray; ray.init('local', num_cpus=3, include_dashboard=False, object_store_memory=10**8)\n"
LOCAL = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


@pytest.mark.slow
def test_the_recipe_gives_each_files_pairs(real_judge):
    Path("notes").mkdir()
    for number, record in enumerate(read_jsonl(ASSETS / "sample.jsonl")[:8]):
        Path(f"notes/{number}.txt").write_text(record["context"])
    Path("notes/empty.txt").touch()
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/harvesting.md").read_text(), re.DOTALL)
    recipe = next(block for block in blocks if "import ray" in block)
    Path("recipe.py").write_text(
        START + recipe.replace("Harvester()", f"Harvester({SHIPPED!r})")
    )  # needs no base
    # Without this file in the home folder, Ray asks the clouds' metadata services which of them it runs in.
    Path("ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    shell(sys.executable, "recipe.py", env=os.environ | LOCAL | {"HOME": str(Path.cwd())}, timeout=600)

    harvester = qglight.Harvester(SHIPPED)
    serial = [pair for file in Path("notes").absolute().iterdir() for pair in harvester.harvest(file)]
    found = [(row["source"], row["question"]) for file in Path("pairs").iterdir() for row in read_jsonl(file)]
    assert sorted(found) == sorted((pair.source, pair.question) for pair in serial) and len(found) >= 4
