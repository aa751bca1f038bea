"""What an author is, and how one is found."""

import inspect
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import EntryPoint, entry_points

from qglight.documents import Passage
from qglight.errors import InputError, require
from qglight.harvesting.item import Item
from qglight.harvesting.wanted import Wanted

_AMPLE = 400  # characters


class Author(ABC):
    """Writes questions on passages. Subclass it, and yield items from `write`. Threads may share one."""

    language = "en"  # passages in other languages are left out, unless this is "any"
    judged = True  # whether the judge gives its items a `quality`, and drops those below `min_quality`
    destination: str | None = None  # where it sends the text, if anywhere, for the review page to say

    @abstractmethod
    def write(
        self, passages: Iterator[Passage], wanted: Wanted, counts: Counter[str]
    ) -> Iterator[Mapping[Passage, Iterable[Item]]]:
        """Yield `{passage: items}` for one passage or several, in any order, as soon as they are done.

        Each yield is checked and stored before the next is asked for. A passage that is never yielded gives
        nothing, and is offered again if the harvest is resumed. Read `passages` in the calling thread.
        Of several items on one answer, the judge keeps the best.

        Args:
            wanted: In a `quiz`, an item may bring an explanation, and `choices` - 1 wrong options.
            counts: What is added to it appears in the summary, as in `counts["requests"] += 1`.
        """

    def runs(self, passages: Iterable[Passage]) -> Iterable[Sequence[Passage]]:
        """The neighbours that it reads together. With a `count`, it is offered all of a run or none."""
        return ([passage] for passage in passages)

    def promise(self, passages: Sequence[Passage]) -> Sequence[float]:
        """From 0 to 1, how much each is likely to give. With a `count`, only the best are written on."""
        return [min(len(passage.text) / _AMPLE, 1) for passage in passages]

    def answers(self, passages: Sequence[Passage]) -> Sequence[Item] | None:
        """If it chooses its answers first: items with an `answer_start`, and no question yet.

        A quiz then calls `questions` on the best of them, and never `write`.
        """
        return None

    def questions(self, answers: Sequence[Item]) -> Iterable[Item]:
        """Items on some of its own `answers`."""
        raise NotImplementedError

    def ask(self, passage: Passage, span: tuple[int, int], wanted: Wanted) -> Iterable[Item]:
        """One or more questions whose answer is the words at `span`, which someone chose on the review page."""
        raise InputError(f"{type(self).__name__} cannot ask about chosen words")

    def settings(self) -> object:
        """All that its items depend on but the passage and the class's file, with a `repr` that stays the same.

        Stored work is used again only under the same settings. By default they are its plain attributes.
        """
        return {name: v for name, v in vars(self).items() if isinstance(v, str | int | float | tuple)}


def find_author(name: str) -> Author:
    """An author by the name that a package gave it under `qglight.authors`, or by its class's path."""
    installed, (module, _, attribute) = entry_points(group="qglight.authors"), name.rpartition(".")
    named = [entry for entry in installed if name in (entry.name, entry.attr)]
    others = f", or one of {', '.join(sorted(installed.names))}" if installed else ""
    require(named or module, f"unknown author {name!r}: give its class, as in my_module.MyAuthor{others}")
    if "" not in sys.path:
        sys.path.append("")
    try:
        cls = (named[0] if named else EntryPoint(name, f"{module}:{attribute}", "")).load()
        require(isinstance(cls, type) and issubclass(cls, Author), "it is no subclass of qglight.Author")
        require(not inspect.isabstract(cls), "it has no `write` method")
        inspect.signature(cls).bind()
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        cure = ". Work in the folder that holds it, or add that to PYTHONPATH" * isinstance(
            error, ImportError
        )
        raise InputError(f"cannot load the author {name}: {error}{cure}") from error
    return cls()
