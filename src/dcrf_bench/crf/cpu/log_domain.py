"""The step between frames for any transitions, and its limit at γ = 0.

Here the transitions span so much that nearly every term of a sum is negligible beside the largest.
So the largest is found first, by a (max, +) product, and only terms near it are exponentiated.
"""

from typing import Any, NamedTuple, Self

from torch import Tensor

from dcrf_bench.crf.cpu.compiling import Array, helper
from dcrf_bench.crf.cpu.elementary import exp2, log2
from dcrf_bench.crf.cpu.rows import INF, fill, packed, scratch
from dcrf_bench.crf.cpu.tile import max_plus
from dcrf_bench.crf.cpu.vectors import (
    LANES,
    any_above,
    load,
    maximum,
    normal_product,
    splat,
    store,
)
from dcrf_bench.crf.regimes import significant_bits


def _columns(transitions: Tensor) -> Array:
    """(vectors, states, LANES): all the ways into each vector of states, in one piece."""
    states = len(transitions)
    columns = transitions.new_full((states, states + -states % LANES), -INF)
    columns[:, :states] = transitions
    return columns.unflatten(1, (-1, LANES)).transpose(0, 1).contiguous().numpy()


def _cutoff(transitions: Tensor, rate: float) -> float:
    """Terms this far below their sum are negligible, even all together."""
    return -(significant_bits(transitions.dtype) + len(transitions).bit_length()) / rate


@helper
def _weigh(step: Any, belief: Array, j: int, level: Any, values: Array) -> tuple[Any, Any]:
    """For the vector of states from j: `Σ w` and `Σ w values`, with `w` relative to `level`."""
    column = step.columns[j // LANES]
    weights = weighted = splat(0.0, belief)
    for i in range(len(column)):
        gap = load(column[i], 0, 0.0) + belief[i] - level
        if any_above(gap, step.cutoff):
            weight = exp2(gap * step.rate, 0, belief)
            weights = weights + weight
            weighted = weighted + normal_product(weight, values[i])
    return weights, weighted


class HardStep(NamedTuple):
    panels: Array

    @helper
    def advance(self, beliefs: Array, messages: Array) -> None:
        fill(messages, -INF)
        max_plus(beliefs, self.panels, messages)


class LogStep(NamedTuple):
    panels: Array
    columns: Array
    means: Array
    rate: float
    cutoff: float

    @classmethod
    def of(cls, transitions: Tensor, rate: float) -> Self:
        means = scratch(1, len(transitions), transitions.dtype)[0]
        arrays = packed(transitions), _columns(transitions), means
        return cls(*arrays, rate, _cutoff(transitions, rate))

    @helper
    def advance(self, beliefs: Array, messages: Array) -> None:
        fill(messages, -INF)
        max_plus(beliefs, self.panels, messages)
        for row in range(len(beliefs)):
            for j in range(0, beliefs.shape[1], LANES):
                best = load(messages[row], j, 0.0)
                weights, _ = _weigh(self, beliefs[row], j, best, self.means)
                store(messages[row], j, best + log2(weights, 0, messages) * (1 / self.rate))

    @helper
    def average(self, beliefs: Array, values: Array, messages: Array, theta: Array) -> None:
        for row in range(len(beliefs)):
            fill(self.means, 0.0)
            for j in range(0, beliefs.shape[1], LANES):
                # A tangent only ever counts in proportion to its state's Θ.
                if any_above(load(theta[row], j, 0.0), 0.0):
                    level = load(messages[row], j, 0.0)
                    weights, weighted = _weigh(self, beliefs[row], j, level, values[row])
                    store(self.means, j, weighted / maximum(weights, _LEAST_WEIGHT))
            for j in range(0, beliefs.shape[1], LANES):
                store(values[row], j, load(self.means, j, 0.0))


# Weights taken from a message sum to 1 but for the message's rounding, which a tiny γ magnifies,
# so they are divided by their sum. This stands in for the 0 of a state that cannot be reached.
_LEAST_WEIGHT = 2.0**-100


class LogPairs(NamedTuple):
    columns: Array
    sums: Array
    rate: float
    cutoff: float

    @classmethod
    def of(cls, transitions: Tensor, rate: float) -> Self:
        sums = scratch(len(transitions), len(transitions), transitions.dtype)
        return cls(_columns(transitions), sums, rate, _cutoff(transitions, rate))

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
        for j in range(0, len(theta), LANES):
            if not any_above(load(theta, j, 0.0), 0.0):
                continue
            column, level = self.columns[j // LANES], load(message, j, 0.0)
            weights, _ = _weigh(self, belief, j, level, right)
            target = load(theta, j, 0.0) / maximum(weights, _LEAST_WEIGHT)
            for i in range(len(column)):
                gap = load(column[i], 0, 0.0) + belief[i] - level
                if any_above(gap, self.cutoff):
                    pair = normal_product(exp2(gap * self.rate, 0, belief), target)
                    value = load(right, j, 0.0)
                    if left is not None:
                        value = value + left[i]
                    store(self.sums[i], j, load(self.sums[i], j, 0.0) + normal_product(pair, value))
        return 0

    @helper
    def finish(self, pending: int) -> None:
        pass
