"""Which of some topics, such as a chapter's objectives or a teacher's focus, a piece of text is on."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from qglight.english.textbooks import subject_of
from qglight.english.words import content_words, stem
from qglight.models.encoder import WordEncoder
from qglight.text.words import plain_words

_UNLIKE, _ALIKE = 0.35, 0.6  # cosines: a word counts for nothing up to one, and in full from the other
_SPELT_ALIKE = 0.6  # words of several pieces come this near by sharing a piece, whatever they mean
_NEAREST = 8


class Topics:
    """Each word of a topic is met by the same word of the text or, in part, by one near it in meaning.

    The words' own vectors tell that. The encoder's layers have been trained for other work, and find less.

    Args:
        names: The topics.
        words: The text's content words.
        rarity: How much a stem tells.
    """

    def __init__(
        self, names: Sequence[str], words: Sequence[str], rarity: Callable[[str], float], encoder: WordEncoder
    ) -> None:
        self.names = names
        self._meets = defaultdict[str, list[tuple[int, str, float]]](list)
        if not (names and words):
            return
        vectors, whole = _vectors(words, encoder)
        for topic, name in enumerate(names):
            own = sorted(content_words(plain_words(subject_of(name))) - {"s"})
            total = sum(rarity(stem(word)) for word in own)
            for word in own:
                vector, known = _vectors([word], encoder)
                cosines = vectors @ vector[0]
                best = (cosines * ((whole & known) | (cosines > _SPELT_ALIKE))).topk(
                    min(_NEAREST, len(words))
                )
                found = zip(best.indices.tolist(), best.values.tolist(), strict=True)
                near = [(stem(words[at]), (cosine - _UNLIKE) / (_ALIKE - _UNLIKE)) for at, cosine in found]
                for other, share in [(stem(word), 1), *near]:
                    if share > 0:
                        self._meets[other].append((topic, word, min(share, 1) * rarity(stem(word)) / total))

    def met(self, stems: Iterable[str]) -> Counter[int]:
        """By each topic's number, from 0 to 1, how much of it these stems have."""
        best, shares = dict[tuple[int, str], float](), Counter[int]()
        for one in sorted(stems):
            for topic, word, share in self._meets.get(one, ()):
                best[topic, word] = max(best.get((topic, word), 0), share)
        for (topic, _), share in best.items():
            shares[topic] += share  # type: ignore[assignment]
        return shares


@torch.inference_mode()
def _vectors(words: Sequence[str], encoder: WordEncoder) -> tuple[Tensor, Tensor]:
    """Unit vectors [words, ·], and whether each word is one piece."""
    table = encoder.pieces.weight
    pieces = [encoder.tokenizer.encode(word).ids or [0] for word in words]
    means = torch.stack([table[ids].mean(dim=0) for ids in pieces]) - table[::50].mean(dim=0)
    return F.normalize(means.float().cpu(), dim=1), torch.tensor([len(ids) == 1 for ids in pieces])
