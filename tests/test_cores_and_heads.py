"""What must hold for every core with every head."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import example, invented, paired, sample_examples
from small_cores import Letters, disturb, documented, tiny_t5

from qglight.cores.base import Negatives
from qglight.cores.pretrained.core import Pretrained
from qglight.cores.recurrent.core import Recurrent
from qglight.cores.recurrent.settings import Architecture, Decoder, Encoder, Output, Words
from qglight.hardware import has_bf16
from qglight.heads import (
    AnswerContrast,
    AnswerPosition,
    Consistency,
    CopiedWords,
    Distillation,
    Preference,
    QuestionWord,
    Reward,
    SemanticMatching,
)
from qglight.heads.base import installed_heads, run_head
from qglight.models.folder import SavedModel, describe_core, load_model, rebuild_core, save_model
from qglight.search import Decoding, beam_search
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
    "trail": replace(
        SMALL,
        decoder=Decoder("fusion", "bilinear", feeding="trail", layers=2),
        output=Output("pointer", "maxout", tied=True, lexical=True),
    ),
    "nqg": replace(
        SMALL, cell="gru", decoder=Decoder("backward"), output=Output("supervised_switch", "maxout", 6)
    ),
    "unfed-gru": replace(SMALL, cell="gru", decoder=Decoder("last", feeding="nothing", layers=2)),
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


def with_dropout(core):
    for module in core.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.2
    return core


QUICK = [*RECURRENT, "documented", "bart", "t5"]
NORMALISED = [name for name in QUICK if name != "nqg"]


@pytest.fixture(params=[*QUICK, pytest.param("google/flan-t5-small", marks=pytest.mark.slow)])
def model(request):
    model = named(request, request.param)
    model.name = request.param
    return model


def named(request, name):
    if name in RECURRENT:
        return build(RECURRENT[name])
    if name == "documented":
        return build(documented().Small(size=16, words=60))
    if name == "bart":
        name = shutil.copytree(request.getfixturevalue("tiny_bart"), "base")
    return build(Pretrained(tiny_t5("base") if name == "t5" else name))


def test_every_shipped_head_is_covered_here():
    shipped = {head for head in installed_heads() if head.__module__.startswith("qglight.")}
    assert shipped == {type(head()) for head in HEADS.values()} | {
        AnswerContrast,
        Consistency,
        Distillation,
        Preference,
        Reward,
    }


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


@pytest.mark.parametrize("model", ["trail", "nqg", "documented", "t5"], indirect=True)
@pytest.mark.parametrize("bf16", [False, True])
def test_each_head_with_another_model_or_samples_teaches_the_core(model, bf16, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", has_bf16("cpu"))
    core, modes = model.core, [module.training for module in model.modules()]
    save_model(SavedModel(core, Window(), SEARCH), Path("teacher"))
    disturb(core)
    batch = replace(core.batch([EXAMPLES[0], LONG]), columns={"rejected": ["Is it Xqzv?", None]})
    taught = [Distillation(teacher="teacher", level="token"), Distillation(teacher="teacher")]
    for head in (
        Preference(),
        Reward(metric=Letters(), max_length=4),
        *taught[: 1 if model.name == "t5" else 2],
    ):
        core.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            loss = run_head("head", head, core(batch), batch).loss
        loss.backward()
        gradients = [p.grad for p in core.parameters() if p.grad is not None]
        assert all(g.isfinite().all() for g in gradients) and any(g.any() for g in gradients), head
        assert not head.state_dict() and modes == [module.training for module in model.modules()]


@pytest.mark.parametrize("model", QUICK, indirect=True)
def test_samples_have_the_log_probabilities_that_the_search_gives_their_tokens(model):
    core, rows = with_dropout(model.core), EXAMPLES[:2]
    record = core(core.batch(rows))

    def draw(seed):
        torch.manual_seed(seed)
        return record.sample(3, max_length=5)

    drawn = draw(0)
    assert drawn.texts == draw(0).texts != draw(1).texts and drawn.log_probs.requires_grad
    assert [len(set(own)) for own in drawn.texts] == [3, 3]
    for at, (targets, real) in enumerate(zip(drawn.record.targets, drawn.record.question_mask, strict=True)):
        row, tokens, total = rows[at // 3], targets[real].tolist(), 0
        with torch.no_grad():
            stepper = core.eval().start(core.batch([row]))
            for last, token in zip([stepper.first.item(), *tokens], tokens, strict=False):
                scores = stepper.step(torch.tensor([[last]]))[0, 0]
                total += scores[token]
        assert drawn.texts[at // 3][at % 3] == core.codec.decode([t for t in tokens if t != stepper.end], row)
        torch.testing.assert_close(drawn.record.log_likelihood[at], total, atol=1e-3, rtol=1e-4)
    if model.name != "nqg":
        torch.testing.assert_close(drawn.log_probs.flatten(), drawn.record.log_likelihood)


@pytest.mark.parametrize("model", ["trail", "documented", "bart", "t5"], indirect=True)
def test_without_dropout_all_is_as_in_evaluation_gradients_too(model, monkeypatch):
    monkeypatch.setattr(
        "qglight.cores.pretrained.core._PIECES_IN_MEMORY", 1
    )  # rows run again on the way back
    core, questions = with_dropout(model.core), ["Who is Xqzv?", "Why?"]
    record = core(core.batch(EXAMPLES[:2]))

    def parts(record, scores):
        found = [record.loss, record.attention, record.log_probs, record.unmarked.states, scores]
        total = record.loss.sum() + scores.sum()
        return found, torch.autograd.grad(total, list(core.parameters()), materialize_grads=True)

    ours = parts(record.rerun(dropout=False), record.score(questions))
    assert core.training and not torch.allclose(ours[0][0], record.loss)
    others = [row.with_question(question) for row, question in zip(EXAMPLES, questions, strict=False)]
    theirs = parts(core.eval()(record.batch), -core(core.batch(others)).loss)
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


def test_consistency_is_the_divergence_of_two_passes(model):
    core, head = with_dropout(model.core), Consistency()
    batch = core.batch([EXAMPLES[0], LONG])
    torch.manual_seed(0)
    loss = head(core(batch), batch).loss
    torch.manual_seed(0)
    one, other = (torch.distributions.Categorical(logits=core(batch).log_probs.double()) for _ in range(2))
    both = ((one.probs - other.probs) * (one.logits - other.logits)).sum(dim=2) / 2
    torch.testing.assert_close(
        loss, (both * core(batch).question_mask).sum(dim=1).float(), atol=1e-3, rtol=1e-3
    )
    assert loss.requires_grad and head.eval()(core(batch), batch).loss == 0


def test_contrast_sets_a_question_against_another_answer_in_its_sentence(model):
    core, text = model.core.eval(), "Ines opened the mill in 1964."
    who, when = example(text, "Ines", "Who opened the mill?"), example(text, "1964", "When did it open?")
    batch = paired(core, [who, LONG, when])
    output = AnswerContrast(margin=2)(core(batch), batch)
    own, crossed = (
        core(core.batch(rows)).loss
        for rows in ([who, when], [when.with_question(who), who.with_question(when)])
    )
    torch.testing.assert_close(output.loss, 2 * ((own - crossed) / 2).exp().log1p().sum() / 3)
    assert output.metrics["paired"] == 2 / 3 and output.loss.requires_grad
    alone = paired(core, [who, LONG])
    nothing = AnswerContrast()(core(alone), alone)
    assert nothing.loss == 0 and nothing.metrics.keys() == output.metrics.keys()  # as ranks must log alike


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


def test_a_description_and_the_weights_are_the_whole_core(model):
    core = model.core.eval()
    description = json.loads(json.dumps(describe_core(core)))
    shutil.rmtree("base", ignore_errors=True)
    rebuilt = rebuild_core(description)
    rebuilt.load_state_dict(core.state_dict())
    assert (
        type(rebuilt) is type(core)
        and rebuilt.training
        and describe_core(rebuilt)["core"] == description["core"]
    )
    assert [name for name, _ in rebuilt.named_parameters()] == [name for name, _ in core.named_parameters()]
    assert torch.equal(rebuilt.eval()(rebuilt.batch(EXAMPLES)).loss, core(core.batch(EXAMPLES)).loss)


@pytest.mark.parametrize("model", NORMALISED, indirect=True)
def test_log_probs_are_distributions_that_give_the_loss_and_its_gradient(model):
    """In training mode, so they must come from the loss's own dropout."""
    with_dropout(model.core)
    record = model.core(model.core.batch([*EXAMPLES[:3], LONG]))
    real = record.question_mask
    assert record.log_probs.isfinite().all()
    torch.testing.assert_close(record.log_probs[real].exp().sum(dim=1), torch.ones(int(real.sum())))
    loss = -(record.log_probs.gather(2, record.targets[..., None])[..., 0] * real).sum(dim=1)
    torch.testing.assert_close(loss, record.loss)
    ours, theirs = (
        torch.autograd.grad(
            x.mean(), list(model.core.parameters()), retain_graph=True, materialize_grads=True
        )
        for x in (loss, record.loss)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)


@torch.no_grad()
def test_log_probs_are_those_of_the_search(model):
    core = model.core.eval()
    batch = core.batch(EXAMPLES[:3])
    record, stepper = core(batch), core.start(batch)
    tokens = stepper.first
    for step in range(int(record.question_mask.sum(dim=1).min())):
        searched = stepper.step(tokens)[:, 0]
        allowed = searched > -80  # search bans special tokens, and floors those that cannot be
        torch.testing.assert_close(
            record.log_probs[:, step][allowed], searched[allowed], atol=1e-4, rtol=1e-4
        )
        assert allowed.float().mean() > 0.5
        tokens = record.targets[:, step, None]


def test_attention_is_that_of_the_search(model):
    core = model.core.eval()
    batch = core.batch(EXAMPLES[:1])
    written = beam_search(core.start(batch), SEARCH)[0][0].tokens
    record = core(replace(batch, tensors=batch.tensors._replace(targets=torch.tensor([written]))))
    traced = torch.tensor(core.trace(EXAMPLES[0], SEARCH).attention)
    torch.testing.assert_close(record.attention[0, :, record.source.mask[0]], traced)


@pytest.mark.parametrize("bf16", [False, True])
@pytest.mark.parametrize("model", QUICK, indirect=True)
def test_all_that_a_head_can_ask_for_carries_gradients(model, bf16, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", has_bf16("cpu"))
    core, modes = model.core, [module.training for module in model.modules()]
    others = [EXAMPLES[0].with_answer(range(1)), EXAMPLES[1].with_question("Who is Xqzv?"), LONG]
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        record = core(core.batch([EXAMPLES[0], LONG]))
        real, attention, log_probs = record.question_mask, record.attention, record.log_probs
        losses = {
            "coverage": torch.minimum(attention, attention.cumsum(dim=1) - attention)[real].sum(),
            "entropy": -(log_probs.exp() * log_probs)[real].sum(),
            "again": (record.rerun().log_probs.exp() * log_probs)[real].sum(),
            "others": record.rerun(others).loss.sum(),
        }
    assert attention.dtype == log_probs.dtype == torch.float32
    assert modes == [module.training for module in model.modules()]
    on_source = (attention * record.source.mask[:, None]).sum(dim=2)[real]
    torch.testing.assert_close(on_source, torch.ones_like(on_source))
    for name, loss in losses.items():
        gradients = torch.autograd.grad(
            loss, list(core.parameters()), retain_graph=True, materialize_grads=True
        )
        assert all(g.isfinite().all() for g in gradients) and any(g.any() for g in gradients), name


@pytest.mark.parametrize("model", ["bart", "documented"], indirect=True)
def test_a_rerun_has_fresh_dropout_and_other_rows_are_as_in_a_batch_of_their_own(model):
    core = model.core
    record = core(core.batch(EXAMPLES[:2]))
    assert not torch.equal(record.loss, record.rerun().loss)
    core.eval()
    assert torch.equal(record.rerun(iter(EXAMPLES[3:])).loss, core(core.batch(EXAMPLES[3:])).loss)


@pytest.mark.parametrize("model", [*RECURRENT, "bart", "t5"], indirect=True)
def test_what_no_head_asks_for_is_not_computed_and_the_rest_once(model):
    core, passes = model.core, []
    for name, module in core.named_modules():
        if name.endswith(("encoder", "decoder")):
            module.register_forward_hook(lambda *_, name=name: passes.append(name[-7:]))
    with torch.profiler.profile() as profile:
        record = core(core.batch(EXAMPLES[:2]))
    assert passes == ["encoder", "decoder"] and "aten::scatter_add" not in {e.name for e in profile.events()}
    assert record.log_probs is record.log_probs and record.attention is record.attention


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


@pytest.mark.parametrize("model", QUICK, indirect=True)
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
