"""These are the things that kernels do to one row of states."""

import math
from typing import Any, NamedTuple

from dcrf_bench.crf.cpu.compiling import Array, helper, inlined
from dcrf_bench.crf.cpu.vectors import LANES, get, largest, load, maximum, put, splat

INF = math.inf
# Weights in the log domain are divided by their sum, since a tiny γ magnifies a message's rounding.
# This stands in for the sum of a state that cannot be reached.
LEAST_WEIGHT = 2.0**-100


class BatchArrays(NamedTuple):
    """These are the arrays of a chain that differ between items."""

    scores: Array
    peaks: Array
    lengths: Array


@helper
def fill(array: Array, value: float) -> None:
    flat = array.flat
    for index in range(array.size):
        flat[index] = value


@inlined
def arrival(scores: Array, peak: float, j: int, message: Any) -> Any:
    """Return a vector of a belief before its maximum is taken off, with -inf past the states."""
    return load(scores, j, -INF) - peak + message


@inlined
def shift_for(best: Any) -> Any:
    """Return what to take off arrivals that peak at `best`. If all are -inf, they stay so."""
    return largest(best) if largest(best) > -INF else largest(splat(0.0, best))


@inlined
def believe(scores: Array, peak: float, messages: Array, belief: Array) -> None:
    best = splat(-INF, belief)
    for j in range(0, len(belief), LANES):
        arrived = arrival(scores, peak, j, load(messages, j, 0.0))
        put(belief, j, arrived)
        best = maximum(arrived, best)
    shift = shift_for(best)
    for j in range(0, len(belief), LANES):
        put(belief, j, get(belief, j) - shift)
