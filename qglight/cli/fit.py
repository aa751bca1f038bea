"""`qglight fit`. Its options are LightningCLI's."""

from qglight.hardware import reuse_freed_memory
from qglight.models.folder import load_model
from qglight.studies.testing import evaluate, format_results, run_data
from qglight.training.fit import fit, summary


def main(arguments: list[str]) -> None:
    reuse_freed_memory()
    if finished := fit(arguments):
        run, then_test = finished
        print(summary(run), flush=True)
        if then_test:
            model = load_model(run.model)
            print(format_results(evaluate(model, run_data(run, model), run.folder, run)))
