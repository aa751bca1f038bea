"""Each mechanism against a calculation by hand, or against the plain computation that it replaces."""

import math
from types import SimpleNamespace

import pytest
import torch
from helpers import example, paired, sample_examples
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from qglight.cores.base import MASKED, Encoding, Sizes
from qglight.cores.layers import AdditiveAttention, BiRNN, GatedFusion, spread
from qglight.cores.recurrent.codec import MAX_DISTANCE
from qglight.cores.recurrent.core import Recurrent
from qglight.cores.recurrent.decoders import ContextFeeding, Memory, Steps
from qglight.cores.recurrent.encoder import GatedSelfAttention
from qglight.cores.recurrent.outputs import OUTPUTS, Lexicon
from qglight.cores.recurrent.settings import Architecture, Decoder, Output, Words
from qglight.cores.recurrent.trail import Trail
from qglight.cores.recurrent.vocabulary import Vocabulary
from qglight.heads import AnswerPosition, SemanticMatching
from qglight.heads.copied_words import _copied
from qglight.heads.semantic_matching import Classifier
from qglight.training.schedule import Optimization

LN2, LN3 = math.log(2), math.log(3)


def fill(module, **values):
    """Zero every parameter, then set the named ones. In a name, two underscores stand for a dot."""
    parameters = dict(module.named_parameters())
    for parameter in parameters.values():
        nn.init.zeros_(parameter)
    for name, value in values.items():
        parameters[name.replace("__", ".")].data[:] = torch.tensor(value)
    return module.eval()


def test_padded_birnn_equals_a_packed_one():
    ours, packed = BiRNN(3, 8, layers=2), nn.LSTM(3, 4, 2, bidirectional=True, batch_first=True)
    for name, parameter in packed.named_parameters():
        kind, layer = name.removesuffix("_reverse").split("_l")
        rnns = ours.backwards if name.endswith("reverse") else ours.forwards
        parameter.data = getattr(rnns[int(layer)], f"{kind}_l0").data
    inputs, lengths = torch.randn(3, 5, 3), torch.tensor([5, 3, 1])
    mask = torch.arange(5) < lengths[:, None]
    expected = pad_packed_sequence(packed(pack_padded_sequence(inputs, lengths, True))[0], True)[0]
    torch.testing.assert_close(ours(inputs, mask)[mask], expected[mask])


def test_fusion_has_two_independent_gates():
    fusion = fill(GatedFusion(1), gates__weight=[[LN3 / 2, 0], [0, 0]])  # g_m = 3/4, g_a = 1/2
    assert fusion(torch.tensor([2.0]), torch.tensor([10.0])).item() == pytest.approx(1.5 + 5)


def test_additive_attention():
    attention = fill(
        AdditiveAttention(1, 1, 1), query__weight=[[2.0]], keys__weight=[[3.0]], score__weight=[[5.0]]
    )
    scores = attention(torch.tensor([[[0.1]]]), attention.keys(torch.tensor([[[0.1], [-0.2]]])))
    assert scores.flatten().tolist() == pytest.approx([5 * math.tanh(0.5), 5 * math.tanh(-0.4)])


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_training_with_input_feeding_equals_torchs_cell_step_by_step(cell):
    decoder = ContextFeeding(Architecture(4, cell, words=Words(size=3), decoder=Decoder(attention_size=2)))
    words, sentence = torch.randn(1, 5, 3, requires_grad=True), torch.randn(1, 4, requires_grad=True)
    states = torch.randn(1, 4, 4, requires_grad=True)
    memory = MEMORY._replace(states=states, keys=torch.randn(1, 4, 2))
    carry, plain = decoder.begin(sentence, memory), []
    for word in words.split(1, dim=1):
        step, carry = decoder.step(None, word, carry, memory)
        plain.append(step.state + step.context)
    plain, steps = torch.cat(plain, dim=1), decoder(None, words, sentence, memory)
    fast, inputs = steps.state + steps.context, [words, sentence, states, *decoder.cell.parameters()]
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(*(torch.autograd.grad(x.square().sum(), inputs) for x in (fast, plain)))


def test_gated_self_attention():
    layer = fill(GatedSelfAttention(1), query__weight=[[LN3]], mix__weight=[[0, 1], [LN3, 0]])
    states = layer(torch.tensor([[[1.0], [2.0], [99.0]]]), torch.tensor([[True, True, False]]))
    # For u = 1: a = (1/4, 3/4), s = 1.75, g = 3/4. For u = 2: a = (1/10, 9/10), s = 1.9, g = 9/10.
    expected = [0.75 * math.tanh(1.75) + 0.25, 0.9 * math.tanh(1.9) + 0.2]
    assert states[0, :2, 0].tolist() == pytest.approx(expected)


def test_nqg_starts_from_the_last_backward_state():
    rows = sample_examples(2)
    core = Recurrent(4, "gru", 0.0, Words(size=4), decoder=Decoder("backward")).build(rows)
    fill(core.encoder.bridge, weight=[[1.0, 0], [0, 1], [2, 0], [0, 0]])
    source = core(core.batch(rows)).source
    first, second = source.states[0, 0, 2:].tolist()
    assert source.sentence[0].tolist() == pytest.approx([math.tanh(x) for x in (first, second, 2 * first, 0)])


# The vocabulary is four special words, "what" (4) and "ship" (5). The source is "ship Vasa Vasa": Vasa is 6 + 1.
WHAT, SHIP, VASA = 4, 5, 7
TABLE = torch.zeros(6, 1)
MEMORY = Memory(
    states=torch.zeros(1, 4, 2),
    keys=torch.zeros(1, 4, 2),
    mask=torch.tensor([[True, True, True, False]]),
    words=torch.tensor([[SHIP, 1, 1, 0]]),
    copies=torch.tensor([[SHIP, VASA, VASA, 0]]),
    distance=torch.tensor([[0, 1, 2, 3]]) + MAX_DISTANCE,
    embedded=torch.tensor([[[3.0], [6], [9], [100]]]),
)
STEPS = Steps(  # attention is (1/6, 2/6, 3/6)
    torch.zeros(1, 1, 1), torch.zeros(1, 1, 2), torch.zeros(1, 1, 2), torch.tensor([[[0, LN2, LN3, MASKED]]])
)


def output(kind, readout="tanh", **values):
    settings = Architecture(
        2, words=Words(size=1), decoder=Decoder(attention_size=1), output=Output(kind, readout)
    )
    return fill(OUTPUTS[kind](settings, Vocabulary([*"0123", "what", "ship"], 6, [], [])), **values)


def in_search(layer):
    return layer.log_probs(STEPS, MEMORY, TABLE)[0][0, 0, [WHAT, SHIP, VASA]].exp().tolist()


def in_training(layer):
    return [
        (-layer.loss(STEPS, MEMORY, TABLE, torch.tensor([[word]]))[0]).exp().item()
        for word in (WHAT, SHIP, VASA)
    ]


@pytest.mark.parametrize("kind", OUTPUTS)
def test_heads_see_the_probabilities_that_search_does(kind):
    layer = output(kind)
    log_probs = layer.loss(STEPS, MEMORY, TABLE, torch.tensor([[WHAT]]))[1]()
    assert log_probs[0, 0, [WHAT, SHIP, VASA]].exp().tolist() == pytest.approx(in_search(layer))
    assert log_probs[0, 0, VASA + 1] <= MASKED / 2  # the second Vasa counts under the first


def test_a_copy_too_unlikely_for_fp32_keeps_its_log_probability():
    logs = spread(torch.tensor([[-200.0, -200.0, 0.0]]), torch.tensor([[2, 2, 0]]), 3)
    assert logs[0].tolist() == pytest.approx([0, MASKED, -200 + LN2])


def test_the_pointer_sums_both_routes_and_all_positions():
    layer = output("pointer", gate__bias=[LN3])  # g = 3/4
    expected = [1 / 24, 1 / 24 + 3 / 24, 15 / 24]
    assert in_search(layer) == pytest.approx(expected) and in_training(layer) == pytest.approx(expected)


def test_the_supervised_switch_copies_only_what_the_vocabulary_lacks():
    layer = output("supervised_switch", gate__bias=[LN3])
    assert in_training(layer) == pytest.approx([1 / 24, 1 / 24, 15 / 24])
    assert in_search(layer) == pytest.approx([1 / 24, 3 / 24, 15 / 24])


def test_the_maxout_pointer_takes_a_words_highest_score_into_one_softmax():
    expected = [1 / 10, 2 / 10, 3 / 10]  # six words of weight 1, then ship 1 and Vasa max(2, 3)
    layer = output("maxout_pointer")
    assert in_search(layer) == pytest.approx(expected) and in_training(layer) == pytest.approx(expected)


def test_answer_focused_mixes_three_modes_and_copies_by_distance():
    layer = output("answer_focused", switch__bias=[0, LN2, LN3], attention__score__weight=[[2 * LN2]])
    layer.distance.weight.data[MAX_DISTANCE] = math.atanh(0.5)  # its own attention is (2/4, 1/4, 1/4)
    expected = [1 / 36 + 3 / 6, 1 / 36 + 2 / 6 * 2 / 4, 2 / 6 * 2 / 4]
    assert in_search(layer) == pytest.approx(expected) and in_training(layer) == pytest.approx(expected)


def test_the_maxout_readout_takes_the_larger_of_each_pair():
    layer = output("pointer", "maxout", hidden__weight=[[1.0, 0, 0, 0, 0], [0, 1, 0, 0, 1]])
    steps = Steps(torch.tensor([[[2.0], [9]]]), torch.ones(1, 2, 2), torch.full((1, 2, 2), 3.0), None)
    assert layer._logits(steps, MEMORY, torch.ones(6, 1), lambda x: x[0])[:, 0].tolist() == [4, 9]


def test_the_lexicon_is_a_gated_mean_of_the_sources_embeddings_without_padding():
    assert fill(Lexicon(2), gate__bias=[LN3])(STEPS, MEMORY).item() == pytest.approx(2 * 3 / 4 * 6)


def trail_of(question, source="the mill by the river Ure", answer=5):
    here = torch.tensor([[[word == other for other in source.split()] for word in question.split()]])
    return Trail.begin(torch.arange(here.size(2))[None] == answer).along(here)


def test_the_trail_tells_equal_words_apart_by_those_before_and_keeps_its_place():
    trail = trail_of("the what by the river flows")
    assert trail.place.flatten().tolist() == [5, 5, 2, 3, 4, 4]
    assert trail.shares[0, [0, 1, 3]].tolist() == [[0.5, 0, 0, 0.5, 0, 0], [0] * 6, [0, 0, 0, 1, 0, 0]]
    assert trail.runs[0, 3].tolist() == [1, 0, 0, 2, 0, 0]
    assert trail.used[0, -1].tolist() == [0.5, 0, 1, 1, 1, 0]


def test_the_trail_biases_each_offset_from_its_place_and_each_mark():
    trail = Trail(*(part[:, -1:] for part in trail_of("by the")))
    offsets, marks = torch.arange(10.0), torch.tensor([10.0, 100, 1e3, 1e4, 1e5])
    found = trail.bias(torch.cat([offsets, marks])[None, None]).flatten()
    assert found.tolist() == [0, 10 + 1, 1e5 + 2, 1e5 + 1e4 + 3, 11110 + 4, 5]


@pytest.mark.parametrize(("size", "learns"), [(None, False), (8, True)])
def test_only_a_classifier_with_an_interaction_can_match(size, learns):
    torch.manual_seed(0)
    classifier, vectors = Classifier(Sizes(8, 8, 8), size), torch.randn(64, 8)
    optimizer = torch.optim.Adam(classifier.parameters(), 0.05)
    for _ in range(100):
        margins = torch.cat([classifier(vectors, vectors), -classifier(vectors, vectors.roll(1, 0))])
        loss = nn.functional.softplus(-margins).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    assert loss < 0.2 if learns else loss >= LN2 - 1e-6


def test_matching_adds_the_losses_of_two_classifiers():
    rows = sample_examples(4)
    core, head = Recurrent(4, words=Words(size=4)).build(rows), SemanticMatching()
    head.build(core.sizes)
    fill(head, other_question__linear__bias=[LN3])
    batch = paired(core, rows)
    assert head(core(batch), batch).loss.item() == pytest.approx((math.log(4 / 3) + math.log(4)) / 2 + LN2)


class Scaled(nn.Module):
    """Stands in for a BiLSTM, which has a test of its own."""

    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def forward(self, states, mask):
        return self.factor * states


def test_answer_position_by_hand():
    """One unit is used. The source is (0, 1) and the question (0, 2), each followed by padding."""
    head, one = AnswerPosition(size=2), [[1.0, 0], [0, 0]]
    head.build(Sizes(1, 1, 1))
    # Scores are c·tanh(query + key): both ways, a query of 0 puts 3/4 on the second key.
    to_question, to_source = LN3 / math.tanh(2), LN3 / math.tanh(1)
    attention = {
        f"{name}__{part}__weight": weight
        for name, scale in (("to_question", to_question), ("to_source", to_source))
        for part, weight in (("query", one), ("keys", one), ("score", [[scale, 0]]))
    }
    fill(
        head,
        source__weight=[[1.0], [0]],
        question__weight=[[1.0], [0]],
        merge__0__weight=[[0.5, 0, -0.25, 0, 0.125, 0], [0] * 6],
        merge__2__weight=one,
        first__weight=[[1.0, 0, 1, 0]],
        last__weight=[[-1.0, 0, 1, 0]],
        **attention,
    )
    head.first_model, head.last_model = Scaled(2), Scaled(3)
    mask = torch.tensor([[True, True, False]] * 2)
    source = Encoding(torch.tensor([[[0.0], [1], [9]]] * 2), mask, None, torch.tensor([[0, 1], [1, 1]]), None)
    record = SimpleNamespace(
        source=source, question_states=torch.tensor([[[0.0], [2], [9]]] * 2), question_mask=mask
    )

    def sigmoid(x):
        return 1 / (1 + math.exp(-x))

    aware = [2 * 3 / 4, 2 * sigmoid(to_question * (math.tanh(3) - math.tanh(1)))]
    pooled = (3 / 4 + sigmoid(to_source * (math.tanh(3) - math.tanh(2)))) / 2
    merged = [math.tanh(0.5 * h - 0.25 * a + 0.125 * pooled) for h, a in zip((0, 1), aware, strict=True)]
    first = sigmoid(aware[1] - aware[0] + 2 * (merged[1] - merged[0]))  # that the answer starts at token 1
    last = sigmoid(aware[0] - aware[1] + 6 * (merged[1] - merged[0]))
    found = head(record, [None, None])
    assert found.loss.item() == pytest.approx(-(math.log((1 - first) * last) + math.log(first * last)) / 2)
    assert min(first, last) > 0.5 and found.metrics == {"accuracy": 3 / 4, "chance": 1 / 2}


def test_copied_words_are_content_words_shared_with_the_question():
    row = example("The ship sank in 1628.", "1628", "When did the ship sink?")
    spans = torch.tensor([row.starts, row.ends]).T.numpy()
    assert _copied(row, spans).tolist() == [False, True, False, False, False, False]


def test_the_rate_halves_at_each_validation_that_does_not_improve():
    rates = [Optimization(lr=8).rate(0, 1, [10, 14, 12, 13, 15][:seen]) for seen in range(6)]
    assert rates == [8, 8, 8, 4, 2, 2]


def test_the_linear_rate_warms_up_and_falls_to_zero():
    rates = [Optimization(8, "linear", warmup=0.2).rate(step, 10, []) for step in (0, 1, 2, 6, 10)]
    assert rates == pytest.approx([4, 8, 8, 4, 0])
