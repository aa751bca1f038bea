"""Where in its source a question has been, worked out from its tokens alone. Tensors are [B, Q, M] or [B, Q, 1]."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

_BEHIND, _AHEAD = 3, 6  # positions further from the place count as that far
_OFFSETS, _MARKS = _BEHIND + _AHEAD + 1, 5
BIASES = _OFFSETS + _MARKS


class Trail(NamedTuple):
    """After each of Q tokens, or for each of Q hypotheses.

    Attributes:
        runs: How many of the question's last tokens match the source's that end at each position.
        shares: The last token's likely positions: those with the longest run, sharing 1 among them.
        used: The shares so far, up to 1.
        place: The last position that had all of a share. It starts at the answer.
    """

    runs: Tensor
    shares: Tensor
    used: Tensor
    place: Tensor

    @classmethod
    def begin(cls, answer: Tensor) -> "Trail":
        """`answer` [B, M] is true on the answer's tokens."""
        nowhere = torch.zeros_like(answer[:, None], dtype=torch.float32)
        return cls(nowhere, nowhere, nowhere, answer[:, None].byte().argmax(dim=2, keepdim=True))

    def after(self, here: Tensor) -> "Trail":
        """One token on. `here` is true wherever the source has that token."""
        runs = here * (1 + _moved_on(self.runs))
        longest, first = runs.max(dim=2, keepdim=True)
        likely = here & (runs == longest)
        count = likely.sum(dim=2, keepdim=True)
        shares = likely / count.clamp(min=1)
        return Trail(runs, shares, (self.used + shares).clamp(max=1), first.where(count == 1, self.place))

    def along(self, here: Tensor) -> "Trail":
        """The trail after each of a question's tokens."""
        trails = [self]
        for token in here.split(1, dim=1):
            trails.append(trails[-1].after(token))
        return Trail(*(torch.cat(parts, dim=1) for parts in zip(*trails[1:], strict=True)))

    def bias(self, weights: Tensor) -> Tensor:
        """What to add to attention's scores, given a weight [B, Q, BIASES] for each offset and each mark."""
        by_offset, by_mark = weights.split([_OFFSETS, _MARKS], dim=2)
        offsets = torch.arange(self.runs.size(2), device=weights.device) - self.place
        before = torch.stack([self.runs > 0, self.runs > 1, self.shares, self.used], dim=2)
        marks = torch.cat([_moved_on(before), self.used[:, :, None]], dim=2)
        marked = (by_mark[..., None] * marks).sum(dim=2)
        return marked + by_offset.gather(2, offsets.clamp(-_BEHIND, _AHEAD) + _BEHIND)


def _moved_on(values: Tensor) -> Tensor:
    """Each position gets the value of the one before it."""
    return F.pad(values[..., :-1], (1, 0))
