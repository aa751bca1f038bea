"""The reader: an instruction-tuned model as it was published, in int8, which answers questions about a text."""

from collections.abc import Sequence

import numpy as np

from qglight.cores.pretrained.core import Pretrained
from qglight.io.model_hub import Base
from qglight.models.folder import AUTHOR, describe_model
from qglight.models.int8 import open_converted

_ENTAILS = (
    "Premise: {}\n\nHypothesis: {}\n\nDoes the premise entail the hypothesis?\n"
    "OPTIONS:\n- yes\n- it is not possible to tell\n- no"
)


class Reader:
    """It is the author's base, which needs no download of its own. It runs on the CPU."""

    def __init__(self) -> None:
        base, folder = Base(**describe_model(AUTHOR)[1]["core"]["base"]).fetch()
        self._translator, self._codec = open_converted(
            lambda: ascii(base), lambda: Pretrained(str(folder), prefix="").build(())
        )

    def entails(self, premise: str, claim: str) -> float:
        """The chance that the claim follows."""
        return self._chance(_ENTAILS.format(premise, claim), ("yes", "it", "no"))

    def is_place(self, name: str) -> float:
        return self._chance(f"Is {name} a person or a place or a thing?", ("place", "person", "thing"))

    def _chance(self, prompt: str, words: Sequence[str]) -> float:
        """That its reply opens with the first of the words, if with any of them."""
        [result] = self._translator.translate_batch(
            [self._codec.names(prompt)], beam_size=1, max_decoding_length=1, return_logits_vocab=True
        )
        ids = self._codec.tokenizer.convert_tokens_to_ids([self._codec.names(word)[0] for word in words])
        logits = np.array(result.logits[0][0]).ravel()[ids]
        return float(1 / np.exp(logits - logits[0]).sum())
