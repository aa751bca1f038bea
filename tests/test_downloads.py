"""The default author's base: fetched once and in sight, never for a command that must fail, and named when offline."""

import logging
import socket
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
from helpers import read_json
from stand_ins import standing_in

import qglight
from qglight.io.files import ASSETS
from qglight.io.model_hub import Base

BASE = Base(**read_json(ASSETS / "author/model.json")["core"]["base"])


@pytest.fixture
def snapshot(monkeypatch):
    """Where the base would be, in an empty cache. The author is the real one."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(Path("hub").absolute()))
    monkeypatch.setenv("QGLIGHT_CACHE", "cache")
    Path("a.txt").write_text("The Suez Canal opened in 1869.")
    with standing_in(author=False, judge=False):
        yield Path("hub/models--google--flan-t5-base/snapshots", BASE.revision).absolute()


def test_a_base_is_downloaded_weights_last_with_its_size_and_a_bar(snapshot, monkeypatch, caplog, capsys):
    sizes, order = {"model.safetensors": 990_000_000, "tokenizer.json": 2_000_000}, []
    snapshot.mkdir(parents=True)  # as after a download that was cut short

    def listing(name, revision, dry_run=False, **options):
        files = [SimpleNamespace(filename=n, file_size=size, will_download=True) for n, size in sizes.items()]
        return files if dry_run else str(snapshot)

    def download(name, file, revision, tqdm_class):
        order.append(file)
        with tqdm_class(desc=file, total=sizes[file]) as bar:
            bar.start_t = bar.last_print_t = bar.start_t - sizes[file] / 1e7  # at 10 MB a second
            bar.update(sizes[file])
        return str(snapshot / file)

    monkeypatch.setattr(huggingface_hub, "model_info", lambda name, **options: None)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", listing)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(logging.getLogger("qglight"), "propagate", True)
    monkeypatch.setattr(logging.getLogger("qglight"), "handlers", [])
    with caplog.at_level(logging.INFO, "qglight"):
        assert Base(BASE.name).fetch() == (BASE, snapshot)
    assert "Downloading google/flan-t5-base (992 MB)" in caplog.text
    assert order == ["tokenizer.json", "model.safetensors"]
    out, err = capsys.readouterr()
    assert "model.safetensors: 100%" in err and "tokenizer.json" not in err and not out


def test_a_cached_base_opens_no_connection(snapshot, monkeypatch):
    snapshot.mkdir(parents=True)
    (snapshot / "model.safetensors").touch()
    for owner, name in ((socket, "getaddrinfo"), (socket.socket, "connect")):
        monkeypatch.setattr(owner, name, lambda *args, **options: pytest.fail("it used the network"))
    assert BASE.fetch() == (BASE, snapshot)


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("harvest a.txt --output=a.jsonl", False),
        ("generate --model=qglight:t5 --context=May. --answer=May", True),
    ],
)
def test_offline_it_says_at_once_in_two_lines_what_to_do(cli, snapshot, monkeypatch, command, told):
    def look_up(*args, **options):
        tries.append(args)
        raise socket.gaierror(-3, "Temporary failure in name resolution")

    tries = []
    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", told)
    cause, remedy = cli(*command.split(), status=2).err.splitlines()
    assert "cannot open qglight:" in cause and "--model qglight:squad" in remedy
    assert f"hf download google/flan-t5-base --revision {BASE.revision}" in remedy
    assert len(BASE.revision) == 40 and len(tries) <= (0 if told else 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("b.txt --output=a.jsonl", "no such file or folder: b.txt"),
        ("a.png --output=a.jsonl", "a.png: it is not PDF"),
        ("a.txt --output=a.doc", "must end in .jsonl"),
        ("a.txt --output=a.txt --format=jsonl", "would overwrite an input"),
        ("a.txt --output=a.png/pairs/a.jsonl", "a.png is not a folder"),
        ("a.txt --output=a.jsonl --count=0", "at least 1"),
        ("a.txt --output=a.jsonl --judge=mine", "mine"),
    ],
)
def test_a_bad_harvest_is_refused_before_the_download(cli, snapshot, monkeypatch, arguments, cause):
    Path("a.png").touch()
    monkeypatch.setattr(Base, "fetch", lambda self: pytest.fail("it fetched the base"))
    assert cause in cli("harvest", *arguments.split(), status=2).err


@pytest.mark.parametrize("function", [qglight.harvest, qglight.quiz])
def test_so_is_a_wrong_path_in_python(snapshot, monkeypatch, function):
    monkeypatch.setattr(Base, "fetch", lambda self: pytest.fail("it fetched the base"))
    with pytest.raises(qglight.InputError, match="no such file"):
        function("b.txt")
