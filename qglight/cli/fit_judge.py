"""`qglight fit-judge`. Its options are LightningCLI's."""

from qglight.hardware import reuse_freed_memory
from qglight.training.judge.fit import fit_judge


def main(arguments: list[str]) -> None:
    reuse_freed_memory()
    print(fit_judge(arguments))
