"""A dCRF whose band follows the audio: the scores of small moves differ from frame to frame."""

from typing import Any

import torch
from torch import Tensor, nn

from dcrf_bench.crf import Band
from dcrf_bench.temporal.dcrf import Dcrf
from dcrf_bench.temporal.layers import candidates

REACH, UNITS = 6, 16  # two semitones to each side, where a state is a third of one


class MovingBandDcrf(Dcrf):
    """If it `follows`, a small network corrects the scores of the small moves between two frames.

    The network sees how well the two frames' candidates match under each of these moves, and how
    sure each frame is. It starts at 0, so the module starts as the plain dCRF. Between states that
    have no order, staying is the only small move.
    """

    def __init__(
        self,
        states: int,
        follows: bool,
        states_are_ordered: bool = True,
        last_is_rest: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(states, last_is_rest=last_is_rest, **options)
        self.reach, self.follower = min(REACH, self.layer.states - 1) * states_are_ordered, None
        if follows:
            moves = 2 * self.reach + 1
            last = nn.Linear(UNITS, moves, bias=False)
            nn.init.zeros_(last.weight)
            self.follower = nn.Sequential(nn.Linear(moves + 2, UNITS), nn.Tanh(), last)

    def as_chain(self, scores: Tensor) -> tuple[Tensor, Any]:
        fixed, moving = super().as_chain(scores)[1], self.layer.states
        if self.follower is None:
            return scores, fixed
        found, margin = candidates(scores)[..., :moving], moving - 1 - self.reach
        moved = nn.functional.pad(found[:, 1:], (self.reach, self.reach)).unfold(-1, moving, 1)
        matches, peaks = (found[:, :-1, None] * moved).sum(dim=-1), found.amax(dim=-1, keepdim=True)
        small = self.scale * self.follower(torch.cat([matches, peaks[:, :-1], peaks[:, 1:]], -1))
        if not self.layer.toeplitz:
            return scores, fixed + Band(small, 0.0).dense(moving)
        weights = self.scale * self.layer.weight + nn.functional.pad(small, (margin, margin))
        if self.switch is None:
            return scores, Band(weights)
        return scores, Band(weights, rows=fixed[moving:], columns=fixed[:moving, moving:])
