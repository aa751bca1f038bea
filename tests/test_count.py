"""With a count, only as much is written as it needs. Every input here is model-written."""

import re
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest
from chat_server import chat_server
from helpers import read_jsonl

import qglight
from qglight import LLM, Author, Item, Passage
from qglight.harvesting import choosing, pipeline
from qglight.harvesting.choosing import Offer, spread
from qglight.harvesting.wanted import Wanted


def mills(count, first=0):
    return [f"The M{n} Mill opened in {1000 + n}." for n in range(first, first + count)]


def passages_of(texts):
    return [Passage(text, "a") for text in texts]


class Noting(Author):
    """Asks when each mill opened, notes each round, and is interrupted once it has written on so many passages."""

    judged = False

    def __init__(self, patience=None):
        self.rounds, self.patience = [], [patience]

    @property
    def asked(self):
        return [text for texts in self.rounds for text in texts]

    def write(self, passages, wanted, counts):
        self.rounds.append([])
        for passage in passages:
            if [len(self.asked)] == self.patience:
                raise KeyboardInterrupt
            self.rounds[-1].append(passage.text)
            counts["requests"] += 1
            found = re.findall(r"The (\w+) Mill opened in (\d+)", passage.text)
            yield {passage: [Item(passage, f"When did the {name} Mill open?", year) for name, year in found]}


@pytest.fixture(scope="module")
def harvest():
    """The answers and the summary. All authors share one set of models."""
    harvester = qglight.Harvester(author=Noting())
    parts = harvester._parts

    def run(author, passages, count, journal=None, step=float, **wanted):
        harvester._parts = parts._replace(author=author)
        with harvester.run(passages, Wanted(count, **wanted), journal, step) as found:
            return [item.answer for item in found.items], str(found.summary)

    return run


@pytest.mark.parametrize("length", [100, 1000])
def test_a_longer_text_costs_no_more_writing_and_is_drawn_on_all_over(harvest, length):
    answers, summary = harvest(author := Noting(), passages_of(mills(length)), 5)
    assert len(author.asked) == len(set(author.asked)) == 15
    assert [(int(year) - 1000) * 5 // length for year in answers] == [0, 1, 2, 3, 4]
    assert f"{length - 15} passages not needed" in summary


def test_the_most_promising_passages_come_first(harvest):
    author = Noting()
    author.promise = lambda passages: [0.9 if passage.text.endswith("7.") else 0.1 for passage in passages]
    harvest(author, passages_of(mills(100)), 3)
    assert {text[-2] for text in author.asked} == {"7"}


def test_it_goes_on_to_the_last_passage_while_there_are_too_few(harvest):
    texts = [*(f"Nothing at all happened on day {n}." for n in range(999)), *mills(1)]
    answers, summary = harvest(author := Noting(), passages_of(texts), 2)
    assert answers == ["1000"] and sorted(author.asked) == sorted(texts) and len(author.rounds) <= 10
    assert "Fewer pairs than wanted" in summary and "not needed" not in summary


def test_repeats_are_not_counted_towards_enough(harvest):
    texts = [f"{mills(1)[0]} It was day {n} of a long and very wet year." for n in range(30)] + mills(3, 1)
    assert len(harvest(Noting(), passages_of(texts), 4)[0]) == 4


@pytest.mark.parametrize("count", [4, 40])
@pytest.mark.parametrize("patience", [1, 4, 6, 7])
def test_after_an_interruption_it_gives_the_same_and_writes_nothing_twice(harvest, patience, count):
    """The harvest that was interrupted had the same count, or a larger one."""
    texts = [f"{' '.join(mills(n % 3, n))} Day {n} was wet.".ljust(80, ".") for n in range(80)]
    whole, _ = harvest(once := Noting(), passages_of(texts), 4)
    with pytest.raises(KeyboardInterrupt):
        harvest(first := Noting(patience), passages_of(texts), count, Path("work"))
    resumed, summary = harvest(second := Noting(), passages_of(texts), 4, Path("work"))
    assert resumed == whole and second.asked == [text for text in once.asked if text not in first.asked]
    assert f"{len(once.asked) - len(second.asked)} done before an interruption" in summary


def test_a_file_that_was_not_needed_is_not_called_barren(cli):
    Path("docs").mkdir()
    for number, text in enumerate(["Nothing at all happened there in all that time.", *mills(9)]):
        Path(f"docs/{number}.txt").write_text(text)
    err = cli("harvest", "docs", "--author=test_count.Noting", "--count=1", "--output=p.jsonl").err
    assert "No pair was good enough, or new, in docs/0.txt\n" in err and "6 passages not needed" in err
    assert len(read_jsonl("p.jsonl")) == 1


def test_one_of_a_thing_is_not_plural(harvest):
    assert harvest(Noting(), passages_of(mills(1)), 1)[1] == "1 passage gave 1 pair\n  requests: 1"


def test_all_rounds_share_one_bar_and_the_share_that_is_done_rises(harvest, monkeypatch):
    bars, shares = [], []

    class Noted(pipeline.Bar):
        def __enter__(self):
            bars.append(self)
            return self

    monkeypatch.setattr(pipeline, "Bar", Noted)
    harvest(author := Noting(), passages_of(mills(100)), 5, step=shares.append)
    assert len(author.rounds) > 1 and [bar.n for bar in bars] == [15]
    assert shares == sorted(shares) and shares[0] == 0 and 0.9 < shares[-1] <= 1


def test_an_llm_is_sent_runs_of_neighbours(harvest):
    filler = "It ground the corn of all the farms in the valley. "
    texts = [f"{mill} {filler * Random(mill).randint(1, 9)}".strip() for mill in mills(150)]
    with chat_server() as server:
        assert len(harvest(LLM("tiny", server.url), passages_of(texts), 6)[0]) == 6
    runs = [list(map(int, re.findall(r"M(\d+)", seen.text))) for seen in server.seen]
    assert 6 <= len(runs) <= 10 and all(len(run) > 1 for run in runs)
    assert {later - earlier for run in runs for earlier, later in pairwise(run)} == {1}


@pytest.mark.parametrize("sections", [1, 7, 1000])
def test_choosing_takes_time_in_step_with_the_offers(monkeypatch, sections):
    moves = []
    for name in ("heappush", "heapreplace"):
        real = getattr(choosing.heapq, name)
        monkeypatch.setattr(choosing.heapq, name, lambda *given, real=real: moves.append(real(*given)))
    offers = [Offer(Random(n).random(), "a", str(n * sections // 3000), n, str(n)) for n in range(3000)]
    assert len(spread(offers, 1000)) == 1000 and len(moves) < 4 * len(offers)
