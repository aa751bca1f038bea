from itertools import product

import pytest
import torch

from qglight.search import Decoding, Stepper, beam_search, top

END, START = 0, 3


class Table(Stepper):
    """`table` [row, token before last, last token, next token], so a wrongly reordered state would show."""

    end = END

    def __init__(self, table):
        self.table = table
        self.first = self.before = torch.full((len(table), 1), START)

    def step(self, tokens):
        before, self.before = self.before, tokens
        return self.table[torch.arange(len(tokens))[:, None], before, tokens].clone()

    def select(self, rows, parents):
        if rows is not None:
            self.table, self.before = self.table[rows], self.before[rows]
        self.before = self.before.gather(1, parents)


def tables(rows, seed=0):
    return (2 * torch.randn(rows, 4, 4, 3, generator=torch.Generator().manual_seed(seed))).log_softmax(dim=3)


def repeats_a_trigram(tokens):
    trigrams = list(zip(tokens, tokens[1:], tokens[2:], strict=False))
    return len(set(trigrams)) < len(trigrams)


def exhaustive(table, longest, penalty):
    found = []
    for tokens in (tokens for size in range(1, longest + 1) for tokens in product((1, 2), repeat=size)):
        path = [START, START, *tokens, END]
        total = sum(table[step].item() for step in zip(path, path[1:], path[2:], strict=False))
        if not repeats_a_trigram(tokens):
            found.append((total / (len(tokens) + 1) ** penalty, list(tokens)))
    return sorted(found, reverse=True)


def test_patience_finishes_more_and_never_ends_worse():
    hasty, patient = (beam_search(Table(tables(20)), Decoding(2, 1, 9, patience=n)) for n in (1, 3))
    gains = [longer[0].score - shorter[0].score for shorter, longer in zip(hasty, patient, strict=True)]
    assert min(gains) == 0 < max(gains)


@pytest.mark.parametrize("penalty", [0, 1, 1.5])
def test_a_wide_beam_agrees_with_exhaustive_search(penalty):
    table = tables(6)
    for row, found in zip(table, beam_search(Table(table), Decoding(64, penalty, 5)), strict=True):
        expected = exhaustive(row, 5, penalty)
        assert sorted(h.tokens for h in found) == sorted(tokens for _, tokens in expected)
        assert [h.score for h in found] == pytest.approx([score for score, _ in expected], rel=1e-4)
        assert found[0].tokens == expected[0][1]


def test_beam_one_is_greedy():
    table = tables(20, seed=1)
    for row, found in zip(table, beam_search(Table(table), Decoding(1, 0, 3)), strict=True):
        path = [START, START, 1 + row[START, START, 1:].argmax().item()]
        while len(path) < 5 and (token := row[path[-2], path[-1]].argmax().item()) != END:
            path.append(token)
        assert found[0].tokens == path[2:]


def test_rows_that_finish_early_do_not_disturb_the_others():
    table, decoding = tables(12, seed=2), Decoding(2, 1.2, 9)
    alone = [beam_search(Table(row[None]), decoding)[0] for row in table]
    assert beam_search(Table(table), decoding) == alone


def test_a_model_that_wants_to_loop_repeats_no_trigram():
    looping = torch.tensor([-30.0, 0, -1]).log_softmax(dim=0).expand(1, 4, 4, 3)
    [found] = beam_search(Table(looping), Decoding(3, 1, 30))
    assert len(found[0].tokens) > 5 and not any(repeats_a_trigram(h.tokens) for h in found)


@pytest.mark.parametrize("size", [7, 2048, 2049, 3071])
def test_the_top_by_blocks_is_the_plain_top(size):
    values = torch.randn(3, 4, size, generator=torch.Generator().manual_seed(size))
    values[0, :, -6:] += 10  # all of the best side by side, and past the last whole block
    values[1, :, ::2] = -torch.inf
    for found, expected in zip(top(values, 6), values.topk(6), strict=True):
        assert torch.equal(found, expected)
