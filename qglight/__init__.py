"""Question generation: given a text and an answer in it, write the question.

The names below are the public API. They are imported on first use, so that `qglight --help` does not
wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qglight.errors import InputError

if TYPE_CHECKING:
    from qglight.cores.base import Batch, Core, Record, Sizes
    from qglight.documents import Passage, read_documents
    from qglight.export.formats import save_quiz
    from qglight.harvesting.authors.base import Author
    from qglight.harvesting.authors.llm.author import LLM
    from qglight.harvesting.harvester import Harvester, harvest, quiz
    from qglight.harvesting.item import Item, Pair
    from qglight.heads.base import Head, HeadOutput
    from qglight.metrics.base import Attempt, RowMetric
    from qglight.models.generator import Question, QuestionGenerator, Result, load
    from qglight.models.judging import judge
    from qglight.training.data.module import QuestionData
    from qglight.training.module import QuestionModel

__version__ = "0.1.0"
__all__ = [
    "LLM",
    "Attempt",
    "Author",
    "Batch",
    "Core",
    "Harvester",
    "Head",
    "HeadOutput",
    "InputError",
    "Item",
    "Pair",
    "Passage",
    "Question",
    "QuestionData",
    "QuestionGenerator",
    "QuestionModel",
    "Record",
    "Result",
    "RowMetric",
    "Sizes",
    "harvest",
    "judge",
    "load",
    "quiz",
    "read_documents",
    "save_quiz",
]

_HOMES = {
    "qglight.cores.base": ("Batch", "Core", "Record", "Sizes"),
    "qglight.documents": ("Passage", "read_documents"),
    "qglight.export.formats": ("save_quiz",),
    "qglight.harvesting.authors.base": ("Author",),
    "qglight.harvesting.authors.llm.author": ("LLM",),
    "qglight.harvesting.harvester": ("Harvester", "harvest", "quiz"),
    "qglight.harvesting.item": ("Item", "Pair"),
    "qglight.heads.base": ("Head", "HeadOutput"),
    "qglight.metrics.base": ("Attempt", "RowMetric"),
    "qglight.models.generator": ("Question", "QuestionGenerator", "Result", "load"),
    "qglight.models.judging": ("judge",),
    "qglight.training.data.module": ("QuestionData",),
    "qglight.training.module": ("QuestionModel",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'qglight' has no attribute {name!r}")
