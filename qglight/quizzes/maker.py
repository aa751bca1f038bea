"""Documents in, a quiz out."""

import logging
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

from qglight.documents import Passage, read_documents
from qglight.harvesting.choosing import Offer, choose
from qglight.harvesting.harvester import MIN_QUALITY, Harvester, Wanted
from qglight.harvesting.journal import Journal, open_journal
from qglight.harvesting.topics import placed
from qglight.quizzes.inventory import Inventory
from qglight.quizzes.items import Item, Plan
from qglight.quizzes.mentions import Mention, key_of
from qglight.quizzes.options import Options
from qglight.quizzes.terms import blanks, meanings

log = logging.getLogger(__name__)

_TRIED, _SPARE = 4, 12  # options are sought for so many items for each that is wanted, and so many more
_ASKS_A_MEANING = re.compile(r"\b[Ww]hat (?:is|are) (?:[\w-]+ ){0,2}[\w-]+\?")
_VARIETY = 0.7
_WHO = ("person", "group", "")
_OFF_TERMS, _BESIDE_A_TERM, _UNFAIR, _NO_OPTIONS = 0.35, 0.55, 0.45, 0.2


class Draft(NamedTuple):
    """An item without its options yet. Of those with one `fact`, a quiz has one."""

    item: Item
    answer: Mention
    fact: Hashable
    value: float


class QuizMaker:
    """Makes items on one set of passages."""

    def __init__(self, harvester: Harvester, passages: Sequence[Passage], plan: Plan) -> None:
        self._harvester, self._plan = harvester, plan
        self._inventory = Inventory(harvester.selector, passages)
        self._options = Options(harvester.judge, self._inventory)

    def compose(self, journal: Journal) -> tuple[list[Item], list[Item]]:
        """From a harvest of the passages: the quiz in the text's order, and spare items, the best first."""
        count = self._plan.count
        drafts = [*self._questions(journal), *self._meanings()]
        drafts += self._blanks() if self._plan.blanks else []
        drafts = sorted(drafts, key=lambda draft: -draft.value)[: count and _TRIED * count + _SPARE]
        drafts = _each_fact_once(sorted(map(self._with_options, drafts), key=lambda draft: -draft.value))
        in_order = sorted(drafts, key=lambda draft: _place(self._taught(draft)))
        offers = list(map(self._offer, in_order))
        chosen = [in_order[at].item for at in (choose(offers, count) if count else range(len(offers)))]
        return chosen, [draft.item for draft in drafts if count and draft.item not in chosen]

    def ask(self, number: int, span: tuple[int, int]) -> Item:
        """A question whose answer is the words at `span` of the `number`th passage."""
        best = self._harvester.ask(self._inventory.passages[number], span)
        answer, quality = self._inventory.at(number, best.span), round(best.scores.get("quality", 0), 4)
        item = replace(_item(placed(best), answer, quality), quality=quality)
        return self._with_options(Draft(item, answer, None, 0)).item

    def _offer(self, draft: Draft) -> Offer:
        """The value is squared, since a poor item costs a quiz more than two on one section do."""
        at = self._taught(draft)
        section = f"{at.passage.source} {at.passage.headings}"
        return Offer(draft.value**2, "", section, at.number, " ".join(draft.answer.key))

    def _taught(self, draft: Draft) -> Mention:
        """Where the item belongs in the text: for a glossary's entry, where its term is brought in."""
        if draft.answer.passage.kind != "definition" or draft.fact not in self._inventory.terms:
            return draft.answer
        return max(self._inventory.mentions[draft.fact], key=lambda mention: mention.is_marked)

    def _questions(self, journal: Journal) -> Iterator[Draft]:
        inventory, terms = self._inventory, self._inventory.terms
        defining = {(term.key, _place(term)) for term in inventory.definitions}
        for number, pair in journal.pairs():
            answer = inventory.at(number - 1, (pair.answer_start, pair.answer_start + len(pair.answer)))
            asked, on_a_term = f" {' '.join(key_of(pair.question))} ", answer.key in terms
            named = any(f" {' '.join(term)} " in asked for term in terms)
            # Blanks and meanings ask these with the whole definition. Part of one may fit other terms too.
            if (answer.key, _place(answer)) in defining or (named and _ASKS_A_MEANING.search(pair.question)):
                continue
            if on_a_term and pair.question.startswith("Who ") and inventory.kind(answer) not in _WHO:
                continue
            weight = 1 if on_a_term else _BESIDE_A_TERM if named else _OFF_TERMS
            item, fact = (
                Item(**asdict(pair), choices=(), kind="question"),
                answer.key if on_a_term else _place(answer),
            )
            yield Draft(item, answer, fact, weight * pair.score**0.3 * pair.quality)

    def _meanings(self) -> Iterator[Draft]:
        terms = {definition: term for term, definition in self._inventory.definitions.items()}
        for number, (question, definition, worth) in enumerate(meanings(self._inventory)):
            value = worth * _VARIETY ** (number % 2)  # so that every other term goes to a blank
            yield Draft(_item(question, definition, worth), definition, terms[definition].key, value)

    def _blanks(self) -> Iterator[Draft]:
        for text, term, worth in blanks(self._inventory):
            yield Draft(replace(_item(text, term, worth), kind="blank"), term, term.key, worth)

    def _with_options(self, draft: Draft) -> Draft:
        if not self._plan.choices:
            return draft
        choices = self._options.choices(
            draft.item.question, draft.answer, self._plan.choices, self._plan.seed
        )
        fairness = self._options.fairness(draft.answer, choices) if choices else 0
        value = draft.value * (_UNFAIR + (1 - _UNFAIR) * fairness**2 if choices else _NO_OPTIONS)
        return draft._replace(item=replace(draft.item, choices=choices), value=value)


def _place(mention: Mention) -> tuple[int, int]:
    return mention.number, mention.sentence[0]


def _each_fact_once(drafts: Iterable[Draft]) -> list[Draft]:
    """Two items on one sentence would give each other away."""
    kept, seen = [], set[object]()
    for draft in drafts:
        if seen.isdisjoint(facts := (draft.fact, _place(draft.answer))):
            kept.append(draft)
            seen.update(facts)
    return kept


def _item(question: str, answer: Mention, score: float) -> Item:
    p = answer.passage
    place = p.source, p.line, p.page, p.title, " > ".join(p.headings)
    return Item(question, answer.text, (), "question", p.text, answer.span[0], *place, round(score, 4), None)


def quiz(
    *paths: str | Path,
    texts: Iterable[str] = (),
    count: int | None = 10,
    choices: int | None = 4,
    blanks: bool = True,
    seed: int = 0,
    min_quality: float = MIN_QUALITY,
    harvester: Harvester | None = None,
) -> list[Item]:
    """A quiz on files, folders of them, and `texts`, in the text's order. `save_quiz` writes it.

    Args:
        count: How many items, or None for all that there are.
        choices: Options for each, with the answer. An item without good ones has none, as all have with None.
        blanks: Have fill-in-the-blank on key terms too.
        seed: Orders the options.
        harvester: Has the models. Pass one to choose the writer, or to load them once for many quizzes.
    """
    plan, wanted = Plan(count, choices, blanks, seed), Wanted(min_quality=min_quality)
    passages, harvester = list(read_documents(*paths, texts=texts)), harvester or Harvester()
    with open_journal() as journal:
        harvester.fill(journal, passages, wanted)
        items, _ = QuizMaker(harvester, passages, plan).compose(journal)
    if len(items) < (count or 1):
        log.warning(f"Fewer items than wanted: the text has {len(items)} that are likely sound")
    return items
