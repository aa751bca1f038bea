"""The reader: an instruction-tuned model as it was published, in int8, which answers questions about a text."""

from collections.abc import Sequence

from qglight.cores.pretrained.core import Pretrained
from qglight.io.model_hub import Base
from qglight.models.folder import AUTHOR, describe_model
from qglight.models.int8 import BATCH_TOKENS, open_converted


class Reader:
    """By default it is the author's base, which needs no download of its own. It runs on the CPU."""

    def __init__(self, base: Base | None = None) -> None:
        base, folder = (base or Base(**describe_model(AUTHOR)[1]["core"]["base"])).fetch()
        self._translator, self._codec = open_converted(
            lambda: ascii(base), lambda: Pretrained(str(folder), prefix="").build(())
        )

    def log_probs(self, prompts: Sequence[str], replies: Sequence[str]) -> list[float]:
        """For each prompt, the log-probability that its whole reply is the one given. Each pair is a pass."""
        scored = self._translator.score_batch(
            [self._codec.names(prompt) for prompt in prompts],
            [self._codec.names(reply)[:-1] for reply in replies],  # it adds the end itself
            max_batch_size=BATCH_TOKENS,
            batch_type="tokens",
        )
        return [sum(result.log_probs) for result in scored]
