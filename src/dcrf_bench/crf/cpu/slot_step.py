"""This step between frames serves transitions in slots, and has a limit at γ = 0.

A graph's sums are tried as products, under the bound in `regimes`. That bound holds for each state
on its own, so only a vector whose messages lie too deep is summed again, in the log domain.
"""

from typing import Any, NamedTuple

from dcrf_bench.crf.cpu.compiling import Array, inlined
from dcrf_bench.crf.cpu.rows import INF, LEAST_WEIGHT
from dcrf_bench.crf.cpu.slot_tile import slot_maxima, slot_sums
from dcrf_bench.crf.cpu.slots import (
    FACTORS,
    ORIGIN,
    VALUES,
    WEIGHTS,
    Slots,
    Varying,
    begins_run,
    bounds_of,
    index_of,
    lay_out,
    pattern_of,
    run_maxima,
    run_soft_maxima,
    run_sums,
    slots_of,
    sources,
)
from dcrf_bench.crf.cpu.tile import ROWS
from dcrf_bench.crf.cpu.vectors import (
    LANES,
    exp2,
    get,
    lanes_above,
    load,
    log2,
    maximum,
    normal_product,
    put,
    splat,
)

# An item's rows: its sources' beliefs and values, a product's operand, and that product's result.
BELIEF, VALUE, OPERAND, RESULT = range(4)


class HardSlotStep(NamedTuple):
    """This serves a graph. Matrices that vary take `SlotStep` with an infinite rate."""

    slots: Slots
    weights: Array  # flattened, in one row or in one for each item
    rows: Array
    varying: Varying | None

    def enter(self, item: int, move: int) -> None:
        _lay_out_weights(self.varying, item, move)

    def offer(self, item: int, j: int, belief: Any) -> None:
        put(self.rows[item, BELIEF], ORIGIN + j, belief)

    def advance(self, items: int) -> None:
        slots, item = self.slots, 0
        while item < items:
            rows = self.rows[item : item + _together(slots, item, items)]
            weights = self.weights[min(item, len(self.weights) - 1) :]
            for row in range(len(rows) if slots.span else 0):
                run_maxima(rows[row, BELIEF], slots.span, slots.block)
            for j in range(0, slots.states, LANES):
                at = bounds_of(slots, item, j)
                slot_maxima(slots, at, j, rows[:, BELIEF], rows[:, RESULT], weights, -INF)
            item += len(rows)

    def message(self, item: int, move: int, j: int, like: Array) -> Any:
        return get(self.rows[item, RESULT], j)


class SlotStep(NamedTuple):
    slots: Slots
    weights: Array  # (items, moves, slots, columns), where 1 broadcasts
    values: Array  # of each move, shaped like the weights
    gains: Array  # each item's factor on the values; empty if moves have none
    factors: Array  # exponentiated weights, laid out as in `HardSlotStep`; empty for no products
    floors: Array  # each state's deepest message from a product
    rows: Array  # (items, 4, width)
    deep: Array  # (items, vectors): too deep in the last frame, and so likely in this one
    stale: Array  # (items,): the log domain still lacks its running states or varying weights
    kept: Array  # room for a vector from each of a vector's slots
    rate: float
    lift: int
    seed: float  # sums start here and not at 0, so that a tiny term cannot make them subnormal
    varying: Varying | None  # if given, the weights, values and factors are its tables

    def enter(self, item: int, move: int) -> None:
        lay_out_move(self.varying, self, item, move)

    def offer(self, item: int, j: int, belief: Any) -> None:
        put(self.rows[item, BELIEF], ORIGIN + j, belief)
        if len(self.factors):
            put(self.rows[item, OPERAND], ORIGIN + j, exp2(belief * self.rate, self.lift, belief))

    def advance(self, items: int) -> None:
        slots, item = self.slots, 0
        while item < items:
            count = _together(slots, item, items)
            factors = self.factors[min(item, len(self.factors) - 1) :]
            rows, deep = self.rows[item : item + count], self.deep[item : item + count]
            for row in range(count if slots.span else 0):
                self.stale[item + row] = True
                if len(self.factors):
                    run_sums(rows[row, OPERAND], slots.span, slots.block)
            for j in range(0, slots.states if len(self.factors) else 0, LANES):
                wanted = begins_run(slots.runs, j)
                for row in range(count):
                    wanted |= not deep[row, j // LANES]
                if wanted:
                    at, seed = bounds_of(slots, item, j), self.seed / 2
                    slot_sums(slots, at, j, rows[:, OPERAND], rows[:, RESULT], factors, seed)
            item += count

    def message(self, item: int, move: int, j: int, like: Array) -> Any:
        if len(self.factors) and not self.deep[item, j // LANES]:
            level = log2(get(self.rows[item, RESULT], j), 2 * self.lift, like) * (1 / self.rate)
            if fits_product(self, j, level):
                return level
        count, level = _keep_terms(self, item, move, j)
        if self.rate < INF and lanes_above(level, -INF):
            level = level + log2(_weigh(self, count, level), 0, like) * (1 / self.rate)
        self.deep[item, j // LANES] = not fits_product(self, j, level)
        return level

    def offer_values(self, item: int, j: int, belief: Any, values: Any) -> None:
        put(self.rows[item, BELIEF], ORIGIN + j, belief)
        put(self.rows[item, VALUE], ORIGIN + j, values)
        if len(self.factors):
            factor = exp2(belief * self.rate, self.lift, belief)
            put(self.rows[item, OPERAND], ORIGIN + j, normal_product(factor, values))

    def mean(self, item: int, move: int, j: int, message: Any, theta: Any) -> Any:
        sums = splat(0.0, theta)
        if not lanes_above(theta, 0.0):  # a tangent only ever counts in proportion to its Θ
            return sums
        if fits_product(self, j, message):
            inverse = exp2(message * -self.rate, -2 * self.lift, theta)
            return normal_product(get(self.rows[item, RESULT], j) - self.seed, inverse)
        total, _ = keep_weights(self, item, move, j)
        first, stop, column = slots_of(self.slots, item, j)
        for slot in range(first, stop):
            weight = get(self.kept, (slot - first) * LANES)
            sums = sums + normal_product(weight, slot_value(self, item, move, j, slot, column))
        return sums / total


@inlined
def _together(slots: Slots, item: int, items: int) -> int:
    """Return how many items, from this one on, share a pass over the slots."""
    return ROWS if item + ROWS <= items and slots.stride == 0 else 1


@inlined
def _lay_out_weights(varying: Varying | None, item: int, move: int) -> None:
    if varying is not None:
        weights = varying.weights[index_of(varying.weights, item, move)]
        lay_out(varying, weights, varying.tables[WEIGHTS, item], -INF)


@inlined
def lay_out_move(varying: Varying | None, step: SlotStep, item: int, move: int) -> None:
    """Fill an item's tables for the move that it takes next, if the weights vary."""
    if varying is not None:
        step.stale[item] = True  # the weights themselves wait until the log domain needs them
        if len(step.factors):
            weights = varying.weights[index_of(varying.weights, item, move)]
            factors = varying.row[ORIGIN:]
            for j in range(0, len(weights), LANES):
                put(factors, j, exp2(load(weights, j, -INF) * step.rate, step.lift, factors))
            lay_out(varying, factors, varying.tables[FACTORS, item], 0.0)
        if len(step.gains):
            values = varying.values[index_of(varying.values, item, move)]
            lay_out(varying, values, varying.tables[VALUES, item], 0.0)


@inlined
def fits_product(step: SlotStep, j: int, message: Any) -> bool:
    return len(step.factors) > 0 and not lanes_above(load(step.floors, j, -INF), message)


@inlined
def keep_weights(step: SlotStep, item: int, move: int, j: int) -> tuple[Any, Any]:
    """Keep each term's weight beside the largest of its lane. Return their sum, and that one."""
    count, best = _keep_terms(step, item, move, j)
    return maximum(_weigh(step, count, best), LEAST_WEIGHT), best


@inlined
def slot_value(step: SlotStep, item: int, move: int, j: int, slot: int, column: int) -> Any:
    value = sources(step.slots, step.rows[item, VALUE], item, j, slot)
    if len(step.gains):
        values = step.values[index_of(step.values, item, move)]
        return (
            value
            + load(values[pattern_of(step.slots.patterns, slot)], column, 0.0) * step.gains[item]
        )
    return value


@inlined
def _keep_terms(step: SlotStep, item: int, move: int, j: int) -> tuple[int, Any]:
    """Keep a vector's terms, and return their count and the largest of each lane."""
    slots, beliefs = step.slots, step.rows[item, BELIEF]
    if step.stale[item]:
        _lay_out_weights(step.varying, item, move)
        run_soft_maxima(beliefs, step.rows[item, VALUE], slots.span, slots.block, step.rate)
        step.stale[item] = False
    first, stop, column = slots_of(slots, item, j)
    weights, best = step.weights[index_of(step.weights, item, move)], splat(-INF, beliefs)
    for slot in range(first, stop):
        weight = load(weights[pattern_of(slots.patterns, slot)], column, -INF)
        term = weight + sources(slots, beliefs, item, j, slot)
        put(step.kept, (slot - first) * LANES, term)
        best = maximum(term, best)
    return stop - first, best


@inlined
def _weigh(step: SlotStep, count: int, best: Any) -> Any:
    total = splat(0.0, best)
    for at in range(0, count * LANES, LANES):
        weight = exp2((get(step.kept, at) - best) * step.rate, 0, best)
        put(step.kept, at, weight)
        total = total + weight
    return total
