import os
import tempfile

# Before the libraries read them: nothing is fetched, reported or cached outside the test run.
_scratch = tempfile.TemporaryDirectory()
os.environ["QGLIGHT_CACHE"] = f"{_scratch.name}/features"
os.environ["HF_DATASETS_CACHE"] = f"{_scratch.name}/datasets"
os.environ["HF_DATASETS_OFFLINE"] = "1"
os.environ["WANDB_MODE"] = "offline"
os.environ["WANDB_ERROR_REPORTING"] = "false"
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["CUDA_VISIBLE_DEVICES"] = ""

import pytest  # noqa: E402
from helpers import Finished, fit_flags  # noqa: E402

from qglight.cli import main  # noqa: E402


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capfd):
    """Runs a command in this process, and checks its exit status."""

    def run(*arguments, status=0):
        capfd.readouterr()
        try:
            found = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            found = stop.code
        finished = Finished(*capfd.readouterr())
        assert found == status, finished.err
        return finished

    return run


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A finished and tested run of a tiny model. Tests that change it work on a copy."""
    folder = tmp_path_factory.mktemp("trained") / "run"
    assert main([*fit_flags(), f"--run={folder}"]) == 0
    assert main(["test", f"--run={folder}", "--no-meteor"]) == 0
    return folder
