"""The wheel and the README's commands, away from the checkout."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

import httpx
import pytest
from helpers import CHAPTER, ROOT, TINY, read_json, read_jsonl, served, shell
from reportlab.pdfgen.canvas import Canvas

README = (ROOT / "README.md").read_text(encoding="utf-8")

# They need hours of training, a class of the user's, or an LLM's server. Other tests run each on something small.
LEFT_OUT = ("qglight sweep", "qglight compare", "=my.Head", "--llm-url")
ON_THE_SAMPLE = ["--data.train=qglight:sample", *TINY, "--trainer.max_epochs=1"]
CUT_SHORT = {"squad-fast.yaml": ON_THE_SAMPLE, "squad.yaml": ON_THE_SAMPLE, "test": ["--no-meteor"]}

IMPORT_ALL = """import importlib, pkgutil, qglight
for module in pkgutil.walk_packages(qglight.__path__, "qglight."):
    if module.name != "qglight.__main__":
        importlib.import_module(module.name)
print(qglight.__file__)"""


def blocks(*languages):
    return re.findall(rf"```(?:{'|'.join(languages)})\n(.*?)```", README, re.DOTALL)


def commands():
    lines = (line.removeprefix("$ ") for block in blocks("sh", "console") for line in block.splitlines())
    parts = (part for line in lines if line.startswith("qglight ") for part in line.split(" && "))
    return [shlex.split(part, comments=True) for part in parts if not any(map(part.__contains__, LEFT_OUT))]


def test_the_demo_trains_and_tests(cli):
    assert "Validation, after" in cli("fit", "--config", "demo.yaml", "--trainer.max_epochs=1").out
    assert "items:12|" in cli("test", "--no-meteor").out


def test_the_readme_lists_every_page():
    table = README.partition("## Docs")[2]
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in table] == []


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """It is built by way of the source archive, from the files that a clone would have."""
    source = tmp_path_factory.mktemp("build") / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".git", ".venv", ".peer", "runs"))
    for step in (["init"], ["clean", "-fdX"]):
        shell("git", *step, cwd=source)
    shell(sys.executable, "-m", "build", f"--outdir={source.parent}", source)
    shutil.rmtree(source)
    return next(source.parent.glob("*.whl"))


@pytest.mark.slow
def test_the_wheel_has_all_of_the_package_and_nothing_else(wheel):
    def files(folder):
        found = (file for file in (ROOT / folder).rglob("*") if file.is_file() and file.suffix != ".pyc")
        return {file.relative_to(ROOT).as_posix() for file in found}

    with ZipFile(wheel) as archive:
        about = {Path(name).name: name for name in archive.namelist() if ".dist-info/" in name}
        package = set(archive.namelist()) - set(about.values())
        assert "CC-BY-SA-4.0" in archive.read(about["METADATA"]).decode().partition("\n\n")[0]
    assert package == files("qglight") | {f"qglight/{name}" for name in files("configs")}
    assert "qglight/assets/author/adapter_model.safetensors" in package
    assert not any("tools" in Path(name).parts for name in package)
    assert {"LICENSE", "NOTICE.md", "Apache-2.0.txt"} <= about.keys()


@pytest.mark.slow
def test_the_readmes_commands_run_in_a_fresh_environment(wheel):
    """Every dependency but torch is the newest that pyproject.toml allows."""
    programs = Path("venv/bin").absolute()
    [torch] = re.findall(r"^torch==.*", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    assert "$ pip install . " in README
    shell(sys.executable, "-m", "venv", programs.parent)
    shell(programs / "pip", "install", "--no-compile", wheel, torch)
    plain = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    assert shell(programs / "python", "-c", IMPORT_ALL, env=plain).out.startswith(str(programs.parent))

    Path("my.csv").write_text(*blocks("csv"))
    Path("notes").mkdir()
    Path("notes/rivers.md").write_text(CHAPTER)
    page = Canvas("chapter.pdf")
    page.drawString(72, 720, "The Panama Canal opened in 1914. It links the Atlantic with the Pacific.")
    page.save()
    printed = []
    for _, *arguments in commands():
        if arguments == ["serve"]:
            with served(programs / "qglight", env=plain) as address, httpx.Client(trust_env=False) as client:
                assert client.get(address[0]).is_success and client.get(f"{address[0]}page/app.js").is_success
        else:
            short = [flag for word in arguments for flag in CUT_SHORT.get(word, ())]
            printed.append(shell(programs / "qglight", *arguments, *short, env=plain).out)

    assert printed[0].strip() == blocks("console")[0].splitlines()[-1]
    assert {Path(pair["source"]).name for pair in read_jsonl("pairs.jsonl")} == {"rivers.md", "chapter.pdf"}
    assert "Panama" in Path("quiz.xml").read_text(encoding="utf-8")
    assert "rouge_l" in read_json(*Path("runs").glob("*/metrics.json"))
    shutil.rmtree(programs.parent)  # it is 2 GB
