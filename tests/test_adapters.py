"""Adapters on the pretrained core, the title in its input, and its int8 runtime."""

import errno
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import example, read_json, sample_examples, write_jsonl
from small_cores import tiny_t5
from transformers import AutoModelForSeq2SeqLM

import qglight
from qglight.cores.pretrained import core as pretrained
from qglight.cores.pretrained.core import Pretrained
from qglight.io.files import ASSETS
from qglight.models import int8
from qglight.models.folder import SavedModel, load_model, save_model
from qglight.models.int8 import Int8Model
from qglight.models.runtimes import open_writer
from qglight.search import Decoding
from qglight.text.annotate import Annotator, Window
from qglight.text.rows import Row
from qglight.training.data.cache import cached_examples

EXAMPLES = sample_examples(4)
FIT = ["fit", "--config=squad-t5.yaml", "--data.train=qglight:sample", "--model.decoding.max_length=4"]


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("QGLIGHT_CACHE", str(tmp_path / "cache"))


@pytest.fixture(params=["bart", "t5"])
def adapted(request):
    """A core whose adapter matters, saved in model/."""
    base = (
        shutil.copytree(request.getfixturevalue("tiny_bart"), "base")
        if request.param == "bart"
        else tiny_t5("base")
    )
    core = Pretrained(base, rank=2).build(()).eval()
    for name, weight in core.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.1)
    save_model(SavedModel(core, Window(), Decoding(2, 1.5, 5)), Path("model"))
    return core


def losses(core):
    return core(core.batch(EXAMPLES)).loss.detach()


def conversions():
    return sorted(Path("cache/int8").glob("[!.]*"))


def test_an_adapter_is_saved_alone_and_reopens_from_any_folder(adapted, monkeypatch):
    assert read_json("model/model.json")["files"] == ["adapter_config.json", "adapter_model.safetensors"]
    folder, plain = Path("model").absolute(), losses(Pretrained("base").build(()).eval())
    monkeypatch.chdir("base")
    torch.testing.assert_close(losses(load_model(folder).core), losses(adapted))
    assert not torch.allclose(plain, losses(adapted), rtol=1e-3)


def test_a_merged_export_needs_no_base_and_a_plain_one_says_that_it_is_gone(adapted, cli):
    cli("export", "model", "merged", "--merge")
    cli("export", "model", "small")
    shutil.rmtree("base")
    torch.testing.assert_close(losses(load_model("merged").core), losses(adapted), rtol=0.02, atol=0)
    assert not AutoModelForSeq2SeqLM.from_pretrained("merged", output_loading_info=True)[1]["missing_keys"]
    assert (
        "base, is gone"
        in cli("generate", "--model=small", "--context=It is May.", "--answer=May", status=2).err
    )


def test_freezing_a_core_loses_none_of_what_it_learnt(adapted):
    names = adapted.state_dict().keys()
    assert adapted.requires_grad_(False).state_dict().keys() == names


def test_a_fit_with_heads_trains_and_stores_only_the_adapter_and_resumes_exactly(cli, tiny_bart):
    flags = [*FIT, f"--model.core.name={tiny_bart}", "--config=studies/published-heads.yaml"]
    flags += ["--model.optimizer={schedule: plateau, warmup: 0}", "--trainer.limit_train_batches=2"]
    flags += ["--trainer.limit_val_batches=0"]
    cli(*flags, "--trainer.max_epochs=2", "--run=whole")
    cli(*flags, "--run=parts")
    cli("fit", "--run=parts", "--resume", "--trainer.max_epochs=2")
    whole, parts = (torch.load(f"{run}/checkpoints/last.ckpt")["state_dict"] for run in ("whole", "parts"))
    torch.testing.assert_close(parts, whole)
    assert all(
        "lora_" in name for name in whole if name.startswith("core.model.") and "logits_bias" not in name
    )
    assert all(weight.any() for name, weight in whole.items() if "lora_B" in name)
    assert any(name.startswith("head_modules.") for name in whole)
    restored = qglight.QuestionModel.load_from_checkpoint("whole/checkpoints/last.ckpt").core.eval()
    torch.testing.assert_close(losses(restored), losses(load_model("whole").core))
    cli(*flags, "--init=whole", "--run=more")
    assert read_json("more/model/model.json")["core"] == read_json("whole/model/model.json")["core"]


def test_rows_that_are_computed_again_give_the_same_gradient(adapted, monkeypatch):
    def gradient():
        adapted.zero_grad()
        adapted(adapted.batch(EXAMPLES)).loss.sum().backward()
        return [weight.grad for weight in adapted.parameters() if weight.requires_grad]

    adapted.dropout = False
    monkeypatch.setattr(pretrained, "_PIECES_IN_MEMORY", 10**6)
    adapted.train()
    at_once = gradient()
    monkeypatch.setattr(pretrained, "_PIECES_IN_MEMORY", 1)
    torch.testing.assert_close(gradient(), at_once, rtol=1e-3, atol=1e-3)


def test_the_title_is_read_only_by_a_model_that_asks_for_it(tiny_bart):
    codec, row = (
        Pretrained(tiny_bart).build(()).codec,
        Row("", "It opened in 1869.", "1869", 13, "", "Bill_%26_Ben"),
    )

    def read(title):
        [found] = cached_examples([row], Annotator(Window(title=title)), Path("cache"), "")
        return codec.decode(codec.ids(found), found)

    assert read(False) == "Generate a question: It opened in 1869 ."
    assert read(True) == "Generate a question: Bill & Ben | It opened in 1869 ."
    row = replace(row, title="100% Canals <hl>")  # other features, though the rest of the row is the same
    assert read(True) == "Generate a question: 100% Canals <hl> | It opened in 1869 ."


def test_a_long_title_leaves_the_answer_its_place(tiny_bart):
    core = Pretrained(tiny_bart).build(())
    tensors = core.batch([replace(example("It opened in 1869.", "1869"), title="canal " * 999)]).tensors
    first, last = tensors.answer[0]
    assert core.codec.tokenizer.decode(tensors.ids[0, first : last + 1]).strip() == "1869"
    assert tensors.spans[0, first, 0] == 13 and tensors.ids.size(1) < 70


def test_int8_scores_the_references_as_torch_does(adapted):
    writer, names = open_writer("model", "cpu"), adapted.codec.tokenizer.convert_ids_to_tokens
    targets = [
        [token for token in row if token >= 0][:-1]
        for row in adapted.batch(EXAMPLES).tensors.targets.tolist()
    ]
    sources = [names(writer.codec.ids(row)) for row in EXAMPLES]
    scored = writer.translator.score_batch(sources, list(map(names, targets)))
    assert [-sum(row.log_probs) for row in scored] == pytest.approx(losses(adapted).tolist(), rel=0.04)


def test_a_model_is_converted_once_and_again_when_it_changes(adapted, monkeypatch):
    first = qglight.load("model").questions("It rained in May.", "May", count=2)
    with monkeypatch.context() as patch:
        patch.setattr(int8, "load_model", None)
        assert qglight.load("model").questions("It rained in May.", "May", count=2) == first
    [earlier] = conversions()
    monkeypatch.setattr(int8, "_KEPT", 1)
    save_model(SavedModel(Pretrained("base", rank=2).build(()), Window(), Decoding()), Path("model"))
    assert isinstance(open_writer("model", "cpu"), Int8Model)
    assert len(conversions()) == 1 and not earlier.exists()


def test_a_conversion_that_is_cut_short_leaves_nothing(adapted, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(int8, "write_json", interrupt)
        qglight.load("model")
    assert [path.name for path in Path("cache/int8").iterdir() if path.name != ".lock"] == []
    qglight.load("model")
    (conversions()[0] / "model.bin").write_bytes(b"")
    with pytest.raises(qglight.InputError, match="Delete it"):
        qglight.load("model")


def test_a_read_only_cache_runs_what_it_holds_and_leaves_the_rest_to_torch(adapted, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EROFS, "Read-only file system")

    open_writer("model", "cpu")
    save_model(SavedModel(adapted, Window(), Decoding(1)), Path("other"))
    for name in ("filelock.FileLock.acquire", "pathlib.Path.touch", "pathlib.Path.mkdir"):
        monkeypatch.setattr(name, refuse)
    assert isinstance(open_writer("model", "cpu"), Int8Model) and isinstance(
        open_writer("other", "cpu"), SavedModel
    )
    with pytest.raises(qglight.InputError, match="Read-only file system; QGLIGHT_CACHE"):
        open_writer("other", "cpu", "int8")


def test_the_signature_names_the_runtime_and_the_two_compare(cli, tiny_bart):
    save_model(SavedModel(Pretrained(tiny_bart).build(()), Window(), Decoding(2, 1, 4)), Path("model"))
    write_jsonl(
        "rows.jsonl", [{"context": e.text, "answer": e.answer, "question": e.question} for e in EXAMPLES[:2]]
    )
    for runtime, flags in (("int8", []), ("torch", ["--runtime=torch"])):
        out = cli(
            "test", "--model=model", "--data.test=rows.jsonl", "--no-meteor", f"--output={runtime}", *flags
        ).out
        assert f"|runtime:{runtime}\n" in out
    assert "runtime" not in cli("compare", "int8", "torch").out


def test_an_unknown_runtime_is_refused():
    with pytest.raises(qglight.InputError, match="int8 or torch"):
        qglight.load(runtime="onnx")


def test_the_bundled_weights_stay_small():
    assert sum(file.stat().st_size for file in ASSETS.glob("t5/*")) < 4e6
    assert sum(file.stat().st_size for file in ASSETS.glob("*/*.safetensors")) < 75e6


@pytest.mark.slow
def test_the_bundled_adapter_asks_from_the_title_and_harvests():
    model, text = qglight.load("qglight:t5"), "It opened in 1869, after ten years of digging."
    assert "Suez Canal" in model.ask(text, "1869", title="The Suez Canal")
    rows = [example("The Suez Canal opened in 1869.", "1869")]
    [[ours]], [[theirs]] = (open_writer("qglight:t5", "cpu", r).write(rows, 1, 1) for r in ("int8", "torch"))
    assert ours.score == pytest.approx(theirs.score, rel=0.4) and "Suez Canal" in ours.text
    pairs = qglight.harvest(texts=["Ice floats because it is less dense than water."], model="qglight:t5")
    assert "Why does ice float" in next(pairs).question
