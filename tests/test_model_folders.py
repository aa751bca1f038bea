"""Model folders: the stored ones, broken ones, and one saved over another."""

import itertools
import json
import shutil
from pathlib import Path

import pytest
import torch
from helpers import ROOT, read_json, rewrite_json, sample_examples
from safetensors.torch import load_file, save_file

import qglight
from qglight.cores.recurrent.core import Recurrent
from qglight.models.folder import load_model, rebuild_core, save_model
from qglight.models.generator import QuestionGenerator
from qglight.text.annotate import Window

STORED = ROOT / "tests/stored/format-1"
KILN = "The kiln is fired at 1200 degrees.", "1200 degrees"
ASK = [f"--context={KILN[0]}", f"--answer={KILN[1]}"]
RECURRENT = {"model.json", "weights.safetensors"}


def copied(name):
    return Path(shutil.copytree(STORED / name, "model"))


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}


@pytest.mark.parametrize("name", ["recurrent", "pretrained", "export", "finished"])
def test_a_stored_model_writes_the_questions_that_it_wrote(name):
    texts, scores = zip(*read_json(STORED / "questions.json")[name], strict=True)
    questions = qglight.load(STORED / name, runtime="torch").questions(*KILN, count=2)
    assert tuple(question.text for question in questions) == texts
    assert [question.score for question in questions] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("name", ["recurrent", "pretrained"])
def test_a_stored_description_rebuilds_its_core(name):
    core, loaded = (
        rebuild_core(read_json(STORED / name / "model.json"), STORED / name),
        load_model(STORED / name).core,
    )
    core.load_state_dict(loaded.state_dict())
    batch = core.batch(sample_examples(2))
    assert torch.equal(core.eval()(batch).loss, loaded(batch).loss)


@pytest.mark.parametrize("value", [torch.nan, torch.inf, -torch.inf])
@pytest.mark.parametrize(
    "file", ["export/weights", "recurrent/weights", "pretrained/model", "pretrained/fusion"]
)
def test_broken_weights_are_refused(cli, file, value):
    path = copied(Path(file).parent) / f"{Path(file).name}.safetensors"
    weights = load_file(path)
    weights[max(weights)].view(-1)[-1] = value
    save_file(weights, path, {"format": "pt"})
    out, err = cli("generate", "--model=model", *ASK, status=2)
    assert "holds NaN or infinity" in err and err.count("\n") == 1 and not out


def test_finite_weights_that_overflow_are_refused_too():
    model = load_model(STORED / "recurrent")
    model.core.output.hidden.weight.data.fill_(3e38)
    with pytest.raises(qglight.InputError, match="weights are broken"):
        QuestionGenerator(model).ask(*KILN)


def test_broken_weights_do_not_replace_good_ones():
    model = load_model(copied("recurrent"))
    model.core.output.bias.data[0] = torch.nan
    with pytest.raises(qglight.InputError, match=r"output\.bias holds NaN"):
        save_model(model, Path("model"))
    assert contents("model") == contents(STORED / "recurrent")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("decoding.beam", 2.5, "decoding.beam is 2.5: Input should be a valid integer"),
        ("decoding.beam", True, "decoding.beam is True"),
        ("decoding.beam", 0, "the beam must be between"),
        ("decoding.bf16", "false", "decoding.bf16 is 'false'"),
        ("decoding.beams", 3, "decoding.beams is 3: no such setting"),
        ("source.pipeline", None, "source.pipeline is None"),
        ("source", [], "source is []"),
        ("core.architecture.output.kind", "best", "architecture.output.kind is 'best'"),
        ("core.vocabulary.written", "60", "vocabulary.written is '60'"),
    ],
)
def test_a_wrong_setting_is_one_line_that_names_it(cli, key, value, message):
    part = description = read_json(copied("recurrent") / "model.json")
    *parents, name = key.split(".")
    for parent in parents:
        part = part[parent]
    part[name] = value
    Path("model/model.json").write_text(json.dumps(description))
    err = cli("generate", "--model=model", *ASK, status=2).err
    assert message in err and err.count("\n") == 1


def test_a_description_writes_no_file_outside_its_scratch_folder(tmp_path):
    with pytest.raises(qglight.InputError, match="not a file's name"):
        rebuild_core({"kind": "pretrained", "core": {}, "texts": {str(tmp_path / "planted"): ""}})
    assert not Path("planted").exists()


def test_a_model_replaces_all_of_another_and_nothing_of_the_users():
    folder = copied("pretrained")
    (folder / "notes.txt").write_text("mine")
    (folder / "model.json").chmod(0o600)
    for name in ("recurrent", "pretrained", "recurrent"):
        save_model(load_model(STORED / name), folder)
        assert {file.name for file in folder.iterdir()} == {*contents(STORED / name), "notes.txt"}
        assert qglight.load(folder).ask(*KILN) == qglight.load(STORED / name).ask(*KILN)
    assert (folder / "model.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "files",
    [
        {"config.json": "{}"},
        {"notes.txt": ""},
        {"model.json": '{"format": "layers-model"}'},
        {"model.json": "{"},
    ],
)
def test_a_foreign_folder_is_left_as_it_is(files):
    Path("theirs").mkdir()
    for name, text in files.items():
        Path("theirs", name).write_text(text)
    with pytest.raises(qglight.InputError, match="theirs"):
        save_model(load_model(STORED / "pretrained"), Path("theirs"))
    assert {file.name: file.read_text() for file in Path("theirs").iterdir()} == files


def test_a_users_file_beside_a_model_is_not_replaced():
    (copied("recurrent") / "README.md").write_text("mine")
    with pytest.raises(qglight.InputError, match=r"would replace .*README\.md"):
        save_model(load_model(STORED / "pretrained"), Path("model"))
    assert contents("model") == contents(STORED / "recurrent") | {"README.md": b"mine"}


def test_an_empty_working_folder_takes_a_model():
    save_model(load_model(STORED / "recurrent"), Path())
    assert {file.name for file in Path().iterdir()} == RECURRENT


def test_a_save_that_dies_at_any_step_leaves_no_mixture_and_loses_nothing(monkeypatch):
    new, old = load_model(STORED / "recurrent"), contents(STORED / "pretrained")
    save_model(new, Path("whole"))
    for last in itertools.count():
        folder, steps = Path(shutil.copytree(STORED / "pretrained", str(last))), itertools.count()

        def dying(real, steps=steps, last=last):
            def step(path, *others, **options):
                if path.exists() and next(steps) >= last:
                    raise SystemExit
                return real(path, *others, **options)

            return step

        with monkeypatch.context() as patch:
            for name in ("replace", "unlink", "rmdir"):
                patch.setattr(Path, name, dying(getattr(Path, name)))
            try:
                save_model(new, folder)
                break
            except SystemExit:
                pass
        left, waiting = contents(folder), folder / ".incoming"
        assert left.items() <= old.items() or left.items() <= contents("whole").items()
        if (waiting / "model.json").exists():
            assert left | contents(waiting) == left | contents("whole")
            with pytest.raises(qglight.InputError, match="cut short"):
                load_model(folder)
        else:
            assert left in (old, contents("whole"))
        save_model(new, folder)
        assert contents(folder) == contents("whole")
    assert last > len(old)


def test_a_model_that_is_replaced_while_it_is_read_is_read_again(monkeypatch):
    model, real = load_model(copied("recurrent")), Recurrent.load_weights

    def overtaken(core, folder):
        monkeypatch.setattr(Recurrent, "load_weights", real)
        save_model(type(model)(model.core, Window(before=7), model.decoding), folder)
        real(core, folder)

    monkeypatch.setattr(Recurrent, "load_weights", overtaken)
    assert load_model("model").source.before == 7


def test_a_description_cannot_claim_files_outside_its_folder():
    Path("precious").write_text("mine")
    rewrite_json(copied("recurrent") / "model.json", files=["weights.safetensors", "../precious"])
    save_model(load_model("model"), Path("model"))
    assert Path("precious").exists()


def test_use_needs_only_a_writer():
    class Echo:
        source = Window()

        def write(self, examples, count, batch_size):
            return [[qglight.Question(f"{example.answer}?", 0.0)] for example in examples]

    assert QuestionGenerator(Echo()).ask(*KILN) == "1200 degrees?"
