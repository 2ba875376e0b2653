"""These pairs serve transitions in slots. `frames` says what their methods do."""

import math
from typing import NamedTuple

from dcrf_bench.crf.cpu.compiling import Array, Kernel, helper, inlined
from dcrf_bench.crf.cpu.rows import INF, fill
from dcrf_bench.crf.cpu.slot_step import (
    BELIEF,
    VALUE,
    SlotStep,
    fits_product,
    keep_weights,
    lay_out_move,
    slot_value,
)
from dcrf_bench.crf.cpu.slot_tile import add_pairs
from dcrf_bench.crf.cpu.slots import (
    FACTORS,
    ORIGIN,
    Varying,
    begins_run,
    bounds_of,
    gather_up,
    index_of,
    pattern_of,
    run_sums,
    slots_of,
)
from dcrf_bench.crf.cpu.vectors import (
    LANES,
    exp2,
    flush,
    get,
    lanes_above,
    load,
    log2,
    normal_product,
    put,
    splat,
    store,
    total,
    where_above,
    widen,
)

_NATS = math.log(2)


class SlotPairs(NamedTuple):
    """The sums are two arrays like the weights: from the log domain, and from products.

    Those from products are still to be multiplied by the factors, as in `RescaledPairs`. If each
    frame has its own matrix, all spans share sums that start at 0. If a graph's weights vary, the
    sums are emptied into `by_move` after each move.
    """

    step: SlotStep
    drop: int
    sources: Array  # rows that wait for one product
    targets: Array
    wanted: Array  # the vectors in which one of those has a target
    owner: Array  # one number: the item of the last of those rows
    by_move: Array  # (items, moves, places)
    unit: float  # undoes `lift` and `drop`

    def begin(self, sums: Array) -> None:
        if sums.shape[2] == 1:
            fill(sums[0], 0.0)
            fill(sums[1:], self.step.seed)

    def add(
        self,
        sums: Array,
        pending: int,
        item: int,
        move: int,
        belief: Array,
        message: Array,
        theta: Array,
        left: Array | None,
        right: Array,
    ) -> int:
        step, slots, rows = self.step, self.step.slots, self.step.rows[item]
        if slots.stride and self.owner[0] != item:  # the rows that wait need their own graph
            _multiply_pending(self, sums, pending)
            pending = 0
        self.owner[0], step.stale[item] = item, slots.span > 0
        lay_out_move(step.varying, step, item, move)
        for j in range(0, len(belief), LANES):
            put(rows[BELIEF], ORIGIN + j, get(belief, j))
            if left is not None:
                put(rows[VALUE], ORIGIN + j, load(left, j, 0.0))
            if len(step.factors):
                factor = exp2(get(belief, j) * step.rate, step.lift, belief)
                put(self.sources[pending], ORIGIN + j, factor)
                if left is not None:
                    put(
                        self.sources[pending + 1],
                        ORIGIN + j,
                        normal_product(factor, load(left, j, 0.0)),
                    )

        logs = sums[0][index_of(sums[0], item, move)]
        for j in range(0, len(belief), LANES):
            share, level, ahead = load(theta, j, 0.0), load(message, j, 0.0), load(right, j, 0.0)
            target = splat(0.0, belief)
            if not lanes_above(share, 0.0):
                pass
            elif fits_product(step, j, level):
                target = normal_product(share, exp2(level * -step.rate, -self.drop, belief))
                self.wanted[j // LANES] = True
            else:
                share = share / keep_weights(step, item, move, j)[0]
                first, stop, column = slots_of(slots, item, j)
                for slot in range(first, stop):
                    value = ahead
                    if left is not None:
                        value = slot_value(step, item, move, j, slot, column) + ahead
                    pair = normal_product(get(step.kept, (slot - first) * LANES), share)
                    row = logs[pattern_of(slots.patterns, slot)]
                    store(row, column, load(row, column, 0.0) + normal_product(pair, value))
            put(self.targets[pending], j, normal_product(target, ahead))
            if left is not None:
                put(self.targets[pending + 1], j, target)

        pending += 1 if left is None else 2
        if pending < len(self.sources) and len(self.by_move) == 0:
            return pending
        _multiply_pending(self, sums, pending)
        _empty_into_move(step.varying, self, sums, item, move)
        return 0

    def finish(self, sums: Array, pending: int) -> None:
        _multiply_pending(self, sums, pending)


@helper
def _multiply_pending(pairs: SlotPairs, sums: Array, pending: int) -> None:
    slots = pairs.step.slots
    if len(pairs.step.factors) == 0:
        return
    fill(pairs.targets[pending:], 0.0)
    for row in range(pending if slots.span else 0):
        run_sums(pairs.sources[row], slots.span, slots.block)
    for j in range(0, slots.states, LANES):
        if pairs.wanted[j // LANES] or begins_run(slots.runs, j):
            at = bounds_of(slots, pairs.owner[0], j)
            add_pairs(slots, at, j, pairs.sources, pairs.targets, sums[1, 0, 0])
            pairs.wanted[j // LANES] = False


@inlined
def _empty_into_move(
    varying: Varying | None, pairs: SlotPairs, sums: Array, item: int, move: int
) -> None:
    if varying is not None:
        logs, products, seed = sums[0].reshape(-1), sums[-1].reshape(-1), pairs.step.seed
        for at in range(0, len(logs) if len(sums) > 1 else 0, LANES):
            found = widen(flush(get(products, at), 2 * seed)) * pairs.unit
            found = flush(found * get(varying.tables[FACTORS, item], at), seed)
            put(logs, at, get(logs, at) + splat(found, logs))
            put(products, at, seed)
        gather_up(varying, logs, pairs.by_move[item, move])


@Kernel
def collect(parts: Array, factors: Array, unit: float, seed: float, out: Array) -> None:
    """Add up the flattened sums of each span, in order and in float64."""
    for j in range(0, len(out), LANES):
        logs = products = widen(splat(0.0, parts))
        for part in range(len(parts)):
            logs = logs + load(parts[part, 0], j, 0.0)
            if len(factors):
                products = products + flush(get(parts[part, 1], j), 2 * seed)
        store(out, j, logs + products * get(factors, j) * unit if len(factors) else logs)


class SlotMeans(NamedTuple):
    """The sums are (items, frames), as `Backend.move_means` gives them."""

    step: SlotStep

    def add(
        self,
        sums: Array,
        pending: int,
        item: int,
        move: int,
        belief: Array,
        message: Array,
        theta: Array,
        left: Array | None,
        right: Array,
    ) -> int:
        step, rows, entropy = self.step, self.step.rows[item], len(self.step.gains) == 0
        never, zero = splat(-INF, belief), splat(0.0, belief)
        for j in range(0, len(belief), LANES):
            put(rows[BELIEF], ORIGIN + j, get(belief, j))
            if entropy:  # a running state has an entropy of its own, which this mean brings in
                put(
                    rows[VALUE],
                    ORIGIN + j,
                    where_above(get(belief, j), never, get(belief, j), zero),
                )
        step.stale[item] = step.slots.span > 0
        lay_out_move(step.varying, step, item, move)

        weights, means = step.weights[index_of(step.weights, item, move)], splat(0.0, belief)
        for j in range(0, len(belief), LANES):
            if not lanes_above(load(theta, j, 0.0), 0.0):
                continue
            (weight, best), found = keep_weights(step, item, move, j), splat(0.0, belief)
            first, stop, column = slots_of(step.slots, item, j)
            for slot in range(first, stop):
                value = slot_value(step, item, move, j, slot, column)
                share = get(step.kept, (slot - first) * LANES)
                if entropy:
                    row = weights[pattern_of(step.slots.patterns, slot)]
                    gap = load(row, column, -INF) + value - best
                    value = where_above(share, zero, gap, zero)
                found = found + normal_product(share, value)
            found = found / weight
            if entropy:
                found = (log2(weight, 0, belief) - found * step.rate) * _NATS
            means = means + load(theta, j, 0.0) * found
        sums[item, move + 1] = total(means)
        return 0
