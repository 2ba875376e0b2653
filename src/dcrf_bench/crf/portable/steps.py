"""The step from one frame to the next, in each regime."""

import math

import torch
from torch import Tensor

from dcrf_bench.crf import regimes
from dcrf_bench.crf.chain import Chain
from dcrf_bench.crf.portable.layouts import layout_of
from dcrf_bench.crf.portable.sums import or_zero
from dcrf_bench.crf.protocol import MoveValues


class LogDomain:
    """Sums over the previous state, through one tensor of terms a frame."""

    def __init__(
        self, chain: Chain, reverse: bool, dtype: torch.dtype, moves: MoveValues | None = None
    ) -> None:
        self.layout, self.transitions = layout_of(chain, reverse), chain.transitions.to(dtype)
        self.rate, self.moves = chain.rate, moves

    def best(self, tick: int, belief: Tensor) -> Tensor:
        """The message to the next frame at γ = 0."""
        sources, _ = self.layout.of_sources(belief, belief, math.inf)
        return self.layout.largest(sources + self.layout.of_moves(self.transitions, tick))

    def advance(self, tick: int, belief: Tensor) -> Tensor:
        """The message to the next frame."""
        best, weights, _ = self._weighed(tick, belief, belief)
        return best + self.layout.total(weights).log2() / self.rate

    def average(self, tick: int, belief: Tensor, values: Tensor) -> Tensor:
        """The mean of `values` over this frame's state, given each state of the next."""
        shares, values = self._predecessors(tick, belief, values)
        return self.layout.total(shares * values)

    def entropy(self, tick: int, belief: Tensor) -> Tensor:
        """Of this frame's state, given each state of the next."""
        layout = self.layout
        # A running state has an entropy of its own, so it is its members' mean belief that counts.
        best, weights, means = self._weighed(tick, belief, or_zero(belief))
        gaps = means + layout.of_moves(self.transitions, tick) - layout.of_targets(or_zero(best))
        total = layout.total(weights).clamp(min=1)
        mean_gap = layout.total(weights * gaps.masked_fill(weights == 0, 0)) / total
        return (total.log2() - mean_gap * self.rate) * math.log(2)

    def pair_sums(self, beliefs: Tensor, theta: Tensor, left: Tensor, right: Tensor) -> Tensor:
        """`Σ P(i, j) (left[i] + right[j])` over batch and frames; `theta` is one frame ahead."""
        sums, ahead = torch.zeros_like(self.transitions), self.layout.of_targets
        for tick in range(beliefs.shape[1]):
            shares, values = self._predecessors(tick, beliefs[:, tick], left[:, tick])
            terms = shares * ahead(theta[:, tick]) * (values + ahead(right[:, tick]))
            self.layout.add_to_moves(sums, tick, terms)
        return sums

    def _weighed(self, tick: int, belief: Tensor, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each state's largest term, each term's weight beside that, and its source's value."""
        sources, values = self.layout.of_sources(belief, values, self.rate)
        terms = sources + self.layout.of_moves(self.transitions, tick)
        best = self.layout.largest(terms)
        return best, ((terms - self.layout.of_targets(or_zero(best))) * self.rate).exp2(), values

    def _predecessors(self, tick: int, belief: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Each term's share of its sum, and its value with that of its move."""
        _, weights, values = self._weighed(tick, belief, values)
        if self.moves:
            gains = self.moves.gains.view(-1, *[1] * (weights.ndim - 1))
            values = values + gains * self.layout.of_moves(self.moves.values, tick)
        return weights / self.layout.of_targets(self.layout.total(weights).clamp(min=1)), values


class Rescaled:
    """The same sums as matrix products, under the bound in `regimes`."""

    def __init__(self, transitions: Tensor, rate: float, rescaling: regimes.Rescaling) -> None:
        self.rate, self.lift, self.drop = rate, rescaling.lift, rescaling.drop
        self.matrix = self._lifted(transitions)

    def advance(self, tick: int, belief: Tensor) -> Tensor:
        mantissa, exponent = torch.frexp(self._lifted(belief) @ self.matrix)
        return (mantissa.log2() + (exponent - 2 * self.lift)) / self.rate

    def average(self, tick: int, belief: Tensor, values: Tensor) -> Tensor:
        weights = self._lifted(belief)
        return ((weights * values) @ self.matrix) / (weights @ self.matrix)

    def pair_sums(self, beliefs: Tensor, theta: Tensor, left: Tensor, right: Tensor) -> Tensor:
        sources, theta, left, right = (
            tensor.flatten(0, 1) for tensor in (self._lifted(beliefs), theta, left, right)
        )
        shift = 2.0 ** (2 * self.lift - self.drop)
        targets = theta * shift / (sources @ self.matrix)
        sums = (sources * left).T @ targets + sources.T @ (targets * right)
        return sums * self.matrix / shift

    def _lifted(self, values: Tensor) -> Tensor:
        # By way of the square root, which cannot underflow before it is lifted.
        return ((values * (self.rate / 2)).exp2() * 2.0 ** (self.lift / 2)).square()
