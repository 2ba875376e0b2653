"""Means and covariances over a chain's paths, from the functions of its backend."""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from dcrf_bench.crf import regimes
from dcrf_bench.crf.backends import backend_of
from dcrf_bench.crf.chain import Chain, check_paths_exist, widest_float
from dcrf_bench.crf.protocol import Direction, MoveValues

Pair = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Posterior:
    """A chain that has been swept in both directions."""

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
        """The gradients of `(grad * Θ).sum()` to scores and to transitions."""
        chain = self.chain
        if chain.padded:
            extremes = torch.stack([grad.amin(-1), grad.amax(-1)]).masked_fill_(chain.padding, 0)
        else:
            extremes = grad
        inputs = self.before, self.after, self.theta, grad, scale_of(extremes)
        return backend_of(chain).marginals_backward(chain, *inputs)

    def entropy(self) -> Tensor:
        """That of the last state, and of each other given the next. No term can cancel another."""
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
        *found, _ = self.curvature(chain.scores - chain.peaks[..., None], moves, -weights)
        to_scores, to_transitions = (each / chain.gamma for each in found)
        return to_scores, to_transitions

    def curvature(self, visits: Tensor, moves: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
        """Let a path be worth the sum of `visits` at its states and `moves` at its transitions.

        Returns the gradients of the items' weighted mean worth, to scores and to transitions, and
        each item's mean worth. Both inputs are shaped like the chain's own.
        """
        chain, backend, scale = self.chain, backend_of(self.chain), scale_of(weights)
        visits, gains = visits.masked_fill(self.theta == 0, 0), weights / scale
        means = backend.move_means(chain, self.before, self.theta, moves)
        values = MoveValues(moves, gains, means * gains[:, None])
        inputs = self.before, self.after, self.theta, visits * gains[:, None, None], values
        wide = widest_float(visits.device)
        gradients = (
            each.to(wide) * scale / chain.gamma for each in backend.covariances(chain, *inputs)
        )
        worth = (self.theta * visits).sum((1, 2), dtype=wide) + means.sum(1, dtype=wide)
        return *(regimes.as_result(each, visits.dtype) for each in gradients), worth


def expected_counts(chain: Chain, before: Tensor, weights: Tensor) -> Pair:
    """How often each state of each frame, and each transition, is expected, by weighted items."""
    backend = backend_of(chain)
    (after,), _ = backend.sweep(chain, [Direction.REVERSE])
    theta = backend.marginals(chain, before, after, spare=after)
    moves = backend.transition_counts(chain, before, theta, weights, scale_of(weights))
    return theta if bool((weights == 1).all()) else theta.mul_(weights[:, None, None]), moves


def scale_of(values: Tensor) -> float:
    """A power of two near the largest magnitude, whose inverse is a normal number too."""
    _, exponent = math.frexp(max(abs(float(end)) for end in values.aminmax()))
    limit = round(-math.log2(torch.finfo(values.dtype).tiny))
    return 2.0 ** min(max(exponent, -limit), limit)
