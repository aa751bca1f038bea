"""`qglight fit`. Its options are LightningCLI's."""

from qglight.hardware import reuse_freed_memory
from qglight.studies.testing import evaluate, format_results
from qglight.training.fit import fitted, summary


def main(arguments: list[str]) -> None:
    reuse_freed_memory()
    with fitted(arguments) as finished:
        if finished:
            run, then_test = finished
            print(summary(run), flush=True)
            if then_test:
                print(format_results(evaluate(run)))
