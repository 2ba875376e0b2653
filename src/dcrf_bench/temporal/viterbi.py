"""Viterbi afterwards: a network that was trained with no module, decoded under hand-set costs."""

import math

import torch
from torch import Tensor

from dcrf_bench.crf import Band
from dcrf_bench.temporal.framewise import Framewise


class ViterbiAfterwards(Framewise):
    """Staying is free, and a move costs more with each state that it crosses, up to `leap_cost`.

    Between states that have no order, every move is a leap. Entering or leaving a rest costs
    `rest_cost`, and `sounding_bonus` is added to the score of every state but the rest.
    """

    def __init__(
        self,
        states: int,
        leap_cost: float,
        cost_per_state: float = 1.0,
        rest_cost: float = 0.0,
        sounding_bonus: float = 0.0,
        states_are_ordered: bool = True,
        last_is_rest: bool = False,
    ) -> None:
        super().__init__(states)
        self.reach = math.ceil(min(leap_cost / cost_per_state, states - 1)) * states_are_ordered
        self.leap_cost, self.cost_per_state = leap_cost, cost_per_state
        self.rest_cost, self.sounding_bonus = rest_cost, sounding_bonus
        self.last_is_rest = last_is_rest

    def as_chain(self, scores: Tensor) -> tuple[Tensor, Band]:
        sizes = torch.arange(-self.reach, self.reach + 1, device=scores.device).abs()
        moves = -(self.cost_per_state * sizes).clamp(max=self.leap_cost)
        if not self.last_is_rest:
            return scores, Band(moves, -self.leap_cost)
        sounds = scores.new_ones(scores.shape[-1])
        sounds[-1] = 0
        switches = -self.rest_cost * sounds
        band = Band(moves, -self.leap_cost, rows=switches[None], columns=switches[:-1, None])
        return scores + self.sounding_bonus * sounds, band
