"""DDP, with two CPU processes on loopback."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from helpers import (
    QGLIGHT,
    fit_flags,
    invented,
    last_weights,
    read_json,
    read_jsonl,
    same_weights,
    shell,
    write_jsonl,
)

pytestmark = pytest.mark.slow

SPY = """
import json, os
from pytorch_lightning import Callback
from qglight.text.annotate import Annotator

def note(kind, value):
    with open(f"{kind}.jsonl", "a") as stream:
        stream.write(json.dumps([int(os.environ.get("LOCAL_RANK", 0)), value]) + "\\n")

examples = Annotator.examples
Annotator.examples = lambda self, rows: note("features", len(rows)) or examples(self, rows)

class Spy(Callback):
    def on_train_batch_start(self, trainer, module, batch, index):
        if trainer.global_step == 4 and os.path.exists("crash"):
            os._exit(9)
        note("batches", [trainer.current_epoch, list(batch.indices)])
"""
TWO = [*fit_flags(), "--trainer.devices=2", "--trainer.callbacks+=spy.Spy", "--model.heads.position.weight=0"]


def test_two_ranks_share_the_rows_and_resume_exactly():
    Path("spy.py").write_text(SPY)
    out = shell(
        *QGLIGHT, *TWO, "--data.cache_dir=cache", "--data.eval_batch_size=4", "--test", timeout=300
    ).out
    [whole] = Path("runs").iterdir()
    assert out.count("Validation, best") == 1 and "items:12|" in out
    assert read_jsonl("features.jsonl") == [[0, 96], [0, 12], [0, 12]]
    first_epoch = [(rank, rows) for rank, (epoch, rows) in read_jsonl("batches.jsonl") if epoch == 0]
    assert sorted(rank for rank, _ in first_epoch) == [0, 0, 0, 1, 1, 1]
    assert sorted(row for _, rows in first_epoch for row in rows) == list(range(96))

    Path("crash").touch()
    shell(*QGLIGHT, *TWO, "--checkpoint_seconds=0", "--run=broken", status=9, timeout=300)
    Path("crash").unlink()
    shell(*QGLIGHT, "fit", "--run=broken", "--resume", timeout=300)
    assert same_weights(last_weights(whole), last_weights("broken"))


def test_two_ranks_score_as_one_does(cli, trained):
    rows = write_jsonl("rows.jsonl", invented(132)[:131])  # three batches, which two ranks cannot halve
    command = ["test", f"--run={trained}", f"--data.test={rows}", "--no-meteor", "--json"]
    one = json.loads(cli(*command, "--output=one").out)
    two = json.loads(shell(*QGLIGHT, *command, "--output=two", "--trainer.devices=2", timeout=300).out)
    assert one == two and two["rows"] == 131
    assert read_jsonl("one/predictions.jsonl") == read_jsonl("two/predictions.jsonl")


SCRIPT = """
import json
import pytorch_lightning as pl
from qglight import QuestionData, QuestionModel
from qglight.heads import SemanticMatching
from qglight.training.schedule import Weighting

pl.seed_everything(1)
weighting = {"match": Weighting(((0, 0), (1, 1)), learnt=True)}
model = QuestionModel.from_pretrained("start", heads={"match": SemanticMatching()}, weighting=weighting)
data, rows = QuestionData("qglight:sample", batch_size=16), []
spy = pl.callbacks.LambdaCallback(on_train_batch_start=lambda t, m, batch, i: rows.extend(batch.indices))
trainer = pl.Trainer(accelerator="cpu", devices=2, max_epochs=1, callbacks=[spy])
trainer.fit(model, data)
[scores], batches = trainer.test(model, data), trainer.predict(model, data)
found = {"rows": rows, "scores": scores, "questions": sum(batches, [])}
with open(f"{trainer.global_rank}.json", "w") as stream:
    json.dump(found | {"tested": [question.text for _, question in model.written]}, stream)
"""


def test_a_stock_trainer_shares_the_rows_between_two_ranks(trained):
    shutil.copytree(trained / "model", "start")
    Path("script.py").write_text(SCRIPT)
    shell(sys.executable, "script.py", timeout=300)
    one, other = read_json("0.json"), read_json("1.json")
    assert sorted(one["rows"] + other["rows"]) == list(range(96)) and one["scores"] == other["scores"]
    assert one["questions"] + other["questions"] == one["tested"] and len(one["tested"]) == 12
