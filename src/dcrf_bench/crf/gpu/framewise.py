"""In these kernels frames are independent. A program takes a tile of the batch's rows."""

import triton
import triton.language as tl

from dcrf_bench.crf.gpu.steps import FORBIDDEN, centred, less_maximum, like


@triton.jit
def _tile(
    padding: tl.tensor, count: tl.tensor, states: tl.tensor, WIDTH: tl.constexpr, ROWS: tl.constexpr
) -> tl.tuple:
    """Return this program's rows and offsets, which exist, and which of those are not padding."""
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    state = tl.arange(0, WIDTH)[None, :]
    exists = (row < count) & (state < states)
    live = exists & (tl.load(padding + row, row < count, 1) == 0)
    return row, row * states + state, exists, live


@triton.jit
def _flushed(values: tl.tensor, floor: tl.tensor) -> tl.tensor:
    return tl.where(tl.abs(values) < floor, 0.0, values)


@triton.jit(do_not_specialize=["count", "states"])
def marginals(
    scores: tl.tensor,
    peaks: tl.tensor,
    padding: tl.tensor,
    before: tl.tensor,
    after: tl.tensor,
    theta: tl.tensor,
    rate: tl.float64,
    floor: tl.float64,
    count: tl.tensor,
    states: tl.tensor,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    row, at, exists, live = _tile(padding, count, states, WIDTH, ROWS)
    through = tl.load(scores + at, live, FORBIDDEN) - tl.load(peaks + row, row < count, 0.0)
    through = through + tl.load(before + at, live, 0.0) + tl.load(after + at, live, 0.0)
    weights = tl.exp2(less_maximum(through) * like(rate, scores))
    # The sum is 0 in padding, and at least 1 elsewhere.
    weights /= tl.maximum(tl.sum(weights, 1, keep_dims=True), 1.0)
    tl.store(theta + at, _flushed(weights, like(floor, scores)), exists)


@triton.jit(do_not_specialize=["count", "states"])
def score_gradients(
    theta: tl.tensor,
    padding: tl.tensor,
    grad: tl.tensor,
    past: tl.tensor,
    future: tl.tensor,
    out: tl.tensor,
    shrink: tl.float64,
    gain: tl.float64,
    floor: tl.float64,
    count: tl.tensor,
    states: tl.tensor,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    _, at, exists, live = _tile(padding, count, states, WIDTH, ROWS)
    # Both tangents hold the frame's own gradient.
    along = tl.load(past + at, live, 0.0) + tl.load(future + at, live, 0.0)
    along -= tl.load(grad + at, live, 0.0) * like(shrink, theta)
    weights = tl.load(theta + at, live, 0.0)
    gradients = weights * centred(along, weights) * like(gain, theta)
    tl.store(out + at, _flushed(gradients, like(floor, theta)), exists)
