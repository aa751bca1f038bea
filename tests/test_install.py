"""The README's commands, away from the checkout."""

import os
import shutil
import sys
from pathlib import Path

import httpx
import pytest
from helpers import ROOT, read_json, served, shell


def test_the_demo_trains_and_tests(cli):
    assert "Validation, after" in cli("fit", "--config", "demo.yaml", "--trainer.max_epochs=1").out
    assert "items:12|" in cli("test", "--no-meteor").out


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_trains_tests_harvests_and_serves(origin):
    source, site = Path("source").absolute(), Path("site").absolute()
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__")
    )
    if origin == "wheel":
        shell(sys.executable, "-m", "build", "--outdir=dist", source)  # by way of the source archive
        [package] = Path("dist").glob("*.whl")
    else:
        for command in (["init"], ["add", "."], ["commit", "--message=All"]):
            shell("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *command, cwd=source)
        package = f"git+{source.as_uri()}"
    shell(sys.executable, "-m", "pip", "install", "--no-deps", f"--target={site}", package)
    shutil.rmtree(source)

    environment = os.environ | {"PYTHONPATH": str(site)}
    where = shell(sys.executable, "-c", "import qglight.configs as c; print(c.__file__)", env=environment).out
    assert where.startswith(str(site))
    Path("a.txt").write_text("The Suez Canal opened in 1869.")
    for command in ("fit --config demo.yaml", "test --no-meteor", "harvest a.txt --output a.json"):
        shell(site / "bin/qglight", *command.split(), env=environment)
    assert read_json(*Path("runs").glob("*/metrics.json"))["rouge_l"] > 40 and read_json("a.json")["data"]
    with served(site / "bin/qglight", env=environment) as address, httpx.Client(trust_env=False) as client:
        assert "From a chapter to a quiz" in client.get(address[0]).text
        assert client.get(f"{address[0]}page/app.js").is_success
    shell(site / "bin/qglight", "harvest", "a.txt", "--output=quiz.html", env=environment)
    assert (site / "qglight/assets/t5/adapter_model.safetensors").is_file()
    assert (site / "qglight/configs/studies/fusion.yaml").is_file()
    [licences] = site.glob("qglight-*.dist-info/licenses")
    assert {"LICENSE", "NOTICE.md", "Apache-2.0.txt"} <= {file.name for file in licences.rglob("*")}
    assert "CC-BY-SA-4.0" in (licences.parent / "METADATA").read_text().partition("\n\n")[0]
