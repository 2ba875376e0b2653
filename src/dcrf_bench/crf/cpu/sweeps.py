"""These kernels run along each item, in the terms of `protocol`. They fill the arrays given.

What differs between regimes and kinds of transitions is in a *step*, whose methods are resolved
when a kernel is compiled. Every item offers its frame, a vector of states at a time, so that all
can share one pass over the transitions. The next frame is then read in the same way.

- `offer(step, item, j, belief)`, then `advance(step, items)`; `message(step, item, move, j, like)`
  is the message to the next frame, in the type of `like`.
- `offer_values(step, item, j, belief, values)`, then `average(step, items)`, which is `advance`
  unless the step has its own; `mean(step, item, move, j, message, theta)` is the mean of the values
  given each state of the next frame.
- `enter(step, item, move)` names the move that an item takes next, if the step has that method.

Items lie far apart in memory, in more streams than a processor follows, so kernels prefetch.
"""

from typing import Any

import numpy as np

from dcrf_bench.crf.cpu.compiling import Array, Kernel, helper, method
from dcrf_bench.crf.cpu.rows import INF, BatchArrays, arrival, fill, shift_for
from dcrf_bench.crf.cpu.vectors import (
    LANES,
    exp2,
    get,
    lanes_above,
    largest,
    load,
    maximum,
    normal_product,
    prefetch,
    put,
    splat,
    store,
    total,
    widen,
)

offer, advance, message = method("offer"), method("advance"), method("message")
offer_values, mean, enter = method("offer_values"), method("mean"), method("enter")
average = method("average", otherwise="advance")


@Kernel
def sweep(
    batch: BatchArrays,
    step: Any,
    reverse: bool,
    rate: float,
    depth: float,
    row: Array,
    messages: Array,
    totals: Array,
) -> None:
    """Write the messages, and add each item's total to `totals`. An infinite rate is γ = 0.

    At a message below `-depth`, give up and leave NaN as a total.
    """
    for tick in range(messages.shape[1]):
        items = _items_left(batch, tick)
        if tick > 0:
            advance(step, items)
        for item in range(items):
            length = batch.lengths[item]
            if tick >= length:
                continue
            frame, move, ahead = _frames(length, tick, reverse)
            scores, peak = batch.scores[item, frame], batch.peaks[item, frame]
            best, deepest = splat(-INF, row), splat(0.0, row)
            for j in range(0, len(row), LANES):
                arriving = message(step, item, move, j, row) if tick > 0 else splat(0.0, row)
                store(messages[item, frame], j, arriving)
                arrived = arrival(scores, peak, j, arriving)
                put(row, j, arrived)
                best, deepest = maximum(arrived, best), maximum(0.0 - arriving, deepest)
            if lanes_above(deepest, depth):
                totals[item] = np.nan
                return
            shift = shift_for(best)
            for j in range(0, len(row), LANES):
                offer(step, item, j, get(row, j) - shift)
                prefetch(batch.scores[item, ahead], j)
                prefetch(messages[item, ahead], j)
            totals[item] += largest(best)
            if tick < length - 1:
                enter(step, item, min(frame, ahead))
            if tick == length - 1 and rate < INF:
                totals[item] += _bits_beside(row, shift, rate) / rate
    for item, length in enumerate(batch.lengths):
        fill(messages[item, length:], 0.0)


@Kernel
def tangent_sweep(
    batch: BatchArrays,
    step: Any,
    reverse: bool,
    rows: Array,
    messages: Array,
    theta: Array,
    grad: Array,
    unit: float,
    tangents: Array,
) -> None:
    """Write the tangents for the incoming gradient `grad * unit`."""
    row, values = rows[0], rows[1]
    for tick in range(messages.shape[1]):
        items = _items_left(batch, tick)
        if tick > 0:
            average(step, items)
        for item in range(items):
            length = batch.lengths[item]
            if tick >= length:
                continue
            frame, move, ahead = _frames(length, tick, reverse)
            scores, peak = batch.scores[item, frame], batch.peaks[item, frame]
            best, weighted = splat(-INF, row), splat(0.0, row)
            for j in range(0, len(row), LANES):
                arriving = load(messages[item, frame], j, 0.0)
                share = load(theta[item, frame], j, 0.0)
                value = normal_product(load(grad[item, frame], j, 0.0), unit)
                if tick > 0:
                    value = value + mean(step, item, move, j, arriving, share)
                arrived = arrival(scores, peak, j, arriving)
                put(values, j, value)
                put(row, j, arrived)
                best, weighted = maximum(arrived, best), weighted + share * value
            shift, centre = shift_for(best), total(weighted)
            for j in range(0, len(row), LANES):
                tangent = get(values, j) - centre
                store(tangents[item, frame], j, tangent)
                offer_values(step, item, j, get(row, j) - shift, tangent)
                prefetch(batch.scores[item, ahead], j)
                prefetch(messages[item, ahead], j)
                prefetch(theta[item, ahead], j)
                prefetch(grad[item, ahead], j)
                prefetch(tangents[item, ahead], j)
            if tick < length - 1:
                enter(step, item, min(frame, ahead))


@helper
def _items_left(batch: BatchArrays, tick: int) -> int:
    """Count the items up to the last that has not ended."""
    items = len(batch.lengths)
    while items > 0 and batch.lengths[items - 1] <= tick:
        items -= 1
    return items


@helper
def _frames(length: int, tick: int, reverse: bool) -> tuple[int, int, int]:
    """Return this tick's frame, the move that is crossed to reach it, and the next tick's frame."""
    later, last = min(tick + 1, length - 1), length - 1
    return (last - tick, last - tick, last - later) if reverse else (tick, tick - 1, later)


@helper
def _bits_beside(row: Array, shift: float, rate: float) -> float:
    """Return how far the soft maximum of a row lies above its maximum, `shift`."""
    weights = widen(splat(0.0, row))
    for j in range(0, len(row), LANES):
        weights = weights + exp2(widen(get(row, j) - shift) * rate, 0, weights)
    return np.log2(total(weights))
