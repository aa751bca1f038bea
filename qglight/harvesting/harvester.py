"""`harvest` and `quiz`, and the `Harvester` that holds their models."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from itertools import chain
from pathlib import Path

from qglight.documents import LeftOut, Passage, Problem, find_files, read_files, read_text
from qglight.errors import require
from qglight.hardware import choose_device
from qglight.harvesting.authors.base import Author, find_author
from qglight.harvesting.authors.learned import LearnedAuthor
from qglight.harvesting.inventory import Inventory
from qglight.harvesting.item import Item, Pair
from qglight.harvesting.journal import open_journal
from qglight.harvesting.options.base import Options
from qglight.harvesting.options.maker import OptionMaker, open_models
from qglight.harvesting.pipeline import Harvest, Parts, check, run
from qglight.harvesting.quizzes.stock import Stock
from qglight.harvesting.wanted import MIN_QUALITY, QUIZ_CHOICES, QUIZ_COUNT, Wanted, kinds_in
from qglight.io.files import ASSETS, stamps
from qglight.models.folder import AUTHOR, describe_model
from qglight.models.judging import Judging, open_judge, shipped_judge
from qglight.models.runtimes import Runtime, open_writer
from qglight.models.selector import Selector
from qglight.models.verifier import DEFAULT_VERIFIER, Verifier
from qglight.models.writer import Writer

log = logging.getLogger(__name__)


class Harvester:
    """Loads its models once, for any number of harvests. Threads may share it.

    Args:
        model: The model with which the default author writes. By default, qglight:author.
        author: Another author: an `Author`, its installed name, or its class's path.
        judge: Another judge, or the folder of one that `qglight fit-judge` trained.
        options: Another source of wrong options, which is made from each quiz's passages.
        verify: Keep a pair only if a QA model recovers its answer. A string names that model.
        device: By default, a GPU if there is one.
        runtime: "torch" or, on a CPU, "int8".
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        author: Author | str | None = None,
        judge: Judging | str | Path | None = None,
        options: Callable[[Sequence[Passage]], Options] | None = None,
        verify: bool | str = False,
        device: str | None = None,
        runtime: Runtime | None = None,
    ) -> None:
        require(
            not (model and author), "a model is for the default author: give a model or an author, not both"
        )
        self._opening, self.device = (model, device, runtime), choose_device(device)
        self.selector = selector = Selector.load().for_use(self.device)
        self.judge = open_judge(judge, device) if judge is None or isinstance(judge, str | Path) else judge
        author = find_author(author) if isinstance(author, str) else author
        if not author:
            writer = self.writer if model else open_writer(AUTHOR, device, runtime)
            author = LearnedAuthor(selector, writer, describe_model(model or AUTHOR)[0])
        self.author = author
        require(isinstance(self.author, Author), "author must be an instance of qglight.Author, or a name")
        own = Path(judge).expanduser().iterdir() if isinstance(judge, str | Path) else ()
        models = cache(open_models)

        @lru_cache(maxsize=2)  # the review page asks more of the quiz that it has just made
        def stock(passages: tuple[Passage, ...]) -> Stock:
            inventory = Inventory(selector, passages if self.author.language in ("en", "any") else ())
            other = options(passages) if options else None
            return Stock(
                passages, inventory, OptionMaker(inventory, shipped_judge(device).encoder, models, other)
            )

        verifier = Verifier(DEFAULT_VERIFIER if verify is True else verify, self.device) if verify else None
        settings = (
            stamps([*ASSETS.glob("*/*.safetensors"), *own]),
            type(self.judge).__qualname__,
            verify,
            runtime,
        )
        self._parts = Parts(
            self.author, self.judge, verifier, stock, lambda: shipped_judge(device).encoder, settings
        )

    @cached_property
    def writer(self) -> Writer:
        """What `generate` would write with, given the same `model`."""
        return open_writer(*self._opening)

    def harvest(
        self,
        *paths: str | Path,
        texts: Iterable[str] = (),
        count: int | None = None,
        per_passage: int | None = None,
        min_quality: float = MIN_QUALITY,
    ) -> Iterator[Pair]:
        """Question-answer pairs from files, from folders of them, and from `texts`, in the text's order.

        A document that cannot be read is named in the log, and the rest go on.

        Args:
            count: Give only so many pairs: the most important, from all over the documents.
            per_passage: Keep at most so many pairs a passage.
            min_quality: Keep a pair only if the judge gives it at least this `quality`.
        """
        with self.run(self.read(paths, texts), Wanted(count, per_passage, min_quality)) as found:
            yield from (item.pair for item in found.items)
        log.log(logging.WARNING if found.summary.is_short else logging.INFO, str(found.summary))

    def read(
        self, paths: Sequence[str | Path], texts: Iterable[str] = ()
    ) -> Iterator[Passage | Problem | LeftOut]:
        given, language = enumerate([texts] if isinstance(texts, str) else texts, 1), self.author.language
        from_texts = (found for n, text in given for found in read_text(text, f"text {n}", language))
        return chain(read_files(find_files(paths), language), from_texts)

    @contextmanager
    def run(
        self,
        read: Iterable[Passage | Problem | LeftOut],
        wanted: Wanted,
        journal: Path | None = None,
        step: Callable[[float], object] = float,
        arrive: Callable[[Item], object] = id,
    ) -> Iterator[Harvest]:
        """The pipeline, going on from whatever the file `journal` holds.

        Args:
            step: Is told the share that is done, and may raise to stop the work.
            arrive: Is given each item of a quiz as soon as it is final, which is not in the text's order.
        """
        with open_journal(journal) as opened:
            yield run(self._parts, read, wanted, opened, step, arrive)

    def ask(self, passages: Sequence[Passage], number: int, span: tuple[int, int], wanted: Wanted) -> Item:
        """The best quiz item on words that someone chose in one of the passages, however poor it is."""
        items = check(self._parts._replace(verifier=None), self.author.ask(passages[number], span, wanted), 0)
        require(items, "no question was found on those words")
        return self.finish(passages, items[0], wanted)

    def finish(self, passages: Sequence[Passage], item: Item, wanted: Wanted) -> Item:
        """The item with its options, if good ones are found. It is on one of the passages."""
        return self._parts.stock(tuple(passages)).finish(item, wanted)


def harvest(
    *paths: str | Path,
    texts: Iterable[str] = (),
    count: int | None = None,
    per_passage: int | None = None,
    min_quality: float = MIN_QUALITY,
    verify: bool | str = False,
    model: str | Path | None = None,
    author: Author | str | None = None,
    judge: Judging | str | Path | None = None,
    device: str | None = None,
    runtime: Runtime | None = None,
) -> Iterator[Pair]:
    """Question-answer pairs from documents. It is one call of a `Harvester`, which has the arguments."""
    find_files(paths)  # a wrong path is refused before a model is downloaded
    harvester = Harvester(model, author=author, judge=judge, verify=verify, device=device, runtime=runtime)
    return harvester.harvest(
        *paths, texts=texts, count=count, per_passage=per_passage, min_quality=min_quality
    )


def quiz(
    *paths: str | Path,
    texts: Iterable[str] = (),
    count: int | None = QUIZ_COUNT,
    choices: int | None = QUIZ_CHOICES,
    kinds: Iterable[str] = (),
    focus: str | Iterable[str] = "",
    blanks: bool = True,
    seed: int = 0,
    min_quality: float = MIN_QUALITY,
    author: Author | str | None = None,
    judge: Judging | str | Path | None = None,
    harvester: Harvester | None = None,
) -> list[Item]:
    """A quiz on files, folders of them, and `texts`, in the text's order. `save_quiz` writes it.

    Args:
        count: How many items, or None for all that there are.
        choices: Options for each, with the answer. An item without good ones has none, as all have with None.
        kinds: Some of "question", "true-false", "blank" and "definition", which share the count evenly.
            By default it has questions, and a third at most are blanks or definitions.
        focus: Topics or objectives to ask about, as a list or as text with a line for each.
        blanks: Have fill-in-the-blank on key terms in the usual mix.
        seed: Orders the options, and decides which statements are false.
        author: Writes the questions, as in a `Harvester`.
        judge: Judges them, as in a `Harvester`.
        harvester: Has the models. Pass one to choose the writer, or to load them once for many quizzes.
    """
    require(not ((author or judge) and harvester), "give the author and the judge to the harvester")
    wanted = Wanted(count, None, min_quality, quiz=True, choices=choices, blanks=blanks, seed=seed)
    wanted = replace(
        wanted, kinds=kinds_in(kinds), focus=focus if isinstance(focus, str) else "\n".join(focus)
    )
    find_files(paths)
    harvester = harvester or Harvester(author=author, judge=judge)
    with harvester.run(harvester.read(paths, texts), wanted) as found:
        items = list(found.items)
    log.info(str(found.summary))
    for note in found.summary.notes:
        log.warning(note)
    if len(items) < (count or 1):
        log.warning(f"Fewer items than wanted: the text has {len(items)} that are likely sound")
    return items
