"""This kernel walks back along an item, and finds or draws each state given the next."""

from typing import NamedTuple, Self

import numpy as np

from dcrf_bench.crf.chain import Chain
from dcrf_bench.crf.cpu.compiling import Array, Kernel, helper
from dcrf_bench.crf.cpu.memory import transposed
from dcrf_bench.crf.cpu.rows import INF, BatchArrays, believe, fill
from dcrf_bench.crf.cpu.slots import index_of
from dcrf_bench.crf.cpu.vectors import (
    LANES,
    exp2,
    get,
    largest,
    load,
    maximum,
    put,
    splat,
    total,
    widen,
)


class Incoming(NamedTuple):
    """These are the transitions into each state: of matrices, or else of a graph's arcs."""

    matrices: Array  # (items, moves, to, from), where 1 broadcasts
    firsts: Array
    sources: Array
    places: Array
    weights: Array  # (items, moves, places), where 1 broadcasts
    otherwise: int
    stride: int  # from one item's `firsts` to the next's; 0 if all items share them

    @classmethod
    def of(cls, chain: Chain) -> Self:
        weights, nothing = chain.transitions.numpy(), np.zeros(0, np.int64)
        weights, empty = weights if chain.varies else weights[None, None], weights.ravel()[:0]
        if graph := chain.graph:
            arcs = graph.firsts, graph.sources, graph.places, weights, graph.otherwise
            return cls(empty.reshape(0, 0, 0, 0), *arcs, graph.states * (graph.items > 1))
        return cls(transposed(weights), nothing, nothing, nothing, empty.reshape(0, 0, 0), 0, 0)


@Kernel
def walk_back(
    batch: BatchArrays,
    start: int,
    stop: int,
    incoming: Incoming,
    messages: Array,
    free: Array,
    draws: Array,
    rate: float,
    rows: Array,
    paths: Array,
) -> None:
    """Do `Backend.walk_back` for items `start` to `stop`. With no draws, each state is the best."""
    belief, options, spare = rows[0], rows[1], rows[2]
    for item in range(start, stop):
        length = batch.lengths[item]
        for frame in range(length - 1, -1, -1):
            believe(
                batch.scores[item, frame], batch.peaks[item, frame], messages[item, frame], belief
            )
            for path in range(len(paths)):
                if frame >= free[path, item]:
                    continue
                onward, best = spare, splat(-INF, belief)
                if frame + 1 == length:
                    fill(spare, 0.0)
                elif len(incoming.firsts) == 0:
                    matrix = incoming.matrices[index_of(incoming.matrices, item, frame)]
                    onward = matrix[paths[path, item, frame + 1]]
                else:
                    _list_arcs(incoming, item, frame, paths[path, item, frame + 1], spare)
                for j in range(0, len(belief), LANES):
                    put(options, j, get(belief, j) + load(onward, j, 0.0))
                    best = maximum(get(options, j), best)
                top, state = largest(best), 0
                if len(draws):
                    state = _drawn(options, top, rate, draws[path, item, frame])
                else:
                    while options[state] < top:
                        state += 1
                paths[path, item, frame] = state


@helper
def _list_arcs(incoming: Incoming, item: int, move: int, state: int, row: Array) -> None:
    weights = incoming.weights[index_of(incoming.weights, item, move)]
    node = item * incoming.stride + state
    fill(row, weights[incoming.otherwise])
    for arc in range(incoming.firsts[node], incoming.firsts[node + 1]):
        row[incoming.sources[arc]] = weights[incoming.places[arc]]


@helper
def _drawn(options: Array, top: float, rate: float, draw: float) -> int:
    sums = widen(splat(0.0, options))
    for j in range(0, len(options), LANES):
        put(options, j, exp2((get(options, j) - top) * rate, 0, options))
        sums = sums + get(options, j)
    left, chosen = (1 - draw) * total(sums), 0
    for state, weight in enumerate(options):
        if weight > 0:  # so that rounding cannot reach a forbidden state
            left, chosen = left - weight, state
            if left <= 0:
                break
    return chosen
