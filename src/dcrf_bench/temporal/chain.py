"""A batch as a linear chain: its decoders, and the losses that score whole paths."""

from typing import NamedTuple

import torch
from torch import Tensor

from dcrf_bench import crf
from dcrf_bench.crf.transitions import Transitions


class ChainBatch(NamedTuple):
    """Scores (batch, frames, states) with their transitions, and all else that the layer takes."""

    scores: Tensor
    transitions: Transitions
    gamma: float = 1.0
    lengths: Tensor | None = None
    start: Tensor | None = None
    end: Tensor | None = None

    def marginals(self) -> Tensor:
        return crf.soft_viterbi(*self[:4], start=self.start, end=self.end)

    def log_total(self) -> Tensor:
        """Return the log of the summed weight of all paths, for each sequence."""
        return crf.soft_score(*self[:4], start=self.start, end=self.end) / self.gamma

    def decode(self, decoder: str) -> Tensor:
        """Return each frame's state by `frame`, `marginals` or `viterbi`. Ties go to the lowest."""
        if decoder == "viterbi":
            return crf.viterbi(*self[:2], self.lengths, start=self.start, end=self.end)
        return (self.scores if decoder == "frame" else self.marginals()).argmax(dim=-1)

    def only(self, allowed: Tensor) -> "ChainBatch":
        """Return the chain of the paths that keep to the allowed states."""
        return self._replace(scores=self.scores.masked_fill(~allowed, -torch.inf))

    def mmi_loss(self, right: "ChainBatch") -> Tensor:
        """Return the negative log-likelihood of the right paths, summed over the batch."""
        return (self.log_total() - right.log_total()).sum()

    def smbr_loss(self, wrong: Tensor) -> Tensor:
        """Return the expected number of frames in which a path is in a state that is `wrong`."""
        return (self.marginals() * wrong).sum()
