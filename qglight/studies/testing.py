"""Testing a saved model. It needs no config but the run's own, and no head's code, only its metrics'."""

import logging
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pytorch_lightning import Trainer

from qglight.cores.base import Batch
from qglight.cores.plugins import import_core
from qglight.cores.pretrained.core import Pretrained
from qglight.errors import InputError, require
from qglight.io.files import write_json, write_text
from qglight.io.output import write_jsonl
from qglight.metrics import diagnostics
from qglight.metrics.base import Attempt
from qglight.metrics.scoring import Protocol, format_scores, score
from qglight.models.folder import SavedModel
from qglight.models.int8 import Int8Model
from qglight.models.reranking import open_reranker
from qglight.models.runtimes import Runtime, open_int8_if_suited, open_model
from qglight.studies.measuring import Measured, measure, open_metrics
from qglight.studies.report import render_report
from qglight.studies.results import departures, make_place, with_earlier_scores
from qglight.text.example import Question
from qglight.text.rows import Row
from qglight.training import stored, tracking
from qglight.training.data.module import QuestionData, warn_if_seen
from qglight.training.data.splits import count_seen
from qglight.training.findings import Written
from qglight.training.internals import load_only_named_checkpoints
from qglight.training.lightning import ProgressBar, quiet_lightning
from qglight.training.logs import read_log
from qglight.training.module import QuestionModel
from qglight.training.run import Run

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setting:
    """How to test. Without `rows` it is on those that the run set aside; `search` changes the model's own.

    `metrics` are added to the run's, and are written as in a config.
    """

    rows: str | None = None
    columns: dict[str, str] | None = None
    output: Path | None = None
    search: dict[str, Any] = field(default_factory=dict)
    protocol: Protocol = "single"
    meteor: bool = True
    devices: int = 1
    accelerator: str = "auto"
    verifier: str | None = None
    rerank: bool = False
    runtime: Runtime | None = None
    metrics: dict[str, Any] = field(default_factory=dict)


class _Tested(QuestionModel):
    """It writes through `writer`, which is the model itself or its int8 conversion."""

    def __init__(
        self, model: SavedModel, writer: SavedModel | Int8Model, rerank: bool, rows: list[Row]
    ) -> None:
        super().__init__(model.core, decoding=model.decoding)
        self.source, self.writer, self.rerank, self.rows = model.source, writer, rerank, rows

    def _write(self, batch: Batch) -> list[Question]:
        if isinstance(self.writer, SavedModel) and self.writer.core is self.core and not self.rerank:
            return super()._write(batch)
        if self.rerank:
            rows = [self.rows[index] for index in batch.indices]
            return [best for [best] in open_reranker(self.writer).write(rows, batch.examples, 1, len(batch))]
        return [best for [best] in self.writer.write(batch.examples, 1, len(batch))]


def evaluate(subject: Run | str, setting: Setting | None = None) -> dict[str, Any]:
    """Score a run's model or a named one, and write the results. Only the first process gets them back."""
    setting = setting or Setting()
    require(setting.devices >= 1, "--trainer.devices must be at least 1")
    quiet_lightning()
    run = subject if isinstance(subject, Run) else None
    if run and (core := run.settings["model"]["core"]):
        import_core(core["class_path"])
    identity = {"model": run.model_digest()} if run else {}  # before a fit under way can replace the model
    name = subject.folder if isinstance(subject, Run) else subject
    model = open_model(name, "cpu", **setting.search)
    data = _data(run, model, setting)
    seen = _seen(run or _run_around(Path(str(subject)).expanduser()), data)
    warn_if_seen(seen or 0, len(data.test_rows), "test")

    log.info(f"Testing {run.model if run else 'the model'} on {len(data.test_rows):,} rows")
    trainer = Trainer(
        accelerator=setting.accelerator,
        devices=setting.devices,
        logger=False,
        callbacks=[ProgressBar()],
        enable_checkpointing=False,
    )
    load_only_named_checkpoints(trainer)
    device = trainer.strategy.root_device
    int8 = open_int8_if_suited(name, device, setting.runtime, **setting.search)
    module = _Tested(model, int8 or model, setting.rerank, data.test_rows)
    metrics = open_metrics(_metrics(run, setting), device) if trainer.is_global_zero else {}
    trainer.test(module, data, verbose=False)
    if not trainer.is_global_zero:
        return {}

    items = [diagnostics.Item(e.text, e.sentence, e.answer, e.question, q.text) for e, q in module.written]
    _, sentences, _, references, predictions = zip(*items, strict=True)
    results = score(predictions, references, sentences, protocol=setting.protocol, meteor=setting.meteor)
    decoding = asdict(model.decoding) | ({"rerank": True} if setting.rerank else {})
    if int8 or isinstance(model.core, Pretrained):
        results["signature"] += f"|runtime:{'int8' if int8 else 'torch'}"
        decoding |= {"runtime": "int8"} if int8 else {}
    results |= diagnostics.diagnose(items) | {"rows": len(items), "decoding": decoding}
    results |= {"test_rows": data.test_digest, "rows_seen_in_training": seen, **identity}
    verifier = metrics["round_trip"].name if "round_trip" in metrics else None
    results |= {"round_trip": None, "verifier": verifier, "runtime_asked": setting.runtime}
    measured = measure(metrics, list(map(Attempt.at, data.test_rows, predictions)))
    results |= measured.results
    if setting.output:
        _write(setting.output, results, measured, module, model, run)
    elif run:
        place = make_place(run, results)
        _write(place, *with_earlier_scores(results, measured, place), module, model, run)
        if not departures(run, results):
            tracking.send_test_scores(run, results)
    return results


def _metrics(run: Run | None, setting: Setting) -> dict[str, Any]:
    own = run.settings["model"].get("metrics") if run else None
    verify = {"class_path": "qglight.metrics.round_trip.RoundTrip", "init_args": {"model": setting.verifier}}
    return (own or {}) | ({"round_trip": verify} if setting.verifier else {}) | setting.metrics


def _data(run: Run | None, model: SavedModel, setting: Setting) -> QuestionData:
    own = run.settings["data"] if run else {}
    changes: dict[str, Any] = {"source": model.source, "columns": setting.columns or own.get("columns")}
    if rows := setting.rows:
        changes |= {"test": rows, "test_titles": None}
        files = {Path(file).absolute() for name in ("train", "val", "test") if (file := own.get(name))}
        if Path(rows).absolute() not in files:  # the run's column names were for its own files
            changes["columns"] = setting.columns
    data = stored.run_data(run, **changes) if run else QuestionData(**changes)
    data.setup("test")
    if run and not rows:
        require(
            data.test_digest == run.facts["test_rows"],
            f"the test rows have changed since {run.folder} was trained. To test on these, pass --data.test FILE",
        )
    return data


def _run_around(model: Path) -> Run | None:
    folder = model.parent if model.name == "model" else model
    return Run.open(folder) if (folder / "run.json").is_file() else None


def _seen(run: Run | None, data: QuestionData) -> int | None:
    """How many test rows the model was trained on, if that can be known."""
    if not run:
        return None
    if data.test_digest == run.facts["test_rows"] and "seen" in run.facts:
        return run.facts["seen"]["test"]
    try:
        return count_seen(data.test_rows, stored.run_data(run).splits()["train"])
    except InputError as error:
        log.warning(f"Cannot tell whether these rows were trained on: {str(error).splitlines()[0]}")
        return None


def _write(
    output: Path,
    results: dict[str, Any],
    measured: Measured,
    tested: _Tested,
    model: SavedModel,
    run: Run | None,
) -> None:
    page = render_report(
        output.absolute().name, results, read_log(run.log) if run else [], tested.written, model
    )
    # The scores go first and come back last, so they never stand beside another test's predictions.
    (output / "metrics.json").unlink(missing_ok=True)
    rows = _predictions(tested.written, tested.rows)
    write_jsonl(output / "predictions.jsonl", (row | measured.of_row(n) for n, row in enumerate(rows)))
    write_text(output / "report.html", page)
    write_json(output / "metrics.json", results)
    log.info(f"Wrote metrics.json, predictions.jsonl and report.html to {output}")


def format_results(results: dict[str, Any]) -> str:
    found = [
        (label, results[name]) for name, label in diagnostics.LABELS.items() if results[name] is not None
    ]
    return "\n".join([format_scores(results), "", *(f"{label:<27}{value:5.1f}%" for label, value in found)])


def _predictions(written: Written, rows: list[Row]) -> list[dict[str, Any]]:
    return [
        {
            "id": example.id,
            "paragraph": example.paragraph_id,
            "source": example.sentence,
            "answer": example.answer,
            "answer_start": example.offset + example.answer_start,
            "reference": example.question,
            "prediction": question.text,
            "score": round(question.score, 4),
            "context": row.context,
            "title": row.title,
            "section": row.section,
        }
        for (example, question), row in zip(written, rows, strict=True)
    ]
