"""The author: a request for each stretch of a section."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from math import inf
from typing import NamedTuple

from qglight.documents import Passage
from qglight.errors import InputError, require
from qglight.harvesting.authors.base import Author
from qglight.harvesting.authors.llm import replies
from qglight.harvesting.authors.llm.chat import REFUSED, Chat, Unusable
from qglight.harvesting.authors.llm.parallel import as_done
from qglight.harvesting.authors.llm.prompts import STYLES, Prompt, prompt
from qglight.harvesting.item import Item
from qglight.harvesting.wanted import Wanted

log = logging.getLogger(__name__)

_STRETCH = 800  # characters, after which a stretch takes no further passage
_PATIENCE = 5  # so many unusable replies in a row are the server's fault, and not the passages'


class _Outcome(NamedTuple):
    passages: Sequence[Passage]
    drafts: list[replies.Draft | None]
    fault: str | None
    counts: Counter[str]


class LLM(Author):
    """Has a language model write the questions. It sends the documents' text to `url`, and nowhere else.

    A key, if the server wants one, is read from the variable QGLIGHT_LLM_KEY.

    Args:
        model: Its name on the server.
        url: Of a server that speaks OpenAI's chat protocol, such as "http://localhost:11434/v1".
        instructions: Such as the audience, the objectives or the difficulty.
        style: "study", or "search" to ask as people search, in words other than the passage's.
        parallel: Requests at a time.
        timeout: Seconds to wait for a reply.
    """

    language = "any"
    judged = False

    def __init__(
        self,
        model: str,
        url: str,
        *,
        instructions: str = "",
        style: str = "study",
        parallel: int = 4,
        timeout: float = 300,
    ) -> None:
        require(model.strip() and model.isprintable(), "the LLM needs the name that it has on its server")
        require(style in STYLES, f"style must be {' or '.join(STYLES)}")
        require(1 <= parallel <= 256, "the LLM's parallel requests must be from 1 to 256")
        require(0 < timeout < inf, "the LLM's timeout must be more than 0 seconds")
        self.instructions = instructions.strip().encode(errors="replace").decode()
        self.style, self.parallel, self._chat = style, parallel, Chat(model, url, timeout)
        self.destination = f"{model} at {self._chat.url}"

    def settings(self) -> object:
        """The prompt's wording counts. The URL does not, so that a harvest can go on where its server has moved."""
        return self._chat.model, self._prompt([Passage("", "")], Wanted(quiz=True, choices=2))

    def write(
        self, passages: Iterator[Passage], wanted: Wanted, counts: Counter[str]
    ) -> Iterator[Mapping[Passage, Iterable[Item]]]:
        """A failure is stored only once it seems the passages' own, so that mending a server loses none of them."""
        failed, stop = list[_Outcome](), list[BaseException]()
        outcomes = as_done(
            lambda stretch: self._request(stretch, self._prompt(stretch, wanted)),
            stretches(passages),
            self.parallel,
            stop,
        )
        for outcome in outcomes:
            counts.update(outcome.counts)
            if outcome.fault in (None, REFUSED):
                yield from (_written(one, wanted) for one in (*failed, outcome))
                failed.clear()
            else:
                failed.append(outcome)
            if len(failed) == _PATIENCE:
                stop.append(InputError(f"{_PATIENCE} requests in a row failed: {outcome.fault}"))
        yield from (_written(one, wanted) for one in failed)

    def runs(self, passages: Iterable[Passage]) -> Iterable[Sequence[Passage]]:
        return stretches(passages)

    def ask(self, passage: Passage, span: tuple[int, int], wanted: Wanted) -> Iterable[Item]:
        answer = passage.text[slice(*span)]
        outcome = self._request([passage], self._prompt([passage], wanted, answer))
        require(not outcome.fault, str(outcome.fault))
        drafts = [draft.model_copy(update={"answer": answer}) for draft in outcome.drafts if draft]
        found = replies.items(drafts[:1], [passage], quiz=True)
        return [replace(item, answer=answer, answer_start=span[0], dropped=None) for item in found]

    def _prompt(self, passages: Sequence[Passage], wanted: Wanted, answer: str | None = None) -> Prompt:
        return prompt(passages, wanted, self.style, self.instructions, answer)

    def _request(self, passages: Sequence[Passage], asked: Prompt) -> _Outcome:
        """A reply that is cut or malformed is asked for once more."""
        counts = Counter[str]()
        for _ in range(2):
            try:
                return _Outcome(passages, replies.drafts(self._chat.send(asked, counts)), None, counts)
            except Unusable as error:
                if (fault := str(error)) not in (replies.CUT, replies.MALFORMED):
                    break
        return _Outcome(passages, [], fault, counts)


def stretches(passages: Iterable[Passage]) -> Iterator[list[Passage]]:
    """Neighbours in a section are read together, since a short passage seldom stands alone.

    Where one ends does not depend on what follows, so any choice of stretches falls into the same ones again.
    """
    for _, section in groupby(passages, lambda passage: (passage.source, passage.titles)):
        stretch = list[Passage]()
        for passage in section:
            stretch.append(passage)
            if sum(len(one.text) for one in stretch) >= _STRETCH:
                yield stretch
                stretch = []
        if stretch:
            yield stretch


def _written(outcome: _Outcome, wanted: Wanted) -> dict[Passage, list[Item]]:
    passages, first = outcome.passages, outcome.passages[0]
    if outcome.fault:
        place = f", line {first.line}" if first.line else f", page {first.page}" if first.page else ""
        log.warning(f"No questions on {first.source}{place}: {outcome.fault}")
        return {passage: [Item(passage, "", "", dropped=outcome.fault)] for passage in passages}
    items = replies.items(outcome.drafts, passages, wanted.quiz)
    return {passage: [item for item in items if item.passage is passage] for passage in passages}
