"""The algorithm on the CPU, in the terms of `backends`. Each kernel fills arrays that it is given.

What differs between regimes is behind two small interfaces, resolved when a kernel is compiled.

A *step* takes one row for each item of the batch, so that items share a pass over the transitions:
- `advance(step, beliefs, messages)` writes the messages to the next frame.
- `average(step, beliefs, values, messages, theta)` replaces `values` by their mean given each state
  of the next frame, whose messages and Θ it is given.

*Pairs* keep `sums`, from which `Σ P(i, j) (left[i] + right[j])` over frames follows:
- `add(pairs, pending, belief, message, theta, left, right)` takes one frame's belief and the next
  frame's message and Θ. It may put off work, and returns how much is pending.
- `finish(pairs, pending)` does that work.
"""

from typing import Any

from dcrf_bench.crf.cpu.compiling import Array, Kernel, helper, method
from dcrf_bench.crf.cpu.elementary import exp2
from dcrf_bench.crf.cpu.rows import INF, Batch, believe, centre, copy, fill
from dcrf_bench.crf.cpu.vectors import (
    LANES,
    flush,
    largest,
    load,
    maximum,
    normal_product,
    splat,
    store,
    total,
)

advance, average = method("advance"), method("average")
add, finish = method("add"), method("finish")


@Kernel
def sweep(
    batch: Batch, step: Any, reverse: bool, work: Array, messages: Array, shifts: Array
) -> None:
    """Write the messages and sum the beliefs' shifts. The last beliefs are left in `work[0]`."""
    beliefs, arriving = work[0], work[1]
    for tick in range(_longest(batch)):
        if tick > 0:
            advance(step, beliefs, arriving)
        for item, length in enumerate(batch.lengths):
            if tick < length:
                frame = length - 1 - tick if reverse else tick
                copy(arriving[item], messages[item, frame])
                scores, peak = batch.scores[item, frame], batch.peaks[item, frame]
                shifts[item] += believe(scores, peak, arriving[item], beliefs[item])
    for item, length in enumerate(batch.lengths):
        fill(messages[item, length:], 0.0)


@Kernel
def marginals(
    batch: Batch, before: Array, after: Array, rate: float, floor: float, row: Array, theta: Array
) -> None:
    for item, length in enumerate(batch.lengths):
        for frame in range(length):
            for j in range(0, len(row), LANES):
                store(row, j, load(before[item, frame], j, 0.0) + load(after[item, frame], j, 0.0))
            believe(batch.scores[item, frame], batch.peaks[item, frame], row, row)
            weights = splat(0.0, row)
            for j in range(0, len(row), LANES):
                weight = flush(exp2(load(row, j, 0.0) * rate, 0, row), floor)
                store(row, j, weight)
                weights = weights + weight
            inverse = 1 / total(weights)
            for j in range(0, len(row), LANES):
                store(theta[item, frame], j, flush(load(row, j, 0.0) * inverse, floor))
        fill(theta[item, length:], 0.0)


@Kernel
def tangent_sweep(
    batch: Batch,
    step: Any,
    reverse: bool,
    work: Array,
    messages: Array,
    theta: Array,
    grad: Array,
    unit: float,
    tangents: Array,
) -> None:
    """Write the tangents for the incoming gradient `grad * unit`."""
    beliefs, values, arriving, wanted = work[0], work[1], work[2], work[3]
    for tick in range(_longest(batch)):
        for item, length in enumerate(batch.lengths):
            if tick < length:
                frame = length - 1 - tick if reverse else tick
                copy(messages[item, frame], arriving[item])
                copy(theta[item, frame], wanted[item])
            else:
                fill(values[item], 0.0)
                fill(wanted[item], 0.0)
        if tick > 0:
            average(step, beliefs, values, arriving, wanted)
        for item, length in enumerate(batch.lengths):
            if tick < length:
                frame = length - 1 - tick if reverse else tick
                for j in range(0, values.shape[1], LANES):
                    own = normal_product(load(grad[item, frame], j, 0.0), unit)
                    store(values[item], j, load(values[item], j, 0.0) + own)
                centre(values[item], wanted[item])
                copy(values[item], tangents[item, frame])
                scores, peak = batch.scores[item, frame], batch.peaks[item, frame]
                believe(scores, peak, arriving[item], beliefs[item])


@Kernel
def score_gradients(
    batch: Batch,
    theta: Array,
    grad: Array,
    unit: float,
    gain: float,
    floor: float,
    row: Array,
    past: Array,
    future: Array,
) -> None:
    """Overwrite `past` with `gain` times the gradient. Both tangents count a frame's own part."""
    for item, length in enumerate(batch.lengths):
        for frame in range(length):
            for j in range(0, len(row), LANES):
                own = normal_product(load(grad[item, frame], j, 0.0), unit)
                both = load(past[item, frame], j, 0.0) + load(future[item, frame], j, 0.0)
                store(row, j, both - own)
            centre(row, theta[item, frame])
            for j in range(0, len(row), LANES):
                share = normal_product(load(row, j, 0.0), load(theta[item, frame], j, 0.0))
                store(past[item, frame], j, flush(normal_product(share, gain), floor))
        fill(past[item, length:], 0.0)


@Kernel
def pair_sums(
    batch: Batch,
    pairs: Any,
    start: int,
    stop: int,
    belief: Array,
    before: Array,
    theta: Array,
    left: Array | None,
    right: Array,
) -> None:
    """Add the transitions out of frames `start` to `stop`. `right` may have one frame for all."""
    pending = 0
    for item, length in enumerate(batch.lengths):
        for frame in range(start, min(stop, length - 1)):
            scores, peak = batch.scores[item, frame], batch.peaks[item, frame]
            believe(scores, peak, before[item, frame], belief)
            message, arrived = before[item, frame + 1], theta[item, frame + 1]
            onward = right[item, min(frame + 1, right.shape[1] - 1)]
            if left is None:
                pending = add(pairs, pending, belief, message, arrived, None, onward)
            else:
                pending = add(pairs, pending, belief, message, arrived, left[item, frame], onward)
    finish(pairs, pending)


@Kernel
def backtrack(batch: Batch, into: Array, messages: Array, belief: Array, paths: Array) -> None:
    """Find each predecessor again on the way back. `into` is indexed [to, from]."""
    for item, length in enumerate(batch.lengths):
        for frame in range(length - 1, -1, -1):
            scores, peak = batch.scores[item, frame], batch.peaks[item, frame]
            believe(scores, peak, messages[item, frame], belief)
            if frame < length - 1:
                onward = into[paths[item, frame + 1]]
                for j in range(0, len(belief), LANES):
                    store(belief, j, load(belief, j, 0.0) + load(onward, j, 0.0))
            paths[item, frame] = _first_maximum(belief)


@helper
def _longest(batch: Batch) -> int:
    longest = 0
    for length in batch.lengths:
        longest = max(longest, length)
    return longest


@helper
def _first_maximum(row: Array) -> int:
    best = splat(-INF, row)
    for j in range(0, len(row), LANES):
        best = maximum(load(row, j, -INF), best)
    top, state = largest(best), 0
    while row[state] < top:
        state += 1
    return state
