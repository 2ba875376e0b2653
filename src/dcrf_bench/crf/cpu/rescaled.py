"""The step between frames as a matrix product, under the bound in `regimes`.

Beliefs and messages keep the type of the scores. Only the product's operands may be wider.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from dcrf_bench.crf.cpu.compiling import Array, helper
from dcrf_bench.crf.cpu.elementary import exp2, log2
from dcrf_bench.crf.cpu.rows import fill, packed, scratch, widened
from dcrf_bench.crf.cpu.tile import panels_of, sum_product
from dcrf_bench.crf.cpu.vectors import LANES, flush, load, normal_product, store
from dcrf_bench.crf.regimes import Rescaling

_DEPTH = 64  # rows gathered for one product of pair sums; a panel of them stays in the L1 cache


def _exponentiated(transitions: Tensor, rate: float, rescaling: Rescaling) -> Tensor:
    # By way of the square root, which cannot underflow before it is lifted.
    roots = (transitions.double() * (rate / 2)).exp2_()
    return (roots * 2.0**rescaling.lift).mul_(roots)


def _seed(dtype: torch.dtype) -> float:
    """Sums start here and not at 0, so that a first tiny term cannot make them subnormal."""
    return torch.finfo(dtype).tiny / torch.finfo(dtype).eps


class RescaledStep(NamedTuple):
    panels: Array
    weights: Array
    sums: Array
    rate: float
    lift: int
    seed: float

    @classmethod
    def of(cls, transitions: Tensor, rate: float, rescaling: Rescaling, items: int) -> Self:
        states, dtype = len(transitions), rescaling.dtype
        panels = packed(_exponentiated(transitions, rate, rescaling).to(dtype))
        weights, sums = scratch(items, states, dtype), scratch(items, states, dtype)
        return cls(panels, weights, sums, rate, rescaling.lift, _seed(dtype))

    @helper
    def advance(self, beliefs: Array, messages: Array) -> None:
        for row in range(len(beliefs)):
            for j in range(0, beliefs.shape[1], LANES):
                power = load(beliefs[row], j, 0.0) * self.rate
                store(self.weights[row], j, exp2(power, self.lift, self.weights))
        fill(self.sums, self.seed)
        sum_product(self.weights, self.panels, self.sums)
        for row in range(len(beliefs)):
            for j in range(0, beliefs.shape[1], LANES):
                power = log2(load(self.sums[row], j, 0.0), 2 * self.lift, messages)
                store(messages[row], j, power * (1 / self.rate))

    @helper
    def average(self, beliefs: Array, values: Array, messages: Array, theta: Array) -> None:
        for row in range(len(beliefs)):
            for j in range(0, beliefs.shape[1], LANES):
                weight = exp2(load(beliefs[row], j, 0.0) * self.rate, self.lift, self.weights)
                store(self.weights[row], j, normal_product(weight, load(values[row], j, 0.0)))
        fill(self.sums, self.seed)
        sum_product(self.weights, self.panels, self.sums)
        for row in range(len(beliefs)):
            for j in range(0, beliefs.shape[1], LANES):
                inverse = exp2(load(messages[row], j, 0.0) * -self.rate, -2 * self.lift, self.sums)
                sums = load(self.sums[row], j, 0.0) - self.seed
                store(values[row], j, normal_product(sums, inverse))


class RescaledPairs(NamedTuple):
    """`P(i, j) = source[i] K[i, j] target[j]`, so a sum over frames is one product, times K."""

    sources: Array
    targets: Array
    target_panels: Array  # a view of `targets`
    sums: Array
    rate: float
    lift: int
    drop: int
    seed: float

    @classmethod
    def of(cls, transitions: Tensor, rate: float, rescaling: Rescaling) -> Self:
        states, dtype, seed = len(transitions), rescaling.dtype, _seed(rescaling.dtype)
        sources, sums = scratch(_DEPTH, states, dtype), scratch(states, states, dtype)
        targets = widened(torch.zeros(_DEPTH, states, dtype=dtype))
        sums.fill(seed)
        arrays = sources, targets.numpy(), panels_of(targets).numpy(), sums
        return cls(*arrays, rate, rescaling.lift, rescaling.drop, seed)

    @staticmethod
    def expectation(sums: Tensor, transitions: Tensor, rate: float, rescaling: Rescaling) -> Tensor:
        matrix = _exponentiated(transitions, rate, rescaling)
        return sums * matrix * 2.0 ** (rescaling.drop - 2 * rescaling.lift)

    @helper
    def add(
        self,
        pending: int,
        belief: Array,
        message: Array,
        theta: Array,
        left: Array | None,
        right: Array,
    ) -> int:
        sources, targets = self.sources, self.targets
        for j in range(0, len(theta), LANES):
            source = exp2(load(belief, j, 0.0) * self.rate, self.lift, sources)
            inverse = exp2(load(message, j, 0.0) * -self.rate, -self.drop, targets)
            target = normal_product(load(theta, j, 0.0), inverse)
            store(sources[pending], j, source)
            store(targets[pending], j, normal_product(target, load(right, j, 0.0)))
            if left is not None:
                store(sources[pending + 1], j, normal_product(source, load(left, j, 0.0)))
                store(targets[pending + 1], j, target)
        pending += 1 if left is None else 2
        if pending < _DEPTH:
            return pending
        sum_product(sources.T, self.target_panels, self.sums)
        return 0

    @helper
    def finish(self, pending: int) -> None:
        sum_product(self.sources.T, self.target_panels[:, :pending], self.sums)
        for sums in self.sums:
            for j in range(0, len(sums), LANES):
                store(sums, j, flush(load(sums, j, 0.0), 2 * self.seed))
