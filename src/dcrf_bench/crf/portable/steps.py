"""These are the steps from one frame to the next, in each regime.

A *layout* makes one tensor of terms from the moves between two frames. A *tick* counts the frames
in the order of a sweep, from each item's own first or last. `rate` is log2(e) / γ, and soft maxima
stay exact where every term is -inf.
"""

import math

import torch
from torch import Tensor

from dcrf_bench.crf import regimes
from dcrf_bench.crf.chain import Chain
from dcrf_bench.crf.graph import Graph
from dcrf_bench.crf.protocol import MoveValues


def or_zero(peaks: Tensor) -> Tensor:
    """Return what to take off values that peak here. If all are -inf, they stay so."""
    return peaks.nan_to_num(math.nan, neginf=0)


def less_maximum(values: Tensor, dim: int) -> Tensor:
    return values - or_zero(values.amax(dim, keepdim=True))


def soft_maximum(values: Tensor, rate: float, dim: int) -> Tensor:
    return values.amax(dim) + (less_maximum(values, dim) * rate).exp2().sum(dim).log2() / rate


def softmax(values: Tensor, rate: float, dim: int) -> Tensor:
    """Return the softmax, or 0 where the values are all -inf. Any other sum is at least 1."""
    weights = (less_maximum(values, dim) * rate).exp2()
    return weights / weights.sum(dim, keepdim=True).clamp(min=1)


def running(rate: float, belief: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Return the soft maximum up to each place of the last axis, and the mean value under it."""
    pad, apart = torch.nn.functional.pad, 1
    while apart < belief.shape[-1]:
        earlier = pad(belief[..., :-apart], (apart, 0), value=-math.inf)
        top = torch.maximum(belief, earlier)
        if rate < math.inf:
            odds = ((torch.minimum(belief, earlier) - or_zero(top)) * rate).exp2()
            others, leads = pad(values[..., :-apart], (apart, 0)), belief >= earlier
            major, minor = torch.where(leads, values, others), torch.where(leads, others, values)
            top, values = (
                top + (1 + odds).log2() / rate,
                major + (minor - major) * (odds / (1 + odds)),
            )
        belief, apart = top, 2 * apart
    return belief, values


class _Layout:
    def __init__(self, chain: Chain, reverse: bool) -> None:
        self.lengths, self.varies, self.reverse = chain.lengths, chain.varies, reverse

    def at_tick(self, values: Tensor, tick: int) -> Tensor:
        """Pick each item's move from something that is shaped like the transitions."""
        if not self.varies:
            return values
        moves = self.lengths - 2 - tick if self.reverse else torch.full_like(self.lengths, tick)
        items = torch.arange(len(values), device=values.device)
        return values[items, moves.clamp(0, values.shape[1] - 1)]

    def sums_at(self, sums: Tensor, tick: int) -> Tensor:
        """Return the view of the sums to which a tick of a forward sweep adds."""
        return sums[:, min(tick, sums.shape[1] - 1)] if self.varies else sums


class Matrices(_Layout):
    """Its terms are (batch, from, to)."""

    def of_moves(self, values: Tensor, tick: int) -> Tensor:
        values = self.at_tick(values, tick)
        return values.mT if self.reverse else values

    def of_items(self, values: Tensor) -> Tensor:
        return values[:, None, None]

    def of_sources(self, belief: Tensor, values: Tensor, rate: float) -> tuple[Tensor, Tensor]:
        return belief[:, :, None], values[:, :, None]

    def of_targets(self, values: Tensor) -> Tensor:
        return values[:, None, :]

    def largest(self, terms: Tensor) -> Tensor:
        return terms.amax(1)

    def total(self, terms: Tensor) -> Tensor:
        return terms.sum(1)

    def add_to_moves(self, sums: Tensor, tick: int, terms: Tensor) -> None:
        own = self.sums_at(sums, tick)
        own += terms.sum_to_size(own.shape)


class ArcList(_Layout):
    """Its terms are (batch, arcs). If each item has its own arcs, they are all in one row."""

    def __init__(self, chain: Chain, reverse: bool, graph: Graph) -> None:
        super().__init__(chain, reverse)
        self.states, self.span, self.items = graph.states, graph.span, graph.items
        sources, targets, places = graph.terms
        self.sources, self.targets, self.places = (
            torch.from_numpy(each).to(chain.scores.device)
            for each in (graph.nodes(sources), graph.nodes(targets), places)
        )

    def of_moves(self, values: Tensor, tick: int) -> Tensor:
        return self.at_tick(values, tick)[..., self.places]

    def of_items(self, values: Tensor) -> Tensor:
        return self.of_targets(values[:, None].expand(-1, self.states))

    def of_sources(self, belief: Tensor, values: Tensor, rate: float) -> tuple[Tensor, Tensor]:
        if self.span:
            both = (
                torch.stack([x, x.flip(1)])
                for x in (belief[:, : self.span], values[:, : self.span])
            )
            belief, values = map(self._extended, (belief, values), running(rate, *both))
        return self._rows(belief)[:, self.sources], self._rows(values)[:, self.sources]

    def of_targets(self, values: Tensor) -> Tensor:
        return self._rows(values)[:, self.targets]

    def largest(self, terms: Tensor) -> Tensor:
        lowest = terms.new_full((len(terms), self.items * self.states), -math.inf)
        lowest.scatter_reduce_(1, self.targets.expand_as(terms), terms, "amax")
        return lowest.view(-1, self.states)

    def total(self, terms: Tensor) -> Tensor:
        sums = terms.new_zeros(len(terms), self.items * self.states)
        return sums.index_add_(1, self.targets, terms).view(-1, self.states)

    def add_to_moves(self, sums: Tensor, tick: int, terms: Tensor) -> None:
        own = self.sums_at(sums, tick)
        own.index_add_(-1, self.places, terms.sum_to_size(*own.shape[:-1], len(self.places)))

    def _rows(self, values: Tensor) -> Tensor:
        return values.reshape(len(values) // self.items, -1)

    def _extended(self, row: Tensor, sums: Tensor) -> Tensor:
        return torch.cat([row, sums[0], row[:, self.span :], sums[1].flip(1)], dim=1)


def layout_of(chain: Chain, reverse: bool) -> Matrices | ArcList:
    if graph := chain.graph:
        return ArcList(chain, reverse, graph.reversed if reverse else graph)
    return Matrices(chain, reverse)


class LogDomain:
    """This sums over the previous state, through one tensor of terms a frame."""

    def __init__(
        self, chain: Chain, reverse: bool, dtype: torch.dtype, moves: MoveValues | None = None
    ) -> None:
        self.layout, self.transitions = layout_of(chain, reverse), chain.transitions.to(dtype)
        self.rate, self.moves = chain.rate, moves

    def best(self, tick: int, belief: Tensor) -> Tensor:
        """Return the message to the next frame at γ = 0."""
        sources, _ = self.layout.of_sources(belief, belief, math.inf)
        return self.layout.largest(sources + self.layout.of_moves(self.transitions, tick))

    def advance(self, tick: int, belief: Tensor) -> Tensor:
        """Return the message to the next frame."""
        best, weights, _ = self._weighed(tick, belief, belief)
        return best + self.layout.total(weights).log2() / self.rate

    def average(self, tick: int, belief: Tensor, values: Tensor) -> Tensor:
        """Return the mean of `values` over this frame's state, given each state of the next."""
        shares, values = self._predecessors(tick, belief, values)
        return self.layout.total(shares * values)

    def entropy(self, tick: int, belief: Tensor) -> Tensor:
        """Return the entropy of this frame's state, given each state of the next."""
        layout = self.layout
        # A running state has an entropy of its own, so it is its members' mean belief that counts.
        best, weights, means = self._weighed(tick, belief, or_zero(belief))
        gaps = means + layout.of_moves(self.transitions, tick) - layout.of_targets(or_zero(best))
        total = layout.total(weights).clamp(min=1)
        mean_gap = layout.total(weights * gaps.masked_fill(weights == 0, 0)) / total
        return (total.log2() - mean_gap * self.rate) * math.log(2)

    def pair_sums(self, beliefs: Tensor, theta: Tensor, left: Tensor, right: Tensor) -> Tensor:
        """Sum `P(i, j) (left[i] + right[j])` over batch and frames. `theta` is one frame ahead."""
        sums, ahead = torch.zeros_like(self.transitions), self.layout.of_targets
        for tick in range(beliefs.shape[1]):
            shares, values = self._predecessors(tick, beliefs[:, tick], left[:, tick])
            terms = shares * ahead(theta[:, tick]) * (values + ahead(right[:, tick]))
            self.layout.add_to_moves(sums, tick, terms)
        return sums

    def _weighed(self, tick: int, belief: Tensor, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return each state's largest term, and each term's relative weight and source value."""
        sources, values = self.layout.of_sources(belief, values, self.rate)
        terms = sources + self.layout.of_moves(self.transitions, tick)
        best = self.layout.largest(terms)
        return best, ((terms - self.layout.of_targets(or_zero(best))) * self.rate).exp2(), values

    def _predecessors(self, tick: int, belief: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Return each term's share of its sum, and its value with that of its move."""
        _, weights, values = self._weighed(tick, belief, values)
        if self.moves:
            gains = self.layout.of_items(self.moves.gains)
            values = values + gains * self.layout.of_moves(self.moves.values, tick)
        return weights / self.layout.of_targets(self.layout.total(weights).clamp(min=1)), values


class Rescaled:
    """This takes the same sums as matrix products, under the bound in `regimes`."""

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
