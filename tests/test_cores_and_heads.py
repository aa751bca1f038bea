"""What must hold for every core with every head."""

from dataclasses import replace

import pytest
import torch
from helpers import example, invented, paired, sample_examples

from qglight.cores.base import Negatives
from qglight.cores.pretrained.core import Pretrained
from qglight.cores.recurrent.core import Recurrent
from qglight.cores.recurrent.settings import Architecture, Decoder, Encoder, Output, Words
from qglight.hardware import has_bf16
from qglight.heads import AnswerPosition, CopiedWords, QuestionWord, SemanticMatching
from qglight.heads.base import installed_heads
from qglight.models.folder import SavedModel, load_model, save_model
from qglight.search import Decoding
from qglight.text.annotate import Window

SMALL = Architecture(
    16, dropout=0.0, words=Words(size=12, written=60), encoder=Encoder(("answer", "case"), 4)
)
RECURRENT = {
    "paper": replace(SMALL, encoder=Encoder(feature_size=4), decoder=Decoder(attention_size=8)),
    "fast": replace(
        SMALL,
        encoder=Encoder(("answer", "distance", "sentence", "case"), 4, layers=2),
        decoder=Decoder("fusion", "bilinear", feeding="copied"),
        output=Output("pointer", "maxout", tied=True),
    ),
    "nqg": replace(
        SMALL, cell="gru", decoder=Decoder("backward"), output=Output("supervised_switch", "maxout", 6)
    ),
    "unfed-gru": replace(SMALL, cell="gru", decoder=Decoder("last", feeding="nothing")),
    "answer-focused": replace(SMALL, decoder=Decoder("last"), output=Output("answer_focused")),
    "self-attention": replace(
        SMALL,
        encoder=Encoder(("answer",), 4, self_attention=True),
        decoder=Decoder("last", "bilinear"),
        output=Output("maxout_pointer"),
    ),
}
HEADS = {
    "match": lambda: SemanticMatching(size=4),
    "match-published": lambda: SemanticMatching(scorer="linear"),
    "match-same-sentence": lambda: SemanticMatching(negatives="same_sentence", size=4),
    "position": lambda: AnswerPosition(size=4),
    "position-unmarked": lambda: AnswerPosition(marked=False, size=4, layers=1),
    "question-word": QuestionWord,
    "copied-words": CopiedWords,
}
EXAMPLES = sample_examples(8)
LONG = example(
    "Bees " + "and wasps " * 40 + "live in hives.", "hives", "Where " + "exactly " * 20 + "do bees live?"
)
SEARCH = Decoding(beam=3, max_length=6)


class Joint(torch.nn.Module):
    """A core with its heads, and their losses."""

    def __init__(self, core, heads):
        super().__init__()
        self.core, self.heads = core, torch.nn.ModuleDict(heads)
        for head in heads.values():
            head.build(core.sizes)

    def forward(self, batch):
        record = self.core(batch)
        terms = {f"{name}/loss": head(record, batch).loss for name, head in self.heads.items()}
        terms["s2s/loss"] = record.loss.mean()
        return {"loss": sum(terms.values()), **terms}


def build(blueprint, examples=EXAMPLES, heads=HEADS):
    torch.manual_seed(0)
    if isinstance(blueprint, Architecture):
        blueprint = Recurrent(**vars(blueprint))
    return Joint(blueprint.build(examples), {name: head() for name, head in heads.items()})


@pytest.fixture(params=[*RECURRENT, "bart", pytest.param("google/flan-t5-small", marks=pytest.mark.slow)])
def model(request):
    name = request.getfixturevalue("tiny_bart") if request.param == "bart" else request.param
    return build(RECURRENT.get(name) or Pretrained(name))


def test_every_shipped_head_is_covered_here():
    shipped = {head for head in installed_heads() if head.__module__.startswith("qglight.")}
    assert shipped == {type(head()) for head in HEADS.values()}


def test_every_parameter_gets_a_gradient(model):
    model(paired(model.core, EXAMPLES))["loss"].backward()
    idle = [name for name, p in model.named_parameters() if p.grad is None or not p.grad.any()]
    assert idle == []


def test_each_head_teaches_the_core(model):
    batch = paired(model.core, EXAMPLES[:3])
    record = model.core(batch)
    for name, head in model.heads.items():
        model.zero_grad()
        head(record, batch).loss.backward(retain_graph=True)
        assert any(p.grad is not None and p.grad.any() for p in model.core.parameters()), name


def test_no_parameter_is_left_out_without_heads(model):
    """DDP stops at a parameter that the loss does not reach."""
    model.core(paired(model.core, EXAMPLES)).loss.sum().backward()
    assert [name for name, p in model.core.named_parameters() if p.grad is None] == []


def test_padding_and_company_change_nothing(model):
    model.eval()

    def run(groups):
        """Within a group, each row is paired with the next."""
        examples = [row for group in groups for row in group]
        others = [examples.index(row) for group in groups for row in (*group[1:], group[0])]
        fixed = torch.tensor(others)[:, None].expand(-1, 2)
        batch = replace(model.core.batch(examples), pairs=Negatives(fixed, fixed))
        sums = {name: value * len(examples) for name, value in model(batch).items() if name.endswith("/loss")}
        return sums, [question for [question] in model.core.write(batch, SEARCH)]

    short, long = EXAMPLES[:3], [LONG, EXAMPLES[4]]
    (one, first), (other, second), (both, together) = run([short]), run([long]), run([long, short])
    assert len(both) == len(HEADS) + 1
    torch.testing.assert_close(both, {name: one[name] + other[name] for name in both})
    assert [q.text for q in together] == [q.text for q in second + first]
    assert [q.score for q in together] == pytest.approx([q.score for q in second + first], abs=1e-4)


def test_save_and_load_agree(model, tmp_path):
    core = model.core.eval()
    save_model(SavedModel(core, Window(before=3), SEARCH), tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    ours, theirs = core(core.batch(EXAMPLES)), loaded.core(loaded.core.batch(EXAMPLES))
    assert torch.equal(ours.loss, theirs.loss) and torch.equal(ours.source.sentence, theirs.source.sentence)
    assert loaded.core.write(loaded.core.batch(EXAMPLES), SEARCH) == core.write(core.batch(EXAMPLES), SEARCH)
    assert (loaded.source, loaded.decoding) == (Window(before=3), SEARCH)


def test_the_encoding_marks_the_answer_and_the_unmarked_one_does_not(model):
    text = EXAMPLES[1].text
    rows = [example(text, "forager", "Who?"), example(text, "waggle dance", "Who?")]
    record = model.eval().core(model.core.batch(rows))
    for encoding in (record.source, record.unmarked):
        first, last = encoding.answer[1]
        assert text[encoding.spans[1, first, 0] : encoding.spans[1, last, 1]].strip() == "waggle dance"
    assert not torch.allclose(*record.source.states)
    torch.testing.assert_close(*record.unmarked.states)
    torch.testing.assert_close(*record.unmarked.sentence)


@pytest.mark.parametrize("model", [*RECURRENT, "bart"], indirect=True)
def test_bf16_stays_finite_on_very_unequal_rows(model, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", has_bf16("cpu"))  # else oneDNN has no such LSTM
    rows = [
        example("Go now", "Go", "Which xylophone?"),
        example("word " * 199 + "end", "end", "What comes last?", max_tokens=200),
    ]
    with torch.autocast("cpu", torch.bfloat16):
        loss = model(paired(model.core, rows))["loss"]
        assert all(model.core.write(model.core.batch(rows), SEARCH))
    loss.backward()
    assert loss.isfinite() and all(p.grad.isfinite().all() for p in model.parameters())


def test_search_in_bf16_is_close_to_fp32_and_needs_the_hardware(model, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", has_bf16("cpu"))
    core = model.core.eval()

    def scores(native, bf16):
        monkeypatch.setattr("qglight.cores.base.has_bf16", lambda device: native)
        written = core.write(core.batch(EXAMPLES[:3]), Decoding(3, max_length=1, bf16=bf16))
        return [question.score for [question] in written]

    exact, halved = scores(native=True, bf16=False), scores(native=True, bf16=True)
    assert halved != exact and halved == pytest.approx(exact, rel=0.05)
    assert scores(native=False, bf16=True) == exact


def test_a_batch_of_one_row_trains(model):
    assert model(paired(model.core, EXAMPLES[:1]))["loss"].isfinite()


def test_a_trace_has_a_distribution_for_each_token_written(model):
    trace = model.core.eval().trace(EXAMPLES[0], SEARCH)
    assert [len(row) for row in trace.attention] == [len(trace.source)] * len(trace.question) != []
    assert [sum(row) for row in trace.attention] == pytest.approx([1] * len(trace.question), abs=1e-4)


@pytest.mark.parametrize("name", [name for name in RECURRENT if name != "nqg"])
def test_the_copy_distribution_sums_to_one(name):
    """NQG++ takes the better of a word's two routes, so its scores are no distribution."""
    core = build(RECURRENT[name]).core.eval()
    stepper = core.start(core.batch([*EXAMPLES, LONG]))
    words = core.embedding(stepper.first)
    steps, _ = core.decoder.step(stepper.first, words, stepper.carry, stepper.memory)
    log_probs, copying = core.output.log_probs(steps, stepper.memory, stepper.table)
    torch.testing.assert_close(log_probs.exp().sum(dim=2), torch.ones(9, 1))
    assert ((copying > 0) & (copying < 1)).all()


@pytest.mark.parametrize("name", [name for name in RECURRENT if name != "nqg"])
def test_search_scores_a_question_as_training_does(name):
    """Training takes short cuts: whole questions in one kernel call, and the output layer on real tokens."""
    core = build(RECURRENT[name]).core.eval()
    batch = core.batch(EXAMPLES)
    stepper, total = core.start(batch), torch.zeros(len(batch))
    tokens = stepper.first
    for wanted in batch.tensors.targets.split(1, dim=1):
        total -= stepper.step(tokens)[:, 0].gather(1, wanted).where(wanted != 0, 0)[:, 0]
        tokens = wanted
    torch.testing.assert_close(total, core(batch).loss)


@pytest.mark.parametrize("name", ["paper", "fast"])
def test_32_rows_with_invented_names_are_learnt_exactly(name):
    rows = [example(**row) for row in invented(32)]
    blueprint = replace(RECURRENT[name], size=32, words=Words(size=16, written=14))
    model = build(blueprint, rows, {name: HEADS[name] for name in ("match", "position")})
    assert not {row.answer.lower() for row in rows} & model.core.codec.vocabulary.ids.keys()
    optimizer, batch = torch.optim.Adam(model.parameters(), 0.01), paired(model.core, rows)
    for _ in range(80):
        optimizer.zero_grad()
        model(batch)["loss"].backward()
        optimizer.step()
    written = model.core.eval().write(batch, Decoding())
    assert [question.text for [question] in written] == [row.question for row in rows]
