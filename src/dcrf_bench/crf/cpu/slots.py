"""Any transitions can be *slots*: each is one term for every lane of a vector of next states.

A slot takes its sources in one of three ways. One source serves all lanes in a matrix or a wide
band. Neighbouring sources serve a narrow band, or an HMM's loops and steps. The rest are gathered.

Sources lie in a row from `ORIGIN` on. A band's running states follow, in two more blocks. A vector
of room on both sides of each block lets a slot start outside it.

If each item has its own graph, its vectors follow those of the item before. If the weights vary by
frame, slots that read the same weights share one *pattern*, so that a frame lays out only a few.
Frames then cannot share a pass over the weights, so neighbouring vectors do: a *run* is `ROWS`
vectors with the same patterns, whose sources lie a vector apart.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir

from dcrf_bench.crf.cpu.compiling import Array, helper, inlined, intrinsic
from dcrf_bench.crf.cpu.memory import round_up
from dcrf_bench.crf.cpu.rows import INF, fill
from dcrf_bench.crf.cpu.tile import ROWS
from dcrf_bench.crf.cpu.vectors import (
    LANES,
    constant,
    exp2,
    gather,
    get,
    greater_of,
    load,
    log2,
    maximum,
    put,
    splat,
    store,
    total,
    where_above,
)
from dcrf_bench.crf.graph import Graph

ORIGIN = LANES
NEIGHBOURS, SHARED, GATHERED = WAYS = range(3)  # the order of a vector's slots
_WIDE = 8  # sources that reach all of a vector; then sharing beats the loads that straddle lines
_WORTH_A_SLOT = max(2, LANES // 4)  # arcs
_NONE = np.zeros(0, np.int32)


class Slots(NamedTuple):
    bounds: Array  # where each vector's slots of each way begin, and the end; empty for matrices
    reads: Array  # each slot's first column, or where `scattered` lists its columns
    scattered: Array
    states: int
    block: int  # from one block of a row to the next
    span: int  # the states that running states cover
    stride: int = 0  # from one item's bounds to the next's; 0 if all items share them
    patterns: Array | None = None  # each slot's row of weights; None if that is its own number
    runs: Array | None = None  # for each vector: `ROWS` if it begins a run, 0 within one, or else 1

    @classmethod
    def of_matrices(cls, states: int) -> Self:
        return cls(_NONE, _NONE, _NONE, states, round_up(states, LANES) + LANES, 0)

    @property
    def width(self) -> int:
        return ORIGIN + self.block * (3 if self.span else 1)

    def from_item(self, item: int) -> Self:
        return self._replace(bounds=self.bounds[item * self.stride :])


class Varying(NamedTuple):
    """These are a graph's weights for each move, and the way to lay out those of one move.

    Nearly every pattern of a band is a *window* on neighbouring weights, or on a single one.
    """

    weights: Array  # (items, moves, places), where 1 broadcasts
    values: Array  # of each move, shaped like the weights
    windows: Array  # (patterns, 2): the first lane's column in `row`, and the step of 1 or 0
    masks: Array  # flattened patterns: 1 in the lanes that their windows serve
    strays: Array  # (n, 2): each other lane that holds a weight, and its column in `row`
    tables: Array  # (3, items, lanes): the present move's weights, factors and values
    row: Array  # one move's numbers, from `ORIGIN` on


WEIGHTS, FACTORS, VALUES = range(3)


def packed(graph: Graph, varies: bool = False) -> tuple[Slots, Array]:
    """Return the slots, and for each lane of each slot or pattern the place of its weight."""
    if (key := (__name__, varies)) not in graph.prepared:
        graph.prepared[key] = _with_patterns(*packed(graph)) if varies else _pack(graph)
    return graph.prepared[key]


def windows_of(graph: Graph, flipped: bool) -> tuple[Array, Array, Array]:
    """Return the `windows`, `masks` and `strays` of `Varying`, for weights in either order."""
    if (key := (__name__, "windows", flipped)) not in graph.prepared:
        places = packed(graph, varies=True)[1]
        used, columns = (
            places < graph.size,
            ORIGIN + (graph.size - 1 - places if flipped else places),
        )
        starts = columns - np.arange(2)[:, None, None] * np.arange(LANES)  # for each step
        firsts = np.take_along_axis(starts, used.argmax(1)[None, :, None], axis=2)
        served = used & (starts == firsts)
        chosen = served.sum(2).argmax(0), np.arange(len(places))
        lanes = np.flatnonzero(used & ~served[chosen])
        graph.prepared[key] = (
            np.stack([firsts[chosen][:, 0], chosen[0]], axis=1),
            served[chosen].ravel().astype(np.float32),
            np.stack([lanes, columns.ravel()[lanes]], axis=1),
        )
    return graph.prepared[key]


def _with_patterns(slots: Slots, places: Array) -> tuple[Slots, Array]:
    # The lanes past the last state may hold any weight, so the last vector borrows its patterns.
    starts, real = slots.bounds[:: len(WAYS)], slots.states % LANES or LANES
    known, places = {row[:real].tobytes(): row for row in places[: starts[-2]]}, places.copy()
    for row in places[starts[-2] :]:
        row[:] = known.get(row[:real].tobytes(), row)
    places, patterns = np.unique(places, axis=0, return_inverse=True)
    patterns = patterns.ravel().astype(np.int32)

    def form(vector: int) -> list[bytes]:
        own, ways = slice(*starts[vector : vector + 2]), slots.bounds[len(WAYS) * vector :][:4]
        reads = (
            slots.reads[own] - LANES * vector if ways[-1] == ways[GATHERED] else slots.reads[own]
        )
        return [each.tobytes() for each in (patterns[own], reads, np.diff(ways))]

    runs, vector = np.ones(len(starts) - 1, np.int32), 0
    for _, alike in itertools.groupby(range(len(runs)), form):
        count = len([*alike])
        runs[vector : vector + count // ROWS * ROWS] = [ROWS, *[0] * (ROWS - 1)] * (count // ROWS)
        vector += count
    return slots._replace(patterns=patterns, runs=runs), places


def _pack(graph: Graph) -> tuple[Slots, Array]:
    slots = Slots.of_matrices(graph.states)._replace(span=graph.span)
    (sources, targets, places), width = graph.terms, slots.width
    columns = ORIGIN + sources // graph.states * slots.block + sources % graph.states
    per_item = slots.block // LANES - 1  # vectors
    targets = graph.owners * per_item * LANES + targets
    vectors, lanes = np.divmod(targets, LANES)
    real, by_source = sources < graph.states, vectors * width + columns
    full = _sizes(by_source) == LANES
    narrow = np.bincount(vectors, full & real)[vectors] < _WIDE * LANES
    neighbours = ~real | (narrow & (_sizes(by_source - lanes) >= _WORTH_A_SLOT))
    ways, names = np.where(neighbours, NEIGHBOURS, SHARED), columns - lanes * neighbours
    # The n-th arc that is left in each lane can go in one slot.
    left = np.flatnonzero(narrow & ~neighbours & ~full)
    ranks = np.arange(len(left)) - np.searchsorted(targets[left], targets[left])
    worth = _sizes(vectors[left] * width + ranks) >= _WORTH_A_SLOT
    ways[left[worth]], names[left[worth]] = GATHERED, ranks[worth]

    keys, slot = np.unique((vectors * len(WAYS) + ways) * width + names, return_inverse=True)
    lane_places, lane_columns = (
        np.full((len(keys), LANES), graph.size),
        np.zeros((len(keys), LANES), np.int32),
    )
    lane_places[slot, lanes], lane_columns[slot, lanes] = places, columns
    gathers = keys // width % len(WAYS) == GATHERED
    reads = np.where(gathers, (gathers.cumsum() - 1) * LANES, keys % width)
    bounds = np.searchsorted(keys, width * np.arange(len(WAYS) * per_item * graph.items + 1))
    arrays = bounds.astype(np.int32), reads.astype(np.int32), lane_columns[gathers].ravel()
    stride = len(WAYS) * per_item if graph.items > 1 else 0
    return Slots(*arrays, slots.states, slots.block, slots.span, stride), lane_places


def _sizes(keys: Array) -> Array:
    """Count how many share each one's key."""
    if keys.max(initial=0) < 32 * len(keys):  # then a table is quicker than a sort
        return np.bincount(keys)[keys]
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[which]


@inlined
def bounds_of(slots: Slots, item: int, j: int) -> int:
    """Return where the bounds of an item's vector from j begin."""
    return item * slots.stride + 3 * (j // LANES)


@inlined
def slots_of(slots: Slots, item: int, j: int) -> tuple[int, int, int]:
    """Return the range of a vector's slots, and the column at which their weights start."""
    if len(slots.bounds) == 0:
        return 0, slots.states, j
    at = bounds_of(slots, item, j)
    return slots.bounds[at], slots.bounds[at + 3], 0


@inlined
def sources(slots: Slots, row: Array, item: int, j: int, slot: int) -> Any:
    if len(slots.bounds) == 0:
        return splat(row[ORIGIN + slot], row)
    start, at = slots.reads[slot], bounds_of(slots, item, j)
    if slot < slots.bounds[at + SHARED]:
        return get(row, start)
    if slot < slots.bounds[at + GATHERED]:
        return splat(row[start], row)
    return gather(row, slots.scattered, start)


@inlined
def pattern_of(patterns: Array | None, slot: int) -> int:
    if patterns is None:
        return slot
    return patterns[slot]


@inlined
def begins_run(runs: Array | None, j: int) -> bool:
    if runs is None:
        return False
    return runs[j // LANES] == ROWS


@helper
def lay_out(varying: Varying, numbers: Array, table: Array, nothing: float) -> None:
    """Copy one move's numbers into `varying.row`, and from there into the patterns."""
    row, zero = varying.row, splat(0.0, table)
    for j in range(0, len(numbers), LANES):
        put(row, ORIGIN + j, load(numbers, j, nothing))
    for pattern in range(len(varying.windows)):
        start, at = varying.windows[pattern, 0], pattern * LANES
        found = get(row, start) if varying.windows[pattern, 1] else splat(row[start], row)
        put(
            table,
            at,
            where_above(splat(get(varying.masks, at), row), zero, found, splat(nothing, row)),
        )
    for stray in range(len(varying.strays)):
        table[varying.strays[stray, 0]] = row[varying.strays[stray, 1]]


@helper
def gather_up(varying: Varying, table: Array, sums: Array) -> None:
    """Sum the lanes of the patterns by their places, and clear them."""
    row, zero = varying.row, splat(0.0, table)
    fill(row, 0.0)
    for stray in range(len(varying.strays)):
        row[varying.strays[stray, 1]] += table[varying.strays[stray, 0]]
    for pattern in range(len(varying.windows)):
        start, at = varying.windows[pattern, 0], pattern * LANES
        found = where_above(splat(get(varying.masks, at), row), zero, get(table, at), zero)
        put(table, at, zero)
        if varying.windows[pattern, 1]:
            put(row, start, get(row, start) + found)
        else:
            row[start] += total(found)
    for j in range(0, len(sums), LANES):
        store(sums, j, get(row, ORIGIN + j))


@inlined
def index_of(matrices: Array, item: int, move: int) -> tuple[int, int]:
    """Return the first two indices into an array of (items, moves, ...), where 1 broadcasts."""
    return item if matrices.shape[0] > 1 else 0, move if matrices.shape[1] > 1 else 0


def _scan(join: Callable[[Any, Any, Any], Any], nothing: float, step: int) -> Any:
    """Make a running sum, which subtracts nothing, so that a small sum beside a large one is exact.

    Each step adds the neighbour at twice the distance. The last carries from the vector before.
    """

    @intrinsic
    def scan(_: Any, vector: Any, previous: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            def lanes(source: Any, picks: list[int]) -> Any:
                mask = ir.VectorType(ir.IntType(32), LANES)(
                    [p if 0 <= p < LANES else LANES for p in picks]
                )
                return builder.shuffle_vector(source, constant(source, nothing), mask)

            sums, apart = values[0], 1
            while apart < LANES:
                sums = join(
                    builder, sums, lanes(sums, [lane - step * apart for lane in range(LANES)])
                )
                apart *= 2
            return join(builder, sums, lanes(values[1], [LANES - 1 if step > 0 else 0] * LANES))

        return vector(vector, previous), generate

    return scan


def _running(join: Callable[[Any, Any, Any], Any], nothing: float) -> Any:
    upwards, downwards = _scan(join, nothing, 1), _scan(join, nothing, -1)

    @helper
    def run(row: Array, span: int, block: int) -> None:
        states, last = row[ORIGIN : ORIGIN + span], (span - 1) // LANES * LANES
        below = above = splat(nothing, row)
        for j in range(0, span, LANES):
            below = upwards(load(states, j, nothing), below)
            above = downwards(load(states, last - j, nothing), above)
            put(row, ORIGIN + block + j, below)
            put(row, ORIGIN + 2 * block + last - j, above)

    return run


run_sums, run_maxima = _running(ir.IRBuilder.fadd, 0.0), _running(greater_of, -INF)


@helper
def run_soft_maxima(beliefs: Array, values: Array, span: int, block: int, rate: float) -> None:
    """Fill the running states with soft maxima, and with the means of `values` under them."""
    below, above, last = ORIGIN + block, ORIGIN + 2 * block, (span - 1) // LANES * LANES
    for j in range(0, span, LANES):
        for start in (below, above):
            put(beliefs, start + j, load(beliefs[ORIGIN : ORIGIN + span], j, -INF))
            put(values, start + j, load(values[ORIGIN : ORIGIN + span], j, 0.0))
    apart = 1
    while apart <= LANES:
        for j in range(0, span, LANES):
            # Only the carry reads what its own step has written.
            up, down = (j, last - j) if apart == LANES else (last - j, j)
            for here, move in ((below + up, -apart), (above + down, apart)):
                own, other = get(beliefs, here), get(beliefs, here + move)
                top, mine, theirs = maximum(own, other), get(values, here), get(values, here + move)
                odds = exp2((where_above(own, other, other, own) - top) * rate, 0, beliefs)
                put(beliefs, here, top + log2(odds + 1.0, 0, beliefs) * (1 / rate))
                major = where_above(own, other, mine, theirs)
                minor = where_above(own, other, theirs, mine)
                put(values, here, major + (minor - major) * (odds / (odds + 1.0)))
        apart *= 2
