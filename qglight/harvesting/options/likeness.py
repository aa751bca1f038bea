"""Which phrases of a document are like an answer: of its form, near it in meaning, and taught beside it."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from qglight.english.mentions import Mention
from qglight.harvesting.inventory import Form, Inventory
from qglight.models.encoder import OPENING, SEPARATOR, Word, WordEncoder, by_length, mean_where

_DEPTH = 0  # the pieces' own vectors: the layers serve the encoder's task more than meaning
# Likeness is a cosine, plus these.
_SAME_HEAD, _SAME_ENDING, _BOTH_TERMS, _SAME_SECTION, _OTHER_SOURCE = 0.25, 0.15, 0.25, 0.1, -0.1
# What all phrases' vectors share is taken away, as the mean of these.
_ANYTHING = "river|tax law|Maria|green|a small engine|enzyme|running fast|Paris|music|server|idea|bones"


class Likeness:
    def __init__(self, encoder: WordEncoder, inventory: Inventory) -> None:
        self._encoder, self._inventory = encoder, inventory
        self._centre = self._embed(_ANYTHING.split("|")).mean(dim=0)
        self._vectors: dict[str, Tensor] = {}
        self._by_form = defaultdict[Form, dict[tuple[str, ...], Mention]](dict)
        for key, mentions in inventory.mentions.items():
            for mention, form in zip(mentions, map(inventory.form, mentions), strict=True):
                if form.kind not in ("noun", "adjective") or mentions[1:] or key in inventory.terms:
                    self._by_form[form].setdefault(key, mention)

    def phrases(self, answer: Mention) -> dict[Mention, float]:
        """Those of its form, the likest first."""
        others = self._by_form.get(self._inventory.form(answer), {})
        return self._ranked(answer, [other for key, other in others.items() if key != answer.key])

    def defined(self, term: Mention) -> dict[Mention, float]:
        """Each other term that has a definition, the likest first."""
        return self._ranked(
            term, list({m.key: m for m in self._inventory.definitions if m.key != term.key}.values())
        )

    def _ranked(self, answer: Mention, others: Sequence[Mention]) -> dict[Mention, float]:
        like, terms = self._inventory.like, self._inventory.terms
        sections = {m.passage.headings for m in like(answer) if m.is_marked} or {answer.passage.headings}
        likeness = {
            other: cosine
            + _SAME_HEAD * (answer.key[-1:] == other.key[-1:])
            + _SAME_ENDING * (answer.text[-3:] == other.text[-3:])
            + _BOTH_TERMS * (answer.key in terms and other.key in terms)
            + _SAME_SECTION * any(m.passage.headings in sections for m in like(other))
            + _OTHER_SOURCE * all(m.passage.source != answer.passage.source for m in like(other))
            for cosine, other in zip(self._cosines(answer, others), others, strict=True)
        }
        return dict(sorted(likeness.items(), key=lambda pair: -pair[1]))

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
