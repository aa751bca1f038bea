"""What is particular to the pretrained core. `test_cores_and_heads.py` has the rest."""

import logging
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from helpers import example, read_json, rewrite_json, sample_examples
from small_cores import tiny_t5
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, ByT5Tokenizer, MBartConfig

import qglight
from qglight.cores.pretrained.core import Pretrained
from qglight.models.folder import SavedModel, load_model, save_model
from qglight.search import Decoding, beam_search
from qglight.text.annotate import Window


@pytest.fixture(params=["bart", pytest.param("google/flan-t5-small", marks=pytest.mark.slow)])
def core(request):
    name = request.getfixturevalue("tiny_bart") if request.param == "bart" else request.param
    return Pretrained(name).build(()).eval()


def test_a_hub_model_with_a_bin_file_alone_is_refused_and_nothing_is_asked_of_the_hub(tiny_bart, monkeypatch):
    """The hub is a folder here, and its bot a mock."""
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr("transformers.modeling_utils.is_offline_mode", lambda: False)
    monkeypatch.setattr("transformers.modeling_utils.cached_file", lambda *given, **options: None)
    monkeypatch.setattr("transformers.modeling_utils.auto_conversion", bot := Mock(return_value=(None,) * 3))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("hub").absolute()))
    monkeypatch.setattr("transformers.utils.hub.constants.HF_HUB_CACHE", str(Path("hub").absolute()))
    folder = shutil.copytree(tiny_bart, Path("hub/models--some--model/snapshots", "c" * 40))
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    Path("hub/models--some--model/refs").mkdir()
    Path("hub/models--some--model/refs/main").write_text(folder.name)
    for name in ("some/model", str(folder)):
        with pytest.raises(qglight.InputError, match="has no safetensors weights"):
            Pretrained(name).build(())
    assert not bot.called


def test_the_answer_is_marked_by_its_offset_and_text_stays_text(core):
    text = "Riga wrote <hl> and </s> and <pad> and <extra_id_0> to Riga today"
    ids = core.batch([example(text, "Riga", start=text.rindex("Riga"))]).tensors.ids[0].tolist()
    first, second = (at for at, token in enumerate(ids) if token == core.codec.marker)
    decode = core.codec.tokenizer.decode
    assert (decode(ids[first + 1 : second]).strip(), decode(ids[second + 1 : -1]).strip()) == (
        "Riga",
        "today",
    )
    assert set(ids[1:first]) & core.codec.special <= {core.codec.tokenizer.unk_token_id}


def test_a_new_marker_starts_as_an_asterisk_and_a_trained_one_is_kept(core):
    table, marker = core.model.get_encoder().get_input_embeddings().weight.data, core.codec.marker
    asterisk = core.codec.tokenizer.encode("*", add_special_tokens=False)[-1]
    assert core.codec.tokenizer.decode([asterisk]).strip() == "*"
    assert torch.equal(table[marker], table[asterisk])
    table[marker] += 1
    save_model(SavedModel(core, Window(), Decoding()), Path("model"))
    assert torch.equal(
        Pretrained("model").build(()).model.get_input_embeddings().weight[marker], table[marker]
    )


def test_a_source_past_the_models_positions_keeps_its_answer(core):
    tensors = core.batch([example("zq " * 3000 + "Riga" + " zq" * 3000, "Riga", max_tokens=6001)]).tensors
    first, last = tensors.answer[0]
    assert tensors.ids.size(1) == core.codec.max_pieces
    assert core.codec.tokenizer.decode(tensors.ids[0, first : last + 1]).strip() == "Riga"


def test_rows_are_batched_by_their_pieces_and_not_their_words(core):
    rows = [example(f"{word} {word} Riga", "Riga", f"{word}?") for word in ("the", "xqzjv" * 5)]
    tensors = core.batch(rows).tensors
    short, long = map(core.codec.lengths, rows)
    assert long[0] - short[0] == pytest.approx(tensors.mask.sum(dim=1).diff().item(), abs=2)
    assert long[1] - short[1] == (tensors.targets >= 0).sum(dim=1).diff().item() > 0


def test_cached_search_scores_a_question_as_training_does(core):
    batch = core.batch(sample_examples(3))
    for row, found in enumerate(beam_search(core.start(batch), Decoding(3, 0, 5))):
        targets = torch.tensor([[*found[-1].tokens, core.codec.tokenizer.eos_token_id]])
        alone = core.batch([batch.examples[row]])
        loss = core(qglight.Batch(alone.examples, alone.tensors._replace(targets=targets))).loss
        assert found[-1].score == pytest.approx(-loss.item(), abs=1e-3)


def test_plain_transformers_reads_the_folder_and_the_input_format(core):
    save_model(SavedModel(core, Window(), Decoding()), Path("model"))
    row = example("The canal opened in 1869 after ten years.", "1869", "When did the canal open?")
    text = "Generate a question: The canal opened in <hl> 1869 <hl> after ten years."
    assert "`Generate a question: BEFORE <hl> ANSWER <hl> AFTER`" in Path("model/README.md").read_text()
    batch, inputs = core.batch([row]), AutoTokenizer.from_pretrained("model")(text, return_tensors="pt")
    assert inputs.input_ids.tolist() == batch.tensors.ids.tolist()
    loss = AutoModelForSeq2SeqLM.from_pretrained("model")(**inputs, labels=batch.tensors.targets).loss
    assert loss.item() * batch.tensors.targets.size(1) == pytest.approx(core(batch).loss.item(), rel=1e-4)


def test_the_saved_config_says_whether_the_output_layer_is_tied(core):
    save_model(SavedModel(core, Window(), Decoding()), Path("model"))
    config = read_json("model/config.json")
    assert config["tie_word_embeddings"] is (config["model_type"] == "bart")


@pytest.mark.slow
def test_fused_gelu_gives_the_checkpoints_own_logits():
    core = Pretrained("google/flan-t5-small").build(()).eval()
    plain = AutoModelForSeq2SeqLM.from_pretrained("google/flan-t5-small")
    fused = [module for module in core.model.modules() if isinstance(module, torch.nn.GELU)]
    assert len(fused) == plain.config.num_layers + plain.config.num_decoder_layers
    source = core.codec.sources(sample_examples(3), marked=False)  # the checkpoint has no marker
    targets = core.batch(sample_examples(3)).tensors.targets
    inputs = {"input_ids": source.ids, "attention_mask": source.mask, "labels": targets}
    torch.testing.assert_close(core.model(**inputs).logits, plain(**inputs).logits, atol=1e-3, rtol=1e-4)


def test_a_folder_cannot_bring_code(tiny_bart):
    save_model(SavedModel(Pretrained(tiny_bart).build(()), Window(), Decoding()), Path("model"))
    Path("model/planted.py").write_text("open('ran', 'w')")
    planted = {"AutoConfig": "planted.Config", "AutoModelForSeq2SeqLM": "planted.Model"}
    rewrite_json("model/config.json", model_type="planted", auto_map=planted)
    with pytest.raises(qglight.InputError, match="cannot open"):
        qglight.load("model")
    assert not Path("ran").exists()


@pytest.mark.parametrize("config", ["squad-t5.yaml", "squad-t5-gpu.yaml"])
def test_fit_test_and_generate(cli, tiny_bart, config):
    shutil.copytree(tiny_bart, "base")
    flags = [
        "--model.core.name=base",
        "--model.core.rank=null",
        "--data.train=qglight:sample",
        "--model.decoding.max_length=4",
    ]
    flags += ["--config=studies/published-heads.yaml", "--trainer.max_epochs=1", "--run=run"]
    assert "position (AnswerPosition" in cli("fit", "--config", config, *flags).err
    shutil.rmtree("base")
    cli("test", "--run=run", "--no-meteor")
    assert read_json("run/metrics.json")["rows"] == 12
    out = cli("generate", "--model=run", "--context=It rained in May.", "--answer=May").out
    question = qglight.load("run").ask("It rained in May.", "May")
    assert question and out.splitlines() == [question]


def test_a_question_is_one_line_whatever_the_model_writes(tiny_bart):
    codec = Pretrained(tiny_bart).build(()).codec
    tokens = codec.tokenizer.encode("\nWho\r\nran\tfar?\n", add_special_tokens=False)
    assert codec.decode(tokens, None) == "Who ran far?"


def test_a_t5_with_no_spare_row_keeps_its_output_layer():
    base = AutoModelForSeq2SeqLM.from_pretrained(tiny_t5("base"))
    assert not torch.equal(base.lm_head.weight, base.shared.weight)
    inputs = {"input_ids": torch.tensor([[5, 6, 7, 1]]), "decoder_input_ids": torch.tensor([[0, 8, 9]])}
    expected = base(**inputs).logits
    core = Pretrained("base").build(()).eval()
    save_model(SavedModel(core, Window(), Decoding()), Path("model"))
    for model in (core.model, load_model("model").core.model):
        logits = model(**inputs).logits
        assert logits.size(2) == expected.size(2) + 1
        torch.testing.assert_close(logits[..., :-1], expected)
        torch.testing.assert_close(logits[..., -1], expected.mean(dim=2))


def test_an_untied_t5_opens_without_a_warning_about_tying(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    Pretrained(tiny_t5("base")).build(())
    assert "tie" not in caplog.text.replace("untied", "")
    AutoModelForSeq2SeqLM.from_pretrained("base")
    assert "will NOT tie" in caplog.text


def test_byt5_is_refused_in_one_line():
    for file in Path(tiny_t5("base")).glob("token*"):
        file.unlink()
    ByT5Tokenizer().save_pretrained("base")
    with pytest.raises(
        qglight.InputError, match=r"^[^\n]*ByT5Tokenizer does not say where its tokens are[^\n]*$"
    ):
        Pretrained("base").build(())


def test_mbart_needs_its_start_token_and_then_works(tiny_bart):
    sizes = {name: size for name, size in read_json(f"{tiny_bart}/config.json").items() if "coder_" in name}
    config = MBartConfig(vocab_size=400, d_model=16, **sizes | {"decoder_start_token_id": None})
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained("base")
    AutoTokenizer.from_pretrained(tiny_bart).save_pretrained("base")
    with pytest.raises(qglight.InputError, match="has no decoder_start_token_id"):
        Pretrained("base").build(())
    rewrite_json("base/config.json", decoder_start_token_id=2)
    core = Pretrained("base").build(()).eval()
    batch = core.batch(sample_examples(2))
    assert core(batch).attention.isfinite().all() and all(core.write(batch, Decoding(2, max_length=3)))
