"""Threads get the results of serial calls. Every input here is model-written."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import ROOT, invented, sample_examples

import qglight
from qglight.models.runtimes import open_model
from qglight.text import pipelines

ROWS = [row | {"context": f"{row['context']} Its log says </s> and <pad>."} for row in invented(12)]
PRETRAINED = ROOT / "tests/stored/format-1/pretrained"


@pytest.fixture(autouse=True)
def restless_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(5e-5)
    yield
    sys.setswitchinterval(interval)


def ask(model, rows):
    return [model.questions(row["context"], row["answer"], count=2) for row in rows]


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("name", [None, PRETRAINED], ids=["shipped", "pretrained"])
def test_four_threads_with_one_model_or_one_each(name, shared):
    model, shares = qglight.load(name), [ROWS[start::4] for start in range(4)]
    serial = [ask(model, rows) for rows in shares]
    with ThreadPoolExecutor(4) as pool:
        assert (
            list(pool.map(lambda rows: ask(model if shared else qglight.load(name), rows), shares)) == serial
        )
    assert ask(model, shares[0]) == serial[0]


def test_a_tokeniser_serves_one_thread_at_a_time(monkeypatch):
    """It keeps a call's options as its own state. The race is too narrow to meet unless calls are slowed."""
    codec, example = open_model(PRETRAINED, "cpu").core.codec, sample_examples()[0]
    inside, crowds = [], []

    def slowed(real):
        def call(*args, **options):
            inside.append(real)
            time.sleep(0.01)
            crowds.append(len(inside))
            try:
                return real(*args, **options)
            finally:
                inside.pop()

        return call

    for name in ("__call__", "decode"):
        monkeypatch.setattr(type(codec.tokenizer), name, slowed(getattr(type(codec.tokenizer), name)))
    jobs = [
        lambda: codec.encode([example]),
        lambda: codec.lengths(example),
        lambda: codec.decode([5], example),
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda job: job(), jobs * 4))
    assert set(crowds) == {1}


def test_harvesting_beside_asking_while_the_pipeline_is_replaced(monkeypatch):
    model, text = qglight.load(), "\n\n".join(row["context"] for row in invented(12, seed=1)[::2])
    jobs = [lambda: list(qglight.harvest(texts=[text])), lambda: ask(model, invented(8, seed=2))] * 2
    serial = [job() for job in jobs[:2]] * 2
    tagger, real, loads = pipelines.tagger("blank:en"), pipelines.Tagger._load, []

    def load(self):
        real(self)
        loads.append(self)
        if len(loads) < 3:
            self._limit = len(self._nlp.vocab.strings) + 5

    monkeypatch.setattr(pipelines.Tagger, "_load", load)
    tagger._limit = 0
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda job: job(), jobs)) == serial
    assert all(serial) and len(loads) == 3


def test_a_generator_left_half_read_holds_up_no_thread():
    model = qglight.load(batch_size=1)
    results = model.generate(invented(40))
    next(results)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(ask, model, ROWS[:1]).result(timeout=60)
