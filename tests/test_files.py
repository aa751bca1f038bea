"""Replacing files, and reading settings."""

import json
import os
import stat
from datetime import date
from pathlib import Path

import pytest

from qglight import InputError
from qglight.io.files import atomic, json_line, read_json, read_yaml, write_text


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("bits", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_permissions_and_its_draft_is_private(bits):
    path = Path("a")
    path.write_text("old")
    path.chmod(bits)
    with atomic(path) as draft:
        draft.write_text("new")
        assert mode(draft) == 0o600
    assert (path.read_text(), mode(path)) == ("new", bits)


def test_a_new_file_has_the_usual_permissions():
    Path("usual").touch()
    write_text(Path("n" * 250), "")
    assert mode(Path("n" * 250)) == mode(Path("usual"))


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_stays_a_link(exists):
    Path("elsewhere").mkdir()
    if exists:
        Path("elsewhere/real").write_text("old")
    Path("link").symlink_to("elsewhere/real")
    write_text(Path("link"), "new")
    assert Path("link").is_symlink() and Path("elsewhere/real").read_text() == "new"


def test_the_files_of_a_replaced_folder_keep_their_permissions_and_links():
    for name in ("folder/private", "real"):
        write_text(Path(name), "old")
        Path(name).chmod(0o640)
    Path("folder/link").symlink_to("../real")
    with atomic(Path("folder")) as draft:
        for name in ("private", "link", "deep/er/file"):
            write_text(draft / name, "new")
    assert Path("folder/link").is_symlink() and Path("folder/deep/er/file").exists()
    assert {(path.read_text(), mode(path)) for path in (Path("folder/private"), Path("real"))} == {
        ("new", 0o640)
    }


def test_a_pipe_stays_a_pipe():
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as stream:
        write_text(Path("pipe"), "text")
        assert stream.read() == "text" and Path("pipe").is_fifo()


def test_two_writers_in_one_process_do_not_share_a_draft():
    with atomic(Path("a")) as draft:
        draft.write_text("outer")
        write_text(Path("a"), "inner")
    assert Path("a").read_text() == "outer"


@pytest.mark.parametrize("read", [read_json, read_yaml])
@pytest.mark.parametrize(
    ("text", "message"),
    [("[" * 100_000, "nested too deeply"), ("9" * 5000, "not valid")],
    ids=["deep", "long"],
)
def test_absurd_settings_are_refused(read, text, message):
    Path("a").write_text(text)
    with pytest.raises(InputError, match=message):
        read(Path("a"))


def test_any_record_that_was_read_can_be_written():
    line = json_line({"half": "é\ud83d", "day": date(2020, 1, 2)}).encode()
    assert json.loads(line) == {"half": "é\ud83d", "day": "2020-01-02"}
