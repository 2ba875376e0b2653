"""This module takes means and covariances over a chain's paths, by way of its backend."""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from dcrf_bench.crf import regimes
from dcrf_bench.crf.backends import backend_of
from dcrf_bench.crf.chain import Chain, check_paths_exist, widest_float
from dcrf_bench.crf.protocol import Direction, MoveValues
from dcrf_bench.crf.regimes import scale_of

Pair = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Posterior:
    """This is a chain that has been swept in both directions."""

    chain: Chain
    theta: Tensor
    before: Tensor
    after: Tensor

    @classmethod
    def of(cls, chain: Chain, before: Tensor | None = None) -> Self:
        backend = backend_of(chain)
        if before is None:
            (before, after), totals = backend.sweep(chain, [Direction.FORWARD, Direction.REVERSE])
            check_paths_exist(totals)
        else:
            (after,), _ = backend.sweep(chain, [Direction.REVERSE])
        return cls(chain, backend.marginals(chain, before, after), before, after)

    def theta_backward(self, grad: Tensor) -> Pair:
        """Return the gradients of `(grad * Θ).sum()` to scores and to transitions."""
        chain = self.chain
        if chain.padded:
            extremes = torch.stack([grad.amin(-1), grad.amax(-1)]).masked_fill_(chain.padding, 0)
        else:
            extremes = grad
        inputs = self.before, self.after, self.theta, grad, scale_of(extremes)
        return backend_of(chain).marginals_backward(chain, *inputs)

    def entropy(self) -> Tensor:
        """Sum the entropies of the last state and of each other given the next. None cancels."""
        chain, wide = self.chain, widest_float(self.theta.device)
        items = torch.arange(len(self.theta), device=self.theta.device)
        last = torch.special.entr(self.theta[items, chain.lengths - 1].to(wide)).sum(1)
        earlier = backend_of(chain).move_means(chain, self.before, self.theta, None)
        return (last + earlier.sum(1, dtype=wide)).clamp_(min=0)

    def entropy_backward(self, weights: Tensor) -> Pair:
        """The entropy falls as the paths that score well gain probability."""
        chain = self.chain
        # A move that scores this low is never taken, and 0 times its value must be 0.
        lowest = -math.sqrt(torch.finfo(self.theta.dtype).max)
        moves = chain.transitions.clamp(lowest, 0)
        visits = self._where_visited(chain.scores - chain.peaks[..., None])
        *found, _ = self._covariances(visits, moves, -weights)
        to_scores, to_transitions = (each.div_(chain.gamma) for each in found)
        return to_scores, to_transitions

    def curvature(self, visits: Tensor, moves: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
        """Let a path be worth the sum of `visits` at its states and `moves` at its transitions.

        Return the gradients of the items' weighted mean worth, to scores and to transitions, and
        each item's mean worth. Both inputs are shaped like the chain's own.
        """
        visits, wide = self._where_visited(visits), widest_float(visits.device)
        worth = (self.theta * visits).sum((1, 2), dtype=wide)
        *gradients, means = self._covariances(visits, moves, weights)
        return *gradients, worth + means.sum(1, dtype=wide)

    def _where_visited(self, visits: Tensor) -> Tensor:
        return torch.where(self.theta > 0, visits, 0)

    def _covariances(self, visits: Tensor, moves: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
        """Return the gradients of `curvature` and each move's mean value, using up `visits`."""
        chain, backend, scale = self.chain, backend_of(self.chain), scale_of(weights)
        gains, gain = weights / scale, min(scale / chain.gamma, torch.finfo(visits.dtype).max)
        means = backend.move_means(chain, self.before, self.theta, moves)
        values = MoveValues(moves, gains, means * gains[:, None])
        inputs = self.before, self.after, self.theta, visits.mul_(gains[:, None, None]), values
        found = backend.covariances(chain, *inputs)
        return *(regimes.as_result(each.mul_(gain), visits.dtype) for each in found), means


def expected_counts(chain: Chain, before: Tensor, weights: Tensor, of_moves: bool) -> Pair:
    """Return how often each state of each frame and each move is expected, by weighted items."""
    backend = backend_of(chain)
    (after,), _ = backend.sweep(chain, [Direction.REVERSE])
    theta = backend.marginals(chain, before, after, spare=after)
    if of_moves:
        moves = backend.transition_counts(chain, before, theta, weights, scale_of(weights))
    else:
        moves = torch.zeros_like(chain.transitions)
    return theta if bool((weights == 1).all()) else theta.mul_(weights[:, None, None]), moves
