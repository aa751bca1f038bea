"""Which phrases of a document are like an answer: of its form and its kind, and near it in meaning."""

import math
from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from qglight.english.figures import are_near
from qglight.english.kinds import is_general
from qglight.english.mentions import Mention
from qglight.english.words import stem
from qglight.harvesting.inventory import Form, Inventory
from qglight.models.encoder import OPENING, SEPARATOR, Word, WordEncoder, by_length, mean_where

SHORT_FORMS = ("noun", "adjective", "name", "list")

_DEPTH = 0  # the pieces' own vectors: the layers serve the encoder's task more than meaning
_COMMON = (Form("noun", False), Form("noun", True))
# Likeness is a cosine, plus these.
_SAME_KIND, _BOTH_TERMS, _SAME_SECTION, _OTHER_SOURCE = 0.35, 0.25, 0.05, -0.1
_ENOUGH, _ENOUGH_IF_LONG = {"figure": -1, "name": 0, "noun": 0.3, "adjective": 0.3, "list": 0.4}, 0.6
# What all phrases' vectors share is taken away, as the mean of these.
_ANYTHING = "river|tax law|Maria|green|a small engine|enzyme|running fast|Paris|music|server|idea|bones"


class Likeness:
    def __init__(self, encoder: WordEncoder, inventory: Inventory) -> None:
        self._encoder, self._inventory = encoder, inventory
        self._centre = self._embed(_ANYTHING.split("|")).mean(dim=0)
        self._vectors: dict[str, Tensor] = {}
        self._genera = {stem(m.genus) for term in inventory.terms for m in inventory.mentions[term]}
        self._by_form = defaultdict[Form, dict[tuple[str, ...], Mention]](dict)
        for key, mentions in inventory.mentions.items():
            for mention, form in zip(mentions, map(inventory.form, mentions), strict=True):
                if form.kind not in ("noun", "adjective") or mentions[1:] or key in inventory.terms:
                    self._by_form[form].setdefault(key, mention)

    def phrases(self, answer: Mention) -> list[Mention]:
        """Those that could be taken for the answer, the likest first."""
        form = self._inventory.form(answer)
        others = [m for m in self._by_form.get(form, {}).values() if self._fits(m, answer, form)]
        found = zip(self._likeness(answer, others, form), others, strict=True)
        enough = [pair for pair in found if pair[0] >= _ENOUGH.get(form.kind, _ENOUGH_IF_LONG)]
        return [other for _, other in sorted(enough, key=lambda pair: -pair[0])]

    def defined(self, term: Mention) -> list[Mention]:
        """Each other term that has a definition, the likest first."""
        others = list({m.key: m for m in self._inventory.definitions if m.key != term.key}.values())
        akin, said = self._inventory.akin, self._inventory.definitions
        opens = bool(said[term].article)
        likeness = {
            other: cosine + _SAME_KIND * (2 * akin(other, term) + (bool(said[other].article) == opens))
            for other, cosine in zip(others, self._cosines(term, others), strict=True)
        }
        return sorted(others, key=lambda other: -likeness[other])

    def _fits(self, other: Mention, answer: Mention, form: Form) -> bool:
        if form.kind == "figure":
            return are_near(answer.text, other.text)
        if form.detail == "person":  # one word alone is as often a product's name
            return (len(answer.words) > 1) == (len(other.words) > 1)
        if form.kind == "noun" and answer.determiner in ("a", "an"):
            return any(mention.determiner in ("a", "an") for mention in self._inventory.like(other))
        return form.kind in SHORT_FORMS or 0.45 <= len(other.words) / len(answer.words) <= 2.2

    def _likeness(self, answer: Mention, others: Sequence[Mention], form: Form) -> list[float]:
        terms, ours = self._inventory.terms, answer.passage
        return [
            cosine
            + _BOTH_TERMS * (answer.key in terms and other.key in terms)
            + _SAME_SECTION * (ours.headings == other.passage.headings)
            + _OTHER_SOURCE * (ours.source != other.passage.source)
            + (self._kinship(answer, other) if form in _COMMON or form.detail == "thing" else 0)
            for cosine, other in zip(self._cosines(answer, others), others, strict=True)
        ]

    def _kinship(self, answer: Mention, other: Mention) -> float:
        ours, theirs, head = self._inventory.kind(answer), self._inventory.kind(other), other.words[-1].word
        vague = other.key not in self._inventory.terms and (is_general(head) or stem(head) in self._genera)
        if not vague and self._inventory.akin(answer, other):
            return _SAME_KIND
        return -math.inf if vague or (ours and theirs) else -_SAME_KIND * bool(ours)

    def _cosines(self, one: Mention, others: Sequence[Mention]) -> list[float]:
        """A phrase's vector is its own and that of the kind of thing that the text says it is."""
        texts = [self._texts(mention) for mention in (one, *others)]
        new = sorted({text for pair in texts for text in pair} - self._vectors.keys())
        self._vectors.update(zip(new, F.normalize(self._embed(new) - self._centre), strict=True))
        vectors = F.normalize(
            torch.stack([self._vectors[name] + self._vectors[kind] for name, kind in texts])
        )
        return (vectors[1:] @ vectors[0]).tolist()

    def _texts(self, mention: Mention) -> tuple[str, str]:
        name = self._inventory.inside(mention.bare)
        return name, next((m.genus for m in reversed(self._inventory.like(mention)) if m.genus), name)

    @torch.inference_mode()
    def _embed(self, texts: Sequence[str]) -> Tensor:
        rows = [[Word(OPENING), *map(Word, text.split()[:12]), Word(SEPARATOR)] for text in texts]
        vectors = torch.empty(len(rows), self._encoder.size)
        for batch in by_length(list(map(len, rows)), 400):
            pieces = self._encoder.split([rows[index] for index in batch]).to(
                self._encoder.norm.weight.device
            )
            vectors[batch] = mean_where(self._encoder(pieces, _DEPTH), pieces.words >= 0).cpu()
        return vectors
