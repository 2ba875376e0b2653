"""This step between frames serves any matrix, and has a limit at γ = 0.

The largest term of each sum is found first, by a (max, +) product, and only the terms near it are
exponentiated.

Transitions that need the log domain span so much that nearly every term is negligible. One bound
for each state and each vector of next states rules most of them out without a look.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from llvmlite import ir

from dcrf_bench.crf.cpu.compiling import Array, Kernel, helper, inlined, intrinsic
from dcrf_bench.crf.cpu.memory import scratch
from dcrf_bench.crf.cpu.rows import INF, LEAST_WEIGHT, fill
from dcrf_bench.crf.cpu.tile import MAX_BYTES, empty_panels, max_plus
from dcrf_bench.crf.cpu.vectors import (
    LANES,
    exp2,
    get,
    lanes_above,
    largest,
    load,
    log2,
    maximum,
    normal_product,
    put,
    splat,
    store,
)
from dcrf_bench.crf.regimes import significant_bits

_MASK_BITS = 64


@intrinsic
def _trailing_zeros(typing: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.Constant(ir.IntType(1), 0))

    return mask(mask), generate


class Terms(NamedTuple):
    columns: Array  # (vectors, states, LANES): all the ways into each vector of states
    tops: Array  # (vectors, states): the largest of each LANES
    near: Array  # the states that `find` found
    rate: float
    cutoff: float  # terms this far below their sum are negligible, even all together

    @classmethod
    def of(cls, transitions: Array, rate: float) -> Self:
        states, dtype = len(transitions), transitions.dtype
        columns = packed(transitions, LANES * dtype.itemsize)
        tops = scratch(len(columns), states, dtype=dtype)
        _find_tops(columns, tops)
        bits = significant_bits(getattr(torch, dtype.name)) + states.bit_length()
        return cls(columns, tops, np.empty(states, np.int64), rate, -bits / rate)


def packed(transitions: Array, panel_bytes: int) -> Array:
    """Return the transitions in panels, with -inf past the last state."""
    panels = empty_panels(len(transitions), panel_bytes, transitions.dtype)
    _pack(transitions, panels)
    return panels


@Kernel
def _pack(transitions: Array, panels: Array) -> None:
    width = panels.shape[2]
    for i in range(len(transitions)):
        for index in range(len(panels)):
            for j in range(0, width, LANES):
                store(panels[index, i], j, load(transitions[i], index * width + j, -INF))


@Kernel
def _find_tops(columns: Array, tops: Array) -> None:
    for index in range(len(columns)):
        for i in range(columns.shape[1]):
            tops[index, i] = largest(get(columns[index, i], 0))


@helper
def find(terms: Terms, belief: Array, j: int, level: Any) -> int:
    """List the states whose terms count in the vector from j, whose sums are near `level`.

    The bound takes the steps of `gap` on operands no smaller, so rounding cannot undercut it.
    """
    # A state that nothing reaches has no terms. Its level of -inf gives NaN here, and drops out.
    depth = largest(maximum(level - level - level, -INF))
    tops, count = terms.tops[j // LANES], 0
    for start in range(0, len(belief), _MASK_BITS):
        mask = 0
        for i in range(start, min(start + _MASK_BITS, len(belief)), LANES):
            bound = get(tops, i) + get(belief, i) + depth
            mask |= lanes_above(bound, terms.cutoff) << (i - start)
        while mask:
            # Each candidate is written, and kept by counting it: a branch here is a coin toss.
            terms.near[count] = state = start + _trailing_zeros(mask)
            count += lanes_above(gap(terms, belief, state, j, level), terms.cutoff) != 0
            mask &= mask - 1
    return count


@inlined
def gap(terms: Terms, belief: Array, i: int, j: int, level: Any) -> Any:
    """Return how far above `level` the terms from state i to the vector from j lie."""
    return get(terms.columns[j // LANES, i], 0) + belief[i] - level


@inlined
def weigh(
    terms: Terms, count: int, belief: Array, j: int, level: Any, values: Array
) -> tuple[Any, Any]:
    """Return `Σ w` and `Σ w values` over the states found, with `w` relative to `level`."""
    weights = weighted = splat(0.0, belief)
    for i in terms.near[:count]:
        weight = exp2(gap(terms, belief, i, j, level) * terms.rate, 0, belief)
        weights = weights + weight
        weighted = weighted + normal_product(weight, values[i])
    return weights, weighted


class HardStep(NamedTuple):
    panels: Array
    beliefs: Array
    best: Array

    @classmethod
    def of(cls, transitions: Array, items: int) -> Self:
        rows = scratch(2, items, len(transitions), dtype=transitions.dtype)
        return cls(packed(transitions, MAX_BYTES), rows[0], rows[1])

    def offer(self, item: int, j: int, belief: Any) -> None:
        put(self.beliefs[item], j, belief)

    def advance(self, items: int) -> None:
        fill(self.best[:items], -INF)
        max_plus(self.beliefs, self.panels, self.best[:items])

    def message(self, item: int, move: int, j: int, like: Array) -> Any:
        return get(self.best[item], j)


class LogStep(NamedTuple):
    hard: HardStep
    values: Array
    terms: Terms

    @classmethod
    def of(cls, transitions: Array, items: int, rate: float) -> Self:
        values = scratch(items, len(transitions), dtype=transitions.dtype)
        return cls(HardStep.of(transitions, items), values, Terms.of(transitions, rate))

    def offer(self, item: int, j: int, belief: Any) -> None:
        put(self.hard.beliefs[item], j, belief)

    def advance(self, items: int) -> None:
        fill(self.hard.best[:items], -INF)
        max_plus(self.hard.beliefs, self.hard.panels, self.hard.best[:items])

    def message(self, item: int, move: int, j: int, like: Array) -> Any:
        terms, belief, best = self.terms, self.hard.beliefs[item], get(self.hard.best[item], j)
        weights, _ = weigh(terms, find(terms, belief, j, best), belief, j, best, belief)
        return best + log2(weights, 0, like) * (1 / terms.rate)

    def offer_values(self, item: int, j: int, belief: Any, values: Any) -> None:
        put(self.hard.beliefs[item], j, belief)
        put(self.values[item], j, values)

    def average(self, items: int) -> None:
        pass

    def mean(self, item: int, move: int, j: int, message: Any, theta: Any) -> Any:
        if not lanes_above(theta, 0.0):  # a tangent only ever counts in proportion to its Θ
            return splat(0.0, theta)
        terms, belief = self.terms, self.hard.beliefs[item]
        count = find(terms, belief, j, message)
        weights, weighted = weigh(terms, count, belief, j, message, self.values[item])
        return weighted / maximum(weights, LEAST_WEIGHT)


class LogPairs(NamedTuple):
    terms: Terms

    @classmethod
    def of(cls, transitions: Array, rate: float) -> Self:
        return cls(Terms.of(transitions, rate))

    def begin(self, sums: Array) -> None:
        fill(sums, 0.0)

    def add(
        self,
        sums: Array,
        pending: int,
        item: int,
        move: int,
        belief: Array,
        message: Array,
        theta: Array,
        left: Array | None,
        right: Array,
    ) -> int:
        terms = self.terms
        for j in range(0, len(theta), LANES):
            if not lanes_above(load(theta, j, 0.0), 0.0):
                continue
            level = load(message, j, 0.0)
            count = find(terms, belief, j, level)
            weights, _ = weigh(terms, count, belief, j, level, belief)
            target = load(theta, j, 0.0) / maximum(weights, LEAST_WEIGHT)
            for i in terms.near[:count]:
                weight = exp2(gap(terms, belief, i, j, level) * terms.rate, 0, belief)
                value = load(right, j, 0.0)
                if left is not None:
                    value = value + left[i]
                share = normal_product(normal_product(weight, target), value)
                put(sums[i], j, get(sums[i], j) + share)
        return 0

    def expectation(self, sums: Any, transitions: Any) -> Any:
        return sums
