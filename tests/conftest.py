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
from helpers import Finished, fit_flags, sample_examples  # noqa: E402
from stand_ins import standing_in  # noqa: E402

from qglight import Harvester  # noqa: E402
from qglight.cli import main  # noqa: E402


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="session")
def stand_ins():
    with standing_in():
        yield


@pytest.fixture
def real_judge():
    with standing_in(judge=False):
        yield


@pytest.fixture(scope="session")
def real_harvester():
    """With the default models, so it needs the author's base. Only slow tests may use it."""
    with standing_in(author=False, judge=False):
        return Harvester()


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
def tiny_bart(tmp_path_factory):
    """A folder with a randomly initialised BART, and a tokeniser learnt from the sample."""
    import torch
    from tokenizers import ByteLevelBPETokenizer
    from transformers import BartConfig, BartForConditionalGeneration, BartTokenizer

    folder, learner = tmp_path_factory.mktemp("bart"), ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    learner.train_from_iterator([row.text for row in sample_examples()], 400, 2, False, special)
    learner.save_model(str(folder))
    BartTokenizer.from_pretrained(folder).save_pretrained(folder)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    sizes = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    torch.manual_seed(0)
    config = BartConfig(vocab_size=400, d_model=16, max_position_embeddings=256, init_std=0.3, **sizes)
    BartForConditionalGeneration(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A finished and tested run of a tiny model. Tests that change it work on a copy."""
    folder = tmp_path_factory.mktemp("trained") / "run"
    assert main([*fit_flags(), f"--run={folder}"]) == 0
    assert main(["test", f"--run={folder}", "--no-meteor"]) == 0
    return folder
