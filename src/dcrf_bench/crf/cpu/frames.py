"""In these kernels no frame waits for another. They fill the arrays given.

What differs between regimes and kinds of transitions is in *pairs*, whose methods are resolved when
a kernel is compiled. They add up `sums`, which give `Σ P(i, j) (left[i] + right[j])` over frames.

- `begin(pairs, sums)` clears them.
- `add(pairs, sums, pending, item, move, belief, message, theta, left, right)` takes one frame's
  belief and the next frame's message and Θ. It may put off work, and returns how much is pending.
- `finish(pairs, sums, pending)` does that work.
- `expectation(pairs, sums, transitions)` turns a vector of a matrix's sums into the result.
"""

from typing import Any

from dcrf_bench.crf.cpu.compiling import Array, Kernel, method
from dcrf_bench.crf.cpu.rows import INF, BatchArrays, arrival, believe, fill, shift_for
from dcrf_bench.crf.cpu.vectors import (
    LANES,
    exp2,
    flush,
    get,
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

begin, add = method("begin"), method("add")
finish, expectation = method("finish"), method("expectation")


@Kernel
def marginals(
    batch: BatchArrays,
    before: Array,
    after: Array,
    rate: float,
    floor: float,
    row: Array,
    theta: Array,
) -> None:
    for item, length in enumerate(batch.lengths):
        for frame in range(length):
            here, ahead = (item, frame), (item, min(frame + 1, length - 1))
            scores, peak = batch.scores[here], batch.peaks[here]
            best, weights = splat(-INF, row), splat(0.0, row)
            for j in range(0, len(row), LANES):
                both = load(before[here], j, 0.0) + load(after[here], j, 0.0)
                arrived = arrival(scores, peak, j, both)
                put(row, j, arrived)
                best = maximum(arrived, best)
            shift = shift_for(best)
            for j in range(0, len(row), LANES):
                weight = flush(exp2((get(row, j) - shift) * rate, 0, row), floor)
                put(row, j, weight)
                weights = weights + weight
                prefetch(batch.scores[ahead], j)
                prefetch(before[ahead], j)
                prefetch(after[ahead], j)
                prefetch(theta[ahead], j)
            inverse = 1 / total(weights)
            for j in range(0, len(row), LANES):
                store(theta[here], j, flush(get(row, j) * inverse, floor))
        fill(theta[item, length:], 0.0)


@Kernel
def gradients(
    batch: BatchArrays,
    pairs: Any,
    start: int,
    stop: int,
    row: Array,
    sums: Array,
    before: Array,
    theta: Array,
    grad: Array,
    past: Array,
    future: Array,
    unit: float,
    gain: float,
    floor: float,
) -> None:
    """Sum the pairs out of frames `start` to `stop`, and turn `past` into the scores' gradient."""
    begin(pairs, sums)
    pending = 0
    for item, length in enumerate(batch.lengths):
        for frame in range(start, min(stop, length)):
            here, ahead = (item, frame), (item, min(frame + 1, length - 1))
            if frame + 1 < length:
                believe(batch.scores[here], batch.peaks[here], before[here], row)
                left, right = past[here], future[ahead]
                pending = add(
                    pairs, sums, pending, item, frame, row, before[ahead], theta[ahead], left, right
                )
            weighted, beyond = splat(0.0, row), (item, min(frame + 2, length - 1))
            for j in range(0, len(row), LANES):
                # Both tangents count the frame's own part.
                own = normal_product(load(grad[here], j, 0.0), unit)
                value = load(past[here], j, 0.0) + load(future[here], j, 0.0) - own
                put(row, j, value)
                weighted = weighted + load(theta[here], j, 0.0) * value
                prefetch(batch.scores[ahead], j)
                prefetch(grad[ahead], j)
                prefetch(past[ahead], j)
            centre = total(weighted)
            for j in range(0, len(row), LANES):
                share = normal_product(get(row, j) - centre, load(theta[here], j, 0.0))
                store(past[here], j, flush(normal_product(share, gain), floor))
                prefetch(before[beyond], j)
                prefetch(theta[beyond], j)
                prefetch(future[beyond], j)
        fill(past[item, max(start, length) : stop], 0.0)
    finish(pairs, sums, pending)


@Kernel
def counts(
    batch: BatchArrays,
    pairs: Any,
    start: int,
    stop: int,
    belief: Array,
    sums: Array,
    before: Array,
    theta: Array,
    weights: Array,
) -> None:
    """Sum the pairs out of frames `start` to `stop`, with one row of weights for each item."""
    begin(pairs, sums)
    pending = 0
    for item, length in enumerate(batch.lengths):
        for frame in range(start, min(stop, length - 1)):
            here, ahead, right = (item, frame), (item, frame + 1), weights[item]
            believe(batch.scores[here], batch.peaks[here], before[here], belief)
            pending = add(
                pairs, sums, pending, item, frame, belief, before[ahead], theta[ahead], None, right
            )
    finish(pairs, sums, pending)


@Kernel
def collect(
    pairs: Any,
    parts: Array,
    transitions: Array,
    gain: float,
    floor: float,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """For rows `start` to `stop`, add up the sums of each span, in order and in float64."""
    for i in range(start, stop):
        for j in range(0, out.shape[1], LANES):
            sums = widen(splat(0.0, parts))
            for part in range(len(parts)):
                sums = sums + get(parts[part, i], j)
            result = expectation(pairs, sums, load(transitions[i], j, 0.0)) * gain
            store(out[i], j, flush(result, floor))


@Kernel
def rescale(values: Array, gain: float, floor: float) -> None:
    for j in range(0, len(values), LANES):
        store(values, j, flush(normal_product(load(values, j, 0.0), gain), floor))
