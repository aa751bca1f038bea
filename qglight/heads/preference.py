"""Direct preference optimisation (Rafailov et al. 2023)."""

import math
from collections.abc import Sequence

from torch.nn import functional as F

from qglight.cores.base import Batch, Record
from qglight.errors import require
from qglight.heads.base import Head, HeadOutput
from qglight.heads.frozen import Frozen
from qglight.text.rows import REJECTED, Row, rejected_question


class Preference(Head):
    """Prefer a row's question to the one in its `rejected` column, by more than a reference does (DPO).

    With g(q) = log p(q) − log p_reference(q), both without dropout, a row's loss is
    −log σ(β · (g(question) − g(rejected))). A row with no rejected question adds nothing.

    Args:
        weight: The factor on this head's loss.
        beta: β. The larger, the closer the model stays to the reference.
        reference: A model with the same vocabulary. By default, the core as training began.
    """

    columns = (REJECTED,)

    def __init__(self, weight: float = 1.0, beta: float = 0.1, reference: str | None = None) -> None:
        super().__init__(weight)
        require(0 < beta < math.inf, "Preference needs a positive beta")
        self.beta, self.reference = beta, Frozen(reference)

    def preview_rows(self, train: Sequence[Row], val: Sequence[Row]) -> None:
        rejected = [rejected_question(row.extra[REJECTED], row) for row in (*train, *val)]
        require(
            any(rejected[: len(train)]),
            "Preference has nothing to learn from: no training row has a `rejected` question besides its own.\n"
            "Add that column, or map it: --data.columns '{rejected: COLUMN}'",
        )

    def forward(self, record: Record, batch: Batch) -> HeadOutput:
        rejected = map(rejected_question, batch.columns[REJECTED], batch.rows)
        worse = {row: batch.asking(row, question) for row, question in enumerate(rejected) if question}
        margin = record.loss[:0]
        if worse:
            both = record.rerun([*(batch.examples[row] for row in worse), *worse.values()], dropout=False)
            kept, dropped = (both.log_likelihood - self.reference.rerun(both).log_likelihood).chunk(2)
            margin = self.beta * (kept - dropped)
        metrics = {"accuracy": margin > 0, "chance": 0.5, "margin": margin, "paired": len(worse) / len(batch)}
        return HeadOutput(-F.logsigmoid(margin).sum() / len(batch), metrics)  # type: ignore[arg-type]
