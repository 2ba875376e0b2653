"""These steps sum over the previous state, inside a kernel. `STEP` is one of:

- "products": exponentiated beliefs times exponentiated transitions, under the bound in `regimes`.
- "log": a log-sum-exp, which is right for all inputs.
- "best": a maximum, for Viterbi.

The transitions are met a tile of previous states at a time, so every thread needs beliefs that
other threads computed. They pass through `exchange`, two rows of global memory that belong to the
program. Products are plain multiply-adds, since `tl.dot` needs 16 rows and defaults to TF32.

Lanes past the last state count as forbidden. A frame is named by its `row`,
`item * frames + frame`, which is 64 bits wide.
"""

import triton
import triton.language as tl

FORBIDDEN = tl.constexpr(float("-inf"))


@triton.jit
def load_arrival(
    scores: tl.tensor,
    peaks: tl.tensor,
    messages: tl.tensor,
    row: tl.tensor,
    state: tl.tensor,
    states: tl.tensor,
) -> tl.tensor:
    """Return a frame's scores plus the message that reached it."""
    at, real = row * states + state, state < states
    relative = tl.load(scores + at, real, FORBIDDEN) - tl.load(peaks + row)
    return relative + tl.load(messages + at, real, 0.0)


@triton.jit
def less(values: tl.tensor, maximum: tl.tensor) -> tl.tensor:
    """Take off a maximum. Values that are all -inf stay so."""
    return values - tl.where(maximum == FORBIDDEN, 0.0, maximum)


@triton.jit
def less_maximum(values: tl.tensor) -> tl.tensor:
    return less(values, tl.max(values, -1, keep_dims=True))


@triton.jit
def centred(values: tl.tensor, theta: tl.tensor) -> tl.tensor:
    return values - tl.sum(theta * values, -1, keep_dims=True)


@triton.jit
def like(number: tl.tensor, pointer: tl.tensor) -> tl.tensor:
    """Return a float64 argument in the type that `pointer` points to."""
    return tl.full((), number, pointer.dtype.element_ty)


@triton.jit
def open_matrix(
    matrix: tl.tensor, WIDTH: tl.constexpr, ROWS: tl.constexpr, KEPT: tl.constexpr
) -> tl.tuple:
    """Return pointers to the first tile of a square matrix, and its first `KEPT` tiles.

    At 207 states the matrix is too large for the registers, and for the L1 cache of most cards.
    Keeping a part in the first leaves a rest that fits the second.
    """
    pointers = matrix + tl.arange(0, ROWS)[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    kept: tl.tuple = (tl.load(pointers),)
    for index in tl.static_range(1, KEPT):
        kept += (tl.load(pointers + index * ROWS * WIDTH),)
    return pointers, kept


@triton.jit
def advance(
    belief: tl.tensor,
    exchange: tl.tensor,
    matrix: tl.tuple,
    states: tl.tensor,
    rate: tl.tensor,
    lift: tl.tensor,
    STEP: tl.constexpr,
) -> tl.tensor:
    """Return the message to the next frame."""
    zeros = tl.full(matrix[0].shape, 0.0, belief.dtype)
    if STEP == "products":
        _share(exchange, (_lifted(belief, rate, lift),))
        (sums,) = _fold(_add_products, (zeros,), None, exchange, matrix, states)
        message = _unlifted_log2(tl.sum(sums, 0), 2 * lift) / rate
    else:
        _share(exchange, (belief,))
        message = _best(zeros, exchange, matrix, states)
        if STEP == "log":
            given = message[None, :], rate
            (sums,) = _fold(_add_exponentials, (zeros,), given, exchange, matrix, states)
            message += tl.log2(tl.sum(sums, 0)) / rate
    return message


@triton.jit
def average(
    belief: tl.tensor,
    values: tl.tensor,
    exchange: tl.tensor,
    matrix: tl.tuple,
    states: tl.tensor,
    rate: tl.tensor,
    lift: tl.tensor,
    STEP: tl.constexpr,
) -> tl.tensor:
    """Return the mean of `values` over this frame's state, given each state of the next."""
    zeros = tl.full(matrix[0].shape, 0.0, belief.dtype)
    if STEP == "products":
        weights = _lifted(belief, rate, lift)
        _share(exchange, (weights, weights * values))
        sums, weighted = _fold(_add_products, (zeros, zeros), None, exchange, matrix, states)
    else:
        _share(exchange, (belief, values))
        given = _best(zeros, exchange, matrix, states)[None, :], rate
        sums, weighted = _fold(_add_exponentials, (zeros, zeros), given, exchange, matrix, states)
    total = tl.sum(sums, 0)
    return tl.sum(weighted, 0) / tl.where(total > 0, total, 1.0)


@triton.jit
def _share(exchange: tl.tensor, rows: tl.tuple) -> None:
    """Triton does not order one thread's access to global memory against another's."""
    WIDTH: tl.constexpr = rows[0].shape[0]
    tl.debug_barrier()  # every thread has read the last frame's rows
    for index in tl.static_range(len(rows)):
        tl.store(exchange + index * WIDTH + tl.arange(0, WIDTH), rows[index])
    tl.debug_barrier()  # every thread has written this frame's


@triton.jit
def _fold(
    ADD: tl.constexpr,
    sums: tl.tuple,
    given: tl.tuple,
    exchange: tl.tensor,
    matrix: tl.tuple,
    states: tl.tensor,
) -> tl.tuple:
    """Add up the tiles element by element, so that threads meet once a frame, not once a tile."""
    pointers, kept = matrix
    ROWS: tl.constexpr = pointers.shape[0]
    WIDTH: tl.constexpr = pointers.shape[1]
    shared = exchange + tl.arange(0, ROWS)[:, None]
    for index in tl.static_range(len(kept)):
        sums = ADD(sums, kept[index], shared + index * ROWS, given)
    if len(kept) * ROWS < WIDTH:
        for start in range(len(kept) * ROWS, states, ROWS):
            tile = tl.load(pointers + tl.cast(start, tl.int64) * WIDTH)
            sums = ADD(sums, tile, shared + start, given)
    return sums


@triton.jit
def _best(zeros: tl.tensor, exchange: tl.tensor, matrix: tl.tuple, states: tl.tensor) -> tl.tensor:
    (best,) = _fold(_keep_best, (zeros + FORBIDDEN,), None, exchange, matrix, states)
    return tl.max(best, 0)


@triton.jit
def _keep_best(best: tl.tuple, tile: tl.tensor, shared: tl.tensor, given: tl.tuple) -> tl.tuple:
    return (tl.maximum(best[0], tl.load(shared) + tile),)


@triton.jit
def _add_products(sums: tl.tuple, tile: tl.tensor, shared: tl.tensor, given: tl.tuple) -> tl.tuple:
    added: tl.tuple = (_multiply_add(shared, tile, sums[0]),)
    if len(sums) == 2:
        added += (_multiply_add(shared + tile.shape[1], tile, sums[1]),)
    return added


@triton.jit
def _add_exponentials(
    sums: tl.tuple, tile: tl.tensor, shared: tl.tensor, given: tl.tuple
) -> tl.tuple:
    best, rate = given
    weights = tl.exp2(less(tl.load(shared) + tile, best) * rate)
    added: tl.tuple = (sums[0] + weights,)
    if len(sums) == 2:
        added += (_multiply_add(shared + tile.shape[1], weights, sums[1]),)
    return added


@triton.jit
def _multiply_add(column: tl.tensor, tile: tl.tensor, sums: tl.tensor) -> tl.tensor:
    return tl.fma(tl.broadcast_to(tl.load(column), tile.shape), tile, sums)


@triton.jit
def _lifted(belief: tl.tensor, rate: tl.tensor, lift: tl.tensor) -> tl.tensor:
    # By way of the square root, which cannot underflow before it is lifted.
    root = tl.exp2(belief * (rate * 0.5))
    return root * _power_of_two(lift).to(root.dtype) * root


@triton.jit
def _unlifted_log2(sums: tl.tensor, lift: tl.tensor) -> tl.tensor:
    """Return `log2(sums) - lift`. Subtracting would cancel digits, and dividing would flush."""
    large = sums >= 1
    scaled = tl.where(large, sums * _power_of_two(-lift).to(sums.dtype), sums)
    return tl.log2(scaled) - tl.where(large, 0, lift).to(sums.dtype)


@triton.jit
def _power_of_two(exponent: tl.tensor) -> tl.tensor:
    """Return a power of two exactly, which a card's `exp2` need not do."""
    return ((exponent + 1023).to(tl.int64) << 52).to(tl.float64, bitcast=True)
