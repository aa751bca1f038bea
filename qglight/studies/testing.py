"""Testing a saved model. It needs no config but the run's own, and no head's code."""

import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from pytorch_lightning import Trainer

from qglight.errors import require
from qglight.io.files import read_yaml, write_json, write_text
from qglight.io.writers import write_jsonl
from qglight.metrics import diagnostics
from qglight.metrics.scoring import Protocol, format_scores, score
from qglight.models.folder import SavedModel
from qglight.models.verifier import Verifier
from qglight.studies.report import render_report
from qglight.training.data.module import QuestionData
from qglight.training.lightning import ProgressBar, quiet_lightning
from qglight.training.logs import read_log
from qglight.training.module import QuestionModel, Written
from qglight.training.run import Run

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setting:
    protocol: Protocol = "single"
    meteor: bool = True
    devices: int = 1
    accelerator: str = "auto"
    verifier: str | None = None


def run_data(
    run: Run | None, model: SavedModel, rows: str | None = None, columns: dict[str, str] | None = None
) -> QuestionData:
    """The test examples of `rows`, or else those that the run set aside."""
    settings: dict[str, Any] = (read_yaml(run.config)["data"] if run else {}) | {"source": model.source}
    if rows:
        # The run's column names were for its own files.
        own = {Path(file).absolute() for name in ("train", "val", "test") if (file := settings.get(name))}
        settings |= {"test": rows, "test_titles": None} | (
            {} if Path(rows).absolute() in own else {"columns": None}
        )
    settings["columns"] = columns or settings.get("columns")
    data = QuestionData(**settings)
    data.setup("test")
    if run and not rows:
        require(
            data.test_digest == run.facts["test_rows"],
            f"the test rows have changed since {run.folder} was trained. To test on these, pass --data.test FILE",
        )
    return data


def evaluate(
    model: SavedModel,
    data: QuestionData,
    output: Path | None,
    run: Run | None,
    setting: Setting | None = None,
) -> dict[str, Any]:
    """Score the model, and write the results to `output`. Only the first process gets them back."""
    setting = setting or Setting()
    require(setting.devices >= 1, "--trainer.devices must be at least 1")
    quiet_lightning()
    log.info(f"Testing {run.model if run else 'the model'} on {len(data.examples['test']):,} rows")
    module = QuestionModel(decoding=model.decoding)
    module.core = model.core
    trainer = Trainer(
        accelerator=setting.accelerator,
        devices=setting.devices,
        logger=False,
        callbacks=[ProgressBar()],
        enable_checkpointing=False,
        use_distributed_sampler=False,
    )
    verifier = Verifier(setting.verifier, trainer.strategy.root_device) if setting.verifier else None
    trainer.test(module, data, verbose=False)
    if not trainer.is_global_zero:
        return {}

    items = [diagnostics.Item(e.text, e.sentence, e.answer, e.question, q.text) for e, q in module.written]
    _, sentences, _, references, predictions = zip(*items, strict=True)
    results = score(predictions, references, sentences, protocol=setting.protocol, meteor=setting.meteor)
    results |= diagnostics.diagnose(items) | {"rows": len(items), "decoding": asdict(model.decoding)}
    results |= {"test_rows": data.test_digest, "round_trip": None, "verifier": setting.verifier}
    results |= {"model": run.model_digest()} if run else {}
    if verifier:
        passed = verifier.passes(list(zip(data.test_rows, predictions, strict=True)), "Round trip")
        results["round_trip"] = 100 * fmean(passed)
    if output:
        page = render_report(
            output.absolute().name, results, read_log(run.log) if run else [], module.written, model
        )
        # The scores go first and come back last, so they never stand beside another test's predictions.
        (output / "metrics.json").unlink(missing_ok=True)
        write_jsonl(output / "predictions.jsonl", _predictions(module.written))
        write_text(output / "report.html", page)
        write_json(output / "metrics.json", results)
        log.info(f"Wrote metrics.json, predictions.jsonl and report.html to {output}")
    return results


def format_results(results: dict[str, Any]) -> str:
    found = [
        (label, results[name]) for name, label in diagnostics.LABELS.items() if results[name] is not None
    ]
    return "\n".join([format_scores(results), "", *(f"{label:<27}{value:5.1f}%" for label, value in found)])


def _predictions(written: Written) -> list[dict[str, Any]]:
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
        }
        for example, question in written
    ]
