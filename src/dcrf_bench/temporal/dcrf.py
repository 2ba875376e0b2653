"""The dCRF: the marginals of a linear-chain CRF whose transitions are learned."""

from typing import Literal

import torch
from torch import Tensor, nn

from dcrf_bench.crf import DCRF, soft_viterbi

SWITCH_SCALE = 5  # so that this one number learns as quickly as the moves


class Dcrf(nn.Module):
    """The chain has a score for each pair of states or, if `toeplitz`, for each size of move.

    A rest is no neighbour of any state, so one more number scores entering or leaving it.
    Every transition score is multiplied by `scale` and by `decoding_scale`.
    """

    takes_lengths = True

    def __init__(
        self,
        states: int,
        gamma: float = 1.0,
        toeplitz: bool = False,
        learnable: bool = True,
        start: Literal["normal", "zeros", "band"] = "normal",
        last_is_rest: bool = False,
        scale: float = 1.0,
        decoding_scale: float = 1.0,
    ) -> None:
        super().__init__()
        self.scale = scale * decoding_scale
        moving, initial = states - last_is_rest, None
        if start != "normal":
            moves = band(moving, 0.5 if start == "band" else 0)
            initial = torch.cat([moves[1:, 0].flip(0), moves[0]]) if toeplitz else moves
        self.layer = DCRF(
            moving, gamma=gamma, toeplitz=toeplitz, learnable=learnable, initial=initial
        )
        self.switch = nn.Parameter(torch.tensor(-1.0)) if last_is_rest else None

    @property
    def gamma(self) -> float:
        return self.layer.gamma

    def forward(self, scores: Tensor, lengths: Tensor | None = None) -> Tensor:
        return soft_viterbi(*self.as_chain(scores), self.gamma, lengths)

    def as_chain(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        moves = self.layer.transitions
        if self.switch is not None:
            moves = with_rest(moves, SWITCH_SCALE * self.switch)
        return scores, moves if self.scale == 1 else self.scale * moves

    @torch.no_grad()
    def start_at(self, transitions: Tensor) -> None:
        """Take these scores. A Toeplitz layer takes each diagonal's mean weight."""
        if self.layer.toeplitz:
            moves = range(1 - len(transitions), len(transitions))
            transitions = torch.stack([transitions.diagonal(m).exp().mean().log() for m in moves])
        self.layer.weight.copy_(transitions)


def band(states: int, cost_per_state: float = 1.0, leap_cost: float = 6.0) -> Tensor:
    """Return transitions under which a move costs more with each state crossed, up to a limit."""
    places = torch.arange(states, dtype=torch.float32)
    return -(cost_per_state * (places[:, None] - places).abs()).clamp(max=leap_cost)


def with_rest(transitions: Tensor, switch: Tensor | float) -> Tensor:
    """Add a last state. Entering or leaving it scores `switch`, and staying in it 0."""
    is_rest = torch.arange(len(transitions) + 1, device=transitions.device) == len(transitions)
    return nn.functional.pad(transitions, (0, 1, 0, 1)) + switch * (is_rest[:, None] ^ is_rest)
