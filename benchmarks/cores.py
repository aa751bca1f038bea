"""Quality, speed and memory of several models, each in its own process, on a seeded sample of a file's rows.

python -m benchmarks.cores FILE ROWS qglight:squad qglight:t5 torch:qglight:t5 plain:merged

`torch:` or `int8:` sets that runtime, and `plain:` runs a folder from `export --merge` in `transformers` alone.
"""

import json
import sys

from benchmarks.common import machine, measure
from qglight.studies.tables import markdown

_COLUMNS = {
    "Rows": "{rows:,}",
    "BLEU-4": "{bleu4:.2f}",
    "ROUGE-L": "{rouge_l:.2f}",
    "Length": "{length_ratio:.2f}",
    "Questions a second": "{rate:.1f}",
    "Peak GB": "{gigabytes:.2f}",
}


def main(file: str, rows: str, *models: str) -> None:
    table = []
    for model in models:
        run = measure("-m", "benchmarks.asking", file, rows, model)
        figures = json.loads(run.output) | {"gigabytes": run.gigabytes}
        table.append([model, *(form.format_map(figures) for form in _COLUMNS.values())])
    print(machine(), markdown(["", *_COLUMNS], table), sep="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
