"""This kernel gives the gradient of the transitions.

Frames are independent here, so the whole card shares the work and can afford the log domain for
every input. There are no atomic additions, whose order would change the result from run to run.
"""

import triton
import triton.language as tl

from dcrf_bench.crf.gpu.steps import less_maximum, like, load_arrival

SPAN = tl.constexpr(32)  # frames that are summed in the scores' type, before moving on to float64


@triton.jit(do_not_specialize=["spans", "spans_per_item", "frames", "states"])
def pair_sums(
    scores: tl.tensor,
    peaks: tl.tensor,
    lengths: tl.tensor,
    into: tl.tensor,
    before: tl.tensor,
    theta: tl.tensor,
    left: tl.tensor,
    right: tl.tensor,
    partial_sums: tl.tensor,
    wide_rate: tl.float64,
    spans: tl.tensor,
    spans_per_item: tl.tensor,
    frames: tl.tensor,
    states: tl.tensor,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """Sum `P(i, j) (left[i] + right[j])` for one tile of j and one share of the spans of frames.

    Without `left`, `right` has one weight an item. `into` and the sums are indexed [j, i].
    """
    share, rate = tl.program_id(1).to(tl.int64), like(wide_rate, scores)
    source, target = tl.arange(0, WIDTH), tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    real_source, real_target = source < states, target < states
    tile = tl.load(into + target[:, None] * WIDTH + source[None, :])

    wide_sums = tl.full((ROWS, WIDTH), 0.0, tl.float64)
    for span in range(share, spans, tl.num_programs(1)):
        item = tl.cast(span, tl.int64) // spans_per_item
        start = (span - item * spans_per_item) * SPAN
        sums = tl.full((ROWS, WIDTH), 0.0, tile.dtype)
        for frame in range(start, tl.minimum(start + SPAN, tl.load(lengths + item) - 1)):
            row = item * frames + frame
            ahead = (row + 1) * states + target
            weights = tl.load(theta + ahead, real_target, 0.0)
            if left is None:
                values = tl.load(right + item)
            else:
                values = tl.load(left + row * states + source, real_source, 0.0)[None, :]
                values += tl.load(right + ahead, real_target, 0.0)[:, None]
            belief = less_maximum(load_arrival(scores, peaks, before, row, source, states))
            pairs = tl.exp2(less_maximum(belief[None, :] + tile) * rate)
            # The sum is 0 for a state that nothing reaches, and at least 1 for any other.
            weights /= tl.maximum(tl.sum(pairs, 1), 1.0)
            sums += pairs * weights[:, None] * values
        wide_sums += sums.to(tl.float64)

    at = (share * states + target[:, None]) * states + source[None, :]
    tl.store(partial_sums + at, wide_sums, real_target[:, None] & real_source[None, :])
