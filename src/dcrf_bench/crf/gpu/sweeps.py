"""These kernels walk along a sequence. A program takes one item in one direction.

Direction 0 is forward and 1 is reverse, and `matrices` holds the padded transitions of each.
A program reads no padding, and asks for the next frame before a step, to hide the wait behind it.
"""

import triton
import triton.language as tl

from dcrf_bench.crf.gpu.steps import (
    FORBIDDEN,
    advance,
    average,
    centred,
    less,
    less_maximum,
    like,
    load_arrival,
    open_matrix,
)


@triton.jit
def _course(lengths: tl.tensor, frames: tl.tensor, direction: tl.tensor) -> tl.tuple:
    """Return this program's length, its first row, and the step from each row to the next."""
    item = tl.program_id(0).to(tl.int64)
    length = tl.load(lengths + item)
    return length, item * frames + direction * (length - 1), 1 - 2 * direction


@triton.jit
def _program() -> tl.tensor:
    return tl.program_id(1).to(tl.int64) * tl.num_programs(0) + tl.program_id(0)


@triton.jit(do_not_specialize=["lift", "first_direction", "frames", "states"])
def messages(
    scores: tl.tensor,
    peaks: tl.tensor,
    lengths: tl.tensor,
    matrices: tl.tensor,
    exchanges: tl.tensor,
    before: tl.tensor,
    after: tl.tensor,
    totals: tl.tensor,
    wide_rate: tl.float64,
    lift: tl.tensor,
    first_direction: tl.tensor,
    frames: tl.tensor,
    states: tl.tensor,
    STEP: tl.constexpr,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    KEPT: tl.constexpr,
) -> None:
    """Write `totals`, and `before` or `after` but for its first frame and its padding."""
    direction = (first_direction + tl.program_id(1)).to(tl.int64)
    length, row, onward = _course(lengths, frames, direction)
    matrix = open_matrix(matrices + direction * WIDTH * WIDTH, WIDTH, ROWS, KEPT)
    exchange = exchanges + _program() * 2 * WIDTH
    out = tl.where(direction == 0, before, after)
    rate, state = like(wide_rate, scores), tl.arange(0, WIDTH)
    real = state < states

    arrival = tl.load(scores + row * states + state, real, FORBIDDEN) - tl.load(peaks + row)
    shift = tl.max(arrival, 0)
    total = shift.to(tl.float64)
    for _ in range(1, length):
        row += onward
        at = row * states + state
        score, peak = tl.load(scores + at, real, FORBIDDEN), tl.load(peaks + row)
        message = advance(less(arrival, shift), exchange, matrix, states, rate, lift, STEP)
        tl.store(out + at, message, real)
        arrival = score - peak + message
        shift = tl.max(arrival, 0)
        total += shift.to(tl.float64)
    if STEP != "best":
        remainder = tl.sum(tl.exp2(less(arrival, shift) * rate), 0)
        total += tl.log2(remainder.to(tl.float64)) / wide_rate
    tl.store(totals + _program(), total)


@triton.jit(do_not_specialize=["lift", "frames", "states"])
def tangents(
    scores: tl.tensor,
    peaks: tl.tensor,
    lengths: tl.tensor,
    matrices: tl.tensor,
    exchanges: tl.tensor,
    before: tl.tensor,
    after: tl.tensor,
    theta: tl.tensor,
    grad: tl.tensor,
    past: tl.tensor,
    future: tl.tensor,
    wide_rate: tl.float64,
    wide_shrink: tl.float64,
    lift: tl.tensor,
    frames: tl.tensor,
    states: tl.tensor,
    STEP: tl.constexpr,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    KEPT: tl.constexpr,
) -> None:
    """Write the tangents of `grad * shrink` to `past` or `future`, but for the padding."""
    direction = tl.program_id(1).to(tl.int64)
    length, row, onward = _course(lengths, frames, direction)
    matrix = open_matrix(matrices + direction * WIDTH * WIDTH, WIDTH, ROWS, KEPT)
    exchange = exchanges + _program() * 2 * WIDTH
    saved, out = tl.where(direction == 0, before, after), tl.where(direction == 0, past, future)
    rate, shrink, state = like(wide_rate, scores), like(wide_shrink, scores), tl.arange(0, WIDTH)
    real = state < states

    at = row * states + state
    arrival = load_arrival(scores, peaks, saved, row, state, states)
    tangent = centred(tl.load(grad + at, real, 0.0) * shrink, tl.load(theta + at, real, 0.0))
    tl.store(out + at, tangent, real)
    for _ in range(1, length):
        row += onward
        at = row * states + state
        score, peak = tl.load(scores + at, real, FORBIDDEN), tl.load(peaks + row)
        message = tl.load(saved + at, real, 0.0)
        own, weights = tl.load(grad + at, real, 0.0), tl.load(theta + at, real, 0.0)
        mean = average(less_maximum(arrival), tangent, exchange, matrix, states, rate, lift, STEP)
        tangent = centred(own * shrink + mean, weights)
        tl.store(out + at, tangent, real)
        arrival = score - peak + message


@triton.jit(do_not_specialize=["frames", "states"])
def backtrack(
    scores: tl.tensor,
    peaks: tl.tensor,
    lengths: tl.tensor,
    into: tl.tensor,
    before: tl.tensor,
    paths: tl.tensor,
    frames: tl.tensor,
    states: tl.tensor,
    WIDTH: tl.constexpr,
) -> None:
    """Find each predecessor again by the sweep's own sums. `into` is indexed [to, from]."""
    length, row, onward = _course(lengths, frames, 1)
    state = tl.arange(0, WIDTH)
    belief = less_maximum(load_arrival(scores, peaks, before, row, state, states))
    chosen = tl.argmax(belief, 0, tie_break_left=True).to(tl.int64)
    tl.store(paths + row, chosen)
    for _ in range(1, length):
        row += onward
        moves = tl.load(into + chosen * WIDTH + state)
        belief = less_maximum(load_arrival(scores, peaks, before, row, state, states))
        chosen = tl.argmax(belief + moves, 0, tie_break_left=True).to(tl.int64)
        tl.store(paths + row, chosen)
