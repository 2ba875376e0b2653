"""This step between frames is a matrix product, under the bound in `regimes`.

Beliefs and messages keep the type of the scores. Only the product's operands may be wider.

Moves can have values `V`, at three products a frame. With `a` and `K` as in `regimes`, the mean of
a path's value given the next state is `((a * values) @ K + a @ (K * V)) / (a @ K)`. The divisor is
a product and not the stored message, whose rounding the values would magnify.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from dcrf_bench.crf.cpu.compiling import Array, Kernel, helper, inlined
from dcrf_bench.crf.cpu.memory import aligned, scratch, staggered
from dcrf_bench.crf.cpu.rows import fill
from dcrf_bench.crf.cpu.sweeps import advance, mean, offer_values
from dcrf_bench.crf.cpu.tile import SUM_BYTES, empty_panels, panel_count, sum_product
from dcrf_bench.crf.cpu.vectors import (
    LANES,
    exp2,
    flush,
    get,
    load,
    log2,
    maximum,
    normal_product,
    put,
    splat,
    store,
    total,
    widen,
)
from dcrf_bench.crf.regimes import Rescaling, smallest_result

_DEPTH = 128  # rows gathered for one product of pair sums; a panel of them stays in the L1 cache


@inlined
def _exponentiated(transitions: Any, rate: float, lift: int) -> Any:
    """Return a vector of K, in float64 so that a wide spread costs no precision."""
    power = widen(transitions) * rate
    return exp2(power, lift, power)


def exponentiated(transitions: Array, rate: float, rescaling: Rescaling) -> Array:
    """Return K in panels."""
    panels = empty_panels(len(transitions), SUM_BYTES, f"f{rescaling.dtype.itemsize}")
    _exponentiate(transitions, rate, rescaling.lift, panels)
    return panels


@Kernel
def _exponentiate(transitions: Array, rate: float, lift: int, panels: Array) -> None:
    width = panels.shape[2]
    for i in range(len(transitions)):
        for index in range(len(panels)):
            for j in range(0, width, LANES):
                # With 0 past the last state, the messages there never look too deep.
                entries = load(transitions[i], index * width + j, 0.0)
                store(panels[index, i], j, _exponentiated(entries, rate, lift))


class RescaledStep(NamedTuple):
    panels: Array
    weights: Array
    sums: Array
    rate: float
    lift: int
    seed: float  # sums start here and not at 0, so that a tiny term cannot make them subnormal

    @classmethod
    def of(cls, panels: Array, items: int, rate: float, rescaling: Rescaling) -> Self:
        rows = scratch(2, items, panels.shape[1], dtype=panels.dtype)
        return cls(panels, rows[0], rows[1], rate, rescaling.lift, smallest_result(rescaling.dtype))

    def offer(self, item: int, j: int, belief: Any) -> None:
        put(self.weights[item], j, exp2(belief * self.rate, self.lift, self.weights))

    def advance(self, items: int) -> None:
        fill(self.sums[:items], self.seed)
        sum_product(self.weights, self.panels, self.sums[:items])

    def message(self, item: int, move: int, j: int, like: Array) -> Any:
        return log2(get(self.sums[item], j), 2 * self.lift, like) * (1 / self.rate)

    def offer_values(self, item: int, j: int, belief: Any, values: Any) -> None:
        weight = exp2(belief * self.rate, self.lift, self.weights)
        put(self.weights[item], j, normal_product(weight, values))

    def mean(self, item: int, move: int, j: int, message: Any, theta: Any) -> Any:
        inverse = exp2(message * -self.rate, -2 * self.lift, self.sums)
        return splat(normal_product(get(self.sums[item], j) - self.seed, inverse), message)


class RescaledPairs(NamedTuple):
    """Since `P(i, j) = source[i] K[i, j] target[j]`, a sum over frames is one product, times K."""

    sources: Array
    targets: Array
    target_panels: Array  # a view of `targets`
    rate: float
    lift: int
    drop: int
    unit: float  # undoes `lift` and `drop`
    seed: float

    @classmethod
    def of(cls, states: int, rate: float, rescaling: Rescaling) -> Self:
        itemsize, lift, drop = rescaling.dtype.itemsize, rescaling.lift, rescaling.drop
        count, width = panel_count(states, SUM_BYTES, itemsize), SUM_BYTES // itemsize
        rows = aligned(2, _DEPTH, staggered(count * width, itemsize), dtype=f"f{itemsize}")
        panels = rows[1, :, : count * width].reshape(_DEPTH, count, width).transpose(1, 0, 2)
        numbers = rate, lift, drop, 2.0 ** (drop - 2 * lift), smallest_result(rescaling.dtype)
        return cls(rows[0], rows[1], panels, *numbers)

    def begin(self, sums: Array) -> None:
        fill(sums, self.seed)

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
        sources, targets = self.sources, self.targets
        for j in range(0, len(belief), LANES):
            source = exp2(get(belief, j) * self.rate, self.lift, sources)
            put(sources[pending], j, source)
            if left is not None:
                put(sources[pending + 1], j, normal_product(source, load(left, j, 0.0)))
        for j in range(0, len(belief), LANES):
            inverse = exp2(load(message, j, 0.0) * -self.rate, -self.drop, targets)
            target = normal_product(load(theta, j, 0.0), inverse)
            put(targets[pending], j, normal_product(target, load(right, j, 0.0)))
            if left is not None:
                put(targets[pending + 1], j, target)
        pending += 1 if left is None else 2
        if pending < _DEPTH:
            return pending
        sum_product(sources.T, self.target_panels, sums)
        return 0

    def finish(self, sums: Array, pending: int) -> None:
        sum_product(self.sources.T, self.target_panels[:, :pending], sums)
        for row in sums:
            for j in range(0, len(row), LANES):
                put(row, j, flush(get(row, j), 2 * self.seed))

    def expectation(self, sums: Any, transitions: Any) -> Any:
        return sums * _exponentiated(transitions, self.rate, self.lift) * self.unit


_MEANS_DEPTH = 16  # frames that share the products of `ValuedMeans`
_WEIGHTS, _VALUES, _MOVES = range(3)


def valued_panels(transitions: Array, values: Array, rate: float, rescaling: Rescaling) -> Array:
    """Return `K` and `K * V` in panels, for values that are at most 1."""
    plain = exponentiated(transitions, rate, rescaling)
    (count, states, width), both = plain.shape, aligned(2, *plain.shape, dtype=plain.dtype)
    padded = np.zeros((states, count * width), plain.dtype)
    padded[:, :states] = values
    both[0], both[1] = plain, plain * padded.reshape(states, count, width).swapaxes(0, 1)
    both[1][abs(both[1]) < np.finfo(plain.dtype).tiny] = 0
    return both


class ValuedStep(NamedTuple):
    """This is a step of `sweeps.tangent_sweep` in which each move adds its value to a path's."""

    panels: Array
    gains: Array  # each item's factor on the moves' values
    operands: Array  # (2, items, states)
    sums: Array  # (3, items, states)
    rate: float
    lift: int
    seed: float

    @classmethod
    def of(cls, panels: Array, gains: Array, rate: float, rescaling: Rescaling) -> Self:
        rows = scratch(5, len(gains), panels.shape[2], dtype=panels.dtype)
        numbers = rate, rescaling.lift, smallest_result(rescaling.dtype)
        return cls(panels, gains, rows[:2], rows[2:], *numbers)

    def offer_values(self, item: int, j: int, belief: Any, values: Any) -> None:
        weight = exp2(belief * self.rate, self.lift, self.operands)
        put(self.operands[_WEIGHTS, item], j, weight)
        put(self.operands[_VALUES, item], j, normal_product(weight, values))

    def advance(self, items: int) -> None:
        for product in range(3):
            sums = self.sums[product, :items]
            fill(sums, self.seed)
            sum_product(self.operands[product % 2], self.panels[product // 2], sums)

    def mean(self, item: int, move: int, j: int, message: Any, theta: Any) -> Any:
        of_moves = normal_product(get(self.sums[_MOVES, item], j) - self.seed, self.gains[item])
        found = get(self.sums[_VALUES, item], j) - self.seed + of_moves
        return splat(found / get(self.sums[_WEIGHTS, item], j), message)


class ValuedMeans(NamedTuple):
    """These are pairs for `frames.counts`, whose sums are those of `Backend.move_means`."""

    step: ValuedStep  # its items are the frames that wait for the next products
    waiting: Array  # the item and frame of each
    theta: Array
    scale: float  # by which the values were divided
    entropy: bool  # then the values are the transitions

    @classmethod
    def of(
        cls,
        panels: Array,
        rate: float,
        rescaling: Rescaling,
        theta: Array,
        scale: float,
        entropy: bool,
    ) -> Self:
        step = ValuedStep.of(panels, np.ones(_MEANS_DEPTH, theta.dtype), rate, rescaling)
        return cls(step, np.zeros((_MEANS_DEPTH, 2), np.int64), theta, scale, entropy)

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
        for j in range(0, len(belief), LANES):
            values = splat(0.0, belief)
            if self.entropy:  # a belief below -scale has no weight
                values = maximum(get(belief, j) * (1 / self.scale), -1.0)
            offer_values(self.step, pending, j, get(belief, j), values)
        self.waiting[pending, 0], self.waiting[pending, 1] = item, move + 1
        if pending + 1 < _MEANS_DEPTH:
            return pending + 1
        _write_means(self, sums, _MEANS_DEPTH)
        return 0

    def finish(self, sums: Array, pending: int) -> None:
        _write_means(self, sums, pending)


@helper
def _write_means(means: ValuedMeans, sums: Array, pending: int) -> None:
    step = means.step
    advance(step, pending)
    for row in range(pending):
        item, frame = means.waiting[row, 0], means.waiting[row, 1]
        theta, found = means.theta[item, frame], splat(0.0, sums)
        for j in range(0, len(theta), LANES):
            share = load(theta, j, 0.0)
            value = mean(step, row, frame - 1, j, share, share) * means.scale
            if means.entropy:
                bits = log2(get(step.sums[_WEIGHTS, row], j), 2 * step.lift, sums)
                value = maximum(bits - value * step.rate, 0.0) * math.log(2)
            found = found + normal_product(share, value)
        sums[item, frame] = total(found)
